"""Fitting the noise in labels that give one class to a text: first random errors, and then a pattern."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hf_lld.audit.estimators.estimator import doubts
from hf_lld.audit.evidence.source import Source, space_of
from hf_lld.audit.evidence.space import VectorSpace
from hf_lld.audit.models import noise_matrix as matrices
from hf_lld.audit.models.diagnostics import predictability
from hf_lld.audit.models.mixture import shift_to_priors
from hf_lld.audit.models.noise_matrix import LEAST_PROBABILITY, normalised, posterior
from hf_lld.audit.models.random_noise import RandomNoise
from hf_lld.audit.models.systematic_noise import MAX_CLASSES, SystematicNoise
from hf_lld.audit.policy import GUESS, LIMITS, LIMITS_BY_WORDS, LIMITS_BY_WORDS_FOR_TWO, Finding, Policy, trusted

# The fit of random noise misses other errors, so the ranking assumes at least this share of wrong labels.
ASSUMED_NOISE = 0.05
FAINT_NOISE = LIMITS["wrong_share"].limit
# Where the texts leave no doubt of any class, even three errors stand out.
LEAST_HARD_TEXTS = 0.25
# A literal source learns a keyword rule exactly, and then vouches for its errors. So this share of the probability
# that a label keeps is decided again by the other sources alone. It was chosen on simulated noise.
WITHOUT_WORDS = 0.2
# These are the weights of the two fits in the ranking, on the scale of log odds.
BY_RANDOM = 0.5
BY_CLUSTERS = 0.8


@dataclass(frozen=True)
class TextLabels:
    """The given labels, by row and by distinct text.

    Copies of a text are one row to the sources. So they cannot vouch for each other, nor outvote other texts.

    Attributes:
        labels: Each row's class id, or -1.
        groups: Each row's distinct text. Their order is random.
        rows: The rows that have a label.
        targets: `(distinct texts, classes)`: the share of a text's copies that have each label.
        texts: The distinct texts that have a label.
        drawn: One label for each of those, drawn from its copies. A majority vote would hide their noise.
    """

    labels: np.ndarray
    groups: np.ndarray
    rows: np.ndarray
    targets: np.ndarray
    texts: np.ndarray
    drawn: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, groups: np.ndarray) -> Self:
        """Group the labels. Classes that no row was given come last, and are left out so as not to distort a fit."""
        rows = np.flatnonzero(labels >= 0)
        targets = np.zeros((groups.max() + 1, max(labels.max() + 1, 2)), dtype=np.float32)
        np.add.at(targets, (groups[rows], labels[rows]), 1)
        targets /= np.maximum(targets.sum(axis=1, keepdims=True), 1)
        texts = np.flatnonzero(targets.any(axis=1))
        draws = np.random.default_rng(0).uniform(0.0001, 0.9999, len(texts)).astype(np.float32)
        drawn = (targets[texts].cumsum(axis=1) > draws[:, None]).argmax(axis=1)
        return cls(labels, groups, rows, targets, texts, drawn)

    @property
    def classes(self) -> int:
        return self.targets.shape[1]

    @property
    def text_shares(self) -> np.ndarray:
        """Each class's share of the distinct texts."""
        return np.bincount(self.drawn, minlength=self.classes) / len(self.drawn)

    @property
    def row_shares(self) -> np.ndarray:
        """Each class's share of the labelled rows."""
        return np.bincount(self.labels[self.rows], minlength=self.classes) / len(self.rows)

    def posterior(self, pred_probs: np.ndarray, noise_matrix: np.ndarray) -> np.ndarray:
        """Update each distinct text's `pred_probs` by each of its rows' labels."""
        return posterior(pred_probs[self.groups], self.labels, noise_matrix)

    def as_given(self, pred_probs: np.ndarray) -> np.ndarray:
        """Return the posterior if no label is wrong. Unlabelled rows keep their `pred_probs`."""
        return self.posterior(pred_probs, np.eye(self.classes))

    def wrong_share(self, probabilities: np.ndarray) -> float:
        """Return the share of the labels that a posterior expects to be wrong."""
        return float(doubts(probabilities, self.labels)[self.rows].mean())


class SourceScores(NamedTuple):
    """One array of a source's scores, `(distinct texts, classes)`."""

    source: Source
    scores: np.ndarray


