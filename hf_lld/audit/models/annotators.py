"""Dawid and Skene's model, with the text as its prior: each witness's errors, and what all of a text's answers say.

A witness is an annotator or a second opinion. Their confusion matrix is shrunk towards errors at random, at their own
rate. Memory grows with the answers, not with texts times witnesses.
"""

import numpy as np
from scipy.special import softmax

from hf_lld.audit.evidence.ridge import chunks
from hf_lld.audit.models.noise_matrix import LEAST_PROBABILITY, normalised, totals
from hf_lld.audit.models.stacking import fit_stack
from hf_lld.labels.annotations import Annotations

STEPS = 30
CELLS_PER_CHUNK, CELLS_TO_FIT_TEXT = 1_000_000, 100_000
# The weights of the priors, in answers: on a witness's accuracy, and on what they say for one true class.
ACCURACY_PRIOR, CONFUSION_PRIOR = 8.0, 10.0
# A witness who gives one class this often is a rule, and that it fired is its evidence.
ONE_CLASS_SHARE = 0.95


def votes_of(answers: Annotations, items: int, classes: int) -> np.ndarray:
    votes = np.zeros((items, classes), dtype=np.float32)
    np.add.at(votes, (answers.item, answers.label), 1)
    return votes


def fit_dawid_skene(
    answers: Annotations, scores: np.ndarray, start: np.ndarray, order: np.ndarray, refit: bool = True
) -> np.ndarray:
    """Each item's posterior, by EM from the posterior `start`.

    Args:
        answers: Who gave which item which class.
        scores: `(arrays, items, classes)`: what the texts say, out of sample.
        start: `(items, classes)`.
        order: Items that have an answer, in a random order. The texts' weights are fitted to the first of them.
        refit: Whether those weights follow the posterior. If not, they are held at their fit to `start`.
    """
    (items, classes), item, label, truths = start.shape, answers.item, answers.label, start
    _, who, sizes = np.unique(answers.annotator, return_inverse=True, return_counts=True)
    # A habit is a witness together with a label that they give.
    _, habit, repeats = np.unique(who * classes + label, return_inverse=True, return_counts=True)
    is_rule = repeats[habit] >= ONE_CLASS_SHARE * (sizes[who] + 1)
    fitted = order[: CELLS_TO_FIT_TEXT // classes]
    for step in range(STEPS):
        if refit or not step:
            weights, bias = fit_stack(scores[:, fitted], truths[fitted])
        logits = np.tensordot(weights, scores, axes=1) + bias
        right, totals_by_class = truths[item, label], truths[order].sum(axis=0) + 0.5
        accuracy = (np.bincount(who, right) + ACCURACY_PRIOR * right.mean()) / (sizes + ACCURACY_PRIOR)
        met, said = totals(who, len(sizes), item, truths), totals(habit, len(repeats), item, truths)
        for some in chunks(len(item), CELLS_PER_CHUNK // classes):
            own = accuracy[who[some], None]
            expected = np.where(np.arange(classes) == label[some, None], own, (1 - own) / (classes - 1))
            asked = np.where(is_rule[some, None], totals_by_class, met[who[some]])
            expected[is_rule[some]] *= (sizes[who[some], None] / len(order))[is_rule[some]]
            logs = np.log(
                (said[habit[some]] + CONFUSION_PRIOR * expected) / (asked + CONFUSION_PRIOR) + LEAST_PROBABILITY
            )
            logits += totals(item[some], items, np.arange(len(logs)), logs.astype(np.float32))
        truths = softmax(logits, axis=1)
    return normalised(truths)
