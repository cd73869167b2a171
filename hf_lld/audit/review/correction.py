"""Letting a fair sample of reviewed rows correct the other rows.

There are three steps:

1. Stacking: the reviews settle how far to trust the texts, the labels and any further answers.
2. Annotators and rules also err by topic, so a Gaussian process learns how the truth departs from the stacked
   probabilities.
3. Self-training: where there are vectors, a ridge regression learns the corrected labels, and the first two steps
   are repeated with its scores.

Cross-validation over the reviews shows how well all that works.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from hf_lld.audit.evidence.ridge import BalancedRidge, chunks
from hf_lld.audit.evidence.source import Features, Source, space_of
from hf_lld.audit.evidence.space import VectorSpace
from hf_lld.audit.models.stacking import fit_stack

MAX_REVIEWS = 2_000
ROWS_PER_CHUNK = 500
FOLDS = 4
LEAST_PROBABILITY = 1e-6

# This is added to each probability that is stacked, so that no predictor can rule a class out.
FLOOR = 1e-3
# These are the standard deviations of the priors on the stacking weights of each kind of predictor, and on a bias.
PROBABILITY_SCALE = 0.5
ANSWER_SCALE = 2.0
SCORE_SCALE = 2.0
BIAS_SCALE = 1.0
# Most reviews are of disputed rows, which say nothing of the others. So stacking also sees some undisputed rows, the
# anchors, which together count as `ANCHOR_WEIGHT` reviews that changed nothing.
ANCHOR_ROWS = 200
ANCHOR_WEIGHT = 10.0

# Self-training learns from this many unreviewed texts, and from fewer in a fold of the cross-validation.
SELF_TRAINING_ROWS = 5_000
SELF_TRAINING_ROWS_IN_FOLD = 1_500
SELF_TRAINING_ROUNDS = 2
REVIEWED_WEIGHT = 5.0

MAX_REVIEWS_FOR_TUNING = 400
# This is the prior on the log of each kernel's variance, relative to the noise.
LOG_VARIANCE_MEAN = -1.0
LOG_VARIANCE_SCALE = 1.5
LOG_VARIANCE_BOUNDS = (-8, 4)
# This is the prior on the weights of the two mean functions. Its mean keeps the posterior and ignores the clusters.
MEAN_WEIGHTS_MEAN = np.array([1.0, 0.0])
MEAN_WEIGHTS_SCALE = 0.5
MEAN_WEIGHTS_BOUNDS = [(0, 1.5), (0, 1.5)]
# This is the prior on the softmax weights of the old log posterior and the new prediction. Its mean changes nothing.
CALIBRATION_MEAN = np.array([1.0, 0.0])
CALIBRATION_SCALE = np.array([0.5, 3.0])
CALIBRATION_BOUNDS = [(0, 2), (0, 20)]
# A row's residual has few large entries, so many classes do not bring that many independent observations.
MAX_OBSERVATIONS_PER_ROW = 5
# This keeps the cost finite when the reviews agree exactly with the audit.
LEAST_MISFIT = 0.1


@dataclass(frozen=True, eq=False)
class Unreviewed:
    """All that is known of each row before any review.

    Attributes:
        sources: What is known of each distinct text.
        groups: Each row's distinct text. Their order is random.
        labels: Each row's given class, or -1.
        pred_probs: `(distinct texts, classes)`: the probability of each class by the fit of random noise.
        cluster_probs: The same by the clusters.
        posterior: `(rows, classes)`: the probability of each true class once the row's label is seen.
        disputed: Marks the rows that the queue favours.
        answers: Arrays of each row's class, or -1: the labels, any second opinion, and each of a few annotators'.
    """

    sources: Sequence[Source]
    groups: np.ndarray
    labels: np.ndarray
    pred_probs: np.ndarray
    cluster_probs: np.ndarray
    posterior: np.ndarray
    disputed: np.ndarray
    answers: list[np.ndarray]


class _Reviews(NamedTuple):
    """Some reviewed rows, no two of which have the same text, and the right class of each."""

    rows: np.ndarray
    classes: np.ndarray


def corrected_posterior(before: Unreviewed, reviewed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correct every row's posterior by a fair sample of reviews.

    Args:
        before: What was known without the reviews.
        reviewed: The right class of each row that is in the sample, and -1 for any other row.

    Returns:
        The new posterior, `(rows, classes)`, and the reviewed rows that it learned from, one for each text. The
        posteriors of those rows are cross-validated: each was made without that row's own review.
    """
    known = _one_row_a_text(np.flatnonzero(reviewed >= 0), before.groups)[:MAX_REVIEWS]
    all_rows = np.arange(len(before.groups))
    posterior = _corrected(before, _Reviews(known, reviewed[known]), all_rows, SELF_TRAINING_ROWS)
    if len(known) < FOLDS:
        return posterior, known
    for fold in range(FOLDS):
        left_out = known[fold::FOLDS]
        rest = np.delete(known, slice(fold, None, FOLDS))
        posterior[left_out] = _corrected(before, _Reviews(rest, reviewed[rest]), left_out, SELF_TRAINING_ROWS_IN_FOLD)
    return posterior, known


