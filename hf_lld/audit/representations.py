"""Texts as vectors, and which rows are copies of each other."""

import hashlib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

CHUNK_ROWS = 16_384
HASH_BUCKETS = 2**22

# In scripts written without spaces each character is a token, so that token bigrams stand in for words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
TOKEN = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+|\S")


def chunks(count: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK_ROWS) for start in range(0, count, CHUNK_ROWS))


def normalise(text: str) -> str:
    """The form in which two texts that differ only in case, spacing or Unicode spelling are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def group_copies(contents: Iterable[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each group of equal contents, and each row's group.

    Groups are numbered by a hash of their content: an order that is as good as random, and that does not depend on
    the order of the rows.
    """
    digests = b"".join(hashlib.blake2b(content, digest_size=8).digest() for content in contents)
    _, first_rows, groups = np.unique(np.frombuffer(digests, dtype="<u8"), return_index=True, return_inverse=True)
    return first_rows, groups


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


def centred_unit_vectors(embeddings: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A float32 copy of the chosen rows, less their mean, at unit length. Encoders share a large common direction."""
    vectors = np.empty((len(rows), embeddings.shape[1]), dtype=np.float32)
    for chunk in chunks(len(rows)):
        vectors[chunk] = embeddings[rows[chunk]]
    vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    return vectors
