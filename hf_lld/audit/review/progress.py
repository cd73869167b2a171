"""The answer to "may I stop?": how many labels are right by now, and what more reviews would add."""

from typing import NamedTuple

import numpy as np

from hf_lld.audit.estimators.estimator import Estimate, Estimator
from hf_lld.audit.review.queue import Queue
from hf_lld.audit.review.sample import Sample
from hf_lld.labels.texts import LabelledTexts

NEXT_REVIEWS = 50


class Progress(NamedTuple):
    """Shares of the labelled rows.

    Attributes:
        right: Those whose label is right once the table is cleaned, as a fair sample measures it.
        low: The bottom of its 95% interval.
        high: The top.
        next_gain: Those that the next `NEXT_REVIEWS` of the queue are expected to mend by themselves.
    """

    right: float
    low: float
    high: float
    next_gain: float


def expected_gains(estimate: Estimate, cleaned: np.ndarray, data: LabelledTexts, copies: np.ndarray) -> np.ndarray:
    """Return how many wrong labels a review of each row is expected to mend, with those of its exact `copies`.

    `cleaned` has the class that each item has once the table is cleaned.
    """
    wrong_items = 1 - estimate.ranking_probs[np.arange(len(cleaned)), cleaned].astype(float)
    wrong_rows = np.where(data.is_labelled, data.task.row_scores(wrong_items.clip(0, 1)), 0)
    return np.bincount(copies, wrong_rows)[copies]


def measure_progress(
    sample: Sample,
    estimator: Estimator,
    estimate: Estimate,
    strata: np.ndarray,
    data: LabelledTexts,
    queue: Queue,
    gains: np.ndarray,
) -> Progress:
    """Measure how often the suggestions miss, and take off the misses that the reviews have mended.

    A reviewed row counts as missed if the suggestion that had not seen its review was wrong.

    Args:
        sample: The reviews that speak for other rows.
        estimator: What made the estimate.
        estimate: The posterior after those reviews, before their own rows were made certain.
        strata: Each row's `Stratum`.
        data: The rows and all their reviews.
        queue: What is still to review.
        gains: From `expected_gains`.
    """
    blind_suggestions = estimate.left_out
    if blind_suggestions is None:
        blind_suggestions = estimator.suggested(estimator.estimate.probabilities)
    expected_misses = 1 - estimate.probabilities.max(axis=1)
    missed = data.task.row_scores(np.where(data.reviewed >= 0, data.reviewed != blind_suggestions, expected_misses))
    labelled = np.flatnonzero(data.is_labelled)
    rate = sample.stratified(strata, missed, labelled).error_rate()
    is_mended = data.is_labelled & data.is_reviewed
    mended = missed[is_mended].sum() / len(labelled)
    unreviewed = 1 - np.count_nonzero(is_mended) / len(labelled)
    right, high, low = 1 - np.clip(np.array([rate.estimate, rate.low, rate.high]) - mended, 0, unreviewed)
    next_gain = gains[queue.item[:NEXT_REVIEWS]].sum() / len(labelled)
    # A small sample may meet no miss at all, and the labels that the queue is about to mend are not right yet.
    right = max(min(right, 1 - next_gain), low)
    return Progress(float(right), float(low), float(high), float(next_gain))
