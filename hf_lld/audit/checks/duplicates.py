"""Near-duplicates. Locality-sensitive hashing proposes pairs, so the time is linear, and each is then measured."""

from collections.abc import Callable, Sequence
from operator import add, mul

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hf_lld.audit.checks.ngrams import SAMPLE, document_frequencies, ngrams
from hf_lld.audit.evidence.ridge import chunks
from hf_lld.audit.evidence.space import unit
from hf_lld.features.batching import batches_of_texts
from hf_lld.labels.copies import find_copies

# Texts are near-copies from this Jaccard index of their trigrams, in each column.
MIN_JACCARD = 0.8
# Longer n-grams must overlap too, or the same few words in another order would pass.
LONG_NGRAM, MIN_LONG_JACCARD = 6, 0.5
# Vectors are near-copies within this share of the median cosine distance to the nearest one, as in cleanlab.
MAX_DISTANCE = 0.13
# A trigram is boilerplate if over half of the texts have it, and over this many.
MIN_BOILERPLATE_TEXTS = 20
SIGNATURE_BYTES, KEY_BYTES = 32, 8
# Pairs whose signatures share fewer bytes are not worth measuring.
MIN_TEXT_BYTES, MIN_VECTOR_BYTES = 18, 4
NEARBY = np.arange(-2, 3)[:, None]
Columns = Sequence[Sequence[str]]


def duplicate_groups(columns: Columns, vectors: np.ndarray | None = None) -> np.ndarray:
    """For each row, the first row of its group of copies and near-copies, which may be itself."""
    first_rows, groups, _ = find_copies(joined(columns) if columns or vectors is None else vectors)
    links = [np.stack([np.arange(len(groups)), first_rows[groups]])]
    if columns:
        links.append(similar_texts(columns, first_rows, first_rows)[0])
    # One vector for two texts hardly moves when the shorter is another.
    if vectors is not None and len(columns) < 2 < len(first_rows):
        links.append(_similar_vectors(vectors, first_rows))
    pairs = np.hstack(links)
    graph = sparse.coo_array((np.ones(pairs.shape[1], dtype=bool), tuple(pairs)), shape=(len(groups),) * 2)
    components = connected_components(graph, directed=False)[1]
    return np.unique(components, return_index=True)[1][components]


def joined(columns: Columns) -> list[str]:
    return list(map("\n".join, zip(*columns, strict=True)))


