"""What is under review: an audit or a comparison. These live in the worker's process, and do all the slow work."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from hf_lld.audit.api import LabelAudit, run_audit, with_test
from hf_lld.audit.comparison.api import run_comparison, with_more_reviews
from hf_lld.audit.comparison.result import Comparison
from hf_lld.audit.comparison.sentences import summary_lines
from hf_lld.audit.output.next_steps import from_anywhere, writable_suffix
from hf_lld.audit.output.page_data.encoding import compact_json
from hf_lld.audit.output.page_data.findings import audit_findings, comparison_findings
from hf_lld.audit.output.page_data.labels import review_entries
from hf_lld.audit.output.report import Page
from hf_lld.audit.review.gate import check_limit
from hf_lld.classification.cleaning import require_fitting_output, write_cleaned
from hf_lld.errors import InputError
from hf_lld.io.storage import require_own_file
from hf_lld.io.tables import read_table
from hf_lld.labels.classes import require_clear_minus_one
from hf_lld.labels.reading.held_out import read_test_set
from hf_lld.labels.reading.tables import read_labelled
from hf_lld.labels.reviews.files import with_reviews
from hf_lld.labels.texts import LabelledTexts
from hf_lld.server.folder import REVIEWED_FILE
from hf_lld.server.messages import Entry, Opening, Refit, Review, Settings
from hf_lld.server.reviewed_file import review_table

# The page parses this many rows of one list between two keys.
SLICE_ROWS = 5_000


class Subject(ABC):
    """The server calls `read`, then `open`, and then the other two methods as often as it likes."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.earlier: list[Review] = []

    @abstractmethod
    def read(self) -> None:
        """Read the data and any earlier reviews, and refuse bad input."""

    @abstractmethod
    def open(self) -> Opening:
        """Do the slow work that no review changes."""

    @abstractmethod
    def refit(self, reviews: Sequence[Review]) -> Refit:
        """Return the result for just these reviews."""

    @abstractmethod
    def write(self, reviews: Sequence[Review], fill: bool) -> str:
        """Write the cleaned table and the result's own files into the folder. Returns what was done, in words."""

    def _read_earlier_reviews(self, data: LabelledTexts) -> None:
        """Read `--reviewed`, and then the folder's own file, which so has the last word."""
        own_file = self.settings.folder / REVIEWED_FILE
        files = [*self.settings.reviewed, *([own_file] if own_file.exists() else [])]
        reviewed = with_reviews(data, files) if files else data
        self.earlier = [Review(**entry) for entry in review_entries(reviewed)]

    def _opening(self, page: Page, command: list[str]) -> Opening:
        return Opening(
            data=replace(page.data, origin=None, typed_labels=None),
            reviews=self.earlier,
            fingerprint=str(page.facts["fingerprint"]),
            page=page.live().encode(),
            script_hash=page.live_script_hash(),
            command=command,
        )

    def _write_table(self, audit: LabelAudit, fill: bool) -> str:
        output = str(self.settings.folder / f"cleaned{writable_suffix(self.settings.source)}")
        require_own_file(output, inputs=[self.settings.source, *self.settings.reviewed])
        require_fitting_output(audit.data, output)
        return write_cleaned(audit, output, drop=False, fill=fill)


class AuditUnderReview(Subject):
    """The labels of one table."""

    def read(self) -> None:
        settings = self.settings
        self._data = read_labelled(settings.source, settings.reading)
        if settings.fail_above is not None and not self._data.is_labelled.any():
            raise InputError(f"--fail-above checks labels, and {settings.source} has none yet. Leave it out.")
        self._read_earlier_reviews(self._data)
        self._test = None
        if settings.test or settings.test_split:
            source = settings.test or settings.source
            self._test = read_test_set(source, self._data, settings.reading, settings.test_split)

    def open(self) -> Opening:
        settings = self.settings
        audit = run_audit(self._data, settings.expectations, encoder=settings.encoder)
        self._first = audit if self._test is None else with_test(audit, self._test)
        self._latest = self._first
        self._latest_reviews: set[Review] = set()
        encoder = from_anywhere(audit.encoder) if audit.encoder else "none"
        flags = [*settings.reading.flags(), *settings.expectations.flags(audit.classes), "--encoder", encoder]
        page = Page.of_audit(self._first, self._first.summary, settings.source)
        return self._opening(page, ["train", from_anywhere(settings.source), *flags])

    def refit(self, reviews: Sequence[Review]) -> Refit:
        audit = self._audit_with(reviews)
        findings = audit_findings(audit, audit.summary)
        lines = [audit.summary["headline"], *findings["stopping"]["notes"]]
        if self.settings.fail_above is None:
            return _refit_of(findings, lines)
        gate = check_limit(audit, self.settings.fail_above)
        findings["stopping"]["answer"] = gate.message
        # The forecast is for the rows that mend the most, which this queue leaves out.
        findings["stopping"] |= {"forecast": None, "notes": []}
        return replace(_refit_of(findings, [lines[0], gate.message]), status=int(gate.outcome))

    def write(self, reviews: Sequence[Review], fill: bool) -> str:
        reading = self.settings.reading
        if fill and reading.minus_one_is_label is None and not reading.classes:
            require_clear_minus_one(self._data.typed_labels or ())
        audit = self._audit_with(reviews)
        outcome = self._write_table(audit, fill)
        audit.save(self.settings.folder)
        return outcome

    def _audit_with(self, reviews: Sequence[Review]) -> LabelAudit:
        wanted = set(reviews)
        if wanted != self._latest_reviews:
            # An audit cannot forget a review. The latest is still the better start, as it has fitted any new class.
            audit = self._latest if wanted > self._latest_reviews else self._first
            if wanted:
                with _without_notices():
                    audit = audit.with_reviews(review_table(reviews))
            self._latest = audit
            self._latest_reviews = wanted
        if self.settings.fail_above is not None:
            # The rows that mend the most would not narrow the interval.
            self._latest.review_queue = self._latest.measuring_queue
        return self._latest


