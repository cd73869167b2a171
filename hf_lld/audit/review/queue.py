"""Which rows to review, in what order, and which reviews can speak for the other rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from hf_lld.audit.review.error_rate import Stratum
from hf_lld.labels.annotations import Picked, Reviews

QUEUE_LENGTH = 1_000
FIRST_DISPUTES = 30
MIN_SAMPLE = 10
# A sample may lack this share of its stretch of the queue: rows that were skipped, or have since been deleted.
MAX_GAPS = 0.25
# If its reviews all have one outcome, the gaps may be the rows with the other. sample.js has the same rule.
MAX_ONE_SIDED_GAPS = 0.1
# Unlabelled rows take their share of the queue, up to this.
MOST_UNLABELLED = 0.75
# They are drawn from this least certain share of them.
UNCERTAIN_SHARE = 0.3


@dataclass(frozen=True)
class Queue:
    """Arrays with an entry for each row that is to be reviewed, in order.

    Attributes:
        item: The row.
        picked: How it was `Picked`.
        position: Its place, from 1, in the whole queue, which includes the rows that were reviewed already.
            It is 0 for an unlabelled row, which is no part of a sample.
    """

    item: np.ndarray
    picked: np.ndarray
    position: np.ndarray

    def select(self, entries: np.ndarray) -> "Queue":
        """Return some of the entries, in the order given."""
        return Queue(self.item[entries], self.picked[entries], self.position[entries])

    def still_open(self, groups: np.ndarray, decided: np.ndarray) -> "Queue":
        """Return the first entries whose text is not that of a `decided` row."""
        is_open = ~np.isin(groups[self.item], groups[decided])
        return self.select(np.flatnonzero(is_open)[:QUEUE_LENGTH])

    def with_unlabelled(self, rows: np.ndarray, margins: np.ndarray, groups: np.ndarray) -> "Queue":
        """Mix unlabelled `rows` in after the first disputes, by uncertainty sampling.

        Those with the least `margins` between their two likeliest classes come first. Among them the order is
        random, which keeps them varied. `groups` has each row's distinct text.
        """
        distinct = np.unique(groups[rows], return_index=True)[1]
        is_sure = margins[distinct] > np.quantile(margins[distinct], UNCERTAIN_SHARE)
        added = rows[distinct[np.argsort(is_sure, kind="stable")]]
        joined = Queue(
            item=np.append(self.item, added),
            picked=np.append(self.picked, np.full(len(added), Picked.UNLABELLED)),
            position=np.append(self.position, np.zeros_like(added)),
        )
        # Each entry gets a time. Labelled rows come one a unit, and the others as often as gives them their share.
        share = min(len(rows) / len(groups), MOST_UNLABELLED)
        opening = np.count_nonzero(self.picked[:FIRST_DISPUTES] == Picked.DISPUTE)
        times = np.append(self.position - opening, (np.arange(len(added)) + 0.5) * (1 - share) / share)
        return joined.select(np.argsort(times, kind="stable"))


def review_queue(labelled: np.ndarray, strata: np.ndarray, groups: np.ndarray, reviewed_count: int = 0) -> Queue:
    """Draw the rows to review: first those that settle any pattern, then disputes, then also random rows.

    Reviews never change the order, and nor does the order of the rows.

    Args:
        labelled: The rows that have a label.
        strata: Each row's `Stratum`.
        groups: Each row's distinct text. Their order is random, and a text is queued once.
        reviewed_count: How many rows have been reviewed. The queue goes on beyond them.
    """
    labelled = labelled[strata[labelled] != Stratum.SETTLED]
    shuffled = labelled[np.unique(groups[labelled], return_index=True)[1]]
    # Disputes are taken from the other end, so that they do not use up those among the random rows.
    backwards = shuffled[::-1]
    pattern_rows = backwards[strata[backwards] == Stratum.PATTERN]
    disputes = iter(backwards[strata[backwards] > Stratum.UNDISPUTED])
    random_rows = iter(shuffled)
    picks = dict.fromkeys(pattern_rows[:MIN_SAMPLE], Picked.DISPUTE)

    def pick_from(rows: Iterator[np.int64], picked: Picked) -> bool:
        """Queue the next of these rows that is not queued yet, and say whether there was one."""
        for row in rows:
            if row not in picks:
                picks[row] = picked
                return True
        return False

    while len(picks) < min(QUEUE_LENGTH + reviewed_count, len(shuffled)):
        dispute_is_due = len(picks) < FIRST_DISPUTES or len(picks) % 2 == 1
        if not (dispute_is_due and pick_from(disputes, Picked.DISPUTE)):
            pick_from(random_rows, Picked.RANDOM)
    return Queue(np.fromiter(picks, np.int64), np.fromiter(picks.values(), np.int64), np.arange(1, len(picks) + 1))


def placed_in(queue: Queue, reviews: Reviews, groups: np.ndarray) -> Reviews:
    """Give each review that does not say how it was picked its text's place in the queue, if it has one."""
    if not len(queue.item):
        return reviews
    entry_of_text = np.full(groups.max() + 1, -1)
    entry_of_text[groups[queue.item]] = np.arange(len(queue.item))
    entries = entry_of_text[groups[reviews.item]]
    is_placed = (reviews.picked == Picked.UNKNOWN) & (entries >= 0)
    return replace(
        reviews,
        picked=np.where(is_placed, queue.picked[entries], reviews.picked),
        position=np.where(is_placed, queue.position[entries], reviews.position),
    )


def fair_sample(reviews: Reviews, given: np.ndarray, junk: ArrayLike = ()) -> np.ndarray:
    """Mark the reviews whose choice cannot have depended on their outcome. Fewer than `MIN_SAMPLE` are no sample.

    Those are the longest stretch from the start of the queue with few gaps, and rows that the user says were drawn at
    random. `junk` has the positions of rows that are neither reviews nor gaps.
    """
    is_changed = reviews.label != given[reviews.item]
    is_drawn = np.isin(reviews.picked, (Picked.RANDOM, Picked.DISPUTE)) & (given[reviews.item] >= 0)
    is_queued = is_drawn & (reviews.position > 0)
    end = _end_of_stretch(reviews.position[is_queued], is_changed[is_queued], junk)
    sample = is_queued & (reviews.position <= end)
    is_own_draw = is_drawn & ~is_queued & (reviews.picked == Picked.RANDOM)
    # A file in which every label was changed is a list of corrections, whatever it says of itself.
    if not is_changed[is_own_draw].all():
        sample |= is_own_draw
    if np.count_nonzero(sample) < MIN_SAMPLE:
        return np.zeros_like(sample)
    return sample


def _end_of_stretch(positions: np.ndarray, is_changed: np.ndarray, junk: ArrayLike) -> int:
    """Return the last reviewed position up to which the queue has few gaps, or 0."""
    places, entries = np.unique(positions, return_index=True)
    reviews_so_far = np.arange(1, len(places) + 1)
    changes_so_far = is_changed[entries].cumsum()
    junk_so_far = np.searchsorted(np.setdiff1d(junk, np.append(places, 0)), places)
    lengths = places - junk_so_far
    is_one_sided = (changes_so_far == 0) | (changes_so_far == reviews_so_far)
    allowed_gaps = lengths * np.where(is_one_sided, MAX_ONE_SIDED_GAPS, MAX_GAPS)
    return int(places[lengths - reviews_so_far <= allowed_gaps].max(initial=0))
