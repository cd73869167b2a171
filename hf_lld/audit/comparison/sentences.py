"""A comparison in words, for the screen and the page."""

from collections.abc import Sequence
from typing import Any

from hf_lld.audit.review.queue import MIN_SAMPLE
from hf_lld.wording import counted, listed


def summary_lines(summary: dict[str, Any]) -> list[str]:
    """Write the headline and then the notes, from the figures in `summary.json`."""
    if not summary["differing_rows"]:
        lines = [f"Neither is better: they give the same answer on all {counted(summary['rows'], 'row')}."]
    elif summary["basis"] == "unchecked labels":
        lines = _agreement_lines(summary)
    else:
        lines = _verdict_lines(summary)
    if summary["left_out_rows"]:
        lines.append(
            f"Left out {counted(summary['left_out_rows'], 'row')} that had no label or had been marked as junk."
        )
    return lines


def _agreement_lines(summary: dict[str, Any]) -> list[str]:
    """Say that there is no winner yet, how often each model agrees with the unchecked labels, and what to review.

    The lines give no difference and no interval, since a reader would take either for a verdict.
    """
    needed = min(MIN_SAMPLE, summary["differing_rows"])
    return [
        "There is no winner yet: the labels have not been checked, and wrong ones can favour either model.",
        f"Agreement with the unchecked labels: {_of_each_model(summary, 'agreement')}. This is not their accuracy.",
        _progress(summary),
        f"To find the winner, review at least {counted(needed, 'row')} from the start of the queue, and skip few. "
        "If you know that the labels are right, add --trust-labels (trust_labels=True in Python).",
    ]


def _verdict_lines(summary: dict[str, Any]) -> list[str]:
    """Say which model is better, if either, by how much, and whether that rests on reviews or on trusted labels."""
    first, second = (listed([model["column"]]) for model in summary["models"])
    verdict = f"{listed([summary['better']])} is better" if summary["better"] else "Neither is shown to be better"
    points = f"{100 * summary['difference']:+.1f} points (95% interval {_span(summary['difference_interval'])})"
    difference = f"The accuracy of {second} minus that of {first} is {points}."
    accuracies = _of_each_model(summary, "accuracy")
    if summary["basis"] == "trusted labels":
        return [
            f"{verdict}, if the labels are right. {difference}",
            f"Accuracy on {counted(summary['rows'], 'row')}: {accuracies}.",
            _progress(summary),
            f"Review the first {MIN_SAMPLE} rows of the queue to get a result that allows for wrong labels.",
        ]
    lines = [
        f"{verdict}. {difference}",
        f"Estimated accuracy on {counted(summary['rows'], 'row')}: {accuracies}. "
        "Where the models give the same answer, this assumes that the label is right.",
        _progress(summary),
    ]
    if summary["reviewed_rows"] < summary["differing_rows"]:
        ending = _span(summary["difference_interval_on_these_rows"])
        lines.append(
            "The interval allows for wrong labels. After a review of the whole queue, the difference would probably "
            f"be {ending} points."
        )
    return lines


def _progress(summary: dict[str, Any]) -> str:
    """Say on how many rows the models differ, and how many of those have been reviewed."""
    progress = (
        f"The models differ on {counted(summary['differing_rows'], 'row')}, and only those decide the result. "
        f"You have reviewed {summary['reviewed_rows']:,} of them"
    )
    if summary["reviewed_rows"] and summary["overruled_rows"] is not None:
        progress += f", and {summary['overruled_rows']:,} had a wrong label"
    return f"{progress}."


def _of_each_model(summary: dict[str, Any], key: str) -> str:
    """List each model's name with the percentage that its part of the summary has under `key`."""
    return ", ".join(f"{listed([model['column']])} {model[key]:.1%}" for model in summary["models"])


def _span(interval: Sequence[float]) -> str:
    """Word an interval of shares in percentage points, as in "-1.0 to +2.5"."""
    return " to ".join(f"{100 * end:+.1f}" for end in interval)
