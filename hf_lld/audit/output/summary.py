"""An audit's findings about the data set as a whole."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from hf_lld.audit.checks.overlap import class_overlap
from hf_lld.audit.comparison.difference import FIRST, NEITHER, SECOND, paired_difference
from hf_lld.audit.estimators.estimator import doubts
from hf_lld.audit.output.annotators import annotator_summary
from hf_lld.audit.output.changes import Changes
from hf_lld.audit.output.sentences import headline, notes
from hf_lld.audit.pattern import Pattern, Status
from hf_lld.audit.policy import Check, Finding
from hf_lld.audit.result import AuditResult
from hf_lld.audit.review.error_rate import rough_range
from hf_lld.audit.review.progress import NEXT_REVIEWS
from hf_lld.io.cells import cell_text

FORMAT_VERSION = 1
EXAMPLE_ROWS = 3
LONGEST_EXAMPLE = 300
# Log odds that have moved this far are as good as certain.
MAX_SHIFT = 30


def summarise(audit: AuditResult) -> dict[str, Any]:
    """Return the content of `summary.json`."""
    data = audit.data
    labelled = np.flatnonzero(data.is_labelled)
    changes = Changes.of(audit)
    item_doubts = doubts(audit.probabilities, audit.given)
    rate = _noise_rate(audit, item_doubts)
    overlap = class_overlap(audit)
    summary = {
        "format_version": FORMAT_VERSION,
        "task": data.task.name,
        "source": None,
        "flags": [],
        "rows": len(audit),
        "labelled_rows": len(labelled),
        "unlabelled_rows": len(audit) - len(labelled),
        "reviewed_rows": _count(data.is_reviewed),
        "dropped_rows": _count(data.dropped),
        "flagged_rows": _count(audit.flagged),
        **_list_counts(audit, changes),
        "encoder": audit.encoder,
        "estimated_noise_rate": round(rate, 4),
        "noise_rate_range": _noise_range(audit, rate),
        "noise_rate_interval": _noise_interval(audit, rate),
        "remaining_noise_rate": None if audit.progress is None else round(1 - audit.progress.right, 4),
        "progress": _progress(audit),
        "finding": str(_finding(audit)),
        "pattern": _pattern(audit),
        "evidence": _evidence_names(audit),
        "decision": [_check_record(check) for check in audit.decision],
        "rate_is_known": _is_rate_known(audit),
        "is_guess": audit.is_guess,
        "disputed_rows": _count(audit.estimate.disputed),
        # The sentences are written last, from the figures. These two hold their place in the file.
        "headline": "",
        "notes": [],
        "classes": _classes(audit, changes, _calibrated(audit, item_doubts, rate), overlap.disputes),
        "confused_pairs": changes.commonest(data.task.kinds(audit.classes)),
        "disputed_pairs": overlap.disputed_pairs,
        "merge_candidates": overlap.merge_candidates,
        "conflicting_duplicates": _conflicting_duplicates(audit, labelled),
        **_check_counts(audit),
    }
    if data.crowd:
        summary |= annotator_summary(audit)
    if data.second_opinion:
        summary["second_opinion"] = _second_opinion(audit)
    return summary | {"headline": headline(audit, summary), "notes": notes(audit, summary)}


def _count(marked: np.ndarray) -> int:
    """Count the marked entries, as a plain integer that JSON can hold."""
    return int(np.count_nonzero(marked))


def _check_record(check: Check) -> dict[str, Any]:
    """Return one of the policy's checks as a dict, without the fields that it has no value for."""
    return {key: value for key, value in check._asdict().items() if value is not None}


def _check_counts(audit: AuditResult) -> dict[str, Any]:
    """Count the outliers, the duplicates, and any test set's rows and its copies of training rows."""
    counts: dict[str, Any] = {
        "outlier_rows": _count(audit.outliers.is_outlier),
        "duplicate_rows": _count(audit.duplicate_of >= 0),
    }
    test = audit.test
    if test is not None and test.train_rows is not None:
        counts["test"] = {"rows": len(test), "copied_rows": _count(test.train_rows >= 0)}
    return counts


def _finding(audit: AuditResult) -> Finding:
    """Return what is believed, or the pattern that waits to be checked. That the audit is blind is never hidden."""
    believed = audit.estimate.finding
    if audit.pattern is not None and audit.pattern_status == Status.UNCHECKED and believed != Finding.BLIND:
        return audit.pattern.finding
    return believed


def _is_rate_known(audit: AuditResult) -> bool:
    """Say whether the estimated rate is more than a count of what was corrected."""
    if audit.sampled_rows:
        return True
    return audit.estimate.finding.names_errors and not audit.awaits_evidence


def _evidence_names(audit: AuditResult) -> list[str]:
    """Name the sources that were consulted, and any second opinion."""
    if audit.data.second_opinion:
        return [*audit.source_names, "second opinion"]
    return audit.source_names


