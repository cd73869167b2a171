"""The estimator of rows that have further answers: those of several annotators, a second opinion, or both."""

from dataclasses import replace

import numpy as np

from hf_lld.audit.estimators.classes import ClassEstimator
from hf_lld.audit.estimators.estimator import Estimate, Fits, PatternKind, Proposal, doubts
from hf_lld.audit.models.annotators import fit_dawid_skene, votes_of
from hf_lld.audit.models.noise_matrix import LEAST_PROBABILITY, counted, normalised
from hf_lld.audit.policy import GUESS, LIMITS, Finding, Policy, trusted
from hf_lld.audit.review.queue import FIRST_DISPUTES
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.texts import LabelledTexts

# A majority is disputed if it is wrong with this probability.
DISPUTED = 0.2
# Reviews weigh annotators one by one only if there are at most this many.
FEW_ANNOTATORS = 5
# The second opinion is modelled as one more annotator, with this number.
OPINION = -1


def fit_annotators(
    data: LabelledTexts, by_text: ClassEstimator, drifting: ClassEstimator | None, policy: Policy
) -> Fits:
    """Judge the labels again with all the answers. `by_text` and `drifting` are the result of `fit_classes`.

    Annotators who answered the same texts check each other, so their verdict is believed. Nothing in the data says
    whether a label or a second opinion is the better, so what the opinion changes is only proposed.
    """
    cautious = by_text
    proposal = None
    are_compared = False
    if data.crowd is not None:
        enough = min(LIMITS["overlap"].limit, data.is_labelled.sum() / 2)
        are_compared = bool(policy.check("overlap", data.annotations.overlap, enough))
        cautious = _with_answers(data, data.annotations, by_text, are_compared)
        if drifting is not None and not are_compared:
            proposal = Proposal(PatternKind.DRIFT, _with_answers(data, data.annotations, drifting, are_compared))
    if data.second_opinion:
        trusting = _with_opinion(data, drifting or by_text, are_compared)
        proposal = Proposal(PatternKind.OPINION, trusting)
        # The opinion still ranks the labels, and reviews may still weigh it, if what it proposes is rejected.
        ranking = trusting.estimate.ranking_probs
        estimate = replace(cautious.estimate, ranking_probs=ranking, disputed=trusting.estimate.disputed)
        cautious = replace(trusting, estimate=estimate)
    return Fits(cautious, proposal)


def _with_answers(
    data: LabelledTexts, answers: Annotations, by_text: ClassEstimator, are_compared: bool
) -> ClassEstimator:
    """Believe the annotators' model if they check each other, and else only as far as the texts show noise."""
    estimator = _dawid_skene_estimator(data, answers, by_text, are_compared)
    finding = by_text.estimate.finding
    if are_compared:
        return _believing(estimator, estimator.estimate.probabilities, Finding.CROWD)
    if not finding.names_errors:
        return _believing(estimator, by_text.estimate.probabilities, finding)
    # The answers correct at most twice as many labels as the texts alone would.
    alone = doubts(by_text.estimate.probabilities, data.given).sum()
    together = doubts(estimator.estimate.probabilities, data.given).sum()
    trust = min(2 * alone / max(together, 1), 1)
    most = GUESS if finding == Finding.SYSTEMATIC else 1
    return _believing(estimator, _moved_from_labels(estimator, trust, most), finding)


def _with_opinion(data: LabelledTexts, by_text: ClassEstimator, are_compared: bool) -> ClassEstimator:
    """Believe the model in which the second opinion is one more annotator."""
    answered = np.flatnonzero(data.opinions >= 0)
    answers = Annotations(
        item=np.append(data.annotations.item, answered),
        annotator=np.append(data.annotations.annotator, np.full(len(answered), OPINION)),
        label=np.append(data.annotations.label, data.opinions[answered]),
    )
    estimator = _dawid_skene_estimator(data, answers, by_text, are_compared)
    differs = (data.opinions >= 0) & (data.given >= 0) & (data.opinions != data.given)
    disputed = differs if differs.sum() >= FIRST_DISPUTES else differs | estimator.estimate.disputed
    estimator = replace(
        estimator,
        estimate=replace(estimator.estimate, disputed=disputed),
        unreviewed=replace(estimator.unreviewed, disputed=disputed),
    )
    if are_compared:
        return _believing(estimator, estimator.estimate.probabilities, Finding.CROWD)
    return _believing(estimator, _moved_from_labels(estimator, 1, GUESS), by_text.estimate.finding)


