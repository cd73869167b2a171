"""The exports of annotation tools. doccano's need no adapter: they are plain tables whose labels are lists."""

from hf_lld.io.tables import Table
from hf_lld.labels.answers import LabelField, Layout
from hf_lld.labels.exports import argilla, label_studio, mturk, prodigy
from hf_lld.labels.fields import all_fields


def layout_of(table: Table) -> Layout:
    """What the first adapter to find texts and labels says. In any other table, each field may be either."""
    fields = all_fields(table)
    for tool in (label_studio, prodigy, argilla, mturk):
        if (layout := tool.layout(table, fields)) and layout.texts and layout.labels:
            return layout
    return Layout(None, fields, [LabelField(field) for field in fields])