def _pattern(audit: AuditResult) -> dict[str, Any]:
    """Describe any pattern of errors that was proposed: what it would change, and what settled it."""
    pattern = audit.pattern
    if pattern is None:
        return {"status": str(Status.NONE), "settled_by": None, "applied": False, "rows": 0}
    task = audit.data.task
    verdict = pattern.verdict
    changes = Changes.between(task, np.where(audit.given >= 0, pattern.without, -1), pattern.proposed)
    votes_for, votes_against = verdict.votes or (None, None)
    return {
        "status": str(verdict.status),
        "settled_by": None if verdict.judge is None else str(verdict.judge),
        "applied": pattern.is_applied(audit.expectations.errors),
        "rows": _count(pattern.rows),
        "kind": str(pattern.kind),
        "rows_for": votes_for,
        "rows_against": votes_against,
        "changes": changes.commonest(task.kinds(audit.classes)),
        "examples": _pattern_examples(audit, pattern),
    }


def _pattern_examples(audit: AuditResult, pattern: Pattern) -> list[dict[str, Any]]:
    """List the most suspect of a pattern's rows, each with its text, its label and the label that is proposed."""
    data = audit.data
    rows = np.flatnonzero(pattern.rows & data.task.any_item(pattern.proposed != audit.given))
    # A reviewed row is no news to the user, so it comes last.
    examples = rows[np.lexsort((-audit.scores[rows], data.is_reviewed[rows]))[:EXAMPLE_ROWS]]
    task, items = data.task.select(examples)
    labels = task.names(audit.given[items], audit.classes)
    proposed = task.names(pattern.proposed[items], audit.classes)
    return [
        {
            "row": row,
            "text": data.texts[row][:LONGEST_EXAMPLE] if data.columns else "",
            "label": label,
            "suggested_label": suggestion,
        }
        for row, label, suggestion in zip(examples.tolist(), labels, proposed, strict=True)
    ]


def _noise_rate(audit: AuditResult, item_doubts: np.ndarray) -> float:
    """Return the share of wrong labels: as a fair sample measures it, or else as the posterior expects it."""
    data = audit.data
    wrong = data.task.row_scores(item_doubts)[data.is_labelled]
    if audit.error_rate is None or not audit.sampled_rows:
        return float(wrong.sum() / max(len(wrong), 1))
    # Errors that were picked out by hand are known, whatever the sample says.
    known = wrong[data.is_reviewed[data.is_labelled]].sum() / len(wrong)
    return max(audit.error_rate.estimate, float(known))


def _noise_interval(audit: AuditResult, rate: float) -> list[float] | None:
    """Return the 95% interval of the rate, if any row was reviewed."""
    if audit.error_rate is None:
        return None
    return [round(audit.error_rate.low, 4), round(max(audit.error_rate.high, rate), 4)]


def _noise_range(audit: AuditResult, rate: float) -> list[float]:
    """Return the audit's rough guess of where the rate lies, as far as no sample has measured it."""
    finding = audit.estimate.finding
    rows = _count(audit.data.is_labelled)
    if not rows:
        return [0, 1]
    believed = rate if finding.names_errors else 0
    disputed = max(rate, _count(audit.estimate.disputed) / rows)
    rough = rough_range(believed, disputed, rows, is_unseen=finding in (Finding.BLIND, Finding.UNINFORMED))
    interval = _noise_interval(audit, rate)
    if audit.error_rate is None or interval is None or not audit.sampled_rows:
        return rough
    if audit.error_rate.representative:
        return interval
    # Until undisputed rows are reviewed too, the interval's top is only its prior's.
    return [interval[0], min(interval[1], rough[1])]


def _progress(audit: AuditResult) -> dict[str, Any] | None:
    """Say how many labels are right once cleaned, and what more reviews would add, if a fair sample can tell."""
    progress = audit.progress
    if progress is None:
        return None
    return {
        "labels_right": round(progress.right, 4),
        "labels_right_interval": [round(progress.low, 4), round(progress.high, 4)],
        "next_reviews": min(NEXT_REVIEWS, len(audit.review_queue)),
        "next_gain": round(progress.next_gain, 4),
    }


def _list_counts(audit: AuditResult, changes: Changes) -> dict[str, int]:
    """Count the tags or entities that the suggestions add, and those that they change or remove."""
    name = audit.data.task.marks_name
    if not name:
        return {}
    return {f"missing_{name}": len(changes.missing.kind), f"wrong_{name}": len(changes.wrong.kind)}


