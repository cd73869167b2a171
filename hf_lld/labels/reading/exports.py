"""The exports of annotation tools. doccano's need no adapter: they are plain tables whose labels are lists."""

import copy
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple

from hf_lld.io.cells import cell_text, text_column
from hf_lld.io.tables import Table
from hf_lld.labels.cleaned import cleaned_columns
from hf_lld.labels.fields import Answers, Field, LabelField, Record, find_field, parsed
from hf_lld.labels.kinds.lists import items_of
from hf_lld.labels.kinds.spans import holds_spans
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

# How each crowd platform starts the names of its texts and its answers, and what it calls the worker and the verdict.
_PLATFORMS = {
    "MTurk": ("Input.", "Answer.", "WorkerId", "AssignmentStatus"),
    "Toloka": ("INPUT:", "OUTPUT:", "ASSIGNMENT:worker_id", "ASSIGNMENT:status"),
}
_SESSION_TIME = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$")
_BOOKKEEPING = ("annotation_id", "annotator", "created_at", "updated_at", "id", "lead_time", "agreement")
_UNFINISHED = ("draft", "discarded")
_COLUMN_ENDINGS = {"value": "", "user_id": ".users", "status": ".status"}


class Layout(NamedTuple):
    """The tool that wrote a table, if one did, and the fields that may be its texts and its labels.

    A `refusal` says why the tool's answers cannot be read, unless the user names them.
    """

    tool: str | None
    texts: Sequence[Field]
    labels: Sequence[LabelField]
    refusal: str = ""


def layout_of(table: Table) -> Layout:
    """What the first adapter to find texts and labels says. In any other table, each field may be either.

    The columns that an earlier `clean` added are neither.
    """
    added = cleaned_columns(table).names
    columns = [Field(name) for name in table.columns if name not in added]
    fields = [leaf for column in columns for leaf in leaves(column, column.sample(table))]
    for adapter in (_label_studio, _prodigy, _argilla, _crowd_platform):
        if (layout := adapter(table, fields)) and layout.texts and (layout.labels or layout.refusal):
            return layout
    return Layout(None, fields, [LabelField(field) for field in fields])


def leaves(field: Field, values: Sequence[object]) -> Iterator[Field]:
    """`field`, or if its `values` are objects, the fields inside them."""
    objects = [value for value in values if isinstance(value, dict)]
    if (
        not any(objects)
        or holds_spans(objects)
        or any(cell_text(value) for value in values if not isinstance(value, dict))
    ):
        yield field
        return
    for key in dict.fromkeys(key for value in objects for key in value if isinstance(key, str)):
        yield from leaves(Field(field.column, (*field.keys, key)), [value.get(key) for value in objects])


def objects_in(cell: object) -> list[dict[str, object]]:
    """The objects in a list. Any other value has none."""
    items = parsed(cell)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _label_studio(table: Table, fields: list[Field]) -> Layout | None:
    """Label Studio: JSON has a task a row, with `data` and `annotations`; CSV and JSON-MIN have an annotation a row."""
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
    }
    known = {"choices": _Control, "rating": _Control, "labels": _Regions}
    controls = [
        known[kind](annotations, control=name, target=str(result.get("to_name")), kind=kind)
        for name, result in results.items()
        if (kind := str(result.get("type"))) in known
    ]
    kinds = [result.get("type") for result in results.values() if not controls]
    refusal = kinds and (
        f"has the Label Studio control {listed(kinds)}, and only Choices, Rating and Labels are known. If it gives one "
        f"class, name that with a path, as in --label-column annotations.0.result.0.value.{kinds[0]}.0."
    )
    return Layout("Label Studio", list(leaves(data, list(map(parsed, data.sample(table))))), controls, refusal or "")


@dataclass(frozen=True, kw_only=True)
class _Control(LabelField):
    """The results of one `Choices` or `Rating` control."""

    holds_labels = False

    control: str
    target: str
    kind: str

    @property
    def name(self) -> str:
        return self.control

    def answers(self, table: Table) -> Answers:
        found = []
        for row, cell in enumerate(self.field.values(table)):
            for annotation, label in self._labels(objects_in(cell)):
                author = annotation.get("completed_by")
                name = author.get("email") or author.get("id") if isinstance(author, dict) else author
                found.append((row, name, label, "skipped" if annotation.get("was_cancelled") else None))
        return Answers.of(found)

    def corrected(self, record: Record, label: object) -> Record:
        annotations = copy.deepcopy(objects_in(record[self.field.column]))
        values = [value for annotation, value in self._values(annotations) if not annotation.get("was_cancelled")]
        for value in values:
            value[self.kind] = label
        if not values:
            result = {"from_name": self.control, "to_name": self.target, "type": self.kind, "value": {self.kind: label}}
            annotations.append({"result": [result]})
        return {self.field.column: annotations}

    def _labels(self, annotations: list[dict[str, object]]) -> list[tuple[Record, object]]:
        return [(annotation, value.get(self.kind)) for annotation, value in self._values(annotations)]

    def _values(self, annotations: list[dict[str, object]]) -> Iterator[tuple[Record, dict[str, object]]]:
        for annotation in annotations:
            for result in objects_in(annotation.get("result")):
                if result.get("from_name") == self.control and isinstance(value := result.get("value"), dict):
                    yield annotation, value


