"""Read texts and labels from Python: from lists, a `DataFrame` or a `Dataset`."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, plain_values, text_column
from hf_lld.io.tables import Table, is_table, table_of
from hf_lld.labels.answers import Answer, Answers
from hf_lld.labels.fields import Field, LabelField, find_field
from hf_lld.labels.kinds.lists import holds_lists
from hf_lld.labels.kinds.span_entries import holds_spans
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.crowd_labels import (
    NO_CROWD_OF_LISTS,
    CrowdLabels,
    are_annotators,
    are_lists,
    column_answers,
    paired_answers,
)
from hf_lld.labels.reading.gathering import gathered, text_keys
from hf_lld.labels.reading.label_cells import each_answer, with_labels
from hf_lld.labels.reading.tables import labelled_rows, require_labels, with_second_opinion
from hf_lld.labels.reading.votes import listed_votes
from hf_lld.labels.reading.words import unlabelled_words
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import listed

if TYPE_CHECKING:
    from datasets import Dataset

# Messages use this where they would name a file.
_LABELS = "the list of labels"


def as_names(names: object) -> list[str]:
    """Turn `None`, one name or several into a list of strings. A `DataFrame`'s columns may be named by numbers."""
    if names is None:
        return []
    if isinstance(names, Iterable) and not isinstance(names, str):
        return list(map(cell_text, names))
    return [cell_text(names)]


def labelled_texts(
    texts: Iterable[object] | None,
    labels: Iterable[object] | None,
    options: ReadingOptions,
    annotators: Iterable[object] | None = None,
    vectors: np.ndarray | None = None,
    second_opinion: Iterable[object] | None = None,
) -> LabelledTexts:
    """Return rows to audit, from a table in `texts` or from lists of texts and labels.

    With a table, `labels`, `annotators` and `second_opinion` may each name its columns, or give a value for each row.
    Where there are no texts, `vectors` tell which answers are for the same one.
    """
    if is_table(texts):
        return _from_table(texts, labels, options, annotators, second_opinion)
    for argument in (annotators, second_opinion):
        if isinstance(argument, str):
            raise InputError(
                f"{argument!r} is one name. Pass one for each label, or pass a table that has such a column."
            )
    if labels is None or isinstance(labels, str) or options.text_column or options.label_column or options.id_column:
        raise InputError("Pass a list of texts and one of labels, or a Dataset or DataFrame and the names of columns.")
    data = _from_lists(texts, labels, options, annotators, vectors)
    require_labels(data)
    if second_opinion is None:
        return data
    opinions = plain_values(second_opinion)
    if data.crowd and len(opinions) == len(data.crowd.text_of_row):
        # There is an opinion for each row of the input, and the data now has a row for each text.
        opinions = [opinions[row] for row in data.crowd.shown_rows]
    return with_second_opinion(data, opinions)


def _from_table(
    frame: "pd.DataFrame | Dataset",
    labels: Iterable[object] | None,
    options: ReadingOptions,
    annotators: Iterable[object] | None,
    second_opinion: Iterable[object] | None,
) -> LabelledTexts:
    """Return the rows of a `DataFrame` or `Dataset`. The other arguments name its columns, or give a value a row."""
    table = table_of(frame, wanted=[*options.label_column, labels if isinstance(labels, str) else ""])
    if labels is not None and options.label_column:
        raise InputError("Got both labels and label_column. Pass one of them.")
    table, label_columns = with_columns(table, labels, "label")
    table, annotator_columns = with_columns(table, annotators, "annotator")
    table, opinion_columns = with_columns(table, second_opinion, "second opinion")
    options = replace(
        options,
        label_column=label_columns or options.label_column,
        annotator_column=annotator_columns,
        second_opinion=opinion_columns[0] if opinion_columns else None,
    )
    data = labelled_rows(table, options)
    assert data.origin is not None
    return replace(data, origin=replace(data.origin, is_stored=False))


def _from_lists(
    texts: Iterable[object] | None,
    labels: Iterable[object],
    options: ReadingOptions,
    annotators: Iterable[object] | None,
    vectors: np.ndarray | None,
) -> LabelledTexts:
    """Return rows from a list of texts and one of labels. Several annotators' answers give a row for each text."""
    if not isinstance(labels, Sized):
        # The labels are read twice, which would exhaust an iterator.
        labels = list(labels)
    crowd = _crowd_in(labels, annotators, options)
    if crowd is None:
        cells = plain_values(labels)
        return with_labels(_unlabelled(texts, cells), cells, options, _LABELS)
    found = crowd.labels
    if are_lists(found.answers, options):
        raise InputError(NO_CROWD_OF_LISTS)
    rows = _unlabelled(texts, [None] * crowd.row_count)
    keys = text_keys(rows, vectors) if found.is_long else None
    return gathered(rows, found, each_answer(rows, found.answers, options, _LABELS), keys, _LABELS)


def class_id_order(table: object, data: LabelledTexts) -> list[str]:
    """Return the classes in the order of a `Dataset`'s `ClassLabel`, or nothing if the labels did not come from one."""
    if data.origin is None or isinstance(table, pd.DataFrame):
        return []
    feature = getattr(table, "features", {}).get(data.origin.label_column)
    # A list's feature holds that of its entries.
    entry_feature = getattr(feature, "feature", feature)
    return list(getattr(entry_feature, "names", ()))