def _dawid_skene_estimator(
    data: LabelledTexts, answers: Annotations, by_text: ClassEstimator, are_compared: bool
) -> ClassEstimator:
    """Return the estimator that fully believes Dawid and Skene's model of some `answers`."""
    labels = data.given
    votes = votes_of(answers, len(labels), len(data.classes))
    is_alone = votes.sum(axis=1) < 2
    posterior = _dawid_skene_posterior(data, answers, votes, by_text, are_compared)
    # Where nobody speaks against a class that cannot be learned, the texts must not either.
    is_unanimous = np.count_nonzero(votes, axis=1) == 1
    is_kept = (labels >= 0) & by_text.estimate.unconfirmed[labels] & is_unanimous
    posterior[is_kept] = votes[is_kept] > 0

    ranking = np.where(is_alone[:, None], (posterior + by_text.estimate.ranking_probs) / 2, posterior)
    disputed = (doubts(posterior, labels) > DISPUTED) | (is_alone & by_text.estimate.disputed)
    estimate = replace(by_text.estimate, probabilities=posterior, ranking_probs=ranking, disputed=disputed)
    weighed = _answers_to_weigh(answers, len(labels))
    if data.crowd is not None:
        weighed = [labels, *weighed]
    unreviewed = replace(by_text.unreviewed, posterior=posterior, disputed=disputed, answers=weighed)
    return ClassEstimator(by_text.sources, estimate, unreviewed)


def _dawid_skene_posterior(
    data: LabelledTexts, answers: Annotations, votes: np.ndarray, by_text: ClassEstimator, are_compared: bool
) -> np.ndarray:
    """Fit each annotator's errors, with what the texts say as the prior, and return each row's posterior."""
    if data.crowd and len(np.unique(answers.annotator)) == 2 and data.annotations.overlap:
        # Their disagreement cannot show which of two is the better, so they are taken to be alike.
        answers = replace(answers, annotator=np.zeros_like(answers.annotator))
    groups = by_text.unreviewed.groups
    cluster_probs = by_text.unreviewed.cluster_probs
    is_alone = votes.sum(axis=1) < 2
    answered = np.flatnonzero(votes.any(axis=1))
    scores = [np.log(cluster_probs + 1e-3)]
    if not is_alone.all():
        targets = np.zeros_like(cluster_probs)
        np.add.at(targets, groups[answered], normalised(votes[answered]))
        targets /= np.maximum(targets.sum(axis=1, keepdims=True), 1)
        scores += [each for source in by_text.sources for each in source.class_scores(targets)]
    stacked = np.stack([each[groups] / max(each.std(), LEAST_PROBABILITY) for each in scores])

    # Left free, the texts' weights would learn back a rule's errors that the texts themselves have shown.
    refit = are_compared or not by_text.estimate.finding.names_errors
    start = by_text.estimate.probabilities
    if refit:
        start = np.where(is_alone[:, None], start, normalised(votes + LEAST_PROBABILITY))
    return fit_dawid_skene(answers, stacked, start, answered[np.argsort(groups[answered])], refit)


def _answers_to_weigh(answers: Annotations, rows: int) -> list[np.ndarray]:
    """Return each row's class, or -1, by the second opinion and by each annotator, unless there are many."""
    annotators = np.unique(answers.annotator)
    if len(annotators) > FEW_ANNOTATORS:
        annotators = annotators[annotators == OPINION]
    columns = []
    for annotator in annotators:
        is_own = answers.annotator == annotator
        column = np.full(rows, -1)
        column[answers.item[is_own]] = answers.label[is_own]
        columns.append(column)
    return columns


def _moved_from_labels(estimator: ClassEstimator, trust: float, most: float) -> np.ndarray:
    """Start from the labels as given, and make the share `trust` of the estimator's corrections."""
    labels = estimator.unreviewed.labels
    posterior = estimator.estimate.probabilities
    given = np.where(labels[:, None] >= 0, labels[:, None] == np.arange(posterior.shape[1]), posterior)
    return trusted(posterior, given, labels, trust, most)


def _believing(estimator: ClassEstimator, probabilities: np.ndarray, finding: Finding) -> ClassEstimator:
    """Return the estimator with another posterior and finding."""
    noise_matrix = counted(probabilities, estimator.unreviewed.labels)
    estimate: Estimate = replace(
        estimator.estimate, probabilities=probabilities, noise_matrix=noise_matrix, finding=finding
    )
    return replace(estimator, estimate=estimate)
