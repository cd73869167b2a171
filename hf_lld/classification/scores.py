"""How well predicted classes match the true ones, overall and class by class."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from hf_lld.metrics.intervals import wilson_interval


class ClassScores(TypedDict):
    label: str
    precision: float
    recall: float
    f1: float
    rows: int


def overall_scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Accuracy and macro-F1, the latter over the classes that are true or predicted in some row.

    Args:
        truth: Each row's class id. Or `(rows, classes)` probabilities, and the scores are those of the expected counts.
        predicted: Each row's class id.
    """
    hits, true, chosen = _counts(truth, predicted)
    occurs = true + chosen > 0
    f1 = 2 * hits[occurs] / (true + chosen)[occurs]
    return {"accuracy": float(hits.sum() / len(predicted)), "macro_f1": float(f1.mean())}


def reported_scores(truth: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> dict[str, object]:
    """What `metrics.json` says of some rows. A class that is never predicted has a precision of 0."""
    by_class = [
        ClassScores(
            label=name,
            precision=hits / max(chosen, 1),
            recall=hits / max(true, 1),
            f1=2 * hits / (true + chosen),
            rows=true,
        )
        for name, hits, true, chosen in zip(
            classes, *(each.tolist() for each in _counts(truth, predicted)), strict=False
        )
        if true + chosen
    ]
    interval = list(wilson_interval(int(np.sum(truth == predicted)), len(truth)))
    return {"rows": len(truth), **overall_scores(truth, predicted), "accuracy_interval": interval, "classes": by_class}


def _counts(truth: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each class, the rows that are both true and predicted, that are true, and that are predicted."""
    if truth.ndim == 1:
        true, right = np.bincount(truth, minlength=predicted.max() + 1), truth == predicted
    else:
        true, right = truth.sum(axis=0), truth[np.arange(len(truth)), predicted]
    return np.bincount(predicted, right, len(true)), true, np.bincount(predicted, minlength=len(true))
