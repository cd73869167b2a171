"""The true share of wrong labels, from reviewed rows that need not be a random sample."""

from dataclasses import dataclass

import numpy as np

FIRST_STRATUM = 25
MIN_REVIEWED = 5
DRAWS = 20_000


@dataclass(frozen=True)
class ErrorRate:
    """An estimate, its 95% interval, and whether the reviewed rows reach the least suspect part of the data."""

    estimate: float
    low: float
    high: float
    representative: bool


def estimate_error_rate(reviewed: np.ndarray, wrong: np.ndarray, expected: float) -> ErrorRate:
    """Stratify by suspicion, so that reviewing many suspects does not inflate the rate.

    Args:
        reviewed: For each labelled row, most suspect first, whether it was reviewed. The order must not depend on
            the review.
        wrong: Whether the review changed its label.
        expected: A model's guess at the rate. It is the estimate only if suspects alone were reviewed.
    """
    generator = np.random.default_rng(0)
    errors = np.full(DRAWS, float(wrong.sum()))
    less_suspect_half = reviewed[len(reviewed) // 2 :]
    representative = bool(less_suspect_half.sum() >= min(MIN_REVIEWED, len(less_suspect_half)))
    rate = np.ones(DRAWS)
    for stratum in _strata(reviewed):
        seen, found = int(reviewed[stratum].sum()), int(wrong[stratum].sum())
        if representative or (seen >= MIN_REVIEWED and stratum.stop < len(reviewed)):
            rate = generator.beta(found + 1 / 3, seen - found + 1 / 3, DRAWS)
        else:
            # All that is known of these rows is that they are less suspect than the last ones.
            rate = rate * generator.beta(1 / 2, 1 / 2, DRAWS)
        errors += generator.binomial(len(reviewed[stratum]) - seen, rate)
    low, middle, high = np.quantile(errors / len(reviewed), [0.025, 0.5, 0.975]).tolist()
    return ErrorRate(middle if representative else min(max(expected, low), high), low, high, representative)


def _strata(reviewed: np.ndarray) -> list[slice]:
    """Bands that double in size from the top, up to a quarter of the rows, joined until each has a few reviewed."""
    strata, start, end = [], 0, 0
    widest = max(len(reviewed) // 4, FIRST_STRATUM)
    while end < len(reviewed):
        end += int(np.clip(end, FIRST_STRATUM, widest))
        if len(reviewed) - end < widest / 2:
            end = len(reviewed)
        if reviewed[start:end].sum() >= MIN_REVIEWED or end == len(reviewed):
            strata.append(slice(start, end))
            start = end
    return strata
