"""In multi-label data, each text has any number of tags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.cells import items_of
from hf_lld.labels.classes import label_ids, unknown_labels
from hf_lld.labels.kinds.list_format import are_zeros_and_ones
from hf_lld.labels.kinds.lists import ListTask
from hf_lld.labels.task import Marks, RowLabel

ABSENT = 0
PRESENT = 1


@dataclass(frozen=True, eq=False)
class TagTask(ListTask):
    """The task of giving each text any number of tags.

    An item is a row and a tag, and its class is `ABSENT` or `PRESENT`. The data's `classes` are the tags, and `tags` is
    their number.
    """

    name = "multi_label"
    judged_unit = "rows"
    marks_name = "tags"

    tags: int

    @cached_property
    def starts(self) -> np.ndarray:
        """Return each row's first item, followed by the number of items. Every row has an item for each tag."""
        return np.arange(self.rows + 1) * self.tags

    def by_row(self, item_values: np.ndarray) -> np.ndarray:
        """Return a view of the items' values that has the shape `(rows, tags)`."""
        return item_values.reshape(self.rows, self.tags)

    def row_scores(self, item_scores: np.ndarray) -> np.ndarray:
        """Return the probability that any of each row's tags is wrong, if their errors are independent."""
        with np.errstate(divide="ignore"):
            log_all_right = np.log1p(-self.by_row(item_scores)).sum(axis=1, dtype=np.float64)
        # A bare minus sign would give -0.0 for a row that is surely right.
        return 0 - np.expm1(log_all_right)

    def names(self, item_classes: np.ndarray, classes: Sequence[str]) -> list[RowLabel]:
        """Return the names of the tags that each row has, or `None` if it has no label."""
        lists: list[list[str]] = [[] for _ in range(self.rows)]
        for item in np.flatnonzero(item_classes == PRESENT).tolist():
            row, tag = divmod(item, self.tags)
            lists[row].append(classes[tag])
        labelled = self.by_row(item_classes).max(axis=1, initial=-1) >= 0
        return [names if is_labelled else None for names, is_labelled in zip(lists, labelled, strict=True)]

    def item_classes(self, labels: Sequence[RowLabel], classes: Sequence[str]) -> np.ndarray:
        """Return `PRESENT` or `ABSENT` for each row and tag, from the rows' lists. A row without a label gets -1."""
        table = np.full((self.rows, self.tags), ABSENT, dtype=np.int64)
        is_unlabelled = [label is None for label in labels]
        table[is_unlabelled] = -1
        rows = np.repeat(np.arange(self.rows), [len(label or ()) for label in labels])
        tags = label_ids([name for label in labels for name in label or ()], classes)
        table[rows, tags] = PRESENT
        return table.ravel()

    def renumbered(self, annotations: Annotations, old: Sequence[str], new: Sequence[str]) -> tuple[Self, Annotations]:
        """Return the task and its annotations for the `new` list of tags. An added tag is absent from every row."""
        task = replace(self, tags=len(new))
        labels = self.names(annotations.by_item(self.items), old)
        return task, Annotations.of_one_annotator(task.item_classes(labels, new))

    def marks(self, item_classes: np.ndarray) -> Marks:
        """Return the tags that are present, each with its item and its position among the tags."""
        items = np.flatnonzero(item_classes == PRESENT)
        return Marks(items, items, items % self.tags)

    def row_label(self, text: str, row: int, classes: Sequence[str]) -> list[str]:
        """Read the tags that a reviewer wrote for a row. The known ones come first, in order, and then any new ones."""
        entries = self._entries_in(text, classes)
        # With two tags, [0, 1] is how our own files list them both.
        if len(entries) == self.tags and are_zeros_and_ones(entries) and cell_text(entries) != "[0, 1]":
            positions = [position for position, entry in enumerate(entries) if entry]
            entries = list(positions) if self.list_format.width else [classes[position] for position in positions]
        names = self._class_names_of(entries)
        known = [classes[tag] for tag in np.unique(label_ids(names, classes)) if tag >= 0]
        return known + unknown_labels(names, classes)

    def _entries_in(self, text: str, classes: Sequence[str]) -> list[object]:
        """Split what a reviewer wrote into entries. It may be a list, one tag, or tags joined by a separator."""
        entries = items_of(text)
        if entries is not None:
            return entries
        if text.startswith("["):
            raise InputError('Write a list such as ["good", "spicy"], or [] for no tag.')
        if not unknown_labels([text], classes):
            return [text]
        if self.list_format.separator:
            return list(text.split(self.list_format.separator))
        return list(re.split("[,;#|]", text))

    def typed(
        self, item_classes: np.ndarray, classes: Sequence[str], given: np.ndarray, before: Sequence[object]
    ) -> list[object]:
        """Return each row's tags as the user writes them, by editing the list that the row had `before`."""
        entry_of_class = self._entry_of_class(classes)
        lists: list[object] = []
        for old, names in zip(before, self.names(item_classes, classes), strict=True):
            if names is None:
                lists.append(None)
                continue
            old_entries = old if isinstance(old, list) else []
            # An entry that is no class was not judged, and stays.
            kept = [entry for entry in old_entries if entry not in self.class_of or self.class_of[entry] in names]
            kept_classes = {self.class_of.get(entry) for entry in kept}
            added = [entry_of_class[name] for name in names if name not in kept_classes]
            lists.append(kept + added)
        return lists
