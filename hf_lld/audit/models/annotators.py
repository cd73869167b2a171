"""Dawid and Skene's model, with the text as its prior: each annotator's errors, and what all of a text's answers say.

A second opinion counts as one more annotator. Each annotator's confusion matrix is shrunk towards errors at random, at
their own rate. Memory grows with the answers, not with texts times annotators.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from hf_lld.audit.evidence.ridge import chunks
from hf_lld.audit.models.noise_matrix import LEAST_PROBABILITY, normalised, totals
from hf_lld.audit.models.stacking import fit_stack
from hf_lld.labels.annotations import Annotations

STEPS = 30
CELLS_PER_CHUNK = 1_000_000
CELLS_TO_FIT_TEXT = 100_000
# These are the weights, in answers, of the priors on an annotator's accuracy and on a row of their confusion matrix.
ACCURACY_PRIOR = 8.0
CONFUSION_PRIOR = 10.0
# An annotator who gives one class this often is taken for a rule that fires for that class, and else abstains.
ONE_CLASS_SHARE = 0.95


def votes_of(answers: Annotations, items: int, classes: int) -> np.ndarray:
    """Count how many annotators gave each item each class, as `(items, classes)`."""
    votes = np.zeros((items, classes), dtype=np.float32)
    np.add.at(votes, (answers.item, answers.label), 1)
    return votes


def fit_dawid_skene(
    answers: Annotations, scores: np.ndarray, start: np.ndarray, order: np.ndarray, refit: bool = True
) -> np.ndarray:
    """Return each item's probability of each true class, by expectation maximisation from the posterior `start`.

    Args:
        answers: Who gave which item which class.
        scores: `(arrays, items, classes)`: what the texts say, out of sample.
        start: `(items, classes)`.
        order: The items that have an answer, in a random order. The texts' weights are fitted to the first of them.
        refit: Whether those weights follow the posterior. If not, they are held at their fit to `start`.
    """
    items, classes = start.shape
    indexed = _IndexedAnswers.of(answers, classes)
    fitted = order[: CELLS_TO_FIT_TEXT // classes]
    posterior = start
    for step in range(STEPS):
        if refit or step == 0:
            weights, bias = fit_stack(scores[:, fitted], posterior[fitted])
        counts = _expected_counts(indexed, posterior, order)
        logits = np.tensordot(weights, scores, axes=1) + bias
        for chunk in chunks(len(indexed.item), CELLS_PER_CHUNK // classes):
            log_likelihoods = _answer_log_likelihoods(indexed, counts, chunk)
            logits += totals(indexed.item[chunk], items, np.arange(len(log_likelihoods)), log_likelihoods)
        posterior = softmax(logits, axis=1)
    return normalised(posterior)


@dataclass(frozen=True, eq=False)
class _IndexedAnswers:
    """The answers, with the annotators and the pairs of an annotator and a label that occur both numbered from 0.

    Attributes:
        item: Each answer's item.
        label: Each answer's class.
        annotator: Each answer's annotator.
        pair: Each answer's pair of annotator and label.
        is_by_rule: Marks the answers whose annotator hardly ever gives another class.
        answer_counts: How many answers each annotator gave.
        pair_count: How many pairs there are.
    """

    item: np.ndarray
    label: np.ndarray
    annotator: np.ndarray
    pair: np.ndarray
    is_by_rule: np.ndarray
    answer_counts: np.ndarray
    pair_count: int

    @classmethod
    def of(cls, answers: Annotations, classes: int) -> Self:
        """Number the annotators and their pairs with labels, and find the annotators that are rules."""
        _, annotator, answer_counts = np.unique(answers.annotator, return_inverse=True, return_counts=True)
        _, pair, pair_sizes = np.unique(annotator * classes + answers.label, return_inverse=True, return_counts=True)
        is_by_rule = pair_sizes[pair] >= ONE_CLASS_SHARE * (answer_counts[annotator] + 1)
        return cls(answers.item, answers.label, annotator, pair, is_by_rule, answer_counts, len(pair_sizes))


class _ExpectedCounts(NamedTuple):
    """The statistics of the annotators' confusion matrices, under a posterior of the true classes.

    Attributes:
        accuracy: Each annotator's share of right answers, shrunk towards the mean of all.
        coverage: Each annotator's number of answers, as a share of the items that have any.
        by_pair: `(pairs, classes)`: how often an annotator gave a label to items of each true class.
        by_annotator: `(annotators, classes)`: how many items of each true class an annotator answered.
        class_sizes: How many items of each true class anyone answered.
    """

    accuracy: np.ndarray
    coverage: np.ndarray
    by_pair: np.ndarray
    by_annotator: np.ndarray
    class_sizes: np.ndarray


def _expected_counts(answers: _IndexedAnswers, posterior: np.ndarray, answered: np.ndarray) -> _ExpectedCounts:
    """Count the answers against the `posterior` of the true classes. `answered` lists the items that have any."""
    chance_of_right = posterior[answers.item, answers.label]
    right_answers = np.bincount(answers.annotator, weights=chance_of_right)
    return _ExpectedCounts(
        accuracy=(right_answers + ACCURACY_PRIOR * chance_of_right.mean()) / (answers.answer_counts + ACCURACY_PRIOR),
        coverage=answers.answer_counts / len(answered),
        by_pair=totals(answers.pair, answers.pair_count, answers.item, posterior),
        by_annotator=totals(answers.annotator, len(answers.answer_counts), answers.item, posterior),
        class_sizes=posterior[answered].sum(axis=0) + 0.5,
    )


def _answer_log_likelihoods(answers: _IndexedAnswers, counts: _ExpectedCounts, chunk: slice) -> np.ndarray:
    """Return the log probability of each answer in a `chunk` under each true class, as `(answers, classes)`.

    It is the annotator's own rate of giving that label, shrunk towards a prior in which they err at random.
    """
    classes = len(counts.class_sizes)
    annotator = answers.annotator[chunk]
    accuracy = counts.accuracy[annotator, None]
    is_answered_class = np.arange(classes) == answers.label[chunk, None]
    prior_rates = np.where(is_answered_class, accuracy, (1 - accuracy) / (classes - 1))

    # What a rule says never varies, so the evidence is that it fired at all: its rate is taken over all the items.
    is_by_rule = answers.is_by_rule[chunk]
    occasions = np.where(is_by_rule[:, None], counts.class_sizes, counts.by_annotator[annotator])
    prior_rates[is_by_rule] *= counts.coverage[annotator[is_by_rule], None]

    rates = (counts.by_pair[answers.pair[chunk]] + CONFUSION_PRIOR * prior_rates) / (occasions + CONFUSION_PRIOR)
    return np.log(rates + LEAST_PROBABILITY).astype(np.float32)
