"""Systematic noise, by self-training: errors that favour popular labels, as those of rules and crowds do.

Such errors bend the labels' class shares, so the classes are sought as clusters instead. A transition is a flow of
rows from a true class to a wrong label.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from hf_lld.audit.evidence.ridge import BalancedRidge, chunks
from hf_lld.audit.evidence.space import VectorSpace
from hf_lld.audit.models.mixture import Mixture, fit_mixture, shift_to_priors

MAX_ROWS = 10_000
# With more, the scores are far from Gaussian, and the clusters swallow neighbouring classes.
MAX_CLASSES = 30
# Small sets vary most and cost least, so they get more bags.
FEWEST_BAGS = 6
MOST_BAGS = 12
ROWS_IN_ALL_BAGS = 8_000
BAGGED_SHARE = 0.8
MAX_BAGGED_ROWS = 3_000
# The regression is so strongly penalised that it needs only the first principal components.
COMPONENTS = 96
COMPONENTS_PER_CLASS = 6
HINT_SCALE = 0.15
CAUTIOUS_TURNS = 6
BOLD_TURNS = 6
CORRECTED_WEIGHT = 0.3
# With known priors, the first turns trust the scores this far, and the label this far.
PRIOR_TURNS = 2
SCORE_SHARPNESS = 3.0
LABEL_LOGIT = 1.0
# A search follows a transition from class j only if it has this many rows, and this share of the class's.
MIN_ROWS = 3
MIN_SHARE = 0.02
# And only if this share of j's neighbours are labelled j, and those of the transition's rows this fraction as often.
VISIBLE = 0.1
MINGLED = 0.3


class ClusterProbs(NamedTuple):
    """Three arrays of `(rows, classes)`.

    Attributes:
        by_text: The probability of each cluster, by the text alone.
        believed: The posterior once the label is seen, by the transitions that the searches followed.
        suspected: The posterior if every disagreement may be an error.
    """

    by_text: np.ndarray
    believed: np.ndarray
    suspected: np.ndarray


class _Bag(NamedTuple):
    """Some labelled texts, with their inputs, their labels, and the share of their neighbours that have each label."""

    texts: np.ndarray
    inputs: np.ndarray
    labels: np.ndarray
    nearby: np.ndarray


class _Search(NamedTuple):
    """Where one search ended: its texts, the regression that scores any text, and the clusters of those scores."""

    texts: np.ndarray
    ridge: BalancedRidge
    mixture: Mixture
    transitions: np.ndarray


@dataclass(frozen=True)
class SystematicNoise:
    """Bagging: several searches, each on most of the labelled `texts`, whose probabilities are averaged."""

    texts: np.ndarray
    labels: np.ndarray
    inputs: np.ndarray
    searches: list[_Search]

    @classmethod
    def fit(
        cls,
        space: VectorSpace,
        texts: np.ndarray,
        labels: np.ndarray,
        classes: int,
        priors: np.ndarray | None,
        hints: Sequence[np.ndarray] = (),
    ) -> Self:
        """Search for the clusters.

        Args:
            space: The vectors of all texts.
            texts: Those that have a label, in a random order.
            labels: Their labels.
            classes: How many there are.
            priors: The classes' true shares, if they are known to differ from the labels'.
            hints: Further arrays of scores for all texts, which the searches may learn from.
        """
        texts = texts[:MAX_ROWS]
        labels = labels[:MAX_ROWS]
        inputs = _principal_components(space, texts, max(COMPONENTS, COMPONENTS_PER_CLASS * classes))
        inputs = np.hstack([inputs, *(HINT_SCALE * each / max(each.std(), 1e-6) for each in hints)], dtype=np.float32)
        given = np.zeros((len(inputs), classes), dtype=np.float32)
        given[texts, labels] = 1
        nearby = given[space.neighbours[texts]].sum(axis=1)
        nearby /= nearby.sum(axis=1, keepdims=True).clip(1)
        # Known priors leave the search little room to wander, so one bag will do.
        bags = _bags(len(texts)) if priors is None else [np.arange(len(texts))]
        searches = [_search(_Bag(texts[bag], inputs[texts[bag]], labels[bag], nearby[bag]), priors) for bag in bags]
        return cls(texts, labels, inputs, searches)

    def predict(self, texts: np.ndarray, labels: np.ndarray) -> ClusterProbs:
        """Return the probabilities of rows that have these distinct texts and these labels."""
        classes = len(self.searches[0].transitions)
        sums = np.zeros((3, len(texts), classes), dtype=np.float32)
        for search in self.searches:
            scores = search.ridge.scores(self.inputs)
            scores[search.texts] = search.ridge.left_out_scores
            scores = scores[texts]
            sums[0] += search.mixture.pred_probs(scores)
            sums[1] += search.mixture.posterior(scores, labels, search.transitions)
            sums[2] += search.mixture.posterior(scores, labels)
        return ClusterProbs(*(sums / len(self.searches)))

    def wrong_share(self) -> float:
        """Return the share of the labels that are wrong if every disagreement may be an error."""
        suspected = self.predict(self.texts, self.labels).suspected
        return 1 - float(suspected[np.arange(len(self.labels)), self.labels].mean())


def _principal_components(space: VectorSpace, texts: np.ndarray, count: int) -> np.ndarray:
    """Project all smoothed vectors onto the `count` directions in which those of some `texts` vary most."""
    smoothed = space.smoothed(texts)
    basis = np.linalg.eigh(smoothed.T @ smoothed)[1][:, -count:]
    every = np.arange(len(space.vectors))
    return np.concatenate([space.smoothed(every[chunk]) @ basis for chunk in chunks(len(every))])


def _bags(count: int) -> list[np.ndarray]:
    """Cut overlapping stretches, evenly spaced, out of a ring of `count` positions."""
    size = min(int(BAGGED_SHARE * count), MAX_BAGGED_ROWS)
    bags = np.clip(ROWS_IN_ALL_BAGS // size, FEWEST_BAGS, MOST_BAGS)
    starts = np.linspace(0, count, bags, endpoint=False, dtype=int)
    return [np.roll(np.arange(count), -start)[:size] for start in starts]


def _search(bag: _Bag, priors: np.ndarray | None) -> _Search:
    """Search for the true classes of a random subset of the texts, whose labels may be wrong in a pattern.

    It takes turns at scoring the texts by ridge regression, and at clustering the scores. At first the classes' true
    shares, `priors`, stand in for the clustering if they are known.
    """
    classes = bag.nearby.shape[1]
    one_hot = np.eye(classes, dtype=np.float32)
    given = one_hot[bag.labels]

    # The regression first learns from the given labels, each as far as it is believed.
    posterior = given
    for turn in range(CAUTIOUS_TURNS if priors is None else PRIOR_TURNS):
        kept = (posterior * given).sum(axis=1)
        scores = BalancedRidge.fit(bag.inputs, given, kept).left_out_scores
        if priors is None:
            start = posterior if turn else one_hot[scores.argmax(axis=1)]
            mixture, transitions = _cluster(bag, scores, start, priors)
            posterior = mixture.posterior(scores, bag.labels, transitions)
        else:
            logits = SCORE_SHARPNESS * scores / max(scores.std(), 1e-9) + LABEL_LOGIT * given
            posterior = softmax(logits + shift_to_priors(logits, priors), axis=1)

    # Then it learns from the corrected ones.
    for _ in range(BOLD_TURNS):
        kept = (posterior * given).sum(axis=1)
        ridge = BalancedRidge.fit(bag.inputs, posterior, kept + CORRECTED_WEIGHT * (1 - kept))
        mixture, transitions = _cluster(bag, ridge.left_out_scores, posterior, priors)
        posterior = mixture.posterior(ridge.left_out_scores, bag.labels, transitions)
    return _Search(bag.texts, ridge, mixture, transitions)


def _cluster(bag: _Bag, scores: np.ndarray, start: np.ndarray, priors: np.ndarray | None) -> tuple[Mixture, np.ndarray]:
    """Fit the mixture from the posterior `start`. Returns it with the transitions to follow, `[true, given]`."""
    mixture = fit_mixture(scores, bag.labels, start, priors)
    one_hot = np.eye(scores.shape[1], dtype=np.float32)
    transitions = one_hot == 0
    if priors is not None:
        return mixture, transitions
    given = one_hot[bag.labels]
    clustered = one_hot[mixture.posterior(scores, bag.labels).argmax(axis=1)]
    flows = clustered.T @ given
    among_own = ((bag.nearby * given).sum(axis=0) / given.sum(axis=0).clip(1))[:, None]
    among_moved = (clustered * bag.nearby).T @ given / flows.clip(1)
    transitions &= flows >= np.maximum(MIN_ROWS, MIN_SHARE * clustered.sum(axis=0)[:, None])
    transitions &= (among_own >= VISIBLE) & (among_moved >= MINGLED * among_own)
    return mixture, transitions
