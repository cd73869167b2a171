"""What the noise models of tags and of words share: a few weights for the views, and a few rates of error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from hf_lld.audit.judging import FAINT_NOISE, Finding
from hf_lld.audit.opinion import Opinion, doubts
from hf_lld.labels.texts import LabelledTexts

LEAST_RATE, MOST_RATE, FIRST_RATE = 1e-4, 0.8, 0.1
# The ranking assumes at least this rate of each kind of error, as the fit sees only some.
ASSUMED_RATE = 0.05
# Views that are too weak for a hard task also pass for some noise. So a kind of error is believed only if it gains
# this many nats of likelihood, and a price for each error that it claims. Each price is just above what clean data
# gained.
KIND_PRICE = 16.0
# Where the texts fall into clear groups, "9 in 10 of this group have the tag" is as likely as "all do, and 1 in 10 is
# missing". A push towards sure beliefs finds the second, which stands if this little uncertainty a mark is left.
PUSH, CLEAR_CUT = 0.3, 0.1
# A row is disputed if one of its items is this suspect.
DISPUTED = 0.25
# The standard deviation of the prior on a weight.
WEIGHT_SCALE = 5.0
# This many reviewed rows weigh as much as all the given labels, and twice as many four times as much.
TELLING_REVIEWS = 30
# A kind is left as labelled unless the other rows confirm this many, and this share, of its marks.
MIN_CONFIRMED, MIN_CONFIRMED_SHARE = 3, 0.05

Cost = Callable[[np.ndarray, np.ndarray, float], tuple[float, np.ndarray, np.ndarray]]


class Fit(NamedTuple):
    weights: np.ndarray
    rates: np.ndarray
    cost: float = np.inf

    def suspicious(self) -> "Fit":
        return self._replace(rates=np.maximum(self.rates, ASSUMED_RATE))


@dataclass(frozen=True)
class Likelihood:
    """
    Attributes:
        cost: From weights, rates and a factor to the negative log-likelihood plus that factor times the beliefs'
            uncertainty, which is their collision entropy; and the gradient by the weights and by the rates.
        evidence: For each weight and then each rate, roughly how many marks speak for it.
        chances: For each rate, how many errors it would claim if it were 1.
        least: The lowest value of each rate.
    """

    cost: Cost
    evidence: np.ndarray
    chances: np.ndarray
    least: np.ndarray

    def best_fit(self, start: Fit, is_ruled_out: np.ndarray | bool = False, push: float = 0) -> Fit:
        count = len(start.weights)
        # Rough inverse square roots of the curvature, which save most of the optimiser's steps.
        unit = np.append(np.full(count, 3.0), np.full(len(self.least), 0.25)) / np.sqrt(self.evidence + 1)

        def penalised(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights, rates = np.split(point * unit, [count])
            value, by_weight, by_rate = self.cost(weights, rates, push)
            pull = weights / WEIGHT_SCALE**2
            return value + weights @ pull / 2, unit * np.append(by_weight + pull, np.where(is_ruled_out, 0, by_rate))

        least = np.maximum(self.least, LEAST_RATE)
        lower = np.append(np.full(count, -np.inf), least) / unit
        upper = np.append(np.full(count, np.inf), np.where(is_ruled_out, least, np.full_like(least, MOST_RATE))) / unit
        first = np.clip(np.append(start.weights, start.rates) / unit, lower, upper)
        options = {"maxiter": 120, "ftol": 1e-7, "gtol": 0.1}
        found = minimize(penalised, first, jac=True, method="L-BFGS-B", bounds=Bounds(lower, upper), options=options)
        weights, rates = np.split(found.x * unit, [count])
        return Fit(weights, rates, float(found.fun))

    def fits(self, start: Fit, error_price: float) -> tuple[Fit, Fit]:
        """The fit with every kind of error, and the one to believe."""
        free = self.best_fit(start)
        sharp = self.best_fit(free.suspicious(), push=PUSH)
        pushed, plain = (self.cost(sharp.weights, sharp.rates, push)[0] for push in (1, 0))
        if pushed - plain < CLEAR_CUT * self.chances[0]:
            return sharp, sharp
        return free, self._earned(free, error_price)

    def _earned(self, fit: Fit, error_price: float) -> Fit:
        """The best fit without the kinds of error that do not earn their price."""
        is_ruled_out = np.zeros(len(fit.rates), dtype=bool)
        for kind in np.argsort(fit.rates * self.chances):
            if self.least[kind] or not self.chances[kind]:
                continue
            errors, without = fit.rates[kind] * self.chances[kind], is_ruled_out | (np.arange(len(fit.rates)) == kind)
            rival = self.best_fit(fit, without) if errors >= 1 else fit
            if rival.cost - fit.cost < KIND_PRICE + error_price * errors:
                fit, is_ruled_out = rival._replace(rates=np.where(without, LEAST_RATE, rival.rates)), without
        return fit


def opinion_of(
    data: LabelledTexts,
    probabilities: np.ndarray,
    suspicions: np.ndarray,
    unconfirmed: np.ndarray,
    follows_rules: bool = False,
) -> Opinion:
    """Add what a judge's arrays say of whole rows."""
    wrong, suspect = (doubts(each, data.given) for each in (probabilities, suspicions))
    is_noisy = data.task.row_scores(wrong)[data.is_labelled].mean() >= FAINT_NOISE
    finding = Finding.RULES if follows_rules else Finding.RANDOM if is_noisy else Finding.UNDECIDED
    disputed = data.task.any_item(np.maximum(wrong, suspect) > DISPUTED)
    classes = np.arange(probabilities.shape[1])
    counts = np.stack(
        [(data.given == given).astype(np.float32) @ probabilities for given in classes], axis=1, dtype=float
    )
    # A little of every error, so that no logarithm of the channel is infinite.
    counts += np.eye(len(classes)) + LEAST_RATE
    channel = counts / counts.sum(axis=1, keepdims=True)
    return Opinion(probabilities, suspicions, channel, disputed, unconfirmed, finding)


def review_weight(reviewed_rows: int, fitted_rows: int) -> float:
    """How many given labels a reviewed one counts for. Only reviews show the errors that the views repeat.

    A reviewed row may have been chosen for its label, so its likelihood is that of its truth given that label.
    """
    share = min(reviewed_rows / TELLING_REVIEWS, 10) ** 2
    return max(1.0, share * fitted_rows / max(reviewed_rows, 1))


def whitening(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of some rows, and a matrix that leaves their columns uncorrelated. The optimiser needs that."""
    mean = features.mean(axis=0)
    covariance = (features - mean).T @ (features - mean) / len(features)
    floor = np.diag(0.01 * covariance.diagonal() + 0.01)
    return mean, np.linalg.inv(np.linalg.cholesky(covariance + floor)).T.astype(np.float32)


def unconfirmed_kinds(kinds: np.ndarray, is_confirmed: np.ndarray, count: int) -> np.ndarray:
    """A tag or a type that the views cannot learn looks exactly like noise, and would be erased."""
    confirmed = np.bincount(kinds, is_confirmed, count)
    return confirmed < np.maximum(MIN_CONFIRMED, MIN_CONFIRMED_SHARE * np.bincount(kinds, minlength=count))
