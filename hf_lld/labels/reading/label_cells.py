"""Tell which kind of label some cells hold, and give unlabelled rows those labels."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.labels.answers import Answers
from hf_lld.labels.classes import (
    check_joined_labels,
    checked_classes,
    class_names,
    class_order,
    label_ids,
    report_stray_labels,
)
from hf_lld.labels.kinds.lists import has_several, single_labels
from hf_lld.labels.kinds.one_hot import OneHot
from hf_lld.labels.kinds.span_entries import holds_spans
from hf_lld.labels.kinds.tags import TagTask
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.crowd_labels import NO_CROWD_OF_LISTS, are_lists
from hf_lld.labels.reading.shapes import require_plain_labels
from hf_lld.labels.reading.tags import with_tags
from hf_lld.labels.reading.words import with_spans, with_word_tags, words_to_tag
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)


def with_labels(
    data: LabelledTexts, cells: Sequence[object], options: ReadingOptions, source: str, kind: type[Task] | None = None
) -> LabelledTexts:
    """Return the unlabelled rows of `data` with a label from each cell: spans, words' tags, a text's tags or a class.

    The cells show which of those they hold. A `kind` of task settles whether lists are tags or classes.
    """
    if options.classes:
        data = replace(data, allowed_classes=checked_classes(options.classes))
    if holds_spans(cells):
        return with_spans(data, cells, options, source)
    word_task = data.task if isinstance(data.task, WordTask) else words_to_tag(data.texts, cells)
    if word_task is not None:
        return with_word_tags(data, word_task, cells, options, source)
    if kind is WordTask:
        raise InputError(f"{source} needs lists of words in 'tokens' with a tag for each, or texts with spans.")

    column = data.origin.label_column if data.origin else None
    require_plain_labels(cells, options, source, column or "COLUMN")
    if kind is TagTask:
        return with_tags(data, cells, options, source)
    one_hot = None if options.label_separator else OneHot.of(cells, options.classes, source)
    if one_hot is not None:
        labels = [one_hot.name_in(cell) or "" for cell in cells]
        return _with_classes(replace(data, one_hot=one_hot), labels, list(cells), options, source)
    if kind is None and (options.label_separator or has_several(cells)):
        return with_tags(data, cells, options, source)
    typed = single_labels(cells, source)
    return _with_classes(data, list(map(cell_text, typed)), typed, options, source)


def _with_classes(
    data: LabelledTexts, labels: list[str], typed: Sequence[object], options: ReadingOptions, source: str
) -> LabelledTexts:
    """Return the rows with the class that each of the `labels` names. `typed` has them as the user wrote them.

    Rows from a table stay unlabelled if all labels are blank, so that the caller can name the column in its error.
    """
    if data.origin is not None:
        labels = _without_remarks(labels, data.texts, source)
        if not any(map(str.strip, labels)):
            return data
    names = class_names(labels, options)
    classes = class_order(names)
    if not options.classes:
        report_stray_labels(names)
        check_joined_labels(classes)
    return data.with_labels(classes, label_ids(names, classes), typed)


def _without_remarks(labels: list[str], texts: Sequence[str], source: str) -> list[str]:
    """Blank any label that only rows without text have, such as a unit below the header, since it is no class."""
    has_text = [bool(text.strip()) for text in texts]
    if all(has_text):
        return labels
    beside_texts = {label.strip().casefold() for label in set(compress(labels, has_text))}
    remarks = {label for label in set(labels) if label.strip() and label.strip().casefold() not in beside_texts}
    if remarks:
        logger.warning(f"Ignored the label {listed(sorted(remarks), 5)} in {source}: only rows without text have it.")
    return ["" if label in remarks else label for label in labels]


def each_answer(data: LabelledTexts, answers: Answers, options: ReadingOptions, source: str) -> LabelledTexts:
    """Return a row for each of several annotators' answers, with its class and the text of its row in `data`."""
    if are_lists(answers, options):
        raise InputError(NO_CROWD_OF_LISTS)
    report_set_aside(answers, source)
    no_labels = f"No annotator in {source} has given a label. Choose their columns with --label-column."
    if not answers.row:
        raise InputError(no_labels)
    unlabelled = replace(data.select(np.array(answers.row, dtype=np.int64)), origin=data.origin)
    answer_rows = with_labels(unlabelled, answers.label, options, source, kind=Task)
    if not answer_rows.classes:
        raise InputError(no_labels)
    if isinstance(answer_rows.task, WordTask):
        raise InputError(NO_CROWD_OF_LISTS)
    return answer_rows


def report_set_aside(answers: Answers, source: str) -> None:
    """Say how many answers were set aside, and for which reasons, if any were."""
    if answers.set_aside:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in answers.set_aside.most_common())
        logger.warning(f"Set aside {counted(answers.set_aside.total(), 'answer')} of {source} ({reasons}).")
