"""The quick half of an audit: from the fitted models and the reviews to a result.

It is a pure function. The same reviews give the same result, in whatever order and batches they were made.
"""

from dataclasses import replace

import numpy as np

from hf_lld.audit.estimators.estimator import Estimate, Estimator, doubts
from hf_lld.audit.fitting import FittedAudit
from hf_lld.audit.pattern import Pattern, judged_by_reviews
from hf_lld.audit.policy import Policy
from hf_lld.audit.result import AuditResult
from hf_lld.audit.review.error_rate import StratifiedSample, Stratum
from hf_lld.audit.review.queue import Queue, review_queue
from hf_lld.audit.review.sample import Sample, draw_sample
from hf_lld.audit.review.scores import Scores, score_labels, with_reviewed_classes
from hf_lld.labels.texts import LabelledTexts


def apply_reviews(fitted: FittedAudit, data: LabelledTexts) -> AuditResult:
    """Return the audit of `data`, which are the rows that were fitted, with any reviews."""
    groups = fitted.copies.groups
    decided = np.flatnonzero(data.is_reviewed | data.dropped)
    queue = review_queue(np.flatnonzero(data.is_labelled), fitted.strata, groups, len(decided))
    sample = draw_sample(data, queue, groups)

    policy = Policy()
    pattern = fitted.pattern
    if pattern is not None:
        pattern = judged_by_reviews(pattern, sample, data.task, policy)
    estimator, estimate = _believed(fitted, pattern)
    if sample:
        estimate = replace(estimator.corrected(sample.classes, policy), finding=estimate.finding)

    measured = _wrong_labels(sample, estimate, fitted.strata, data)
    remaining_rate = _remaining_rate(sample, estimator, estimate, fitted.strata, data) if sample else None
    estimate = _with_certain_rows(estimate, estimator, data, fitted.copies.exact)
    scores = score_labels(estimator, estimate, data.task, data.given)
    if pattern is not None and not sample:
        scores = _with_proposed_alternatives(scores, pattern, data)
    queue = _with_unlabelled_rows(queue, estimate.probabilities, data, groups)

    return AuditResult(
        data=replace(data, reviews=sample.all_reviews),
        evidence=fitted.evidence,
        expectations=fitted.expectations,
        estimate=replace(estimate, disputed=fitted.strata > Stratum.UNDISPUTED),
        pattern=pattern,
        suggested=scores.suggested,
        alternatives=scores.alternatives,
        scores=scores.of_rows,
        item_scores=scores.of_items,
        review_queue=queue.still_open(groups, decided),
        sampled_rows=len(sample),
        measured=measured,
        remaining_rate=remaining_rate,
        decision=[*fitted.checks, *policy.checks],
        source_names=[source.name for source in estimator.sources],
        copies=fitted.copies.exact,
    )


def _believed(fitted: FittedAudit, pattern: Pattern | None) -> tuple[Estimator, Estimate]:
    """Choose the estimator to believe, and return it with its estimate. A pattern ranks the labels either way."""
    cautious, proposal = fitted.fits
    if pattern is None or proposal is None:
        return cautious, cautious.estimate
    if pattern.is_applied(fitted.expectations.errors):
        return proposal.estimator, proposal.estimator.estimate
    return cautious, replace(cautious.estimate, ranking_probs=proposal.estimator.estimate.ranking_probs)


def _wrong_labels(sample: Sample, estimate: Estimate, strata: np.ndarray, data: LabelledTexts) -> StratifiedSample:
    """Gather what measures the share of wrong labels: the sample's outcomes, and the audit's doubts of the rest."""
    wrong = data.task.row_scores(doubts(estimate.probabilities, data.given))
    wrong[sample.outcomes.item] = sample.outcomes.label
    is_settled = strata == Stratum.SETTLED
    wrong[is_settled] = data.task.any_item(data.labels != data.given)[is_settled]
    return sample.stratified(strata, wrong, np.flatnonzero(data.is_labelled))


def _remaining_rate(
    sample: Sample, estimator: Estimator, estimate: Estimate, strata: np.ndarray, data: LabelledTexts
) -> float:
    """Estimate the share of the labels that will still be wrong once they are cleaned.

    A reviewed row counts as missed if the suggestion that had not seen its review was wrong.
    """
    blind_suggestions = estimate.left_out
    if blind_suggestions is None:
        blind_suggestions = estimator.suggested(estimator.estimate.probabilities)
    expected_misses = 1 - estimate.probabilities.max(axis=1)
    missed = data.task.row_scores(np.where(data.reviewed >= 0, data.reviewed != blind_suggestions, expected_misses))
    labelled = np.flatnonzero(data.is_labelled)
    rate = sample.stratified(strata, missed, labelled).error_rate().estimate
    mended_by_review = missed[data.is_labelled & data.is_reviewed].sum() / len(labelled)
    return max(float(rate - mended_by_review), 0.0)


def _with_certain_rows(estimate: Estimate, estimator: Estimator, data: LabelledTexts, copies: np.ndarray) -> Estimate:
    """Make the reviewed rows certain, and let them teach the unlabelled ones."""
    probabilities = with_reviewed_classes(estimate.probabilities, data.reviews, data.task, copies)
    ranking = with_reviewed_classes(estimate.ranking_probs, data.reviews, data.task, copies)
    if not (data.is_labelled | data.is_reviewed).all():
        probabilities = estimator.with_unlabelled(data, probabilities)
    return replace(estimate, probabilities=probabilities, ranking_probs=ranking)


def _with_proposed_alternatives(scores: Scores, pattern: Pattern, data: LabelledTexts) -> Scores:
    """Offer the reviewer the pattern's own label for each of its rows that is neither flagged nor reviewed."""
    is_flagged = data.task.any_item(scores.suggested != data.given)
    is_offered = data.task.for_items(pattern.rows & ~is_flagged & ~data.is_reviewed)
    return scores._replace(alternatives=np.where(is_offered, pattern.proposed, scores.alternatives))


def _with_unlabelled_rows(queue: Queue, probabilities: np.ndarray, data: LabelledTexts, groups: np.ndarray) -> Queue:
    """Add the unlabelled rows to the queue, those whose two likeliest classes are closest first."""
    unlabelled = np.flatnonzero(~data.is_labelled & ~data.is_reviewed)
    if not len(unlabelled):
        return queue
    task, items = data.task.select(unlabelled)
    top_two = np.sort(probabilities[items], axis=1)[:, -2:]
    closeness = task.row_scores(1 - (top_two[:, 1] - top_two[:, 0]))
    return queue.with_unlabelled(unlabelled, -closeness, groups)
