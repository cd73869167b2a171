"""Near-duplicates. Locality-sensitive hashing proposes pairs, so the time is linear, and each pair is then measured.

Each row gets a signature of a few bytes, of which similar rows share many: a MinHash of its text's trigrams, or a
SimHash of its vector.
"""

from collections.abc import Callable, Sequence
from functools import partial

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
LONG_NGRAM = 6
MIN_LONG_JACCARD = 0.5
# Vectors are near-copies within this share of the median cosine distance to the nearest one, as in cleanlab.
MAX_DISTANCE = 0.13
# That median is taken over this many vectors.
SAMPLED_VECTORS = 512
# A trigram is boilerplate if over half of the texts have it, and over this many.
MIN_BOILERPLATE_TEXTS = 20
SIGNATURE_BYTES = 32
KEY_BYTES = 8
# A MinHash is cut down to a byte by its remainder after dividing by this prime.
LARGEST_PRIME_BYTE = 251
# Pairs whose signatures share fewer bytes are not worth measuring.
MIN_TEXT_BYTES = 18
MIN_VECTOR_BYTES = 4
# A row is compared with those at these offsets from its own place in a sorted list.
OFFSETS = np.arange(-2, 3)

Columns = Sequence[Sequence[str]]


def duplicate_groups(columns: Columns, vectors: np.ndarray | None = None) -> np.ndarray:
    """Return for each row the first row of its group of copies and near-copies, which may be the row itself.

    Rows are compared by their text `columns`, and by any `vectors`.
    """
    if not columns and vectors is not None:
        first_rows, groups, _ = find_copies(vectors)
    else:
        first_rows, groups, _ = find_copies(joined(columns))
    rows = len(groups)
    links = [np.stack([np.arange(rows), first_rows[groups]])]
    if columns:
        text_pairs, _ = similar_texts(columns, first_rows, first_rows)
        links.append(text_pairs)
    # One vector for several texts hardly moves when the shortest of them is another, so it cannot show copies.
    if vectors is not None and len(columns) <= 1 and len(first_rows) > 2:
        links.append(_similar_vectors(vectors, first_rows))
    return _first_of_component(np.hstack(links), rows)


def _first_of_component(links: np.ndarray, rows: int) -> np.ndarray:
    """Return for each row the first row that the `links`, `(2, pairs)`, connect it with, directly or through others."""
    graph = sparse.coo_array((np.ones(links.shape[1], dtype=bool), tuple(links)), shape=(rows, rows))
    _, components = connected_components(graph, directed=False)
    _, first_rows = np.unique(components, return_index=True)
    return first_rows[components]


def joined(columns: Columns) -> list[str]:
    """Return one text for each row, with each column's part on a line of its own."""
    return ["\n".join(parts) for parts in zip(*columns, strict=True)]


