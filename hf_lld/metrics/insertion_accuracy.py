"""The share of sentences put in the right slot, with its interval."""

import datasets
import evaluate

from hf_lld.metrics.intervals import wilson_interval

_INPUTS = """
Args:
    predictions: The chosen slots, as indices from 0 or as letters.
    references: The right slots, in the same form.
    confidence: The level of the interval.

Returns:
    `accuracy`, and `accuracy_low` and `accuracy_high`, the ends of its Wilson interval.
"""


class InsertionAccuracy(evaluate.Metric):
    """The share of sentences put in the right slot, with its interval.

    Example:

    ```python
    >>> InsertionAccuracy().compute(predictions=["A", "C"], references=["A", "B"])["accuracy"]
    0.5
    ```
    """

    def _info(self) -> evaluate.MetricInfo:
        # Floats rather than integers, to which `evaluate` would silently cut a probability.
        slots = (datasets.Value("string"), datasets.Value("float64"))
        return evaluate.MetricInfo(
            description=__doc__,
            citation="",
            inputs_description=_INPUTS,
            features=[datasets.Features(predictions=slot, references=slot) for slot in slots],
        )

    def _compute(self, predictions: list, references: list, confidence: float = 0.95) -> dict[str, float]:
        if any(isinstance(slot, float) and not slot.is_integer() for slot in [*predictions, *references]):
            raise ValueError("Slots must be whole numbers or letters. Take the argmax of probabilities first.")
        right = sum(chosen == answer for chosen, answer in zip(predictions, references, strict=True))
        low, high = wilson_interval(right, len(references), confidence)
        return {"accuracy": right / len(references), "accuracy_low": low, "accuracy_high": high}
