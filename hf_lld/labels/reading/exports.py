"""Tell which annotation tool exported a table, if any did.

doccano needs no adapter, because its exports are plain tables whose labels are lists.
"""

from hf_lld.io.tables import Table
from hf_lld.labels.cleaned import cleaned_columns
from hf_lld.labels.fields import Field, LabelField
from hf_lld.labels.reading.layout import Layout, innermost_fields
from hf_lld.labels.reading.tools.argilla import argilla_layout
from hf_lld.labels.reading.tools.crowd_platforms import crowd_platform_layout
from hf_lld.labels.reading.tools.label_studio import label_studio_layout
from hf_lld.labels.reading.tools.prodigy import merged_verdicts, prodigy_layout


def layout_of(table: Table) -> Layout:
    """Return the fields that may be a table's texts and labels, by the first tool whose export it looks like.

    In any other table, each field may be either. The columns that an earlier `clean` added are neither.
    """
    added = cleaned_columns(table).names
    columns = [Field(name) for name in table.columns if name not in added]
    fields = [field for column in columns for field in innermost_fields(column, column.sample(table))]
    for adapter in (label_studio_layout, prodigy_layout, argilla_layout, crowd_platform_layout):
        layout = adapter(table, fields)
        if layout and layout.texts and (layout.labels or layout.refusal):
            return layout
    return Layout(None, fields, [LabelField(field) for field in fields])


def with_tasks_merged(table: Table) -> Table:
    """Merge a text's rows into one if Prodigy asked about several of its labels in turn. Other tables are unchanged."""
    if {"text", "label", "answer"} <= table.columns.keys() and layout_of(table).tool == "Prodigy":
        return merged_verdicts(table)
    return table
