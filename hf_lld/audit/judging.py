"""Judging each label by all the other rows, before any review."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from hf_lld.audit import channels
from hf_lld.audit.blindness import disagreement_is_foreseen, twins_are_parted
from hf_lld.audit.channels import LEAST_PROBABILITY, normalised, posterior
from hf_lld.audit.drift import can_seek_drift, find_drift
from hf_lld.audit.mixture import shift_to_shares
from hf_lld.audit.noise_model import NoiseModel, fit_noise_model
from hf_lld.audit.sources.probabilities import ProbabilitySource
from hf_lld.audit.sources.source import Source
from hf_lld.audit.sources.vectors import VectorSource

# The fit of random errors misses others, so the ranking assumes at least this share of wrong labels.
ASSUMED_NOISE = 0.05
# The view of the words learns a keyword rule exactly, and then vouches for its errors. So this share of the belief
# that a label keeps is decided again by the encoder alone. It was chosen on simulated noise.
SECOND_OPINION = 0.2
# A class is taken at its word unless the other rows confirm this many, and this share, of its labels.
MIN_CONFIRMED_ROWS = 3
MIN_CONFIRMED_SHARE = 0.05
# Hard texts alone can pass for this much noise, which spread evenly would account for the whole of a rare class.
FAINT_NOISE = 0.02
# Errors are taken for random if that fit finds this share of those that the clusters find.
MOSTLY_RANDOM = 0.6
# A label of two texts is often about how they relate, so the views must be this sure on average to overrule it.
SURE_ENOUGH_FOR_PAIRS = 0.9
# Known shares tell nothing new unless they move this share of the rows, beyond chance.
SHARES_DIFFER = 0.02
# The weights of the views and of the clusters in the ranking, on the scale of log odds.
BY_VIEWS, BY_CLUSTERS = 0.5, 0.8


class Finding(StrEnum):
    """What the labels' disagreement with the texts was put down to."""

    RANDOM = "random errors"
    DRIFT = "drift"
    SHARES = "class shares"
    RULES = "rules"
    CROWD = "annotators"
    UNDECIDED = "undecided"
    BLIND = "blind"
    UNINFORMED = "uninformed"


@dataclass(frozen=True)
class Judgement:
    """
    Attributes:
        beliefs: `(texts, classes)`: the class by the views, which take the labels' shares for true.
        clusters: The same by the clusters, which do not. Equal to `beliefs` if none were sought.
        suspicions: `(rows, classes)`: the posterior if all that looks like an error is one. It ranks any data.
        channel: `channel[true, given]`, of the errors that are believed.
        unconfirmed: Marks the classes that are too rare or too hard to judge.
        finding: Which errors are believed, or why none are.
    """

    beliefs: np.ndarray
    clusters: np.ndarray
    suspicions: np.ndarray
    channel: np.ndarray
    unconfirmed: np.ndarray
    finding: Finding

    @property
    def believed(self) -> np.ndarray:
        """The beliefs that go with the channel."""
        return self.clusters if self.finding in (Finding.DRIFT, Finding.SHARES) else self.beliefs


def judge(
    sources: list[Source],
    groups: np.ndarray,
    labels: np.ndarray,
    classes: int,
    *,
    random_only: bool = False,
    shares: np.ndarray | None = None,
    paired: bool = False,
) -> Judgement:
    """Fit random errors and drift, and believe the one that the data supports, if any.

    Args:
        sources: What is known of each distinct text.
        groups: Each row's distinct text. Their order is random.
        labels: Each row's class id, or -1.
        classes: How many there are. Any that no row has come last.
        random_only: Whether to believe random errors alone.
        shares: The classes' true shares, if the user knows them.
        paired: Whether a row has several texts.
    """
    # Classes that no row was given, such as one that a reviewer added, would only distort the fit.
    case = _Case(sources, groups, labels, max(labels.max() + 1, 2))
    shares = None if shares is None else normalised(shares[: case.classes])
    judgement = case.as_random_errors()
    if judgement.finding != Finding.UNINFORMED:
        shares = shares if shares is not None and case.differs_from(shares) else None
        if case.vectors is not None and can_seek_drift(case.drawn):
            judgement = case.with_drift(judgement, case.vectors, shares, may_act=not random_only)
        elif shares is not None:
            judgement = case.with_shares(judgement, shares)
        if case.is_blind(judgement, paired):
            judgement = replace(judgement, finding=Finding.BLIND, channel=np.eye(case.classes))

    spared = case.labelled[judgement.unconfirmed[labels[case.labelled]]]
    judgement.suspicions[spared] *= ASSUMED_NOISE
    judgement.suspicions[spared, labels[spared]] += 1 - ASSUMED_NOISE
    judgement = replace(judgement, channel=channels.closed_to(judgement.channel, judgement.unconfirmed))
    return judgement if classes == case.classes else _widened(judgement, classes)


