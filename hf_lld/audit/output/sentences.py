"""What the summary says in words: a headline, and a note for each further finding."""

from typing import Any

import numpy as np

from hf_lld.audit.pattern import Judge, Status
from hf_lld.audit.policy import Finding
from hf_lld.audit.result import AuditResult
from hf_lld.audit.review.progress import NEXT_REVIEWS
from hf_lld.audit.review.queue import FIRST_DISPUTES, MIN_SAMPLE
from hf_lld.labels.annotations import Picked
from hf_lld.wording import counted, listed

FEW_ROWS_PER_CLASS = 25
CAUSES = {
    Finding.RANDOM: "as if at random",
    Finding.SYSTEMATIC: "as if a rule or a habit had misled them",
    Finding.RULES: "as if rules had tagged them",
    Finding.PRIORS: "if the class shares that you gave are right",
    Finding.CROWD: "by the other answers",
}


def headline(audit: AuditResult, summary: dict[str, Any]) -> str:
    """Say how many labels are wrong. Only a fair sample of reviews gives an interval, since nothing else bounds it."""
    finding = audit.estimate.finding
    unit = audit.data.task.judged_unit
    rate = summary["estimated_noise_rate"]
    if audit.sampled_rows:
        low, high = summary["noise_rate_interval"]
        return f"About {rate:.1%} of {unit} are wrong (95% interval {low:.1%} to {high:.1%})."
    if finding.names_errors:
        if finding == Finding.CROWD:
            unit = "the majority's labels"
        return (
            f"{_share(rate).capitalize()} of {unit} look wrong, {CAUSES[finding]}. Only a review can show how many are."
        )
    if finding == Finding.UNINFORMED:
        return "The texts predict these labels no better than chance, so none can be judged, and any may be wrong."
    if finding == Finding.BLIND:
        return (
            "The labels seem to follow something that the audit cannot see, such as how two texts relate, so the "
            "share of wrong ones cannot be told without review."
        )
    if not summary["disputed_rows"]:
        return "No label looks doubtful, though an error that follows a whole topic would not show without review."
    share = _share(summary["disputed_rows"] / summary["labelled_rows"])
    return f"{share.capitalize()} of {unit} look doubtful. Only a review can show how many are wrong."


def notes(audit: AuditResult, summary: dict[str, Any]) -> list[str]:
    """Say each further finding in a sentence or two. A model card may quote them, so they hold none of the texts."""
    data = audit.data
    finding = audit.estimate.finding
    said = pattern_notes(audit, summary)
    name = data.task.marks_name
    if name and (summary[f"missing_{name}"] or summary[f"wrong_{name}"]):
        missing = summary[f"missing_{name}"]
        wrong = summary[f"wrong_{name}"]
        said.append(f"Of the {name}, the suggestions add {missing:,}, and change or remove {wrong:,}.")
    if data.crowd:
        said.append(_crowd(audit, summary))
    if data.second_opinion:
        said.append(_second_opinion(summary["second_opinion"]))
    said += _reviews(audit)
    if finding == Finding.UNINFORMED:
        return [*said, "Add rows, or try a second opinion or an encoder for the texts' language."]
    sizes = np.array([each["rows"] for each in summary["classes"]])
    unjudged = np.flatnonzero(audit.estimate.unconfirmed & (sizes > 0))
    if len(unjudged) and finding != Finding.CROWD:
        names = listed(summary["classes"][position]["label"] for position in unjudged)
        said.append(f"Too rare or too hard to judge, and so left as labelled: {names}.")
    if sizes.sum() < FEW_ROWS_PER_CLASS * np.count_nonzero(sizes):
        said.append(f"With {counted(summary['labelled_rows'], 'labelled row')}, all of these figures are rough.")
    return said


def pattern_notes(audit: AuditResult, summary: dict[str, Any]) -> list[str]:
    """Name any pattern of errors by its commonest change, and say where it stands."""
    pattern = summary["pattern"]
    if not pattern.get("changes"):
        return []
    change = pattern["changes"][0]
    label, other = (
        "no entity" if name is None else listed([name]) for name in (change["label"], change["suggested_label"])
    )
    noun = "name" if audit.data.task.marks_name else "text"
    basis = "The second opinion suggests" if audit.data.second_opinion else "The texts suggest"
    rows = listed(example["row"] for example in pattern["examples"])
    described = (
        f"{basis} a pattern of errors in {counted(pattern['rows'], 'row')}, such as rows {rows}. Most often, "
        f"{counted(change['rows'], noun)} labelled {label} look like {other}."
    )
    return [described, _verdict(pattern)]


