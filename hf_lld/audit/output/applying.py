"""Putting what an audit found into the user's own table."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd

from hf_lld.audit.output.filling import filling_of
from hf_lld.audit.output.provenance import with_provenance
from hf_lld.audit.result import AuditResult
from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, plain_values
from hf_lld.io.headers import LABEL_NAMES
from hf_lld.io.tables import Table, is_table, table_of
from hf_lld.labels.fields import Field, LabelField
from hf_lld.labels.kinds.lists import ListTask
from hf_lld.labels.reading.columns import named_labels, with_known_names
from hf_lld.labels.reading.crowd_rows import answer_columns, row_a_text
from hf_lld.labels.reading.exports import layout_of
from hf_lld.labels.rewriting import Edits, edited_dataset, edited_frame
from hf_lld.labels.texts import LabelledTexts, Origin
from hf_lld.wording import counted, listed

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

UsersTable = TypeVar("UsersTable", pd.DataFrame, "Dataset")
_ADVICE = "Pass the table that was audited, with its rows in the same order."


def apply_audit(audit: AuditResult, data: UsersTable, drop: bool, fill: bool, label_column: str | None) -> UsersTable:
    """What [`LabelAudit.apply`] does."""
    if not (isinstance(data, pd.DataFrame) or is_table(data)):
        raise InputError(f"apply takes a Dataset or a DataFrame, and got a {type(data).__name__}.")
    origin: Origin | None = audit.data.origin
    crowd = audit.data.crowd
    wanted = [label_column or "", *(origin.options.label_column if origin else ())]
    whole = table = table_of(data, wanted)
    majority = None
    if crowd and len(table) == len(crowd.text_of_row):
        edits, majority = row_a_text(audit.data, table, _column_names(data))
        data = _edited(data, table, edits)
        table = table_of(data, wanted)
    _require_same_rows(audit, table)
    labels = LabelField(Field(majority)) if majority else _audited_labels(audit, table, label_column)
    filling = filling_of(audit, fill)
    edits = edits_of(audit, table, labels, _column_names(data), drop, filling.rows)
    if filling.notice:
        logger.warning(filling.notice)
    if junk := int(audit.data.dropped.sum()):
        logger.warning(f"Left out {counted(junk, 'row')} that a review marked as junk.")
    return _edited(data, table, replace(edits, dropped=answer_columns(audit.data, whole, labels)))


def _column_names(data: UsersTable) -> list[str]:
    return list(map(str, data.columns)) if isinstance(data, pd.DataFrame) else data.column_names


def _edited(data: UsersTable, table: Table, edits: Edits) -> UsersTable:
    return edited_frame(data, edits) if isinstance(data, pd.DataFrame) else edited_dataset(data, table, edits)


def corrected_classes(audit: AuditResult, filled: np.ndarray) -> np.ndarray:
    """Each item's reviewed class, or else its suggested one. An unlabelled row gets a guess only if it is `filled`."""
    takes_suggestion = (audit.given >= 0) | audit.data.task.for_items(filled)
    suggested = np.where(takes_suggestion, audit.suggested, -1)
    return np.where(audit.reviewed >= 0, audit.reviewed, suggested)


def edits_of(
    audit: AuditResult, table: Table, labels: LabelField, columns: Collection[str], drop: bool, filled: np.ndarray
) -> Edits:
    """The edits that correct `labels` in the audited table, and leave out junk and, to `drop`, unreviewed suspects."""
    data = audit.data
    classes = corrected_classes(audit, filled)
    corrections = corrected_answers(data, classes, labels.answers(table).by_row(table))
    changes = changed_cells(table, labels, corrections)
    kept = np.flatnonzero(~(data.dropped | (drop & audit.flagged & ~data.is_reviewed)))
    return with_provenance(Edits(changes, {}, {}, kept), audit, table, labels, columns, classes, corrections)


def corrected_answers(data: LabelledTexts, right: np.ndarray, answers: Sequence[object]) -> dict[int, object]:
    """The rows that get another answer by the `right` class of each item, each with that answer."""
    if data.task.marks_name:
        return dict(_corrected_lists(data, right, answers))
    example = next((answers[row] for row in np.flatnonzero(data.is_labelled).tolist()), None)
    if data.one_hot and data.one_hot.name_in(example):
        rows = np.flatnonzero((right >= 0) & (right != data.given)).tolist()
        return {row: data.one_hot.cell(data.classes[right[row]], example) for row in rows}
    return dict(_corrected_labels(data, right, answers))


