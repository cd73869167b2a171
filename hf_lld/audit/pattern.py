"""A pattern of errors, and the outside evidence that confirms or rejects it.

Without outside evidence, a rule's error and a real distinction that the encoder misses are the same data. So a
pattern is only a proposal, and changes no label until reviews, the true class shares or validation rows bear it out.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from hf_lld.audit.estimators.estimator import Fits, PatternKind
from hf_lld.audit.policy import Finding, Policy
from hf_lld.audit.review.queue import MIN_SAMPLE
from hf_lld.audit.review.sample import Sample
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts

# Reviews made for a slightly different audit, such as one of more rows, still settle a pattern if so many are in it.
LEAST_REVIEWS = MIN_SAMPLE // 2


class Status(StrEnum):
    """Where a pattern stands."""

    NONE = "none"
    UNCHECKED = "unchecked"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"


class Judge(StrEnum):
    """The outside evidence that can settle a pattern."""

    REVIEWS = "reviews"
    SHARES = "class shares"
    VALIDATION = "validation"


@dataclass(frozen=True)
class Verdict:
    """What is known of a pattern. `votes` counts the rows that spoke for it and against it, where rows were asked."""

    status: Status
    judge: Judge | None = None
    votes: tuple[int, int] | None = None

    @classmethod
    def of(cls, is_confirmed: float, judge: Judge, votes: tuple[int, int] | None = None) -> Self:
        return cls(Status.CONFIRMED if is_confirmed else Status.REJECTED, judge, votes)


@dataclass(frozen=True)
class Pattern:
    """The corrections that a proposal would add.

    Attributes:
        kind: What proposed it.
        finding: What the audit finds unless it is rejected.
        without: Each item's suggested class if the pattern is not real.
        proposed: Each item's suggested class if it is.
        rows: Marks the labelled rows on which those two differ.
        verdict: What outside evidence has said.
    """

    kind: PatternKind
    finding: Finding
    without: np.ndarray
    proposed: np.ndarray
    rows: np.ndarray
    verdict: Verdict = Verdict(Status.UNCHECKED)

    def is_applied(self, errors: str) -> bool:
        """Say whether its corrections are made, under the user's choice of `errors`."""
        if self.verdict.status == Status.UNCHECKED:
            return errors == "guess"
        return self.verdict.status == Status.CONFIRMED


def find_pattern(fits: Fits, data: LabelledTexts, groups: np.ndarray, policy: Policy) -> Pattern | None:
    """Compare a proposal with the cautious estimate. Returns `None` if it changes too little to be worth checking."""
    if fits.proposal is None:
        return None
    kind, estimator = fits.proposal
    without = fits.cautious.suggested(fits.cautious.estimate.probabilities)
    proposed = estimator.suggested(estimator.estimate.probabilities)
    rows = data.task.any_item((without != proposed) & (data.given >= 0))
    needs_checking = estimator.estimate.finding != Finding.PRIORS
    if needs_checking and not policy.check("pattern_texts", len(np.unique(groups[rows]))):
        return None
    return Pattern(kind, estimator.estimate.finding, without, proposed, rows)


def shares_differ(labels: np.ndarray, priors: np.ndarray, policy: Policy, of: str) -> bool:
    """Say whether the classes' shares among some `labels` are further from the user's `priors` than by chance."""
    labels = labels[labels >= 0]
    shares = np.bincount(labels, minlength=len(priors)) / len(labels)
    moved = np.abs(priors - shares).sum() / 2
    by_chance = np.sqrt(priors * (1 - priors) / len(labels)).sum() / 2
    return bool(policy.check("prior_shift", moved - by_chance, of=of))


def judged_by_shares(pattern: Pattern, data: LabelledTexts, priors: np.ndarray, policy: Policy) -> Pattern:
    """Let the user's class shares settle a pattern.

    One that was fitted to them is confirmed, since the labels do not have them. Otherwise the labels do have them,
    and one that would spoil that is rejected. They say nothing of a pattern whose changes cancel out.
    """
    if pattern.finding == Finding.PRIORS:
        return replace(pattern, verdict=Verdict(Status.CONFIRMED, Judge.SHARES))
    if shares_differ(pattern.proposed[data.is_labelled], priors, policy, of="pattern"):
        return replace(pattern, verdict=Verdict(Status.REJECTED, Judge.SHARES))
    return pattern


def judged_by_reviews(pattern: Pattern, sample: Sample, task: Task, policy: Policy) -> Pattern:
    """Let a fair sample settle a pattern, if enough of its rows are in it. Reviews overrule any other evidence."""
    rows = sample.outcomes.item[pattern.rows[sample.outcomes.item]]
    if len(rows) < LEAST_REVIEWS:
        return pattern
    own_task, items = task.select(rows)
    votes = count_votes(own_task, sample.classes[items], pattern.proposed[items], pattern.without[items])
    is_confirmed = policy.check("pattern_lead", votes[0] - votes[1])
    return replace(pattern, verdict=Verdict.of(is_confirmed, Judge.REVIEWS, votes))


def count_votes(task: Task, truth: np.ndarray, proposed: np.ndarray, without: np.ndarray) -> tuple[int, int]:
    """Count the rows that have fewer wrong items with a pattern than without it, and the rows that have more."""
    row_of_item = task.for_items(np.arange(task.rows))
    wrong_with = np.bincount(row_of_item[proposed != truth], minlength=task.rows)
    wrong_without = np.bincount(row_of_item[without != truth], minlength=task.rows)
    return int(np.count_nonzero(wrong_with < wrong_without)), int(np.count_nonzero(wrong_with > wrong_without))
