"""Tags and entities share this code, since the label of either is a list.

Lists need not be tags. Unless some row has several entries, a list of one is that label, and an empty one is none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.cells import items_of
from hf_lld.labels.kinds.list_format import ListFormat, require_plain_entries
from hf_lld.labels.task import Marks, Task
from hf_lld.wording import listed


def has_several(cells: Sequence[object]) -> bool:
    """Return whether any cell holds a list of more than one label."""
    return any(len(items_of(cell) or ()) > 1 for cell in cells)


def holds_lists(cells: Sequence[object]) -> bool:
    """Return whether any cell holds a list, even an empty one or one that is written out in a string."""
    return any(items_of(cell) is not None for cell in cells)


def single_labels(cells: Sequence[object], source: str) -> list[object]:
    """Return each row's label, taken out of any list. An empty list gives `None`, and several labels are refused."""
    labels = list(cells)
    for row, cell in enumerate(cells):
        items = items_of(cell)
        if items is None:
            continue
        present = [item for item in items if item is not None]
        require_plain_entries(present, f"Row {row} of {source}")
        if len(present) > 1:
            raise InputError(f"Row {row} of {source} has the labels {listed([cell_text(cell)])}. Give each row one.")
        labels[row] = items[0] if items else None
    return labels


@dataclass(frozen=True, eq=False, kw_only=True)
class ListTask(Task):
    """A task in which a row's label is a list, so that the row has several items. They are all labelled, or none is.

    Attributes:
        class_of: The class of each entry of the user's lists, such as 3 or "Spicy", commonest first.
        list_format: How the user writes a list.
    """

    class_of: Mapping[object, str] = field(default_factory=dict)
    list_format: ListFormat = field(default_factory=ListFormat)

    def require_learnable(self, annotations: Annotations, classes: Sequence[str]) -> None:
        """Refuse labels in which no row has any tag or entity."""
        marks = self.marks(annotations.by_item(self.items))
        if not len(marks.kind):
            raise InputError(f"No row has any {self.marks_name}. Label some, or choose a column with --label-column.")

    def require_one_class_a_text(self, feature: str) -> None:
        """Refuse a `feature`, such as "A second opinion", because these rows have tags or entities."""
        raise InputError(f"{feature} needs one class for each text, and these rows have {self.marks_name}.")

    def row_label(self, text: str, row: int, classes: Sequence[str]) -> list[str]:
        """Read the `text` that a reviewer wrote for a row as a list of class names, which may include new ones."""
        raise NotImplementedError

    def moves_spans(self, text: str, row: int) -> bool:
        """Return whether what a reviewer wrote for a row changes a span's offsets, which `row_label` cannot show."""
        return False

    def with_reviewed_spans(self, texts: Mapping[int, str]) -> Self:
        """Return the task with the exact spans that a reviewer wrote for some rows. Without spans it is unchanged."""
        return self

    def described(self, marks: Marks, kinds: Sequence[str]) -> list[str]:
        """Describe each tag or entity in `marks` for a reader. `kinds` has the names of the tags or types."""
        return [kinds[kind] for kind in marks.kind.tolist()]

    def shown(self, item_scores: np.ndarray) -> dict[str, list[object]]:
        """Return any extra columns for `issues.csv` that show the scores of each row's items."""
        return {}

    def _class_names_of(self, entries: Sequence[object]) -> list[str]:
        """Return the class of each entry that is not blank. An entry that the data never uses is kept as its text."""
        texts = [cell_text(entry).strip() for entry in entries]
        return [self._class_of_text.get(text, text) for text in texts if text]

    @cached_property
    def _class_of_text(self) -> dict[str, str]:
        """Return `class_of` with each entry as text, so that "3" finds the class of 3."""
        return {cell_text(entry): name for entry, name in self.class_of.items()}

    def _entry_of_class(self, classes: Sequence[str]) -> dict[str, object]:
        """Map each class to the entry that the user most often writes for it, or else to its name or number."""
        are_numbers = all(isinstance(entry, int) for entry in self.class_of)
        unused = {name: int(name) if are_numbers and name.isdecimal() else name for name in classes}
        commonest: dict[str, object] = {}
        for entry, name in self.class_of.items():
            commonest.setdefault(name, entry)
        return unused | commonest
