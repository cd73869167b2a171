"""Sorting the reviews into a fair sample, which speaks for the other rows, and the rest."""

from dataclasses import dataclass, replace

import numpy as np

from hf_lld.audit.review.error_rate import StratifiedSample, Stratum
from hf_lld.audit.review.queue import Queue, fair_sample, placed_in
from hf_lld.labels.annotations import Picked, Reviews
from hf_lld.labels.texts import LabelledTexts

KEPT = 0
CHANGED = 1


@dataclass(frozen=True)
class Sample:
    """The reviews that are a fair sample.

    Attributes:
        outcomes: An entry for each of their rows, with the label `KEPT` or `CHANGED`.
        classes: Each item's reviewed class if its row is in the sample, and else -1.
        all_reviews: Every review, in the sample or not. Those in it now say how they were picked.
    """

    outcomes: Reviews
    classes: np.ndarray
    all_reviews: Reviews

    def __len__(self) -> int:
        return len(self.outcomes.item)

    def stratified(self, strata: np.ndarray, wrong: np.ndarray, labelled: np.ndarray) -> StratifiedSample:
        """Arrange the `labelled` rows for measuring a rate. `wrong` is each row's probability of being wrong."""
        rows = self.outcomes.item
        is_drawn = strata == Stratum.SETTLED
        # A dispute of an earlier queue that is none now was not drawn from the undisputed rows.
        is_drawn[rows] = (self.outcomes.picked == Picked.RANDOM) | (strata[rows] != Stratum.UNDISPUTED)
        return StratifiedSample(strata[labelled], is_drawn[labelled], wrong[labelled])


def draw_sample(data: LabelledTexts, queue: Queue, groups: np.ndarray) -> Sample:
    """Find the fair sample among the reviews of `data`. `groups` has each row's distinct text."""
    reviews = data.reviews
    rows, first_entries, row_index = np.unique(data.task.row_of(reviews.item), return_index=True, return_inverse=True)
    is_changed = np.isin(np.arange(len(rows)), row_index[reviews.label != data.given[reviews.item]])
    labels = np.where(is_changed, CHANGED, KEPT)
    outcomes = placed_in(
        queue, Reviews(rows, labels, reviews.picked[first_entries], reviews.position[first_entries]), groups
    )
    junk = placed_in(queue, data.drops, groups).position
    is_fair = fair_sample(outcomes, np.where(data.is_labelled, KEPT, -1), junk)

    is_in_sample = is_fair[row_index]
    all_reviews = replace(
        reviews,
        picked=np.where(is_in_sample, outcomes.picked[row_index], reviews.picked),
        position=np.where(is_in_sample, outcomes.position[row_index], reviews.position),
    )
    classes = np.full(data.task.items, -1)
    classes[reviews.item[is_in_sample]] = reviews.label[is_in_sample]
    fair_outcomes = Reviews(rows[is_fair], labels[is_fair], outcomes.picked[is_fair], outcomes.position[is_fair])
    return Sample(fair_outcomes, classes, all_reviews)
