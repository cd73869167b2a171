"""Read texts and labels from a table. They are the way into this package for files."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.headers import name_key
from hf_lld.io.storage import PathLike
from hf_lld.io.tables import Table, read_table
from hf_lld.labels.answers import Answers
from hf_lld.labels.cells import items_of
from hf_lld.labels.classes import marks_no_label, named_classes
from hf_lld.labels.fields import Field, LabelField, find_field
from hf_lld.labels.kinds.lists import has_several, single_labels
from hf_lld.labels.kinds.one_hot import are_exclusive
from hf_lld.labels.kinds.span_entries import holds_spans
from hf_lld.labels.kinds.tags import TagTask
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.choosing_fields import ChosenFields, choose_fields
from hf_lld.labels.reading.columns import ANNOTATOR_WORDS, find_words, require_field
from hf_lld.labels.reading.crowd_labels import NO_CROWD_OF_LISTS, CrowdLabels
from hf_lld.labels.reading.crowd_rows import table_of_texts
from hf_lld.labels.reading.exports import with_tasks_merged
from hf_lld.labels.reading.label_cells import each_answer, report_set_aside, with_labels
from hf_lld.labels.reading.no_labels import empty_label_column, with_empty_labels
from hf_lld.labels.reading.tag_columns import TagColumns
from hf_lld.labels.reading.tags import with_tags
from hf_lld.labels.reading.words import unlabelled_words
from hf_lld.labels.reviews.files import Reviewed, with_reviews
from hf_lld.labels.reviews.marked import marked_reviews
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts, Origin
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 1_000_000
_ANNOTATOR_COLUMN = re.compile(f"_?({ANNOTATOR_WORDS})s?_?(id|name)?")


def read_labelled(source: PathLike, options: ReadingOptions, reviewed: Reviewed | None = None) -> LabelledTexts:
    """Read data to audit or to train on from a file, a folder or the Hub, and add any reviews."""
    table = read_table(source, encoding=options.encoding)
    return with_reviews(labelled_rows(table, options), reviewed)


def read_rows(
    source: PathLike, options: ReadingOptions | None = None, *, split: str = "train", need_labels: bool = True
) -> LabelledTexts:
    """Read the rows of a file, a folder or a Hub dataset, without asking that their labels can be learned from."""
    options = options or ReadingOptions()
    return table_rows(read_table(source, encoding=options.encoding, split=split), options, need_labels)


def labelled_rows(table: Table, options: ReadingOptions) -> LabelledTexts:
    """Return a table's rows to audit or to train on, and refuse labels that cannot be learned from.

    The rows have any ids and second opinion that the options name, and know which of them `clean` marked as reviewed.
    """
    ids = None if options.id_column is None else require_field(table, options.id_column, "id")
    opinions = require_field(table, options.second_opinion, "second opinion") if options.second_opinion else None
    empty_column = empty_label_column(table, options)
    if empty_column is None:
        data = table_rows(table, options, need_labels=True)
        require_labels(data)
    else:
        data = with_empty_labels(table_rows(table, options, need_labels=False, kind=Task), empty_column, options)
    assert data.origin is not None
    origin = replace(data.origin, marked_reviews=marked_reviews(data, table))
    data = replace(data, origin=origin)
    # With several annotators, the origin's table has a row for each text, and lacks the columns of single answers.
    if opinions is not None:
        if opinions.name == origin.label_column or not find_field(origin.table, opinions.name):
            raise InputError(
                f"The second opinion {opinions.name!r} needs a column of its own, with one answer for each text."
            )
        data = with_second_opinion(data, opinions.values(origin.table))
    if ids is not None:
        if not find_field(origin.table, ids.name):
            raise InputError(
                f"The column {ids.name!r} cannot hold the ids, because {table.source} has several rows for each text, "
                "and merging them removes that column. Name a column with one id for each text, or leave --id-column "
                "out."
            )
        data = replace(data, ids=_checked_ids(origin.table, ids), id_column=ids.name)
    return data


def with_second_opinion(data: LabelledTexts, cells: Sequence[object], id_order: Sequence[str] = ()) -> LabelledTexts:
    """Return the rows with the class that each cell names as their second opinion, or `None` if it names none.

    `id_order` has the classes for which the numbers 0, 1, 2 and so on may stand.
    """
    data.task.require_one_class_a_text("A second opinion")
    if len(cells) != len(data):
        raise InputError(f"Got {len(data):,} rows and {len(cells):,} second opinions. Give one, or None, for each.")
    answers = [cell_text(cell).strip() for cell in single_labels(cells, "the second opinion")]
    class_of = {str(position): name for position, name in enumerate(id_order)} | named_classes(answers, data.classes)
    unknown = [answer for answer in answers if answer not in class_of and not marks_no_label(answer)]
    examples = listed(dict.fromkeys(unknown), 5)
    if class_of.keys().isdisjoint(answers):
        found = f"its answers are {examples}" if unknown else "it is blank"
        raise InputError(f"The second opinion names none of the classes {listed(data.classes)}: {found}.")
    if unknown:
        logger.warning(f"Set aside {counted(len(unknown), 'second opinion')} that named no single class: {examples}.")
    return replace(data, second_opinion=[class_of.get(answer) for answer in answers])


def require_labels(data: LabelledTexts) -> None:
    """Refuse labels that cannot be learned from."""
    data.task.require_learnable(data.annotations, data.classes)


def table_rows(
    table: Table, options: ReadingOptions, need_labels: bool, kind: type[Task] | None = None
) -> LabelledTexts:
    """Return a table's texts and labels, even if those have one class only. Several annotators give a row a text.

    Args:
        table: What was read.
        options: What the user said of it.
        need_labels: Whether labels are read. If not, every row is unlabelled.
        kind: The kind of task, for rows that must be like a model's training rows.
    """
    if need_labels and not options.label_column:
        table = with_tasks_merged(table)
    data, chosen = _unlabelled_rows(table, options, need_labels, kind)
    _check_texts(data, table.source)
    labels = chosen.labels
    if isinstance(labels, CrowdLabels):
        data = replace(data, origin=Origin(table, None, options))
        return table_of_texts(data, labels, each_answer(data, labels.answers, options, table.source))
    data = replace(data, origin=Origin(table, labels, options))
    if labels is None:
        return data
    data = _with_labels_from(labels, chosen.labelled_table, data, options, kind)
    if not len(data.annotations.item):
        raise InputError(
            f"No row of {table.source} has a label in the column {labels.name!r}. "
            f"Label some rows, or choose among {listed(table.columns)} with --label-column."
        )
    if kind not in (None, type(data.task)):
        raise InputError(
            f"{table.source} has another kind of label than the training rows. Choose its labels with --label-column."
        )
    return data


def _unlabelled_rows(
    table: Table, options: ReadingOptions, need_labels: bool, kind: type[Task] | None
) -> tuple[LabelledTexts, ChosenFields]:
    """Return a table's texts or lists of words as unlabelled rows, and the fields chosen for texts and labels."""
    words_and_tags = find_words(table, options, need_labels) if kind in (None, WordTask) else None
    if words_and_tags is not None:
        if options.annotator_column and need_labels:
            raise InputError(NO_CROWD_OF_LISTS)
        words, tags = words_and_tags
        return unlabelled_words(words.name, words.values(table), table.source), ChosenFields([words], tags, table)
    chosen = choose_fields(table, options, need_labels)
    # The columns are copied, so that they are plain lists and changing them leaves the table as it was read.
    columns = {field.name: list(field.texts(table)) for field in chosen.texts}
    return LabelledTexts(columns, Task(len(table))), chosen


