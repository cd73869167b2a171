"""Section 3: how alike two texts are, from their words' PPMI vectors (3.1) and class weights (3.2)."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from hf_lld.errors import InputError

TokenIds = Sequence[int] | np.ndarray


class TextSimilarity:
    """Eq. 3: the cosine between two texts' weighted sums of word vectors.

    Args:
        texts: The training texts as token ids, without padding or special tokens.
        labels: Their classes.
        window: How many neighbours on each side count as a word's context.
        smoothing: The α of eq. 2.
        zipf_filter: Whether words that stray from Zipf's law lose their weight.
        negative_weights: Whether to keep the negative values that eq. 2 gives when classes differ in size. By
            default they become 0, which keeps similarity non-negative, as the paper says it is.
        word_vectors: `(vocabulary, width)` vectors to use in place of PPMI: the paper's LLD-DW.

    Example:

    ```python
    similarity = TextSimilarity([[0, 1, 2], [0, 1, 3], [4, 5, 6]], labels=[0, 0, 1])
    similarity([[0, 1], [1, 3]])  # a 2 x 2 array
    ```
    """

    def __init__(
        self,
        texts: Sequence[TokenIds],
        labels: Sequence[int] | np.ndarray,
        *,
        window: int = 2,
        smoothing: float = 0.1,
        zipf_filter: bool = True,
        negative_weights: bool = False,
        word_vectors: np.ndarray | None = None,
    ) -> None:
        labels = np.asarray(labels)
        if len(texts) != len(labels):
            raise InputError(f"Got {len(texts)} texts and {len(labels)} labels. Give one label for each text.")
        if len(np.unique(labels)) < 2:
            raise InputError("Word weights compare classes, and the labels hold fewer than two. Add another class.")
        if window < 1 or smoothing <= 0:
            raise InputError(f"The window must be at least 1 and the smoothing above 0; got {window} and {smoothing}.")
        tokens, owners = flatten(texts)
        vocabulary_size = int(tokens.max(initial=0)) + 1
        if word_vectors is not None and len(word_vectors) < vocabulary_size:
            raise InputError(f"word_vectors has {len(word_vectors)} rows, and token ids need {vocabulary_size}.")

        bags = count_pairs(owners, tokens, (len(texts), vocabulary_size))
        weights = class_word_weights(bags, labels, smoothing)
        if zipf_filter:
            weights *= follows_zipf(bags.sum(axis=0))
        self._weights = weights if negative_weights else np.maximum(weights, 0)

        if word_vectors is None:
            ppmi = positive_pmi(cooccurrence_counts(tokens, owners, vocabulary_size, window))
            self._word_vectors = ppmi.astype(np.float32)
        else:
            self._word_vectors = word_vectors[:vocabulary_size].astype(np.float32)

    def __call__(self, texts: Sequence[TokenIds]) -> np.ndarray:
        """Return the `(len(texts), len(texts))` similarities. A text with no weighted word is like no other: 0."""
        tokens, owners = flatten(texts)
        seen = tokens < len(self._weights)
        tokens = tokens[seen]
        owners = owners[seen]
        bags = sparse.csr_array(
            (self._weights[tokens], (owners, tokens)), shape=(len(texts), len(self._weights)), dtype=np.float32
        )
        bags.eliminate_zeros()
        vectors = bags @ self._word_vectors
        # A text's vector has thousands of non-zeros, so the dense product is the quicker one.
        return cosine_matrix(vectors.toarray() if sparse.issparse(vectors) else vectors)


def cosine_matrix(vectors: np.ndarray) -> np.ndarray:
    """The cosine between every two rows; 0 where either is all zeros."""
    products = vectors @ vectors.T
    norms = np.sqrt(np.diag(products))
    norms = np.where(norms > 0, norms, 1)
    return products / np.outer(norms, norms)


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


def flatten(texts: Sequence[TokenIds]) -> tuple[np.ndarray, np.ndarray]:
    """Return all tokens end to end, and for each the position of its text in `texts`."""
    arrays = [np.asarray(text, dtype=np.int32) for text in texts]
    tokens = np.concatenate(arrays) if arrays else np.empty(0, dtype=np.int32)
    return tokens, np.repeat(np.arange(len(arrays), dtype=np.int32), [len(array) for array in arrays])


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """A matrix of how often each (row, column) occurs."""
    return sparse.coo_array((np.ones(len(rows)), (rows, columns)), shape=shape).tocsr()