def _verdict(pattern: dict[str, Any]) -> str:
    """Say what has settled a pattern, or what would."""
    if pattern["status"] == Status.UNCHECKED:
        state = "It is corrected as a guess" if pattern["applied"] else "It is unchecked, so it changes no label"
        return f"{state}. Review the first {MIN_SAMPLE} rows of the queue to confirm or reject it."
    outcome = "confirmed it, so it is corrected" if pattern["applied"] else "rejected it, so it is not corrected"
    if pattern["settled_by"] == Judge.SHARES:
        return f"The class shares that you gave {outcome}."
    if pattern["settled_by"] == Judge.REVIEWS:
        return f"The reviews {outcome}: {pattern['rows_for']:,} sided with it and {pattern['rows_against']:,} against."
    return (
        f"The validation rows {outcome} in training: a linear model that learned it gained "
        f"{pattern['rows_for']:,} of them and lost {pattern['rows_against']:,}."
    )


def _share(share: float) -> str:
    return "under 1%" if share < 0.01 else f"about {share:.0%}"


def _crowd(audit: AuditResult, summary: dict[str, Any]) -> str:
    answers = audit.data.annotations
    people = counted(len(summary["annotators"]), "annotator")
    counts = f"{people} gave {counted(len(answers.item), 'answer')} on {counted(summary['labelled_rows'], 'text')}"
    if audit.estimate.finding != Finding.CROWD:
        return f"{counts}. With {'few' if answers.overlap else 'no'} texts in common, their accuracies are rough."
    said = f"{counts}; a text's label is their majority, and in a tie the first answer."
    if summary["accuracies_are_known"]:
        return said
    return f"{said} Without a review the audit cannot know which of two is the better, so it rates them alike."


def _second_opinion(record: dict[str, int]) -> str:
    said = (
        f"The second opinion differs from {record['differing_rows']:,} of {counted(record['compared_rows'], 'label')}"
    )
    if not record["reviewed_rows"]:
        return f"{said}; only a review can tell which is the better."
    return (
        f"{said}. In {counted(record['reviewed_rows'], 'review')} of those, it was right in "
        f"{record['opinion_right']:,} and the label in {record['label_right']:,}."
    )


def _reviews(audit: AuditResult) -> list[str]:
    """Say what the reviews have shown, and what more of them would."""
    said = []
    progress = audit.progress
    if progress is not None:
        unit = audit.data.task.judged_unit
        interval = f"95% interval {progress.low:.1%} to {progress.high:.1%}"
        said.append(f"Once cleaned, about {progress.right:.1%} of {unit} will be right ({interval}).")
        if len(audit.review_queue):
            more = counted(min(NEXT_REVIEWS, len(audit.review_queue)), "more review")
            said.append(f"{more} would probably add {100 * progress.next_gain:.1f} points.")
        if audit.error_rate and not audit.error_rate.representative:
            said.append("Few random rows have been reviewed, so these figures still lean on the audit's own guess.")
    elif audit.pattern_status != Status.UNCHECKED:
        said.append(f"Review the first {FIRST_DISPUTES} rows of the queue to see how far the suggestions can be trusted.")
    reviewed = int((audit.data.is_reviewed & audit.data.is_labelled).sum())
    outside_sample = reviewed - audit.sampled_rows - audit.uncertain_rows
    if outside_sample:
        reviews = audit.data.reviews
        is_queued = np.isin(reviews.picked, (Picked.RANDOM, Picked.DISPUTE)) & (reviews.position > 0)
        is_queued |= reviews.picked == Picked.UNCERTAIN
        mend = f"review at least {MIN_SAMPLE} rows from the start of the queue, the right ones too, and skip few."
        if not is_queued.all():
            mend += " If you drew the rows at random, give their file a column 'picked' that says 'random'."
        count = counted(outside_sample, "review")
        said.append(f"Trusted for themselves alone: {count}. For reviews to correct other rows, {mend}")
    return said
