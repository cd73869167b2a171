"""Amazon Mechanical Turk's batch results: an assignment a row, with the columns `Input.*` and `Answer.*`."""

from hf_lld.io.tables import Table
from hf_lld.labels.answers import LabelField, Layout, VettedLabelField
from hf_lld.labels.fields import Field, find_field, leaves


def layout(table: Table, fields: list[Field]) -> Layout | None:
    answers = [field for field in fields if field.column.startswith("Answer.")]
    if "Answer.taskAnswers" in table.columns:
        # A crowd form may keep all of its answers in one cell, as a list of one object.
        form = Field("Answer.taskAnswers", ("0",))
        answers = list(leaves(form, form.sample(table)))
    worker, status = find_field(table, "WorkerId"), find_field(table, "AssignmentStatus")
    labels = [
        VettedLabelField(field, worker, verdict=status, rejections=("Rejected",))
        if status
        else LabelField(field, worker)
        for field in answers
    ]
    return Layout("MTurk", [field for field in fields if field.column.startswith("Input.")], labels)
