"""Read the results of Amazon Mechanical Turk and Toloka, which have one worker's assignment a row."""

from typing import NamedTuple

from hf_lld.io.tables import Table
from hf_lld.labels.fields import Field, LabelField, find_field
from hf_lld.labels.reading.layout import Layout, innermost_fields


class _Platform(NamedTuple):
    """How a platform starts the names of its texts and answers, and what it calls the worker and the verdict."""

    name: str
    text_prefix: str
    answer_prefix: str
    worker_column: str
    status_column: str


_PLATFORMS = (
    _Platform("MTurk", "Input.", "Answer.", "WorkerId", "AssignmentStatus"),
    _Platform("Toloka", "INPUT:", "OUTPUT:", "ASSIGNMENT:worker_id", "ASSIGNMENT:status"),
)


def crowd_platform_layout(table: Table, fields: list[Field]) -> Layout | None:
    """Return the layout of MTurk's or Toloka's results with these `fields`, or `None` if the table is neither."""
    for platform in _PLATFORMS:
        answers = [field for field in fields if field.column.startswith(platform.answer_prefix)]
        if answers and "Answer.taskAnswers" in table.columns:
            # A crowd form may keep all of its answers in one cell, as a list of one object.
            form = Field("Answer.taskAnswers", ("0",))
            answers = list(innermost_fields(form, form.sample(table)))
        if not answers:
            continue
        worker = find_field(table, platform.worker_column)
        status = find_field(table, platform.status_column)
        texts = [field for field in fields if field.column.startswith(platform.text_prefix)]
        labels = [LabelField(field, worker, status, rejections=("Rejected", "REJECTED")) for field in answers]
        return Layout(platform.name, texts, labels)
    return None
