"""Noise in multi-label tags.

A logistic model of the scores says whether a tag is true. A true tag is then missing at one rate, and a false one is
given, as a stray tag, at another. The first shows as a ceiling: the share of rows that lack a tag though the scores
are sure of it.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from hf_lld.audit.evidence.ridge import chunks
from hf_lld.audit.models.likelihood import FIRST_RATE, Fit, Likelihood, review_weight, whitening
from hf_lld.audit.models.tag_scores import TagScores
from hf_lld.labels.kinds.tags import PRESENT

MAX_FITTED_ITEMS = 600_000
ITEMS_PER_CHUNK = 500_000
# This is the standard deviation of a tag's own bias, relative to that of a weight.
BIAS_SCALE = 0.1
# However many stray tags there are, they are never taken to be more than this share of one tag's labels.
MOST_STRAY = 0.5
MAX_LOGIT = 15


@dataclass(frozen=True, eq=False)
class _Rates:
    """Says which rates of error are fitted, and how each tag's own two rates follow from them.

    Attributes:
        variances: Each tag's share of the texts times the share without it. That turns the tag's stray labels for
            each given one into the chance that a row without it gets it.
        names: The name of each rate, where the rates are kinds of error.
    """

    names: ClassVar[tuple[str, ...]] = ()

    variances: np.ndarray

    def support(self, tag_counts: np.ndarray) -> np.ndarray:
        """Return how many labels bear on each rate, from how many there are of each tag."""
        raise NotImplementedError

    def of_each_tag(self, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each tag's stray labels for each given one, and the share of its true ones that is missing."""
        raise NotImplementedError

    def gradient(self, rates: np.ndarray, stray_gradient: np.ndarray, missing_gradient: np.ndarray) -> np.ndarray:
        """Turn a cost's gradients by the two results of `of_each_tag` into its gradient by the rates."""
        raise NotImplementedError