class _Regions(_Control):
    """The results of a `Labels` control, which has one for each span."""

    def _labels(self, annotations: list[dict[str, object]]) -> list[tuple[Record, object]]:
        spans = ([value for _, value in self._values([annotation])] for annotation in annotations)
        return [(own, sorted(values, key=_place)) for own, values in zip(annotations, spans, strict=True)]

    def corrected(self, record: Record, label: Any) -> Record:
        annotations = copy.deepcopy(objects_in(record[self.field.column]))
        if all(annotation.get("was_cancelled") for annotation in annotations):
            annotations.append({})
        new = {"from_name": self.control, "to_name": self.target, "type": self.kind}
        for annotation in (own for own in annotations if not own.get("was_cancelled")):
            results = objects_in(annotation.get("result"))
            own = [result for result in results if result.get("from_name") == self.control]
            others = [result for result in results if result.get("from_name") != self.control]
            before = _earlier_results(label, own)
            spans = [{**(old or new), "value": value} for old, value in zip(before, label, strict=True)]
            annotation["result"] = spans + others
        return {self.field.column: annotations}


def _earlier_results(spans: Sequence[Any], results: Sequence[Any]) -> list[Any]:
    """The result that each span had, if any, so that it keeps the id by which relations know it.

    It is the one in the same place, or else one with the same words whose offsets were mended.
    """
    by_place = {_place(result["value"]): result for result in results}
    found = [by_place.pop(_place(span), None) for span in spans]
    for at, span in enumerate(spans):
        alike = [place for place, result in by_place.items() if result["value"].get("text") == span.get("text")]
        if found[at] is None and span.get("text") and alike:
            found[at] = by_place.pop(alike[0])
    return found


def _place(span: Any) -> tuple[int, int]:
    return int(span.get("start", 0)), int(span.get("end", 0))


def _prodigy(table: Table, fields: list[Field]) -> Layout | None:
    """Prodigy: `answer` accepts, rejects or ignores a proposed `label`, the options chosen in `accept`, or `spans`."""
    columns = [name for name in ("accept", "label", "spans") if name in table.columns]
    verdicts, views = (set(table.columns.get(name, ())) - {""} for name in ("answer", "_view_id"))
    if not (columns and verdicts and verdicts <= {"accept", "reject", "ignore"}):
        return None
    answer, annotator = Field("answer"), _Sessions("_annotator_id") if "_annotator_id" in table.columns else None
    texts = [field for field in fields if not field.column.startswith(("_", "config"))]
    if views == {"ner"}:
        advice = "Merge them into whole annotations with `prodigy ner.silver-to-gold`."
        return Layout("Prodigy", texts, [], f"has Prodigy's verdicts on single spans. {advice}")
    if columns[0] == "label" and len(set(table.columns["label"])) == 1:
        # Every row was asked about the same label, so the verdict is the class.
        return Layout("Prodigy", texts, [LabelField(answer, annotator, answer, ("ignore",))])
    # Beside a class, spans only show what a pattern matched, unless one page asked for both.
    asked = columns if "blocks" in views else columns[:1]
    labels = [LabelField(Field(name), annotator, answer, ("reject", "ignore"), "accept") for name in asked]
    return Layout("Prodigy", texts, labels)


class _Sessions(Field):
    """Prodigy names a session without a name after the time at which it began. All of those are one annotator."""

    def texts(self, table: Table) -> list[str]:
        return [_SESSION_TIME.sub("default", name) for name in super().texts(table)]


def with_tasks_merged(table: Table) -> Table:
    """If Prodigy asked about several labels of each text in turn, a task for each text, with its tags in `accept`."""
    if not {"text", "label", "answer"} <= table.columns.keys() or layout_of(table).tool != "Prodigy":
        return table
    labels, answers = table.columns["label"], table.columns["answer"]
    people = _Sessions("_annotator_id").texts(table) if "_annotator_id" in table.columns else [""] * len(table)
    tasks: dict[tuple[str, str], tuple[int, dict[str, str]]] = {}
    for row, key in enumerate(zip(table.columns["text"], people, strict=True)):
        tasks.setdefault(key, (row, {}))[1][labels[row]] = answers[row]
    if "accept" in table.columns or sum(len(own) for _, own in tasks.values()) < 1.25 * len(tasks):
        return table
    asked = [[label for label in own if own[label] != "ignore"] for _, own in tasks.values()]
    logger.warning(
        f"{table.source} has Prodigy's verdicts on several labels a text, which are read as the tags of "
        f"{counted(len(tasks), 'row')}. A tag that was not asked about counts as absent."
    )
    typed = {name: Field(name).values(table) for name in table.columns if name not in ("label", "_view_id")}
    columns: dict[str, Any] = {name: [cells[row] for row, _ in tasks.values()] for name, cells in typed.items()} | {
        "options": [[{"id": label, "text": label} for label in own] for own in asked],
        "accept": [[label for label in own if own[label] == "accept"] for _, own in tasks.values()],
        "answer": ["accept" if own else "ignore" for own in asked],
    }
    return Table(table.source, {name: text_column(cells) for name, cells in columns.items()})


