"""Putting what an audit found into the user's own table."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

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
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

UsersTable = TypeVar("UsersTable", pd.DataFrame, "Dataset")
_ADVICE = "Pass the table that was audited, with its rows in the same order."


def apply_audit(audit: AuditResult, data: UsersTable, drop: bool, fill: bool, label_column: str | None) -> UsersTable:
    """Return a copy of the user's table with the audit's corrections. [`LabelAudit.apply`] describes the arguments."""
    if not (isinstance(data, pd.DataFrame) or is_table(data)):
        raise InputError(f"The method apply takes a Dataset or a DataFrame, and got a {type(data).__name__}.")
    # Reading leaves out columns that look like vectors, so those that may hold the labels are asked for by name.
    wanted = [label_column or ""]
    if audit.data.origin is not None:
        wanted += audit.data.origin.options.label_column
    data = _with_label_column(data, audit)
    original_table = table_of(data, wanted)

    table = original_table
    majority_column = None
    crowd = audit.data.crowd
    if crowd and len(table) == len(crowd.text_of_row):
        # The table has the annotators' answers, and the audit a row for each text.
        edits, majority_column = row_a_text(audit.data, table, _column_names(data))
        data = _edited(data, table, edits)
        table = table_of(data, wanted)
    _require_same_rows(audit, table)
    labels = LabelField(Field(majority_column)) if majority_column else _audited_labels(audit, table, label_column)

    filling = filling_of(audit, fill)
    edits = edits_of(audit, table, labels, _column_names(data), drop, filling.rows)
    if filling.notice:
        logger.warning(filling.notice)
    junk_rows = int(np.count_nonzero(audit.data.dropped))
    if junk_rows:
        logger.warning(f"Left out {counted(junk_rows, 'row')} that a review marked as junk.")
    return _edited(data, table, replace(edits, dropped=answer_columns(audit.data, original_table, labels)))


def _with_label_column(data: UsersTable, audit: AuditResult) -> UsersTable:
    """Add a blank column for the labels to a table that was audited without one."""
    origin = audit.data.origin
    if audit.data.is_labelled.any() or origin is None or origin.label_column in (None, *_column_names(data)):
        return data
    blanks: list[object] = [""] * len(data)
    return _edited(data, table_of(data), Edits({}, {}, {str(origin.label_column): blanks}, np.arange(len(data))))


def _column_names(data: UsersTable) -> list[str]:
    """Return the names of all columns of a `DataFrame` or a `Dataset`, as strings."""
    if isinstance(data, pd.DataFrame):
        return [str(name) for name in data.columns]
    return data.column_names


def _edited(data: UsersTable, table: Table, edits: Edits) -> UsersTable:
    """Return a copy of a `DataFrame` or a `Dataset` with the edits made. `table` is the same data, as it was read."""
    if isinstance(data, pd.DataFrame):
        return edited_frame(data, edits)
    return edited_dataset(data, table, edits)


def corrected_classes(audit: AuditResult, filled: np.ndarray) -> np.ndarray:
    """Return each item's reviewed class, or else its suggested one. An unlabelled row keeps -1 unless `filled`."""
    takes_suggestion = (audit.given >= 0) | audit.data.task.for_items(filled)
    suggested = np.where(takes_suggestion, audit.suggested, -1)
    return np.where(audit.reviewed >= 0, audit.reviewed, suggested)


def edits_of(
    audit: AuditResult, table: Table, labels: LabelField, columns: Collection[str], drop: bool, filled: np.ndarray
) -> Edits:
    """Return the edits that correct the audited table's labels, leave out its junk, and record what was done.

    Args:
        audit: The audit of the table.
        table: The table.
        labels: Where it has the labels.
        columns: The names of all its columns, which a new one must not take.
        drop: Whether flagged rows that nobody reviewed are left out too, in place of being corrected.
        filled: Marks the unlabelled rows that get their suggestion.
    """
    data = audit.data
    classes = corrected_classes(audit, filled)
    corrections = corrected_answers(data, classes, labels.answers(table).by_row(table))
    changes = changed_cells(table, labels, corrections)
    is_left_out = data.dropped
    if drop:
        is_left_out = is_left_out | (audit.flagged & ~data.is_reviewed)
    edits = Edits(changes, {}, {}, np.flatnonzero(~is_left_out))
    return with_provenance(edits, audit, table, labels, columns, classes, corrections)


