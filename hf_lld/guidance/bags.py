"""Token sequences as flat arrays and as sparse bags of words."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

TokenIds = Sequence[int] | np.ndarray


def flatten(texts: Sequence[TokenIds]) -> tuple[np.ndarray, np.ndarray]:
    """Return all tokens end to end, and for each the position of its text in `texts`."""
    arrays = [np.asarray(text, dtype=np.int32) for text in texts]
    tokens = np.concatenate(arrays) if arrays else np.empty(0, dtype=np.int32)
    return tokens, np.repeat(np.arange(len(arrays), dtype=np.int32), [len(array) for array in arrays])


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """A matrix of how often each (row, column) occurs."""
    return sparse.coo_array((np.ones(len(rows)), (rows, columns)), shape=shape).tocsr()
