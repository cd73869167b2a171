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
SINGULARS = {"tags": "tag", "entities": "entity"}
WHICH_IS_BETTER = {
    "second opinion": "The second opinion is the better of the two.",
    "labels": "The labels are the better of the two.",
    None: "It is too close to tell which is the better.",
}
# These end the headline's first sentence, for each finding that names errors.
CAUSES = {
    Finding.RANDOM: "and the errors seem to be random",
    Finding.SYSTEMATIC: "and the errors seem to follow a pattern",
    Finding.RULES: "and the errors seem to come from tagging rules",
    Finding.PRIORS: "if the class shares that you gave are right",
    Finding.CROWD: "judging by the annotators' other answers",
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
            unit = "the majority-vote labels"
        return (
            f"{_rough_share(rate)} of {unit} look wrong, {CAUSES[finding]}. Only a review can measure the true share."
        )
    if finding == Finding.UNLABELLED:
        return f"Reviews have labelled {summary['reviewed_rows']:,} of {counted(summary['rows'], 'row')}."
    if finding == Finding.UNINFORMED:
        return (
            "The texts predict these labels no better than chance, so the audit cannot judge them. Any of them may "
            "be wrong."
        )
    if finding == Finding.BLIND:
        return (
            "The labels seem to follow something that the audit cannot see, such as how two texts relate. "
            "Only a review can show how many are wrong."
        )
    if not summary["disputed_rows"]:
        return "No label looks doubtful. If a whole topic has the same wrong label, though, only a review can show it."
    share = _rough_share(summary["disputed_rows"] / summary["labelled_rows"])
    return (
        f"{share} of {unit} look doubtful, because the text suggests another label. "
        "They may be errors or hard cases. Only a review can show how many are wrong."
    )


def notes(audit: AuditResult, summary: dict[str, Any]) -> list[str]:
    """Say each further finding in a sentence or two. A model card may quote them, so they hold none of the texts."""
    if audit.estimate.finding == Finding.UNLABELLED:
        return [
            "`hf-lld clean --fill` and `hf-lld train` predict the labels of the other rows. In Python, use "
            "apply(..., fill=True). To improve those predictions, label more rows in the order of the queue."
        ]
    sentences = pattern_notes(audit, summary)
    sentences += _list_notes(audit, summary)
    if audit.data.crowd:
        sentences.append(_annotator_note(audit, summary))
    if audit.data.second_opinion:
        sentences.append(_second_opinion_note(summary["second_opinion"]))
    sentences += sample_notes(audit)
    sentences += _unsampled_review_notes(audit)
    sentences += _caveats(audit, summary)
    return sentences


def pattern_notes(audit: AuditResult, summary: dict[str, Any]) -> list[str]:
    """Name any pattern of errors by its commonest change, and say where it stands."""
    pattern = summary["pattern"]
    if not pattern.get("changes"):
        return []
    change = pattern["changes"][0]
    label = _quoted_label(change["label"])
    other = _quoted_label(change["suggested_label"])
    noun = "name" if audit.data.task.marks_name else "text"
    basis = "The second opinion suggests" if audit.data.second_opinion else "The texts suggest"
    rows = listed(example["row"] for example in pattern["examples"])
    described = (
        f"{basis} a pattern of errors in {counted(pattern['rows'], 'row')}, such as rows {rows}. "
        f"Among them, {counted(change['rows'], noun)} labelled {label} look like {other}."
    )
    return [described, _verdict_note(pattern)]


def _quoted_label(name: str | None) -> str:
    """Quote one side of a pattern's change, where `None` stands for words that are no entity."""
    return "no entity" if name is None else listed([name])


def _verdict_note(pattern: dict[str, Any]) -> str:
    """Say what has settled a pattern, or what would."""
    if pattern["status"] == Status.UNCHECKED:
        effect = "but its rows are corrected as a guess" if pattern["applied"] else "so it changes no label"
        return (
            f"The pattern is unchecked, {effect}. Review the first {MIN_SAMPLE} rows of the queue to confirm or "
            "reject it."
        )
    if pattern["applied"]:
        outcome = "confirmed the pattern, so its rows are corrected"
    else:
        outcome = "rejected the pattern, so its rows are not corrected"
    if pattern["settled_by"] == Judge.SHARES:
        return f"The class shares that you gave {outcome}."
    rows_for = pattern["rows_for"]
    rows_against = pattern["rows_against"]
    if pattern["settled_by"] == Judge.REVIEWS:
        return f"The reviews {outcome}: {rows_for:,} agreed with it and {rows_against:,} disagreed."
    return (
        f"The validation rows {outcome} in training. Correcting them turned {rows_for:,} of a linear model's "
        f"validation answers from wrong to right, and {rows_against:,} from right to wrong."
    )


def _rough_share(share: float) -> str:
    """Word a share for the start of a sentence, as in "About 12%"."""
    return "Under 1%" if share < 0.01 else f"About {share:.0%}"


def _list_notes(audit: AuditResult, summary: dict[str, Any]) -> list[str]:
    """Say how many tags or entities the suggestions add, and how many they change or remove, if any."""
    name = audit.data.task.marks_name
    if not name:
        return []
    missing = summary[f"missing_{name}"]
    wrong = summary[f"wrong_{name}"]
    if not missing and not wrong:
        return []
    added = f"1 {SINGULARS[name]}" if missing == 1 else f"{missing:,} {name}"
    return [f"The suggested corrections add {added}, and change or remove {wrong:,}."]


def _annotator_note(audit: AuditResult, summary: dict[str, Any]) -> str:
    """Say how many annotators gave how many answers, and how well their accuracies can be told."""
    answers = audit.data.annotations
    people = counted(len(summary["annotators"]), "annotator")
    counts = f"{people} gave {counted(len(answers.item), 'answer')} on {counted(summary['labelled_rows'], 'text')}"
    if audit.estimate.finding != Finding.CROWD:
        how_many = "few" if answers.overlap else "no"
        return f"{counts}. They have {how_many} texts in common, so their estimated accuracies are rough."
    sentence = f"{counts}. A text's label is the majority vote, or the first answer in a tie."
    if summary["accuracies_are_known"]:
        return sentence
    return f"{sentence} Without reviews, the audit cannot tell the better of two annotators, so it rates them alike."


def _second_opinion_note(counts: dict[str, Any]) -> str:
    """Say how often the second opinion differs from the label, and which was right in the reviews of those rows."""
    compared = counted(counts["compared_rows"], "label")
    difference = f"The second opinion differs from {counts['differing_rows']:,} of {compared}"
    if not counts["reviewed_rows"]:
        return f"{difference}. Only a review can tell which is right more often."
    return (
        f"{difference}. In {counted(counts['reviewed_rows'], 'review')} of those rows, the second opinion was right "
        f"in {counts['opinion_right']:,} and the label in {counts['label_right']:,}. "
        f"{WHICH_IS_BETTER[counts['better']]}"
    )


def sample_notes(audit: AuditResult) -> list[str]:
    """Say what a fair sample of reviews has measured and what more would add, or else how to get such a sample."""
    progress = audit.progress
    if progress is None:
        # The note on an unchecked pattern asks for reviews already.
        if audit.pattern_status == Status.UNCHECKED:
            return []
        return [f"Review the first {FIRST_DISPUTES} rows of the queue to see how far the suggestions can be trusted."]

    unit = audit.data.task.judged_unit
    interval = f"95% interval {progress.low:.1%} to {progress.high:.1%}"
    sentences = [f"Once cleaned, about {progress.right:.1%} of {unit} will be right ({interval})."]
    if len(audit.review_queue):
        more = counted(min(NEXT_REVIEWS, len(audit.review_queue)), "more review")
        sentences.append(f"{more} would probably raise that by {100 * progress.next_gain:.1f} percentage points.")
    if audit.error_rate and not audit.error_rate.representative:
        sentences.append(
            "Most reviews so far were of doubtful rows, so the error rate of the other rows is still partly a guess."
        )
    return sentences


def _unsampled_review_notes(audit: AuditResult) -> list[str]:
    """Say how many reviews are outside the fair sample, if any, and how reviews can come to correct other rows."""
    data = audit.data
    count = int(np.count_nonzero(data.is_reviewed & data.is_labelled)) - audit.sampled_rows - audit.uncertain_rows
    if not count:
        return []
    advice = f"review at least {MIN_SAMPLE} rows from the start of the queue, the right ones too, and skip few."
    if audit.sampled_rows:
        advice = "follow the queue in order, and go back to any rows that you skipped."
    is_from_queue = np.isin(data.reviews.picked, (Picked.RANDOM, Picked.DISPUTE)) & (data.reviews.position > 0)
    is_from_queue |= data.reviews.picked == Picked.UNCERTAIN
    if not is_from_queue.all():
        advice += " If you drew the rows at random, give their file a column 'picked' that says 'random'."
    effect = "counts only for its own row" if count == 1 else "count only for their own rows"
    return [f"{counted(count, 'review')} {effect}. For reviews to correct other rows too, {advice}"]


def _caveats(audit: AuditResult, summary: dict[str, Any]) -> list[str]:
    """Say where the data is too little to judge: all of it, some classes, or only enough for rough figures."""
    finding = audit.estimate.finding
    if finding == Finding.UNINFORMED:
        return ["Add more rows, add a second opinion, or choose an encoder that knows the texts' language."]
    sentences = []
    sizes = np.array([record["rows"] for record in summary["classes"]])
    unjudged = np.flatnonzero(audit.estimate.unconfirmed & (sizes > 0))
    if len(unjudged) and finding != Finding.CROWD:
        names = listed(summary["classes"][position]["label"] for position in unjudged)
        sentences.append(
            f"Some labels are too rare or too hard to judge, so the audit leaves them as they are: {names}."
        )
    if sizes.sum() < FEW_ROWS_PER_CLASS * np.count_nonzero(sizes):
        sentences.append(f"With only {counted(summary['labelled_rows'], 'labelled row')}, these figures are rough.")
    return sentences
