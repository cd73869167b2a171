"""Gathering a crowd's answers in a row for each text, with a column of the majority's labels."""

import json
import logging
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.tables import Table
from hf_lld.labels.annotations import Annotations, Crowd
from hf_lld.labels.cleaned import cleaned_columns, latest_column
from hf_lld.labels.copies import group_copies, normalise
from hf_lld.labels.fields import Field, LabelField, find_field, parsed
from hf_lld.labels.kinds.lists import holds_lists
from hf_lld.labels.reading.columns import require_field
from hf_lld.labels.reading.hierarchy import require_one_question
from hf_lld.labels.reading.label_columns import CrowdLabels
from hf_lld.labels.rewriting import Edits, edited_columns, free_name
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

NAMELESS = "(no name)"
# With this many answers beside others', an annotator who never uses anyone else's class has other names for them.
ANSWERS_TO_COMPARE = 20
# More than this, and than a quarter of all answers, are no changes of mind.
FEW_SECOND_ANSWERS = 5


def gathered(
    rows: LabelledTexts, found: CrowdLabels, said: LabelledTexts, keys: Sequence[Hashable] | None, source: str
) -> LabelledTexts:
    """A row for each text, in the order in which they first occur, with all of its answers.

    Args:
        rows: The rows of the input, without labels.
        found: Who answered on which of them.
        said: The class and the typed label of each answer.
        keys: Equal for the rows that are one text. Without them, each row is a text.
        source: The input's name, for messages.
    """
    assert said.typed_labels is not None
    answers, text_of_row = found.answers, np.arange(len(rows)) if keys is None else _numbered(keys)
    shown = np.unique(text_of_row, return_index=True)[1]
    for texts in rows.columns.values():
        if (odd := _first_unlike(texts, shown[text_of_row])) >= 0:
            raise InputError(
                f"Row {odd} of {source} has the id of row {shown[text_of_row[odd]]} (counted from 0), and another "
                "text. Name the column of the texts' ids with --id-column, or leave it out to match rows by their text."
            )
    kept = np.flatnonzero(said.given >= 0)
    names, annotators = _annotators([answers.annotator[at] for at in kept.tolist()], source)
    row = np.array(answers.row, dtype=np.int64)[kept]
    counts = _counted_answers(Annotations(text_of_row[row], annotators, said.given[kept]), row, names, said, source)
    kept, row = kept[counts], row[counts]
    annotations = Annotations(text_of_row[row], annotators[counts], said.given[kept])
    if found.is_wide:
        require_one_question(annotations, names, said.classes, source)
    _require_common_classes(annotations, names, said.classes, source)

    # A text is shown by a row on which the majority's label was given.
    winners = annotations.winners()
    shown[annotations.item[winners]] = row[winners]
    typed: list[object] = [None] * len(shown)
    for text, at in zip(annotations.item[winners].tolist(), kept[winners].tolist(), strict=True):
        typed[text] = said.typed_labels[at]
    has_label_cells = found.is_long or (found.labels is not None and len(set(answers.row)) == len(answers.row))
    crowd = Crowd(names, text_of_row, shown, needs_label_column=not has_label_cells)
    texts_alone = replace(rows.select(shown), classes=said.classes, allowed_classes=said.allowed_classes)
    return replace(texts_alone, annotations=annotations, typed_labels=typed, crowd=crowd)


def text_keys(rows: LabelledTexts, vectors: np.ndarray | None = None) -> Sequence[Hashable]:
    """Rows with the same texts, or else the same `vectors`, are one. Those without any are not."""
    if not rows.columns:
        if vectors is None or vectors.shape[:1] != (len(rows),):
            return range(len(rows))
        return group_copies(vector.tobytes() for vector in vectors)[1].tolist()
    texts = zip(*(map(str.strip, column) for column in rows.columns.values()), strict=True)
    return [parts if any(parts) else row for row, parts in enumerate(texts)]


def _first_unlike(cells: Sequence[str], others: np.ndarray) -> int:
    """The first row whose cell differs, beyond case and spacing, from that of its row in `others`; or -1."""
    pairs = enumerate(zip(cells, map(cells.__getitem__, others.tolist()), strict=True))
    return next((row for row, (own, other) in pairs if own != other and normalise(own) != normalise(other)), -1)


def _numbered(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)


def _annotators(typed: list[str], source: str) -> tuple[list[str], np.ndarray]:
    """The names, in the order in which they first occur, and each answer's position among them."""
    spellings = {name: name.strip() or NAMELESS for name in typed}
    first: dict[str, str] = {}
    names = {name: first.setdefault(normalise(spelling), spelling) for name, spelling in spellings.items()}
    if merged := [spelling for name, spelling in spellings.items() if spelling != names[name]]:
        logger.warning(f"Merged annotators whose names differ only in case or spaces: {listed(merged)}.")
    if nameless := sum(not name.strip() for name in typed):
        logger.warning(f"{source} names nobody for {counted(nameless, 'answer')}, which share {NAMELESS!r}.")
    return list(first.values()), _numbered(map(names.__getitem__, typed))


