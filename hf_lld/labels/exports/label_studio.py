"""Label Studio: JSON has a task a row, with `data` and `annotations`; CSV and JSON-MIN have an annotation a row."""

import copy
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

from hf_lld.io.tables import Table
from hf_lld.labels.answers import Answers, LabelField, Layout, Record
from hf_lld.labels.fields import Field, leaves, objects_in, parsed

_BOOKKEEPING = ("annotation_id", "annotator", "created_at", "updated_at", "id", "lead_time", "agreement")


def layout(table: Table, fields: list[Field]) -> Layout | None:
    if {"annotation_id", "annotator"} <= table.columns.keys():
        own = [field for field in fields if field.column not in _BOOKKEEPING]
        return Layout("Label Studio", own, [LabelField(field, Field("annotator")) for field in own])
    if not {"data", "annotations"} <= table.columns.keys():
        return None
    data, annotations = Field("data"), Field("annotations")
    results = {
        str(result.get("from_name")): result
        for cell in annotations.values(table)
        for annotation in objects_in(cell)
        for result in objects_in(annotation.get("result"))
        if result.get("type") in ("choices", "rating")
    }
    controls = [
        _Control(annotations, control=name, target=str(result.get("to_name")), kind=str(result["type"]))
        for name, result in results.items()
    ]
    return Layout("Label Studio", list(leaves(data, list(map(parsed, data.sample(table))))), controls)


@dataclass(frozen=True)
class _Control(LabelField):
    """The results of one `Choices` or `Rating` control."""

    holds_labels = False

    _: KW_ONLY
    control: str
    target: str
    kind: str

    @property
    def name(self) -> str:
        return self.control

    def answers(self, table: Table) -> Answers:
        return Answers.of(
            [
                (row, _author(annotation), value.get(self.kind), _skipped(annotation))
                for row, cell in enumerate(self.field.values(table))
                for annotation, value in self._values(objects_in(cell))
            ]
        )

    def corrected(self, record: Record, label: object) -> Record:
        annotations = copy.deepcopy(objects_in(record[self.field.column]))
        values = [value for annotation, value in self._values(annotations) if not _skipped(annotation)]
        for value in values:
            value[self.kind] = label
        if not values:
            result = {"from_name": self.control, "to_name": self.target, "type": self.kind, "value": {self.kind: label}}
            annotations.append({"result": [result]})
        return {self.field.column: annotations}

    def _values(self, annotations: list[dict[str, object]]) -> Iterator[tuple[Record, dict[str, object]]]:
        for annotation in annotations:
            for result in objects_in(annotation.get("result")):
                if result.get("from_name") == self.control and isinstance(value := result.get("value"), dict):
                    yield annotation, value


def _author(annotation: Record) -> object:
    author = annotation.get("completed_by")
    return author.get("email") or author.get("id") if isinstance(author, dict) else author


def _skipped(annotation: Record) -> str | None:
    return "skipped" if annotation.get("was_cancelled") else None
