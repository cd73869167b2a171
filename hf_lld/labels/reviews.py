"""Labels that a person has checked."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Picked(IntEnum):
    """How a row came to be reviewed. Only rows that were drawn blindly can speak for the others."""

    UNKNOWN = 0
    HAND = 1
    RANDOM = 2
    DISPUTE = 3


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
    def of_labels(cls, labels: np.ndarray) -> "Reviews":
        """From a class id for each item, -1 where it was not reviewed, with no record of how they were picked."""
        items = np.flatnonzero(labels >= 0)
        return cls(items, labels[items], np.full(len(items), Picked.UNKNOWN), np.zeros_like(items))

    @classmethod
    def none(cls) -> "Reviews":
        return cls.of_labels(np.empty(0, dtype=np.int64))

    def by_item(self, items: int) -> np.ndarray:
        """Each item's reviewed class id, or -1."""
        labels = np.full(items, -1, dtype=np.int64)
        labels[self.item] = self.label
        return labels
