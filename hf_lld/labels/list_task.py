"""What the tasks share whose label is a list."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

import numpy as np

from hf_lld.io.cells import cell_text
from hf_lld.labels.label_lists import ListFormat
from hf_lld.labels.task import Marks, Task


@dataclass(frozen=True, eq=False)
class ListTask(Task):
    """A row has several items, all labelled or all not.

    Attributes:
        class_of: The class of each entry of the user's lists, such as 3 or "Spicy", commonest first.
        list_format: How the user writes a list.
    """

    _: KW_ONLY
    class_of: Mapping[object, str] = field(default_factory=dict)
    list_format: ListFormat = field(default_factory=ListFormat)

    def row_label(self, text: str, row: int, classes: Sequence[str]) -> list[str]:
        """A list that a reviewer wrote for a row, as `names` would give it. It may hold new classes."""
        raise NotImplementedError

    def described(self, marks: Marks, kinds: Sequence[str]) -> list[str]:
        """Some marks in words."""
        return [kinds[kind] for kind in marks.kind.tolist()]

    def shown(self, item_scores: np.ndarray) -> dict[str, list[object]]:
        """Any columns in which a list of issues gives the scores of a row's items."""
        return {}

    def _named(self, entries: Sequence[object]) -> list[str]:
        """Entries that the user writes for a class become its name."""
        return [self._class_of_text.get(text, text) for entry in entries if (text := cell_text(entry).strip())]

    @cached_property
    def _class_of_text(self) -> dict[str, str]:
        return {cell_text(entry): name for entry, name in self.class_of.items()}

    def _forms(self, classes: Sequence[str]) -> dict[str, object]:
        """How the user writes each class."""
        are_numbers = all(isinstance(entry, int) for entry in self.class_of)
        unseen = {name: int(name) if are_numbers and name.isdecimal() else name for name in classes}
        return unseen | {name: entry for entry, name in reversed(list(self.class_of.items()))}
