"""Section 3.2: how much each word says about the class."""

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from hf_lld.guidance.bags import count_pairs


def class_word_weights(bags: sparse.csr_array, labels: np.ndarray, smoothing: float) -> np.ndarray:
    """Eq. 2: the log ratio of a word's share of texts in its commonest class to its share in all others.

    Args:
        bags: Word counts, `(texts, words)`.
        labels: A class for each text. There must be two classes or more.
        smoothing: The paper's α.

    Returns:
        A weight for each word; 0 for a word that never occurs.
    """
    _, classes, class_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    # With the smallest class first, a tie goes to the class in which the word is densest, however classes are named.
    by_size = np.argsort(class_sizes, kind="stable")
    membership = count_pairs(classes, np.arange(len(labels)), (len(class_sizes), len(labels)))[by_size]
    texts_with_word = (membership @ bags.sign()).toarray()

    inside = texts_with_word.max(axis=0)
    outside = texts_with_word.sum(axis=0) - inside
    size_inside = class_sizes[by_size][texts_with_word.argmax(axis=0)]
    ratio = ((inside + smoothing) / size_inside) / ((outside + smoothing) / (len(labels) - size_inside))
    return np.where(inside > 0, np.log(ratio), 0.0)


def follows_zipf(word_counts: np.ndarray) -> np.ndarray:
    """Mark the words whose rank times count lies within one standard deviation of the mean.

    Words of equal count share their average rank, so that they stay or go together whatever the order of the rows.
    """
    seen = word_counts > 0
    kept = np.zeros(len(word_counts), dtype=bool)
    if seen.any():
        # Sorted, so that rounding in the mean does not depend on how words are numbered either.
        products = rankdata(-word_counts[seen], method="average") * word_counts[seen]
        ordered = np.sort(products)
        kept[seen] = np.abs(products - ordered.mean()) <= ordered.std()
    return kept
