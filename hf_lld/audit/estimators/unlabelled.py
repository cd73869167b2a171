"""Classes for the rows that have no label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from hf_lld.audit.estimators.estimator import Estimate, Estimator, Fits
from hf_lld.audit.evidence.source import Source
from hf_lld.audit.models.noise_matrix import LEAST_PROBABILITY
from hf_lld.audit.models.stacking import fit_stack
from hf_lld.audit.policy import Finding
from hf_lld.labels.texts import LabelledTexts

MAX_FITTED_CELLS = 100_000
# By the prior, which stands where no labelled row has a second opinion, that opinion is right in about 3 rows of 4.
OPINION_ODDS = 3
# This is the prior's mean for the weight of each array of a source's scores.
SOURCE_WEIGHT = 0.5
# These are the standard deviations of the priors on every weight, and on each class's bias.
WEIGHT_SCALE = 1.5
BIAS_SCALE = 1


@dataclass(frozen=True, eq=False)
class NoLabelsEstimator(Estimator):
    """The estimator of rows that have no labels at all. `groups` has each row's distinct text."""

    groups: np.ndarray

    def with_unlabelled(self, data: LabelledTexts, probabilities: np.ndarray) -> np.ndarray:
        return with_unlabelled_probs(data, self.groups, self.sources, probabilities)


def fit_no_labels(data: LabelledTexts, groups: np.ndarray, sources: Sequence[Source]) -> Fits:
    """Take every class to be as likely as another, until reviews or a second opinion say more."""
    classes = len(data.classes)
    probabilities = np.full((len(data), classes), 1 / classes, dtype=np.float32)
    estimate = Estimate(
        probabilities=probabilities,
        ranking_probs=probabilities,
        noise_matrix=np.eye(classes),
        disputed=np.zeros(len(data), dtype=bool),
        unconfirmed=np.zeros(classes, dtype=bool),
        finding=Finding.UNLABELLED,
    )
    return Fits(NoLabelsEstimator(sources, estimate, groups))


def with_unlabelled_probs(
    data: LabelledTexts, groups: np.ndarray, sources: Sequence[Source], probabilities: np.ndarray
) -> np.ndarray:
    """Return the probabilities with new ones for the unlabelled rows, if any such row has a review or an opinion."""
    if not data.second_opinion and not data.is_reviewed[~data.is_labelled].any():
        return probabilities
    improved = _predicted(data, groups, sources, probabilities)
    is_open = ~data.is_labelled & ~data.is_reviewed
    return np.where(is_open[:, None], improved.astype(probabilities.dtype), probabilities)


def _predicted(
    data: LabelledTexts, groups: np.ndarray, sources: Sequence[Source], probabilities: np.ndarray
) -> np.ndarray:
    """Predict each row's class from its text and any second opinion, for the sake of the rows that have no label.

    The sources learn from the labelled and reviewed rows, and from the second opinion on the other rows. Stacking on
    the labelled and reviewed rows then weighs the sources against that opinion.

    Args:
        data: The rows, with any reviews.
        groups: Each row's distinct text. Their order is random.
        sources: What is known of each distinct text.
        probabilities: `(rows, classes)`: the audit's posterior. Only that of labelled and reviewed rows is read.

    Returns:
        New probabilities of the same shape.
    """
    classes = probabilities.shape[1]
    is_known = data.labels >= 0
    one_hot_opinions = (data.opinions[:, None] == np.arange(classes)).astype(np.float32)
    targets = np.zeros((groups.max() + 1, classes), dtype=np.float32)
    np.add.at(targets, groups, np.where(is_known[:, None], probabilities, one_hot_opinions))
    targets /= np.maximum(targets.sum(axis=1, keepdims=True), 1)

    predictors = [one_hot_opinions]
    prior_means = [np.log(OPINION_ODDS * (classes - 1))]
    for source in sources:
        for text_scores in source.class_scores(targets):
            predictors.append(text_scores[groups] / max(text_scores.std(), LEAST_PROBABILITY))
            prior_means.append(SOURCE_WEIGHT)
    scores = np.stack(predictors)

    # A row is scored without its own label, so the only row of its class would speak against every source.
    known = np.flatnonzero(is_known)
    known_classes = probabilities[known].argmax(axis=1)
    known = known[np.bincount(known_classes, minlength=classes)[known_classes] > 1]
    fitted = known[np.argsort(groups[known])][: MAX_FITTED_CELLS // classes]
    # The first few rows may by chance give a source a weight below 0, which would turn all its suggestions upside down.
    weights, bias = fit_stack(
        scores[:, fitted], probabilities[fitted], np.array(prior_means), WEIGHT_SCALE, BIAS_SCALE, least_weight=0
    )
    return softmax(np.tensordot(weights, scores, axes=1) + bias, axis=1)
