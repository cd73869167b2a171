"""Evidence from the texts' words."""

from collections.abc import Sequence

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from hf_lld.audit.evidence.ridge import sparse_scores, tempered
from hf_lld.audit.evidence.source import Features, Source
from hf_lld.labels.copies import normalise

HASH_BUCKETS = 2**22
# Learning from the words takes most of the time. With many tags it reads fewer rows, but never fewer than these.
MOST_TAG_ITEMS, LEAST_TAG_ROWS = 4_000_000, 20_000

# In scripts written without spaces each character is a token, so that token bigrams stand in for words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
TOKEN = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+|\S")


class TfidfSource(Source):
    """Ridge regression on the words and word pairs of some distinct texts."""

    name, is_literal = "words", True

    def __init__(self, texts: Sequence[str]) -> None:
        self.vectors = tfidf_vectors(texts)

    def class_scores(self, targets: np.ndarray) -> list[np.ndarray]:
        return [tempered(sparse_scores(self.vectors, targets))]

    def tag_scores(self, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
        most_rows = max(MOST_TAG_ITEMS // (targets.shape[1] - 1), LEAST_TAG_ROWS)
        return sparse_scores(self.vectors, targets, most_rows)[groups, :-1]

    def features(self, texts: np.ndarray) -> list[Features]:
        return [Features(self.vectors[texts])]


def words_of(text: str) -> list[str]:
    """The tokens of a text that have a letter or a digit."""
    return [token for token in TOKEN.findall(normalise(text)) if any(map(str.isalnum, token))]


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
