"""Noise in multi-label tags.

A logistic model of the scores says whether a tag is true. A true tag is then left out at one rate, and a false one
is given at another. The first shows as a ceiling: the share of rows that lack a tag though the scores are sure of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import logit

from hf_lld.audit.evidence.ridge import FOLDS, chunks
from hf_lld.audit.evidence.source import Source
from hf_lld.audit.models.likelihood import FIRST_RATE, Fit, Likelihood, review_weight, whitening
from hf_lld.labels.kinds.tags import PRESENT
from hf_lld.labels.texts import LabelledTexts

MAX_FITTED_ITEMS = 600_000
ITEMS_PER_CHUNK = 500_000
COOCCURRENCE_PENALTY = 30
# The standard deviation of a tag's own bias, relative to that of a weight.
BIAS_SCALE = 0.1
# However many stray tags there are, they are never taken to be more than this share of one tag's labels.
MOST_STRAY = 0.5
MAX_LOGIT = 15


@dataclass(frozen=True, eq=False)
class TagScores:
    """The sources' scores for multi-label data.

    Attributes:
        labelled: Marks the rows that have a label.
        present: `(rows, tags)`: marks the given tags.
        distinct: One row of each distinct text that has a label, in a random order.
        priors: The share of the texts that have each tag.
        scores: `(rows, tags)` for each source.
        logits: The same for each source that has log odds of its own.
        cooccurrence: `(rows, tags)`: each tag's score from the row's other tags.
    """

    labelled: np.ndarray
    present: np.ndarray
    distinct: np.ndarray
    priors: np.ndarray
    scores: list[np.ndarray]
    logits: list[np.ndarray]
    cooccurrence: np.ndarray

    @classmethod
    def of(cls, data: LabelledTexts, groups: np.ndarray, sources: Sequence[Source]) -> Self:
        """Ask the sources about each tag. `groups` has each row's distinct text."""
        labelled = data.is_labelled
        present = data.given.reshape(len(data), -1) == PRESENT
        # Copies of a text are one row to the sources. The last column marks the texts that have a label.
        copies = sparse.csr_array((labelled.astype(np.float32), (groups, np.arange(len(data)))))
        targets = copies @ np.column_stack([present, labelled]).astype(np.float32)
        targets /= np.maximum(targets[:, -1:], 1)
        priors = (targets[:, :-1].sum(axis=0) + 0.5) / (targets[:, -1].sum() + 1)
        scores = [source.tag_scores(targets, groups) for source in sources]
        logits = [source.tag_logits for source in sources if source.tag_logits is not None]
        residuals = present - priors - sum(scores) / len(scores)
        cooccurrence = _cooccurrence_scores(residuals, labelled, groups)
        rows = np.flatnonzero(labelled)
        distinct = rows[np.unique(groups[rows], return_index=True)[1]]
        return cls(labelled, present, distinct, priors, scores, logits, cooccurrence)

    def correlations(self) -> np.ndarray:
        """For each tag, that of its labels with the source that predicts them best."""
        given = self.present[self.distinct] - self.priors
        centred = (each[self.distinct] - each[self.distinct].mean(axis=0) for each in self.scores)
        return np.max([(each * given).mean(0) / (each.std(0) * given.std(0)).clip(1e-9) for each in centred], axis=0)

    def features(self, rows: np.ndarray | slice, with_cooccurrence: bool) -> np.ndarray:
        """`(rows, tags, features)`. A rare tag's scores are small, so each source comes on three scales."""
        present, root = self.present[rows], np.sqrt(self.priors)
        features = [np.broadcast_to(logit(self.priors), present.shape)]
        for scores in self.scores:
            features += [scores[rows], scores[rows] / root, np.arcsinh(scores[rows] / self.priors)]
        features += [logits[rows] for logits in self.logits]
        if with_cooccurrence:
            others = (present.sum(axis=1, keepdims=True) - present).astype(np.float32)
            features += [self.cooccurrence[rows] / root, others == 0, np.log1p(others)]
        return np.stack(features, axis=-1, dtype=np.float32)


