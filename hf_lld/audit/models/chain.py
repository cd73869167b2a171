"""Sums and maxima over the tag sequences of many sentences at once, as a linear-chain model needs them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hf_lld.labels.kinds import iob

TINY = np.float32(1e-30)


class Expected(NamedTuple):
    """What a sum over all tag sequences gives.

    Attributes:
        tags: `(words, tags)`: each word's marginal probability of each tag.
        pairs: `(tags, tags)`: the expected number of times that each tag is followed by each.
        log_total: The log of the sum of all sequences' weights, added up over the sentences.
    """

    tags: np.ndarray
    pairs: np.ndarray
    log_total: float


class _Layout(NamedTuple):
    """The words of many sentences by their position, so that each step of an algorithm takes all sentences at once.

    Attributes:
        order: The first words of all sentences, then the second words, and so on. Longer sentences come first.
        first_words: The slice of that order that has the first words.
        steps: For each later position, the slice of the words just before it and the slice of the words at it.
    """

    order: np.ndarray
    first_words: slice
    steps: list[tuple[slice, slice]]


def _layout_by_position(is_first: np.ndarray) -> _Layout:
    """Sort the words by their position in their sentence. `is_first` marks the first word of each."""
    starts = np.flatnonzero(is_first)
    lengths = np.diff(starts, append=len(is_first))
    # With the longest first, the sentences that reach any position are the first so many.
    starts = starts[np.argsort(-lengths, kind="stable")]
    sentences_reaching = len(lengths) - np.bincount(lengths).cumsum()[:-1]
    order = np.concatenate([starts[:count] + position for position, count in enumerate(sentences_reaching)])
    positions = [slice(start, stop) for start, stop in pairwise([0, *sentences_reaching.cumsum().tolist()])]
    steps = []
    for previous, here in pairwise(positions):
        going_on = here.stop - here.start
        steps.append((slice(previous.start, previous.start + going_on), here))
    return _Layout(order, positions[0], steps)


class Chains:
    """Sentences, given by whether each word is the first of one.

    The weight of a sequence of tags is the product of its words' `potentials`, `(words, tags)`, and of
    `transitions[before, after]`. It starts as if after tag 0.
    """

    def __init__(self, is_first: np.ndarray) -> None:
        self._layout = _layout_by_position(is_first)

    def expected(self, potentials: np.ndarray, transitions: np.ndarray, weights: np.ndarray | None = None) -> Expected:
        """Sum over all tag sequences, by the forward-backward algorithm.

        `weights` has a value for each word, the same throughout a sentence. It scales that sentence's part of the
        pairs and of the log of the total.
        """
        order = self._layout.order
        potentials = potentials[order]
        weights = np.ones(len(order), potentials.dtype) if weights is None else weights[order]
        forward, normalisers = self._forward(potentials, transitions)

        potentials /= normalisers[:, None]
        backward = np.ones_like(potentials)
        pairs = np.zeros(transitions.shape)
        for before, here in reversed(self._layout.steps):
            onward = potentials[here] * backward[here]
            backward[before] = onward @ transitions.T
            pairs += forward[before].T @ (onward * weights[here, None])

        marginals = np.empty_like(forward)
        marginals[order] = forward * backward
        return Expected(marginals, pairs * transitions, float(np.log(normalisers, dtype=np.float64) @ weights))

    def _forward(self, potentials: np.ndarray, transitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Run the forward pass on potentials that are in the layout's order.

        Returns:
            Each word's probability of each tag given the words so far, and the sum that each was divided by. A
            sentence's total weight is the product of those sums.
        """
        forward = np.empty_like(potentials)
        normalisers = np.empty(len(potentials), potentials.dtype)
        # A product with ones sums a short last axis faster than `sum` does.
        ones = np.ones(len(transitions), potentials.dtype)

        def advance(here: slice, incoming: np.ndarray) -> None:
            """Fill in the words at one position, from the weight with which the words before lead to each tag."""
            reached = potentials[here] * incoming
            normalisers[here] = reached @ ones
            forward[here] = reached / normalisers[here, None]

        advance(self._layout.first_words, transitions[0])
        for before, here in self._layout.steps:
            advance(here, forward[before] @ transitions)
        return forward, normalisers

    def likeliest(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each word's tag in the valid IOB2 sequence with the greatest product of probabilities, by Viterbi."""
        order, first_words, steps = self._layout
        best_scores = np.log(np.maximum(probabilities[order], TINY))
        inside_tags = np.flatnonzero(iob.is_inside(np.arange(best_scores.shape[1])))
        begin_tags = inside_tags - 1
        best_scores[first_words, inside_tags] = -np.inf
        best_previous = np.zeros(best_scores.shape, dtype=np.int16)
        for before, here in steps:
            scores = best_scores[before]
            # O and B- may follow any tag, but I- only the B- or the I- of its own type.
            best_previous[here] = scores.argmax(axis=1)[:, None]
            follows_begin = scores[:, begin_tags] > scores[:, inside_tags]
            best_previous[here, inside_tags] = np.where(follows_begin, begin_tags, inside_tags)
            best_scores[here] += np.take_along_axis(scores, best_previous[here], axis=1)

        # This is right for each sentence's last word, from which the others are traced back.
        path = best_scores.argmax(axis=1)
        for before, here in reversed(steps):
            path[before] = np.take_along_axis(best_previous[here], path[here, None], axis=1)[:, 0]
        tags = np.empty_like(path)
        tags[order] = path
        return tags