class _PooledRates(_Rates):
    """All tags share three rates: stray tags, how far those favour popular tags or fall evenly, and missing tags."""

    names = ("stray", "popular", "missing")

    def support(self, tag_counts: np.ndarray) -> np.ndarray:
        """Count all labels for the stray and for the missing rate, and none for `popular`, which claims no errors."""
        total = tag_counts.sum()
        return np.array([total, 0, total])

    def of_each_tag(self, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each tag's stray rate, which is higher for a rare tag if strays fall evenly, and the missing rate."""
        stray, popular, missing = rates
        stray_factors = popular + (1 - popular) * self.variances.mean() / self.variances
        return stray * stray_factors, np.full(len(self.variances), missing)

    def gradient(self, rates: np.ndarray, stray_gradient: np.ndarray, missing_gradient: np.ndarray) -> np.ndarray:
        """Turn a cost's gradients by each tag's stray and missing rates into its gradient by the three shared rates."""
        stray, popular, _ = rates
        factors_if_even = self.variances.mean() / self.variances
        by_stray = stray_gradient @ (popular + (1 - popular) * factors_if_even)
        by_popular = stray * stray_gradient @ (1 - factors_if_even)
        return np.array([by_stray, by_popular, missing_gradient.sum()])


class _RatesByTag(_Rates):
    """Each tag has its own two rates. All the stray rates come first, and then all the missing rates."""

    def support(self, tag_counts: np.ndarray) -> np.ndarray:
        """Count each tag's labels for both of its rates."""
        return np.tile(tag_counts, 2)

    def of_each_tag(self, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Split the rates into the tags' stray rates and their missing rates."""
        stray, missing = np.split(rates, 2)
        return stray, missing

    def gradient(self, rates: np.ndarray, stray_gradient: np.ndarray, missing_gradient: np.ndarray) -> np.ndarray:
        """Join the two gradients in the order of the rates."""
        return np.append(stray_gradient, missing_gradient)


class _FittedRows(NamedTuple):
    """The rows that a model is fitted to: a sample of the labelled rows, followed by any reviewed rows.

    Attributes:
        inputs: `(rows * tags, features)`: the whitened features.
        present: `(rows, tags)`: marks the given tags.
        sample_size: How many of the rows are the sample.
        is_true: `(reviewed rows, tags)`: marks the tags that the reviews gave.
        review_weight: How many rows of the sample a reviewed row counts for.
        label_weights: `(rows, 1)`: the weight of each row's given tags, which is 1 in the sample. A row may have been
            reviewed because of its given tags, so its true tags count only conditionally on those. That is why its
            given tags weigh minus `review_weight`: log P(true | given) = log P(true, given) - log P(given).
    """

    inputs: np.ndarray
    present: np.ndarray
    sample_size: int
    is_true: np.ndarray
    review_weight: float
    label_weights: np.ndarray


@dataclass(frozen=True, eq=False)
class TagNoise:
    """A model of the noise in tags, ready to be fitted through its `likelihood`.

    A fit's weights are one for each feature, a bias for all tags, and a bias for each tag.

    Attributes:
        scores: What the sources say.
        rates: Which rates of error there are.
        with_cooccurrence: Whether a row's other tags are among the features.
        mean: The mean of the features.
        basis: The matrix that whitens them.
        fitted: The rows that the likelihood is of.
    """

    scores: TagScores
    rates: _Rates
    with_cooccurrence: bool
    mean: np.ndarray
    basis: np.ndarray
    fitted: _FittedRows

    @classmethod
    def pooled(cls, scores: TagScores, truths: np.ndarray | None) -> Self:
        """Build the model in which all tags share their rates. `truths` has each cell's reviewed class, or -1."""
        rates = _PooledRates(scores.priors * (1 - scores.priors))
        return cls._of(scores, truths, rates, with_cooccurrence=True)

    @classmethod
    def by_tag(cls, scores: TagScores, truths: np.ndarray | None) -> Self:
        """Build the model in which each tag has its own rates. `truths` has each cell's reviewed class, or -1."""
        rates = _RatesByTag(scores.priors * (1 - scores.priors))
        # A row's other tags would vouch for one that took another's place.
        return cls._of(scores, truths, rates, with_cooccurrence=False)

    @classmethod
    def _of(cls, scores: TagScores, truths: np.ndarray | None, rates: _Rates, with_cooccurrence: bool) -> Self:
        """Choose the rows to fit to, and whiten their features. `truths` is `(rows, tags)`, if any row is reviewed."""
        sample = scores.distinct[: max(MAX_FITTED_ITEMS // scores.tags, 1)]
        if truths is None:
            truths = np.empty((0, scores.tags), dtype=np.int64)
        reviewed = np.flatnonzero(truths[:, 0] >= 0)
        rows = np.append(sample, reviewed)
        features = scores.features(rows, with_cooccurrence)
        present = scores.present[rows]
        # The given tags are few, and matter most, so it is their features that set the scales.
        mean, basis = whitening(features[present] if present.any() else features[0])

        weight = review_weight(len(reviewed), len(sample))
        is_in_sample = np.arange(len(rows)) < len(sample)
        fitted = _FittedRows(
            inputs=_whitened(features, mean, basis),
            present=present,
            sample_size=len(sample),
            is_true=truths[reviewed] == PRESENT,
            review_weight=weight,
            label_weights=np.where(is_in_sample, 1, -weight).astype(np.float32)[:, None],
        )
        return cls(scores, rates, with_cooccurrence, mean, basis, fitted)

    @property
    def likelihood(self) -> Likelihood:
        """The likelihood of the fitted rows, as a function of the weights and the rates."""
        fitted = self.fitted
        given_counts = np.count_nonzero(fitted.present[: fitted.sample_size], axis=0)
        weighted_counts = given_counts + fitted.review_weight * np.count_nonzero(fitted.is_true, axis=0)
        shared_weights_support = np.full(len(self.mean) + 1, weighted_counts.sum())
        tag_bias_support = weighted_counts * BIAS_SCALE**2
        support = np.concatenate([shared_weights_support, tag_bias_support, self.rates.support(weighted_counts)])
        chances = self.rates.support(given_counts)
        return Likelihood(self._cost_and_gradients, support, chances, np.zeros(len(chances)), self.rates.names)

    @property
    def start(self) -> Fit:
        """Where a first fit starts: with no weight on anything, and a middling rate of each error."""
        weight_count = len(self.mean) + 1 + self.scores.tags
        return Fit(np.zeros(weight_count), np.full(len(self.likelihood.chances), FIRST_RATE))

    def pred_probs(self, fit: Fit) -> np.ndarray:
        """Return the probability that each row truly has each tag, before that tag's own label is seen."""
        parts = []
        for rows in chunks(len(self.scores.present), max(ITEMS_PER_CHUNK // self.scores.tags, 1)):
            features = self.scores.features(rows, self.with_cooccurrence)
            parts.append(self._predict(fit.weights, _whitened(features, self.mean, self.basis)))
        return np.concatenate(parts)

    def posterior(self, pred_probs: np.ndarray, fit: Fit) -> np.ndarray:
        """Update `pred_probs`, `(rows, tags)`, by the given tags, by Bayes' rule. Unlabelled rows keep theirs."""
        if_true, if_false = self._label_likelihoods(self.scores.present, fit.rates)
        joint_true = pred_probs * if_true
        joint_false = (1 - pred_probs) * if_false
        return np.where(self.scores.labelled[:, None], joint_true / (joint_true + joint_false), pred_probs)

    def _predict(self, weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Apply the logistic model to whitened features, and return the probabilities as `(rows, tags)`."""
        slopes, shared_bias, tag_bias = np.split(weights.astype(np.float32), [len(self.mean), len(self.mean) + 1])
        logits = (inputs @ slopes).reshape(-1, self.scores.tags) + (shared_bias + BIAS_SCALE * tag_bias)
        return 1 / (1 + np.exp(-logits.clip(-MAX_LOGIT, MAX_LOGIT)))

    def _label_likelihoods(self, present: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the probability of each cell's label, present or absent, if the tag is true and if it is false."""
        stray, missing = self.rates.of_each_tag(rates)
        missing = missing.astype(np.float32)
        invented = stray.astype(np.float32).clip(max=MOST_STRAY) * self.rates.variances
        return np.where(present, 1 - missing, missing), np.where(present, invented, 1 - invented)

    def _cost_and_gradients(
        self, weights: np.ndarray, rates: np.ndarray, entropy_weight: float
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the negative log-likelihood with entropy regularisation, and its gradients by weights and by rates."""
        fitted = self.fitted
        sample = slice(fitted.sample_size)
        reviewed = slice(fitted.sample_size, None)
        predicted = self._predict(weights, fitted.inputs)
        if_true, if_false = self._label_likelihoods(fitted.present, rates)
        joint_true = predicted * if_true
        joint_false = (1 - predicted) * if_false
        label_probs = joint_true + joint_false
        joint_as_reviewed = np.where(fitted.is_true, joint_true[reviewed], joint_false[reviewed])
        cost = -(fitted.label_weights * np.log(label_probs)).sum(dtype=np.float64)
        cost -= fitted.review_weight * np.log(joint_as_reviewed).sum(dtype=np.float64)

        # The gradient follows from how much each cell counts as a true tag, and as a false one.
        true_counts = fitted.label_weights * joint_true / label_probs
        false_counts = fitted.label_weights * joint_false / label_probs
        true_counts[reviewed] += np.where(fitted.is_true, fitted.review_weight, 0)
        false_counts[reviewed] += np.where(fitted.is_true, 0, fitted.review_weight)
        logit_gradient = predicted * false_counts - (1 - predicted) * true_counts
        if entropy_weight:
            entropy, entropy_gradient = _collision_entropy(predicted[sample], entropy_weight)
            cost += entropy
            logit_gradient[sample] += entropy_gradient

        bias_gradient = logit_gradient.sum(axis=0, dtype=np.float64)
        slope_gradient = logit_gradient.ravel() @ fitted.inputs
        weight_gradient = np.concatenate([slope_gradient, [bias_gradient.sum()], BIAS_SCALE * bias_gradient])
        return cost, weight_gradient, self._rate_gradient(rates, true_counts / if_true, false_counts / if_false)

    def _rate_gradient(self, rates: np.ndarray, if_true_slopes: np.ndarray, if_false_slopes: np.ndarray) -> np.ndarray:
        """Return the cost's gradient by the rates, from the log-likelihood's by the two `_label_likelihoods`."""
        # More missing tags make a present label less likely and an absent one more. More stray tags do the reverse.
        signs = np.where(self.fitted.present, np.float32(1), np.float32(-1))
        missing_gradient = (signs * if_true_slopes).sum(axis=0, dtype=np.float64)
        stray_gradient = -(signs * if_false_slopes).sum(axis=0, dtype=np.float64)
        stray, _ = self.rates.of_each_tag(rates)
        # A stray rate that is held at its cap has no effect.
        stray_gradient *= np.where(stray < MOST_STRAY, self.rates.variances, 0)
        return self.rates.gradient(rates, stray_gradient, missing_gradient)


def _whitened(features: np.ndarray, mean: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Whiten `(rows, tags, features)`, and return them with a line for each tag of each row."""
    return (features - mean).reshape(-1, len(mean)) @ basis


def _collision_entropy(probabilities: np.ndarray, weight: float) -> tuple[float, np.ndarray]:
    """Return `weight` times the summed collision entropy of yes-or-no predictions, and its gradient by their logits.

    That entropy is minus the log of the chance that two draws from a prediction agree.
    """
    disagreement = 2 * probabilities * (1 - probabilities)
    entropy = -weight * np.log1p(-disagreement).sum(dtype=np.float64)
    return entropy, weight * disagreement * (1 - 2 * probabilities) / (1 - disagreement)
