"""What the estimator of a kind of label offers the audit."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from hf_lld.audit.evidence.source import Source
from hf_lld.audit.models.likelihood import LEAST_RATE
from hf_lld.audit.policy import Finding, Policy
from hf_lld.labels.texts import LabelledTexts

# A row of tags or entities is disputed if one of its items is this suspect.
DISPUTED = 0.25


@dataclass(frozen=True)
class Estimate:
    """A judgement of every label.

    Attributes:
        probabilities: `(items, item classes)`: the posterior of the true class, by the errors that are believed.
        ranking_probs: The same if all that looks like an error is one, which ranks any data.
        noise_matrix: That of the errors that are believed.
        disputed: Marks the rows whose label is not what their text suggests.
        unconfirmed: Marks the classes, tags or types that are too rare or too hard to judge.
        finding: Which errors are believed, or why none are.
        left_out: After a review: a class for each item that was suggested without its own review, if that is known.
    """

    probabilities: np.ndarray
    ranking_probs: np.ndarray
    noise_matrix: np.ndarray
    disputed: np.ndarray
    unconfirmed: np.ndarray
    finding: Finding
    left_out: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Estimator:
    """A fitted model of one kind of label. No method changes it, so it serves any number of reviews.

    Attributes:
        sources: What it consulted.
        estimate: Its judgement of each label by all the other rows, before any review.
    """

    sources: Sequence[Source]
    estimate: Estimate

    def corrected(self, sampled: np.ndarray, fair_rows: np.ndarray, policy: Policy) -> Estimate:
        """Return the estimate after the reviews that followed the queue.

        Args:
            sampled: Each item's right class by those reviews, or -1.
            fair_rows: The rows among them that are a fair sample.
            policy: What decides.
        """
        raise NotImplementedError

    def suggested(self, probabilities: np.ndarray) -> np.ndarray:
        """Choose a class for each item: the given one, unless that is probably wrong."""
        return self.likeliest(probabilities)

    def likeliest(self, weights: np.ndarray) -> np.ndarray:
        """Choose the class with the most weight for each item, as far as that leaves each row's label a valid one."""
        return weights.argmax(axis=1)

    def with_unlabelled(self, data: LabelledTexts, probabilities: np.ndarray) -> np.ndarray:
        """Return the probabilities with those of the unlabelled rows improved by the reviews in `data`."""
        return probabilities


class PatternKind(StrEnum):
    """What proposed a pattern."""

    DRIFT = "drift"
    RULES = "rules"
    OPINION = "second opinion"


class Proposal(NamedTuple):
    """An estimator that also believes in a pattern of errors, which the texts alone cannot confirm."""

    kind: PatternKind
    estimator: Estimator


class Fits(NamedTuple):
    """What fitting gives: an estimator that believes only what needs no outside evidence, and any proposal."""

    cautious: Estimator
    proposal: Proposal | None = None


def doubts(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the probability that each label is wrong. It is a sum, since 1 - p would round the small ones to 0."""
    is_other = (np.arange(probabilities.shape[1]) != labels[:, None]) & (labels[:, None] >= 0)
    return probabilities.sum(axis=1, dtype=np.float64, where=is_other).clip(0, 1)


def list_estimate(
    data: LabelledTexts, policy: Policy, probabilities: np.ndarray, ranking_probs: np.ndarray, unconfirmed: np.ndarray
) -> Estimate:
    """Complete the posteriors of tags or words with what follows from them for whole rows."""
    wrong = doubts(probabilities, data.given)
    suspect = doubts(ranking_probs, data.given)
    finding = policy.noise_finding(data.task.row_scores(wrong)[data.is_labelled].mean())
    disputed = data.task.any_item(np.maximum(wrong, suspect) > DISPUTED)
    classes = np.arange(probabilities.shape[1])
    counts = np.stack([(data.given == each).astype(np.float32) @ probabilities for each in classes], 1, dtype=float)
    # A little of every error is added, so that no logarithm of the noise matrix is infinite.
    counts += np.eye(len(classes)) + LEAST_RATE
    noise_matrix = counts / counts.sum(axis=1, keepdims=True)
    return Estimate(probabilities, ranking_probs, noise_matrix, disputed, unconfirmed, finding)
