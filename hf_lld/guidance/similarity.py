"""Section 3.3: how alike two texts are."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from hf_lld.errors import InputError
from hf_lld.guidance.bags import TokenIds, count_pairs, flatten
from hf_lld.guidance.ppmi import cooccurrence_counts, positive_pmi
from hf_lld.guidance.word_weights import class_word_weights, follows_zipf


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
            raise InputError(f"window must be at least 1 and smoothing above 0; got {window} and {smoothing}.")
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
        tokens, owners = tokens[seen], owners[seen]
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
