"""The estimator of multi-label tags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hf_lld.audit.estimators.estimator import Estimate, Estimator, Fits, list_estimate
from hf_lld.audit.evidence.source import Source
from hf_lld.audit.models.tag_scores import TagScores
from hf_lld.audit.models.tags import TagNoise
from hf_lld.audit.policy import Policy
from hf_lld.labels.kinds.tags import PRESENT
from hf_lld.labels.texts import LabelledTexts

# The model with rates for each tag has this share in the ranking.
BY_TAG = 0.2


@dataclass(frozen=True, eq=False)
class TagEstimator(Estimator):
    """An estimator that keeps the sources' `scores`, so that a review only has to fit their weights again."""

    data: LabelledTexts
    scores: TagScores

    def corrected(self, sampled: np.ndarray, fair_rows: np.ndarray, policy: Policy) -> Estimate:
        return _estimate(self.data, self.scores, sampled.reshape(self.scores.present.shape), policy)


def fit_tags(data: LabelledTexts, groups: np.ndarray, sources: Sequence[Source], policy: Policy) -> Fits:
    """Judge each row's tags. `groups` has each row's distinct text."""
    scores = TagScores.of(data, groups, sources)
    return Fits(TagEstimator(sources, _estimate(data, scores, None, policy), data, scores))


def _estimate(data: LabelledTexts, scores: TagScores, truths: np.ndarray | None, policy: Policy) -> Estimate:
    """Fit both models of noise. `truths` is `(rows, tags)`, with the reviewed class of each cell or -1."""
    pooled = TagNoise.pooled(scores, truths)
    free, fit = policy.list_fits(pooled.likelihood, pooled.start, "tags")
    pred_probs = pooled.pred_probs(free)
    unconfirmed = _unconfirmed(scores, pred_probs, truths, policy)
    ranking = pooled.posterior(pred_probs, free.suspicious())
    probabilities = pooled.posterior(pooled.pred_probs(fit), fit)

    # Rates for each tag are too easily fooled by a hard one. They help to rank, and decide only clear-cut tags.
    by_tag = TagNoise.by_tag(scores, truths)
    free = by_tag.likelihood.best_fit(by_tag.start)
    ranking += BY_TAG * (by_tag.posterior(by_tag.pred_probs(free), free.suspicious()) - ranking)
    sharp = by_tag.likelihood.sharpened(free)
    sharp_probs = by_tag.pred_probs(sharp)
    believed = by_tag.posterior(sharp_probs, sharp)
    is_clear = _clear_cut(scores, sharp_probs, believed, ~unconfirmed, policy)
    probabilities[:, is_clear] = believed[:, is_clear]

    left_as_given = np.ix_(data.is_labelled, unconfirmed)
    probabilities[left_as_given] = scores.present[left_as_given]
    return list_estimate(data, policy, _absent_and_present(probabilities), _absent_and_present(ranking), unconfirmed)


def _unconfirmed(scores: TagScores, pred_probs: np.ndarray, truths: np.ndarray | None, policy: Policy) -> np.ndarray:
    """Mark the tags that the texts do not predict, unless a review has found them wrong somewhere."""
    given = scores.present[scores.distinct]
    is_predicted = pred_probs[scores.distinct][given] > 0.5
    unconfirmed = policy.unconfirmed(given.nonzero()[1], is_predicted, given.shape[1])
    unconfirmed = ~policy.each("tag_correlation", scores.correlations(), ~unconfirmed)
    if truths is not None:
        is_wrong = (truths >= 0) & ((truths == PRESENT) != scores.present)
        unconfirmed &= ~is_wrong.any(axis=0)
    return unconfirmed


def _clear_cut(
    scores: TagScores, pred_probs: np.ndarray, believed: np.ndarray, among: np.ndarray, policy: Policy
) -> np.ndarray:
    """Mark the tags, `among` some, that are common, predicted surely, and often contradicted by the posterior."""
    given = scores.present[scores.distinct]
    sizes = given.sum(axis=0)
    pred_probs = pred_probs[scores.distinct]
    uncertainty = -np.log1p(-2 * pred_probs * (1 - pred_probs)).sum(axis=0)
    changed = np.count_nonzero((believed[scores.distinct] > 0.5) != given, axis=0)
    is_clear = policy.each("rows_per_class", sizes, among)
    is_clear = policy.each("uncertainty", uncertainty / sizes.clip(1), is_clear)
    return policy.each("tag_changes", changed / sizes.clip(1), is_clear)


def _absent_and_present(present: np.ndarray) -> np.ndarray:
    """Turn `(rows, tags)` probabilities that a tag is present into the two classes of each item."""
    return np.stack([1 - present.ravel(), present.ravel()], axis=1, dtype=np.float32)
