"""Prodigy: `answer` accepts, rejects or ignores a proposed `label`, or the options that were chosen in `accept`."""

from hf_lld.io.tables import Table
from hf_lld.labels.answers import Layout, VettedLabelField
from hf_lld.labels.fields import Field, find_field


def layout(table: Table, fields: list[Field]) -> Layout | None:
    column = next((name for name in ("accept", "label") if name in table.columns), None)
    verdicts = set(table.columns.get("answer", ())) - {""}
    if not (column and verdicts and verdicts <= {"accept", "reject", "ignore"}):
        return None
    answer, annotator = Field("answer"), find_field(table, "_annotator_id")
    if column == "label" and len(set(table.columns[column])) == 1:
        # Every row was asked about the same label, so the verdict is the class.
        labels = VettedLabelField(answer, annotator, verdict=answer, rejections=("ignore",))
    else:
        rejections = ("reject", "ignore")
        labels = VettedLabelField(Field(column), annotator, verdict=answer, rejections=rejections, acceptance="accept")
    return Layout("Prodigy", [field for field in fields if not field.column.startswith(("_", "config"))], [labels])
