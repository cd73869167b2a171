"""Classes for the rows that have no label."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from hf_lld.audit.evidence.source import Source
from hf_lld.audit.models.noise_matrix import LEAST_PROBABILITY
from hf_lld.audit.models.stacking import fit_stack
from hf_lld.labels.texts import LabelledTexts

MAX_FITTED_CELLS = 100_000
# The prior on the weight of a second opinion, which stands where no labelled row has one: right in about 3 of 4.
OPINION_ODDS, OPINION_SCALE = 3, 1.5


def unlabelled_probs(
    data: LabelledTexts, groups: np.ndarray, sources: Sequence[Source], probabilities: np.ndarray
) -> np.ndarray:
    """`(rows, classes)`. The sources learn from the labelled and reviewed rows' `probabilities`, and from the second
    opinion on the rest. The labelled and reviewed rows then weigh the sources against that opinion."""
    classes, is_known = probabilities.shape[1], data.labels >= 0
    said = (data.opinions[:, None] == np.arange(classes)).astype(np.float32)
    targets = np.zeros((groups.max() + 1, classes), dtype=np.float32)
    np.add.at(targets, groups, np.where(is_known[:, None], probabilities, said))
    targets /= np.maximum(targets.sum(axis=1, keepdims=True), 1)
    by_sources = (each for source in sources for each in source.class_scores(targets))
    scores = np.stack([said, *(each[groups] / max(each.std(), LEAST_PROBABILITY) for each in by_sources)])
    means = np.append(np.log(OPINION_ODDS * (classes - 1)), np.full(len(scores) - 1, 0.2))
    known = np.flatnonzero(is_known)
    known = known[np.argsort(groups[known])][: MAX_FITTED_CELLS // classes]
    weights, bias = fit_stack(scores[:, known], probabilities[known], means, OPINION_SCALE, bias_scale=1)
    return softmax(np.tensordot(weights, scores, axes=1) + bias, axis=1)