def similar_texts(columns: Columns, rows: np.ndarray, pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`(2, pairs)`: some rows and their near-copies in a pool, which is in a random order; and their Jaccard index."""
    common = max(min(len(pool), SAMPLE) / 2, MIN_BOILERPLATE_TEXTS)
    telling = [document_frequencies(texts, pool) <= common for texts in columns]

    def sets(some: np.ndarray) -> list[sparse.csr_array]:
        found = [ngrams(texts, some) for texts in columns]
        for each, is_telling in zip(found, telling, strict=True):
            each.data = is_telling[each.indices]
            each.eliminate_zeros()
        return found

    def long_sets(some: np.ndarray) -> list[sparse.csr_array]:
        return [ngrams(texts, some, LONG_NGRAM) for texts in columns]

    lengths = np.sum([list(map(len, texts)) for texts in columns], axis=0)
    signatures = np.zeros((len(lengths), SIGNATURE_BYTES), dtype=np.uint8)
    wanted = np.union1d(rows, pool)
    for chunk in batches_of_texts(lengths[wanted].tolist()):
        signatures[wanted[chunk]] = _min_hashes(sets(wanted[chunk]))
    pairs = _candidates(signatures, rows, pool, MIN_TEXT_BYTES)
    jaccard = _jaccard(pairs, lengths, sets)
    pairs, jaccard = pairs[:, jaccard >= MIN_JACCARD], jaccard[jaccard >= MIN_JACCARD]
    is_in_order = _jaccard(pairs, lengths, long_sets) >= MIN_LONG_JACCARD
    return pairs[:, is_in_order], jaccard[is_in_order]


def _jaccard(
    pairs: np.ndarray, lengths: np.ndarray, sets: Callable[[np.ndarray], list[sparse.csr_array]]
) -> np.ndarray:
    """The least over the columns. One that is empty in both rows does not count, unless all are."""
    jaccard = np.empty(pairs.shape[1])
    for chunk in batches_of_texts(lengths[pairs].max(axis=0).tolist()):
        sides = list(zip(sets(pairs[0, chunk]), sets(pairs[1, chunk]), strict=True))
        shared, either = (np.array([np.diff(join(*two).indptr) for two in sides]) for join in (mul, add))
        jaccard[chunk] = np.where(either, shared / either.clip(1), 1).min(axis=0) * shared.any(axis=0)
    return jaccard


def _min_hashes(columns: list[sparse.csr_array]) -> np.ndarray:
    """MinHash: two sets share a byte about as often as their Jaccard index. The columns take turns."""
    signatures = np.zeros((columns[0].shape[0], SIGNATURE_BYTES), dtype=np.uint8)
    for byte, multiplier in enumerate(np.random.default_rng(0).integers(2**32, size=SIGNATURE_BYTES, dtype=np.uint32)):
        sets = columns[byte % len(columns)]
        filled = np.flatnonzero(np.diff(sets.indptr))
        least = np.minimum.reduceat(sets.indices.astype(np.uint32) * (multiplier | 1), sets.indptr[filled])
        signatures[filled, byte] = least % 251
    return signatures


def _similar_vectors(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`(2, pairs)`, by SimHash: a bit says on which side of a random plane through their mean a vector lies."""
    sample = unit_vectors(vectors, rows[:512])
    planes = np.random.default_rng(0).standard_normal((vectors.shape[1], 8 * SIGNATURE_BYTES), dtype=np.float32)
    signatures, nearest = np.zeros((len(vectors), SIGNATURE_BYTES), dtype=np.uint8), np.full(len(sample), -1.0)
    for chunk in chunks(len(rows)):
        some = unit_vectors(vectors, rows[chunk])
        signatures[rows[chunk]] = np.packbits((some - sample.mean(axis=0)) @ planes > 0, axis=1)
        cosines = sample @ some.T
        if not chunk.start:
            np.fill_diagonal(cosines, -1)
        nearest = np.maximum(nearest, cosines.max(axis=1))
    pairs, least = _candidates(signatures, rows, rows, MIN_VECTOR_BYTES), 1 - MAX_DISTANCE * np.median(1 - nearest)
    is_close = np.empty(pairs.shape[1], dtype=bool)
    for chunk in chunks(len(is_close)):
        is_close[chunk] = np.vecdot(*(unit_vectors(vectors, side) for side in pairs[:, chunk])) >= least
    return pairs[:, is_close]


def unit_vectors(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return unit(vectors[rows].astype(np.float32, copy=False))


def _candidates(signatures: np.ndarray, rows: np.ndarray, pool: np.ndarray, least_bytes: int) -> np.ndarray:
    """An LSH forest: sort the pool by several stretches of the signature, and keep the likest that lie nearby."""
    best, shared = np.zeros((2, len(NEARBY), len(rows)), dtype=np.int64)
    own = signatures[rows]
    for start in range(0, SIGNATURE_BYTES, 2):
        keys = signatures.take(range(start, start + KEY_BYTES), axis=1, mode="wrap").view(">u8")[:, 0].astype(np.uint64)
        ranked = pool[np.argsort(keys[pool], kind="stable")]
        for place, others in enumerate(ranked.take(np.searchsorted(keys[ranked], keys[rows]) + NEARBY, mode="clip")):
            equal = (signatures[others] == own).sum(axis=1, dtype=np.uint8) * (others != rows)
            best[place], shared[place] = np.where(equal > shared[place], others, best[place]), equal.clip(shared[place])
    is_like = shared >= least_bytes
    return np.unique(np.stack([rows[is_like.nonzero()[1]], best[is_like]]), axis=1)
