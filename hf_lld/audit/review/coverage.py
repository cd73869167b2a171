"""Which unlabelled texts to label first: those that cover the most of the uncertain others (uncertainty herding).

With few labels that spreads the choice over all topics. With many it follows the uncertainty.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from hf_lld.audit.evidence.source import Source

# The choice is made among this many texts, and this many labelled ones count as cover.
POOL_TEXTS = 1_500
COVERING_TEXTS = 2_000


def labelling_order(
    sources: Sequence[Source], texts: np.ndarray, uncertainty: np.ndarray, known_texts: np.ndarray, count: int
) -> np.ndarray:
    """Choose up to `count` of some unlabelled `texts`, and return their positions in that array, the best first.

    Args:
        sources: What is known of each distinct text.
        texts: The distinct texts that have no label, in a random order.
        uncertainty: For each of them, from 0 to 1.
        known_texts: The distinct texts that have one, in a random order.
        count: How many to choose.
    """
    pool = texts[:POOL_TEXTS]
    # Dense vectors show best which texts are alike.
    source = min(sources, key=lambda source: source.space is None)
    features = source.features(pool)
    if not features:
        return np.argsort(-uncertainty, kind="stable")[:count]
    vectors = features[0].vectors
    covered = np.zeros(len(pool), dtype=np.float32)
    if len(known_texts):
        covered = _similarities(source.features(known_texts[:COVERING_TEXTS])[0].vectors, vectors).max(axis=0)
    return greedy_cover(_similarities(vectors, vectors), covered, uncertainty[:POOL_TEXTS], min(count, len(pool)))


def greedy_cover(similarities: np.ndarray, covered: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Choose `count` texts one by one, each the one that raises the weighted cover of all texts the most.

    A text's cover is its similarity to the nearest text that was chosen, and starts at `covered`.
    """
    covered = covered.copy()
    gains = np.maximum(similarities - covered, 0) @ weights.astype(float)
    chosen = np.empty(count, dtype=np.int64)
    for step in range(count):
        best = gains.argmax()
        chosen[step] = best
        # Only the texts whose cover rises change what another choice would gain.
        raised = np.flatnonzero(similarities[best] > covered)
        to_raised = similarities[:, raised]
        lost = np.clip(to_raised, covered[raised], similarities[best, raised]) - covered[raised]
        gains -= lost @ weights[raised]
        gains[best] = -np.inf
        covered[raised] = similarities[best, raised]
    return chosen


def _similarities(first: np.ndarray | sparse.csr_array, second: np.ndarray | sparse.csr_array) -> np.ndarray:
    """Return the cosines of two sets of unit vectors. Texts that point apart are merely unrelated, and get 0."""
    products = first @ second.T
    return np.maximum(products.toarray() if isinstance(products, sparse.sparray) else products, 0)
