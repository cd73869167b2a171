"""How well predicted classes match the true ones, overall and class by class."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from hf_lld.labels.task import Task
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
    by_class, interval = _by_class(classes, *_counts(truth, predicted)), _interval(truth == predicted)
    return {"rows": len(truth), **overall_scores(truth, predicted), "accuracy_interval": interval, "classes": by_class}


def list_scores(task: Task, truth: np.ndarray, predicted: np.ndarray, f1_name: str) -> dict[str, float]:
    """Of the tags or whole entities that the items' classes mark. Accuracy is the share of wholly right rows."""
    hits, true, chosen = _mark_counts(task, truth, predicted)
    occurs = true + chosen > 0
    return {
        f1_name: float(2 * hits.sum() / max(true.sum() + chosen.sum(), 1)),
        "macro_f1": float((2 * hits[occurs] / (true + chosen)[occurs]).sum() / max(occurs.sum(), 1)),
        "precision": float(hits.sum() / max(chosen.sum(), 1)),
        "recall": float(hits.sum() / max(true.sum(), 1)),
        "accuracy": float(1 - task.any_item(truth != predicted).mean()),
    }


def reported_list_scores(
    task: Task, truth: np.ndarray, predicted: np.ndarray, classes: Sequence[str], f1_name: str
) -> dict[str, object]:
    """As `reported_scores`. A type's `rows` count its entities."""
    return {
        "rows": task.rows,
        **list_scores(task, truth, predicted, f1_name),
        "accuracy_interval": _interval(~task.any_item(truth != predicted)),
        "classes": _by_class(task.kinds(classes), *_mark_counts(task, truth, predicted)),
    }


def _interval(is_right: np.ndarray) -> list[float]:
    return list(wilson_interval(int(is_right.sum()), len(is_right)))


def _by_class(classes: Sequence[str], *counts: np.ndarray) -> list[ClassScores]:
    return [
        ClassScores(
            label=name,
            precision=hits / max(chosen, 1),
            recall=hits / max(true, 1),
            f1=2 * hits / (true + chosen),
            rows=true,
        )
        for name, hits, true, chosen in zip(classes, *(each.tolist() for each in counts), strict=False)
        if true + chosen
    ]


def _mark_counts(task: Task, truth: np.ndarray, predicted: np.ndarray) -> list[np.ndarray]:
    true, chosen = task.marks(truth), task.marks(predicted)
    kinds = np.append(true.kind, chosen.kind).max(initial=0) + 1
    hits = true.kind[true.found_in(chosen) == true.kind]
    return [np.bincount(each, minlength=kinds) for each in (hits, true.kind, chosen.kind)]


def _counts(truth: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each class, the rows that are both true and predicted, that are true, and that are predicted."""
    if truth.ndim == 1:
        true, right = np.bincount(truth, minlength=predicted.max() + 1), truth == predicted
    else:
        true, right = truth.sum(axis=0), truth[np.arange(len(truth)), predicted]
    return np.bincount(predicted, right, len(true)), true, np.bincount(predicted, minlength=len(true))
