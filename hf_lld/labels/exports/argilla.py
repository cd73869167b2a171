"""Argilla: a record a row, with a list of responses to each question. Suggestions are no labels."""

from dataclasses import dataclass
from itertools import zip_longest

from hf_lld.io.tables import Table
from hf_lld.labels.answers import Answers, LabelField, Layout, Record
from hf_lld.labels.fields import Field, objects_in
from hf_lld.labels.label_lists import items_of

_COLUMN_ENDINGS = {"value": "", "user_id": ".users", "status": ".status"}


def layout(table: Table, fields: list[Field]) -> Layout | None:
    labels: list[LabelField] = []
    for field in fields:
        if field.column.endswith(".responses") and f"{field.column}.users" in table.columns:
            labels.append(_ResponseColumns(field))
        elif any({"user_id", "value"} <= item.keys() for cell in field.sample(table) for item in objects_in(cell)):
            labels.append(_Responses(field))
        elif field.name == "annotation" and "annotation_agent" in table.columns:
            labels.append(LabelField(field, Field("annotation_agent")))
    # A flat export has the texts among columns that start with a question's name.
    others = ("inputs", *(label.name + mark for label in labels for mark in ".-_"))
    texts = [field for field in fields if field.column == "fields"]
    return Layout("Argilla", texts or [field for field in fields if not field.name.startswith(others)], labels)


@dataclass(frozen=True)
class _Responses(LabelField):
    """A list of objects with `value`, `user_id` and `status`."""

    holds_labels = False

    @property
    def name(self) -> str:
        return self.field.name.removeprefix("responses.").removesuffix(".responses")

    def answers(self, table: Table) -> Answers:
        columns = {name: Field(name).values(table) for name in table.columns if name.startswith(self.field.column)}
        records = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
        return Answers.of(
            [
                (row, response.get("user_id"), response.get("value"), _unfinished(response))
                for row, record in enumerate(records)
                for response in self._responses(record)
            ]
        )

    def corrected(self, record: Record, label: object) -> Record:
        responses = self._responses(record)
        if all(map(_unfinished, responses)):
            responses.append({"user_id": None, "status": "submitted"})
        return self._cells(record, [old if _unfinished(old) else {**old, "value": label} for old in responses])

    def _responses(self, record: Record) -> list[dict[str, object]]:
        return objects_in(self.field.inside(record[self.field.column]))

    def _cells(self, record: Record, responses: list[dict[str, object]]) -> Record:
        return super().corrected(record, responses)


@dataclass(frozen=True)
class _ResponseColumns(_Responses):
    """The same, as lists in the columns `NAME.responses`, `NAME.responses.users` and `NAME.responses.status`."""

    def _responses(self, record: Record) -> list[dict[str, object]]:
        lists = [items_of(record.get(self.field.column + ending)) or [] for ending in _COLUMN_ENDINGS.values()]
        return [dict(zip(_COLUMN_ENDINGS, parts, strict=True)) for parts in zip_longest(*lists)]

    def _cells(self, record: Record, responses: list[dict[str, object]]) -> Record:
        columns = {self.field.column + ending: key for key, ending in _COLUMN_ENDINGS.items()}
        return {name: [response[key] for response in responses] for name, key in columns.items() if name in record}


def _unfinished(response: Record) -> str | None:
    return str(response["status"]) if response.get("status") in ("draft", "discarded") else None
