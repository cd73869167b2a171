"""Which rows to review, and in what order."""

from dataclasses import dataclass

import numpy as np

from hf_lld.labels.reviews import Picked

QUEUE_LENGTH = 1_000
# On simulated noise random rows teach most, and this many suspects cost next to nothing.
SUSPECT_SHARE = 0.1


@dataclass(frozen=True)
class Queue:
    """Arrays with an entry for each item that is still to be reviewed, in order.

    Attributes:
        item: The item.
        picked: How it was `Picked`.
        position: Its place, from 1, in the whole queue, which includes the items that were reviewed already.
    """

    item: np.ndarray
    picked: np.ndarray
    position: np.ndarray


def review_queue(
    ranking: np.ndarray, groups: np.ndarray, done: np.ndarray, suspect_share: float = SUSPECT_SHARE, seed: int = 0
) -> Queue:
    """Top suspects mixed evenly with random rows, so that the review may stop anywhere.

    Args:
        ranking: The labelled rows, most suspect first.
        groups: Each row's distinct text. A text is queued once.
        done: The rows that were reviewed already.
        suspect_share: The share of the queue that comes from the top of `ranking`.
        seed: Fixes the random rows.
    """
    generator = np.random.default_rng(seed)
    suspects, shuffled = iter(ranking), iter(generator.permutation(ranking))
    taken = set(groups[done].tolist())
    queue: list[int] = []
    while len(queue) < QUEUE_LENGTH:
        suspect_is_due = int((len(queue) + 1) * suspect_share) > int(len(queue) * suspect_share)
        row = next((row for row in (suspects if suspect_is_due else shuffled) if groups[row] not in taken), None)
        if row is None:
            break
        taken.add(groups[row])
        queue.append(row)
    items = np.array(queue, dtype=np.int64)
    return Queue(items, np.full(len(items), Picked.RANDOM), len(done) + 1 + np.arange(len(items)))
