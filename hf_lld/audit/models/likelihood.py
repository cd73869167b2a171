"""What the noise models of tags and of entities share: a few weights for the scores, and a few rates of error.

A mark is a tag that a row has, or an entity.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

LEAST_RATE = 1e-4
MOST_RATE = 0.8
FIRST_RATE = 0.1
# The ranking assumes at least this rate of each kind of error, as the fit sees only some.
ASSUMED_RATE = 0.05
# This is the weight of entropy regularisation. Where the texts fall into clear groups, "9 in 10 of this group have the
# tag" is as likely as "all do, and 1 in 10 is missing". A penalty on unsure predictions finds the second.
ENTROPY_WEIGHT = 0.3
# This is the standard deviation of the prior on a weight.
WEIGHT_SCALE = 5.0
# This many reviewed rows weigh as much as all the given labels, and twice as many four times as much.
BALANCING_REVIEWS = 30

Cost = Callable[[np.ndarray, np.ndarray, float], tuple[float, np.ndarray, np.ndarray]]


class Fit(NamedTuple):
    """The `weights` of a model's features, its `rates` of error, and its penalised negative log-likelihood."""

    weights: np.ndarray
    rates: np.ndarray
    cost: float = np.inf

    def suspicious(self) -> "Fit":
        """Return the fit with every rate raised to at least `ASSUMED_RATE`, so that it doubts every kind of label."""
        return self._replace(rates=np.maximum(self.rates, ASSUMED_RATE))


@dataclass(frozen=True)
class Likelihood:
    """The cost that a noise model minimises, with what the optimiser and the policy need to know of its parameters.

    Attributes:
        cost: Takes the weights, the rates and an entropy weight. Returns the negative log-likelihood plus that weight
            times the predictions' collision entropy, and then its gradient by the weights and by the rates.
        support: For each weight and then each rate, roughly how many marks it is fitted to.
        chances: For each rate, how many errors it would claim if it were 1. The first is the number of marks.
        least: The lowest value of each rate.
        names: The name of each rate, where the rates are kinds of error.
    """

    cost: Cost
    support: np.ndarray
    chances: np.ndarray
    least: np.ndarray
    names: tuple[str, ...] = ()

    def best_fit(self, start: Fit, is_ruled_out: np.ndarray | None = None, entropy_weight: float = 0) -> Fit:
        """Minimise the cost by L-BFGS-B, under a Gaussian prior on the weights.

        Args:
            start: Where the optimiser starts.
            is_ruled_out: Marks the rates that are held at their lowest value.
            entropy_weight: How much unsure predictions are penalised.
        """
        weight_count = len(start.weights)
        is_held = np.zeros(len(self.least), dtype=bool) if is_ruled_out is None else is_ruled_out
        # Parameters are measured in rough inverse square roots of the curvature, which saves most of the steps.
        units = np.append(np.full(weight_count, 3.0), np.full(len(self.least), 0.25)) / np.sqrt(self.support + 1)

        def cost_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
            """Return the penalised cost and its gradient, at parameters that are measured in `units`."""
            weights, rates = np.split(point * units, [weight_count])
            cost, weight_gradient, rate_gradient = self.cost(weights, rates, entropy_weight)
            prior_gradient = weights / WEIGHT_SCALE**2
            gradient = np.append(weight_gradient + prior_gradient, np.where(is_held, 0, rate_gradient))
            return cost + weights @ prior_gradient / 2, units * gradient

        least_rates = np.maximum(self.least, LEAST_RATE)
        most_rates = np.where(is_held, least_rates, MOST_RATE)
        lower = np.append(np.full(weight_count, -np.inf), least_rates) / units
        upper = np.append(np.full(weight_count, np.inf), most_rates) / units
        found = minimize(
            cost_and_gradient,
            np.clip(np.append(start.weights, start.rates) / units, lower, upper),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(lower, upper),
            options={"maxiter": 120, "ftol": 1e-7, "gtol": 0.1},
        )
        weights, rates = np.split(found.x * units, [weight_count])
        return Fit(weights, rates, float(found.fun))

    def sharpened(self, fit: Fit) -> Fit:
        """Fit again with entropy regularisation, which puts disagreement down to noise rather than to doubt."""
        return self.best_fit(fit.suspicious(), entropy_weight=ENTROPY_WEIGHT)

    def uncertainty(self, fit: Fit) -> float:
        """Return the collision entropy of a fit's predictions, divided by the number of marks."""
        with_entropy, _, _ = self.cost(fit.weights, fit.rates, 1)
        without_entropy, _, _ = self.cost(fit.weights, fit.rates, 0)
        return (with_entropy - without_entropy) / max(self.chances[0], LEAST_RATE)


def review_weight(reviewed_rows: int | np.integer, fitted_rows: int | np.integer) -> float:
    """Return how many given labels one reviewed label counts for in a fit to `fitted_rows` given ones.

    It is a lot, since only reviews show the errors that the sources repeat, but never less than 1.
    """
    times_all_labels = min(reviewed_rows / BALANCING_REVIEWS, 10) ** 2
    return max(1.0, times_all_labels * fitted_rows / max(reviewed_rows, 1))


def whitening(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `mean` and `basis` for which `(features - mean) @ basis` has nearly uncorrelated columns of spread 1.

    The optimiser would be slow on the features as they are.
    """
    mean = features.mean(axis=0)
    covariance = (features - mean).T @ (features - mean) / len(features)
    # This keeps the matrix invertible where a feature is constant or repeats another.
    floor = np.diag(0.01 * covariance.diagonal() + 0.01)
    return mean, np.linalg.inv(np.linalg.cholesky(covariance + floor)).T.astype(np.float32)
