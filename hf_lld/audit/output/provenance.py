"""The columns that say what each label first was, how doubtful it is, and where it came from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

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
        edits: Those that correct the labels.
        audit: What found them.
        table: What was audited.
        labels: Where it has the labels.
        columns: The names that are taken.
        classes: The class that each item is written with.
        corrections: The new answer of each row that gets one.
    """
    own = cleaned_columns(table)
    answers = labels.answers(table).by_row(table)
    earlier = earlier_sources(table, answers, audit.data.is_labelled.tolist())
    is_plain_column = labels.holds_labels and not labels.field.keys
    before = labels.field.values(table) if is_plain_column else list(audit.labels)
    changes = dict(edits.changes)
    copied = {}
    added: dict[str, list[object]] = {}
    restored: set[int] = set()
    if own.original:
        originals = table.columns[own.original]
        new_rows = [row for row, cell in enumerate(originals) if not cell.strip() and not _was_seen(earlier[row])]
        changes[own.original] = {row: before[row] for row in new_rows}
        restored = {row for row, cell in enumerate(originals) if cell == cell_text(corrections.get(row, answers[row]))}
    elif is_plain_column:
        copied[free_name(ORIGINAL_LABEL, columns)] = labels.field.column
    else:
        added[free_name(ORIGINAL_LABEL, columns)] = before
    added[own.score or free_name(SCORE, columns)] = [float(f"{score:.7g}") for score in audit.scores.tolist()]
    added[own.source or free_name(LABEL_SOURCE, columns)] = list(_sources(audit, classes, earlier, restored))
    return replace(edits, changes=changes, copied=copied, added=added)


def _was_seen(source: str) -> bool:
    return source in list(LabelSource)


def _sources(audit: AuditResult, classes: np.ndarray, earlier: Sequence[str], restored: Collection[int]) -> list[str]:
    """`restored` has the rows whose label is the one that they first had."""
    data = audit.data
    is_changed = data.task.any_item(classes != audit.given)
    has_label = data.task.any_item(classes >= 0)

    def source(row: int) -> str:
        if data.is_reviewed[row]:
            return LabelSource.REVIEWED
        if not has_label[row] or (row in restored and _was_seen(earlier[row])):
            return LabelSource.GIVEN
        if not data.is_labelled[row] or earlier[row] == LabelSource.FILLED:
            return LabelSource.FILLED
        if is_changed[row]:
            return LabelSource.CORRECTED
        return earlier[row] or LabelSource.GIVEN

    return [str(source(row)) for row in range(len(data))]