def similar_texts(columns: Columns, rows: np.ndarray, pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find near-copies of some rows' texts, ignoring the boilerplate that most texts have.

    Args:
        columns: The texts of all rows.
        rows: The rows whose near-copies are sought.
        pool: The rows among which they are sought, in a random order.

    Returns:
        The pairs of one of the `rows` and its near-copy, `(2, pairs)`, and the Jaccard index of each pair's trigrams.
    """
    most_texts = max(min(len(pool), SAMPLE) / 2, MIN_BOILERPLATE_TEXTS)
    is_distinctive = [document_frequencies(texts, pool) <= most_texts for texts in columns]
    trigrams_of = partial(_distinctive_trigrams, columns, is_distinctive)

    lengths = np.sum([[len(text) for text in texts] for texts in columns], axis=0)
    signatures = np.zeros((len(lengths), SIGNATURE_BYTES), dtype=np.uint8)
    wanted = np.union1d(rows, pool)
    for batch in batches_of_texts(lengths[wanted].tolist()):
        signatures[wanted[batch]] = _min_hashes(trigrams_of(wanted[batch]))
    pairs = _candidate_pairs(signatures, rows, pool, MIN_TEXT_BYTES)

    jaccard = _jaccard(pairs, lengths, trigrams_of)
    is_similar = jaccard >= MIN_JACCARD
    pairs = pairs[:, is_similar]
    jaccard = jaccard[is_similar]
    is_in_order = _jaccard(pairs, lengths, partial(_long_ngrams, columns)) >= MIN_LONG_JACCARD
    return pairs[:, is_in_order], jaccard[is_in_order]


def _distinctive_trigrams(
    columns: Columns, is_distinctive: list[np.ndarray], rows: np.ndarray
) -> list[sparse.csr_array]:
    """Return some rows' sets of trigrams in each column, keeping only those that `is_distinctive` marks for it."""
    sets_by_column = []
    for texts, is_kept in zip(columns, is_distinctive, strict=True):
        sets = ngrams(texts, rows)
        sets.data = is_kept[sets.indices]
        sets.eliminate_zeros()
        sets_by_column.append(sets)
    return sets_by_column


def _long_ngrams(columns: Columns, rows: np.ndarray) -> list[sparse.csr_array]:
    """Return some rows' sets of `LONG_NGRAM` consecutive characters in each column."""
    return [ngrams(texts, rows, LONG_NGRAM) for texts in columns]


def _jaccard(
    pairs: np.ndarray, lengths: np.ndarray, sets_of: Callable[[np.ndarray], list[sparse.csr_array]]
) -> np.ndarray:
    """Return the Jaccard index of each pair of rows, in the column where it is lowest.

    A column that is empty in both rows does not count. A pair that shares nothing in any column gets 0.

    Args:
        pairs: `(2, pairs)` of rows.
        lengths: Each row's number of characters, by which the work is batched.
        sets_of: Gives some rows' sets of n-grams in each column.
    """
    jaccard = np.empty(pairs.shape[1])
    for batch in batches_of_texts(lengths[pairs].max(axis=0).tolist()):
        sides = list(zip(sets_of(pairs[0, batch]), sets_of(pairs[1, batch]), strict=True))
        # For sparse arrays of booleans, the product is the intersection and the sum is the union.
        in_both = np.array([_set_sizes(left * right) for left, right in sides])
        in_either = np.array([_set_sizes(left + right) for left, right in sides])
        by_column = np.where(in_either > 0, in_both / in_either.clip(1), 1)
        jaccard[batch] = np.where(in_both.any(axis=0), by_column.min(axis=0), 0)
    return jaccard


def _set_sizes(sets: sparse.csr_array) -> np.ndarray:
    """Count the entries in each row."""
    return np.diff(sets.indptr)


def _min_hashes(sets_by_column: list[sparse.csr_array]) -> np.ndarray:
    """Return each row's MinHash signature, in which two rows share a byte about as often as their Jaccard index.

    With several columns, the bytes are made from each in turn.
    """
    signatures = np.zeros((sets_by_column[0].shape[0], SIGNATURE_BYTES), dtype=np.uint8)
    # Multiplying by an odd number permutes the 32-bit integers, so each multiplier is a hash function.
    multipliers = np.random.default_rng(0).integers(2**32, size=SIGNATURE_BYTES, dtype=np.uint32) | 1
    for byte, multiplier in enumerate(multipliers):
        sets = sets_by_column[byte % len(sets_by_column)]
        filled = np.flatnonzero(_set_sizes(sets))
        least = np.minimum.reduceat(sets.indices.astype(np.uint32) * multiplier, sets.indptr[filled])
        signatures[filled, byte] = least % LARGEST_PRIME_BYTE
    return signatures


def _similar_vectors(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the pairs of these rows, `(2, pairs)`, whose vectors are far closer than nearest neighbours mostly are."""
    sample = unit_vectors(vectors, rows[:SAMPLED_VECTORS])
    signatures = _sim_hashes(vectors, rows, centre=sample.mean(axis=0))
    pairs = _candidate_pairs(signatures, rows, rows, MIN_VECTOR_BYTES)
    least_cosine = 1 - MAX_DISTANCE * np.median(1 - _nearest_cosines(sample, vectors, rows))
    is_close = np.empty(pairs.shape[1], dtype=bool)
    for chunk in chunks(len(is_close)):
        left, right = pairs[:, chunk]
        is_close[chunk] = np.vecdot(unit_vectors(vectors, left), unit_vectors(vectors, right)) >= least_cosine
    return pairs[:, is_close]


def _sim_hashes(vectors: np.ndarray, rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return a SimHash signature for each vector, or zeros for one that is not among the `rows`.

    Each bit says on which side of a random plane through the `centre` the vector lies.
    """
    planes = np.random.default_rng(0).standard_normal((vectors.shape[1], 8 * SIGNATURE_BYTES), dtype=np.float32)
    signatures = np.zeros((len(vectors), SIGNATURE_BYTES), dtype=np.uint8)
    for chunk in chunks(len(rows)):
        centred = unit_vectors(vectors, rows[chunk]) - centre
        signatures[rows[chunk]] = np.packbits(centred @ planes > 0, axis=1)
    return signatures


def _nearest_cosines(sample: np.ndarray, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return each cosine from the `sample`, the unit vectors of the first `rows`, to the nearest other of the rows."""
    nearest = np.full(len(sample), -1.0)
    for chunk in chunks(len(rows)):
        cosines = sample @ unit_vectors(vectors, rows[chunk]).T
        if chunk.start == 0:
            # No vector is its own neighbour.
            np.fill_diagonal(cosines, -1)
        nearest = np.maximum(nearest, cosines.max(axis=1))
    return nearest


def unit_vectors(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a float32 copy of some rows' vectors, at unit length."""
    return unit(vectors[rows].astype(np.float32, copy=False))


def _candidate_pairs(signatures: np.ndarray, rows: np.ndarray, pool: np.ndarray, least_bytes: int) -> np.ndarray:
    """Pair each of the `rows` with a few rows of the `pool` whose signatures share `least_bytes` or more with its own.

    This is an LSH forest. The pool is sorted by several stretches of the signature in turn, and a row is compared only
    with those next to its own place in each order. Returns `(2, pairs)`.
    """
    # For each offset, these hold the likest row that was met there so far, and the bytes that it shares.
    best_rows = np.zeros((len(OFFSETS), len(rows)), dtype=np.int64)
    best_bytes = np.zeros_like(best_rows)
    own_signatures = signatures[rows]
    for start in range(0, SIGNATURE_BYTES, 2):
        keys = _sort_keys(signatures, start)
        sorted_pool = pool[np.argsort(keys[pool], kind="stable")]
        places = np.searchsorted(keys[sorted_pool], keys[rows])
        for slot, offset in enumerate(OFFSETS):
            others = sorted_pool.take(places + offset, mode="clip")
            # This counts the equal bytes several times as fast as `count_nonzero`, which would widen them.
            shared_bytes = (signatures[others] == own_signatures).sum(axis=1, dtype=np.uint8)
            is_better = (shared_bytes > best_bytes[slot]) & (others != rows)
            best_rows[slot, is_better] = others[is_better]
            best_bytes[slot, is_better] = shared_bytes[is_better]
    slots, positions = np.nonzero(best_bytes >= least_bytes)
    return np.unique(np.stack([rows[positions], best_rows[slots, positions]]), axis=1)


def _sort_keys(signatures: np.ndarray, start: int) -> np.ndarray:
    """Read `KEY_BYTES` of each signature as one integer, from the byte `start` on, wrapping round at the end."""
    stretch = signatures.take(range(start, start + KEY_BYTES), axis=1, mode="wrap")
    return stretch.view(">u8")[:, 0].astype(np.uint64)