def _argilla(table: Table, fields: list[Field]) -> Layout | None:
    """Argilla: a record a row, with a list of responses to each question. Suggestions are no labels."""
    labels: list[LabelField] = []
    for field in fields:
        if field.column.endswith(".responses") and f"{field.column}.users" in table.columns:
            labels.append(_Responses(field, is_flat=True).with_users(table))
        elif any({"user_id", "value"} <= item.keys() for cell in field.sample(table) for item in objects_in(cell)):
            labels.append(_Responses(field).with_users(table))
        elif field.name == "annotation" and "annotation_agent" in table.columns:
            labels.append(LabelField(field, Field("annotation_agent")))
    # A flat export has the texts among columns that start with a question's name.
    others = ("inputs", *(label.name + mark for label in labels for mark in ".-_"))
    texts = [field for field in fields if field.column == "fields"]
    return Layout("Argilla", texts or [field for field in fields if not field.name.startswith(others)], labels)


@dataclass(frozen=True)
class _Responses(LabelField):
    """A list of objects with `value`, `user_id` and `status`; or if it `is_flat`, a column of lists for each key.

    Argilla takes a response only from a user whom it knows. `users` has those of the table, the busiest first.
    """

    holds_labels = False

    is_flat: bool = False
    users: tuple[object, ...] = ()

    @property
    def name(self) -> str:
        return self.field.name.removeprefix("responses.").removesuffix(".responses")

    def with_users(self, table: Table) -> "_Responses":
        counts = Counter(response.get("user_id") for _, response in self._each_response(table))
        return replace(self, users=tuple(user for user, _ in counts.most_common() if user is not None))

    def answers(self, table: Table) -> Answers:
        found = []
        for row, response in self._each_response(table):
            reason = str(response["status"]) if response.get("status") in _UNFINISHED else None
            found.append((row, response.get("user_id"), response.get("value"), reason))
        return Answers.of(found)

    def corrected(self, record: Record, label: object) -> Record:
        responses = self._responses(record)
        if all(old.get("status") in _UNFINISHED for old in responses):
            responses = self._with_submitted(responses)
        responses = [old if old.get("status") in _UNFINISHED else {**old, "value": label} for old in responses]
        if not self.is_flat:
            return super().corrected(record, responses)
        columns = {self.field.column + ending: key for key, ending in _COLUMN_ENDINGS.items()}
        return {name: [response[key] for response in responses] for name, key in columns.items() if name in record}

    def _with_submitted(self, unfinished: list[dict[str, object]]) -> list[dict[str, object]]:
        """A user has one response a record. If all have an unfinished one, the new one replaces the busiest's."""
        taken = [response.get("user_id") for response in unfinished]
        free = [user for user in self.users if user not in taken]
        user = next(iter(free or self.users), None)
        others = [response for response in unfinished if user is None or response.get("user_id") != user]
        return [*others, {"user_id": user, "status": "submitted"}]

    def _each_response(self, table: Table) -> Iterator[tuple[int, dict[str, object]]]:
        columns = {name: Field(name).values(table) for name in table.columns if name.startswith(self.field.column)}
        for row, cells in enumerate(zip(*columns.values(), strict=True)):
            for response in self._responses(dict(zip(columns, cells, strict=True))):
                yield row, response

    def _responses(self, record: Record) -> list[dict[str, object]]:
        if not self.is_flat:
            return objects_in(self.field.inside(record[self.field.column]))
        lists = [items_of(record.get(self.field.column + ending)) or [] for ending in _COLUMN_ENDINGS.values()]
        return [dict(zip(_COLUMN_ENDINGS, parts, strict=True)) for parts in zip_longest(*lists)]


def _crowd_platform(table: Table, fields: list[Field]) -> Layout | None:
    """The results of Amazon Mechanical Turk or Toloka: an assignment a row."""
    for tool, (text_start, answer_start, *names) in _PLATFORMS.items():
        answers = [field for field in fields if field.column.startswith(answer_start)]
        if answers and "Answer.taskAnswers" in table.columns:
            # A crowd form may keep all of its answers in one cell, as a list of one object.
            form = Field("Answer.taskAnswers", ("0",))
            answers = list(leaves(form, form.sample(table)))
        worker, status = (find_field(table, name) for name in names)
        labels = [LabelField(field, worker, status, ("Rejected", "REJECTED")) for field in answers]
        if labels:
            return Layout(tool, [field for field in fields if field.column.startswith(text_start)], labels)
    return None