def corrected_answers(data: LabelledTexts, right: np.ndarray, answers: Sequence[object]) -> dict[int, object]:
    """Return `{row: new answer}` for the rows whose answer must change, written as the table writes its answers.

    Args:
        data: The audited rows.
        right: The class that each item should have, or -1.
        answers: Each row's label as the table has it now.
    """
    if data.task.marks_name:
        return _corrected_lists(data, right, answers)
    example = next((answers[row] for row in np.flatnonzero(data.is_labelled).tolist()), None)
    if data.one_hot and data.one_hot.name_in(example):
        rows = np.flatnonzero((right >= 0) & (right != data.given)).tolist()
        return {row: data.one_hot.cell(data.classes[right[row]], example) for row in rows}
    return _corrected_labels(data, right, answers)


def changed_cells(table: Table, labels: LabelField, corrections: Mapping[int, object]) -> dict[str, dict[int, object]]:
    """Return `{column: {row: new cell}}` for the cells that change when some rows get the answers in `corrections`."""
    typed = {name: plain_values(column) for name, column in table.columns.items()}
    changes: dict[str, dict[int, object]] = defaultdict(dict)
    for row, label in corrections.items():
        record = {name: cells[row] for name, cells in typed.items()}
        for name, cell in labels.corrected(record, label).items():
            changes[name][row] = cell
    return changes


def _corrected_labels(data: LabelledTexts, right: np.ndarray, answers: Sequence[object]) -> dict[int, object]:
    """Return `{row: new answer}` wherever an answer is not the written form of the row's one `right` class."""
    forms = _written_forms(data, answers)
    corrections = {}
    for row, (answer, class_id) in enumerate(zip(answers, right.tolist(), strict=True)):
        is_blank_already = class_id < 0 and not answer
        if class_id in forms and not is_blank_already and cell_text(forms[class_id]) != cell_text(answer):
            corrections[row] = forms[class_id]
    return corrections


def _corrected_lists(data: LabelledTexts, right: np.ndarray, answers: Sequence[object]) -> dict[int, object]:
    """Return `{row: new answer}` for the rows whose list of tags changes, by the `right` class of each item."""
    task = data.task
    assert isinstance(task, ListTask)
    before = data.typed_labels or data.given_names
    after = task.typed(right, data.classes, data.given, before)
    # The longest answer shows best how the table writes a list, where a row's own is too short to.
    longest = max(answers, key=lambda answer: len(cell_text(answer)))
    return {
        row: task.list_format.cell(label, answers[row], longest)
        for row, label in enumerate(after)
        if isinstance(label, list) and label != before[row]
    }


def _written_forms(data: LabelledTexts, answers: Sequence[object]) -> dict[int, object]:
    """Return the answer to write for each class id: as most of its rows write it, or else by its name.

    If the user named the allowed classes, all are written by name. The id -1 then has a blank, which replaces the
    answers that were none of them.
    """
    commonest = _commonest_answers(data.given, answers)
    example = next(iter(commonest.values()), "")
    by_name = {class_id: _in_type_of(example, name) for class_id, name in enumerate(data.classes)}
    if data.origin is None or not data.origin.options.classes:
        return by_name | commonest
    if isinstance(example, list):
        by_name[-1] = []
    elif isinstance(example, str):
        by_name[-1] = None
    return by_name


