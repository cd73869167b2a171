"""Labels in several columns or on several rows: annotators' answers, or a column of 0 and 1 for each tag."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, compress

import numpy as np
import pandas as pd

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.headers import name_key
from hf_lld.io.tables import Table
from hf_lld.labels.classes import marks_no_label
from hf_lld.labels.fields import Answers, Field, LabelField, Record, find_field
from hf_lld.labels.kinds.lists import has_several, holds_lists, items_of
from hf_lld.labels.kinds.one_hot import are_exclusive
from hf_lld.labels.kinds.spans import holds_spans
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.columns import PERSON, require_field
from hf_lld.labels.reading.exports import Layout
from hf_lld.labels.reading.shapes import TICKS
from hf_lld.labels.reading.votes import abstains, voters_in
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

_TASK_IDS = {"Label Studio": "id", "MTurk": "HITId", "Toloka": "ASSIGNMENT:task_id"}
# Columns of 0 and 1 are annotators and not tags if this share of their cells are gaps, or if most are this correlated
# and none has this many times as many ones as another.
MANY_GAPS, ALIKE_CORRELATION, ALIKE_SHARES = 0.1, 0.2, 2.5
# Up to this share of other cells may be slips among the ticks of tags, and is not taken for further classes.
TYPOS = 0.01
_FEWEST_ROWS, _ROWS_TO_TELL = 20, 5_000
NO_CROWD_OF_LISTS = (
    "Annotators are modelled only where an answer is one class, and these are tags or tagged words. "
    "Leave the annotators out, and each row is judged on its own."
)
_HIDDEN = ("-1", "-1.0", "-100")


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
    """The answers in the label `fields`, if the options or an annotation tool say that several annotators gave them."""
    is_named, labels = len(set(options.annotator_column)) == 1, fields[0]
    if len(fields) > 1:
        if is_named:
            raise InputError(NO_CROWD_OF_LISTS)
        is_crowd = options.annotator_column or are_annotators(table, fields, options)
        return CrowdLabels(column_answers(table, fields, options), is_wide=True) if is_crowd else None
    if not (is_named or layout.tool):
        return listed_votes(labels.field.values(table), labels.name, options, table.source)
    if is_named and not labels.holds_labels:
        logger.warning(f"{table.source} says with each answer who gave it, so --annotator-column is not needed.")
    elif is_named:
        if (annotator := require_field(table, options.annotator_column[0], "annotator")) == labels.field:
            raise InputError(
                f"{labels.name!r} holds the labels. --annotator-column names the column that says who gave them; for "
                "a column of labels from each annotator, repeat it."
            )
        if holds_lists(annotator.sample(table)):
            return CrowdLabels(paired_answers(labels.field.values(table), annotator.values(table), table.source))
        labels = replace(labels, annotator=annotator)
    answers = labels.answers(table)
    if not is_named and (are_lists(answers, options) or len(set(answers.annotator) - {""}) < 2):
        return None
    task_ids = find_field(table, _TASK_IDS[layout.tool]) if layout.tool in _TASK_IDS else None
    return CrowdLabels(answers, labels, labels.holds_labels, task_ids)


def listed_votes(cells: Sequence[object], name: str, options: ReadingOptions, source: str) -> CrowdLabels | None:
    """The answers in lists that have a place for each rule, if the cells are such lists. `name` is their column's."""
    voters = voters_in(cells)
    if not voters or options.label_separator:
        return None
    counts_minus_one = options.minus_one_is_label or "-1" in options.classes
    gaps = "null" if counts_minus_one else "-1 or null"
    logger.warning(
        f"Reading the lists in {name!r} as the votes of {voters} rules or annotators, where {gaps} is no vote. "
        "If they are tags, write only those that apply."
    )
    found = []
    for row, cell in enumerate(cells):
        votes = items_of(cell) or []
        if len(votes) != voters and cell_text(cell).strip():
            raise InputError(
                f"Row {row} of {source} has {listed([cell_text(cell)])}. Give it a list of {voters} votes."
            )
        for at, vote in enumerate(votes):
            if not abstains(vote) or (counts_minus_one and cell_text(vote).strip()):
                found.append((row, f"{name}.{at}", vote, None))
    return CrowdLabels(Answers.of(found))


def are_lists(answers: Answers, options: ReadingOptions) -> bool:
    return bool(options.label_separator) or has_several(answers.label) or holds_spans(answers.label)


def without_absent_annotators(options: ReadingOptions, table: Table) -> ReadingOptions:
    """The options for a test set, which seldom comes from the annotators of the training rows."""
    if all(find_field(table, name) for name in (*options.label_column, *options.annotator_column)):
        return options
    present = [name for name in options.label_column if find_field(table, name)]
    is_crowd = options.annotator_column or (len(options.label_column) > 1 and len(present) < 2)
    return replace(options, label_column=present, annotator_column=()) if is_crowd else options


def column_answers(table: Table, fields: Sequence[LabelField], options: ReadingOptions) -> Answers:
    """The answers in a field for each annotator."""
    found, gaps = [], Counter[str]()
    for labels in fields:
        texts, own = labels.field.texts(table), labels.answers(table)
        marks = {text for text in set(texts) if _is_gap(text) and text.strip() not in ("-1", *options.classes)}
        gaps.update(text for text in texts if text in marks and text.strip())
        pairs = zip(own.row, own.label, strict=True)
        found += [(row, labels.name, label, None) for row, label in pairs if texts[row] not in marks]
    if gaps:
        logger.warning(f"Took {listed(gaps)} for no answer, in {counted(gaps.total(), 'cell')} of {table.source}.")
    return Answers.of(sorted(found, key=lambda answer: answer[0]))


