"""Texts and labels from Python: lists, a `DataFrame` or a `Dataset`."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import replace

import numpy as np
import pandas as pd

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, plain_values, text_column
from hf_lld.io.tables import Table, is_table, table_of
from hf_lld.labels.fields import Answers, Field, LabelField, find_field
from hf_lld.labels.kinds.lists import holds_lists
from hf_lld.labels.kinds.spans import holds_spans
from hf_lld.labels.kinds.words import unlabelled_words
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.crowd_rows import gathered, text_keys
from hf_lld.labels.reading.label_columns import (
    NO_CROWD_OF_LISTS,
    CrowdLabels,
    are_annotators,
    are_lists,
    column_answers,
    listed_votes,
    paired_answers,
)
from hf_lld.labels.reading.tables import each_answer, labelled_rows, require_labels, with_labels, with_second_opinion
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import listed


def as_names(names: object) -> list[str]:
    """`None`, one name or several, as a list. A `DataFrame`'s columns may be named by numbers."""
    if names is None:
        return []
    return list(map(cell_text, names if isinstance(names, Iterable) and not isinstance(names, str) else [names]))


def labelled_texts(
    texts: Iterable[object] | None,
    labels: Iterable[object] | None,
    options: ReadingOptions,
    annotators: Iterable[object] | None = None,
    vectors: np.ndarray | None = None,
    second_opinion: Iterable[object] | None = None,
) -> LabelledTexts:
    """Rows from a table and perhaps its columns' names, or from lists of texts, labels and perhaps annotators.

    Where there are no texts, `vectors` tell which answers are for the same one.
    """
    if is_table(texts):
        table = table_of(texts, [*options.label_column, labels if isinstance(labels, str) else ""])
        if labels is not None and options.label_column:
            raise InputError("Got both labels and label_column. Pass one of them.")
        table, named = with_columns(table, labels, "label")
        table, people = with_columns(table, annotators, "annotator")
        table, opinion = with_columns(table, second_opinion, "second opinion")
        options = replace(options, label_column=named or options.label_column, annotator_column=people)
        data = labelled_rows(table, replace(options, second_opinion=next(iter(opinion), None)))
        return replace(data, origin=data.origin and replace(data.origin, is_stored=False))
    if names := [name for name in (annotators, second_opinion) if isinstance(name, str)]:
        raise InputError(f"{names[0]!r} is one name. Pass one for each label, or pass a table that has such a column.")
    if labels is None or isinstance(labels, str) or options.text_column or options.label_column or options.id_column:
        raise InputError("Pass a list of texts and one of labels, or a Dataset or DataFrame and the names of columns.")
    # They are read twice.
    labels = labels if isinstance(labels, Sized) else list(labels)
    if crowd := _crowd_in(labels, annotators, options):
        count, found = crowd
        if are_lists(found.answers, options):
            raise InputError(NO_CROWD_OF_LISTS)
        rows = _unlabelled(texts, [None] * count)
        keys = text_keys(rows, vectors) if found.is_long else None
        data = gathered(rows, found, each_answer(rows, found.answers, options, "labels"), keys, "labels")
    else:
        cells = plain_values(labels)
        data = with_labels(_unlabelled(texts, cells), cells, options, "labels")
    require_labels(data)
    if second_opinion is None:
        return data
    cells = plain_values(second_opinion)
    if data.crowd and len(cells) == len(data.crowd.text_of_row):
        cells = [cells[row] for row in data.crowd.shown_rows]
    return with_second_opinion(data, cells)


def class_id_order(table: object, data: LabelledTexts) -> list[str]:
    """The classes as a `Dataset`'s `ClassLabel` numbers them, if the labels came from one."""
    if data.origin is None or isinstance(table, pd.DataFrame):
        return []
    feature = getattr(table, "features", {}).get(data.origin.label_column)
    return list(getattr(getattr(feature, "feature", feature), "names", ()))


def with_columns(table: Table, given: Iterable[object] | None, noun: str) -> tuple[Table, list[str]]:
    """The table and the names of the columns that are `given`: by their names, or as a value for each row."""
    if given is None or isinstance(given, str | int):
        return table, as_names(given)
    column = text_column(plain_values(given))
    if len(column) != len(table):
        if column and all(find_field(table, name) for name in column):
            return table, list(column)
        raise InputError(
            f"Got {len(table):,} rows and {len(column):,} {noun}s. Give one {noun} for each row, or names among "
            f"{listed(table.columns)}."
        )
    name = next((name for name in table.columns if table.columns[name] == column), f"{noun}s=")
    return Table(table.source, {**table.columns, name: column}), [name]


