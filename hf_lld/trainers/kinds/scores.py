"""Counting how well predicted labels match the true ones."""

from typing import NamedTuple

import numpy as np

from hf_lld.labels.task import Task


class Counts(NamedTuple):
    """For each class, tag or type of entity: the true positives, how many are true, and how many were predicted."""

    hits: np.ndarray
    true: np.ndarray
    predicted: np.ndarray

    def macro_f1(self) -> float:
        """Return the mean F1 of the classes that are true or predicted somewhere."""
        totals = self.true + self.predicted
        occurs = totals > 0
        return float((2 * self.hits[occurs] / totals[occurs]).sum() / max(np.count_nonzero(occurs), 1))


def count_matches(task: Task, truth: np.ndarray, predicted: np.ndarray) -> Counts:
    """Compare two class ids for each item. An entity is a hit only if both its words and its type are right."""
    true = task.marks(truth)
    found = task.marks(predicted)
    classes = np.append(true.kind, found.kind).max(initial=0) + 1
    hits = true.kind[true.kinds_in(found) == true.kind]
    return Counts(*(np.bincount(each, minlength=classes) for each in (hits, true.kind, found.kind)))


def expected_matches(probabilities: np.ndarray, predicted: np.ndarray) -> Counts:
    """Return the counts to expect if each row's true class is drawn from its `probabilities`."""
    classes = probabilities.shape[1]
    chance_of_hit = probabilities[np.arange(len(probabilities)), predicted]
    return Counts(
        hits=np.bincount(predicted, chance_of_hit, classes),
        true=probabilities.sum(axis=0),
        predicted=np.bincount(predicted, minlength=classes),
    )