def _is_gap(cell: str) -> bool:
    return marks_no_label(cell) or cell.strip() == "-"


def are_annotators(table: Table, fields: Sequence[LabelField], options: ReadingOptions) -> bool:
    """Whether several label columns are annotators. Those of 0 and 1 or the like may be tags instead."""
    names, columns = [labels.name for labels in fields], [labels.field.texts(table) for labels in fields]
    if options.classes:
        return not set(options.classes) & set(names)
    counts = Counter(chain.from_iterable(columns))
    ticks = {cell: TICKS.get(_key(cell)) for cell in counts if not _is_gap(cell)}
    others = sum(counts[cell] for cell, tick in ticks.items() if tick is None)
    if others > TYPOS * sum(map(counts.__getitem__, ticks)):
        return True
    if 0 not in ticks.values():
        return False
    if all(re.search(PERSON, name_key(name)) for name in names):
        return True
    step = max(1, len(table) // _ROWS_TO_TELL)
    marks = pd.DataFrame([list(map(ticks.get, column[::step])) for column in columns], dtype=float).T.dropna(how="all")
    if marks.notna().all(axis=None) and are_exclusive([np.flatnonzero(row).tolist() for row in marks.to_numpy()]):
        return False
    correlation = pd.Series(marks.corr().to_numpy()[np.triu_indices(len(names), 1)]).dropna().median()
    are_alike = correlation >= ALIKE_CORRELATION and marks.mean().max() <= ALIKE_SHARES * marks.mean().min()
    if is_crowd := len(marks) >= _FEWEST_ROWS and bool(are_alike or marks.isna().to_numpy().mean() >= MANY_GAPS):
        logger.warning(f"Reading {listed(names, 5)} as annotators. If they are tags, name them after --classes too.")
    else:
        logger.warning(f"Reading {listed(names, 5)} as tags. If they are annotators, use --annotator-column for each.")
    return is_crowd


def paired_answers(labels: Sequence[object], annotators: Sequence[object], source: str) -> Answers:
    """From each row's list of labels, and its list of who gave them."""
    found: list[tuple[int, object, object, None]] = []
    for row, cells in enumerate(zip(labels, annotators, strict=True)):
        said, names = ([cell] * bool(cell) if (items := items_of(cell)) is None else items for cell in cells)
        if len(said) != len(names):
            raise InputError(
                f"Row {row} of {source} has {len(said)} labels and {len(names)} annotators. Name one for each label."
            )
        found += [(row, name, label, None) for name, label in zip(names, said, strict=True)]
    return Answers.of(found)


@dataclass(frozen=True, kw_only=True)
class TagColumns(LabelField):
    """A row's answer is the list of the names of its marked columns.

    Attributes:
        fields: A field for each tag.
        tags: Their names.
        forms: For each, how it writes that the tag does not apply, and that it does.
    """

    holds_labels = False

    fields: tuple[Field, ...]
    tags: tuple[str, ...]
    forms: tuple[tuple[object, object], ...]

    @classmethod
    def of(cls, table: Table, fields: list[Field], tags: Sequence[str]) -> "TagColumns":
        columns = [_examples(field, table) for field in fields]
        anywhere = {is_present: form for column in columns for is_present, form in column.items()}
        blank = None if isinstance(anywhere.get(True), int | float) else ""
        anywhere = {False: blank, True: 1} | anywhere
        forms = tuple((own.get(False, anywhere[False]), own.get(True, anywhere[True])) for own in columns)
        return cls(fields[0], fields=tuple(fields), tags=tuple(tags), forms=forms)

    def answers(self, table: Table) -> Answers:
        # Where only the marks are written, a row of blanks has no tag. Where zeros are too, it has no label.
        writes_absence = any(_key(absent) for absent, _ in self.forms)
        tags, labels = self.tags, []
        key = cache(_key)
        for cells in zip(*(map(key, field.texts(table)) for field in self.fields), strict=True):
            is_unlabelled = not set(cells).isdisjoint(_HIDDEN) or (writes_absence and not any(cells))
            labels.append(None if is_unlabelled else list(compress(tags, map(TICKS.get, cells))))
        return Answers(range(len(table)), [""] * len(table), labels)

    def corrected(self, record: Record, label: object) -> Record:
        assert isinstance(label, list)
        if new := [tag for tag in label if tag not in self.tags]:
            raise InputError(f"The reviews add {listed(new)}. Add a column for it, and name it with --label-column.")
        cells: dict[str, object] = {}
        for field, tag, forms in zip(self.fields, self.tags, self.forms, strict=True):
            cell = cells.get(field.column, record[field.column])
            if _key(field.inside(cell)) != _key(form := forms[tag in label]):
                cells[field.column] = field.replaced(cell, form)
        return cells


def _key(cell: object) -> str:
    return cell_text(cell).strip().casefold()


def _examples(field: Field, table: Table) -> dict[bool, object]:
    """A cell of the field that marks its tag, and one that says no, as far as it has them."""
    texts, examples = field.texts(table), {}
    for text, value in dict(zip(texts, field.values(table), strict=True)).items():
        if (key := _key(text)) in ("", *_HIDDEN):
            continue
        if key not in TICKS:
            raise InputError(
                f"Row {texts.index(text)} of {table.source} has {listed([text])} in {field.name!r}. Several "
                "--label-column flags name a column for each tag, which holds 0 or 1. For classes, name one column."
            )
        examples[bool(TICKS[key])] = value
    return examples