def _require_common_classes(answers: Annotations, names: list[str], classes: list[str], source: str) -> None:
    """A model's `**good**` or a rule's `1`, beside people's `good`, would count as disagreement on every text."""
    who, label = np.divmod(np.unique(answers.annotator * len(classes) + answers.label), len(classes))
    used, in_common = (np.bincount(who, weights, len(names)) for weights in (None, np.bincount(label)[label] > 1))
    compared = np.bincount(answers.annotator, np.bincount(answers.item)[answers.item] > 1, len(names))
    if len(apart := np.flatnonzero((used > 1) & (in_common == 0) & (compared >= ANSWERS_TO_COMPARE))):
        own, others = ([classes[at] for at in np.unique(label[side])] for side in (who == apart[-1], who != apart[-1]))
        raise InputError(
            f"In {source}, {names[apart[-1]]!r} answers {listed(own, 5)}, and the other annotators "
            f"{listed(others, 5)}. Give them the same class names, or name the classes with --classes."
        )


def _counted_answers(
    answers: Annotations, rows: np.ndarray, names: list[str], said: LabelledTexts, source: str
) -> np.ndarray:
    """Mark one answer of each annotator for each text. Where they differ, the later stands."""
    # Answers without a name may well be by different people.
    is_nameless, order = (np.array(names, dtype=object) == NAMELESS)[answers.annotator], np.arange(len(rows))
    pairs = np.where(is_nameless, -1 - order, answers.item * len(names) + answers.annotator)
    last = pd.Series(order).groupby(pairs).transform("max").to_numpy()
    stands = answers.label == answers.label[last]
    if len(overruled := np.flatnonzero(~stands)):
        at, after = overruled[0], last[overruled[0]]
        earlier, again = (said.classes[label] for label in answers.label[[at, after]])
        found = (
            f"Row {rows[after]} of {source} (counted from 0) is a second answer by {names[answers.annotator[at]]!r} "
            f"for one text: {again!r}, after {earlier!r} on row {rows[at]} ({len(overruled):,} in all)."
        )
        advice = "If the texts only look alike, tell them apart with --id-column."
        if len(overruled) > max(FEW_SECOND_ANSWERS, len(rows) / 4):
            raise InputError(f"{found} Check --annotator-column, and that a text has one class. {advice}")
        logger.warning(f"{found} The later ones count. {advice}")
    is_repeat = stands & pd.Series(np.where(stands, pairs, -1 - order)).duplicated().to_numpy()
    if len(repeats := rows[is_repeat]):
        logger.warning(
            f"{source} repeats an annotator's answer for a text on row {listed(repeats.tolist(), 5)} (counted from 0). "
            "Each counts once."
        )
    return stands & ~is_repeat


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
        label_column = old if dropped else earlier_label_column(crowd, table) or free_name("label", columns)
        # Gaps turn a column of class ids into floats.
        by_text[str(label_column)] = [
            int(label) if isinstance(label, float) and label.is_integer() else label for label in data.typed_labels
        ]
    if data.annotations.overlap or dropped or len(data) < len(table):
        by_class: list[dict[str, list[str]]] = [{} for _ in range(len(data))]
        for text, pairs in enumerate(data.annotations.of_each_item(len(data))):
            for annotator, label in pairs:
                by_class[text].setdefault(data.classes[label], []).append(crowd.names[annotator])
        written = [json.dumps(own, ensure_ascii=False, separators=(",", ":")) for own in by_class]
        by_text[_earlier_answers_column(table) or free_name("answers", columns)] = written
    added = {name: [cells[text] for text in crowd.text_of_row.tolist()] for name, cells in by_text.items()}
    return Edits({}, {}, added, crowd.shown_rows, dropped), label_column


def earlier_label_column(crowd: Crowd, table: Table) -> str | None:
    """The column of each text's one label, if an earlier `clean` added it beside the annotators' answers."""
    if not crowd.needs_label_column or not cleaned_columns(table).names:
        return None
    name = latest_column(table, "label")
    if name is None or name in crowd.names or holds_lists(Field(name).sample(table)):
        return None
    return name


def _earlier_answers_column(table: Table) -> str | None:
    name = latest_column(table, "answers")
    if name is None or not cleaned_columns(table).names:
        return None
    is_ours = all(isinstance(parsed(cell), dict) for cell in Field(name).sample(table) if cell_text(cell))
    return name if is_ours else None


def answer_columns(data: LabelledTexts, table: Table, labels: LabelField) -> list[str]:
    """The columns, other than of texts and labels, that differ among a text's rows. They describe single answers."""
    if data.crowd is None or len(data) == len(table):
        return []
    shown = data.crowd.shown_rows[data.crowd.text_of_row]
    ids = data.origin.options.id_column if data.origin else None
    needed = [labels.field, labels.verdict, *(find_field(table, name) for name in data.columns)]
    kept = {field.column for field in [*needed, ids and find_field(table, ids)] if field}
    dropped = [name for name, cells in table.columns.items() if name not in kept and _first_unlike(cells, shown) >= 0]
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
