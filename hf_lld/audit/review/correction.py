"""Letting a fair sample of reviewed rows correct the rest.

The reviews first settle how far to trust the texts and the labels. Annotators and rules also err by topic, so a
Gaussian process then learns how the truth departs from that, and is applied to every row. Cross-validation
over the reviews shows how well that works.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from hf_lld.audit.evidence.ridge import BalancedRidge, chunks
from hf_lld.audit.evidence.source import Features, Source, space_of
from hf_lld.audit.models.stacking import fit_stack

MAX_ROWS = 2_000
MAX_ROWS_FOR_TUNING = 400
ROWS_PER_CHUNK = 500
FOLDS, FOLD_TEACHING_ROWS = 4, 1_500
# No predictor can rule a class out.
FLOOR = 1e-3
# Standard deviations of the priors on the weights of a probability, of an answer and of the scores, and on a bias.
PROBABILITY_SCALE, ANSWER_SCALE, SCORE_SCALE, BIAS_SCALE = 0.5, 2.0, 2.0, 1.0
# Disputes say nothing of the other rows, so these count, together, as this many reviews that changed nothing.
ANCHOR_ROWS, ANCHOR_WEIGHT = 200, 10.0
# The corrected labels of this many texts teach the ridge regression anew, this many times.
TEACHING_ROWS, TEACHING_TURNS, REVIEWED_WEIGHT = 5_000, 2, 5.0
# Prior on the log of each kernel's variance, relative to the noise.
LOG_VARIANCE_MEAN, LOG_VARIANCE_SCALE, LOG_VARIANCE_BOUNDS = -1.0, 1.5, (-8, 4)
# Prior on the trust in the posterior and in the clusters. Its mean changes nothing.
TRUST_MEAN, TRUST_SCALE, TRUST_BOUNDS = np.array([1.0, 0.0]), 0.5, (0, 1.5)
# Prior on the softmax weights of the old log posterior and the new prediction. Its mean changes nothing.
SHARPNESS_MEAN, SHARPNESS_SCALE, SHARPNESS_BOUNDS = np.array([1.0, 0.0]), np.array([0.5, 3.0]), [(0, 2), (0, 20)]
# A row's residual has few large entries, so many classes do not bring that many independent observations.
MAX_OBSERVATIONS_PER_ROW = 5
# Keeps the cost finite when the reviews agree exactly with the audit.
LEAST_MISFIT = 0.1
LEAST_PROBABILITY = 1e-6


@dataclass
class Unreviewed:
    """All that is known of each row before the review.

    Attributes:
        sources: What is known of each distinct text.
        groups: Each row's distinct text.
        labels: The given class, or -1.
        pred_probs: `(distinct texts, classes)`, by the fit of random noise.
        cluster_probs: The same by the clusters.
        posterior: `(rows, classes)`.
        disputed: Marks the rows that the queue favours.
        answers: Each witness's class for each row, or -1: the labels, and any second opinion or few annotators.
    """

    sources: Sequence[Source]
    groups: np.ndarray
    labels: np.ndarray
    pred_probs: np.ndarray
    cluster_probs: np.ndarray
    posterior: np.ndarray
    disputed: np.ndarray
    answers: list[np.ndarray]

    def profile(self, rows: np.ndarray) -> "Profile":
        texts = self.groups[rows]
        from_sources = (features for source in self.sources for features in source.features(texts))
        return Profile(self.labels[rows], [Features(self.cluster_probs[texts]), *from_sources])

    def stacked(
        self, known: np.ndarray, truths: np.ndarray, anchors: np.ndarray, scores: list[np.ndarray]
    ) -> np.ndarray:
        """The posterior once the `known` rows have weighed it, the texts, each witness and any further `scores`."""
        classes = self.posterior.shape[1]

        def predictors(rows: np.ndarray) -> np.ndarray:
            texts = self.groups[rows]
            logits = [np.log(self.posterior[rows] + FLOOR / classes)]
            logits += [np.log(each[texts] + FLOOR) for each in (self.cluster_probs, self.pred_probs)]
            logits += [each[rows, None] == np.arange(classes) for each in self.answers]
            return np.stack([*logits, *(each[texts] for each in scores)], dtype=np.float32)

        scales = np.repeat([PROBABILITY_SCALE, ANSWER_SCALE, SCORE_SCALE], [3, len(self.answers), len(scores)])
        targets = np.vstack([np.eye(classes)[truths], ANCHOR_WEIGHT / ANCHOR_ROWS * self.posterior[anchors]])
        # The prior's mean changes nothing.
        unchanged = np.arange(len(scales)) == 0
        weights, bias = fit_stack(predictors(np.append(known, anchors)), targets, unchanged, scales, BIAS_SCALE)
        parts = (predictors(some) for some in _chunks(np.arange(len(self.labels))))
        return np.concatenate([softmax(np.tensordot(weights, part, axes=1) + bias, axis=1) for part in parts])

    def means(self, rows: np.ndarray, posterior: np.ndarray) -> np.ndarray:
        """`(2, rows, classes)`: the posterior and the clusters, less chance."""
        return np.stack([posterior[rows], self.cluster_probs[self.groups[rows]]]) - 1 / posterior.shape[1]


@dataclass
class Profile:
    """Some rows' given labels, and the ways to compare them."""

    labels: np.ndarray
    features: list[Features]

    def kernels(self, others: "Profile") -> list[np.ndarray]:
        """Ways in which two rows may share an error, each `(rows, others)`."""
        same_label = (self.labels[:, None] == others.labels).astype(np.float32)
        products = [left.vectors @ right.vectors.T for left, right in zip(self.features, others.features, strict=True)]
        alike = [product.toarray() if isinstance(product, sparse.sparray) else product for product in products]
        squared = [kernel**2 for kernel, features in zip(alike, self.features, strict=True) if features.quadratic]
        return [same_label, *alike, *squared, *(same_label * kernel for kernel in alike)]


