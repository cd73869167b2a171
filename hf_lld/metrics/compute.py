"""`compute_metrics` functions for a `Trainer`."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from transformers import EvalPrediction

from hf_lld.errors import InputError
from hf_lld.metrics.insertion_accuracy import InsertionAccuracy
from hf_lld.metrics.label_error_detection import LabelErrorDetection

# What a Trainer pads with when batches differ in their number of slots.
_PADDING = -100


def compute_insertion_metrics(prediction: EvalPrediction) -> dict[str, float]:
    """Accuracy and its 95% interval, from a logit for each slot."""
    logits, labels = _logits_and_labels(prediction)
    chosen = np.where(logits == _PADDING, -np.inf, logits).argmax(axis=-1)
    answered = labels >= 0
    # In memory, so that processes do not contend for one cache file.
    return InsertionAccuracy(keep_in_memory=True).compute(predictions=chosen[answered], references=labels[answered])


def label_error_metrics(clean_labels: ArrayLike) -> Callable[[EvalPrediction], dict[str, float]]:
    """Make a `compute_metrics` that tells how well a classifier's doubts find the wrong labels in the evaluation set.

    A row's score is one minus the probability of its given label, and it is flagged if another class is predicted.

    Args:
        clean_labels: The right class numbers, in the order of the evaluation set.

    Example:

    ```python
    compute_metrics = label_error_metrics(data["validation"]["clean_label"])
    ```
    """
    clean = np.asarray(clean_labels)

    def compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
        logits, given = _logits_and_labels(prediction)
        if len(given) != len(clean):
            raise InputError(f"There are {len(clean)} clean labels for {len(given)} evaluated rows. Give one for each.")
        rows = np.flatnonzero(given >= 0)
        return LabelErrorDetection(keep_in_memory=True).compute(
            predictions=1 - softmax(logits.astype(np.float64), axis=-1)[rows, given[rows]],
            references=(given != clean)[rows],
            flagged=(logits.argmax(axis=-1) != given)[rows],
        )

    return compute_metrics


def _logits_and_labels(prediction: EvalPrediction) -> tuple[np.ndarray, np.ndarray]:
    outputs = prediction[0]
    labels = prediction[1]
    return np.asarray(outputs[0] if isinstance(outputs, tuple) else outputs), np.asarray(labels)