def _unlabelled(texts: Iterable[object] | None, labels: Sequence[object]) -> LabelledTexts:
    if texts is None:
        return LabelledTexts({}, Task(len(labels)))
    if isinstance(texts, str):
        raise InputError("texts is one string. Pass a list of texts; for a file, use the command `hf-lld audit`.")
    texts = plain_values(texts)
    if len(texts) != len(labels):
        raise InputError(f"Got {len(texts):,} texts and {len(labels):,} labels. Give one label for each text.")
    if not (nested := [text for text in texts if isinstance(text, list | tuple | dict)]):
        return LabelledTexts({"text": list(map(cell_text, texts))}, Task(len(texts)))
    are_words = not isinstance(nested[0], dict) and all(isinstance(word, str) for word in nested[0])
    if not (are_words and any(isinstance(label, list | tuple) for label in labels)):
        raise InputError(
            "texts holds lists or vectors. Pass one string a row, or vectors as embeddings=, or lists of words with a "
            "list of tags for each."
        )
    return unlabelled_words("tokens", texts, "texts")


def _crowd_in(
    labels: Iterable[object], annotators: Iterable[object] | None, options: ReadingOptions
) -> tuple[int, CrowdLabels] | None:
    """The number of rows and their answers, if `labels` are those of several annotators."""
    names = None if annotators is None else plain_values(annotators)
    if isinstance(labels, pd.DataFrame | Mapping):
        if absent := [name for name in names or () if name not in labels]:
            raise InputError(f"labels has no column {listed(absent)}. Its columns are {listed(labels, 30)}.")
        columns = {cell_text(name): labels[name] for name in (labels if names is None else names)}
        return _columns(columns, names, options)
    if names is None and isinstance(labels, np.ndarray) and labels.ndim == 2 and pd.isna(labels).any():
        names = list(range(labels.shape[1]))
    cells = plain_values(labels)
    if names is None:
        rows = {row: cell for row, cell in enumerate(cells) if cell is not None}
        by_name = {row: cell for row, cell in rows.items() if isinstance(cell, Mapping) and "choices" not in cell}
        if not 0 < len(by_name) == len(rows) or holds_spans(cells):
            votes = listed_votes(cells, "labels", options, "labels")
            return None if votes is None else (len(cells), votes)
        answers = [(row, name, cell[name], None) for row, cell in by_name.items() for name in cell]
        return len(cells), CrowdLabels(Answers.of(answers))
    if not holds_lists(names) and all(isinstance(cell, list | tuple) and len(cell) == len(names) for cell in cells):
        return _columns(dict(zip(map(cell_text, names), zip(*cells, strict=True), strict=False)), names, options)
    if len(names) != len(cells):
        raise InputError(
            f"Got {len(cells):,} labels and {len(names):,} annotators. Say who gave each label, or pass a row of "
            "labels for each text and a name for each of their columns."
        )
    if holds_lists(names):
        return len(cells), CrowdLabels(paired_answers(cells, names, "labels"))
    return len(cells), CrowdLabels(Answers(range(len(cells)), list(map(cell_text, names)), cells), is_long=True)


def _columns(
    columns: Mapping[str, Iterable[object]], names: list[object] | None, options: ReadingOptions
) -> tuple[int, CrowdLabels]:
    table = Table("labels", {name: text_column(plain_values(column)) for name, column in columns.items()})
    if len(set(map(len, table.columns.values()))) != 1 or len(columns) < len(names or ()):
        raise InputError("Each annotator needs a name of their own, and a label or None for each text.")
    fields = [LabelField(Field(name)) for name in table.columns]
    if names is None and not are_annotators(table, fields, options):
        raise InputError(
            "The columns of labels may be tags. If they are annotators, name them in annotators=. If they are tags, "
            "pass one table with the texts, and name them in label_column=."
        )
    return len(table), CrowdLabels(column_answers(table, fields, options), is_wide=True)
