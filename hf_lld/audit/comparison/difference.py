"""The paired difference in accuracy, from a review of some of the rows on which two models differ.

Such a row's outcome says which model is right on it: `FIRST`, `SECOND` or `NEITHER`. The reviews are post-stratified
by the outcome that the given label claims, with a Dirichlet posterior in each stratum.
"""

from typing import NamedTuple

import numpy as np

DRAWS = 10_000
FIRST = 0
SECOND = 1
NEITHER = 2
OUTCOMES = 3
# A row with each outcome adds this much to the second model's lead.
GAIN = np.array([-1, 1, 0])
# These are made-up rows with each outcome: Kerman's neutral prior in a stratum, and Jeffreys' prior for new rows.
STRATUM_PRIOR = 1 / 3
NEW_ROWS_PRIOR = 1 / 2
# As in Clopper and Pearson's interval, each end supposes a little more of the outcome that moves it outwards. So
# everything is drawn twice: with these made-up rows for the first model, and with these for the second.
TILTS = np.array([[1 / 3, 0, 0], [0, 1 / 3, 0]])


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


class _OutcomeCounts(NamedTuple):
    """How many of the rows on which the models differ have each outcome.

    Attributes:
        expected: `(outcomes,)`: the best estimate.
        draws: `(2, DRAWS, outcomes)`: draws from the posterior, tilted towards the first model and towards the second.
    """

    expected: np.ndarray
    draws: np.ndarray


def paired_difference(
    claimed: np.ndarray, reviewed: np.ndarray, sampled: np.ndarray, rows: int, classes: int, trust_labels: bool = False
) -> Difference:
    """Estimate how much more accurate the second model is than the first, allowing for wrong labels.

    Each array has an entry for each row on which the models differ.

    Args:
        claimed: The outcome by the given label.
        reviewed: The outcome by a review, or -1.
        sampled: Marks the reviews that are a fair sample. The others count for their own rows alone.
        rows: How many rows there are in all.
        classes: How many classes there are. Of two, one model is always right.
        trust_labels: Whether to believe the labels as long as there is no sample.
    """
    generator = np.random.default_rng(0)
    if sampled.any():
        expected, draws = _counts_by_sample(claimed, reviewed, sampled, classes, generator)
    else:
        expected, draws = _counts_without_sample(claimed, reviewed, trust_labels)

    # The rows on which the models agree are a win for neither.
    draws[..., NEITHER] += rows - len(claimed)
    # The Bayesian bootstrap turns counts on these rows into shares among new rows like them.
    weights = generator.gamma(draws + NEW_ROWS_PRIOR)
    estimate = float(expected @ GAIN / rows)
    first_wins = float(expected[FIRST])
    second_wins = float(expected[SECOND])
    return Difference(
        estimate=estimate,
        interval=_interval(weights @ GAIN / weights.sum(axis=-1), estimate),
        interval_on_these_rows=_interval(draws @ GAIN / rows, estimate),
        wins=[first_wins, second_wins],
        wins_intervals=[
            # The first model wins least in the draws that are tilted towards the second, so those come first.
            _interval(draws[::-1, :, FIRST], first_wins),
            _interval(draws[:, :, SECOND], second_wins),
        ],
    )


def _reviewed_counts(reviewed: np.ndarray) -> _OutcomeCounts:
    """Count the outcomes of the reviewed rows alone. They are certain, so every draw is the same."""
    counts = np.bincount(reviewed[reviewed >= 0], minlength=OUTCOMES).astype(float)
    return _OutcomeCounts(counts, np.tile(counts, (len(TILTS), DRAWS, 1)))


def _counts_by_sample(
    claimed: np.ndarray, reviewed: np.ndarray, sampled: np.ndarray, classes: int, generator: np.random.Generator
) -> _OutcomeCounts:
    """Estimate in how many rows the first model is right, in how many the second, and in how many neither.

    `claimed` is that outcome by each row's given label, and `reviewed` is the outcome by its review, or -1. The
    `sampled` rows speak for the unreviewed rows with the same claimed outcome.
    """
    expected, draws = _reviewed_counts(reviewed)
    prior = np.full(OUTCOMES, STRATUM_PRIOR)
    if classes <= 2:
        prior[NEITHER] = 0
    for claim, unseen in enumerate(np.bincount(claimed[reviewed < 0]).tolist()):
        seen = np.bincount(reviewed[sampled & (claimed == claim)], minlength=OUTCOMES)
        drawn_shares = [generator.dirichlet(seen + prior + tilt, DRAWS) for tilt in TILTS]
        draws += generator.multinomial(unseen, drawn_shares)
        expected_shares = seen / seen.sum() if seen.any() else prior / prior.sum()
        expected += unseen * expected_shares
    return _OutcomeCounts(expected, draws)


def _counts_without_sample(claimed: np.ndarray, reviewed: np.ndarray, trust_labels: bool) -> _OutcomeCounts:
    """Count the outcomes by the reviews where there are any, and by the given labels on the other rows.

    Unless the labels are trusted, nothing is known of those rows, so each tilt gives them all to its own model.
    """
    expected, draws = _reviewed_counts(reviewed)
    unreviewed_claims = np.bincount(claimed[reviewed < 0], minlength=OUTCOMES)
    if trust_labels:
        draws += unreviewed_claims
    else:
        for model in (FIRST, SECOND):
            draws[model, :, model] += unreviewed_claims.sum()
    return _OutcomeCounts(expected + unreviewed_claims, draws)


def _interval(draws: np.ndarray, estimate: float) -> tuple[float, float]:
    """Return a 95% interval that holds the `estimate`. Its low end is from `draws[0]`, and its high from `draws[1]`."""
    low = float(np.quantile(draws[0], 0.025))
    high = float(np.quantile(draws[1], 0.975))
    return min(low, estimate), max(high, estimate)
