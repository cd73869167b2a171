"""Who gave which item which label."""

from dataclasses import dataclass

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
        """Each item's class id, or -1."""
        labels = np.full(items, -1, dtype=np.int64)
        labels[self.item] = self.label
        return labels