def corrected_posterior(before: Unreviewed, reviewed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's posterior, given `reviewed`: a class for each row of the sample, else -1.

    Also returns rows of the sample, one for each text. Their posteriors were made without their own reviews.
    """
    groups, checked = before.groups, np.flatnonzero(reviewed >= 0)
    # One copy of each text, in the order of the groups, which is random and does not depend on that of the rows.
    known = checked[np.unique(groups[checked], return_index=True)[1]][:MAX_ROWS]
    posterior = _corrected(before, known, reviewed[known], np.arange(len(groups)), TEACHING_ROWS)
    for fold in range(FOLDS if len(known) >= FOLDS else 0):
        left_out, rest = known[fold::FOLDS], np.delete(known, slice(fold, None, FOLDS))
        posterior[left_out] = _corrected(before, rest, reviewed[rest], left_out, FOLD_TEACHING_ROWS)
    return posterior, known


def _corrected(
    before: Unreviewed, known: np.ndarray, truths: np.ndarray, rows: np.ndarray, teaching_rows: int
) -> np.ndarray:
    groups, space = before.groups, space_of(before.sources)
    unknown = np.flatnonzero((before.labels >= 0) & ~np.isin(groups, groups[known]))
    others = unknown[np.unique(groups[unknown], return_index=True)[1]][:teaching_rows]
    taught, anchors = np.concatenate([known, others]), others[~before.disputed[others]][:ANCHOR_ROWS]

    def correct(some: np.ndarray, scores: list[np.ndarray]) -> np.ndarray:
        return _by_topic(before, before.stacked(known, truths, anchors, scores), known, truths, some)

    if space is None:
        return correct(rows, [])
    vectors, scores = space.smoothed(groups[taught]), np.zeros_like(before.cluster_probs)
    weights = np.concatenate([np.full(len(known), REVIEWED_WEIGHT), np.ones(len(others))])
    for turn in range(TEACHING_TURNS):
        targets = correct(taught, [scores] if turn else [])
        targets[: len(known)] = np.eye(targets.shape[1])[truths]
        ridge = BalancedRidge(vectors, targets, weights)
        spread = max(ridge.left_out_scores.std(), LEAST_PROBABILITY)
        scores[groups[taught]] = ridge.left_out_scores / spread
    for texts in _chunks(np.setdiff1d(groups[rows], groups[taught])):
        scores[texts] = ridge.scores(space.smoothed(texts)) / spread
    return correct(rows, [scores])


def _by_topic(
    before: Unreviewed, posterior: np.ndarray, known: np.ndarray, truths: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The posterior of some rows, once a Gaussian process has learned its errors on the `known` ones."""
    classes = posterior.shape[1]
    truth = np.eye(classes)[truths] - 1 / classes
    profile = before.profile(known)
    kernels, means = profile.kernels(profile), before.means(known, posterior)

    few = slice(MAX_ROWS_FOR_TUNING)
    variances, trust = _tune(np.stack([kernel[few, few] for kernel in kernels]), means[:, few], truth[few])
    precision = linalg.inv(_weighted_sum(variances, kernels) + np.eye(len(known)))
    dual = precision @ (truth - _weighted_sum(trust, means))
    left_out = truth - dual / precision.diagonal()[:, None]
    sharpness = _calibrate(_scores(posterior[known], left_out), truths)

    corrected = []
    for some in _chunks(rows):
        predicted = _weighted_sum(trust, before.means(some, posterior))
        predicted += _weighted_sum(variances, before.profile(some).kernels(profile)) @ dual
        logits = _weighted_sum(sharpness, _scores(posterior[some], predicted))
        corrected.append(softmax(logits, axis=1).astype(np.float32))
    return np.concatenate(corrected)


def _chunks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[chunk] for chunk in chunks(len(rows), ROWS_PER_CHUNK)]


