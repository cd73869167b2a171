"""Texts as their character n-grams, which a typo or an added word hardly changes, in any script."""

from collections.abc import Sequence

import numpy as np
import regex
from scipy import sparse

from hf_lld.features.batching import batches_of_texts
from hf_lld.labels.copies import normalise

HASH_BITS = 20
# This many distinct texts are enough to tell what is usual.
SAMPLE = 4_096
_PUNCTUATION = regex.compile(r"\p{P}+")
# This is the constant of Fibonacci hashing, which mixes best into the top bits.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def ngrams(texts: Sequence[str], rows: np.ndarray, length: int = 3) -> sparse.csr_array:
    """Mark the character n-grams that each of some rows has, whatever its case, spacing and punctuation.

    It takes some 50 bytes for each character, so the rows should be one of `batches_of_texts`.

    Returns:
        Booleans, with a row for each of the `rows` and a column for each hash of an n-gram.
    """
    plain = [f" {normalise(_PUNCTUATION.sub(' ', texts[row]))} " for row in rows.tolist()]
    # All texts are hashed at once, as one array of code points. Padding at its end counts as one more text.
    padded = [*plain, " " * length]
    code_points = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    text_of_character = np.repeat(np.arange(len(padded)), [len(text) for text in padded])
    # An n-gram starts wherever its first and last characters are in the same text.
    starts = np.flatnonzero(text_of_character[:-length] == text_of_character[length - 1 : -1])

    hashes = np.zeros(len(starts), dtype=np.uint64)
    for offset in range(length):
        hashes = (hashes + code_points[starts + offset]) * _MULTIPLIER
    columns = (hashes >> (64 - HASH_BITS)).astype(np.int32)
    marks = np.ones(len(starts), dtype=bool)
    return sparse.csr_array((marks, (text_of_character[starts], columns)), shape=(len(plain), 2**HASH_BITS))


def document_frequencies(texts: Sequence[str], rows: np.ndarray) -> np.ndarray:
    """Count, for each hash of a trigram, how many of the first `SAMPLE` of the `rows` have it."""
    sample = rows[:SAMPLE]
    counts = np.zeros(2**HASH_BITS, dtype=np.int64)
    for batch in batches_of_texts(len(texts[row]) for row in sample.tolist()):
        counts += np.bincount(ngrams(texts, sample[batch]).indices, minlength=2**HASH_BITS)
    return counts
