"""The true share of wrong labels, from a sample in which disputed rows are far commoner than in the data."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

DRAWS = 20_000
# With fewer reviews than this, a stratum's rate is the audit's own guess.
FEW_ROWS = 5
# That guess counts as this many made-up reviews of undisputed rows.
PRIOR_ROWS = 2.0
# Kerman's neutral prior: a third of a made-up review with each outcome.
NEUTRAL_PRIOR = np.full(2, 1 / 3)
# Without review, this share of the errors that are believed is taken for certain.
CERTAIN_SHARE = 0.7
# On the development sets, errors that the texts did not dispute were mostly within both of these limits.
HIDDEN_PER_DISPUTE = 0.6
MOST_HIDDEN = 0.07


class Stratum(IntEnum):
    """The queue draws from these at different rates, and from each at random."""

    # An earlier `clean` marked these as reviewed. They are known, and so are never drawn.
    SETTLED = -1
    UNDISPUTED = 0
    DISPUTED = 1
    PATTERN = 2


@dataclass(frozen=True)
class ErrorRate:
    """An estimate and its 95% interval.

    Attributes:
        representative: Whether undisputed rows were reviewed too. If not, their part is the audit's guess.
    """

    estimate: float
    low: float
    high: float
    representative: bool


@dataclass(frozen=True)
class StratifiedSample:
    """Arrays with an entry for each labelled row.

    Attributes:
        strata: The row's `Stratum`.
        is_drawn: Whether it is among the fairly sampled reviews.
        wrong: The probability that its label is wrong, which is 0 or 1 if it was drawn.
    """

    strata: np.ndarray
    is_drawn: np.ndarray
    wrong: np.ndarray

    def rate_in(self, stratum: Stratum) -> float:
        """Return the share of wrong labels among a stratum's reviews, or the audit's guess if those are few."""
        is_member = self.strata == stratum
        if np.count_nonzero(is_member & self.is_drawn) >= FEW_ROWS:
            return float(self.wrong[is_member & self.is_drawn].mean())
        return float(self.wrong[is_member].mean())

    def after_drawing(self, entries: np.ndarray) -> "StratifiedSample":
        """Foresee the sample once these entries have been reviewed too, if each stratum's rate holds."""
        is_drawn = self.is_drawn.copy()
        is_drawn[entries] = True
        wrong = self.wrong.astype(float)
        for stratum in np.unique(self.strata[entries]):
            wrong[entries[self.strata[entries] == stratum]] = self.rate_in(stratum)
        return replace(self, is_drawn=is_drawn, wrong=wrong)

    def error_rate(self) -> ErrorRate:
        """Estimate each stratum's errors from its own reviews, with a beta posterior, and add them up."""
        generator = np.random.default_rng(0)
        rows = len(self.strata)
        errors = np.zeros(DRAWS)
        estimate = 0.0
        representative = True
        for stratum in reversed(Stratum):
            is_member = self.strata == stratum
            seen = int(np.count_nonzero(is_member & self.is_drawn))
            unseen = int(np.count_nonzero(is_member)) - seen
            found = float(self.wrong[is_member & self.is_drawn].sum())
            errors += found
            estimate += found
            if not unseen:
                continue
            rate = self.rate_in(stratum)
            prior = NEUTRAL_PRIOR
            if stratum == Stratum.UNDISPUTED and seen < FEW_ROWS:
                representative = False
                prior = PRIOR_ROWS * np.array([rate, 1 - rate]).clip(0.05)
            rates = generator.beta(found + prior[0], seen - found + prior[1], DRAWS)
            errors += generator.binomial(unseen, rates)
            estimate += unseen * rate
        low, high = np.quantile(errors, [0.025, 0.975]).tolist()
        return ErrorRate(estimate / rows, min(low, estimate) / rows, max(high, estimate) / rows, representative)


def rough_range(believed: float, disputed: float, rows: int, is_unseen: bool) -> list[float]:
    """Guess where the error rate lies without review. It is no bound, since the texts cannot show every error.

    Args:
        believed: The share of the labels that are believed to be wrong.
        disputed: The share that the texts dispute.
        rows: How many labels there are.
        is_unseen: Whether the audit cannot see the task, so that any label may be wrong.
    """
    chance = np.sqrt((disputed + 1 / rows) / rows)
    low = CERTAIN_SHARE * believed - chance
    high = 1 if is_unseen else disputed + min(HIDDEN_PER_DISPUTE * disputed, MOST_HIDDEN) + chance
    return [round(float(max(low, 0)), 4), round(float(min(high, 1)), 4)]
