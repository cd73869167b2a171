"""Texts and labels from a table."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.headers import name_key
from hf_lld.io.storage import PathLike
from hf_lld.io.tables import Table, read_table
from hf_lld.labels.classes import (
    checked_classes,
    class_names,
    class_order,
    label_ids,
    marks_no_label,
    named_classes,
    report_stray_labels,
    require_classes,
)
from hf_lld.labels.fields import Answers, Field, LabelField, find_field
from hf_lld.labels.kinds.lists import ListTask, check_joined_labels, has_several, items_of, single_labels
from hf_lld.labels.kinds.one_hot import OneHot, are_exclusive
from hf_lld.labels.kinds.spans import holds_spans
from hf_lld.labels.kinds.tags import TagTask, tagged_texts
from hf_lld.labels.kinds.words import WordTask, spanned_words, tagged_words, unlabelled_words, words_to_tag
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.columns import (
    FLAGS,
    PERSON,
    find_labels,
    find_texts,
    find_words,
    labels_inside,
    named_labels,
    require_field,
)
from hf_lld.labels.reading.crowd_rows import table_of_texts
from hf_lld.labels.reading.exports import layout_of, with_tasks_merged
from hf_lld.labels.reading.label_columns import NO_CROWD_OF_LISTS, CrowdLabels, TagColumns, are_lists, crowd_labels
from hf_lld.labels.reading.shapes import require_plain_labels, without_totals
from hf_lld.labels.reviews.files import Reviewed, with_reviews
from hf_lld.labels.reviews.marked import marked_reviews
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts, Origin
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 1_000_000


def read_labelled(source: PathLike, options: ReadingOptions, reviewed: Reviewed | None = None) -> LabelledTexts:
    """Read data to audit or to train on."""
    return with_reviews(labelled_rows(read_table(source, encoding=options.encoding), options), reviewed)


def read_rows(
    source: PathLike, options: ReadingOptions | None = None, *, split: str = "train", need_labels: bool = True
) -> LabelledTexts:
    """The `table_rows` of anything that `read_table` reads: rows to test on or to predict."""
    options = options or ReadingOptions()
    return table_rows(read_table(source, encoding=options.encoding, split=split), options, need_labels)


def labelled_rows(table: Table, options: ReadingOptions) -> LabelledTexts:
    """The rows of a table whose labels must be classes, with their ids if the options name any."""
    ids = None if options.id_column is None else require_field(table, options.id_column, "id")
    opinions = options.second_opinion and require_field(table, options.second_opinion, "second opinion")
    data = table_rows(table, options, need_labels=True)
    require_labels(data)
    assert data.origin is not None
    origin = replace(data.origin, marked_reviews=marked_reviews(data, table))
    data = replace(data, origin=origin)
    table = origin.table
    if opinions:
        if opinions.name == origin.label_column or not find_field(table, opinions.name):
            raise InputError(f"The second opinion {opinions.name!r} needs a column of its own, with one answer a text.")
        data = with_second_opinion(data, opinions.values(table))
    return data if ids is None else replace(data, ids=_checked_ids(table, ids), id_column=ids.name)


def with_second_opinion(data: LabelledTexts, cells: Sequence[object], id_order: Sequence[str] = ()) -> LabelledTexts:
    """With the class that each cell names, if any. `id_order` has the classes that numbers may stand for."""
    if data.task.marks_name:
        raise InputError(f"A second opinion is for one class a text, and these rows have {data.task.marks_name}.")
    if len(cells) != len(data):
        raise InputError(f"Got {len(data):,} rows and {len(cells):,} second opinions. Give one, or None, for each.")
    answers = [cell_text(cell).strip() for cell in single_labels(cells, "the second opinion")]
    names = {str(position): name for position, name in enumerate(id_order)} | named_classes(answers, data.classes)
    others = [answer for answer in answers if answer not in names and not marks_no_label(answer)]
    if not names.keys() & answers:
        found = f"its answers are {listed(dict.fromkeys(others), 5)}" if others else "it is blank"
        raise InputError(f"The second opinion names none of the classes {listed(data.classes)}: {found}.")
    if others:
        examples = listed(dict.fromkeys(others), 5)
        logger.warning(f"Set aside {counted(len(others), 'second opinion')} that named no single class: {examples}.")
    return replace(data, second_opinion=[names.get(answer) for answer in answers])


def require_labels(data: LabelledTexts) -> None:
    """Refuse labels that cannot be learned from."""
    if not isinstance(data.task, ListTask):
        require_classes(data.classes[label] for label in data.annotations.label.tolist())
    elif not len(data.task.marks(data.given).kind):
        raise InputError(f"No row has any {data.task.marks_name}. Label some, or choose a column with --label-column.")


def with_labels(
    data: LabelledTexts, cells: Sequence[object], options: ReadingOptions, source: str, kind: type[Task] | None = None
) -> LabelledTexts:
    """Unlabelled rows, with a label from each cell. Unless the `kind` of task is given, the rows and cells show it."""
    if options.classes:
        data = replace(data, allowed_classes=checked_classes(options.classes))
    if holds_spans(cells):
        return spanned_words(data, cells, options, source)
    if task := data.task if isinstance(data.task, WordTask) else words_to_tag(data.texts, cells):
        return tagged_words(replace(data, task=task), cells, options, source)
    if kind is WordTask:
        raise InputError(f"{source} needs lists of words in 'tokens' with a tag for each, or texts with spans.")
    require_plain_labels(cells, options, source, (data.origin and data.origin.label_column) or "COLUMN")
    may_be_classes = kind is not TagTask and not options.label_separator
    one_hot = OneHot.of(cells, options.classes, source) if may_be_classes else None
    if one_hot:
        data = replace(data, one_hot=one_hot)
        typed = list(cells)
        labels = [one_hot.name_in(cell) or "" for cell in cells]
    elif kind is TagTask or (kind is None and (options.label_separator or has_several(cells))):
        return tagged_texts(data, cells, options, source)
    else:
        typed = single_labels(cells, source)
        labels = list(map(cell_text, typed))
    if data.origin is not None:
        labels = _without_remarks(labels, data.texts, source)
        if not any(map(str.strip, labels)):
            return data
    names = class_names(labels, options)
    if not options.classes:
        report_stray_labels(names)
        check_joined_labels(class_order(names))
    classes = class_order(names)
    return data.with_labels(classes, label_ids(names, classes), typed)


def table_rows(
    table: Table, options: ReadingOptions, need_labels: bool, kind: type[Task] | None = None
) -> LabelledTexts:
    """The rows of a table, whatever their labels.

    Args:
        table: What was read.
        options: What the user said of it.
        need_labels: Whether labels are read. If not, every row is unlabelled.
        kind: The kind of task, for rows that must be like a model's training rows.
    """
    label_field: LabelField | CrowdLabels | None
    answered = table = with_tasks_merged(table) if need_labels and not options.label_column else table
    if kind in (None, WordTask) and (found := find_words(table, options, need_labels)):
        if options.annotator_column and need_labels:
            raise InputError(NO_CROWD_OF_LISTS)
        words, label_field = found
        data = unlabelled_words(words.name, words.values(table), table.source)
    else:
        text_fields, label_field, answered = _fields(table, options, need_labels)
        # Copies, so that the lists are plain and changing them leaves the table as it was read.
        columns = {field.name: list(field.texts(table)) for field in text_fields}
        data = LabelledTexts(columns, Task(len(table)))
    _check_texts(data, table.source)
    if isinstance(label_field, CrowdLabels):
        data = replace(data, origin=Origin(table, None, options))
        return table_of_texts(data, label_field, each_answer(data, label_field.answers, options, table.source))
    data = replace(data, origin=Origin(table, label_field, options))
    if label_field is None:
        return data
    answers = label_field.answers(answered)
    _report_set_aside(answers, table.source)
    cells = answers.by_row(table)
    if holds_spans(cells):
        # A tool writes nothing for an answer that marks no entity.
        for row, name in zip(answers.row, answers.annotator, strict=True):
            cells[row] = [] if (name or label_field.verdict) and not cell_text(cells[row]) else cells[row]
    if label_field.annotator is None or len(set(answers.annotator)) > 1:
        _suggest_annotator_column(table, data.texts, cells)
    # Columns of 0 and 1, such as spaCy's `cats`, may also hold classes that exclude each other.
    if isinstance(label_field, TagColumns) and (kind is TagTask or not are_exclusive(list(map(items_of, cells)))):
        data = tagged_texts(data, cells, options, table.source, label_field.tags)
    else:
        data = with_labels(data, cells, options, table.source, kind)
    if not len(data.annotations.item):
        raise InputError(
            f"No row of {table.source} has a label in the column {label_field.name!r}. "
            f"Label some rows, or choose among {listed(table.columns)} with --label-column."
        )
    if kind not in (None, type(data.task)):
        raise InputError(f"{table.source} needs the training rows' kind of label. Choose with --label-column.")
    return data


def each_answer(data: LabelledTexts, answers: Answers, options: ReadingOptions, source: str) -> LabelledTexts:
    """A row for each of several annotators' answers on the unlabelled rows, with its class."""
    if are_lists(answers, options):
        raise InputError(NO_CROWD_OF_LISTS)
    _report_set_aside(answers, source)
    rows = replace(data.select(np.array(answers.row, dtype=np.int64)), origin=data.origin)
    if not answers.row or not (said := with_labels(rows, answers.label, options, source, Task)).classes:
        raise InputError(f"No annotator in {source} has given a label. Choose their columns with --label-column.")
    if isinstance(said.task, WordTask):
        raise InputError(NO_CROWD_OF_LISTS)
    return said


