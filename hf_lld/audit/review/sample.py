"""Which reviews can speak for the other rows.

A fair sample was drawn blindly, so it measures rates and settles a pattern. The queue's uncertain rows were chosen
by what the audit knew beforehand. That would bias a rate, but not a model that is fitted by likelihood, so they teach
the model too. Rows that a reviewer picked by eye were chosen for their outcome, and count for themselves alone.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from hf_lld.audit.review.error_rate import StratifiedSample, Stratum
from hf_lld.audit.review.queue import FIRST_DISPUTES, MIN_SAMPLE, UNCERTAIN_PER_RANDOM, Queue
from hf_lld.labels.annotations import Picked, Reviews
from hf_lld.labels.texts import LabelledTexts

KEPT = 0
CHANGED = 1
# A sample may lack this share of its stretch of the fixed stream: rows that were skipped, or have since been deleted.
MAX_GAPS = 0.25
# If its reviews all have one outcome, the gaps may be the rows with the other. sample.js has the same rule.
MAX_ONE_SIDED_GAPS = 0.1
# A row that may have been picked as uncertain ends that stretch only as the last of so many reviews in a row.
UNBROKEN_RUN = 5


@dataclass(frozen=True)
class Sample:
    """The reviews that speak for other rows. Its length is that of the fair sample.

    Attributes:
        outcomes: An entry for each row of the fair sample, with the label `KEPT` or `CHANGED`.
        uncertain_rows: The other rows that were reviewed in the queue's order.
        classes: Each item's reviewed class if its row is of either kind, and else -1.
        all_reviews: Every review. Those of either kind now say how they were picked.
    """

    outcomes: Reviews
    uncertain_rows: np.ndarray
    classes: np.ndarray
    all_reviews: Reviews

    def __len__(self) -> int:
        return len(self.outcomes.item)

    def stratified(self, strata: np.ndarray, wrong: np.ndarray, labelled: np.ndarray) -> StratifiedSample:
        """Arrange the `labelled` rows for measuring a rate. `wrong` is each row's probability of being wrong."""
        rows = self.outcomes.item
        is_drawn = strata == Stratum.SETTLED
        # A dispute of an earlier queue that is none now was not drawn from the undisputed rows.
        is_drawn[rows] = (self.outcomes.picked != Picked.DISPUTE) | (strata[rows] != Stratum.UNDISPUTED)
        return StratifiedSample(strata[labelled], is_drawn[labelled], wrong[labelled])


def draw_sample(data: LabelledTexts, stream: Queue, groups: np.ndarray) -> Sample:
    """Sort the reviews of `data` by the fixed `stream`. `groups` has each row's distinct text."""
    reviews = data.reviews
    rows, first_entries, row_index = np.unique(data.task.row_of(reviews.item), return_index=True, return_inverse=True)
    is_changed = np.isin(np.arange(len(rows)), row_index[reviews.label != data.given[reviews.item]])
    labels = np.where(is_changed, CHANGED, KEPT)
    as_stated = Reviews(rows, labels, reviews.picked[first_entries], reviews.position[first_entries])
    may_be_uncertain = np.isin(as_stated.picked, (Picked.UNKNOWN, Picked.UNCERTAIN)) & data.is_labelled[rows]
    outcomes = placed_in(stream, as_stated, groups)
    junk = placed_in(stream, data.drops, groups).position
    is_fair = fair_sample(outcomes, np.where(data.is_labelled, KEPT, -1), junk, may_be_uncertain)

    is_uncertain = may_be_uncertain & ~is_fair
    # Rows that were skipped, or marked as junk, are not in the sample, but the reviewer has passed them.
    rows_passed = int(outcomes.position[is_fair].max(initial=np.count_nonzero(is_fair)))
    if not _follow_the_queue(is_changed[is_uncertain], rows_passed):
        is_uncertain = np.zeros_like(is_uncertain)
    speaks = (is_fair | is_uncertain)[row_index]
    picked = np.where(is_uncertain, Picked.UNCERTAIN, outcomes.picked)
    all_reviews = replace(
        reviews,
        picked=np.where(speaks, picked[row_index], reviews.picked),
        position=np.where(speaks, outcomes.position[row_index], reviews.position),
    )
    classes = np.full(data.task.items, -1)
    classes[reviews.item[speaks]] = reviews.label[speaks]
    fair_outcomes = Reviews(rows[is_fair], labels[is_fair], outcomes.picked[is_fair], outcomes.position[is_fair])
    return Sample(fair_outcomes, rows[is_uncertain], classes, all_reviews)


