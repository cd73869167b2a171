"""Texts as their character n-grams, which a typo or an added word hardly changes, in any script."""

from collections.abc import Sequence

import numpy as np
import regex
from scipy import sparse

from hf_lld.features.batching import batches_of_texts
from hf_lld.labels.copies import normalise

HASH_BITS = 20
# Enough distinct texts to tell what is usual.
SAMPLE = 4_096
_PUNCTUATION = regex.compile(r"\p{P}+")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def ngrams(texts: Sequence[str], rows: np.ndarray, length: int = 3) -> sparse.csr_array:
    """Marks the hashed n-grams that each of some rows has, whatever its case, spacing and punctuation.

    It takes some 50 bytes for each character, so the rows should be one of `batches_of_texts`.
    """
    plain = [f" {normalise(_PUNCTUATION.sub(' ', texts[row]))} " for row in rows.tolist()]
    codes = np.frombuffer("".join([*plain, " " * length]).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    text_of = np.repeat(np.arange(len(plain) + 1), [*map(len, plain), length])
    starts = np.flatnonzero(text_of[:-length] == text_of[length - 1 : -1])
    hashes = np.zeros(len(starts), dtype=np.uint64)
    for offset in range(length):
        hashes = (hashes + codes[starts + offset]) * _MULTIPLIER
    places = text_of[starts], (hashes >> (64 - HASH_BITS)).astype(np.int32)
    return sparse.csr_array((np.ones(len(starts), dtype=bool), places), shape=(len(plain), 2**HASH_BITS))


def document_frequencies(texts: Sequence[str], rows: np.ndarray) -> np.ndarray:
    """How many of the first `SAMPLE` rows have each trigram."""
    sample = rows[:SAMPLE]
    counts = np.zeros(2**HASH_BITS, dtype=np.int64)
    for batch in batches_of_texts(len(texts[row]) for row in sample.tolist()):
        counts += np.bincount(ngrams(texts, sample[batch]).indices, minlength=2**HASH_BITS)
    return counts
