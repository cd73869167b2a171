"""Letting a few reviewed rows correct the rest.

Annotators and rules err by topic, so their errors look like signal and the views repeat them. A Gaussian process
learns, on the reviewed rows, how the truth departs from what the audit believed; it is then applied to every row.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

MAX_ROWS = 2_000
MAX_ROWS_FOR_TUNING = 400
CELLS_PER_CHUNK = 2_000_000
# Neighbours are sought in a sample of the texts, which keeps the time linear.
NEIGHBOURS, NEIGHBOUR_POOL = 10, 4_096
# Prior on the log of each kernel's variance, relative to the noise.
LOG_VARIANCE_MEAN, LOG_VARIANCE_SCALE = -1.0, 1.5


@dataclass
class Evidence:
    """All that is known of each row before the review.

    Attributes:
        representations: Unit vectors, dense or sparse, with a row for each distinct text.
        groups: Each row's distinct text.
        labels: The given class, or -1.
        beliefs: `(distinct texts, classes)`, from the other rows alone.
        posterior: `(rows, classes)`, from the beliefs and the given label.
    """

    representations: list[np.ndarray | sparse.csr_array]
    groups: np.ndarray
    labels: np.ndarray
    beliefs: np.ndarray
    posterior: np.ndarray

    def profile(self, rows: np.ndarray) -> "Profile":
        texts = self.groups[rows]
        vectors = [matrix[texts] for matrix in (self.beliefs, *self.representations)]
        if sparse.issparse(embeddings := self.representations[-1]):
            return Profile(self.labels[rows], vectors, encoded=0)
        # The distinct texts are in a random order.
        return Profile(
            self.labels[rows], [*vectors, _surroundings(vectors[-1], embeddings[:NEIGHBOUR_POOL])], encoded=2
        )

    def opinions(self, rows: np.ndarray) -> np.ndarray:
        """`(2, rows, classes)`: the posterior and the beliefs, less chance."""
        return np.stack([self.posterior[rows], self.beliefs[self.groups[rows]]]) - 1 / self.beliefs.shape[1]


@dataclass
class Profile:
    """Some rows' given labels, and their vectors of each kind. The last `encoded` kinds come from an encoder."""

    labels: np.ndarray
    vectors: list[np.ndarray | sparse.csr_array]
    encoded: int

    def kernels(self, others: "Profile") -> list[np.ndarray]:
        """Ways in which two rows may share an error, each `(rows, others)`."""
        same_label = (self.labels[:, None] == others.labels).astype(np.float32)
        products = [left @ right.T for left, right in zip(self.vectors, others.vectors, strict=True)]
        alike = [product.toarray() if sparse.issparse(product) else product for product in products]
        # A class made of several topics is not linear in an encoder's vectors.
        squared = [kernel**2 for kernel in alike[len(alike) - self.encoded :]]
        return [same_label, *alike, *squared, *(same_label * kernel for kernel in alike)]


def corrected_posterior(evidence: Evidence, reviewed: np.ndarray) -> np.ndarray:
    """Each row's probability of each true class, given `reviewed`: a class for each checked row, else -1."""
    checked = np.flatnonzero(reviewed >= 0)
    # One copy of each text, in the order of the groups, which is random and does not depend on that of the rows.
    known = checked[np.unique(evidence.groups[checked], return_index=True)[1]][:MAX_ROWS]
    classes = evidence.posterior.shape[1]
    truth = np.eye(classes)[reviewed[known]] - 1 / classes
    profile = evidence.profile(known)
    kernels, opinions = profile.kernels(profile), evidence.opinions(known)

    few = slice(MAX_ROWS_FOR_TUNING)
    variances, trust = _tune(np.stack([kernel[few, few] for kernel in kernels]), opinions[:, few], truth[few])
    precision = linalg.inv(_weighted_sum(variances, kernels) + np.eye(len(known)))
    dual = precision @ (truth - _weighted_sum(trust, opinions))
    left_out = truth - dual / precision.diagonal()[:, None]
    sharpness = _calibrate(_scores(evidence.posterior[known], left_out), reviewed[known])

    corrected = np.empty_like(evidence.posterior)
    step = CELLS_PER_CHUNK // max(len(known), NEIGHBOUR_POOL)
    for start in range(0, len(corrected), step):
        rows = np.arange(start, min(start + step, len(corrected)))
        predicted = _weighted_sum(trust, evidence.opinions(rows))
        predicted += _weighted_sum(variances, evidence.profile(rows).kernels(profile)) @ dual
        corrected[rows] = softmax(_weighted_sum(sharpness, _scores(evidence.posterior[rows], predicted)), axis=1)

    # A copy of a reviewed text has the same true class.
    class_of_group = np.full(len(evidence.beliefs), -1)
    class_of_group[evidence.groups[checked]] = reviewed[checked]
    settled = np.where(reviewed >= 0, reviewed, class_of_group[evidence.groups])
    rows = np.flatnonzero(settled >= 0)
    corrected[rows] = 0
    corrected[rows, settled[rows]] = 1
    return corrected


