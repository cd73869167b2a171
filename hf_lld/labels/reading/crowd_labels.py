"""Find several annotators' answers in a table: on several rows, in several columns, or in lists."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from hf_lld.errors import InputError
from hf_lld.io.headers import name_key
from hf_lld.io.tables import Table
from hf_lld.labels.answers import Answer, Answers
from hf_lld.labels.cells import items_of
from hf_lld.labels.classes import marks_no_label
from hf_lld.labels.fields import Field, LabelField, find_field
from hf_lld.labels.kinds.lists import has_several, holds_lists
from hf_lld.labels.kinds.one_hot import are_exclusive
from hf_lld.labels.kinds.span_entries import holds_spans
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.columns import ANNOTATOR_WORDS, require_field
from hf_lld.labels.reading.layout import Layout
from hf_lld.labels.reading.shapes import NO, YES, YES_OR_NO
from hf_lld.labels.reading.tag_columns import folded
from hf_lld.labels.reading.votes import listed_votes
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

NO_CROWD_OF_LISTS = (
    "Annotators are modelled only where an answer is one class, and these are tags or tagged words. "
    "Leave the annotators out, and each row is judged on its own."
)
_TASK_ID_COLUMNS = {"Label Studio": "id", "MTurk": "HITId", "Toloka": "ASSIGNMENT:task_id"}
# Columns of yes and no are annotators, and not tags, if this share of their cells are gaps.
_MANY_GAPS = 0.1
# They are also annotators if most pairs are this correlated, and none says yes this many times as often as another.
_ALIKE_CORRELATION = 0.2
_ALIKE_RATIO = 2.5
# Up to this share of the cells may be typos among the yes and no of tags, and is not taken for further classes.
_MOST_TYPOS = 0.01
_FEWEST_ROWS = 20
_ROWS_TO_TELL = 5_000


@dataclass(frozen=True)
class CrowdLabels:
    """The answers of several annotators in a table.

    Attributes:
        answers: Who said what on which row.
        labels: The field that holds one a row or records of them, if one does.
        is_long: Whether a row is one answer, so that rows must be matched by their id or text.
        task_ids: An export's own ids, which tell copies of a text apart.
        is_wide: Whether each annotator is a column.
    """

    answers: Answers
    labels: LabelField | None = None
    is_long: bool = False
    task_ids: Field | None = None
    is_wide: bool = False


def crowd_labels(
    table: Table, layout: Layout, fields: Sequence[LabelField], options: ReadingOptions
) -> CrowdLabels | None:
    """Return the answers in the label `fields` if several annotators gave them, and else `None`.

    The options may say so, or an annotation tool's export, or the look of the columns or lists.
    """
    has_column_of_names = len(set(options.annotator_column)) == 1
    if len(fields) > 1:
        if has_column_of_names:
            raise InputError(NO_CROWD_OF_LISTS)
        if options.annotator_column or are_annotators(table, fields, options):
            return CrowdLabels(column_answers(table, fields, options), is_wide=True)
        return None
    [labels] = fields
    if has_column_of_names:
        return _by_named_annotators(table, layout, labels, options.annotator_column[0])
    if not layout.tool:
        votes = listed_votes(labels.field.values(table), labels.name, options, table.source)
        return None if votes is None else CrowdLabels(votes)
    answers = labels.answers(table)
    if are_lists(answers, options) or len(set(answers.annotator) - {""}) < 2:
        return None
    return CrowdLabels(answers, labels, is_long=labels.holds_labels, task_ids=_task_ids(table, layout))


def _by_named_annotators(table: Table, layout: Layout, labels: LabelField, annotator_column: str) -> CrowdLabels:
    """Return the answers in `labels`, with the annotator, or list of annotators, that a column names on each row."""
    if labels.holds_labels:
        annotator = require_field(table, annotator_column, "annotator")
        if annotator == labels.field:
            raise InputError(
                f"{labels.name!r} holds the labels. --annotator-column names the column that says who gave them; for "
                "a column of labels from each annotator, repeat it."
            )
        if holds_lists(annotator.sample(table)):
            return CrowdLabels(paired_answers(labels.field.values(table), annotator.values(table), table.source))
        labels = replace(labels, annotator=annotator)
    else:
        logger.warning(f"{table.source} says with each answer who gave it, so --annotator-column is not needed.")
    return CrowdLabels(labels.answers(table), labels, is_long=labels.holds_labels, task_ids=_task_ids(table, layout))


def _task_ids(table: Table, layout: Layout) -> Field | None:
    """Return the field in which the annotation tool numbers its tasks, if it has one."""
    if layout.tool not in _TASK_ID_COLUMNS:
        return None
    return find_field(table, _TASK_ID_COLUMNS[layout.tool])


def are_lists(answers: Answers, options: ReadingOptions) -> bool:
    """Return whether the answers are tags or spans, and not one class each."""
    return bool(options.label_separator) or has_several(answers.label) or holds_spans(answers.label)


def column_answers(table: Table, fields: Sequence[LabelField], options: ReadingOptions) -> Answers:
    """Return the answers in a table that has a field for each annotator, who goes by the field's name.

    A cell such as a blank, `-` or `NA` is no answer, unless `--classes` names it. -1 is judged later, with the labels.
    """
    answers = []
    written_gaps = Counter[str]()
    for labels in fields:
        texts = labels.field.texts(table)
        gaps = {text for text in set(texts) if _is_gap(text) and text.strip() not in ("-1", *options.classes)}
        written_gaps.update(text for text in texts if text in gaps and text.strip())
        in_field = labels.answers(table)
        for row, label in zip(in_field.row, in_field.label, strict=True):
            if texts[row] not in gaps:
                answers.append(Answer(row, labels.name, label))
    if written_gaps:
        amount = counted(written_gaps.total(), "cell")
        logger.warning(f"Read {listed(written_gaps)} as a missing answer, in {amount} of {table.source}.")
    return Answers.of(sorted(answers, key=lambda answer: answer.row))


def _is_gap(cell: str) -> bool:
    """Return whether a cell in an annotator's column is a dash or a usual way to write a missing value."""
    return marks_no_label(cell) or cell.strip() == "-"


