"""Which slots of a long document are read, and how the reading and the ranker together give probabilities."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import log_softmax, logsumexp

from hf_lld.insertion.shortlist.features import DocumentIndex
from hf_lld.insertion.shortlist.ranker import shipped_ranker
from hf_lld.insertion.text.questions import Question

# Reading 24 slots takes a quarter longer, and gains one point of accuracy on validation articles.
SHORTLIST_SIZE = 16
# The weights of the network's logit and of the ranker's. `scripts/shortlist_calibration.py` fits them.
POOLING_WEIGHTS = (1.11, 0.58)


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
    logits: np.ndarray, prior: np.ndarray, read: Sequence[int], weights: Sequence[float] = POOLING_WEIGHTS
) -> np.ndarray:
    """Return the logarithm of each slot's probability, by logarithmic pooling of the network and the ranker.

    The network can only compare the slots that were read. So these share out what the ranker gave them together, and
    each of the others keeps the ranker's probability. That leaves room for the shortlist to have missed the right slot.

    Args:
        logits: The network's, for all slots.
        prior: What `slot_prior` returned.
        read: The slots that were read.
        weights: Those of `logits` and of `prior`.
    """
    slots = list(read)
    network_weight, ranker_weight = weights
    shares = log_softmax(network_weight * logits[slots].astype(np.float64) + ranker_weight * prior[slots])
    result = prior.copy()
    result[slots] = shares + logsumexp(prior[slots])
    return result
