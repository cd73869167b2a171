"""Opinions from the texts' words."""

from collections.abc import Sequence

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from hf_lld.audit.sources.ridge import sparse_view, tempered
from hf_lld.audit.sources.source import Likeness, View
from hf_lld.labels.copies import normalise

HASH_BUCKETS = 2**22

# In scripts written without spaces each character is a token, so that token bigrams stand in for words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
TOKEN = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+|\S")


class WordSource:
    """The words and word pairs of some distinct texts."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.vectors = tfidf_vectors(texts)

    def views(self, targets: np.ndarray) -> list[View]:
        return [View("words", tempered(sparse_view(self.vectors, targets)), literal=True)]

    def likeness(self, texts: np.ndarray) -> list[Likeness]:
        return [Likeness(self.vectors[texts])]


def tfidf_vectors(texts: Sequence[str]) -> sparse.csr_array:
    """TF-IDF over the words and word pairs that at least two texts share."""
    hasher = HashingVectorizer(
        preprocessor=normalise,
        tokenizer=TOKEN.findall,
        token_pattern=None,
        ngram_range=(1, 2),
        n_features=HASH_BUCKETS,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    counts = sparse.csr_array(hasher.transform(texts))
    counts = counts[:, np.flatnonzero(np.bincount(counts.indices, minlength=HASH_BUCKETS) >= 2)]
    if not counts.shape[1]:
        return counts
    return sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts), dtype=np.float32)
