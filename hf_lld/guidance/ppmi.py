"""Section 3.1: a word is represented by the company it keeps."""

import numpy as np
from scipy import sparse

from hf_lld.guidance.bags import count_pairs


def cooccurrence_counts(tokens: np.ndarray, owners: np.ndarray, vocabulary_size: int, window: int) -> sparse.csr_array:
    """Count how often word j stands within `window` places of word i, on either side, inside one text.

    Args:
        tokens: All texts' token ids, end to end.
        owners: For each token, the text that it belongs to.
        vocabulary_size: One more than the largest token id.
        window: How many neighbours count on each side.
    """
    shape = (vocabulary_size, vocabulary_size)
    following = sparse.csr_array(shape)
    for distance in range(1, window + 1):
        same_text = owners[:-distance] == owners[distance:]
        following = following + count_pairs(tokens[:-distance][same_text], tokens[distance:][same_text], shape)
    return (following + following.T).tocsr()


def positive_pmi(counts: sparse.csr_array) -> sparse.csr_array:
    """Eq. 1, with a word's probability taken as its margin in the symmetric table `counts`."""
    margins = counts.sum(axis=1)
    expected = np.repeat(margins, np.diff(counts.indptr)) * margins[counts.indices] / max(margins.sum(), 1)
    ppmi = counts.copy()
    ppmi.data = np.maximum(np.log(counts.data / expected), 0)
    ppmi.eliminate_zeros()
    return ppmi