def with_columns(table: Table, given: Iterable[object] | None, noun: str) -> tuple[Table, list[str]]:
    """Resolve an argument such as `labels=`, which is `given` as column names or as a value for each row.

    Returns:
        The table, and the names of the columns that are meant. Values that no column holds yet are added as one, which
        is named after the argument.
    """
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
    """Return an unlabelled row for each of the `labels`, with a text, a list of words, or no text at all.

    Lists of words are taken only if some label is a list too.
    """
    if texts is None:
        return LabelledTexts({}, Task(len(labels)))
    if isinstance(texts, str):
        raise InputError(
            "The argument texts is one string. Pass a list of texts. For a file, use the command `hf-lld audit`."
        )
    texts = plain_values(texts)
    if len(texts) != len(labels):
        raise InputError(f"Got {len(texts):,} texts and {len(labels):,} labels. Give one label for each text.")
    nested = [text for text in texts if isinstance(text, list | tuple | dict)]
    if not nested:
        return LabelledTexts({"text": list(map(cell_text, texts))}, Task(len(texts)))
    are_words = not isinstance(nested[0], dict) and all(isinstance(word, str) for word in nested[0])
    if not (are_words and any(isinstance(label, list | tuple) for label in labels)):
        raise InputError(
            "The argument texts holds lists or vectors. Pass one string a row, or vectors as embeddings=, or lists "
            "of words with a list of tags for each."
        )
    return unlabelled_words("tokens", texts, "the list of texts")


class _CrowdInput(NamedTuple):
    """Several annotators' answers from Python, and the number of rows over which they are spread."""

    row_count: int
    labels: CrowdLabels


def _crowd_in(
    labels: Iterable[object], annotators: Iterable[object] | None, options: ReadingOptions
) -> _CrowdInput | None:
    """Return the answers in `labels` if they are several annotators', in any form, and else `None`."""
    names = None if annotators is None else plain_values(annotators)
    if isinstance(labels, pd.DataFrame | Mapping):
        absent = [name for name in names or () if name not in labels]
        if absent:
            raise InputError(
                f"The argument labels has no column {listed(absent)}. Its columns are {listed(labels, 30)}."
            )
        chosen = labels if names is None else names
        return _crowd_in_columns({cell_text(name): labels[name] for name in chosen}, names, options)
    if names is None and isinstance(labels, np.ndarray) and labels.ndim == 2 and pd.isna(labels).any():
        # A matrix with gaps has a column for each annotator. One without any could be tags.
        names = list(range(labels.shape[1]))
    cells = plain_values(labels)
    if names is None:
        return _unnamed_crowd(cells, options)
    return _named_crowd(cells, names, options)


def _unnamed_crowd(cells: list[object], options: ReadingOptions) -> _CrowdInput | None:
    """Return the answers in cells that are each `{annotator: label}`, or each a list of votes, and else `None`."""
    filled = {row: cell for row, cell in enumerate(cells) if cell is not None}
    # Label Studio's `{"choices": [...]}` is one label.
    mappings = {row: cell for row, cell in filled.items() if isinstance(cell, Mapping) and "choices" not in cell}
    if mappings and len(mappings) == len(filled) and not holds_spans(cells):
        answers = [Answer(row, name, label) for row, cell in mappings.items() for name, label in cell.items()]
        return _CrowdInput(len(cells), CrowdLabels(Answers.of(answers)))
    votes = listed_votes(cells, "labels", options, _LABELS)
    return None if votes is None else _CrowdInput(len(cells), CrowdLabels(votes))


def _named_crowd(cells: list[object], names: list[object], options: ReadingOptions) -> _CrowdInput:
    """Return the answers in the cells, whose annotators are given by `names`.

    There is a name for each column of a matrix of labels, a list of names for each row's list, or one for each label.
    """
    is_matrix = all(isinstance(cell, list | tuple) and len(cell) == len(names) for cell in cells)
    if is_matrix and not holds_lists(names):
        columns = zip(*cells, strict=True)
        return _crowd_in_columns(dict(zip(map(cell_text, names), columns, strict=False)), names, options)
    if len(names) != len(cells):
        raise InputError(
            f"Got {len(cells):,} labels and {len(names):,} annotators. Say who gave each label, or pass a row of "
            "labels for each text and a name for each of their columns."
        )
    if holds_lists(names):
        return _CrowdInput(len(cells), CrowdLabels(paired_answers(cells, names, _LABELS)))
    answers = Answers(range(len(cells)), list(map(cell_text, names)), cells)
    return _CrowdInput(len(cells), CrowdLabels(answers, is_long=True))


def _crowd_in_columns(
    columns: Mapping[str, Iterable[object]], names: list[object] | None, options: ReadingOptions
) -> _CrowdInput:
    """Return the answers in a column for each annotator. Unless the user gave their `names`, they must not be tags."""
    table = Table(_LABELS, {name: text_column(plain_values(column)) for name, column in columns.items()})
    are_equally_long = len(set(map(len, table.columns.values()))) == 1
    has_repeated_name = len(columns) < len(names or ())
    if not are_equally_long or has_repeated_name:
        raise InputError("Each annotator needs a name of their own, and a label or None for each text.")
    fields = [LabelField(Field(name)) for name in table.columns]
    if names is None and not are_annotators(table, fields, options):
        raise InputError(
            "The columns of labels may be tags. If they are annotators, name them in annotators=. If they are tags, "
            "pass one table with the texts, and name them in label_column=."
        )
    return _CrowdInput(len(table), CrowdLabels(column_answers(table, fields, options), is_wide=True))
