"""What an audit found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hf_lld.audit.checks.outliers import Outliers
from hf_lld.audit.checks.row_checks import RowChecks
from hf_lld.audit.estimators.estimator import Estimate
from hf_lld.audit.evidence.evidence import Evidence, vectors_in
from hf_lld.audit.options import Expectations
from hf_lld.audit.pattern import Pattern, Status
from hf_lld.audit.policy import Check
from hf_lld.audit.review.error_rate import ErrorRate, StratifiedSample
from hf_lld.audit.review.progress import Progress
from hf_lld.audit.review.queue import Queue
from hf_lld.labels.texts import LabelledTexts


@dataclass(repr=False, eq=False)
class AuditResult:
    """The content of a [`LabelAudit`], which documents the public part and adds the ways to write it.

    Attributes:
        data: What was audited. Its reviews now say how each was picked, where the queue can tell.
        evidence: What was known of the rows beside their labels.
        expectations: What the user said of the errors.
        estimate: The posterior after any reviews, with the finding and the disputes from before them.
        pattern: The pattern of errors that was proposed, if any, and the verdict on it.
        alternatives: Like `suggested`, but also for a row that is not flagged: its label if that were wrong.
        review_queue: The rows still to review.
        measuring_queue: Those of them that were drawn blindly, for a user who only wants to measure the error rate.
        sampled_rows: How many reviews are a fair sample.
        uncertain_rows: How many others followed the queue, and so correct other rows too.
        measured: That sample, arranged for measuring the error rate.
        progress: With a fair sample, the share of labels that are right once cleaned.
        decision: The policy's checks.
        source_names: The names of the sources that were consulted.
        copies: Each row's group of exact copies.
        row_checks: What finds the stray rows and the duplicates.
        test: The findings on each row of a test set. Its queue and its figures for the whole have no meaning.
        train_rows: For those rows, the training row that each row copies, or -1.
    """

    data: LabelledTexts
    evidence: Sequence[Evidence]
    expectations: Expectations
    estimate: Estimate
    pattern: Pattern | None
    suggested: np.ndarray
    alternatives: np.ndarray
    scores: np.ndarray
    item_scores: np.ndarray
    review_queue: Queue
    measuring_queue: Queue
    sampled_rows: int
    uncertain_rows: int
    measured: StratifiedSample
    progress: Progress | None
    decision: list[Check]
    source_names: list[str]
    copies: np.ndarray
    row_checks: RowChecks
    test: "AuditResult | None" = None
    train_rows: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def texts(self) -> Sequence[str] | None:
        return self.data.texts if self.data.columns else None

    @cached_property
    def labels(self) -> Sequence[Any]:
        typed = self.data.typed_labels
        return ["" if name is None else name for name in self.data.given_names] if typed is None else typed

    @cached_property
    def classes(self) -> list[str]:
        return self.data.classes

    @cached_property
    def given(self) -> np.ndarray:
        return self.data.given

    @cached_property
    def reviewed(self) -> np.ndarray:
        return self.data.reviewed

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.estimate.probabilities

    @cached_property
    def channel(self) -> np.ndarray:
        return self.estimate.noise_matrix

    @property
    def encoder(self) -> str | None:
        vectors = vectors_in(self.evidence)
        return vectors.encoder.name if vectors and vectors.encoder else None

    @property
    def pattern_status(self) -> Status:
        return Status.NONE if self.pattern is None else self.pattern.verdict.status

    @property
    def is_guess(self) -> bool:
        """Whether a pattern is corrected although nothing has checked it."""
        return self.pattern_status == Status.UNCHECKED and self.expectations.errors == "guess"

    @property
    def awaits_evidence(self) -> bool:
        """Whether there is a pattern that is neither corrected nor rejected."""
        return self.pattern_status == Status.UNCHECKED and not self.is_guess

    @cached_property
    def error_rate(self) -> ErrorRate | None:
        """What the reviews measure, if there are any. Without a fair sample, the interval is wide."""
        if not (self.data.is_reviewed & self.data.is_labelled).any():
            return None
        return self.measured.error_rate()

    @property
    def outliers(self) -> Outliers:
        return self.row_checks.outliers

    @property
    def duplicate_of(self) -> np.ndarray:
        return self.row_checks.duplicate_of

    @property
    def flagged(self) -> np.ndarray:
        """Whether each label is less likely than another."""
        return self.data.task.any_item((self.given >= 0) & (self.suggested != self.given))

    @property
    def suggested_labels(self) -> list[Any]:
        """`suggested` in the form of the given labels: numbers if those were numbers."""
        return self.data.task.typed(self.suggested, self.classes, self.given, self.labels)
