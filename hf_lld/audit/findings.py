"""The audit's steps, in order, on arrays."""

from dataclasses import dataclass, replace

import numpy as np

from hf_lld.audit.channels import posterior
from hf_lld.audit.correction import corrected_posterior
from hf_lld.audit.error_rate import ErrorRate, estimate_error_rate
from hf_lld.audit.judging import Finding, judge
from hf_lld.audit.review_queue import Queue, fair_sample, placed_in, review_queue
from hf_lld.audit.sources.source import Source
from hf_lld.labels.reviews import Reviews


@dataclass(frozen=True)
class Verdict:
    """What is known of the data as a whole.

    Attributes:
        finding: Which errors were believed before any review.
        disputed_rows: How many labels are not the class that their text suggests.
        sampled_rows: How many reviews are a fair sample.
        error_rate: What that sample measures, if any row was reviewed. With no sample, its interval is wide.
        unconfirmed: Marks the classes that are too rare or too hard to judge.
    """

    finding: Finding
    disputed_rows: int
    sampled_rows: int
    error_rate: ErrorRate | None
    unconfirmed: np.ndarray


@dataclass(frozen=True)
class Findings:
    """The arrays of a [`LabelAudit`]. `reviews` now say how each was picked, where the queue can tell."""

    probabilities: np.ndarray
    scores: np.ndarray
    alternatives: np.ndarray
    channel: np.ndarray
    queue: Queue
    reviews: Reviews
    verdict: Verdict

    def renumbered(self, new_ids: np.ndarray) -> "Findings":
        old_ids = np.argsort(new_ids)
        return replace(
            self,
            probabilities=self.probabilities[:, old_ids],
            alternatives=new_ids[self.alternatives],
            channel=self.channel[np.ix_(old_ids, old_ids)],
            reviews=replace(self.reviews, label=new_ids[self.reviews.label]),
            verdict=replace(self.verdict, unconfirmed=self.verdict.unconfirmed[old_ids]),
        )


def examine(
    sources: list[Source],
    groups: np.ndarray,
    copies: np.ndarray,
    labels: np.ndarray,
    reviews: Reviews,
    classes: int,
    *,
    random_only: bool = False,
    shares: np.ndarray | None = None,
    paired: bool = False,
) -> Findings:
    """Judge the labels, and then heed the reviews. `copies` numbers exact copies; the rest is as for `judge`."""
    judgement = judge(sources, groups, labels, classes, random_only=random_only, shares=shares, paired=paired)
    probabilities, suspicions = posterior(judgement.believed[groups], labels, judgement.channel), judgement.suspicions
    labelled = np.flatnonzero(labels >= 0)
    disputed = (labels >= 0) & (judgement.clusters.argmax(axis=1)[groups] != labels)
    queue = review_queue(labelled, disputed, groups, len(reviews.item))
    placed = placed_in(queue, reviews, groups)
    is_fair = fair_sample(placed, labels)
    sampled = np.full(len(labels), -1)
    sampled[reviews.item[is_fair]] = reviews.label[is_fair]

    error_rate = None
    if is_fair.any():
        corrected = corrected_posterior(sources, groups, labels, judgement, probabilities, sampled)
        # Even a review seldom meets a class so rare, and must not relabel it away.
        spared = labelled[judgement.unconfirmed[labels[labelled]]]
        spared = spared[~np.isin(labels[spared], labels[(sampled >= 0) & (sampled != labels)])]
        corrected[spared] = probabilities[spared]
        probabilities = corrected
        suspicions = probabilities
    if (labels[reviews.item] >= 0).any():
        wrong = np.where(sampled >= 0, sampled != labels, _doubts(probabilities, labels))
        error_rate = estimate_error_rate(disputed[labelled], sampled[labelled] >= 0, wrong[labelled])
    _settle(reviews, copies, probabilities, suspicions)

    wrong = _doubts(probabilities, labels)
    # A row that is not flagged stays under 0.5, however suspect.
    scores = np.where((wrong > 0.5) | is_fair.any(), wrong, _doubts(suspicions, labels) / 2)
    others = np.where(((wrong > 0.5) | (labels < 0))[:, None], probabilities, suspicions)
    others[labelled, labels[labelled]] = -1
    reviews = replace(
        reviews,
        picked=np.where(is_fair, placed.picked, reviews.picked),
        position=np.where(is_fair, placed.position, reviews.position),
    )
    verdict = Verdict(judgement.finding, int(disputed.sum()), int(is_fair.sum()), error_rate, judgement.unconfirmed)
    open_queue = queue.still_open(groups, reviews)
    return Findings(probabilities, scores, others.argmax(axis=1), judgement.channel, open_queue, reviews, verdict)


def _doubts(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The probability that each label is wrong, as a sum: 1 - p would round all the small ones to 0."""
    is_other = (np.arange(probabilities.shape[1]) != labels[:, None]) & (labels[:, None] >= 0)
    return probabilities.sum(axis=1, dtype=np.float64, where=is_other).clip(0, 1)


def _settle(reviews: Reviews, copies: np.ndarray, *posteriors: np.ndarray) -> None:
    """A reviewed row, and any copy of its text, has the reviewed class."""
    class_of_text = np.full(copies.max() + 1, -1)
    class_of_text[copies[reviews.item]] = reviews.label
    settled = class_of_text[copies]
    settled[reviews.item] = reviews.label
    rows = np.flatnonzero(settled >= 0)
    for probabilities in posteriors:
        probabilities[rows] = 0
        probabilities[rows, settled[rows]] = 1
