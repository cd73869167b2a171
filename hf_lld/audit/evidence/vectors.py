"""Evidence from an encoder's vectors, or from the user's own."""

import numpy as np

from hf_lld.audit.evidence.ridge import dense_scores, tempered
from hf_lld.audit.evidence.source import Features, Source
from hf_lld.audit.evidence.space import VectorSpace, unit


class VectorSource(Source):
    """Ridge regression and nearest centroids on the `embeddings` of some `rows`."""

    name = "vectors"
    space: VectorSpace

    def __init__(self, embeddings: np.ndarray, rows: np.ndarray, is_readable: bool = True) -> None:
        self.space = VectorSpace(embeddings, rows)
        self.is_readable = is_readable

    def class_scores(self, targets: np.ndarray) -> list[np.ndarray]:
        return [tempered(dense_scores(self.space.vectors, targets)), centroid_scores(self.space.vectors, targets)]

    def tag_scores(self, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return dense_scores(self.space.vectors, targets)[groups, :-1]

    def features(self, texts: np.ndarray) -> list[Features]:
        # A class made of several topics is not linear in an encoder's vectors.
        own, around = self.space.vectors[texts], unit(self.space.neighbour_means(texts))
        return [Features(own, quadratic=True), Features(around, quadratic=True)]


def centroid_scores(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The cosine of a unit vector with the sum of each class's other vectors.

    Ridge regression plays like classes off against each other. Centroids know that they are alike, and so tell a
    near miss from a label that is far off. Having nothing to tune, they also bear heavy noise well.
    """
    sums = targets.T @ vectors
    products = vectors @ sums.T
    own = targets * np.einsum("ij,ij->i", vectors, vectors)[:, None]
    squared_lengths = np.einsum("ij,ij->i", sums, sums) - targets * (2 * products - own)
    cosines = np.where(squared_lengths > 1e-3, (products - own) / np.sqrt(np.maximum(squared_lengths, 1e-3)), 0)
    return cosines - cosines.mean(axis=1, keepdims=True)
