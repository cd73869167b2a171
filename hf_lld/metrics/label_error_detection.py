"""How well a score finds the rows whose labels are wrong."""

import datasets
import evaluate
import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_fscore_support, roc_auc_score

_INPUTS = """
Args:
    predictions: A score for each row, higher where its label is more likely wrong.
    references: Whether each row's label really is wrong.
    flagged: The rows reported as wrong. By default, those that score 0.5 or more.

Returns:
    `error_rate`, the share of wrong labels and so what a random ranking would score; `average_precision` and
    `roc_auc` of the ranking, left out unless some labels are wrong and some right; and `precision`, `recall` and `f1`
    of the flags, which are 0 where they have no denominator.
"""


class LabelErrorDetection(evaluate.Metric):
    """How well a score finds the rows whose labels are wrong.

    Example:

    ```python
    >>> LabelErrorDetection().compute(predictions=[0.9, 0.6, 0.1], references=[True, False, False])["precision"]
    0.5
    ```
    """

    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features(predictions=datasets.Value("float64"), references=datasets.Value("float64"))
        return evaluate.MetricInfo(description=__doc__, citation="", inputs_description=_INPUTS, features=features)

    def _compute(
        self, predictions: list[float], references: list[float], flagged: list[bool] | None = None
    ) -> dict[str, float]:
        if not set(references) <= {0, 1}:
            raise ValueError("References must say whether each label is wrong: true or false, 1 or 0.")
        scores = np.asarray(predictions)
        wrong = np.asarray(references, dtype=bool)
        flags = scores >= 0.5 if flagged is None else np.asarray(flagged, dtype=bool)
        precision, recall, f1, _ = precision_recall_fscore_support(wrong, flags, average="binary", zero_division=0)
        results = {"error_rate": wrong.mean(), "precision": precision, "recall": recall, "f1": f1}
        if wrong.any() and not wrong.all():
            results["average_precision"] = average_precision_score(wrong, scores)
            results["roc_auc"] = roc_auc_score(wrong, scores)
        return {name: float(value) for name, value in results.items()}
