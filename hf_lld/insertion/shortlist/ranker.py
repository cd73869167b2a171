"""A small neural network that gives every slot of a document a probability, from cheap features alone."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import expit, log_softmax

SHIPPED_FOLDER = Path(__file__).parents[1] / "weights" / "shortlist"
RANKER_FILE = SHIPPED_FOLDER / "ranker.safetensors"


@dataclass(frozen=True)
class Ranker:
    """A multilayer perceptron with SiLU between its layers. `scripts/shortlist_ranker.py` trains the shipped one.

    Args:
        layers: Each layer's weights, of shape `(outputs, inputs)`, and its biases. The last has one output.
    """

    layers: tuple[tuple[np.ndarray, np.ndarray], ...]

    def log_probabilities(self, features: np.ndarray) -> np.ndarray:
        """Return the logarithm of each slot's probability, given a row of features for each slot."""
        values = features
        for weights, biases in self.layers[:-1]:
            values = values @ weights.T + biases
            values = values * expit(values)
        weights, biases = self.layers[-1]
        scores = values @ weights[0] + biases[0]
        return log_softmax(scores.astype(np.float64))

    def save(self, path: Path) -> None:
        """Write the layers as plain arrays."""
        arrays = {}
        for number, (weights, biases) in enumerate(self.layers):
            arrays[f"{number}.weights"] = weights
            arrays[f"{number}.biases"] = biases
        save_file(arrays, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the ranker that `save` wrote."""
        arrays = load_file(path)
        numbers = range(len(arrays) // 2)
        return cls(tuple((arrays[f"{number}.weights"], arrays[f"{number}.biases"]) for number in numbers))


@cache
def shipped_ranker() -> Ranker:
    """Return the ranker in the package, which serves every model."""
    return Ranker.load(RANKER_FILE)
