"""An audit's findings about the data set as a whole."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from hf_lld.audit.error_rate import NEXT_ROWS
from hf_lld.audit.judging import Finding
from hf_lld.audit.review_queue import FIRST_DISPUTES
from hf_lld.wording import counted, listed

if TYPE_CHECKING:
    from hf_lld.audit.result import LabelAudit

FORMAT_VERSION = 1
MOST_CONFUSED_PAIRS = 20
FEW_ROWS_PER_CLASS = 25
_ESTIMATES = {
    Finding.RANDOM: ", as if at random; only a review can count errors that follow a topic, which come on top.",
    Finding.DRIFT: ", in a pattern; without review this is a rough guess, often 5 to 10 points off.",
    Finding.SHARES: ", if the class shares that you gave are right.",
}


def summarise(audit: "LabelAudit") -> dict[str, Any]:
    """The content of `summary.json`."""
    labelled = np.flatnonzero(audit.given >= 0)
    given, flagged, classes = audit.given[labelled], audit.flagged, audit.classes
    wrong = (1 - audit.probabilities[labelled, given].astype(np.float64)).clip(0, 1)
    verdict, measured = audit._verdict, audit._verdict.error_rate
    rate = float(wrong.mean())
    if measured and verdict.sampled_rows:
        # Errors that were picked out by hand are known, whatever the sample says.
        rate = max(measured.estimate, float(np.mean((audit.reviewed[labelled] >= 0) * wrong)))
        wrong = _with_mean(wrong, audit.reviewed[labelled] < 0, rate)
    interval = [round(measured.low, 4), round(max(measured.high, rate), 4)] if measured else None
    rows, errors, flags = (np.bincount(given, weights, len(classes)) for weights in (None, wrong, flagged[labelled]))
    pairs = Counter(zip(audit.given[flagged].tolist(), audit.suggested[flagged].tolist(), strict=True))
    return {
        "format_version": FORMAT_VERSION,
        "source": None,
        "flags": [],
        "rows": len(audit),
        "labelled_rows": len(labelled),
        "unlabelled_rows": len(audit) - len(labelled),
        "reviewed_rows": int((audit.reviewed >= 0).sum()),
        "flagged_rows": int(flagged.sum()),
        "encoder": audit.encoder,
        "estimated_noise_rate": round(rate, 4),
        "noise_rate_interval": interval,
        "finding": str(verdict.finding),
        "rate_is_known": verdict.sampled_rows > 0 or verdict.finding in _ESTIMATES,
        "disputed_rows": verdict.disputed_rows,
        "headline": _headline(audit, rate, interval, verdict.disputed_rows / len(labelled)),
        "notes": _notes(audit, rows),
        "classes": [
            {
                "label": name,
                "rows": int(rows[position]),
                "flagged_rows": int(flags[position]),
                "estimated_noise_rate": round(float(errors[position] / max(rows[position], 1)), 4),
            }
            for position, name in enumerate(classes)
        ],
        "confused_pairs": [
            {"label": classes[label], "suggested_label": classes[suggested], "rows": count}
            for (label, suggested), count in sorted(pairs.items(), key=lambda pair: (-pair[1], pair[0]))
        ][:MOST_CONFUSED_PAIRS],
        "conflicting_duplicates": _conflicting_duplicates(audit, labelled),
    }


def _with_mean(wrong: np.ndarray, is_open: np.ndarray, mean: float) -> np.ndarray:
    """Shift the open rows' odds alike, so that the classes' rates add up to the measured one."""
    log_odds = logit(wrong.clip(1e-6, 1 - 1e-6))

    def excess(shift: float) -> float:
        return float(np.where(is_open, expit(log_odds + shift), wrong).mean()) - mean

    shift = -30 if excess(-30) >= 0 else 30 if excess(30) <= 0 else brentq(excess, -30, 30)
    return np.where(is_open, expit(log_odds + shift), wrong)


def _headline(audit: "LabelAudit", rate: float, interval: list[float] | None, disputed: float) -> str:
    finding = audit._verdict.finding
    if interval and audit._verdict.sampled_rows:
        return f"About {rate:.1%} of labels are wrong (95% interval {interval[0]:.1%} to {interval[1]:.1%})."
    if finding in _ESTIMATES:
        return f"About {rate:.0%} of labels look wrong{_ESTIMATES[finding]}"
    if finding == Finding.UNINFORMED:
        return "The texts predict these labels no better than chance, so no label can be judged."
    if finding == Finding.BLIND:
        return (
            "The labels seem to follow something that the audit cannot see, such as how two texts relate, so the "
            "share of wrong ones cannot be told without review."
        )
    if not disputed:
        return "The texts dispute no label, though an error that follows a whole topic would not show without review."
    share = "under 1%" if disputed < 0.01 else f"{disputed:.0%}"
    return f"The texts dispute {share} of labels; only a review can tell errors from hard cases among them."


def _notes(audit: "LabelAudit", class_rows: np.ndarray) -> list[str]:
    verdict, notes = audit._verdict, []
    if verdict.error_rate is None or not verdict.sampled_rows:
        notes.append(
            f"Reviewing the first {FIRST_DISPUTES} rows of the queue settles whether to believe the texts or the "
            f"labels, and {FIRST_DISPUTES + NEXT_ROWS} measure the error rate."
        )
    elif len(audit._queue.item):
        guess = "" if verdict.error_rate.representative else "The rate among undisputed rows is still a guess. "
        margin = max(100 * verdict.error_rate.next_margin, 1)
        more = counted(min(NEXT_ROWS, len(audit._queue.item)), "more row")
        notes.append(f"{guess}{more} of the queue would measure it to about ±{margin:.0f} points.")
    if apart := int((audit.reviewed >= 0).sum()) - verdict.sampled_rows:
        notes.append(
            f"Trusted for themselves alone: {counted(apart, 'review')} outside an unbroken stretch of the queue. "
            "For reviews to correct other rows, follow the queue in order, and mark the right labels too."
        )
    is_spared = verdict.unconfirmed & (class_rows > 0)
    if verdict.finding == Finding.UNINFORMED:
        return [*notes, "Add rows, or try an encoder for the texts' language."]
    if unconfirmed := [audit.classes[position] for position in np.flatnonzero(is_spared)]:
        notes.append(f"Too rare or too hard to judge, and so left as labelled: {listed(unconfirmed)}.")
    if class_rows.sum() < FEW_ROWS_PER_CLASS * np.count_nonzero(class_rows):
        notes.append(f"With {counted(int(class_rows.sum()), 'labelled row')}, all of these figures are rough.")
    return notes


def _conflicting_duplicates(audit: "LabelAudit", labelled: np.ndarray) -> list[dict[str, Any]]:
    groups, given = audit._copies[labelled], audit.given[labelled]
    some_label = np.empty(groups.max() + 1, dtype=given.dtype)
    some_label[groups] = given
    rows_of: dict[int, list[int]] = defaultdict(list)
    for row in labelled[np.isin(groups, groups[given != some_label[groups]])].tolist():
        rows_of[audit._copies[row]].append(row)
    return [
        {
            "text": "" if audit.texts is None else audit.texts[rows[0]],
            "rows": rows,
            "labels": dict(Counter(audit.classes[audit.given[row]] for row in rows).most_common()),
        }
        for rows in sorted(rows_of.values(), key=len, reverse=True)
    ]
