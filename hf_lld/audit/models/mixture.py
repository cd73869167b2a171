"""A Gaussian mixture: the classes as clusters of out-of-sample scores, whose sizes need not be those of the labels."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from hf_lld.audit.models.noise_matrix import LEAST_PROBABILITY, normalised, posterior

STEPS = 6
# No row starts certain, or EM could never move it.
START_DOUBT = 0.02
# Every cell of the noise matrix gets this made-up count, which keeps it above 0.
CELL_COUNT = 0.1
# The diagonal gets this one too, which favours the right label.
RIGHT_COUNT = 2.0
MAX_SHIFT = 20
TINY = 1e-4


@dataclass(frozen=True)
class Mixture:
    """A Gaussian over the scores for each true class, with one covariance, and a noise matrix from class to label.

    Attributes:
        weights: `(classes, classes)`: the linear discriminant, which turns scores into logits.
        bias: What is added to each class's logit.
        noise_matrix: How often each cluster gets each label.
    """

    weights: np.ndarray
    bias: np.ndarray
    noise_matrix: np.ndarray

    def pred_probs(self, scores: np.ndarray) -> np.ndarray:
        """Return the probability of each true class, `(rows, classes)`, before a row's own label is seen."""
        return _softmax(self.weights.T @ scores.T.astype(np.float32) + self.bias[:, None]).T

    def posterior(self, scores: np.ndarray, labels: np.ndarray, transitions: np.ndarray | None = None) -> np.ndarray:
        """Return the probability of each true class once each row's label is seen.

        If `transitions` is given, the only errors allowed are those that it marks in the noise matrix.
        """
        noise_matrix = self.noise_matrix
        if transitions is not None:
            is_allowed = transitions | np.eye(len(noise_matrix), dtype=bool)
            noise_matrix = np.where(is_allowed, noise_matrix, 0)
        return posterior(self.pred_probs(scores), labels, noise_matrix)


def fit_mixture(scores: np.ndarray, labels: np.ndarray, start: np.ndarray, priors: np.ndarray | None) -> Mixture:
    """Fit the clusters and the noise matrix together, by a few steps of expectation maximisation.

    Args:
        scores: `(rows, classes)`: the points to cluster.
        labels: Each row's given class.
        start: `(rows, classes)`: the posterior of the true classes to start from.
        priors: The classes' true shares, at which the clusters' sizes are then held.
    """
    classes = scores.shape[1]
    identity = np.eye(classes, dtype=np.float32)
    one_hot_labels = identity[labels]
    # A row's scores sum to a constant, so their differences from the last hold all there is.
    to_differences = identity[:, :-1] - identity[:, -1:]
    # The rows go last in these arrays, since NumPy is slow to reduce over a short last axis.
    points = (to_differences.T @ scores.T).astype(np.float32)
    memberships = ((1 - START_DOUBT) * start + START_DOUBT / classes).T.astype(np.float32)
    scatter = points @ points.T
    for _ in range(STEPS):
        directions, bias = _linear_discriminant(points, scatter, memberships)
        noise_matrix = normalised(memberships @ one_hot_labels + CELL_COUNT + RIGHT_COUNT * identity)
        logits = directions.T @ points + bias[:, None] + np.log(noise_matrix).take(labels, axis=1)
        shift = np.zeros_like(bias) if priors is None else shift_to_priors(logits.T, priors).astype(np.float32)
        memberships = _softmax(logits + shift[:, None])
    return Mixture(to_differences @ directions, bias + shift, noise_matrix)


def _linear_discriminant(
    points: np.ndarray, scatter: np.ndarray, memberships: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a Gaussian to each class, all with one covariance, as linear discriminant analysis does.

    Args:
        points: `(dimensions, rows)`.
        scatter: `points @ points.T`.
        memberships: `(classes, rows)`: how much each row belongs to each class.

    Returns:
        The directions, `(dimensions, classes)`, and the bias of each class, which together turn a point into logits.
    """
    dimensions, rows = points.shape
    sizes = memberships.sum(axis=1) + TINY
    means = memberships @ points.T / sizes[:, None]
    covariance = (scatter - (means.T * sizes) @ means) / rows
    # A little variance in every direction keeps it invertible.
    covariance += TINY * max(covariance.diagonal().mean(), TINY**2) * np.eye(dimensions, dtype=np.float32)
    directions = np.linalg.solve(covariance, means.T)
    return directions, np.log(sizes / rows) - (means @ directions).diagonal() / 2


def _softmax(logits: np.ndarray) -> np.ndarray:
    """Return the softmax over the first axis, in which no probability is quite 0."""
    weights = np.exp(np.maximum(logits - logits.max(axis=0), np.float32(np.log(LEAST_PROBABILITY))))
    return weights / weights.sum(axis=0)


def shift_to_priors(logits: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Find what to add to each class's logit so that the rows' mean probabilities become the shares in `priors`."""

    def cost_and_gradient(shift: np.ndarray) -> tuple[float, np.ndarray]:
        """Return a convex cost whose gradient is the mean probabilities less the priors, and that gradient."""
        log_totals = logsumexp(logits + shift, axis=1, keepdims=True)
        mean_probabilities = np.exp(logits + shift - log_totals).mean(axis=0)
        return log_totals.mean() - priors @ shift, mean_probabilities - priors

    bounds = [(-MAX_SHIFT, MAX_SHIFT)] * len(priors)
    return minimize(cost_and_gradient, np.zeros(len(priors)), jac=True, bounds=bounds, options={"gtol": TINY}).x
