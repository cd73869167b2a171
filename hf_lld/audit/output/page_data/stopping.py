"""The page's answer to "May I stop?", and the point that it adds to its plot."""

from typing import Any

from hf_lld.audit.pattern import Status
from hf_lld.audit.review.queue import FIRST_DISPUTES, MIN_SAMPLE
from hf_lld.wording import counted, listed

# Reviews are worth the time while at least this share of them is expected to correct a label.
WORTHWHILE_SHARE = 0.1
# An interval that is wider than this does not tell the user how good the labels are.
WIDEST_USEFUL_INTERVAL = 0.2


def audit_stopping(summary: dict[str, Any]) -> dict[str, Any]:
    """Return the `answer`, and if the reviews measure it, the share of labels that are right as a `point`."""
    progress = summary["progress"]
    if progress is None:
        return {"answer": _answer_without_figures(summary), "point": None}
    low, high = progress["labels_right_interval"]
    point = {"reviews": summary["reviewed_rows"], "value": progress["labels_right"], "low": low, "high": high}
    forecast = {"reviews": progress["next_reviews"], "gain": progress["next_gain"]}
    return {"answer": _answer_by_progress(summary), "point": point, "forecast": forecast}


def _answer_without_figures(summary: dict[str, Any]) -> str:
    if summary["reviewed_rows"] + summary["dropped_rows"] >= summary["rows"]:
        return "Yes. Every row has been reviewed."
    if not summary["labelled_rows"]:
        return (
            "This page cannot measure how many guesses are right, because it shows you the hardest rows. "
            "If even those are mostly guessed right, you can probably stop. To be sure, score a model on a test set."
        )
    return f"Not yet. Review at least {MIN_SAMPLE} rows from the start of the queue, and skip few."


def _answer_by_progress(summary: dict[str, Any]) -> str:
    progress = summary["progress"]
    reviews = progress["next_reviews"]
    if not reviews:
        return "Yes. The queue is finished."
    if summary["pattern"]["status"] == Status.UNCHECKED:
        return "Not yet. The pattern of errors is still unchecked."
    corrected = progress["next_gain"] * summary["labelled_rows"]
    upcoming = f"next {counted(reviews, 'review')}"
    if corrected >= max(WORTHWHILE_SHARE * reviews, 1):
        return f"More reviews will help. The {upcoming} would probably correct {counted(round(corrected), 'label')}."
    low, high = progress["labels_right_interval"]
    if high - low > WIDEST_USEFUL_INTERVAL:
        return f"Not yet. The {upcoming} would probably correct few labels, but they would show how many are right."
    return f"Yes. The {upcoming} would probably correct few labels."


def comparison_stopping(summary: dict[str, Any]) -> dict[str, Any]:
    """Return the `answer`, and if it rests on reviews, the difference in accuracy as a `point`."""
    point = None
    if summary["basis"] == "reviews":
        low, high = summary["difference_interval"]
        point = {"reviews": summary["reviewed_rows"], "value": summary["difference"], "low": low, "high": high}
    return {"answer": _answer_by_verdict(summary), "point": point}


def _answer_by_verdict(summary: dict[str, Any]) -> str:
    if summary["reviewed_rows"] == summary["differing_rows"]:
        return "Yes. No row on which the models differ is left."
    if summary["basis"] == "unchecked labels":
        return f"Not yet. Review at least {MIN_SAMPLE} rows from the start of the queue, and skip few."
    if summary["better"] is None:
        return "Not yet. It is still too close to tell."
    better = listed([summary["better"]])
    if summary["basis"] == "trusted labels":
        return f"Yes, if the labels are right: {better} is better."
    # Someone who stops at the first sign of a winner is misled more often than the interval says.
    if summary["reviewed_rows"] < FIRST_DISPUTES:
        return f"Nearly. {better} leads, but an early lead can be luck, so go on to {FIRST_DISPUTES} reviews."
    return f"Yes. The reviews show that {better} is better."