class ComparisonUnderReview(Subject):
    """The rows on which two models differ."""

    def read(self) -> None:
        settings = self.settings
        self._first = run_comparison(
            settings.source,
            settings.prediction_column,
            settings.reading,
            reviewed=None,
            trust_labels=settings.trust_labels,
        )
        self._read_earlier_reviews(self._first.data)
        # The file may have changed by the time that the cleaned table is written.
        self._table = read_table(settings.source, encoding=settings.reading.encoding)

    def open(self) -> Opening:
        settings = self.settings
        first = self._first
        flags = [*settings.reading.flags(), *(f"--prediction-column={name}" for name in first.names)]
        if settings.trust_labels:
            flags.append("--trust-labels")
        page = Page.of_comparison(first.data, first.review_queue, first.predictions, settings.source)
        return self._opening(page, ["compare", from_anywhere(settings.source), *flags])

    def refit(self, reviews: Sequence[Review]) -> Refit:
        comparison = self._comparison_with(reviews)
        # A count of wrong labels that follows each pick would give the hidden label away.
        summary = {**comparison.summary, "overruled_rows": None}
        summary["notes"] = summary_lines(summary)[1:]
        findings = comparison_findings(comparison.data, comparison.review_queue, summary)
        return _refit_of(findings, summary_lines(comparison.summary))

    def write(self, reviews: Sequence[Review], fill: bool) -> str:
        comparison = self._comparison_with(reviews)
        with _without_notices():
            audit = run_audit(self._with_predictions(comparison.data), encoder=None, notices=False)
        # The audit only supplies the scores. A test set's labels must not be changed by a model's guess.
        only_reviewed = np.where(audit.data.labels >= 0, audit.data.labels, audit.suggested)
        outcome = self._write_table(replace(audit, suggested=only_reviewed), fill=False)
        comparison.save(self.settings.folder)
        return outcome

    def _comparison_with(self, reviews: Sequence[Review]) -> Comparison:
        if not reviews:
            return self._first
        with _without_notices():
            return with_more_reviews(self._first, review_table(reviews))

    def _with_predictions(self, data: LabelledTexts) -> LabelledTexts:
        """Put back the columns that the comparison took out of the table. With annotators it has other rows."""
        origin = data.origin
        assert origin is not None
        if data.crowd or len(origin.table) != len(self._table):
            return data
        columns = {**self._table.columns, **origin.table.columns}
        return replace(data, origin=replace(origin, table=replace(origin.table, columns=columns)))


def _refit_of(findings: dict[str, Any], lines: list[str]) -> Refit:
    """Encode the findings as lines of JSON: one without the lists for each row, and then those in slices."""
    lists = findings["rows"]
    parts: list[object] = [{**findings, "rows": {name: [] for name in lists}}]
    for name, entries in lists.items():
        parts += [(name, entries[start : start + SLICE_ROWS]) for start in range(0, len(entries), SLICE_ROWS)]
    queue = [Entry(**entry) for entry in findings["queue"]]
    return Refit(b"\n".join(map(compact_json, parts)), queue, findings["stopping"]["point"], lines)


@contextmanager
def _without_notices() -> Iterator[None]:
    """Hide the notices on reviews, which every refit would repeat."""
    logger = logging.getLogger("hf_lld")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
