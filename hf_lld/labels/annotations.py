"""Who gave which item which label, and the labels that a person has checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Annotations:
    """Three arrays with an entry for each answer. An item may have none, and `label` is a class id."""

    item: np.ndarray
    annotator: np.ndarray
    label: np.ndarray

    @classmethod
    def of_one_annotator(cls, labels: np.ndarray) -> "Annotations":
        """From a class id for each item, which is negative where there is none."""
        items = np.flatnonzero(labels >= 0)
        return cls(items, np.zeros_like(items), labels[items].astype(np.int64))

    @classmethod
    def none(cls) -> "Annotations":
        return cls.of_one_annotator(np.empty(0, dtype=np.int64))

    def by_item(self, items: int) -> np.ndarray:
        """Each item's class id, or -1. Of several answers it is the commonest, and in a tie the first."""
        labels, winners = np.full(items, -1, dtype=np.int64), self.winners() if self.overlap else slice(None)
        labels[self.item[winners]] = self.label[winners]
        return labels

    @cached_property
    def overlap(self) -> int:
        """How many items have several answers."""
        return int((np.bincount(self.item) > 1).sum())

    def winners(self) -> np.ndarray:
        """For each item that has any answer, the first one with its class in `by_item`."""
        pairs = self.item * (self.label.max(initial=0) + 1) + self.label
        _, firsts, votes = np.unique(pairs, return_index=True, return_counts=True)
        best_first = firsts[np.lexsort((firsts, -votes))]
        return best_first[np.unique(self.item[best_first], return_index=True)[1]]

    def of_each_item(self, items: int) -> list[list[tuple[int, int]]]:
        """Each item's annotators, with their labels."""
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
    # From the rows on which two models differ, so it speaks for those and not for an audit.
    COMPARISON = 4
    UNLABELLED = 5
    # Among the labels that were likeliest to be wrong after cleaning.
    UNCERTAIN = 6


@dataclass(frozen=True)
class Reviews:
    """Arrays with an entry for each reviewed item.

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
        return cls(*np.empty((4, 0), dtype=np.int64))

    def by_item(self, items: int) -> np.ndarray:
        """Each item's reviewed class id, or -1."""
        labels = np.full(items, -1, dtype=np.int64)
        labels[self.item] = self.label
        return labels
