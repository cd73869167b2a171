"""The slow half of an audit, which is done once: fitting the models to the labels and the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hf_lld.audit.checks.row_checks import RowChecks
from hf_lld.audit.estimators.annotators import fit_annotators
from hf_lld.audit.estimators.class_order import InUsersOrder, order_by_texts, reordered
from hf_lld.audit.estimators.classes import as_fits, fit_classes
from hf_lld.audit.estimators.entities import fit_entities
from hf_lld.audit.estimators.estimator import Fits, Proposal
from hf_lld.audit.estimators.tags import fit_tags
from hf_lld.audit.estimators.unlabelled import fit_no_labels
from hf_lld.audit.evidence.evidence import Evidence, vectors_in
from hf_lld.audit.evidence.tokens import Spellings
from hf_lld.audit.inputs import checked_shares
from hf_lld.audit.options import Expectations
from hf_lld.audit.pattern import Pattern, find_pattern, judged_by_shares, shares_differ
from hf_lld.audit.policy import Check, Policy
from hf_lld.audit.review.error_rate import Stratum
from hf_lld.labels.copies import Copies, find_copies
from hf_lld.labels.kinds.tags import TagTask
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.texts import LabelledTexts


@dataclass(frozen=True, eq=False)
class FittedAudit:
    """All that an audit knows before any review. `apply_reviews` makes a result of it, and never changes it.

    Attributes:
        evidence: What it was given beside the labels.
        expectations: What the user said of the errors.
        copies: Which rows have the same text.
        row_checks: What finds the stray rows and the duplicates.
        fits: The cautious estimator, and the one that believes the pattern.
        pattern: What that one would change, if there is a pattern.
        strata: Each row's `Stratum`. It does not depend on later reviews, so neither does the queue.
        checks: The decisions that the policy has made so far.
    """

    evidence: Sequence[Evidence]
    expectations: Expectations
    copies: Copies
    row_checks: RowChecks
    fits: Fits
    pattern: Pattern | None
    strata: np.ndarray
    checks: Sequence[Check]


def fit_audit(data: LabelledTexts, evidence: Sequence[Evidence], expectations: Expectations) -> FittedAudit:
    """Judge the given labels of `data` by the `evidence`. Its reviews are not looked at."""
    copies = find_row_copies(data, evidence)
    policy = Policy()
    priors = checked_shares(expectations, data)
    if not data.is_labelled.any():
        fits = fit_no_labels(data, copies.groups, [each.text_source(data, copies) for each in evidence])
    elif isinstance(data.task, WordTask):
        fits = _fit_words(data, data.task, evidence, copies, policy)
    elif isinstance(data.task, TagTask):
        fits = fit_tags(data, copies.groups, [each.text_source(data, copies) for each in evidence], policy)
    else:
        fits = _fit_one_class_a_text(data, evidence, copies, priors, policy)

    pattern = None
    if expectations.errors != "random":
        pattern = find_pattern(fits, data, copies.groups, policy)
    if pattern is not None and priors is not None:
        pattern = judged_by_shares(pattern, data, priors, policy)
    row_checks = RowChecks.of(data, evidence, copies.exact)
    strata = _strata(data, fits, pattern)
    return FittedAudit(evidence, expectations, copies, row_checks, fits, pattern, strata, policy.checks)


def _strata(data: LabelledTexts, fits: Fits, pattern: Pattern | None) -> np.ndarray:
    """Sort the rows by how the queue draws them."""
    strata = np.where(fits.cautious.estimate.disputed, Stratum.DISPUTED, Stratum.UNDISPUTED)
    if pattern is not None and fits.proposal is not None:
        strata[fits.proposal.estimator.estimate.disputed] = Stratum.DISPUTED
        strata[pattern.rows] = Stratum.PATTERN
    if data.origin is not None:
        strata[list(data.origin.marked_reviews)] = Stratum.SETTLED
    return strata


def find_row_copies(data: LabelledTexts, evidence: Sequence[Evidence]) -> Copies:
    """Group the rows by their texts, or else by their vectors. With neither, no two rows are alike."""
    if data.columns:
        return find_copies(data.texts)
    vectors = vectors_in(evidence)
    return find_copies(np.arange(len(data)) if vectors is None else vectors.values)


def _fit_words(
    data: LabelledTexts, task: WordTask, evidence: Sequence[Evidence], copies: Copies, policy: Policy
) -> Fits:
    """Judge the entity tags."""
    spellings = Spellings.of(task)
    sources = [each.word_source(data, spellings, task.for_items(copies.groups)) for each in evidence]
    return fit_entities(data, copies.groups, sources, spellings, policy)


def _fit_one_class_a_text(
    data: LabelledTexts, evidence: Sequence[Evidence], copies: Copies, priors: np.ndarray | None, policy: Policy
) -> Fits:
    """Judge the labels by the texts, and then by any further answers. `priors` are the user's class shares."""
    order = order_by_texts(data.given, copies.groups, len(data.classes))
    differing_priors = None
    if priors is not None and shares_differ(data.given, priors, policy, of="labels"):
        differing_priors = priors[order]
    data = reordered(data, order)
    sources = [each.text_source(data, copies) for each in evidence]
    by_text, drifting = fit_classes(data, copies.groups, sources, differing_priors, policy)
    if data.crowd or data.second_opinion:
        cautious, proposal = fit_annotators(data, by_text, drifting, policy)
    else:
        cautious, proposal = as_fits(by_text, drifting)
    if proposal is not None:
        proposal = Proposal(proposal.kind, InUsersOrder.of(proposal.estimator, order))
    return Fits(InUsersOrder.of(cautious, order), proposal)