def _widened(judgement: Judgement, classes: int) -> Judgement:
    added = (0, classes - len(judgement.channel))
    beliefs, clusters, suspicions = (
        np.pad(part, ((0, 0), added), constant_values=LEAST_PROBABILITY)
        for part in (judgement.beliefs, judgement.clusters, judgement.suspicions)
    )
    channel = channels.with_diagonal(np.pad(judgement.channel, added))
    return Judgement(beliefs, clusters, suspicions, channel, np.pad(judgement.unconfirmed, added), judgement.finding)


class _Case:
    """The views of one data set. `judged` are the texts that have a label, and `drawn` one label for each."""

    def __init__(self, sources: list[Source], groups: np.ndarray, labels: np.ndarray, classes: int) -> None:
        self.sources, self.groups, self.labels, self.classes = sources, groups, labels, classes
        self.vectors = next((source for source in sources if isinstance(source, VectorSource)), None)
        # A user's model has been trained on the task itself, so it is not blind to it.
        self.has_own_model = any(isinstance(source, ProbabilitySource) for source in sources)
        self.labelled = labelled = np.flatnonzero(labels >= 0)
        # Copies of a text are one row to the views: they cannot vouch for each other, nor outvote other texts.
        targets = np.zeros((groups.max() + 1, classes), dtype=np.float32)
        np.add.at(targets, (groups[labelled], labels[labelled]), 1)
        targets /= np.maximum(targets.sum(axis=1, keepdims=True), 1)
        named = [view for source in sources for view in source.views(targets)]
        self.views, self.literal = np.stack([view.scores for view in named]), np.array([view.literal for view in named])
        self.judged = np.flatnonzero(targets.any(axis=1))
        self.drawn = _draw_labels(targets[self.judged])
        self.text_shares = np.bincount(self.drawn, minlength=classes) / len(self.drawn)
        self.row_shares = np.bincount(labels[labelled], minlength=classes) / len(labelled)

    @cached_property
    def has_parted_twins(self) -> bool:
        return self.vectors is not None and twins_are_parted(self.vectors, self.judged, self.drawn)

    @cached_property
    def model(self) -> NoiseModel:
        wary = self.has_parted_twins and not self.has_own_model
        return fit_noise_model(self.views[:, self.judged], self.drawn, wary)

    def as_random_errors(self) -> Judgement:
        beliefs = self.model.beliefs(self.views)
        channel = channels.sparing_rare_labels(self.model.channel, self.text_shares, FAINT_NOISE)
        suspicions = posterior(beliefs[self.groups], self.labels, self._at_least_assumed(channel))
        if self.literal.any() and not self.literal.all():
            self._ask_second_opinion(suspicions)
        finding = Finding.RANDOM if self._wrong_share(beliefs, channel) >= FAINT_NOISE else Finding.UNDECIDED
        unconfirmed = _unconfirmed_classes(beliefs[self.judged], self.drawn)
        finding = finding if self.model.informed else Finding.UNINFORMED
        return Judgement(beliefs, beliefs, suspicions, channel, unconfirmed, finding)

    def with_drift(
        self, random: Judgement, vectors: VectorSource, shares: np.ndarray | None, may_act: bool
    ) -> Judgement:
        own_label = (random.beliefs[self.judged] * self.model.channel.T[self.drawn]).sum(axis=1)
        learned = np.bincount(self.drawn, own_label, self.classes) / (self.text_shares * len(self.drawn)).clip(1)
        # The search counts each text once, and the user's shares count every row.
        texts_per_row = (self.text_shares + LEAST_PROBABILITY) / (self.row_shares + LEAST_PROBABILITY)
        shares_of_texts = None if shares is None else normalised(shares * texts_per_row)
        drift = find_drift(vectors, self.judged, self.drawn, learned, shares_of_texts)
        is_random = self._wrong_share(random.beliefs, random.channel) >= MOSTLY_RANDOM * drift.wrong_share
        if is_random and shares is not None:
            return self.with_shares(random, shares)
        if is_random and random.finding == Finding.RANDOM:
            return random
        clusters = np.maximum(drift.beliefs(), LEAST_PROBABILITY)
        if is_random:
            return replace(random, clusters=clusters)

        by_clusters = posterior(clusters[self.groups], self.labels, drift.channel)
        suspicions = normalised((random.suspicions + LEAST_PROBABILITY) ** BY_VIEWS * by_clusters**BY_CLUSTERS)
        ranked = replace(random, clusters=clusters, suspicions=suspicions)
        if not (may_act and drift.routes.any()) or (shares is None and self.has_parted_twins):
            return ranked
        errors = np.where(drift.routes, drift.channel, np.minimum(random.channel, drift.channel))
        finding = Finding.DRIFT if shares is None else Finding.SHARES
        return replace(ranked, channel=channels.with_diagonal(errors), finding=finding)

    def differs_from(self, shares: np.ndarray) -> bool:
        chance = 0.5 / np.sqrt(len(self.labelled))
        return bool(np.abs(shares - self.row_shares).sum() / 2 >= SHARES_DIFFER + chance)

    def with_shares(self, random: Judgement, shares: np.ndarray) -> Judgement:
        """Without clusters, the views' beliefs are shifted until the classes have their shares."""
        errors = np.maximum(random.channel, channels.surplus_channel(shares, self.row_shares))
        channel, rows = channels.with_diagonal(errors), self.labelled
        logits = np.log(random.beliefs[self.groups[rows]] * channel.T[self.labels[rows]] + LEAST_PROBABILITY**2)
        shifted = normalised(random.beliefs * np.exp(shift_to_shares(logits, shares))).astype(np.float32)
        shifted = np.maximum(shifted, LEAST_PROBABILITY)
        suspicions = posterior(shifted[self.groups], self.labels, self._at_least_assumed(channel))
        return replace(random, clusters=shifted, suspicions=suspicions, channel=channel, finding=Finding.SHARES)

    def is_blind(self, judgement: Judgement, paired: bool) -> bool:
        if self.has_own_model or judgement.finding == Finding.SHARES:
            return False
        if paired and judgement.beliefs[self.judged].max(axis=1).mean() < SURE_ENOUGH_FOR_PAIRS:
            return True
        if judgement.finding == Finding.UNDECIDED:
            return False
        # Not the clusters: the words foretell where those overrule a rule.
        disagrees = judgement.beliefs[self.judged].argmax(axis=1) != self.drawn
        return disagreement_is_foreseen(self.sources, len(judgement.beliefs), self.judged, disagrees)

    def _at_least_assumed(self, channel: np.ndarray) -> np.ndarray:
        assumed = channels.uniform_channel(ASSUMED_NOISE, self.classes)
        return np.maximum(channel, channels.sparing_rare_labels(assumed, self.text_shares, ASSUMED_NOISE))

    def _wrong_share(self, beliefs: np.ndarray, channel: np.ndarray) -> float:
        return channels.wrong_share(beliefs[self.judged], self.drawn, channel)

    def _ask_second_opinion(self, suspicions: np.ndarray) -> None:
        views, rows = self.views[~self.literal], self.labelled
        if (model := fit_noise_model(views[:, self.judged], self.drawn)).informed:
            doubted = SECOND_OPINION * suspicions[rows, self.labels[rows]]
            suspicions[rows, self.labels[rows]] -= doubted
            suspicions[rows] += doubted[:, None] * model.beliefs(views)[self.groups[rows]]


def _draw_labels(targets: np.ndarray) -> np.ndarray:
    """One label for each text. A majority vote among its copies would hide their noise."""
    draws = np.random.default_rng(0).uniform(0.0001, 0.9999, len(targets)).astype(np.float32)
    return (targets.cumsum(axis=1) > draws[:, None]).argmax(axis=1)


def _unconfirmed_classes(beliefs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A class that the views cannot learn looks exactly like noise, and would be relabelled away."""
    classes = beliefs.shape[1]
    confirmed = np.bincount(labels[beliefs.argmax(axis=1) == labels], minlength=classes)
    return confirmed < np.maximum(MIN_CONFIRMED_ROWS, MIN_CONFIRMED_SHARE * np.bincount(labels, minlength=classes))