def _one_row_a_text(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Keep the first of the `rows` that have each text, in the texts' random order and not in that of the rows."""
    _, firsts = np.unique(groups[rows], return_index=True)
    return rows[firsts]


def _corrected(before: Unreviewed, reviews: _Reviews, rows: np.ndarray, most_unreviewed: int) -> np.ndarray:
    """Return the posterior of some `rows` after the `reviews`. Up to `most_unreviewed` other texts help to learn it."""
    groups = before.groups
    is_unreviewed = (before.labels >= 0) & ~np.isin(groups, groups[reviews.rows])
    unreviewed = _one_row_a_text(np.flatnonzero(is_unreviewed), groups)[:most_unreviewed]
    anchors = unreviewed[~before.disputed[unreviewed]][:ANCHOR_ROWS]

    ridge_scores = []
    space = space_of(before.sources)
    if space is not None:
        ridge_scores.append(_self_trained_scores(before, space, reviews, unreviewed, anchors, groups[rows]))
    stacked = _stacked_posterior(before, reviews, anchors, ridge_scores)
    return _corrected_by_topic(before, stacked, reviews, rows)


def _self_trained_scores(
    before: Unreviewed,
    space: VectorSpace,
    reviews: _Reviews,
    unreviewed: np.ndarray,
    anchors: np.ndarray,
    wanted_texts: np.ndarray,
) -> np.ndarray:
    """Take turns at correcting the labels and at fitting a ridge regression to them, and return its last scores.

    Args:
        before: What was known without the reviews.
        space: The texts' vectors, which the regression sees.
        reviews: The rows that it learns from by their reviewed classes.
        unreviewed: The rows that it learns from by their corrected posteriors.
        anchors: The undisputed rows that stacking sees.
        wanted_texts: The distinct texts that need scores, beside those of the rows above.

    Returns:
        `(distinct texts, classes)`. No text's scores have seen its own target, and the texts that need none have 0.
    """
    training_rows = np.concatenate([reviews.rows, unreviewed])
    training_texts = before.groups[training_rows]
    vectors = space.smoothed(training_texts)
    weights = np.concatenate([np.full(len(reviews.rows), REVIEWED_WEIGHT), np.ones(len(unreviewed))])
    scores = np.zeros_like(before.cluster_probs)
    earlier_scores: list[np.ndarray] = []
    for _ in range(SELF_TRAINING_ROUNDS):
        stacked = _stacked_posterior(before, reviews, anchors, earlier_scores)
        targets = _corrected_by_topic(before, stacked, reviews, training_rows)
        targets[: len(reviews.rows)] = np.eye(targets.shape[1])[reviews.classes]
        ridge = BalancedRidge.fit(vectors, targets, weights)
        spread = max(ridge.left_out_scores.std(), LEAST_PROBABILITY)
        scores[training_texts] = ridge.left_out_scores / spread
        earlier_scores = [scores]
    for texts in _in_chunks(np.setdiff1d(wanted_texts, training_texts)):
        scores[texts] = ridge.scores(space.smoothed(texts)) / spread
    return scores


def _stacked_posterior(
    before: Unreviewed, reviews: _Reviews, anchors: np.ndarray, ridge_scores: list[np.ndarray]
) -> np.ndarray:
    """Return every row's posterior by a softmax over all the `_predictors`, whose weights are fitted to the reviews.

    The `anchors` are undisputed rows, which pull the fit weakly towards their old posterior.
    """
    classes = before.posterior.shape[1]
    predictors = _predictors(before, np.append(reviews.rows, anchors), ridge_scores)
    anchor_targets = ANCHOR_WEIGHT / ANCHOR_ROWS * before.posterior[anchors]
    targets = np.vstack([np.eye(classes)[reviews.classes], anchor_targets])
    prior_scales = np.array(
        [PROBABILITY_SCALE] * 3 + [ANSWER_SCALE] * len(before.answers) + [SCORE_SCALE] * len(ridge_scores)
    )
    # The prior gives all weight to the first predictor, the old posterior, and so changes nothing.
    prior_means = np.zeros(len(predictors))
    prior_means[0] = 1
    weights, bias = fit_stack(predictors, targets, prior_means, prior_scales, BIAS_SCALE)

    parts = []
    for rows in _in_chunks(np.arange(len(before.labels))):
        logits = np.tensordot(weights, _predictors(before, rows, ridge_scores), axes=1) + bias
        parts.append(softmax(logits, axis=1))
    return np.concatenate(parts)


def _predictors(before: Unreviewed, rows: np.ndarray, ridge_scores: list[np.ndarray]) -> np.ndarray:
    """Return what stacking weighs for some `rows`, as `(predictors, rows, classes)`.

    First come three log probabilities, then each array of answers in one-hot form, and then any `ridge_scores`.
    """
    classes = before.posterior.shape[1]
    texts = before.groups[rows]
    log_probabilities = [
        np.log(before.posterior[rows] + FLOOR / classes),
        np.log(before.cluster_probs[texts] + FLOOR),
        np.log(before.pred_probs[texts] + FLOOR),
    ]
    one_hot_answers = [answers[rows, None] == np.arange(classes) for answers in before.answers]
    scores = [each[texts] for each in ridge_scores]
    return np.stack([*log_probabilities, *one_hot_answers, *scores], dtype=np.float32)


def _corrected_by_topic(before: Unreviewed, posterior: np.ndarray, reviews: _Reviews, rows: np.ndarray) -> np.ndarray:
    """Return the `posterior` of some `rows`, once a Gaussian process has learned its errors on the reviewed rows."""
    classes = posterior.shape[1]
    targets = np.eye(classes)[reviews.classes] - 1 / classes
    reviewed_inputs = _kernel_inputs(before, reviews.rows)
    kernels = _kernels(reviewed_inputs, reviewed_inputs)
    means = _mean_functions(before, posterior, reviews.rows)

    tuning = slice(MAX_REVIEWS_FOR_TUNING)
    tuning_kernels = np.stack([kernel[tuning, tuning] for kernel in kernels])
    variances, mean_weights = _tune_process(tuning_kernels, means[:, tuning], targets[tuning])
    precision = linalg.inv(_weighted_sum(variances, kernels) + np.eye(len(targets)))
    dual_coefficients = precision @ (targets - _weighted_sum(mean_weights, means))

    # A Gaussian process has its leave-one-out predictions in closed form. They show how far to trust its predictions.
    left_out = targets - dual_coefficients / precision.diagonal()[:, None]
    calibration = _fit_calibration(_old_and_new_scores(posterior[reviews.rows], left_out), reviews.classes)

    parts = []
    for chunk in _in_chunks(rows):
        covariances = _weighted_sum(variances, _kernels(_kernel_inputs(before, chunk), reviewed_inputs))
        predicted = _weighted_sum(mean_weights, _mean_functions(before, posterior, chunk))
        predicted += covariances @ dual_coefficients
        logits = _weighted_sum(calibration, _old_and_new_scores(posterior[chunk], predicted))
        parts.append(softmax(logits, axis=1).astype(np.float32))
    return np.concatenate(parts)


class _KernelInputs(NamedTuple):
    """What the Gaussian process compares rows by: their given labels, and several kinds of feature vector."""

    labels: np.ndarray
    features: list[Features]


def _kernel_inputs(before: Unreviewed, rows: np.ndarray) -> _KernelInputs:
    """Gather some rows' given labels, their probabilities by the clusters, and each source's features of them."""
    texts = before.groups[rows]
    features = [Features(before.cluster_probs[texts])]
    for source in before.sources:
        features += source.features(texts)
    return _KernelInputs(before.labels[rows], features)


def _kernels(left: _KernelInputs, right: _KernelInputs) -> list[np.ndarray]:
    """Return a kernel matrix, `(left rows, right rows)`, for each way in which two rows may share an error.

    They may have the same given label, similar features, or both.
    """
    same_label = (left.labels[:, None] == right.labels).astype(np.float32)
    linear = []
    quadratic = []
    for own, other in zip(left.features, right.features, strict=True):
        products = own.vectors @ other.vectors.T
        if isinstance(products, sparse.sparray):
            products = products.toarray()
        linear.append(products)
        if own.quadratic:
            quadratic.append(products**2)
    within_label = [same_label * kernel for kernel in linear]
    return [same_label, *linear, *quadratic, *within_label]


def _mean_functions(before: Unreviewed, posterior: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the Gaussian process's two prior guesses of some rows' classes, as `(2, rows, classes)`.

    They are the `posterior` and the clusters' probabilities, each less chance so that it is centred on 0.
    """
    chance = 1 / posterior.shape[1]
    return np.stack([posterior[rows], before.cluster_probs[before.groups[rows]]]) - chance


def _tune_process(kernels: np.ndarray, means: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Choose the Gaussian process's hyperparameters by its marginal likelihood, under weak priors.

    Args:
        kernels: `(kernels, rows, rows)`.
        means: `(2, rows, classes)`: the mean functions.
        targets: `(rows, classes)`: the right classes in one-hot form, less chance.

    Returns:
        The variance of each kernel, and the weight of each mean function.
    """
    rows, classes = targets.shape
    observations = min(classes - 1, MAX_OBSERVATIONS_PER_ROW)

    def cost_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the negative log marginal likelihood plus the priors' penalties, and its gradient."""
        log_variances, mean_weights = np.split(parameters, [len(kernels)])
        variances = np.exp(log_variances)
        cholesky, is_lower = linalg.cho_factor(_weighted_sum(variances, kernels) + np.eye(rows))
        precision = linalg.cho_solve((cholesky, is_lower), np.eye(rows))
        residuals = targets - _weighted_sum(mean_weights, means)
        dual = precision @ residuals
        misfit = np.sum(residuals * dual) + LEAST_MISFIT

        # The noise's own variance is profiled out, which is why the misfit enters by its logarithm.
        cost = observations * (rows / 2 * np.log(misfit) + np.log(cholesky.diagonal()).sum())
        covariance_gradient = observations / 2 * (precision - rows / misfit * dual @ dual.T)
        variance_gradient = variances * np.tensordot(kernels, covariance_gradient, 2)
        weight_gradient = -observations * rows / misfit * np.tensordot(means, dual, 2)

        variance_z_scores = (log_variances - LOG_VARIANCE_MEAN) / LOG_VARIANCE_SCALE
        weight_z_scores = (mean_weights - MEAN_WEIGHTS_MEAN) / MEAN_WEIGHTS_SCALE
        cost += (variance_z_scores @ variance_z_scores + weight_z_scores @ weight_z_scores) / 2
        variance_gradient += variance_z_scores / LOG_VARIANCE_SCALE
        weight_gradient += weight_z_scores / MEAN_WEIGHTS_SCALE
        return cost, np.concatenate([variance_gradient, weight_gradient])

    start = np.concatenate([np.full(len(kernels), LOG_VARIANCE_MEAN), MEAN_WEIGHTS_MEAN])
    bounds = [LOG_VARIANCE_BOUNDS] * len(kernels) + MEAN_WEIGHTS_BOUNDS
    best = minimize(cost_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x
    log_variances, mean_weights = np.split(best, [len(kernels)])
    return np.exp(log_variances), mean_weights


def _old_and_new_scores(posterior: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Stack the two arrays that calibration weighs: the log of the old posterior, and the new prediction."""
    return np.stack([np.log(posterior + LEAST_PROBABILITY), predicted])


def _fit_calibration(scores: np.ndarray, right_classes: np.ndarray) -> np.ndarray:
    """Fit the two softmax weights under which the `_old_and_new_scores` best predict the right classes.

    Without evidence, the prior keeps the old posterior as it is.
    """

    def cost(weights: np.ndarray) -> float:
        """Return the cross-entropy of the right classes plus the prior's penalty."""
        log_probabilities = log_softmax(_weighted_sum(weights, scores), axis=1)
        log_likelihood = log_probabilities[np.arange(len(right_classes)), right_classes].sum()
        z_scores = (weights - CALIBRATION_MEAN) / CALIBRATION_SCALE
        return np.sum(z_scores**2) / 2 - log_likelihood

    return minimize(cost, CALIBRATION_MEAN, method="Powell", bounds=CALIBRATION_BOUNDS).x


def _in_chunks(rows: np.ndarray) -> list[np.ndarray]:
    """Split some rows into runs that are short enough for their kernels to take little memory."""
    return [rows[chunk] for chunk in chunks(len(rows), ROWS_PER_CHUNK)]


def _weighted_sum(weights: np.ndarray, arrays: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """Add up the `arrays`, each times its weight, without widening float32 to float64."""
    return np.asarray(sum(float(weight) * array for weight, array in zip(weights, arrays, strict=True)))
