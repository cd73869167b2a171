"""These arrays record who gave which item which label, and the labels that a person has checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Annotations:
    """The given labels, as three arrays with an entry for each answer. An item may have no answer, or several.

    Attributes:
        item: The item that was labelled.
        annotator: The number of whoever labelled it.
        label: The class id that they gave.
    """

    item: np.ndarray
    annotator: np.ndarray
    label: np.ndarray

    @classmethod
    def of_one_annotator(cls, labels: np.ndarray) -> "Annotations":
        """Build the annotations from a class id for each item, which is negative where it has no label."""
        items = np.flatnonzero(labels >= 0)
        return cls(items, np.zeros_like(items), labels[items].astype(np.int64))

    @classmethod
    def none(cls) -> "Annotations":
        """Return annotations without any answer."""
        return cls.of_one_annotator(np.empty(0, dtype=np.int64))

    def by_item(self, items: int) -> np.ndarray:
        """Return the class id of each of the `items` items, or -1.

        Of several answers it is the commonest, and in a tie the first.
        """
        labels = np.full(items, -1, dtype=np.int64)
        if self.overlap:
            winners = self.winners()
            labels[self.item[winners]] = self.label[winners]
        else:
            labels[self.item] = self.label
        return labels

    @cached_property
    def overlap(self) -> int:
        """Return the number of items that have several answers."""
        return int((np.bincount(self.item) > 1).sum())

    def winners(self) -> np.ndarray:
        """Return, for each item that has any answer, the position of the first answer that gives its majority class.

        In a tie, the class that was given first wins.
        """
        class_count = self.label.max(initial=0) + 1
        item_class_pairs = self.item * class_count + self.label
        _, first_answers, votes = np.unique(item_class_pairs, return_index=True, return_counts=True)
        most_votes_first = first_answers[np.lexsort((first_answers, -votes))]
        _, best_of_each_item = np.unique(self.item[most_votes_first], return_index=True)
        return most_votes_first[best_of_each_item]

    def of_each_item(self, items: int) -> list[list[tuple[int, int]]]:
        """Return a list for each of the `items` items, of its answers as pairs of annotator and class id."""
        answers: list[list[tuple[int, int]]] = [[] for _ in range(items)]
        for item, annotator, label in np.column_stack([self.item, self.annotator, self.label]).tolist():
            answers[item].append((annotator, label))
        return answers


@dataclass(frozen=True)
class Crowd:
    """Several annotators, and how the rows of their input became a row for each text.

    Attributes:
        names: The annotators.
        text_of_row: For each row of the input, the row of its text.
        shown_rows: For each text, a row of the input on which the majority's label was given.
        needs_label_column: Whether those rows have no one cell that holds that label.
    """

    names: Sequence[str]
    text_of_row: np.ndarray
    shown_rows: np.ndarray
    needs_label_column: bool = False


class Picked(IntEnum):
    """How a row came to be reviewed. Only rows that were drawn blindly can speak for the others."""

    UNKNOWN = 0
    HAND = 1
    RANDOM = 2
    DISPUTE = 3
    # It was drawn from the rows on which two models differ, so it speaks for those and not for an audit.
    COMPARISON = 4
    UNLABELLED = 5
    # Among the labels that were likeliest to be wrong after cleaning.
    UNCERTAIN = 6


@dataclass(frozen=True)
class Reviews:
    """The checked labels, as arrays with an entry for each reviewed item.

    Attributes:
        item: The item. None occurs twice.
        label: Its right class id.
        picked: How it was `Picked`.
        position: Its place in the review queue, from 1, or 0 if none is recorded.
    """

    item: np.ndarray
    label: np.ndarray
    picked: np.ndarray
    position: np.ndarray

    @classmethod
    def none(cls) -> "Reviews":
        """Return reviews without any entry."""
        return cls(*np.empty((4, 0), dtype=np.int64))

    def by_item(self, items: int) -> np.ndarray:
        """Return the reviewed class id of each of the `items` items, or -1."""
        labels = np.full(items, -1, dtype=np.int64)
        labels[self.item] = self.label
        return labels
