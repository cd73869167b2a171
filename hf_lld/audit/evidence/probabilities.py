"""Evidence from a user's own model."""

from functools import cached_property

import numpy as np
from scipy.special import logit

from hf_lld.audit.evidence.source import Features, Source

# Fine-tuned models are far surer than they should be, so smaller probabilities tell no more.
LEAST_PROBABILITY = 1e-4


class ProbabilitySource(Source):
    """Out-of-sample `pred_probs` for each row or word, and the distinct text that each is in."""

    knows_task = True

    def __init__(self, name: str, pred_probs: np.ndarray, groups: np.ndarray) -> None:
        self.name = name
        self.pred_probs = pred_probs
        self.groups = groups
        self.is_graded = bool(np.ptp(pred_probs.max(axis=1)) > LEAST_PROBABILITY)

    @cached_property
    def by_text(self) -> np.ndarray:
        sums = np.zeros((self.groups.max() + 1, self.pred_probs.shape[1]), dtype=np.float32)
        np.add.at(sums, self.groups, self.pred_probs)
        return sums / sums.sum(axis=1, keepdims=True)

    @cached_property
    def tag_logits(self) -> np.ndarray:
        return logit(self.pred_probs.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))

    def class_scores(self, targets: np.ndarray) -> list[np.ndarray]:
        logits = np.log(self.by_text[:, : targets.shape[1]] + LEAST_PROBABILITY)
        return [logits - logits.mean(axis=1, keepdims=True)]

    def tag_scores(self, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return self.pred_probs - self.pred_probs.mean(axis=0)

    def word_scores(self, targets: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        return [self.pred_probs]

    def features(self, texts: np.ndarray) -> list[Features]:
        return [Features(self.by_text[texts])]
