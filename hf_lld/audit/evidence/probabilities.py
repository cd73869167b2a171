"""Evidence from a user's own model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from hf_lld.audit.evidence.source import Features, Source

# Fine-tuned models are far surer than they should be, so smaller probabilities tell no more.
LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True, eq=False)
class ProbabilitySource(Source):
    """Passes on a model's out-of-sample probabilities as scores. It learns nothing from the labels.

    Attributes:
        name: What the summary calls it.
        pred_probs: A line for each row, or for each word where the labels are entities.
        groups: The distinct text that each of those lines belongs to.
        is_graded: Whether the model is surer of some lines than of others.
    """

    knows_task = True

    name: str
    pred_probs: np.ndarray
    groups: np.ndarray
    is_graded: bool

    @classmethod
    def of(cls, name: str, pred_probs: np.ndarray, groups: np.ndarray) -> Self:
        """Wrap the probabilities, and note whether they say how sure the model is, as one-hot answers do not."""
        is_graded = bool(np.ptp(pred_probs.max(axis=1)) > LEAST_PROBABILITY)
        return cls(name, pred_probs, groups, is_graded)

    @cached_property
    def by_text(self) -> np.ndarray:
        """The probabilities of each distinct text, as the mean of its copies'."""
        sums = np.zeros((self.groups.max() + 1, self.pred_probs.shape[1]), dtype=np.float32)
        np.add.at(sums, self.groups, self.pred_probs)
        return sums / sums.sum(axis=1, keepdims=True)

    @cached_property
    def tag_logits(self) -> np.ndarray:
        """The log odds that each row has each tag, kept finite."""
        return logit(self.pred_probs.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))

    def class_scores(self, targets: np.ndarray) -> list[np.ndarray]:
        """Return each distinct text's log probabilities less their mean, for as many classes as `targets` has."""
        logits = np.log(self.by_text[:, : targets.shape[1]] + LEAST_PROBABILITY)
        return [logits - logits.mean(axis=1, keepdims=True)]

    def tag_scores(self, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Return how far each row's probability of each tag lies above that tag's mean."""
        return self.pred_probs - self.pred_probs.mean(axis=0)

    def word_scores(self, targets: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        """Return each word's probabilities as they are."""
        return [self.pred_probs]

    def features(self, texts: np.ndarray) -> list[Features]:
        """Offer to compare texts by their probabilities."""
        return [Features(self.by_text[texts])]