def _follow_the_queue(is_changed: np.ndarray, rows_passed: int) -> bool:
    """Say whether the reviews outside a fair sample, of which `is_changed` has the outcomes, came from the queue.

    A reviewer who follows the queue meets its random rows too, and keeps some labels. A list of errors does not.
    `rows_passed` says how far into the fixed stream the fair sample goes.
    """
    if not rows_passed or (len(is_changed) >= MIN_SAMPLE and is_changed.all()):
        return False
    random_rows = max(rows_passed - FIRST_DISPUTES, 0)
    return len(is_changed) <= UNCERTAIN_PER_RANDOM * (random_rows + 2) / (1 - MAX_GAPS)


def placed_in(stream: Queue, reviews: Reviews, groups: np.ndarray) -> Reviews:
    """Give each review that does not say how it was picked its text's place in the fixed stream, if it has one."""
    entries = stream.entries_of(reviews.item, groups)
    is_placed = (reviews.picked == Picked.UNKNOWN) & (entries >= 0)
    picked = reviews.picked.copy()
    position = reviews.position.copy()
    picked[is_placed] = stream.picked[entries[is_placed]]
    position[is_placed] = stream.position[entries[is_placed]]
    return replace(reviews, picked=picked, position=position)


def fair_sample(
    reviews: Reviews, given: np.ndarray, junk: ArrayLike = (), may_be_uncertain: np.ndarray | None = None
) -> np.ndarray:
    """Mark the reviews whose choice cannot have depended on their outcome. Fewer than `MIN_SAMPLE` are no sample.

    Those are the longest stretch from the start of the fixed stream with few gaps, and rows that the user says were
    drawn at random.

    Args:
        reviews: One for each reviewed row.
        given: Each row's label, or -1.
        junk: The positions of rows that are neither reviews nor gaps.
        may_be_uncertain: Marks the reviews that may have been made ahead of their turn in the stream.
    """
    is_changed = reviews.label != given[reviews.item]
    is_drawn = np.isin(reviews.picked, (Picked.RANDOM, Picked.DISPUTE, Picked.UNCERTAIN)) & (given[reviews.item] >= 0)
    is_queued = is_drawn & (reviews.position > 0)
    if may_be_uncertain is None:
        may_be_uncertain = np.zeros_like(is_queued)
    end = _end_of_stretch(reviews.position[is_queued], is_changed[is_queued], may_be_uncertain[is_queued], junk)
    sample = is_queued & (reviews.position <= end)
    is_own_draw = is_drawn & ~is_queued & (reviews.picked == Picked.RANDOM)
    # A file in which every label was changed is a list of corrections, whatever it says of itself.
    if not is_changed[is_own_draw].all():
        sample |= is_own_draw
    if np.count_nonzero(sample) < MIN_SAMPLE:
        return np.zeros_like(sample)
    return sample


def _end_of_stretch(
    positions: np.ndarray, is_changed: np.ndarray, may_be_uncertain: np.ndarray, junk: ArrayLike
) -> int:
    """Return the last reviewed position up to which the fixed stream has few gaps, or 0."""
    places, entries = np.unique(positions, return_index=True)
    reviews_so_far = np.arange(1, len(places) + 1)
    changes_so_far = is_changed[entries].cumsum()
    junk_so_far = np.searchsorted(np.setdiff1d(junk, np.append(places, 0)), places)
    gaps_so_far = places - junk_so_far - reviews_so_far
    is_one_sided = (changes_so_far == 0) | (changes_so_far == reviews_so_far)
    allowed_gaps = (places - junk_so_far) * np.where(is_one_sided, MAX_ONE_SIDED_GAPS, MAX_GAPS)
    # Uncertain rows lie scattered beyond the reviewer's place in the stream, and must not draw the end out to them.
    run_lengths = reviews_so_far - np.searchsorted(gaps_so_far, gaps_so_far)
    may_end = ~may_be_uncertain[entries] | (places <= FIRST_DISPUTES) | (run_lengths >= UNBROKEN_RUN)
    return int(places[may_end & (gaps_so_far <= allowed_gaps)].max(initial=0))