def _weighted_sum(weights: np.ndarray, arrays: np.ndarray | list[np.ndarray]) -> np.ndarray:
    return np.asarray(sum(float(weight) * array for weight, array in zip(weights, arrays, strict=True)))


def _scores(posterior: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.stack([np.log(posterior + LEAST_PROBABILITY), predicted])


def _tune(kernels: np.ndarray, means: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Choose, by marginal likelihood, each kernel's variance and how far to trust each of the means."""
    rows, classes = truth.shape
    observations = min(classes - 1, MAX_OBSERVATIONS_PER_ROW)

    def cost_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_variances, trust = parameters[:-2], parameters[-2:]
        factor = linalg.cho_factor(_weighted_sum(np.exp(log_variances), kernels) + np.eye(rows))
        precision = linalg.cho_solve(factor, np.eye(rows))
        residual = truth - _weighted_sum(trust, means)
        dual = precision @ residual
        misfit = np.sum(residual * dual) + LEAST_MISFIT
        strayed, distrust = (log_variances - LOG_VARIANCE_MEAN) / LOG_VARIANCE_SCALE, (trust - TRUST_MEAN) / TRUST_SCALE
        cost = observations * (rows / 2 * np.log(misfit) + np.log(factor[0].diagonal()).sum())
        by_covariance = observations / 2 * (precision - rows / misfit * dual @ dual.T)
        gradient = [
            np.exp(log_variances) * np.tensordot(kernels, by_covariance, 2) + strayed / LOG_VARIANCE_SCALE,
            -observations * rows / misfit * np.tensordot(means, dual, 2) + distrust / TRUST_SCALE,
        ]
        return cost + (strayed @ strayed + distrust @ distrust) / 2, np.concatenate(gradient)

    start = np.concatenate([np.full(len(kernels), LOG_VARIANCE_MEAN), TRUST_MEAN])
    bounds = [LOG_VARIANCE_BOUNDS] * len(kernels) + [TRUST_BOUNDS] * 2
    best = minimize(cost_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x
    return np.exp(best[:-2]), best[-2:]


def _calibrate(scores: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """Softmax weights for the old log posterior and the new prediction. With no evidence, nothing changes."""

    def cost(weights: np.ndarray) -> float:
        log_probabilities = log_softmax(_weighted_sum(weights, scores), axis=1)
        strayed = (weights - SHARPNESS_MEAN) / SHARPNESS_SCALE
        return -log_probabilities[np.arange(len(truths)), truths].sum() + np.sum(strayed**2) / 2

    return minimize(cost, SHARPNESS_MEAN, method="Powell", bounds=SHARPNESS_BOUNDS).x
