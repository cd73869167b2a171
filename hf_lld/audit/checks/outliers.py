"""Stray rows: texts that are unlike all the others, whatever their label."""

from typing import NamedTuple

import numpy as np

from hf_lld.audit.checks.duplicates import Columns, joined, unit_vectors
from hf_lld.audit.checks.ngrams import SAMPLE, document_frequencies, ngrams
from hf_lld.audit.evidence.ridge import chunks
from hf_lld.features.batching import TEXTS_AT_ONCE, batches_of_texts

NEIGHBOURS = 10
# Beside the distance to the neighbours. Strays of one kind are each other's neighbours, and these still see them.
CENTRE_WEIGHT, RARITY_WEIGHT = 0.3, 0.2
# A score is 0 at the median and 1 at the ninth decile. Rarity alone has a longer tail.
FENCE, FENCE_WITHOUT_VECTORS = 2.3, 3.5
# Fewer distinct texts do not show what is usual.
MIN_TEXTS = 50


class Outliers(NamedTuple):
    scores: np.ndarray
    is_outlier: np.ndarray


def find_outliers(columns: Columns, vectors: np.ndarray | None, copies: np.ndarray) -> Outliers:
    """A higher score is stranger. `copies` numbers the distinct texts at random; each counts once."""
    _, rows, text_of_row = np.unique(copies, return_index=True, return_inverse=True)
    scores = np.zeros(len(rows))
    if len(rows) >= MIN_TEXTS and columns:
        scores += RARITY_WEIGHT * _standardised(_rarity(joined(columns), rows))
    if len(rows) >= MIN_TEXTS and vectors is not None:
        to_neighbours, to_centre = map(_standardised, _distances(vectors, rows))
        scores += to_neighbours + CENTRE_WEIGHT * to_centre
    scores = _standardised(scores)[text_of_row]
    return Outliers(scores, scores > (FENCE_WITHOUT_VECTORS if vectors is None else FENCE))


def _distances(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The mean cosine distance to the nearest texts of a sample, and the distance to its centre."""
    sample = unit_vectors(vectors, rows[:SAMPLE])
    centre, distances = sample.mean(axis=0), np.empty((2, len(rows)))
    for chunk in chunks(len(rows), TEXTS_AT_ONCE):
        some = unit_vectors(vectors, rows[chunk])
        cosines = some @ sample.T
        np.fill_diagonal(cosines[:, chunk], -1)
        cosines.partition(-NEIGHBOURS, axis=1)
        distances[0, chunk] = 1 - cosines[:, -NEIGHBOURS:].mean(axis=1)
        distances[1, chunk] = np.linalg.norm(some - centre, axis=1)
    return distances


def _rarity(texts: list[str], rows: np.ndarray) -> np.ndarray:
    """Minus the mean log of how many other texts have a text's trigrams. One without any is as rare as can be."""
    counts = document_frequencies(texts, rows)
    rarity = np.empty(len(rows))
    # A text of the sample was counted among those that have its trigrams, and any other was not.
    in_sample, beyond = np.split(np.arange(len(rows)), [SAMPLE])
    for places, log_counts in [(in_sample, np.log(counts.clip(1))), (beyond, np.log1p(counts))]:
        for batch in batches_of_texts(len(texts[row]) for row in rows[places].tolist()):
            found = ngrams(texts, rows[places[batch]])
            rarity[places[batch]] = -(found @ log_counts) / np.diff(found.indptr).clip(1)
    return rarity


def _standardised(values: np.ndarray) -> np.ndarray:
    median, decile = np.quantile(values, [0.5, 0.9])
    # Where the texts hardly differ, rounding must not make strays.
    return (values - median) / max(decile - median, 0.01 * abs(median), 1e-6)
