"""Outliers, which the summary calls stray rows: texts that are unlike all the others, whatever their label."""

from typing import NamedTuple

import numpy as np

from hf_lld.audit.checks.duplicates import Columns, joined, unit_vectors
from hf_lld.audit.checks.ngrams import SAMPLE, document_frequencies, ngrams
from hf_lld.audit.evidence.ridge import chunks
from hf_lld.features.batching import TEXTS_AT_ONCE, batches_of_texts

NEIGHBOURS = 10
# Outliers of one kind are each other's nearest neighbours. The distance to the centre and the rarity of the trigrams
# still show them, and have these weights beside the distance to the neighbours.
CENTRE_WEIGHT = 0.3
RARITY_WEIGHT = 0.2
# A score is 0 at the median and 1 at the ninth decile, and an outlier's is beyond the fence.
FENCE = 2.3
# Rarity alone has a longer tail.
FENCE_WITHOUT_VECTORS = 3.5
# Fewer distinct texts do not show what is usual.
MIN_TEXTS = 50


class Outliers(NamedTuple):
    """A score for each row, which is higher for a stranger text, and whether it is high enough for an outlier."""

    scores: np.ndarray
    is_outlier: np.ndarray


def find_outliers(columns: Columns, vectors: np.ndarray | None, copies: np.ndarray) -> Outliers:
    """Score how unlike the others each row is, by its rare trigrams and by the distance of its vector from theirs.

    Args:
        columns: The texts, if there are any.
        vectors: A vector for each row, if there are any.
        copies: Each row's distinct text, in a random order. Each of those counts once.
    """
    _, rows, text_of_row = np.unique(copies, return_index=True, return_inverse=True)
    scores = np.zeros(len(rows))
    if len(rows) >= MIN_TEXTS and columns:
        scores += RARITY_WEIGHT * _standardised(_rarity(joined(columns), rows))
    if len(rows) >= MIN_TEXTS and vectors is not None:
        to_neighbours, to_centre = _distances(vectors, rows)
        scores += _standardised(to_neighbours) + CENTRE_WEIGHT * _standardised(to_centre)
    scores = _standardised(scores)[text_of_row]
    fence = FENCE_WITHOUT_VECTORS if vectors is None else FENCE
    return Outliers(scores, scores > fence)


def _distances(vectors: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's mean cosine distance to its nearest neighbours in a sample, and its distance to its centre.

    The sample is the first of the `rows`, which are in a random order.
    """
    sample = unit_vectors(vectors, rows[:SAMPLE])
    centre = sample.mean(axis=0)
    to_neighbours = np.empty(len(rows))
    to_centre = np.empty(len(rows))
    for chunk in chunks(len(rows), TEXTS_AT_ONCE):
        own = unit_vectors(vectors, rows[chunk])
        cosines = own @ sample.T
        # A row that is in the sample is not its own neighbour.
        np.fill_diagonal(cosines[:, chunk], -1)
        cosines.partition(-NEIGHBOURS, axis=1)
        to_neighbours[chunk] = 1 - cosines[:, -NEIGHBOURS:].mean(axis=1)
        to_centre[chunk] = np.linalg.norm(own - centre, axis=1)
    return to_neighbours, to_centre


def _rarity(texts: list[str], rows: np.ndarray) -> np.ndarray:
    """Score how rare each row's trigrams are: minus their mean of log(1 + the other sampled texts that have it).

    The highest score is 0, which a text without any trigram gets too.
    """
    counts = document_frequencies(texts, rows)
    # A text of the sample was counted among those that have its trigrams, and any other was not.
    in_sample = _mean_over_trigrams(np.log(counts.clip(1)), texts, rows[:SAMPLE])
    beyond_sample = _mean_over_trigrams(np.log1p(counts), texts, rows[SAMPLE:])
    return -np.concatenate([in_sample, beyond_sample])


def _mean_over_trigrams(values: np.ndarray, texts: list[str], rows: np.ndarray) -> np.ndarray:
    """Average `values`, which has one for each hash of a trigram, over the trigrams of each row's text."""
    means = np.empty(len(rows))
    for batch in batches_of_texts(len(texts[row]) for row in rows.tolist()):
        trigrams = ngrams(texts, rows[batch])
        means[batch] = (trigrams @ values) / np.diff(trigrams.indptr).clip(1)
    return means


def _standardised(values: np.ndarray) -> np.ndarray:
    """Shift and scale the values so that their median is 0 and their ninth decile is 1."""
    median, decile = np.quantile(values, [0.5, 0.9])
    # Where the texts hardly differ, rounding must not make outliers.
    return (values - median) / max(decile - median, 0.01 * abs(median), 1e-6)
