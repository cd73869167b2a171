"""Opinions from an encoder's vectors, or from the user's own."""

import numpy as np

from hf_lld.audit.sources.ridge import chunks, dense_view, tempered
from hf_lld.audit.sources.source import Likeness, View

# Neighbours are sought in a sample of the texts, which keeps the time linear.
NEIGHBOURS, NEIGHBOUR_POOL = 10, 4_096


class VectorSource:
    """The `embeddings` of some `rows`, which are in a random order."""

    def __init__(self, embeddings: np.ndarray, rows: np.ndarray) -> None:
        self.vectors = centred_unit_vectors(embeddings, rows)

    def views(self, targets: np.ndarray) -> list[View]:
        return [
            View("ridge", tempered(dense_view(self.vectors, targets))),
            View("centroids", centroid_view(self.vectors, targets)),
        ]

    def likeness(self, texts: np.ndarray) -> list[Likeness]:
        # A class made of several topics is not linear in an encoder's vectors.
        own = self.vectors[texts]
        return [Likeness(own, curved=True), Likeness(_surroundings(own, self.vectors[:NEIGHBOUR_POOL]), curved=True)]


def centred_unit_vectors(embeddings: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A float32 copy of the chosen rows, less their mean, at unit length. Encoders share a large common direction."""
    vectors = np.empty((len(rows), embeddings.shape[1]), dtype=np.float32)
    for chunk in chunks(len(rows)):
        vectors[chunk] = embeddings[rows[chunk]]
    vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    return vectors


def centroid_view(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The cosine of a unit vector with the sum of each class's other vectors.

    Ridge regression plays like classes off against each other. This view knows that they are alike, and so tells a
    near miss from a label that is far off. Having nothing to tune, it also bears heavy noise well.
    """
    sums = targets.T @ vectors
    products = vectors @ sums.T
    own = targets * np.einsum("ij,ij->i", vectors, vectors)[:, None]
    squared_lengths = np.einsum("ij,ij->i", sums, sums) - targets * (2 * products - own)
    cosines = np.where(squared_lengths > 1e-3, (products - own) / np.sqrt(np.maximum(squared_lengths, 1e-3)), 0)
    return cosines - cosines.mean(axis=1, keepdims=True)


def _surroundings(vectors: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """The direction of each vector's nearest neighbours. Through it, rows that nobody reviewed show the topics."""
    count = min(NEIGHBOURS, len(pool))
    total = pool[np.argpartition(vectors @ pool.T, -count, axis=1)[:, -count:]].sum(axis=1)
    return total / np.maximum(np.linalg.norm(total, axis=1, keepdims=True), 1e-6)
