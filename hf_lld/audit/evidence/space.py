"""The distinct texts as centred unit vectors, and their nearest neighbours."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hf_lld.audit.evidence.ridge import chunks

NEIGHBOURS = 10
# Neighbours are sought among only this many texts, which keeps the time linear.
NEIGHBOUR_POOL = 4_096
ROWS_PER_SEARCH = 512
NEIGHBOURS_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class VectorSpace:
    """A centred unit vector for each distinct text. The texts are in a random order, so the first are a fair sample."""

    vectors: np.ndarray

    @classmethod
    def of(cls, embeddings: np.ndarray, rows: np.ndarray) -> Self:
        """Centre and scale the `embeddings` of some `rows`, one for each distinct text."""
        return cls(centred_unit_vectors(embeddings, rows))

    @cached_property
    def neighbours(self) -> np.ndarray:
        """The nearest other texts to each text by cosine, as `(texts, neighbours)`, in no particular order.

        They are found for all texts at once, so that rounding does not depend on which texts were asked about first.
        """
        pool = self.vectors[:NEIGHBOUR_POOL]
        count = max(min(NEIGHBOURS, len(self.vectors) - 1), 1)
        nearest = np.empty((len(self.vectors), count), dtype=np.int16)
        all_texts = np.arange(len(self.vectors))
        for chunk in chunks(len(all_texts), ROWS_PER_SEARCH):
            cosines = self.vectors[all_texts[chunk]] @ pool.T
            # A text that is in the pool is not its own neighbour.
            np.fill_diagonal(cosines[:, chunk], -1)
            nearest[chunk] = np.argpartition(cosines, -count, axis=1)[:, -count:]
        return nearest

    def smoothed(self, texts: np.ndarray) -> np.ndarray:
        """Return some texts' vectors drawn towards their neighbours, which brings out topics and hides single words."""
        return unit(self.vectors[texts] + NEIGHBOURS_WEIGHT * self.neighbour_means(texts))

    def neighbour_means(self, texts: np.ndarray) -> np.ndarray:
        """Return for each of some texts the mean vector of its nearest neighbours."""
        # Adding one neighbour at a time needs no array of all the neighbours' vectors.
        first, *others = self.neighbours[texts].T
        total = self.vectors[first]
        for neighbours in others:
            total += self.vectors[neighbours]
        return total / self.neighbours.shape[1]


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale rows to unit length, in place, and return them. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    return vectors


def centred_unit_vectors(embeddings: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a float32 copy of some rows' embeddings, less their mean, at unit length.

    The mean is taken out because all of an encoder's vectors share a large common direction.
    """
    vectors = np.empty((len(rows), embeddings.shape[1]), dtype=np.float32)
    for chunk in chunks(len(rows)):
        vectors[chunk] = embeddings[rows[chunk]]
    vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    return unit(vectors)
