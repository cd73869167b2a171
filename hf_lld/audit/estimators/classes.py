"""The estimator of one class a text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hf_lld.audit.estimators.class_noise import ASSUMED_NOISE, TextLabels, fit_class_noise
from hf_lld.audit.estimators.estimator import Estimate, Estimator, Fits, PatternKind, Proposal
from hf_lld.audit.estimators.unlabelled import with_unlabelled_probs
from hf_lld.audit.evidence.source import Source
from hf_lld.audit.models.noise_matrix import LEAST_PROBABILITY, counted, normalised
from hf_lld.audit.policy import Finding, Policy, net_gain, trusted
from hf_lld.audit.review.correction import Unreviewed, corrected_posterior
from hf_lld.labels.reading.columns import are_paired
from hf_lld.labels.texts import LabelledTexts


@dataclass(frozen=True, eq=False)
class ClassEstimator(Estimator):
    """An estimator that also keeps what a review needs in order to correct other rows, in `unreviewed`."""

    unreviewed: Unreviewed

    def corrected(self, sampled: np.ndarray, fair_rows: np.ndarray, policy: Policy) -> Estimate:
        labels = self.unreviewed.labels
        after, known = corrected_posterior(self.unreviewed, sampled)
        before = self._unless_refuted(sampled[fair_rows], fair_rows, policy)

        # A sample seldom meets a class that is too rare to judge. It stays, unless a review found it wrong somewhere.
        found_wrong = labels[(sampled >= 0) & (sampled != labels)]
        is_kept = (labels >= 0) & self.estimate.unconfirmed[labels] & ~np.isin(labels, found_wrong)
        after[is_kept] = before[is_kept]
        ranking = after.copy()

        # Reviews may call any correction off, or send it to another class. But they change further labels only as far
        # as that would have been right for left-out reviews.
        old = before.argmax(axis=1)
        new = after.argmax(axis=1)
        differs = (labels >= 0) & (new != labels) & (new != old)
        tested = known[differs[known]]
        is_new = differs & (old == labels)
        trust = policy.review_trust(new[tested] == sampled[tested], old[tested] == sampled[tested])
        after[is_new] = trusted(after[is_new], before[is_new], old[is_new], trust)
        return replace(self.estimate, probabilities=after, ranking_probs=ranking, left_out=after.argmax(axis=1))

    def _unless_refuted(self, truths: np.ndarray, rows: np.ndarray, policy: Policy) -> np.ndarray:
        """Return the posterior, or the labels as given if it broke far more of some `rows` than it mended."""
        labels = self.unreviewed.labels
        posterior = self.estimate.probabilities
        is_right = posterior[rows].argmax(axis=1) == truths
        was_right = labels[rows] == truths
        if policy.check("corrections_hold", net_gain(is_right & ~was_right, was_right & ~is_right)):
            return posterior
        as_given = np.eye(posterior.shape[1], dtype=posterior.dtype)[labels]
        return np.where(labels[:, None] >= 0, as_given, posterior)

    def with_unlabelled(self, data: LabelledTexts, probabilities: np.ndarray) -> np.ndarray:
        return with_unlabelled_probs(data, self.unreviewed.groups, self.sources, probabilities)


def fit_classes(
    data: LabelledTexts, groups: np.ndarray, sources: Sequence[Source], priors: np.ndarray | None, policy: Policy
) -> tuple[ClassEstimator, ClassEstimator | None]:
    """Judge the labels by the texts. Returns the cautious estimator, and one that believes the pattern, if any.

    Args:
        data: The rows. Any classes that no row has come last.
        groups: Each row's distinct text. Their order is random.
        sources: What is known of each distinct text.
        priors: The classes' true shares, if the user gave any that differ from the labels'.
        policy: What decides.
    """
    labels = data.given
    given = TextLabels.of(labels, groups)
    if priors is not None:
        priors = normalised(priors[: given.classes])
    noise = fit_class_noise(given, sources, priors, are_paired(data.columns), policy)

    # The rows of a class that cannot be judged are left as labelled, and ranked low.
    kept = given.rows[noise.unconfirmed[labels[given.rows]]]
    ranking = noise.ranking.copy()
    ranking[kept] *= ASSUMED_NOISE
    ranking[kept, labels[kept]] += 1 - ASSUMED_NOISE

    def with_all_classes(array: np.ndarray, fill: float) -> np.ndarray:
        """Add a column for each class that no row was given."""
        return np.pad(array, ((0, 0), (0, len(data.classes) - given.classes)), constant_values=fill)

    ranking = with_all_classes(ranking, LEAST_PROBABILITY)
    pred_probs = with_all_classes(noise.pred_probs, LEAST_PROBABILITY)
    cluster_probs = with_all_classes(noise.cluster_probs, LEAST_PROBABILITY)
    unconfirmed = np.pad(noise.unconfirmed, (0, len(data.classes) - given.classes))
    disputed = (labels >= 0) & (cluster_probs.argmax(axis=1)[groups] != labels)

    def believing(posterior: np.ndarray, finding: Finding) -> ClassEstimator:
        posterior = with_all_classes(posterior, 0)
        posterior[kept] = np.eye(len(data.classes))[labels[kept]]
        estimate = Estimate(posterior, ranking, counted(posterior, labels), disputed, unconfirmed, finding)
        unreviewed = Unreviewed(sources, groups, labels, pred_probs, cluster_probs, posterior, disputed, [labels])
        return ClassEstimator(sources, estimate, unreviewed)

    cautious = believing(noise.probabilities, noise.finding)
    if noise.proposed is None:
        return cautious, None
    return cautious, believing(noise.proposed, Finding.SYSTEMATIC if priors is None else Finding.PRIORS)


def as_fits(cautious: ClassEstimator, drifting: ClassEstimator | None) -> Fits:
    """Name the result of `fit_classes`."""
    if drifting is None:
        return Fits(cautious)
    return Fits(cautious, Proposal(PatternKind.DRIFT, drifting))
