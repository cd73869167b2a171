"""Evidence from the texts' words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from hf_lld.audit.evidence.ridge import sparse_scores, tempered
from hf_lld.audit.evidence.source import Features, Source
from hf_lld.labels.copies import normalise

HASH_BUCKETS = 2**22
# Learning from the words takes most of the time, so with many tags it reads fewer rows, down to `LEAST_TAG_ROWS`.
MOST_TAG_ITEMS = 4_000_000
LEAST_TAG_ROWS = 20_000

# In scripts written without spaces each character is a token, so that token bigrams stand in for words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
# A token is a run of letters and digits of any other script, or else a single character that is no space.
TOKEN = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+|\S")


@dataclass(frozen=True, eq=False)
class TfidfSource(Source):
    """Scores the classes by ridge regression on the `tfidf_vectors` of the distinct texts."""

    name = "words"
    is_literal = True

    vectors: sparse.csr_array

    def class_scores(self, targets: np.ndarray) -> list[np.ndarray]:
        """Return one array of cross-validated ridge scores."""
        return [tempered(sparse_scores(self.vectors, targets))]

    def tag_scores(self, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Return each row's cross-validated ridge score for each tag, without the column that marks labelled texts."""
        tags = targets.shape[1] - 1
        most_rows = max(MOST_TAG_ITEMS // tags, LEAST_TAG_ROWS)
        return sparse_scores(self.vectors, targets, most_rows)[groups, :-1]

    def features(self, texts: np.ndarray) -> list[Features]:
        """Offer to compare texts by their TF-IDF vectors."""
        return [Features(self.vectors[texts])]


def words_of(text: str) -> list[str]:
    """Return the tokens of a text that have a letter or a digit."""
    return [token for token in TOKEN.findall(normalise(text)) if any(map(str.isalnum, token))]


def tfidf_vectors(texts: Sequence[str]) -> sparse.csr_array:
    """Return each text's TF-IDF vector, over the words and word pairs that at least two texts share."""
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
    document_frequencies = np.bincount(counts.indices, minlength=HASH_BUCKETS)
    counts = counts[:, np.flatnonzero(document_frequencies >= 2)]
    if not counts.shape[1]:
        return counts
    return sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts), dtype=np.float32)
