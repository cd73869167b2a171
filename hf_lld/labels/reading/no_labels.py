"""A start from nothing: a table that has no labels yet, and the classes that the user names."""

import logging
from dataclasses import replace

from hf_lld.io.cells import cell_text, text_column
from hf_lld.io.headers import LABEL_NAMES
from hf_lld.io.tables import Table
from hf_lld.labels.classes import checked_classes, class_order, named_classes
from hf_lld.labels.fields import Field, LabelField
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.columns import named_labels, with_known_names
from hf_lld.labels.reading.exports import layout_of
from hf_lld.labels.rewriting import free_name
from hf_lld.labels.texts import LabelledTexts, Origin

logger = logging.getLogger(__name__)


def empty_label_column(table: Table, options: ReadingOptions) -> str | None:
    """Name the column that is to take the labels, if the user named the classes and the table has no labels.

    That is a label column that is blank throughout, or else a new one. Returns `None` if anything may be a label.
    """
    layout = layout_of(table)
    if not options.classes or options.annotator_column or len(options.label_column) > 1 or layout.tool:
        return None
    if options.label_column:
        candidates = meant = [named_labels(table, layout, options.label_column[0])]
    else:
        others = (*options.text_column, options.id_column, options.second_opinion)
        candidates = [labels for labels in layout.labels if labels.name not in others]
        meant = with_known_names(candidates, LABEL_NAMES)
    for labels in candidates:
        answers = [answer for answer in labels.answers(table).label if cell_text(answer).strip()]
        if answers and (labels in meant or _may_be_labels(answers, options)):
            return None
    blank = [labels.name for labels in meant if labels.name in table.columns]
    return blank[0] if blank else free_name("label", table.columns)


def _may_be_labels(answers: list[object], options: ReadingOptions) -> bool:
    """Say whether the cells of a column without a telling name are lists, or mostly name one of the classes."""
    if any(isinstance(answer, list | dict) for answer in answers):
        return True
    cells = [cell_text(answer) for answer in answers[:1_000]]
    named = named_classes(list(set(cells)), checked_classes(options.classes))
    return 2 * len([cell for cell in cells if cell in named]) > len(cells)


def with_empty_labels(data: LabelledTexts, column: str, options: ReadingOptions) -> LabelledTexts:
    """Give rows that were read without labels the user's classes, and a blank `column` for `clean` to write to."""
    assert data.origin is not None
    table = data.origin.table
    logger.warning(
        f"{table.source} has no labels yet, so every row is read as unlabelled, with the classes that --classes names."
    )
    blanks: list[object] = [None] * len(table)
    table = Table(table.source, {**table.columns, column: table.columns.get(column) or text_column(blanks)})
    classes = checked_classes(options.classes)
    origin = Origin(table, LabelField(Field(column)), options)
    return replace(data, classes=class_order(classes), allowed_classes=classes, origin=origin)