class _TagNoise:
    """The likelihood of a sample of the rows, and of any reviewed `truths`.

    Its weights are those of the features, a bias, and a bias for each tag. Subclasses say what its rates are.
    """

    with_cooccurrence: ClassVar[bool]
    rate_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, scores: TagScores, truths: np.ndarray | None) -> None:
        self.scores, self.tags, self.odds = scores, len(scores.priors), scores.priors * (1 - scores.priors)
        rows = scores.distinct[: max(MAX_FITTED_ITEMS // self.tags, 1)]
        checked = rows[:0] if truths is None else np.flatnonzero(truths[:, 0] >= 0)
        features = scores.features(fitted := np.append(rows, checked), self.with_cooccurrence)
        self.present = scores.present[fitted]
        self.mean, self.basis = whitening(features[self.present] if self.present.any() else features[0])
        self.inputs = (features - self.mean).reshape(-1, len(self.mean)) @ self.basis
        self.weight, self.tail = review_weight(len(checked), len(rows)), slice(len(rows), None)
        self.of_label = np.repeat(np.array([1, -self.weight], np.float32), [len(rows), len(checked)])[:, None]
        self.is_true = self.present[:0] if truths is None else truths[checked] == PRESENT
        self.sign = np.where(self.present, np.float32(1), np.float32(-1))

        given = self.present[: len(rows)].sum(axis=0)
        marks = given + self.weight * self.is_true.sum(axis=0)
        chances, of_rates = self._per_rate(given), self._per_rate(marks)
        evidence = np.concatenate([[marks.sum()] * (len(self.mean) + 1), marks * BIAS_SCALE**2, of_rates])
        self.likelihood = Likelihood(self._cost, evidence, chances, np.zeros(len(chances)), self.rate_names)
        self.start = Fit(np.zeros(len(evidence) - len(chances)), np.full(len(chances), FIRST_RATE))

    def _per_rate(self, by_tag: np.ndarray) -> np.ndarray:
        """How many of some marks bear on each rate."""
        raise NotImplementedError

    def _of_tags(self, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each tag, the stray labels for each given one, and the share of true ones that is missing."""
        raise NotImplementedError

    def _by_rate(self, rates: np.ndarray, by_stray: np.ndarray, by_missing: np.ndarray) -> np.ndarray:
        """The gradient by the rates, from that by the two parts of `_of_tags`."""
        raise NotImplementedError

    def posterior(self, pred_probs: np.ndarray, fit: Fit) -> np.ndarray:
        if_true, if_false = self._of_label(self.scores.present, fit.rates)
        true = pred_probs * if_true
        return np.where(self.scores.labelled[:, None], true / (true + (1 - pred_probs) * if_false), pred_probs)

    def _of_label(self, present: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability of each label if the tag is true, and if it is false."""
        stray, missing = (part.astype(np.float32) for part in self._of_tags(rates))
        stray = stray.clip(max=MOST_STRAY) * self.odds
        return np.where(present, 1 - missing, missing), np.where(present, stray, 1 - stray)

    def pred_probs(self, fit: Fit) -> np.ndarray:
        """`(rows, tags)`: the probability that each tag is true, before its own label is seen."""
        parts = chunks(len(self.scores.present), max(ITEMS_PER_CHUNK // self.tags, 1))
        features = (self.scores.features(part, self.with_cooccurrence) - self.mean for part in parts)
        return np.concatenate(
            [self._predict(fit.weights, part.reshape(-1, len(self.mean)) @ self.basis) for part in features]
        )

    def _predict(self, weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        slopes, bias = np.split(weights.astype(np.float32), [len(self.mean)])
        logits = (inputs @ slopes).reshape(-1, self.tags) + (bias[0] + BIAS_SCALE * bias[1:])
        return 1 / (1 + np.exp(-logits.clip(-MAX_LOGIT, MAX_LOGIT)))

    def _cost(self, weights: np.ndarray, rates: np.ndarray, push: float) -> tuple[float, np.ndarray, np.ndarray]:
        predicted, (if_true, if_false) = self._predict(weights, self.inputs), self._of_label(self.present, rates)
        true, false = predicted * if_true, (1 - predicted) * if_false
        likelihood = true + false
        value = -(self.of_label * np.log(likelihood)).sum(dtype=np.float64)
        value -= self.weight * np.log(np.where(self.is_true, true[self.tail], false[self.tail])).sum(dtype=np.float64)

        # How much each item counts as true, and as false.
        true, false = self.of_label * true / likelihood, self.of_label * false / likelihood
        true[self.tail] += self.weight * self.is_true
        false[self.tail] += self.weight * ~self.is_true
        by_logit = predicted * false - (1 - predicted) * true
        if push:
            head, spread = slice(self.tail.start), 2 * predicted * (1 - predicted)
            value -= push * np.log1p(-spread[head]).sum(dtype=np.float64)
            by_logit[head] += (push * spread * (1 - 2 * predicted) / (1 - spread))[head]
        by_bias, by_stray, by_missing = (
            part.sum(axis=0, dtype=np.float64)
            for part in (by_logit, -self.sign * false / if_false, self.sign * true / if_true)
        )
        by_weight = np.concatenate([by_logit.ravel() @ self.inputs, [by_bias.sum()], BIAS_SCALE * by_bias])
        by_stray *= self.odds * (self._of_tags(rates)[0] < MOST_STRAY)
        return value, by_weight, self._by_rate(rates, by_stray, by_missing)


class PooledTagNoise(_TagNoise):
    """All tags share three rates: stray tags, how far those favour popular tags or fall evenly, and missing ones."""

    with_cooccurrence, rate_names = True, ("stray", "popular", "missing")

    def _per_rate(self, by_tag: np.ndarray) -> np.ndarray:
        return np.array([1, 0, 1]) * by_tag.sum()

    def _of_tags(self, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        stray, popular, missing = rates
        return stray * (popular + (1 - popular) * self.odds.mean() / self.odds), np.full(self.tags, missing)

    def _by_rate(self, rates: np.ndarray, by_stray: np.ndarray, by_missing: np.ndarray) -> np.ndarray:
        (stray, popular, _), evenly = rates, self.odds.mean() / self.odds
        return np.array(
            [by_stray @ (popular + (1 - popular) * evenly), stray * by_stray @ (1 - evenly), by_missing.sum()]
        )


class NoiseByTag(_TagNoise):
    """Each tag has its own two rates. A row's other tags are not seen: they vouch for one that took another's place."""

    with_cooccurrence = False

    def _per_rate(self, by_tag: np.ndarray) -> np.ndarray:
        return np.tile(by_tag, 2)

    def _of_tags(self, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return rates[: self.tags], rates[self.tags :]

    def _by_rate(self, rates: np.ndarray, by_stray: np.ndarray, by_missing: np.ndarray) -> np.ndarray:
        return np.append(by_stray, by_missing)


def _cooccurrence_scores(residuals: np.ndarray, labelled: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each tag's score from a row's other tags, as far as the text does not explain them, by cross-validation."""
    residuals = (residuals * labelled[:, None]).astype(np.float32)
    whole, scores = (
        residuals.T @ residuals + COOCCURRENCE_PENALTY * np.eye(residuals.shape[1]),
        np.empty_like(residuals),
    )
    for fold in range(FOLDS):
        own = residuals[held_out := groups % FOLDS == fold]
        precision = np.linalg.inv(whole - own.T @ own)
        scores[held_out] = own - own @ (precision / precision.diagonal()).astype(np.float32)
    return scores
