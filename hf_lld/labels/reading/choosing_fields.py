"""Settle which fields of a table hold its texts and its labels, from the options and by guessing."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from hf_lld.errors import InputError
from hf_lld.io.headers import name_key
from hf_lld.io.tables import Table
from hf_lld.labels.fields import Field, LabelField, find_field
from hf_lld.labels.kinds.span_entries import holds_spans
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.columns import FLAGS, named_labels, require_field
from hf_lld.labels.reading.crowd_labels import CrowdLabels, crowd_labels
from hf_lld.labels.reading.exports import layout_of
from hf_lld.labels.reading.guessing_labels import find_labels, labels_inside
from hf_lld.labels.reading.guessing_texts import find_texts
from hf_lld.labels.reading.layout import Layout
from hf_lld.labels.reading.shapes import without_totals
from hf_lld.labels.reading.tag_columns import TagColumns
from hf_lld.wording import listed

logger = logging.getLogger(__name__)


class ChosenFields(NamedTuple):
    """Where a table has its texts and its labels.

    Attributes:
        texts: The fields of the texts.
        labels: The field of the labels, several annotators' answers, or `None` if no labels are read.
        labelled_table: The table from which to read the labels. Those of any row of totals are blank there.
    """

    texts: list[Field]
    labels: LabelField | CrowdLabels | None
    labelled_table: Table


def choose_fields(table: Table, options: ReadingOptions, need_labels: bool) -> ChosenFields:
    """Return the fields of texts and labels that the options name, or else guess them and say so in a notice."""
    layout = layout_of(table)
    named_texts = list(dict.fromkeys(require_field(table, name, "text") for name in options.text_column))
    named = _named_label_fields(table, layout, options, need_labels)
    _require_different(named_texts, named)
    taken = [labels.field for labels in named] + _fields_of_other_roles(table, options)

    texts = named_texts or find_texts(table, layout, taken, is_labelled=need_labels)
    outer = [find_labels(table, layout, [*taken, *texts])] if need_labels and not named else named
    if not named_texts and len(texts) > 1 and outer and holds_spans(outer[0].answers(table).label):
        # The spans' offsets do not count a title.
        texts = texts[-1:]
    labels = labels_inside(table, outer[0]) if len(outer) == 1 else outer
    if not named_texts:
        _report_guess("text", texts, table, layout)
    if labels != named:
        _report_guess("label", labels, table, layout)

    table = without_totals(table, texts[0], [inner.field for inner in labels])
    if len(outer) == 1 and len(labels) > 1:
        # Each key of an object, such as spaCy's `cats`, is a tag.
        tags = [inner.name.removeprefix(f"{outer[0].name}.") for inner in labels]
        return ChosenFields(texts, TagColumns.of(table, [inner.field for inner in labels], tags), table)
    return ChosenFields(texts, _combined(labels, table, layout, options), table)


def _named_label_fields(table: Table, layout: Layout, options: ReadingOptions, need_labels: bool) -> list[LabelField]:
    """Return the fields that the options name as labels, or none if no labels are needed.

    Several annotator columns each hold labels, whereas a single one holds the annotators' names.
    """
    names = options.label_column
    if len(set(options.annotator_column)) > 1:
        if options.label_column:
            raise InputError(
                "Got --label-column and several --annotator-column flags. Either name the column of the labels and "
                "the one that says who gave them, or name each annotator's column of labels."
            )
        names = options.annotator_column
    if not need_labels:
        return []
    return list(dict.fromkeys(named_labels(table, layout, name) for name in names))


def _require_different(texts: Sequence[Field], label_fields: Sequence[LabelField]) -> None:
    """Refuse a field that was named both as a text and as labels."""
    for labels in label_fields:
        if labels.field in texts:
            raise InputError(f"--text-column and --label-column both name {labels.name!r}. Name two different columns.")


def _fields_of_other_roles(table: Table, options: ReadingOptions) -> list[Field]:
    """Return the fields that the options name as ids, as a second opinion or as annotators."""
    names = [options.id_column, options.second_opinion, *options.annotator_column]
    return [field for name in names if name and (field := find_field(table, name))]


def _report_guess(role: str, fields: Sequence[Field | LabelField], table: Table, layout: Layout) -> None:
    """Say which fields were guessed for a `role`, "text" or "label", unless it is one that has that very name."""
    names = [field.name for field in fields]
    if list(map(name_key, names)) == [role]:
        return
    source = f"{table.source}, an export of {layout.tool}," if layout.tool else table.source
    logger.warning(f"Reading the {role}s of {source} from {listed(names)}. Choose with {FLAGS[role]}.")


def _combined(
    label_fields: Sequence[LabelField], table: Table, layout: Layout, options: ReadingOptions
) -> LabelField | CrowdLabels | None:
    """Return what the fields hold together: annotators' answers, one label a row, or a column for each tag."""
    if not label_fields:
        return None
    crowd = crowd_labels(table, layout, label_fields, options)
    if crowd is not None:
        return crowd
    if len(label_fields) == 1:
        return label_fields[0]
    return TagColumns.of(table, [labels.field for labels in label_fields], [labels.name for labels in label_fields])
