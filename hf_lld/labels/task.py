"""A task says what carries a label in each kind of data.

These words are used throughout the package:

- A *row* is one text, or one pair of texts, with its label.
- An *item* is what the audit judges, and has exactly one class. It is a whole row (`Task`), a row and a tag that is
  absent or present (`TagTask`), or a word with its entity tag (`WordTask`). Items are numbered row by row.
- An array of *item classes* has a class id for each item, or -1 where the item has no label.
- A *mark* is one thing that a label asserts: a text's class, a tag that a text has, or an entity. An absent tag and a
  word outside every entity are items, but no marks. A mark's *kind* is its class, its tag or its type of entity.
- A *typed* label is one in the form in which the user wrote it, such as `1` or `"Spam "`, and not a class's name.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from hf_lld.labels.annotations import Annotations
from hf_lld.labels.classes import class_order, label_ids, require_classes

# A row's label in class names. `None` is no label, which an empty list is not.
RowLabel = str | list[str] | None


class Marks(NamedTuple):
    """The classes, tags or entities that some labels assert, as arrays with an entry for each, in the items' order.

    Attributes:
        first: The first item that the mark covers.
        last: Its last item. Only an entity can cover several.
        kind: Its class, tag or type of entity, as a position in `Task.kinds`.
    """

    first: np.ndarray
    last: np.ndarray
    kind: np.ndarray

    def where(self, marked: np.ndarray) -> "Marks":
        """Return the marks for which the boolean array `marked` is true."""
        return Marks(self.first[marked], self.last[marked], self.kind[marked])

    def kinds_in(self, others: "Marks") -> np.ndarray:
        """Return for each mark the kind of the one in `others` that covers exactly the same items, or -1."""
        candidates = np.searchsorted(others.first, self.first)
        # The appended -1 is the candidate of a mark that starts after all of the others.
        first, last, kind = (np.append(part, -1)[candidates] for part in others)
        return np.where((first == self.first) & (last == self.last), kind, -1)


@dataclass(frozen=True, eq=False)
class Task:
    """The task of giving each text one class, so that an item is a row. Subclasses override what differs for them.

    Attributes:
        name: What stored files call the task.
        judged_unit: What messages call the things that are right or wrong as a whole.
        marks_name: What messages call the marks, "tags" or "entities". It is empty if a row has just one class.
        rows: The number of rows.
    """

    name: ClassVar[str] = "single_label"
    judged_unit: ClassVar[str] = "labels"
    marks_name: ClassVar[str] = ""

    rows: int

    @cached_property
    def starts(self) -> np.ndarray:
        """Return each row's first item, followed by the number of items."""
        return np.arange(self.rows + 1)

    @property
    def items(self) -> int:
        """Return the number of items in all rows."""
        return int(self.starts[-1])

    def row_of(self, items: np.ndarray) -> np.ndarray:
        """Return the row to which each of the items belongs."""
        return np.searchsorted(self.starts, items, side="right") - 1

    def items_of(self, rows: np.ndarray) -> np.ndarray:
        """Return all items of the rows as one array, in the order of `rows`."""
        counts = self.starts[rows + 1] - self.starts[rows]
        starts_in_result = counts.cumsum() - counts
        shifts = self.starts[rows] - starts_in_result
        return np.arange(counts.sum()) + np.repeat(shifts, counts)

    def for_items(self, row_values: np.ndarray) -> np.ndarray:
        """Repeat each row's value for every item of that row."""
        return np.repeat(row_values, np.diff(self.starts), axis=0)

    def any_item(self, marked: np.ndarray) -> np.ndarray:
        """Return for each row whether the boolean array `marked` is true for any of its items."""
        return np.bincount(self.row_of(np.flatnonzero(marked)), minlength=self.rows) > 0

    def select(self, rows: np.ndarray) -> tuple[Self, np.ndarray]:
        """Return a task that has only these rows, and the numbers that their items have in this one."""
        return replace(self, rows=len(rows)), self.items_of(rows)

    def row_scores(self, item_scores: np.ndarray) -> np.ndarray:
        """Return the probability that each row's label is wrong, given that of each item."""
        return item_scores

    def names(self, item_classes: np.ndarray, classes: Sequence[str]) -> list[RowLabel]:
        """Return each row's label in class names, or `None` if it has no label."""
        return [classes[label] if label >= 0 else None for label in item_classes.tolist()]

    def to_review(self, item_classes: np.ndarray, classes: Sequence[str]) -> Sequence[object]:
        """Return each row's label in the form that a reviewer can best read and write."""
        return self.names(item_classes, classes)

    def typed(
        self, item_classes: np.ndarray, classes: Sequence[str], given: np.ndarray, before: Sequence[object]
    ) -> list[object]:
        """Return each row's label in the form that the user writes, so that a number stays a number.

        Args:
            item_classes: The classes to write.
            classes: The class names.
            given: The classes that the user gave.
            before: Each row's given label as the user wrote it, which shows the form.
        """
        forms = _typed_classes(classes, given, before)
        return [forms[class_id] for class_id in item_classes]

    def item_classes(self, labels: Sequence[RowLabel], classes: Sequence[str]) -> np.ndarray:
        """Return each item's class id, or -1, from the rows' labels in class names. This reverses `names`."""
        return label_ids([label if isinstance(label, str) else None for label in labels], classes)

    def ids(self, item_classes: np.ndarray, classes: Sequence[str]) -> list[int | list[int] | None]:
        """Return each row's label as `names` does, but with each name replaced by its position in `classes`."""
        id_of = {name: class_id for class_id, name in enumerate(classes)}
        ids: list[int | list[int] | None] = []
        for label in self.names(item_classes, classes):
            if label is None:
                ids.append(None)
            elif isinstance(label, str):
                ids.append(id_of[label])
            else:
                ids.append([id_of[name] for name in label])
        return ids

    def class_order(self, names: Iterable[str]) -> list[str]:
        """Return the classes that labels with these names need, in the order in which a model numbers them."""
        return class_order(names)

    def renumbered(self, annotations: Annotations, old: Sequence[str], new: Sequence[str]) -> tuple[Self, Annotations]:
        """Return the task and its annotations with ids from the `new` list of classes, which has all `old` ones."""
        new_ids = label_ids(old, new)
        return self, replace(annotations, label=new_ids[annotations.label])

    def kinds(self, classes: Sequence[str]) -> list[str]:
        """Return the names of the classes, tags or types of entity to which `Marks.kind` refers."""
        return list(classes)

    def kinds_named(self, names: Sequence[str]) -> list[str]:
        """Return the classes, tags or types of entity that a user may mean by these names in `--classes`."""
        return list(names)

    def marks(self, item_classes: np.ndarray) -> Marks:
        """Return what the labels assert, which here is the class of each labelled row."""
        items = np.flatnonzero(item_classes >= 0)
        return Marks(items, items, item_classes[items])

    def marking_classes(self, classes: Sequence[str]) -> list[str]:
        """Return the classes that assert something. All do, apart from the entity tag `O`."""
        return list(classes)

    def text_in(self, cell: str) -> str:
        """Return the text that a cell of the user's column of texts stands for."""
        return cell

    def require_learnable(self, annotations: Annotations, classes: Sequence[str]) -> None:
        """Refuse labels from which nothing can be learned, such as those of a single class."""
        require_classes(classes[label] for label in annotations.label.tolist())

    def require_one_class_a_text(self, feature: str) -> None:
        """Refuse a `feature`, such as "A second opinion", if the rows have tags or entities. These rows do not."""


def _typed_classes(classes: Sequence[str], given: np.ndarray, typed: Sequence[object]) -> list[object]:
    """Return the value to write for each class: the user's own number or boolean if there is one, or else its name.

    `given` has each row's class id, and `typed` has each row's label as the user wrote it.
    """
    class_ids, first_rows = np.unique(given, return_index=True)
    examples = {class_id: typed[row] for class_id, row in zip(class_ids, first_rows, strict=True) if class_id >= 0}
    are_numbers = not any(isinstance(example, str) for example in examples.values())
    forms: list[object] = []
    for class_id, name in enumerate(classes):
        if class_id in examples and not isinstance(examples[class_id], str):
            forms.append(examples[class_id])
        elif are_numbers and name.isdecimal():
            # A class that only a reviewer used has no example.
            forms.append(int(name))
        else:
            forms.append(name)
    return forms