def changed_cells(table: Table, labels: LabelField, corrections: Mapping[int, object]) -> dict[str, dict[int, object]]:
    """The new cells of each column, once some rows have other answers."""
    typed = {name: plain_values(column) for name, column in table.columns.items()}
    changes: dict[str, dict[int, object]] = defaultdict(dict)
    for row, label in corrections.items():
        record = {name: cells[row] for name, cells in typed.items()}
        for name, cell in labels.corrected(record, label).items():
            changes[name][row] = cell
    return changes


def _corrected_labels(
    data: LabelledTexts, right: np.ndarray, answers: Sequence[object]
) -> Iterator[tuple[int, object]]:
    forms = _forms(data, answers, by_name=bool(data.origin and data.origin.options.classes))
    for row, (answer, class_id) in enumerate(zip(answers, right.tolist(), strict=True)):
        if class_id in forms and cell_text(forms[class_id]) != cell_text(answer) and (class_id >= 0 or answer):
            yield row, forms[class_id]


def _corrected_lists(data: LabelledTexts, right: np.ndarray, answers: Sequence[object]) -> Iterator[tuple[int, object]]:
    task, before = data.task, data.typed_labels or data.given_names
    assert isinstance(task, ListTask)
    longest = max(answers, key=lambda answer: len(cell_text(answer)))
    for row, label in enumerate(task.typed(right, data.classes, data.given, before)):
        if isinstance(label, list) and label != before[row]:
            yield row, task.list_format.cell(label, answers[row], longest)


def _forms(data: LabelledTexts, answers: Sequence[object], by_name: bool) -> dict[int, object]:
    """How the table writes each class: as most of its rows do, or `by_name`, with a blank for what was set aside."""
    texts = list(map(cell_text, answers))
    examples = dict(zip(texts, answers, strict=True))
    counts = Counter(zip(data.given.tolist(), texts, strict=True))
    forms = {class_id: examples[text] for (class_id, text), _ in reversed(counts.most_common()) if class_id >= 0}
    example = next(iter(forms.values()))
    if by_name:
        forms = {-1: [] if isinstance(example, list) else None} if isinstance(example, list | str) else {}
    return {**{class_id: _like(example, name) for class_id, name in enumerate(data.classes)}, **forms}


def _like(example: object, name: str) -> object:
    """A class's name in the type of another's label, if it can have that type."""
    if isinstance(example, list):
        return [_like(example[0], name)]
    if isinstance(example, bool):
        return {"true": True, "false": False}.get(name.lower(), name)
    if isinstance(example, int | float):
        with suppress(ValueError):
            return type(example)(name)
    return name


def _require_same_rows(audit: AuditResult, table: Table) -> None:
    if len(table) != len(audit):
        raise InputError(f"The audit has {len(audit):,} rows and {table.source} has {len(table):,}. {_ADVICE}")
    for texts in audit.data.columns.values():
        alike = [column for column in table.columns.values() if set(column) == set(texts)]
        if alike and list(texts) not in alike:
            raise InputError(f"The rows of {table.source} are in another order than the audit's. {_ADVICE}")


def _audited_labels(audit: AuditResult, table: Table, name: str | None) -> LabelField:
    """Where the table has the labels that were audited, in the same order."""
    layout, origin = layout_of(table), audit.data.origin
    candidates = layout.labels if name is None else [named_labels(table, layout, name)]
    is_as_audited = origin and (name is None or (name,) == origin.options.label_column)
    if is_as_audited and origin and origin.labels and origin.labels.field.column in table.columns:
        candidates = [origin.labels]
    found = [labels for labels in candidates if _is_recoding(audit, labels, table)]
    if len(found := with_known_names(found, LABEL_NAMES) or found) > 1:
        raise InputError(f"Any of {listed(labels.name for labels in found)} may be the labels. Set label_column.")
    if not found:
        raise InputError(f"No column of {table.source} holds the labels that were audited. {_ADVICE}")
    return found[0]


def _is_recoding(audit: AuditResult, labels: LabelField, table: Table) -> bool:
    """Whether a field has the audited labels, perhaps as names in place of numbers."""
    answers = labels.answers(table).by_row(table)
    if isinstance(task := audit.data.task, ListTask):
        try:
            answers = [task.list_format.entries(answer, "") for answer in answers]
        except InputError:
            return False
        if [len(answer or ()) for answer in answers] != [len(label or ()) for label in audit.labels]:  # type: ignore[arg-type]
            return False
        return len(set(map(cell_text, filter(None, answers)))) == len(set(map(cell_text, filter(None, audit.labels))))
    audited, own = list(map(cell_text, audit.labels)), list(map(cell_text, answers))
    return len(set(zip(audited, own, strict=True))) == len(set(audited)) == len(set(own))
