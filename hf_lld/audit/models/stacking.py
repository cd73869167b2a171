"""Stacking: a softmax over several weighted arrays of scores."""

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import log_softmax

WEAK_PRIOR = 5.0


def fit_stack(
    scores: np.ndarray,
    targets: np.ndarray,
    means: np.ndarray | float = 0,
    scales: np.ndarray | float = WEAK_PRIOR,
    bias_scale: float = WEAK_PRIOR,
    least_weight: float = -np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a softmax over a weighted sum of arrays of scores, by maximum likelihood under Gaussian priors.

    Args:
        scores: `(arrays, rows, classes)`.
        targets: `(rows, classes)`: how often each row counts as an example of each class. They may be fractions.
        means: The mean of the prior on each array's weight.
        scales: The standard deviation of that prior.
        bias_scale: The standard deviation of the prior on each class's bias, whose mean is 0.
        least_weight: A lower bound on every array's weight.

    Returns:
        A weight for each array, and a bias for each class.
    """
    arrays, _, classes = scores.shape
    prior_means = np.append(np.broadcast_to(means, arrays), np.zeros(classes))
    prior_scales = np.append(np.broadcast_to(scales, arrays), np.full(classes, bias_scale))
    # The classes go before the rows, since NumPy is slow to reduce over a short last axis.
    flat_scores = scores.transpose(0, 2, 1).reshape(arrays, -1).astype(float)
    targets = targets.T.astype(float, order="C")
    row_weights = targets.sum(axis=0)

    def cost_and_gradient(z_scores: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the negative log posterior and its gradient, for parameters given as z-scores under their priors."""
        weights, bias = np.split(prior_means + z_scores * prior_scales, [arrays])
        log_probabilities = log_softmax((weights @ flat_scores).reshape(classes, -1) + bias[:, None], axis=0)
        cost = z_scores @ z_scores / 2 - np.sum(targets * log_probabilities)
        logit_gradient = row_weights * np.exp(log_probabilities) - targets
        gradient = np.append(flat_scores @ logit_gradient.ravel(), logit_gradient.sum(axis=1))
        return cost, z_scores + gradient * prior_scales

    least = np.append(np.full(arrays, least_weight), np.full(classes, -np.inf))
    bounds = Bounds((least - prior_means) / prior_scales)
    start = np.zeros(arrays + classes)
    found = minimize(cost_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7})
    weights, bias = np.split((prior_means + found.x * prior_scales).astype(np.float32), [arrays])
    return weights, bias