def _surroundings(vectors: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """The direction of each vector's nearest neighbours. Through it, rows that nobody reviewed show the topics."""
    count = min(NEIGHBOURS, len(pool))
    total = pool[np.argpartition(vectors @ pool.T, -count, axis=1)[:, -count:]].sum(axis=1)
    return total / np.maximum(np.linalg.norm(total, axis=1, keepdims=True), 1e-6)


def _weighted_sum(weights: np.ndarray, arrays: np.ndarray | list[np.ndarray]) -> np.ndarray:
    return np.asarray(sum(float(weight) * array for weight, array in zip(weights, arrays, strict=True)))


def _scores(posterior: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.stack([np.log(posterior + 1e-6), predicted])


def _tune(kernels: np.ndarray, opinions: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Choose, by marginal likelihood, each kernel's variance and how far to trust each opinion."""
    rows, classes = truth.shape
    # A row's residual has few large entries, so many classes do not bring that many independent observations.
    observations = min(classes - 1, 5)
    without_review = np.array([1.0, 0.0])

    def cost_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_variances, trust = parameters[:-2], parameters[-2:]
        factor = linalg.cho_factor(_weighted_sum(np.exp(log_variances), kernels) + np.eye(rows))
        precision = linalg.cho_solve(factor, np.eye(rows))
        residual = truth - _weighted_sum(trust, opinions)
        dual = precision @ residual
        misfit = np.sum(residual * dual) + 0.1
        strayed, distrust = (log_variances - LOG_VARIANCE_MEAN) / LOG_VARIANCE_SCALE, (trust - without_review) / 0.5
        cost = observations * (rows / 2 * np.log(misfit) + np.log(factor[0].diagonal()).sum())
        by_covariance = observations / 2 * (precision - rows / misfit * dual @ dual.T)
        gradient = [
            np.exp(log_variances) * np.tensordot(kernels, by_covariance, 2) + strayed / LOG_VARIANCE_SCALE,
            -observations * rows / misfit * np.tensordot(opinions, dual, 2) + distrust / 0.5,
        ]
        return cost + (strayed @ strayed + distrust @ distrust) / 2, np.concatenate(gradient)

    start = np.concatenate([np.full(len(kernels), LOG_VARIANCE_MEAN), without_review])
    bounds = [(-8, 4)] * len(kernels) + [(0, 1.5)] * 2
    best = minimize(cost_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x
    return np.exp(best[:-2]), best[-2:]


def _calibrate(scores: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """Softmax weights for the old log posterior and the new prediction. With no evidence, nothing changes."""
    prior, scale = np.array([1.0, 0.0]), np.array([0.5, 3.0])

    def cost(weights: np.ndarray) -> float:
        log_probabilities = log_softmax(_weighted_sum(weights, scores), axis=1)
        return -log_probabilities[np.arange(len(truths)), truths].sum() + np.sum(((weights - prior) / scale) ** 2) / 2

    return minimize(cost, prior, method="Powell", bounds=[(0, 2), (0, 20)]).x
