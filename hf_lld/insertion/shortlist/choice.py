"""Which slots of a long document are read, and how the reading and the ranker together give probabilities."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit, log_softmax, logsumexp

from hf_lld.insertion.shortlist.features import DocumentIndex
from hf_lld.insertion.shortlist.ranker import shipped_ranker
from hf_lld.insertion.text.questions import Question

# Reading 24 slots takes a quarter longer, and gains one point of accuracy on validation articles.
SHORTLIST_SIZE = 16


class PoolingWeights(NamedTuple):
    """The constants of `pooled`. `scripts/shortlist_calibration.py` fits them.

    Attributes:
        network: The weight of the network's logit.
        language_model: The weight of the language model's own score. The network learned from neighbouring slots, and
            makes too little of that score when slots are far apart.
        ranker: The weight of the ranker's log-probability.
        ranker_odds: The weight of the ranker's log-odds that the right slot was read.
        entropy: The weight of the entropy of the slots that were read. If none stands out, all may be wrong.
        intercept: The constant that goes with the last two.
    """

    network: float
    language_model: float
    ranker: float
    ranker_odds: float
    entropy: float
    intercept: float


POOLING_WEIGHTS = PoolingWeights(
    network=0.72, language_model=0.13, ranker=0.59, ranker_odds=0.82, entropy=-1.38, intercept=2.31
)


def slot_prior(question: Question, vectors: np.ndarray) -> np.ndarray:
    """Return the logarithm of the ranker's probability for each slot.

    Args:
        question: A document and a sentence.
        vectors: A sentence vector for each part, and then one for the sentence.
    """
    index = DocumentIndex((*question.parts, question.sentence), vectors)
    return shipped_ranker().log_probabilities(index.features(len(question.parts)))


def shortlist(prior: np.ndarray, size: int = SHORTLIST_SIZE, required: Iterable[int] = ()) -> tuple[int, ...]:
    """Return the ranker's `size` best slots and the `required` ones, in reading order."""
    best = np.argsort(-prior, kind="stable")[:size].tolist()
    return tuple(sorted({*best, *required}))


def pooled(
    logits: np.ndarray,
    plain_scores: np.ndarray,
    prior: np.ndarray,
    read: Sequence[int],
    weights: PoolingWeights = POOLING_WEIGHTS,
) -> np.ndarray:
    """Return the logarithm of each slot's probability.

    The slots that were read are compared by logarithmic pooling of the three scores, and the others by the ranker
    alone. A logistic regression says how likely it is that the right slot is among those that were read.

    Args:
        logits: The network's, for all slots.
        plain_scores: The language model's own scores, for all slots.
        prior: What `slot_prior` returned.
        read: The slots that were read.
        weights: The fitted constants.
    """
    is_read = np.isin(np.arange(len(prior)), read)
    scores = weights.ranker * prior + weights.network * logits + weights.language_model * plain_scores
    among_read = log_softmax(scores[is_read])
    if is_read.all():
        return among_read

    ranker_odds = logsumexp(prior[is_read]) - logsumexp(prior[~is_read])
    entropy = -np.exp(among_read) @ among_read
    was_read = weights.ranker_odds * ranker_odds + weights.entropy * entropy + weights.intercept
    result = np.empty(len(prior))
    result[is_read] = log_expit(was_read) + among_read
    result[~is_read] = log_expit(-was_read) + log_softmax(prior[~is_read])
    return result