def _commonest_answers(given: np.ndarray, answers: Sequence[object]) -> dict[int, object]:
    """Return for each `given` class id the answer that most of its rows have, such as "Spam" rather than "spam"."""
    texts = [cell_text(answer) for answer in answers]
    answer_of_text = dict(zip(texts, answers, strict=True))
    counts = Counter(zip(given.tolist(), texts, strict=True))
    # The rarest come first, so that a commoner spelling overwrites them.
    rarest_first = reversed(counts.most_common())
    return {class_id: answer_of_text[text] for (class_id, text), _ in rarest_first if class_id >= 0}


def _in_type_of(example: object, name: str) -> object:
    """Convert a class's name to the type of an `example` label, such as 3 for "3", or else keep it a string."""
    if isinstance(example, list):
        return [_in_type_of(example[0], name)]
    if isinstance(example, bool):
        return {"true": True, "false": False}.get(name.lower(), name)
    if isinstance(example, int | float):
        with suppress(ValueError):
            return type(example)(name)
    return name


def _require_same_rows(audit: AuditResult, table: Table) -> None:
    """Refuse a table that has another number of rows than the audit, or the audited texts in another order."""
    if len(table) != len(audit):
        raise InputError(f"The audit has {len(audit):,} rows and {table.source} has {len(table):,}. {_ADVICE}")
    for texts in audit.data.columns.values():
        alike = [column for column in table.columns.values() if set(column) == set(texts)]
        if alike and list(texts) not in alike:
            raise InputError(f"The rows of {table.source} are in another order than the audit's. {_ADVICE}")


def _audited_labels(audit: AuditResult, table: Table, name: str | None) -> LabelField:
    """Find the one field of the table that has the audited labels in the same order. The user may give its `name`."""
    found = [labels for labels in _candidate_fields(audit, table, name) if _has_audited_labels(audit, labels, table)]
    # Of several, those with a usual name for labels are preferred.
    found = with_known_names(found, LABEL_NAMES) or found
    if len(found) > 1:
        raise InputError(f"Any of {listed(labels.name for labels in found)} may be the labels. Set label_column.")
    if not found:
        raise InputError(f"No column of {table.source} holds the labels that were audited. {_ADVICE}")
    return found[0]


def _candidate_fields(audit: AuditResult, table: Table, name: str | None) -> Sequence[LabelField]:
    """List the fields that may hold the labels: the one that was audited, or else the named one, or else any."""
    layout = layout_of(table)
    candidates = layout.labels if name is None else [named_labels(table, layout, name)]
    origin = audit.data.origin
    if origin is None or origin.labels is None:
        return candidates
    names_another = name is not None and (name,) != origin.options.label_column
    if names_another or origin.labels.field.column not in table.columns:
        return candidates
    return [origin.labels]


def _has_audited_labels(audit: AuditResult, labels: LabelField, table: Table) -> bool:
    """Say whether a field has the audited labels, perhaps recoded one to one, as with names in place of numbers."""
    answers = labels.answers(table).by_row(table)
    task = audit.data.task
    if isinstance(task, ListTask):
        return _are_same_lists(answers, audit.labels, task)
    audited = [cell_text(label) for label in audit.labels]
    own = [cell_text(answer) for answer in answers]
    distinct_pairs = set(zip(audited, own, strict=True))
    return len(distinct_pairs) == len(set(audited)) == len(set(own))


def _are_same_lists(answers: Sequence[object], audited: Sequence[Any], task: ListTask) -> bool:
    """Say whether some answers could be the `audited` lists: as long row by row, and with as many distinct lists."""
    try:
        lists = [task.list_format.entries(answer, "") for answer in answers]
    except InputError:
        return False
    if [len(own or ()) for own in lists] != [len(label or ()) for label in audited]:
        return False
    own_distinct = {cell_text(own) for own in lists if own}
    audited_distinct = {cell_text(label) for label in audited if label}
    return len(own_distinct) == len(audited_distinct)