@dataclass(frozen=True)
class ClassNoise:
    """What is believed of the labels, and what is proposed.

    Attributes:
        finding: Which errors are believed without outside evidence, or why none are.
        pred_probs: `(distinct texts, classes)`: the class by the random fit, which takes the labels' shares for true.
        cluster_probs: The same by the clusters, which do not. Equal to `pred_probs` if none were sought.
        noise_matrix: That of the random fit.
        uniform_rate: The share of wrong labels if all errors are equally likely.
        unconfirmed: Marks the classes that are too rare or too hard to judge.
        probabilities: `(rows, classes)`: the posterior by the errors that are believed.
        ranking: The same if all that looks like an error is one.
        proposed: The same if the pattern is real too, or `None` if there is no pattern.
    """

    finding: Finding
    pred_probs: np.ndarray
    cluster_probs: np.ndarray
    noise_matrix: np.ndarray
    uniform_rate: float
    unconfirmed: np.ndarray
    probabilities: np.ndarray
    ranking: np.ndarray
    proposed: np.ndarray | None = None


def fit_class_noise(
    given: TextLabels, sources: Sequence[Source], priors: np.ndarray | None, are_pairs: bool, policy: Policy
) -> ClassNoise:
    """Fit random errors, and look for a pattern beyond them.

    Args:
        given: The labels.
        sources: What is known of each distinct text.
        priors: The classes' true shares, if the user gave any that differ from the labels'.
        are_pairs: Whether each row is a pair of texts.
        policy: What decides.
    """
    scores = [SourceScores(source, each) for source in sources for each in source.class_scores(given.targets)]
    noise = _fit_random(given, scores, policy)
    if noise.finding == Finding.UNINFORMED:
        return noise
    if not any(source.is_graded for source in sources) and priors is None:
        return _with_bare_answers(noise, given)
    if _is_blind(noise, given, sources, are_pairs, policy):
        noise = replace(noise, finding=Finding.BLIND, probabilities=given.as_given(noise.pred_probs))

    space = space_of(sources)
    # In a language that the encoder cannot read, clusters spoil the ranking, unless known shares hold them.
    is_usable = priors is not None or all(source.is_readable for source in sources)
    classes = len(np.unique(given.drawn))
    if space and is_usable and classes <= MAX_CLASSES and policy.check("rows_per_class", len(given.drawn) / classes):
        hints = [each.scores for each in scores if each.source.knows_task]
        noise = _with_clusters(noise, given, space, hints, priors, policy)
    if priors is not None and noise.proposed is None:
        noise = _with_prior_shift(noise, given, priors)
    return noise


def _fit_random(given: TextLabels, scores: list[SourceScores], policy: Policy) -> ClassNoise:
    """Fit errors that do not depend on the text, and make those corrections that the policy trusts."""
    stacked = np.stack([each.scores for each in scores])
    model = RandomNoise.fit(stacked[:, given.texts], given.drawn)
    is_informed = policy.check("signal", model.signal())
    not_literal = [each.scores for each in scores if not each.source.is_literal]
    limits: Mapping[str, float] = {}
    if not not_literal:
        limits = LIMITS_BY_WORDS_FOR_TWO if given.classes == 2 else LIMITS_BY_WORDS
    fit, trust = policy.random_fit(model, limits) if is_informed else (model.faint(), 0)
    pred_probs = fit.pred_probs(stacked)
    # Noise as faint as hard texts give would, spread evenly, account for the whole of a rare class.
    noise_matrix = matrices.sparing_rare_labels(fit.noise_matrix, given.text_shares, FAINT_NOISE)
    believed = given.posterior(pred_probs, noise_matrix)
    is_confirmed = pred_probs[given.texts].argmax(axis=1) == given.drawn
    if trust:
        errors = given.wrong_share(believed) * len(given.texts)
        hard_texts = max(float(np.count_nonzero(~is_confirmed) - errors), LEAST_HARD_TEXTS)
        trust *= policy.check("noise_size", errors / np.sqrt(hard_texts), limits.get("noise_size"))
    probabilities = trusted(believed, given.as_given(pred_probs), given.labels, trust)
    ranking = _ranking(given, pred_probs, noise_matrix)
    if 0 < len(not_literal) < len(scores):
        ranking = _ranked_without_words(ranking, given, np.stack(not_literal))
    finding = policy.noise_finding(given.wrong_share(probabilities))
    return ClassNoise(
        finding=finding if is_informed else Finding.UNINFORMED,
        pred_probs=pred_probs,
        cluster_probs=pred_probs,
        noise_matrix=noise_matrix,
        uniform_rate=1 - model.uniform.noise_matrix[0, 0],
        unconfirmed=policy.unconfirmed(given.drawn, is_confirmed, given.classes),
        probabilities=probabilities,
        ranking=ranking,
    )


