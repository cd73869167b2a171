"""The columns that say what each label first was, how doubtful it is, and where it came from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hf_lld.audit.output.tables import rounded_scores
from hf_lld.audit.result import AuditResult
from hf_lld.io.cells import cell_text
from hf_lld.io.tables import Table
from hf_lld.labels.cleaned import LABEL_SOURCE, ORIGINAL_LABEL, SCORE, LabelSource, cleaned_columns, earlier_sources
from hf_lld.labels.fields import LabelField
from hf_lld.labels.rewriting import Edits, free_name


def with_provenance(
    edits: Edits,
    audit: AuditResult,
    table: Table,
    labels: LabelField,
    columns: Collection[str],
    classes: np.ndarray,
    corrections: Mapping[int, object],
) -> Edits:
    """Add `original_label`, `score` and `label_source`, or update those of an earlier `clean`.

    Args:
        edits: The edits that correct the labels. They are returned with these columns added.
        audit: The audit that found the corrections.
        table: The table that was audited.
        labels: Where it has the labels.
        columns: The names of all its columns, which a new one must not take.
        classes: The class that each item is written with.
        corrections: The new answer of each row that gets one.
    """
    earlier_columns = cleaned_columns(table)
    answers = labels.answers(table).by_row(table)
    sources_before = earlier_sources(table, answers, audit.data.is_labelled.tolist())
    is_plain_column = labels.holds_labels and not labels.field.keys
    labels_before = labels.field.values(table) if is_plain_column else list(audit.labels)

    changes = dict(edits.changes)
    copied = {}
    added: dict[str, list[object]] = {}
    restored: set[int] = set()
    if earlier_columns.original:
        originals = table.columns[earlier_columns.original]
        changes[earlier_columns.original] = {row: labels_before[row] for row in _new_rows(originals, sources_before)}
        restored = _restored_rows(originals, answers, corrections)
    elif is_plain_column:
        # A copy of the column keeps its type.
        copied[free_name(ORIGINAL_LABEL, columns)] = labels.field.column
    else:
        added[free_name(ORIGINAL_LABEL, columns)] = labels_before

    score_column = earlier_columns.score or free_name(SCORE, columns)
    added[score_column] = list(rounded_scores(audit))
    source_column = earlier_columns.source or free_name(LABEL_SOURCE, columns)
    added[source_column] = list(_label_sources(audit, classes, sources_before, restored))
    return replace(edits, changes=changes, copied=copied, added=added)


def _was_cleaned(source: str) -> bool:
    """Say whether a row's earlier `label_source` is one that `clean` writes, and so shows that it saw the row."""
    return source in list(LabelSource)


def _new_rows(originals: Sequence[str], sources_before: Sequence[str]) -> list[int]:
    """Find the rows that were added since an earlier `clean`: those with neither an original label nor a source."""
    return [row for row, cell in enumerate(originals) if not cell.strip() and not _was_cleaned(sources_before[row])]


def _restored_rows(originals: Sequence[str], answers: Sequence[object], corrections: Mapping[int, object]) -> set[int]:
    """Find the rows whose answer, after any correction, is the original one that an earlier `clean` recorded."""
    return {row for row, cell in enumerate(originals) if cell == cell_text(corrections.get(row, answers[row]))}


def _label_sources(
    audit: AuditResult, classes: np.ndarray, sources_before: Sequence[str], restored: Collection[int]
) -> list[str]:
    """Say for each row whether the label that it is written with was given, reviewed, corrected or filled in.

    Args:
        audit: The audit of the rows.
        classes: The class that each item is written with, or -1.
        sources_before: Each row's source by an earlier `clean`, or a blank.
        restored: The rows whose label is the one that they had before that.
    """
    data = audit.data
    is_changed = data.task.any_item(classes != audit.given)
    has_label = data.task.any_item(classes >= 0)

    def source_of(row: int) -> str:
        """Return the first source that applies to a row. One that this audit leaves alone keeps its earlier source."""
        if data.is_reviewed[row]:
            return LabelSource.REVIEWED
        if not has_label[row] or (row in restored and _was_cleaned(sources_before[row])):
            return LabelSource.GIVEN
        if not data.is_labelled[row] or sources_before[row] == LabelSource.FILLED:
            return LabelSource.FILLED
        if is_changed[row]:
            return LabelSource.CORRECTED
        return sources_before[row] or LabelSource.GIVEN

    return [str(source_of(row)) for row in range(len(data))]
