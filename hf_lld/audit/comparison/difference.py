"""The paired difference in accuracy, from a review of some of the rows on which two models differ.

A row's outcome is 0 if only the first model is right, 1 if only the second, and 2 if neither. The reviews are
post-stratified by the outcome that the given label claims, with a Dirichlet posterior in each stratum.
"""

from typing import NamedTuple

import numpy as np

DRAWS = 10_000
OUTCOMES = 3
# Made-up rows with each outcome: Kerman's neutral prior in a stratum, and Jeffreys' for new rows.
STRATUM_PRIOR, NEW_ROWS_PRIOR = 1 / 3, 1 / 2
# As in Clopper and Pearson's interval, each end supposes a little more of the outcome that moves it outwards.
TILTS = np.eye(3)[:2] / 3
GAIN = np.array([-1, 1, 0])


class Difference(NamedTuple):
    """The second model's accuracy less the first's. Intervals are at 95%.

    Attributes:
        estimate: By the reviews, and by the labels where no sample speaks for them.
        interval: For new rows like these.
        interval_on_these_rows: Where a review of every row would end.
        wins: For each model, on how many rows it alone is estimated to be right.
        wins_intervals: For each model, the interval of that count.
    """

    estimate: float
    interval: tuple[float, float]
    interval_on_these_rows: tuple[float, float]
    wins: list[float]
    wins_intervals: list[tuple[float, float]]


def paired_difference(
    claimed: np.ndarray, reviewed: np.ndarray, sampled: np.ndarray, rows: int, classes: int, trust_labels: bool = False
) -> Difference:
    """Each array has an entry for each row on which the models differ.

    A fair sample speaks for the rows that were not reviewed. Without one nothing is known of their labels, so each end
    of an interval gives them all to one model.

    Args:
        claimed: The outcome by the given label.
        reviewed: The outcome by a review, or -1.
        sampled: Marks the reviews that are a fair sample. The others count for their own rows alone.
        rows: How many rows there are in all.
        classes: How many classes there are. Of two, one model is always right.
        trust_labels: Whether to believe the labels as long as there is no sample.
    """
    generator = np.random.default_rng(0)
    is_open = reviewed < 0
    known = np.bincount(reviewed[~is_open], minlength=OUTCOMES).astype(float)
    open_claims = np.bincount(claimed[is_open], minlength=OUTCOMES)
    # The counts of the outcomes, drawn once leaning to the first model and once to the second.
    counts = np.tile(known, (len(TILTS), DRAWS, 1))
    if sampled.any():
        expected = known.copy()
        prior = STRATUM_PRIOR * np.array([1, 1, 1] if classes > 2 else [1, 1, 0])
        for stratum, unseen in enumerate(np.bincount(claimed[is_open]).tolist()):
            seen = np.bincount(reviewed[sampled & (claimed == stratum)], minlength=OUTCOMES)
            shares = [generator.dirichlet(seen + prior + tilt, DRAWS) for tilt in TILTS]
            counts += generator.multinomial(unseen, shares)
            expected += unseen * (seen / seen.sum() if seen.any() else prior / prior.sum())
    else:
        expected = known + open_claims
        if trust_labels:
            counts += open_claims
        else:
            counts[0, :, 0] += open_claims.sum()
            counts[1, :, 1] += open_claims.sum()
    # The Bayesian bootstrap, in which rows that both models get right or wrong count as neither's.
    counts[..., 2] += rows - len(claimed)
    weights = generator.gamma(counts + NEW_ROWS_PRIOR)
    estimate = float(expected @ GAIN / rows)
    wins = expected[:2].tolist()
    return Difference(
        estimate,
        _interval(weights @ GAIN / weights.sum(axis=-1), estimate),
        _interval(counts @ GAIN / rows, estimate),
        wins,
        [_interval(counts[::-1, :, 0], wins[0]), _interval(counts[:, :, 1], wins[1])],
    )


def _interval(draws: np.ndarray, estimate: float) -> tuple[float, float]:
    """The low end comes from the first row of `draws` and the high end from the second. It holds the estimate."""
    low = float(np.quantile(draws[0], 0.025))
    high = float(np.quantile(draws[1], 0.975))
    return min(low, estimate), max(high, estimate)
