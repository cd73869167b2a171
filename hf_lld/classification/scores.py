"""The scores that `metrics.json` reports for some rows: overall, and class by class."""

from typing import TypedDict

import numpy as np

from hf_lld.labels.texts import LabelledTexts
from hf_lld.metrics.intervals import wilson_interval
from hf_lld.trainers.kinds.choosing import kind_of
from hf_lld.trainers.kinds.scores import count_matches


class ClassScores(TypedDict):
    """The scores of one class, tag or type of entity. `rows` counts how often it is true."""

    label: str
    precision: float
    recall: float
    f1: float
    rows: int


def reported_scores(data: LabelledTexts, predicted: np.ndarray) -> dict[str, object]:
    """Score a predicted class for each item of some rows against their labels."""
    right_rows = int(np.count_nonzero(~data.task.any_item(data.labels != predicted)))
    return {
        "rows": len(data),
        **kind_of(data).scores(data.task, data.labels, predicted),
        "accuracy_interval": list(wilson_interval(right_rows, len(data))),
        "classes": _scores_by_class(data, predicted),
    }


def _scores_by_class(data: LabelledTexts, predicted: np.ndarray) -> list[ClassScores]:
    """Score each class that is true or predicted somewhere. One that is never predicted has a precision of 0."""
    counts = (each.tolist() for each in count_matches(data.task, data.labels, predicted))
    return [
        ClassScores(
            label=name,
            precision=hits / max(found, 1),
            recall=hits / max(true, 1),
            f1=2 * hits / (true + found),
            rows=true,
        )
        for name, hits, true, found in zip(data.task.kinds(data.classes), *counts, strict=False)
        if true or found
    ]
