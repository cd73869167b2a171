"""From the final posterior to what a user sees of each row: a suggestion, an alternative and a score."""

from typing import NamedTuple

import numpy as np

from hf_lld.audit.estimators.estimator import Estimate, Estimator, doubts
from hf_lld.labels.annotations import Reviews
from hf_lld.labels.task import Task


class Scores(NamedTuple):
    """Arrays with an entry for each item, but for `of_rows`.

    Attributes:
        suggested: The given class, unless that is probably wrong.
        alternatives: The same in a flagged row. In any other, what its label would be if it were wrong.
        of_rows: Over 0.5, the probability that a flagged row is wrong. Any other row has half of how suspect it is.
        of_items: The same for each item.
    """

    suggested: np.ndarray
    alternatives: np.ndarray
    of_rows: np.ndarray
    of_items: np.ndarray


def score_labels(estimator: Estimator, estimate: Estimate, task: Task, labels: np.ndarray) -> Scores:
    """Score the given `labels`. One that is left as it is stays under 0.5, however suspect."""
    suggested = estimator.suggested(estimate.probabilities)
    wrong = doubts(estimate.probabilities, labels)
    suspect = doubts(estimate.ranking_probs, labels)
    is_changed = suggested != labels
    is_row_changed = task.any_item(is_changed)
    if_wrong = estimator.likeliest(_weights_if_wrong(estimate.ranking_probs, suspect, task, labels))
    return Scores(
        suggested=suggested,
        alternatives=np.where(task.for_items(is_row_changed), suggested, if_wrong),
        of_rows=np.where(is_row_changed, task.row_scores(wrong), 0.5 * task.row_scores(suspect)),
        of_items=np.where(is_changed, wrong, 0.5 * suspect),
    )


def with_reviewed_classes(probabilities: np.ndarray, reviews: Reviews, task: Task, copies: np.ndarray) -> np.ndarray:
    """Return the probabilities with each reviewed item, and any copy of it, certain of its reviewed class.

    `copies` has each row's group of exact copies.
    """
    if not len(reviews.item):
        return probabilities
    originals = _items_of_first_copies(task, copies)
    class_of_original = np.full(originals.max() + 1, -1)
    class_of_original[originals[reviews.item]] = reviews.label
    settled = class_of_original[originals]
    settled[reviews.item] = reviews.label
    items = np.flatnonzero(settled >= 0)
    probabilities = probabilities.copy()
    probabilities[items] = 0
    probabilities[items, settled[items]] = 1
    return probabilities


def _items_of_first_copies(task: Task, copies: np.ndarray) -> np.ndarray:
    """For each item, find the same item in the first row that has the same text and as many items."""
    counts = np.diff(task.starts)
    _, first_rows, alike = np.unique(copies * (counts.max() + 1) + counts, return_index=True, return_inverse=True)
    return task.items_of(first_rows[alike])


def _weights_if_wrong(probabilities: np.ndarray, item_doubts: np.ndarray, task: Task, labels: np.ndarray) -> np.ndarray:
    """Weigh the classes, supposing that each row's most doubted item is wrong.

    That item's label gets a negative weight, so that it cannot be chosen. The row's other labels keep as much weight
    as they are less doubted than that one, so those that are nearly as doubtful change with it.
    """
    rows = np.flatnonzero(np.diff(task.starts))
    row_maximum = np.repeat(np.maximum.reduceat(item_doubts, task.starts[rows]), np.diff(task.starts)[rows])
    at_maximum = np.flatnonzero(item_doubts == row_maximum)
    most_doubted = at_maximum[np.unique(task.row_of(at_maximum), return_index=True)[1]]
    label_weights = row_maximum - item_doubts + np.finfo(np.float32).eps
    label_weights[most_doubted] = -1
    weights = probabilities.copy()
    labelled = np.flatnonzero(labels >= 0)
    weights[labelled, labels[labelled]] = label_weights[labelled]
    return weights
