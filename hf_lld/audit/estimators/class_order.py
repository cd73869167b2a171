"""Fitting classes in an order that follows the texts, so that renaming one changes no fold, draw or rounding."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hf_lld.audit.estimators.estimator import Estimate, Estimator
from hf_lld.audit.policy import Policy
from hf_lld.labels.texts import LabelledTexts


def order_by_texts(labels: np.ndarray, groups: np.ndarray, classes: int) -> np.ndarray:
    """Sort the class ids by the first distinct text that has each. Classes that no row has come last."""
    rows = np.flatnonzero(labels >= 0)
    first_text = np.full(classes, len(groups))
    np.minimum.at(first_text, labels[rows], groups[rows])
    tie_breaker = np.bincount(labels[rows], groups[rows], classes)
    return np.lexsort((tie_breaker, first_text))


def reordered(data: LabelledTexts, order: np.ndarray) -> LabelledTexts:
    """Return the same rows, with the class `order[0]` first, and so on."""
    new_id = np.argsort(order)
    return replace(
        data,
        classes=[data.classes[old_id] for old_id in order],
        annotations=replace(data.annotations, label=new_id[data.annotations.label]),
        reviews=replace(data.reviews, label=new_id[data.reviews.label]),
    )


@dataclass(frozen=True, eq=False)
class InUsersOrder(Estimator):
    """Translates to and from the user's class ids for an `inner` estimator, which was fitted on `reordered` data."""

    inner: Estimator
    order: np.ndarray

    @classmethod
    def of(cls, inner: Estimator, order: np.ndarray) -> Self:
        return cls(inner.sources, _restored(inner.estimate, order), inner, order)

    def corrected(self, sampled: np.ndarray, fair_rows: np.ndarray, policy: Policy) -> Estimate:
        inner_ids = np.where(sampled >= 0, np.argsort(self.order)[sampled], -1)
        return _restored(self.inner.corrected(inner_ids, fair_rows, policy), self.order)

    def likeliest(self, weights: np.ndarray) -> np.ndarray:
        return self.order[self.inner.likeliest(weights[:, self.order])]

    def with_unlabelled(self, data: LabelledTexts, probabilities: np.ndarray) -> np.ndarray:
        improved = self.inner.with_unlabelled(reordered(data, self.order), probabilities[:, self.order])
        return improved[:, np.argsort(self.order)]


def _restored(estimate: Estimate, order: np.ndarray) -> Estimate:
    """Put the classes of an estimate on `reordered` data back in the user's order."""
    inner_id = np.argsort(order)
    return replace(
        estimate,
        probabilities=estimate.probabilities[:, inner_id],
        ranking_probs=estimate.ranking_probs[:, inner_id],
        noise_matrix=estimate.noise_matrix[np.ix_(inner_id, inner_id)],
        unconfirmed=estimate.unconfirmed[inner_id],
        left_out=None if estimate.left_out is None else order[estimate.left_out],
    )
