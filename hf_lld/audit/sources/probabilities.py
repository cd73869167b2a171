"""Opinions from a user's own model."""

import numpy as np

from hf_lld.audit.sources.source import Likeness, View

# Fine-tuned models are far surer than they should be, so smaller probabilities tell no more.
LEAST_PROBABILITY = 1e-4


class ProbabilitySource:
    """Out-of-sample `probabilities`, `(rows, classes)`, averaged over the rows in each of `groups`."""

    def __init__(self, probabilities: np.ndarray, groups: np.ndarray) -> None:
        self.probabilities = np.zeros((groups.max() + 1, probabilities.shape[1]), dtype=np.float32)
        np.add.at(self.probabilities, groups, probabilities)
        self.probabilities /= self.probabilities.sum(axis=1, keepdims=True)

    def views(self, targets: np.ndarray) -> list[View]:
        logits = np.log(self.probabilities[:, : targets.shape[1]] + LEAST_PROBABILITY)
        return [View("probabilities", logits - logits.mean(axis=1, keepdims=True))]

    def likeness(self, texts: np.ndarray) -> list[Likeness]:
        return [Likeness(self.probabilities[texts])]
