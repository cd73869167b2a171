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
from hf_lld.audit.review.coverage import labelling_order
from hf_lld.audit.review.error_rate import StratifiedSample, Stratum
from hf_lld.audit.review.progress import expected_gains, measure_progress
from hf_lld.audit.review.queue import (
    QUEUE_LENGTH,
    Queue,
    fixed_stream,
    one_copy_each,
    with_uncertain_rows,
    with_unlabelled_rows,
)
from hf_lld.audit.review.sample import Sample, draw_sample
from hf_lld.audit.review.scores import Scores, score_labels, with_reviewed_classes
from hf_lld.labels.texts import LabelledTexts


def apply_reviews(fitted: FittedAudit, data: LabelledTexts) -> AuditResult:
    """Return the audit of `data`, which are the rows that were fitted, with any reviews."""
    groups = fitted.copies.groups
    decided = np.flatnonzero(data.is_reviewed | data.dropped)
    stream = fixed_stream(np.flatnonzero(data.is_labelled), fitted.strata, groups, len(decided))
    sample = draw_sample(data, stream, groups)
    stream = stream.still_open(groups, decided)

    policy = Policy()
    pattern = fitted.pattern
    if pattern is not None:
        pattern = judged_by_reviews(pattern, sample, data.task, policy)
    estimator, estimate = _believed(fitted, pattern)
    if sample:
        estimate = estimator.corrected(sample.classes, sample.outcomes.item, policy)
        estimate = replace(estimate, finding=estimator.estimate.finding)

    certain = _with_certain_rows(estimate, estimator, data, fitted.copies.exact)
    scores = score_labels(estimator, certain, data.task, data.given)
    cleaned = scores.suggested
    if pattern is not None and not sample:
        scores = _with_proposed_alternatives(scores, pattern, data)
        # The opening of the queue will settle the pattern, so its surest rows need no review either way.
        cleaned = certain.ranking_probs.argmax(axis=1)
    gains = expected_gains(certain, cleaned, data, fitted.copies.exact)
    queue = _next_queue(fitted, stream, sample, gains, certain.probabilities, data)

    return AuditResult(
        data=replace(data, reviews=sample.all_reviews),
        evidence=fitted.evidence,
        expectations=fitted.expectations,
        estimate=replace(certain, disputed=fitted.strata > Stratum.UNDISPUTED),
        pattern=pattern,
        suggested=scores.suggested,
        alternatives=scores.alternatives,
        scores=scores.of_rows,
        item_scores=scores.of_items,
        review_queue=queue,
        measuring_queue=stream,
        sampled_rows=len(sample),
        uncertain_rows=len(sample.uncertain_rows),
        measured=_wrong_labels(sample, estimate, fitted.strata, data),
        progress=measure_progress(sample, estimator, estimate, fitted.strata, data, queue, gains) if sample else None,
        decision=[*fitted.checks, *policy.checks],
        source_names=[source.name for source in estimator.sources],
        copies=fitted.copies.exact,
        row_checks=fitted.row_checks,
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


def _next_queue(
    fitted: FittedAudit,
    stream: Queue,
    sample: Sample,
    gains: np.ndarray,
    probabilities: np.ndarray,
    data: LabelledTexts,
) -> Queue:
    """Join what is open of the fixed stream with the uncertain rows and the unlabelled ones."""
    groups = fitted.copies.groups
    decided = np.flatnonzero(data.is_reviewed | data.dropped)
    is_open = ~np.isin(groups, groups[decided])
    labelled = np.flatnonzero(is_open & data.is_labelled)
    queue = with_uncertain_rows(stream, labelled, gains, groups, done=len(sample.uncertain_rows))
    unlabelled = one_copy_each(np.flatnonzero(is_open & ~data.is_labelled), groups)
    if not len(unlabelled):
        return queue
    task, items = data.task.select(unlabelled)
    top_two = np.sort(probabilities[items], axis=1)[:, -2:]
    uncertainty = task.row_scores(1 - (top_two[:, 1] - top_two[:, 0]))
    known_texts = np.unique(groups[data.is_labelled | ~is_open])
    order = labelling_order(fitted.fits.cautious.sources, groups[unlabelled], uncertainty, known_texts, QUEUE_LENGTH)
    return with_unlabelled_rows(queue, unlabelled[order], groups, data.is_labelled, decided)