def are_annotators(table: Table, fields: Sequence[LabelField], options: ReadingOptions) -> bool:
    """Return whether several label columns are annotators, and not a column of yes and no for each tag.

    Where only their statistics can tell, a notice says which they were taken for.
    """
    names = [labels.name for labels in fields]
    if options.classes:
        # The names of tags' columns would be among the classes.
        return set(options.classes).isdisjoint(names)
    columns = [labels.field.texts(table) for labels in fields]
    counts = Counter(chain.from_iterable(columns))
    answered = [cell for cell in counts if not _is_gap(cell)]
    other_answers = sum(counts[cell] for cell in answered if folded(cell) not in YES_OR_NO)
    if other_answers > _MOST_TYPOS * sum(counts[cell] for cell in answered):
        return True
    if not any(folded(cell) in NO for cell in answered):
        return False
    if all(re.search(ANNOTATOR_WORDS, name_key(name)) for name in names):
        return True
    matrix = _zeros_and_ones(columns, answered)
    if matrix.notna().all(axis=None) and are_exclusive([np.flatnonzero(row).tolist() for row in matrix.to_numpy()]):
        return False
    if _vary_like_annotators(matrix):
        logger.warning(
            f"Reading {listed(names, 5)} as annotators. If they are tags, also list their names with --classes."
        )
        return True
    logger.warning(f"Reading {listed(names, 5)} as tags. If they are annotators, use --annotator-column for each.")
    return False


def _zeros_and_ones(columns: Sequence[list[str]], distinct_cells: Sequence[str]) -> pd.DataFrame:
    """Return some evenly spaced rows of the columns, with 1 for yes, 0 for no, and NaN for anything else.

    Rows that say neither in any column are left out.
    """
    number_of = {cell: 1 for cell in distinct_cells if folded(cell) in YES}
    number_of |= {cell: 0 for cell in distinct_cells if folded(cell) in NO}
    step = max(1, len(columns[0]) // _ROWS_TO_TELL)
    numbers = [[number_of.get(cell) for cell in column[::step]] for column in columns]
    return pd.DataFrame(numbers, dtype=float).T.dropna(how="all")


def _vary_like_annotators(matrix: pd.DataFrame) -> bool:
    """Return whether columns of 0, 1 and NaN have enough rows, and either agree with each other or have many gaps."""
    if len(matrix) < _FEWEST_ROWS:
        return False
    each_pair = np.triu_indices(len(matrix.columns), 1)
    correlation = pd.Series(matrix.corr().to_numpy()[each_pair]).dropna().median()
    shares_of_ones = matrix.mean()
    are_alike = correlation >= _ALIKE_CORRELATION and shares_of_ones.max() <= _ALIKE_RATIO * shares_of_ones.min()
    share_of_gaps = matrix.isna().to_numpy().mean()
    return bool(are_alike or share_of_gaps >= _MANY_GAPS)


def paired_answers(labels: Sequence[object], annotators: Sequence[object], source: str) -> Answers:
    """Return the answers from each row's list of labels, and its equally long list of who gave them."""
    answers = []
    for row, (label_cell, annotator_cell) in enumerate(zip(labels, annotators, strict=True)):
        row_labels = _as_list(label_cell)
        names = _as_list(annotator_cell)
        if len(row_labels) != len(names):
            raise InputError(
                f"Row {row} of {source} has {len(row_labels)} labels and {len(names)} annotators. "
                "Name one for each label."
            )
        answers += [Answer(row, name, label) for name, label in zip(names, row_labels, strict=True)]
    return Answers.of(answers)


def _as_list(cell: object) -> list[object]:
    """Return the items of a cell's list. A single value is a list of one, and an empty cell is an empty list."""
    items = items_of(cell)
    if items is not None:
        return items
    return [] if cell in (None, "") else [cell]