def _ranking(given: TextLabels, pred_probs: np.ndarray, noise_matrix: np.ndarray) -> np.ndarray:
    """Return the posterior under at least `ASSUMED_NOISE`, so that labels are ranked even if no error is believed."""
    assumed = matrices.uniform_noise(ASSUMED_NOISE, given.classes)
    assumed = matrices.sparing_rare_labels(assumed, given.text_shares, ASSUMED_NOISE)
    return given.posterior(pred_probs, np.maximum(noise_matrix, assumed))


def _ranked_without_words(ranking: np.ndarray, given: TextLabels, scores: np.ndarray) -> np.ndarray:
    """Let the `scores` of the sources that are not literal decide again on part of each label's probability."""
    model = RandomNoise.fit(scores[:, given.texts], given.drawn)
    if model.signal() < LIMITS["signal"].limit:
        return ranking
    rows = given.rows
    doubted = WITHOUT_WORDS * ranking[rows, given.labels[rows]]
    ranking = ranking.copy()
    ranking[rows, given.labels[rows]] -= doubted
    ranking[rows] += doubted[:, None] * model.uniform.pred_probs(scores)[given.groups[rows]]
    return ranking


def _with_bare_answers(noise: ClassNoise, given: TextLabels) -> ClassNoise:
    """Only propose the classes of a model that does not say how sure it is. It may err as well as the labels do."""
    as_given = given.as_given(noise.pred_probs)
    answers = np.eye(given.classes, dtype=np.float32)[noise.pred_probs.argmax(axis=1)][given.groups]
    proposed = trusted(answers, as_given, given.labels, 1, GUESS)
    return replace(noise, finding=Finding.UNDECIDED, probabilities=as_given, proposed=proposed)


def _is_blind(noise: ClassNoise, given: TextLabels, sources: Sequence[Source], are_pairs: bool, policy: Policy) -> bool:
    """Say whether the labels follow something that the sources cannot see, so that a dispute is no sign of an error."""
    if not all(source.is_readable for source in sources):
        policy.check("readable", 0)
        return True
    pred_probs = noise.pred_probs[given.texts]
    if are_pairs and not policy.check("pair_confidence", pred_probs.max(axis=1).mean()):
        return True
    if noise.finding == Finding.UNDECIDED:
        return False
    disagrees = pred_probs.argmax(axis=1) != given.drawn
    return not policy.check("predictability", predictability(sources, len(given.targets), given.texts, disagrees))


def _with_clusters(
    noise: ClassNoise,
    given: TextLabels,
    space: VectorSpace,
    hints: list[np.ndarray],
    priors: np.ndarray | None,
    policy: Policy,
) -> ClassNoise:
    """Seek the classes as clusters. If those find clearly more errors than the random fit, propose them."""
    text_priors = None
    if priors is not None:
        # The search counts each text once, and the user's shares count every row.
        texts_per_row = (given.text_shares + LEAST_PROBABILITY) / (given.row_shares + LEAST_PROBABILITY)
        text_priors = normalised(priors * texts_per_row)
    model = SystematicNoise.fit(space, given.texts, given.drawn, given.classes, text_priors, hints)
    # Errors between certain pairs of classes are part of a pattern, so only the uniform rate counts.
    random_share = min(given.wrong_share(noise.probabilities), noise.uniform_rate)
    trust = policy.check("random_part", random_share / max(model.wrong_share(), LEAST_PROBABILITY))
    if not trust:
        return noise
    by_text, believed, suspected = model.predict(given.groups, given.labels)
    cluster_probs = np.empty_like(noise.pred_probs)
    cluster_probs[given.groups] = by_text
    ranking = normalised((noise.ranking + LEAST_PROBABILITY) ** BY_RANDOM * suspected**BY_CLUSTERS)
    if priors is None:
        believed = trusted(believed, noise.probabilities, given.labels, trust, GUESS)
    return replace(noise, cluster_probs=cluster_probs, ranking=ranking, proposed=believed)


def _with_prior_shift(noise: ClassNoise, given: TextLabels, priors: np.ndarray) -> ClassNoise:
    """Without clusters, propose to shift the random fit's probabilities until the classes have the user's shares."""
    errors = np.maximum(noise.noise_matrix, matrices.surplus_noise(priors, given.row_shares))
    noise_matrix = matrices.with_diagonal(errors)
    joint = noise.pred_probs[given.groups[given.rows]] * noise_matrix.T[given.labels[given.rows]]
    shift = shift_to_priors(np.log(joint + LEAST_PROBABILITY**2), priors)
    shifted = normalised(noise.pred_probs * np.exp(shift)).astype(np.float32).clip(LEAST_PROBABILITY)
    ranking = _ranking(given, shifted, noise_matrix)
    return replace(noise, cluster_probs=shifted, ranking=ranking, proposed=given.posterior(shifted, noise_matrix))