def _fields(
    table: Table, options: ReadingOptions, need_labels: bool
) -> tuple[list[Field], LabelField | CrowdLabels | None, Table]:
    """The fields that the options name, or else that are found and a notice names; and the table without totals."""
    layout = layout_of(table)
    texts = list(dict.fromkeys(require_field(table, name, "text") for name in options.text_column))
    # Several annotator columns hold labels. A single one holds names.
    if (is_wide := len(set(options.annotator_column)) > 1) and options.label_column:
        raise InputError(
            "Got --label-column and several --annotator-column flags. Either name the column of the labels and the "
            "one that says who gave them, or name each annotator's column of labels."
        )
    wanted = options.annotator_column if is_wide else options.label_column
    named = list(dict.fromkeys(named_labels(table, layout, name) for name in wanted if need_labels))
    if both := [labels.name for labels in named if labels.field in texts]:
        raise InputError(f"--text-column and --label-column both name {both[0]!r}. Name two different columns.")
    taken = [labels.field for labels in named]
    others = options.id_column, options.second_opinion, *options.annotator_column
    taken += filter(None, (find_field(table, name) for name in others if name))
    guesses = {}
    if not texts:
        texts = find_texts(table, layout, taken, is_labelled=need_labels)
        guesses["text"] = [field.name for field in texts]
    if need_labels and not named:
        named = [find_labels(table, layout, [*taken, *texts])]
        guesses["label"] = [named[0].name]
    if "text" in guesses and texts[1:] and named and holds_spans(named[0].answers(table).label):
        # Their offsets do not count a title.
        texts, guesses["text"] = texts[-1:], [texts[-1].name]
    tags = [labels.name for labels in named]
    if is_inside := len(named) == 1 and (inside := labels_inside(table, named[0])) != named:
        tags = [labels.name.removeprefix(f"{named[0].name}.") for labels in inside]
        named, guesses["label"] = inside, [labels.name for labels in inside]
    for role, names in guesses.items():
        if list(map(name_key, names)) != [role]:
            source = table.source + (f", an export of {layout.tool}," if layout.tool else "")
            logger.warning(f"Reading the {role}s of {source} from {listed(names)}. Choose with {FLAGS[role]}.")
    fields = [labels.field for labels in named]
    table = without_totals(table, texts[0], fields)
    if named and not (is_inside and named[1:]) and (crowd := crowd_labels(table, layout, named, options)):
        return texts, crowd, table
    return texts, TagColumns.of(table, fields, tags) if named[1:] else next(iter(named), None), table


