"""What the sources and a row's other tags say of each of its tags, in multi-label data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import logit

from hf_lld.audit.evidence.ridge import FOLDS
from hf_lld.audit.evidence.source import Source
from hf_lld.labels.kinds.tags import PRESENT
from hf_lld.labels.texts import LabelledTexts

COOCCURRENCE_PENALTY = 30


@dataclass(frozen=True, eq=False)
class TagScores:
    """The sources' scores for multi-label data.

    Attributes:
        labelled: Marks the rows that have a label.
        present: `(rows, tags)`: marks the given tags.
        distinct: One row of each distinct text that has a label, in a random order.
        priors: The share of the texts that have each tag.
        scores: `(rows, tags)` for each source.
        logits: The same for each source that has log odds of its own.
        cooccurrence: `(rows, tags)`: each tag's score from the row's other tags.
    """

    labelled: np.ndarray
    present: np.ndarray
    distinct: np.ndarray
    priors: np.ndarray
    scores: list[np.ndarray]
    logits: list[np.ndarray]
    cooccurrence: np.ndarray

    @classmethod
    def of(cls, data: LabelledTexts, groups: np.ndarray, sources: Sequence[Source]) -> Self:
        """Ask the sources about each tag. `groups` has each row's distinct text."""
        labelled = data.is_labelled
        present = data.given.reshape(len(data), -1) == PRESENT
        targets = _targets_by_text(present, labelled, groups)
        labelled_texts = targets[:, -1].sum()
        priors = (targets[:, :-1].sum(axis=0) + 0.5) / (labelled_texts + 1)
        scores = [source.tag_scores(targets, groups) for source in sources]
        logits = [source.tag_logits for source in sources if source.tag_logits is not None]

        residuals = present.astype(np.float32) - priors - sum(scores) / len(scores)
        cooccurrence = _cooccurrence_scores(residuals, labelled, groups)
        rows = np.flatnonzero(labelled)
        _, first_copies = np.unique(groups[rows], return_index=True)
        return cls(labelled, present, rows[first_copies], priors, scores, logits, cooccurrence)

    @property
    def tags(self) -> int:
        return len(self.priors)

    def correlations(self) -> np.ndarray:
        """Return for each tag the correlation of its labels with the scores of the source that predicts them best."""
        labels = self.present[self.distinct].astype(np.float32) - self.priors
        by_source = []
        for scores in self.scores:
            centred = scores[self.distinct] - scores[self.distinct].mean(axis=0)
            covariance = (centred * labels).mean(axis=0)
            by_source.append(covariance / (centred.std(axis=0) * labels.std(axis=0)).clip(1e-9))
        return np.max(by_source, axis=0)

    def features(self, rows: np.ndarray | slice, with_cooccurrence: bool) -> np.ndarray:
        """Return what a logistic model sees of each tag of some rows, as `(rows, tags, features)`.

        That is the log odds of the tag's share and the sources' scores. `with_cooccurrence` adds what the row's other
        tags say, and how many of them it has.
        """
        present = self.present[rows]
        root_priors = np.sqrt(self.priors)
        features = [np.broadcast_to(logit(self.priors), present.shape)]
        for scores in self.scores:
            # A rare tag's scores are small, so they also come relative to its share, on two further scales.
            features += [scores[rows], scores[rows] / root_priors, np.arcsinh(scores[rows] / self.priors)]
        features += [logits[rows] for logits in self.logits]
        if with_cooccurrence:
            tag_counts = np.count_nonzero(present, axis=1, keepdims=True)
            other_tags = np.where(present, tag_counts - 1, tag_counts).astype(np.float32)
            has_no_other_tag = other_tags == 0
            features += [self.cooccurrence[rows] / root_priors, has_no_other_tag, np.log1p(other_tags)]
        return np.stack(features, axis=-1, dtype=np.float32)


def _targets_by_text(present: np.ndarray, labelled: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the share of each distinct text's labelled copies that have each tag, as `(distinct texts, tags + 1)`.

    The last column is 1 for a text that has a label, and else 0.
    """
    labelled_copies = sparse.csr_array((labelled.astype(np.float32), (groups, np.arange(len(groups)))))
    counts = labelled_copies @ np.column_stack([present, labelled]).astype(np.float32)
    return counts / np.maximum(counts[:, -1:], 1)


def _cooccurrence_scores(residuals: np.ndarray, labelled: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Predict each tag's residual from those of the row's other tags, by cross-validated ridge regression.

    The `residuals`, `(rows, tags)`, are the part of the labels that the texts do not explain.
    """
    residuals = np.where(labelled[:, None], residuals, 0).astype(np.float32)
    gram = residuals.T @ residuals + COOCCURRENCE_PENALTY * np.eye(residuals.shape[1])
    scores = np.empty_like(residuals)
    for fold in range(FOLDS):
        is_held_out = groups % FOLDS == fold
        held_out = residuals[is_held_out]
        precision = np.linalg.inv(gram - held_out.T @ held_out)
        # One inverse holds the regression of every tag on all the others: this product is the errors of them all.
        errors = held_out @ (precision / precision.diagonal()).astype(np.float32)
        scores[is_held_out] = held_out - errors
    return scores
