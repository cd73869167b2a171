"""Guess which field holds the labels, when the user has not named it."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.headers import LABEL_NAMES, MOST_ROWS_ABOVE
from hf_lld.io.tables import Table
from hf_lld.labels.cells import is_filled, is_object, mostly, parsed
from hf_lld.labels.fields import Field, LabelField
from hf_lld.labels.kinds.span_entries import holds_spans
from hf_lld.labels.reading.columns import ANNOTATOR_WORDS, only_labels, short_name, with_known_names
from hf_lld.labels.reading.layout import Layout, innermost_fields
from hf_lld.labels.reading.shapes import YES_OR_NO
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

ANY_LABEL_NAME = frozenset(chain(*LABEL_NAMES))
# The values of columns with such names repeat as classes do.
_BOOKKEEPING = re.compile(rf"_.*|.*_(by|at)|(.*[_:])?({ANNOTATOR_WORDS}|user|session)s?_?(id|name)?|split|timestamp")
_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+")


def find_labels(table: Table, layout: Layout, taken: Sequence[Field]) -> LabelField:
    """Choose the field of labels among the layout's candidates that are not `taken` for something else.

    If the likeliest ones are all keys of one object, that object is chosen. Any other tie is an error.
    """
    if layout.refusal:
        raise InputError(f"{table.source} {layout.refusal}")
    candidates = [labels for labels in layout.labels if labels.field not in taken]
    if not candidates:
        raise InputError(_no_labels_beside_texts(table))
    if layout.tool and len(candidates) == 1:
        return candidates[0]
    found = _likeliest_labels(candidates, table)
    if len(found) > 1 and not layout.tool:
        parent = _common_parent([labels.field for labels in found])
        if parent is not None:
            return LabelField(parent)
    chosen = only_labels(found, table)
    other_questions = [labels.name for labels in candidates if labels != chosen and not labels.holds_labels]
    if other_questions:
        logger.warning(f"Left out the answers to {listed(other_questions)}. Choose a question with --label-column.")
    return chosen


def _likeliest_labels(candidates: Sequence[LabelField], table: Table) -> list[LabelField]:
    """Return the candidates with a usual name for labels, or else those with spans, or else those that repeat."""
    found = with_known_names(candidates, LABEL_NAMES)
    if not found:
        found = [labels for labels in candidates if holds_spans(labels.field.sample(table))]
    if not found:
        found = [labels for labels in candidates if _repeats_like_classes(labels, table)]
    # `clean` leaves the labels that it found beside those that it corrected.
    found = [labels for labels in found if not labels.name.endswith("original_label")] or found
    return [labels for labels in found if not _holds_stray_text(labels.field, table)] or found


def _repeats_like_classes(labels: LabelField, table: Table) -> bool:
    """Return whether a field has at least two values that often repeat, and no name like `user_id` or `split`."""
    if _BOOKKEEPING.fullmatch(short_name(labels)):
        return False
    filled = [text for text in map(cell_text, labels.answers(table).label) if text.strip()]
    return 2 <= len(set(filled)) <= 0.75 * len(filled)


def _holds_stray_text(field: Field, table: Table) -> bool:
    """Return whether a column is unnamed and half empty, as where an unquoted comma has pushed a text's end aside."""
    if not _UNNAMED.fullmatch(field.name):
        return False
    return not mostly(str.strip, field.texts(table))


def _common_parent(fields: Sequence[Field]) -> Field | None:
    """Return the object of which all of these fields are keys, or `None` if there is no such object."""
    if not all(field.keys for field in fields):
        return None
    parents = {Field(field.column, field.keys[:-1]) for field in fields}
    return parents.pop() if len(parents) == 1 else None


def _no_labels_beside_texts(table: Table) -> str:
    """Return the error for a table that has no column left for labels. It cannot advise choosing one."""
    problem = f"{table.source} has no label column: it has only {listed(table.columns)}."
    if len(table.columns) > 1:
        return f"{problem} Add a column called 'label'."
    return (
        f"{problem} Add one. If each line holds its label too, put a tab between the label and the text. "
        f"If there are title rows, at most {MOST_ROWS_ABOVE} may stand above the header."
    )


def labels_inside(table: Table, labels: LabelField) -> list[LabelField]:
    """Return the fields that hold the labels inside a column of objects, or just `labels` if those are no objects.

    If every value inside says yes or no, each key is a tag, and all are returned. Otherwise one is chosen as the class.
    """
    cells = [cell for cell in labels.field.sample(table) if is_filled(cell)]
    if not labels.holds_labels or not mostly(is_object, cells) or holds_spans(cells):
        return [labels]
    objects = [value for value in map(parsed, cells) if isinstance(value, dict)]
    fields = sorted(innermost_fields(labels.field, objects), key=str)
    inside = [replace(labels, field=field) for field in fields]
    values = {cell_text(cell) for field in fields for cell in field.sample(table)}
    if values - {""} <= YES_OR_NO:
        return inside
    named_as_labels = [inner for inner in inside if short_name(inner) in ANY_LABEL_NAME]
    return [find_labels(table, Layout("objects", [], named_as_labels or inside), [])]