def _report_set_aside(answers: Answers, source: str) -> None:
    if answers.set_aside:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in answers.set_aside.most_common())
        logger.warning(f"Set aside {counted(answers.set_aside.total(), 'answer')} of {source} ({reasons}).")


def _without_remarks(labels: list[str], texts: Sequence[str], source: str) -> list[str]:
    """A label that only rows without text have, such as a unit, is no class. Those rows keep their places."""
    has_text = [bool(text.strip()) for text in texts]
    if all(has_text):
        return labels
    real = {label.strip().casefold() for label in set(compress(labels, has_text))}
    remarks = {label for label in set(labels) if label.strip() and label.strip().casefold() not in real}
    if remarks:
        logger.warning(f"Ignored the label {listed(sorted(remarks), 5)} in {source}: only rows without text have it.")
    return ["" if label in remarks else label for label in labels]


def _check_texts(data: LabelledTexts, source: str) -> None:
    texts = data.texts
    if max(map(len, texts)) > MAX_TEXT_CHARACTERS:
        row = next(row for row, text in enumerate(texts) if len(text) > MAX_TEXT_CHARACTERS)
        raise InputError(
            f"Row {row} of {source} has {len(texts[row]):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. "
            "Shorten or split that text."
        )
    for name, column in data.columns.items():
        if not any(map(str.strip, column)):
            raise InputError(f"The column {name!r} of {source} holds no text. Choose another with --text-column.")
    if empty := [row for row, text in enumerate(texts) if not text or text.isspace()]:
        logger.warning(f"{source} has {counted(len(empty), 'row')} without text: {listed(empty, 5)} (counted from 0).")


def _checked_ids(table: Table, field: Field) -> list[str]:
    ids = [text.strip() for text in field.texts(table)]
    counts = Counter(ids)
    if unfit := [text for text, count in counts.items() if count > 1 or not text]:
        rows = [row for row, text in enumerate(ids) if text == unfit[0]]
        problem = f"the id {listed(unfit[:1])}" if unfit[0] else "no id"
        raise InputError(
            f"{table.source} has {problem} in {field.name!r} on row {listed(rows, 5)} (counted from 0). "
            "Give each row an id of its own, or leave --id-column out."
        )
    return ids


def _suggest_annotator_column(table: Table, texts: Sequence[str], labels: Sequence[object]) -> None:
    """A notice for a table that seems to have a row for each answer."""
    names = [name for name in table.columns if re.fullmatch(f"_?({PERSON})s?_?(id|name)?", name_key(name))]
    if names and (people := len(set(table.columns[names[0]]))) > 1 and (distinct := len(set(texts))) < len(texts):
        advice = "" if has_several(labels) else f" To weigh the annotators, pass --annotator-column {names[0]}."
        logger.warning(
            f"{table.source} has {counted(len(texts), 'row')} by {people:,} annotators on {counted(distinct, 'text')}, "
            f"and each row is judged on its own.{advice}"
        )
