"""Which rows to review, and in what order.

The queue joins up to three streams of rows. The fixed one is drawn blindly, so it can measure the error rate. The
uncertain rows, and any unlabelled ones, are chosen anew after each review, so they mend and teach the most.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from hf_lld.audit.review.error_rate import Stratum
from hf_lld.labels.annotations import Picked

QUEUE_LENGTH = 1_000
# The queue opens with this many rows of the fixed stream, which are disputes as far as there are any.
FIRST_DISPUTES = 30
# This many of them are a sample, and come from the pattern if there is one.
MIN_SAMPLE = 10
# After the opening, this many uncertain rows come for each random one.
UNCERTAIN_PER_RANDOM = 4
# Unlabelled rows take their share of the queue, up to this.
MOST_UNLABELLED = 0.75


@dataclass(frozen=True)
class Queue:
    """Arrays with an entry for each row that is to be reviewed, in order.

    Attributes:
        item: The row.
        picked: How it was `Picked`.
        position: Its place, from 1, in the whole fixed stream, which includes the rows that were reviewed already.
            It is 0 for a row that has none.
    """

    item: np.ndarray
    picked: np.ndarray
    position: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, picked: Picked) -> "Queue":
        """Queue rows that were all picked in one way, and that have no place in the fixed stream."""
        return cls(rows, np.full(len(rows), picked), np.zeros_like(rows))

    def __len__(self) -> int:
        return len(self.item)

    def select(self, entries: np.ndarray) -> "Queue":
        """Return some of the entries, in the order given."""
        return Queue(self.item[entries], self.picked[entries], self.position[entries])

    def still_open(self, groups: np.ndarray, decided: np.ndarray) -> "Queue":
        """Return the first entries whose text is not that of a `decided` row."""
        is_open = ~np.isin(groups[self.item], groups[decided])
        return self.select(np.flatnonzero(is_open)[:QUEUE_LENGTH])

    def entries_of(self, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Find the entry that has each row's text, or -1. `groups` has each row's distinct text."""
        entry_of_text = np.full(groups.max() + 1, -1)
        entry_of_text[groups[self.item]] = np.arange(len(self))
        return entry_of_text[groups[rows]]


def fixed_stream(labelled: np.ndarray, strata: np.ndarray, groups: np.ndarray, reviewed_count: int = 0) -> Queue:
    """Draw the rows that make a fair sample: first those that settle any pattern, then disputes, then random rows.

    Reviews never change this order, and nor does the order of the rows.

    Args:
        labelled: The rows that have a label.
        strata: Each row's `Stratum`.
        groups: Each row's distinct text. Their order is random, and a text is queued once.
        reviewed_count: How many rows have been reviewed. The stream goes on beyond them.
    """
    shuffled = one_copy_each(labelled[strata[labelled] != Stratum.SETTLED], groups)
    # Disputes are taken from the other end, so that they do not use up those among the random rows.
    backwards = shuffled[::-1]
    pattern_rows = backwards[strata[backwards] == Stratum.PATTERN][:MIN_SAMPLE]
    disputes = backwards[strata[backwards] > Stratum.UNDISPUTED][: FIRST_DISPUTES + MIN_SAMPLE]
    opening = np.fromiter(islice(dict.fromkeys(chain(pattern_rows, disputes)), FIRST_DISPUTES), np.int64)
    rows = np.append(opening, shuffled[~np.isin(shuffled, opening)])[: QUEUE_LENGTH + reviewed_count]
    picked = np.where(np.arange(len(rows)) < len(opening), Picked.DISPUTE, Picked.RANDOM)
    return Queue(rows, picked, np.arange(1, len(rows) + 1))


def with_uncertain_rows(stream: Queue, rows: np.ndarray, gains: np.ndarray, groups: np.ndarray, done: int) -> Queue:
    """Mix into the fixed stream, after its opening, the rows whose review would mend the most.

    Args:
        stream: What is still open of the fixed stream.
        rows: The labelled rows whose text has not been reviewed.
        gains: For every row, how many wrong labels a review of it is expected to mend.
        groups: Each row's distinct text.
        done: How many uncertain rows have been reviewed, so that each round goes on where the last one stopped.
    """
    rows = one_copy_each(rows, groups)
    rows = rows[np.argsort(-gains[rows], kind="stable")][:QUEUE_LENGTH]
    # Such a row keeps any place that it has in the fixed stream, where its review will leave no gap.
    positions = np.append(stream.position, 0)[stream.entries_of(rows, groups)]
    uncertain = Queue(rows, np.full(len(rows), Picked.UNCERTAIN), positions)
    uncertain = uncertain.select(np.flatnonzero((positions == 0) | (positions > FIRST_DISPUTES)))
    uncertain_times = (done + np.arange(len(uncertain)) + 0.5) / UNCERTAIN_PER_RANDOM
    return _merged([stream, uncertain], [stream.position - FIRST_DISPUTES, uncertain_times], groups)


def with_unlabelled_rows(
    queue: Queue, rows: np.ndarray, groups: np.ndarray, is_labelled: np.ndarray, decided: np.ndarray
) -> Queue:
    """Mix unlabelled rows into the queue after its first disputes, in proportion to their share of all rows.

    Args:
        queue: The labelled rows that are still to review.
        rows: The unlabelled ones, in the order in which to label them.
        groups: Each row's distinct text.
        is_labelled: Marks the rows that have a label.
        decided: The rows that have been reviewed, so that each round goes on where the last one stopped.
    """
    unlabelled = Queue.of(rows, Picked.UNLABELLED)
    share = min(float(np.mean(~is_labelled)), MOST_UNLABELLED)
    labelled_done = int(np.count_nonzero(is_labelled[decided]))
    unlabelled_done = len(decided) - labelled_done
    opening = min(labelled_done + int(np.count_nonzero(queue.picked == Picked.DISPUTE)), FIRST_DISPUTES)
    labelled_times = (labelled_done - opening + np.arange(len(queue)) + 1) / (1 - share)
    unlabelled_times = (unlabelled_done + np.arange(len(unlabelled)) + 0.5) / share
    return _merged([queue, unlabelled], [labelled_times, unlabelled_times], groups)


def one_copy_each(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Keep the first row of each distinct text. They come in the texts' order, which is random."""
    return rows[np.unique(groups[rows], return_index=True)[1]]


def _merged(queues: Sequence[Queue], times: Sequence[np.ndarray], groups: np.ndarray) -> Queue:
    """Sort the entries of several queues by the time at which each is due. A text that is in two keeps its first."""
    joined = Queue(
        item=np.concatenate([queue.item for queue in queues]),
        picked=np.concatenate([queue.picked for queue in queues]),
        position=np.concatenate([queue.position for queue in queues]),
    )
    joined = joined.select(np.argsort(np.concatenate(times), kind="stable"))
    firsts = np.unique(groups[joined.item], return_index=True)[1]
    return joined.select(np.sort(firsts)[:QUEUE_LENGTH])
