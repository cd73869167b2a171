"""What the judge of a kind of label offers the audit."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hf_lld.audit.judging import Finding


@dataclass(frozen=True)
class Opinion:
    """
    Attributes:
        probabilities: `(items, item classes)`: the true class, by the errors that are believed.
        suspicions: The same if all that looks like an error is one, which ranks any data. `None` if no different.
        channel: `channel[true, given]`, of the errors that are believed.
        disputed: Marks the rows whose label is not what their text suggests.
        unconfirmed: Marks the classes, tags or types that are too rare or too hard to judge.
        finding: Which errors are believed, or why none are.
    """

    probabilities: np.ndarray
    suspicions: np.ndarray | None
    channel: np.ndarray
    disputed: np.ndarray
    unconfirmed: np.ndarray
    finding: Finding


class Judge(Protocol):
    def opinion(self) -> Opinion:
        """Judge each label by all the other rows."""

    def corrected(self, opinion: Opinion, sampled: np.ndarray) -> Opinion:
        """That opinion after a fair sample of reviews, in which each item has its right class, or -1."""

    def suggested(self, probabilities: np.ndarray) -> np.ndarray:
        """A class for each item: the given one unless that is probably wrong. Each row's label is a valid one."""


def doubts(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The probability that each label is wrong, as a sum: 1 - p would round all the small ones to 0."""
    is_other = (np.arange(probabilities.shape[1]) != labels[:, None]) & (labels[:, None] >= 0)
    return probabilities.sum(axis=1, dtype=np.float64, where=is_other).clip(0, 1)