def _with_labels_from(
    labels: LabelField, table: Table, data: LabelledTexts, options: ReadingOptions, kind: type[Task] | None
) -> LabelledTexts:
    """Return the unlabelled rows of `data` with the one answer that each has in the table's field of `labels`."""
    answers = labels.answers(table)
    report_set_aside(answers, table.source)
    cells = answers.by_row(table)
    if holds_spans(cells):
        cells = _with_empty_lists(cells, answers, has_verdicts=labels.verdict is not None)
    if labels.annotator is None or len(set(answers.annotator)) > 1:
        _suggest_annotator_column(table, data.texts, cells)
    # Columns of 0 and 1, such as spaCy's `cats`, may also hold classes that exclude each other.
    if isinstance(labels, TagColumns) and (kind is TagTask or not are_exclusive(list(map(items_of, cells)))):
        return with_tags(data, cells, options, table.source, labels.tags)
    return with_labels(data, cells, options, table.source, kind)


def _with_empty_lists(cells: Sequence[object], answers: Answers, has_verdicts: bool) -> list[object]:
    """Put an empty list of spans in each blank cell whose row was answered, as an annotator's name or a verdict shows.

    A tool writes nothing for an answer that marks no entity.
    """
    filled = list(cells)
    for row, annotator in zip(answers.row, answers.annotator, strict=True):
        if (annotator or has_verdicts) and not cell_text(filled[row]):
            filled[row] = []
    return filled


def _check_texts(data: LabelledTexts, source: str) -> None:
    """Refuse a text that is too long and a column without any text, and name the rows whose text is blank."""
    for row, text in enumerate(data.texts):
        if len(text) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"Row {row} of {source} has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. "
                "Shorten or split that text."
            )
    for name, column in data.columns.items():
        if not any(map(str.strip, column)):
            raise InputError(f"The column {name!r} of {source} holds no text. Choose another with --text-column.")
    empty = [row for row, text in enumerate(data.texts) if not text or text.isspace()]
    if empty:
        logger.warning(f"{source} has {counted(len(empty), 'row')} without text: {listed(empty, 5)} (counted from 0).")


def _checked_ids(table: Table, field: Field) -> list[str]:
    """Return each row's id from a field, and refuse one that is blank or that several rows have."""
    ids = [text.strip() for text in field.texts(table)]
    for id_, count in Counter(ids).items():
        if count > 1 or not id_:
            rows = [row for row, other in enumerate(ids) if other == id_]
            problem = f"the id {listed([id_])}" if id_ else "no id"
            raise InputError(
                f"{table.source} has {problem} in {field.name!r} on row {listed(rows, 5)} (counted from 0). "
                "Give each row an id of its own, or leave --id-column out."
            )
    return ids


def _suggest_annotator_column(table: Table, texts: Sequence[str], labels: Sequence[object]) -> None:
    """Warn if the table seems to have a row for each answer: texts repeat, and a column names several annotators."""
    columns = [name for name in table.columns if _ANNOTATOR_COLUMN.fullmatch(name_key(name))]
    if not columns:
        return
    annotator_count = len(set(table.columns[columns[0]]))
    text_count = len(set(texts))
    if annotator_count > 1 and text_count < len(texts):
        advice = "" if has_several(labels) else f" To weigh the annotators, pass --annotator-column {columns[0]}."
        logger.warning(
            f"{table.source} has {counted(len(texts), 'row')} by {annotator_count:,} annotators on "
            f"{counted(text_count, 'text')}, and each row is judged on its own.{advice}"
        )
