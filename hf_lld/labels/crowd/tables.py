"""The table of a crowd's answers, as one with a row for each text and a column of the majority's labels."""

import json
import logging
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

from hf_lld.errors import InputError
from hf_lld.io.tables import Table
from hf_lld.labels.answers import LabelField
from hf_lld.labels.columns import require_field
from hf_lld.labels.copies import normalise
from hf_lld.labels.crowd.answer_lists import holds_lists
from hf_lld.labels.crowd.columns import CrowdLabels
from hf_lld.labels.crowd.gathering import first_unlike, gathered, text_keys
from hf_lld.labels.fields import Field, find_field
from hf_lld.labels.rewriting import Edits, edited_columns, free_name
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import listed

logger = logging.getLogger(__name__)


def table_of_texts(rows: LabelledTexts, found: CrowdLabels, said: LabelledTexts) -> LabelledTexts:
    """The `gathered` rows of a table. Their origin is a table that has a row for each of them."""
    assert rows.origin is not None
    table, labels = rows.origin.table, found.labels
    data = gathered(rows, found, said, _keys(rows, found) if found.is_long else None, table.source)
    data = replace(data, origin=rows.origin)
    edits, label_column = row_a_text(data, table, table.columns)
    labels = LabelField(Field(label_column)) if label_column else labels
    assert labels is not None
    dropped = [*edits.dropped, *answer_columns(data, table, labels)]
    if labels.annotator and labels.annotator.column in dropped:
        labels = replace(labels, annotator=None)
    by_text = Table(table.source, edited_columns(table, replace(edits, dropped=dropped)))
    return replace(data, origin=replace(rows.origin, table=by_text, labels=labels))


def row_a_text(data: LabelledTexts, table: Table, columns: Collection[str]) -> tuple[Edits, str | None]:
    """The edits that leave a row for each text, with its `answers`; and any column that they give the majority."""
    crowd = data.crowd
    assert crowd is not None and data.typed_labels is not None
    by_text: dict[str, Sequence[object]] = {}
    label_column, dropped = None, []
    if crowd.needs_label_column:
        # Whoever trains on the result takes the column of this name, so it must not go on holding answers.
        if (old := table.find_column("label")) and (old in crowd.names or holds_lists(Field(old).sample(table))):
            dropped.append(old)
        label_column = old if dropped else free_name("label", columns)
        # Gaps turn a column of class ids into floats.
        by_text[str(label_column)] = [
            int(label) if isinstance(label, float) and label.is_integer() else label for label in data.typed_labels
        ]
    if data.annotations.overlap or dropped or len(data) < len(table):
        by_text[free_name("answers", columns)] = _written_answers(data, crowd.names)
    added = {name: [cells[text] for text in crowd.text_of_row.tolist()] for name, cells in by_text.items()}
    return Edits({}, {}, added, crowd.shown_rows, dropped), label_column


def answer_columns(data: LabelledTexts, table: Table, labels: LabelField) -> list[str]:
    """The columns, other than of texts and labels, that differ among a text's rows. They describe single answers."""
    if data.crowd is None or len(data) == len(table):
        return []
    shown = data.crowd.shown_rows[data.crowd.text_of_row]
    ids = data.origin.options.id_column if data.origin else None
    needed = [labels.field, getattr(labels, "verdict", None), *(find_field(table, name) for name in data.columns)]
    kept = {field.column for field in [*needed, ids and find_field(table, ids)] if field}
    dropped = [name for name, cells in table.columns.items() if name not in kept and first_unlike(cells, shown) >= 0]
    # Who answered is in `answers`.
    names = {"", *map(normalise, data.crowd.names)}
    if lost := [name for name in dropped if not names.issuperset(map(normalise, table.columns[name]))]:
        logger.warning(f"Left {listed(lost)} out of the row for each text: it differs among a text's answers.")
    return dropped


def _keys(rows: LabelledTexts, found: CrowdLabels) -> Sequence[Hashable]:
    assert rows.origin is not None
    table, id_column = rows.origin.table, rows.origin.options.id_column
    if id_column:
        ids = [text.strip() for text in require_field(table, id_column, "id").texts(table)]
        if "" in ids:
            raise InputError(
                f"{table.source} has no id in {id_column!r} on row {ids.index('')} (counted from 0). "
                "Give each answer the id of its text, or leave --id-column out."
            )
        return ids
    keys, answers = text_keys(rows), found.answers
    pairs = {(keys[row], annotator) for row, annotator in zip(answers.row, answers.annotator, strict=True)}
    if found.task_ids and len(pairs) < len(answers.row):
        # The tool has shown someone a text twice.
        return list(zip(keys, found.task_ids.texts(table), strict=True))
    return keys


def _written_answers(data: LabelledTexts, names: Sequence[str]) -> list[str]:
    def written(pairs: list[tuple[int, int]]) -> str:
        by_class: dict[str, list[str]] = {}
        for annotator, label in pairs:
            by_class.setdefault(data.classes[label], []).append(names[annotator])
        return json.dumps(by_class, ensure_ascii=False, separators=(",", ":"))

    return list(map(written, data.annotations.of_each_item(len(data))))