def _classes(
    audit: AuditResult, changes: Changes, item_doubts: np.ndarray, disputes: list[int]
) -> list[dict[str, Any]]:
    """Describe each class, tag or type of entity: its size, its flags and disputes, and its share of wrong labels.

    `item_doubts` has the probability that each item's label is wrong, and `disputes` a count for each class.
    """
    names = audit.data.task.kinds(audit.classes)
    marks = changes.given
    sizes = np.bincount(marks.kind, minlength=len(names))
    flagged = np.bincount(changes.wrong.kind, minlength=len(names))
    missing = np.bincount(changes.missing.kind, minlength=len(names))
    # An entity is as doubtful as the more doubtful of its two ends. Any other mark has a single item.
    mark_doubts = np.maximum(item_doubts[marks.first], item_doubts[marks.last])
    errors = np.bincount(marks.kind, weights=mark_doubts, minlength=len(names))
    records = []
    for position, name in enumerate(names):
        record = {
            "label": name,
            "rows": int(sizes[position]),
            "flagged_rows": int(flagged[position]),
            "disputes": disputes[position],
            "estimated_noise_rate": round(float(errors[position] / max(sizes[position], 1)), 4),
        }
        if audit.data.task.marks_name:
            record["missing"] = int(missing[position])
        records.append(record)
    return records


def _calibrated(audit: AuditResult, item_doubts: np.ndarray, rate: float) -> np.ndarray:
    """Shift the probabilities that the unreviewed labels are wrong, until their mean fits a fair sample's `rate`.

    All log odds move by the same amount. The classes' rates then add up to the rate in the headline.
    """
    if not audit.sampled_rows:
        return item_doubts
    data = audit.data
    wrong = data.task.row_scores(item_doubts)[data.is_labelled]
    is_open = ~data.is_reviewed[data.is_labelled]

    def excess(shift: float) -> float:
        """Return how far the mean probability of being wrong lies above the rate, after this shift."""
        return float(_shifted(wrong, is_open, shift).mean()) - rate

    if excess(-MAX_SHIFT) >= 0:
        shift = -MAX_SHIFT
    elif excess(MAX_SHIFT) <= 0:
        shift = MAX_SHIFT
    else:
        shift = brentq(excess, -MAX_SHIFT, MAX_SHIFT)
    return _shifted(item_doubts, audit.reviewed < 0, shift)


def _shifted(wrong: np.ndarray, is_open: np.ndarray, shift: float) -> np.ndarray:
    """Add `shift` to the log odds of the probabilities that `is_open` marks."""
    return np.where(is_open, expit(logit(wrong.clip(1e-6, 1 - 1e-6)) + shift), wrong)


def _second_opinion(audit: AuditResult) -> dict[str, Any]:
    """Count where the second opinion differs from the label, and which was right in reviews of those rows."""
    opinions = audit.data.opinions
    is_compared = (opinions >= 0) & (audit.given >= 0)
    differs = is_compared & (opinions != audit.given)
    rows = {
        "answered_rows": opinions >= 0,
        "compared_rows": is_compared,
        "differing_rows": differs,
        "reviewed_rows": differs & (audit.reviewed >= 0),
        "opinion_right": differs & (audit.reviewed == opinions),
        "label_right": differs & (audit.reviewed == audit.given),
    }
    counts = {name: _count(marked) for name, marked in rows.items()}
    return {**counts, "better": _better_of_two(audit, differs)}


def _better_of_two(audit: AuditResult, differs: np.ndarray) -> str | None:
    """Say whether the fair sample shows the `labels` or the `second opinion` to be right more often, or `None`."""
    is_sampled = np.zeros(len(audit), dtype=bool)
    is_sampled[audit.data.is_labelled] = audit.measured.is_drawn
    if not audit.sampled_rows or not is_sampled[differs].any():
        return None
    reviewed = audit.reviewed[differs]
    conditions = [reviewed < 0, reviewed == audit.given[differs], reviewed == audit.data.opinions[differs]]
    outcomes = np.select(conditions, [-1, FIRST, SECOND], NEITHER)
    # The pattern's rows are drawn more often than the others, and so are a stratum of their own.
    strata = np.full(len(outcomes), FIRST)
    if audit.pattern is not None:
        strata[audit.pattern.rows[differs]] = SECOND
    difference = paired_difference(strata, outcomes, is_sampled[differs], len(outcomes), len(audit.classes), False)
    low, high = difference.interval_on_these_rows
    if low > 0:
        return "second opinion"
    return "labels" if high < 0 else None


def _conflicting_duplicates(audit: AuditResult, labelled: np.ndarray) -> list[dict[str, Any]]:
    """List the texts whose exact copies among the `labelled` rows have different labels, the most copied first."""
    texts = audit.copies[labelled]
    repeated = labelled[np.bincount(texts)[texts] > 1]
    task, items = audit.data.task.select(repeated)
    labels = task.names(audit.given[items], audit.classes)
    label_of_row = {row: cell_text(label) for row, label in zip(repeated.tolist(), labels, strict=True)}
    rows_of_text: dict[int, list[int]] = defaultdict(list)
    for row, text in zip(repeated.tolist(), audit.copies[repeated].tolist(), strict=True):
        rows_of_text[text].append(row)

    conflicts = []
    for rows in sorted(rows_of_text.values(), key=len, reverse=True):
        label_counts = Counter(label_of_row[row] for row in rows)
        if len(label_counts) > 1:
            shown = "" if audit.texts is None else audit.texts[rows[0]]
            conflicts.append({"text": shown, "rows": rows, "labels": dict(label_counts.most_common())})
    return conflicts
