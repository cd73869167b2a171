"""Evidence from an encoder's vectors, or from the user's own."""

from dataclasses import dataclass, field

import numpy as np

from hf_lld.audit.evidence.ridge import dense_scores, tempered
from hf_lld.audit.evidence.source import Features, Source
from hf_lld.audit.evidence.space import VectorSpace, unit

# A class whose other vectors add up to less than this has no direction.
LEAST_SQUARED_LENGTH = 1e-3


@dataclass(frozen=True, eq=False)
class VectorSource(Source):
    """Scores the classes by ridge regression and by nearest centroids, on the vectors in a `space`."""

    name = "vectors"

    space: VectorSpace = field()
    is_readable: bool = True

    def class_scores(self, targets: np.ndarray) -> list[np.ndarray]:
        """Return two arrays of leave-one-out scores: by ridge regression, and by the cosine to each centroid."""
        return [tempered(dense_scores(self.space.vectors, targets)), centroid_scores(self.space.vectors, targets)]

    def tag_scores(self, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Return each row's leave-one-out ridge score for each tag, without the column that marks labelled texts."""
        return dense_scores(self.space.vectors, targets)[groups, :-1]

    def features(self, texts: np.ndarray) -> list[Features]:
        """Offer two ways to compare texts: by their own vectors, and by the mean of their nearest neighbours'."""
        own = self.space.vectors[texts]
        neighbourhood = unit(self.space.neighbour_means(texts))
        # A class made of several topics is not linear in an encoder's vectors.
        return [Features(own, quadratic=True), Features(neighbourhood, quadratic=True)]


def centroid_scores(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Score each text by the cosine of its vector with each class's centroid, which is made without that text.

    Ridge regression plays like classes off against each other. Centroids know that they are alike, and so tell a
    near miss from a label that is far off. Having nothing to tune, they also bear heavy noise well.

    Args:
        vectors: `(texts, width)`, at unit length.
        targets: `(texts, classes)`: the share of each text's copies that have each label.

    Returns:
        `(texts, classes)`: the cosines, less each text's mean.
    """
    class_sums = targets.T @ vectors
    products = vectors @ class_sums.T
    # A text's own part is taken out of its product with each class's sum, and out of that sum's squared length.
    own_products = targets * np.einsum("ij,ij->i", vectors, vectors)[:, None]
    squared_lengths = np.einsum("ij,ij->i", class_sums, class_sums) - targets * (2 * products - own_products)
    lengths = np.sqrt(np.maximum(squared_lengths, LEAST_SQUARED_LENGTH))
    cosines = np.where(squared_lengths > LEAST_SQUARED_LENGTH, (products - own_products) / lengths, 0)
    return cosines - cosines.mean(axis=1, keepdims=True)
