"""Whether the share of wrong labels is under a limit. Only reviews can show that, since the texts miss errors."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from hf_lld.audit.result import AuditResult
from hf_lld.audit.review.error_rate import ErrorRate, rough_range
from hf_lld.audit.review.queue import MIN_SAMPLE
from hf_lld.wording import counted

ROWS_PER_STEP = 10


class Outcome(IntEnum):
    """The values are the exit statuses of `hf-lld audit --fail-above`."""

    UNDER = 0
    OVER = 3
    UNKNOWN = 4


class GateResult(NamedTuple):
    """The outcome, and a sentence that explains it."""

    outcome: Outcome
    message: str


def check_limit(audit: AuditResult, limit: float) -> GateResult:
    """Compare the share of wrong labels with a `limit`."""
    if audit.sampled_rows:
        rate = audit.measured.error_rate()
        measured = (
            f"the reviews show that {rate.low:.1%} to {rate.high:.1%} of the labels are wrong (95% interval), "
            f"and the limit is {limit:.1%}"
        )
        outcome = _outcome(rate, limit)
        # Errors that a reviewer picked out by eye are known, whatever the sample says.
        if outcome == Outcome.UNDER and _known_share(audit) <= limit:
            return GateResult(outcome, f"Passed: {measured}.")
        if outcome == Outcome.OVER:
            return GateResult(outcome, f"Failed: {measured}.")
    found = _found_share(audit)
    if found > limit:
        flagged = counted(int(audit.flagged.sum()), "wrong label")
        return GateResult(Outcome.OVER, f"Failed: the audit found {flagged}, well over the limit of {limit:.1%}.")
    problem = f"Cannot tell yet whether over {limit:.1%} of the labels are wrong."
    return GateResult(Outcome.UNKNOWN, f"{problem} {_advice(audit, limit)}")


def _outcome(rate: ErrorRate, limit: float) -> Outcome:
    """Say on which side of the limit a measured interval lies."""
    if rate.low > limit:
        return Outcome.OVER
    if rate.representative and rate.high <= limit:
        return Outcome.UNDER
    return Outcome.UNKNOWN


def _known_share(audit: AuditResult) -> float:
    """Return the share of the labels that a review has changed."""
    return float((audit.flagged & audit.data.is_reviewed).sum() / audit.data.is_labelled.sum())


def _found_share(audit: AuditResult) -> float:
    """Return the share of wrong labels that needs no sample: the reviewed ones, or most of those that are flagged."""
    if audit.sampled_rows or audit.is_guess:
        return _known_share(audit)
    rows = int(audit.data.is_labelled.sum())
    flagged = float(audit.flagged.sum() / rows)
    return max(_known_share(audit), rough_range(flagged, flagged, rows, is_unseen=False)[0])


def _advice(audit: AuditResult, limit: float) -> str:
    """Say how many more rows of the queue would settle it, if they are wrong as often as the audit expects."""
    queued = audit.measuring_queue.item
    entries = np.searchsorted(np.flatnonzero(audit.data.is_labelled), queued)
    steps = [*range(max(MIN_SAMPLE - audit.sampled_rows, ROWS_PER_STEP), len(entries), ROWS_PER_STEP), len(entries)]
    for count in steps:
        if _outcome(audit.measured.after_drawing(entries[:count]).error_rate(), limit) != Outcome.UNKNOWN:
            rows = counted(count, "row")
            return (
                f"Only reviews can show that: review about the next {rows} of the queue, and pass them as --reviewed."
            )
    return f"The rate may be so near the limit that even the next {counted(len(entries), 'review')} would not tell."
