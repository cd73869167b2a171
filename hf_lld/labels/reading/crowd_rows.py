"""Rewrite a table of several annotators' answers, so that it has a row and one label for each text."""

import json
import logging
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.tables import Table
from hf_lld.labels.annotations import Crowd
from hf_lld.labels.cells import parsed
from hf_lld.labels.cleaned import cleaned_columns, latest_column
from hf_lld.labels.copies import normalise
from hf_lld.labels.fields import Field, LabelField, find_field
from hf_lld.labels.kinds.lists import holds_lists
from hf_lld.labels.reading.columns import require_field
from hf_lld.labels.reading.crowd_labels import CrowdLabels
from hf_lld.labels.reading.gathering import first_differing_row, gathered, text_keys
from hf_lld.labels.rewriting import Edits, edited_columns, free_name
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import listed

logger = logging.getLogger(__name__)


def table_of_texts(rows: LabelledTexts, found: CrowdLabels, answer_rows: LabelledTexts) -> LabelledTexts:
    """Gather a table's answers in a row for each text, whose origin is a table that has just those rows.

    Args:
        rows: The rows of the input, without labels.
        found: Who answered on which of them.
        answer_rows: A row for each of those answers, with its class and its typed label.
    """
    assert rows.origin is not None
    table = rows.origin.table
    keys = _keys_of_texts(rows, found) if found.is_long else None
    data = replace(gathered(rows, found, answer_rows, keys, table.source), origin=rows.origin)
    edits, label_column = row_a_text(data, table, table.columns)
    labels = LabelField(Field(label_column)) if label_column else found.labels
    assert labels is not None
    dropped = [*edits.dropped, *answer_columns(data, table, labels)]
    if labels.annotator and labels.annotator.column in dropped:
        labels = replace(labels, annotator=None)
    by_text = Table(table.source, edited_columns(table, replace(edits, dropped=dropped)))
    return replace(data, origin=replace(rows.origin, table=by_text, labels=labels))


def row_a_text(data: LabelledTexts, table: Table, columns: Collection[str]) -> tuple[Edits, str | None]:
    """Plan the edits that leave a table of annotators' answers with one row for each text.

    Args:
        data: The gathered texts, with their annotators.
        table: The table that they were read from.
        columns: The column names that are taken.

    Returns:
        The edits, which may add a column `answers` and one of the majority's labels; and the latter's name, or `None`.
    """
    crowd = data.crowd
    assert crowd is not None and data.typed_labels is not None
    by_text: dict[str, Sequence[object]] = {}
    label_column = None
    dropped = []
    if crowd.needs_label_column:
        label_column = table.find_column("label")
        if label_column and _holds_answers(label_column, crowd, table):
            # Whoever trains on the result takes the column of this name, so it must not go on holding answers.
            dropped.append(label_column)
        else:
            label_column = earlier_label_column(crowd, table) or free_name("label", columns)
        by_text[label_column] = list(map(_whole_number_as_int, data.typed_labels))
    if data.annotations.overlap or dropped or len(data) < len(table):
        answers_column = _earlier_answers_column(table) or free_name("answers", columns)
        by_text[answers_column] = _answers_as_json(data, crowd)
    added = {name: [cells[text] for text in crowd.text_of_row.tolist()] for name, cells in by_text.items()}
    return Edits(changes={}, copied={}, added=added, kept=crowd.shown_rows, dropped=dropped), label_column


def _whole_number_as_int(label: object) -> object:
    """Turn a float such as 2.0 back into an integer, since gaps make a column of class ids one of floats."""
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _answers_as_json(data: LabelledTexts, crowd: Crowd) -> list[str]:
    """Return for each text a JSON object that lists the annotators who gave it each class."""
    cells = []
    for answers in data.annotations.of_each_item(len(data)):
        by_class: dict[str, list[str]] = {}
        for annotator, label in answers:
            by_class.setdefault(data.classes[label], []).append(crowd.names[annotator])
        cells.append(json.dumps(by_class, ensure_ascii=False, separators=(",", ":")))
    return cells


def _holds_answers(column: str, crowd: Crowd, table: Table) -> bool:
    """Return whether a column holds one annotator's answers or lists of answers, and not each text's one label."""
    return column in crowd.names or holds_lists(Field(column).sample(table))


def earlier_label_column(crowd: Crowd, table: Table) -> str | None:
    """Return the column of each text's one label, if an earlier `clean` added it beside the annotators' answers."""
    if not crowd.needs_label_column or not cleaned_columns(table).names:
        return None
    name = latest_column(table, "label")
    if name is None or _holds_answers(name, crowd, table):
        return None
    return name


def _earlier_answers_column(table: Table) -> str | None:
    """Return the column in which an earlier `clean` listed who gave each class, or `None` if there is none."""
    name = latest_column(table, "answers")
    if name is None or not cleaned_columns(table).names:
        return None
    holds_objects = all(isinstance(parsed(cell), dict) for cell in Field(name).sample(table) if cell_text(cell))
    return name if holds_objects else None


def answer_columns(data: LabelledTexts, table: Table, labels: LabelField) -> list[str]:
    """Return the columns that differ among a text's rows, and so have no place in a table with a row for each text.

    Those of the texts, the ids and the labels are never among them. A notice names the ones whose content is lost.
    """
    if data.crowd is None or len(data) == len(table):
        return []
    shown_row_of_row = data.crowd.shown_rows[data.crowd.text_of_row]
    needed = _needed_columns(data, table, labels)
    differing = [
        name
        for name, cells in table.columns.items()
        if name not in needed and first_differing_row(cells, shown_row_of_row) is not None
    ]
    # A column of the annotators' names is not lost, because `answers` has them.
    annotators = {"", *map(normalise, data.crowd.names)}
    lost = [name for name in differing if not annotators.issuperset(map(normalise, table.columns[name]))]
    if lost:
        logger.warning(
            f"Left out {listed(lost)} when merging each text's answers into one row, because those answers have "
            "different values there."
        )
    return differing


def _needed_columns(data: LabelledTexts, table: Table, labels: LabelField) -> set[str]:
    """Return the table's columns that hold the texts, their ids, the labels or the verdicts on those."""
    names = list(data.columns)
    if data.origin and data.origin.options.id_column:
        names.append(data.origin.options.id_column)
    fields = [labels.field, labels.verdict, *(find_field(table, name) for name in names)]
    return {field.column for field in fields if field is not None}


def _keys_of_texts(rows: LabelledTexts, found: CrowdLabels) -> Sequence[Hashable]:
    """Return a key for each row of answers, which is equal for the rows of one text.

    It is the id, if the user named a column of those, and otherwise the text. If an annotator has answered a text
    twice, the tool's id of the task tells the two apart.
    """
    assert rows.origin is not None
    table = rows.origin.table
    id_column = rows.origin.options.id_column
    if id_column:
        ids = [text.strip() for text in require_field(table, id_column, "id").texts(table)]
        if "" in ids:
            raise InputError(
                f"{table.source} has no id in {id_column!r} on row {ids.index('')} (counted from 0). "
                "Give each answer the id of its text, or leave --id-column out."
            )
        return ids
    keys = text_keys(rows)
    answers = found.answers
    text_annotator_pairs = {(keys[row], name) for row, name in zip(answers.row, answers.annotator, strict=True)}
    someone_saw_a_text_twice = len(text_annotator_pairs) < len(answers.row)
    if found.task_ids and someone_saw_a_text_twice:
        return list(zip(keys, found.task_ids.texts(table), strict=True))
    return keys
