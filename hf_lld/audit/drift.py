"""Errors that drift towards popular labels, as those of rules, crowds and language models do.

Such errors bend the labels' class shares, so the classes are sought as clusters instead. But clean labels also cut
across clusters where the encoder does not see the task. So a route, from a true class to a wrong label, must pass
tests that those cases fail. Their limits were chosen on the development sets.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from hf_lld.audit.mixture import Mixture, fit_mixture, shift_to_shares
from hf_lld.audit.sources.ridge import BalancedRidge, chunks
from hf_lld.audit.sources.vectors import VectorSource

MAX_ROWS = 10_000
# With more, the scores are far from Gaussian, and the clusters swallow neighbouring classes.
MAX_CLASSES = 30
MIN_ROWS_PER_CLASS = 20
CAUTIOUS_TURNS, BOLD_TURNS = 6, 8
# Labels that are learned less well than this cannot hold the clusters in place through the bold turns.
LEARNED_FOR_BOLD = 0.55
CORRECTED_WEIGHT = 0.3
# With known shares, the first turns trust the scores this far, and the label this far.
SHARE_TURNS, SCORE_SHARPNESS, LABEL_LOGIT = 2, 3.0, 1.0


@dataclass(frozen=True)
class Limits:
    """What a route from true class j to label i needs, to be followed.

    Attributes:
        rows: This many rows.
        of_class: This share of the class's rows.
        visible: That this share of the neighbours of rows labelled j are labelled j. Else the encoder cannot see j.
        mingled: That the route's rows have at least this fraction as many such neighbours. Else they are a topic
            of their own within i, as in a class called "other".
    """

    rows: int
    of_class: float
    visible: float
    mingled: float


CAUTIOUS, BOLD = Limits(5, 0.0, 0.15, 0.65), Limits(3, 0.02, 0.1, 0.5)
# Clusters nearer than this, in standard deviations, may be steps on a scale, such as stars. Two classes have no
# steps between them, so they may be nearer if the class is learned well and many rows disagree.
APART, APART_IF_TWO = 3.8, 3.25
LEARNED, LEARNED_IF_NEAR = 0.3, 0.55
# A label that cannot be learned, such as "neutral", shrinks to a cluster of a few of its rows, which looks farther off.
SHRUNKEN, APART_IF_SHRUNKEN = 0.3, 5.0
# Hard texts alone take up to this share of a class to other labels, and up to this share of all rows.
HARD_SHARE_OF_CLASS, HARD_SHARE_OF_ROWS = 0.1, 0.07
# Fewer rows on believed routes will do if all the routes together hold this many.
BELIEVED_IF_MANY, MANY_ROWS = 0.05, 0.14
# Unless the routes hold this share of the disagreement, the encoder does not see the task.
EXPLAINED = 0.4
# Overlapping topics trade labels about evenly. Among three classes or more, at most this share of drift comes back.
MOST_TRADED = 0.4
# A one-way route between clusters this far apart is believed however few of all rows it holds.
FAR_APART, ONE_WAY = 7.0, 1 / 3


@dataclass(frozen=True)
class Drift:
    """
    Attributes:
        beliefs: Computes `(texts, classes)`: each text's cluster, before its own label is seen.
        wrong_share: Of the labels, if all that disagree with the clusters are errors.
        channel: `channel[true, given]` between the clusters and the labels.
        routes: Marks the cells of the channel that are believed to be errors, and not hard texts. Often none.
    """

    beliefs: Callable[[], np.ndarray]
    wrong_share: float
    channel: np.ndarray
    routes: np.ndarray


def can_seek_drift(labels: np.ndarray) -> bool:
    classes = len(np.unique(labels))
    return 2 <= classes <= MAX_CLASSES and len(labels) >= MIN_ROWS_PER_CLASS * classes


def find_drift(
    source: VectorSource, texts: np.ndarray, labels: np.ndarray, learned: np.ndarray, shares: np.ndarray | None = None
) -> Drift:
    """Seek the classes as clusters.

    Args:
        source: The vectors of all texts.
        texts: Those that have a label, in a random order.
        labels: Their labels.
        learned: For each label, the mean probability that the other rows give it on its own rows.
        shares: The classes' true shares, if they are known to differ from the labels'.
    """
    search = _Search(source, texts[:MAX_ROWS], labels[:MAX_ROWS], len(learned), shares)
    if shares is None:
        for _ in range(CAUTIOUS_TURNS):
            search.learn_from_believed_labels()
            search.cluster(CAUTIOUS)
        routes, is_widespread = _believed_routes(search.flows, search.routes, search.mixture.distances, learned)
    else:
        for _ in range(SHARE_TURNS):
            search.learn_from_believed_labels()
            search.divide_by(shares)
        is_widespread = True
    if is_widespread:
        # The labels are now known to be poor, so the scores may learn from the corrected ones.
        for _ in range(BOLD_TURNS if shares is not None or learned[labels].mean() >= LEARNED_FOR_BOLD else 0):
            search.learn_from_posterior()
            search.cluster(BOLD if shares is None else None)
        routes = search.routes

    def beliefs() -> np.ndarray:
        scores = np.empty((len(source.vectors), len(learned)), dtype=np.float32)
        scores[texts[:MAX_ROWS]] = search.scores
        others = np.setdiff1d(np.arange(len(scores)), texts[:MAX_ROWS], assume_unique=True)
        for chunk in chunks(len(others)):
            scores[others[chunk]] = search.ridge.scores(source.smoothed(others[chunk]))
        return softmax(search.mixture.logits(scores), axis=1).astype(np.float32)

    kept = search.mixture.posterior(search.scores, search.labels) * search.given
    return Drift(beliefs, 1 - kept.sum() / len(kept), search.mixture.channel, routes)


class _Search:
    """Takes turns at scoring the texts, and at clustering the scores."""

    mixture: Mixture
    flows: np.ndarray
    routes: np.ndarray

    def __init__(
        self, source: VectorSource, texts: np.ndarray, labels: np.ndarray, classes: int, shares: np.ndarray | None
    ) -> None:
        self.labels, self.shares, self.one_hot = labels, shares, np.eye(classes)
        self.given = self.one_hot[labels]
        self.vectors = source.smoothed(texts)
        label_of_text = np.zeros((len(source.vectors), classes), dtype=np.float32)
        label_of_text[texts] = self.given
        nearby = label_of_text[source.neighbours(texts)[0]].sum(axis=1)
        self.nearby = nearby / nearby.sum(axis=1, keepdims=True).clip(1)
        self.posterior: np.ndarray | None = None

    def learn_from_believed_labels(self) -> None:
        trust = 1 if self.posterior is None else (self.posterior * self.given).sum(axis=1)
        self.ridge = BalancedRidge(self.vectors, self.given, trust)
        self.scores = self.ridge.left_out_scores

    def learn_from_posterior(self) -> None:
        assert self.posterior is not None
        kept = (self.posterior * self.given).sum(axis=1)
        self.ridge = BalancedRidge(self.vectors, self.posterior, kept + CORRECTED_WEIGHT * (1 - kept))
        self.scores = self.ridge.left_out_scores

    def divide_by(self, shares: np.ndarray) -> None:
        logits = SCORE_SHARPNESS * self.scores / max(self.scores.std(), 1e-9) + LABEL_LOGIT * self.given
        self.posterior = softmax(logits + shift_to_shares(logits, shares), axis=1)

    def cluster(self, limits: Limits | None) -> None:
        start = self.one_hot[self.scores.argmax(axis=1)] if self.posterior is None else self.posterior
        self.mixture = fit_mixture(self.scores, self.labels, start, self.shares)
        moved = self.one_hot[self.mixture.posterior(self.scores, self.labels).argmax(axis=1)]
        self.flows = moved.T @ self.given
        self.routes = self.one_hot == 0
        if limits is not None:
            among_own = ((self.nearby * self.given).sum(axis=0) / self.given.sum(axis=0).clip(1))[:, None]
            among_moved = (moved * self.nearby).T @ self.given / self.flows.clip(1)
            self.routes &= self.flows >= np.maximum(limits.rows, limits.of_class * moved.sum(axis=0)[:, None])
            self.routes &= (among_own >= limits.visible) & (among_moved >= limits.mingled * among_own)
        self.posterior = self.mixture.posterior(self.scores, self.labels, self.routes)


def _believed_routes(
    flows: np.ndarray, routes: np.ndarray, distances: np.ndarray, learned: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The routes that hard texts cannot explain, and whether they hold enough rows to call the labels poor."""
    nothing, total, is_binary = (np.zeros_like(routes), False), flows.sum(), len(flows) == 2
    is_busy, both_ways = flows[routes].sum() >= MANY_ROWS * total, np.minimum(flows, flows.T)
    if flows[routes].sum() < EXPLAINED * (total - flows.trace()):
        return nothing
    # Near clusters that trade so many labels both ways are steps on a scale.
    if not is_binary and both_ways[routes & (distances < APART)].sum() >= HARD_SHARE_OF_ROWS * total:
        return nothing

    is_apart = (distances >= APART) & (learned[:, None] >= LEARNED)
    if is_binary and is_busy:
        is_apart |= (distances >= APART_IF_TWO) & (learned[:, None] >= LEARNED_IF_NEAR)
    is_apart &= (flows.diagonal() >= SHRUNKEN * flows.sum(axis=0)) | (distances >= APART_IF_SHRUNKEN)
    routes = routes & is_apart
    routes &= ((flows * routes).sum(axis=1) >= HARD_SHARE_OF_CLASS * flows.sum(axis=1))[:, None]
    rows = flows[routes].sum()
    if not is_binary and both_ways[routes].sum() > MOST_TRADED * rows:
        return nothing
    if rows - np.sqrt(rows) >= (BELIEVED_IF_MANY if is_busy else HARD_SHARE_OF_ROWS) * total:
        return routes, True
    return routes & (distances >= FAR_APART) & (ONE_WAY * flows >= flows.T), False
