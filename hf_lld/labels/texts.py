"""`LabelledTexts` is the one form in which labelled data passes between reading, auditing and training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from hf_lld.io.tables import Table
from hf_lld.labels.annotations import Annotations, Crowd, Reviews
from hf_lld.labels.classes import label_ids, unknown_labels
from hf_lld.labels.fields import LabelField
from hf_lld.labels.kinds.one_hot import OneHot
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.task import RowLabel, Task

Entries = TypeVar("Entries", Annotations, Reviews)


@dataclass(frozen=True)
class Origin:
    """The table that rows were read from, row for row, and how it was read.

    Attributes:
        table: Every column of it.
        labels: The field that holds the labels, if they were read.
        options: The user's options for reading it.
        is_stored: Whether a command could read it again. One from Python has no path.
        marked_reviews: The label of each row that an earlier `clean` marked as reviewed. `with_reviews` heeds them.
    """

    table: Table
    labels: LabelField | None
    options: ReadingOptions
    is_stored: bool = True
    marked_reviews: Mapping[int, RowLabel] = field(default_factory=dict)

    @property
    def label_column(self) -> str | None:
        """Return the name of the labels' column or question, if labels were read."""
        return self.labels.name if self.labels else None


@dataclass(frozen=True, eq=False)
class LabelledTexts:
    """Texts with their labels.

    Attributes:
        columns: The texts, by the name of their column. Empty if the rows are known only by their vectors.
        task: What an item is: a row, a row and a tag, or a word.
        classes: The class names. An item's label is a position in this list, unless the task says otherwise.
        annotations: The labels that were given.
        reviews: The labels that were checked.
        typed_labels: Each row's label as the user wrote it, if that is known.
        origin: The table, if there was one.
        ids: Each row's id, if the user named a column of them. None is blank or occurs twice.
        id_column: The name of that column.
        crowd: Who gave the annotations, if the data says so. Each row is then one text.
        drops: The rows that a reviewer marked as junk, each as an `item` with the label -1, and how it was picked.
        class_titles: What the page shows for classes that are bare ids.
        second_opinion: The class that a language model, a rule or a person gave each row, or `None`.
        allowed_classes: Those that the user named, which no row need have.
        one_hot: The class of each position, if the labels were typed as one-hot lists.
    """

    columns: Mapping[str, Sequence[str]]
    task: Task
    classes: list[str] = field(default_factory=list)
    annotations: Annotations = field(default_factory=Annotations.none)
    reviews: Reviews = field(default_factory=Reviews.none)
    typed_labels: Sequence[object] | None = None
    origin: Origin | None = None
    ids: Sequence[str] | None = None
    id_column: str | None = None
    crowd: Crowd | None = None
    drops: Reviews = field(default_factory=Reviews.none)
    class_titles: Mapping[str, str] = field(default_factory=dict)
    second_opinion: Sequence[str | None] = ()
    allowed_classes: Sequence[str] = ()
    one_hot: OneHot | None = None

    @classmethod
    def of(cls, texts: Sequence[str] | None, labels: np.ndarray, classes: Sequence[str]) -> "LabelledTexts":
        """Build the rows from a text and a class id for each. A negative id is no label."""
        columns = {} if texts is None else {"text": texts}
        return cls(columns, Task(len(labels)), list(classes), Annotations.of_one_annotator(labels))

    def __len__(self) -> int:
        return self.task.rows

    @cached_property
    def texts(self) -> Sequence[str]:
        """Return one text a row. Several text columns are joined, each on a line of its own."""
        if len(self.columns) == 1:
            return next(iter(self.columns.values()))
        return ["\n".join(parts) for parts in zip(*self.columns.values(), strict=True)]

    @cached_property
    def given(self) -> np.ndarray:
        """Return each item's given class id, or -1. Of several annotators' answers it is the majority's."""
        return self.annotations.by_item(self.task.items)

    @cached_property
    def reviewed(self) -> np.ndarray:
        """Return each item's reviewed class id, or -1."""
        return self.reviews.by_item(self.task.items)

    @cached_property
    def opinions(self) -> np.ndarray:
        """Return each row's class id by the second opinion, or -1."""
        if not self.second_opinion:
            return np.full(len(self), -1)
        return label_ids(self.second_opinion, self.classes)

    @cached_property
    def labels(self) -> np.ndarray:
        """Return each item's reviewed class id where it has one, and else its given one."""
        return np.where(self.reviewed >= 0, self.reviewed, self.given)

    @cached_property
    def is_labelled(self) -> np.ndarray:
        """Return whether each row has a given label."""
        return self.task.any_item(self.given >= 0)

    @cached_property
    def is_reviewed(self) -> np.ndarray:
        """Return whether each row has a reviewed label."""
        return self.task.any_item(self.reviewed >= 0)

    @cached_property
    def dropped(self) -> np.ndarray:
        """Return whether a reviewer marked each row as junk, which is neither written back nor trained on."""
        return np.isin(np.arange(len(self)), self.drops.item)

    @property
    def given_names(self) -> list[RowLabel]:
        """Return each row's given label in class names, or `None` if it has no label."""
        return self.task.names(self.given, self.classes)

    def with_labels(self, classes: list[str], given: np.ndarray, typed: Sequence[object]) -> "LabelledTexts":
        """Return these rows with a `given` class id for each item, and each row's label as the user `typed` it."""
        return replace(self, classes=classes, annotations=Annotations.of_one_annotator(given), typed_labels=typed)

    def with_classes(self, names: Sequence[str]) -> "LabelledTexts":
        """Return these rows with any of `names` that they lack added to their classes.

        The given labels are renumbered to match. Reviews are not, so set them afterwards.
        """
        new = unknown_labels(names, self.classes)
        if not new:
            return self
        classes = self.task.class_order([*self.classes, *new])
        task, annotations = self.task.renumbered(self.annotations, self.classes, classes)
        return replace(self, task=task, classes=classes, annotations=annotations)

    def select(self, rows: np.ndarray) -> "LabelledTexts":
        """Return only these distinct rows, in the order asked for. The result has no `origin`."""
        task, items = self.task.select(rows)
        crowd = None
        if self.crowd is not None:
            # The rows of the input are left behind, so each text now stands for itself.
            new_rows = np.arange(len(rows))
            crowd = Crowd(self.crowd.names, new_rows, new_rows, needs_label_column=True)
        return LabelledTexts(
            columns={name: [texts[row] for row in rows] for name, texts in self.columns.items()},
            task=task,
            classes=self.classes,
            annotations=_on_selected_items(self.annotations, items, self.task.items),
            reviews=_on_selected_items(self.reviews, items, self.task.items),
            typed_labels=None if self.typed_labels is None else [self.typed_labels[row] for row in rows],
            ids=None if self.ids is None else [self.ids[row] for row in rows],
            id_column=self.id_column,
            crowd=crowd,
            drops=_on_selected_items(self.drops, rows, len(self)),
            second_opinion=[self.second_opinion[row] for row in rows] if self.second_opinion else (),
            allowed_classes=self.allowed_classes,
            one_hot=self.one_hot,
        )


def _on_selected_items(entries: Entries, selected: np.ndarray, item_count: int) -> Entries:
    """Keep the annotations or reviews of the `selected` items, and number each item by its position among those."""
    new_numbers = np.full(item_count, -1)
    new_numbers[selected] = np.arange(len(selected))
    new_items = new_numbers[entries.item]
    is_kept = new_items >= 0
    arrays = {part.name: getattr(entries, part.name)[is_kept] for part in fields(entries)}
    arrays["item"] = new_items[is_kept]
    return replace(entries, **arrays)
