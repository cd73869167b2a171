"""Read and correct Label Studio's exports.

A *task* is a text. It has an *annotation* by each annotator, which holds a *result* for each answer. A *control* is
one question of the labelling form.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hf_lld.io.tables import Table
from hf_lld.labels.answers import Answer, Answers
from hf_lld.labels.cells import objects_in, parsed
from hf_lld.labels.fields import Field, LabelField, Record
from hf_lld.labels.reading.layout import Layout, innermost_fields
from hf_lld.wording import listed

_BOOKKEEPING = ("annotation_id", "annotator", "created_at", "updated_at", "id", "lead_time", "agreement")

Annotation = dict[str, object]


def label_studio_layout(table: Table, fields: list[Field]) -> Layout | None:
    """Return the layout of a Label Studio export with these `fields`, or `None` if the table is no such export.

    Its JSON has a task a row, with `data` and `annotations`. Its CSV and JSON-MIN have an annotation a row.
    """
    if {"annotation_id", "annotator"} <= table.columns.keys():
        content = [field for field in fields if field.column not in _BOOKKEEPING]
        return Layout("Label Studio", content, [LabelField(field, Field("annotator")) for field in content])
    if {"data", "annotations"} <= table.columns.keys():
        return _layout_of_tasks(table)
    return None


def _layout_of_tasks(table: Table) -> Layout:
    """Return the layout of the JSON export: the fields in `data` are texts, and each known control gives labels."""
    annotations = Field("annotations")
    last_result_of_control = {}
    for cell in annotations.values(table):
        for annotation in objects_in(cell):
            for result in objects_in(annotation.get("result")):
                last_result_of_control[str(result.get("from_name"))] = result
    controls = []
    for name, result in last_result_of_control.items():
        kind = str(result.get("type"))
        if kind in ("choices", "rating", "labels"):
            control_class = _SpanControl if kind == "labels" else _Control
            controls.append(control_class(annotations, control=name, target=str(result.get("to_name")), kind=kind))
    refusal = ""
    if last_result_of_control and not controls:
        kinds = [result.get("type") for result in last_result_of_control.values()]
        refusal = (
            f"has the Label Studio control {listed(kinds)}, and only Choices, Rating and Labels are known. If it gives "
            f"one class, name that with a path, as in --label-column annotations.0.result.0.value.{kinds[0]}.0."
        )
    data = Field("data")
    texts = list(innermost_fields(data, [parsed(cell) for cell in data.sample(table)]))
    return Layout("Label Studio", texts, controls, refusal)


@dataclass(frozen=True, kw_only=True)
class _Control(LabelField):
    """The answers to one `Choices` or `Rating` control, in the column of annotations.

    Attributes:
        control: The control's name, which a result has under `from_name`.
        target: The name of the text that it asks about, which a result has under `to_name`.
        kind: The results' type, which is also the key of the label in their `value`.
    """

    holds_labels = False

    control: str
    target: str
    kind: str

    @property
    def name(self) -> str:
        """Return the control's name, by which `--label-column` and messages know it."""
        return self.control

    def answers(self, table: Table) -> Answers:
        """Return each annotator's answer to this control. Those in a skipped annotation are set aside."""
        answers = []
        for row, cell in enumerate(self.field.values(table)):
            for annotation in objects_in(cell):
                reason = "skipped" if _is_skipped(annotation) else None
                answers += [Answer(row, _author_of(annotation), label, reason) for label in self._labels(annotation)]
        return Answers.of(answers)

    def corrected(self, record: Record, label: object) -> Record:
        """Return a task's annotations with `label` in each answer that was not skipped, or in a new annotation."""
        annotations = copy.deepcopy(objects_in(record[self.field.column]))
        submitted = [annotation for annotation in annotations if not _is_skipped(annotation)]
        values = [value for annotation in submitted for value in self._values(annotation)]
        for value in values:
            value[self.kind] = label
        if not values:
            annotations.append({"result": [{**self._new_result(), "value": {self.kind: label}}]})
        return {self.field.column: annotations}

    def _labels(self, annotation: Annotation) -> list[object]:
        """Return the labels that one annotation gives in this control, of which there is usually one."""
        return [value.get(self.kind) for value in self._values(annotation)]

    def _values(self, annotation: Annotation) -> Iterator[dict[str, object]]:
        """Yield the `value` object of each of an annotation's results for this control."""
        for result in objects_in(annotation.get("result")):
            value = result.get("value")
            if result.get("from_name") == self.control and isinstance(value, dict):
                yield value

    def _new_result(self) -> dict[str, object]:
        """Return a result for this control that has no value yet."""
        return {"from_name": self.control, "to_name": self.target, "type": self.kind}


class _SpanControl(_Control):
    """The answers to a `Labels` control, which has a result for each span."""

    def _labels(self, annotation: Annotation) -> list[object]:
        """Return an annotation's one label, which is the list of its spans in the order of the text."""
        return [sorted(self._values(annotation), key=_offsets_of)]

    def corrected(self, record: Record, label: Any) -> Record:
        """Return a task's annotations with the spans in `label` in each that was not skipped, or in a new one."""
        annotations = copy.deepcopy(objects_in(record[self.field.column]))
        if all(map(_is_skipped, annotations)):
            annotations.append({})
        for annotation in annotations:
            if not _is_skipped(annotation):
                annotation["result"] = self._results_with_spans(objects_in(annotation.get("result")), label)
        return {self.field.column: annotations}

    def _results_with_spans(self, results: list[dict[str, object]], spans: Sequence[Any]) -> list[dict[str, object]]:
        """Return an annotation's results with this control's replaced by `spans`. Other controls' results follow."""
        old_spans = [result for result in results if result.get("from_name") == self.control]
        others = [result for result in results if result.get("from_name") != self.control]
        new_spans = []
        for span, earlier in zip(spans, _earlier_results(spans, old_spans), strict=True):
            result = earlier or self._new_result()
            new_spans.append({**result, "value": span})
        return new_spans + others


def _is_skipped(annotation: Annotation) -> bool:
    """Return whether the annotator skipped the task."""
    return bool(annotation.get("was_cancelled"))


def _author_of(annotation: Annotation) -> object:
    """Return the email address or the id of whoever made an annotation."""
    author = annotation.get("completed_by")
    if isinstance(author, dict):
        return author.get("email") or author.get("id")
    return author


def _earlier_results(spans: Sequence[Any], results: Sequence[Any]) -> list[Any]:
    """Return the result that each span had, or `None`, so that it keeps the id by which relations know it.

    It is the one with the same offsets, or else one with the same words whose offsets were mended.
    """
    unclaimed = {_offsets_of(result["value"]): result for result in results}
    found = [unclaimed.pop(_offsets_of(span), None) for span in spans]
    for position, span in enumerate(spans):
        if found[position] is not None or not span.get("text"):
            continue
        same_words = [offsets for offsets, result in unclaimed.items() if result["value"].get("text") == span["text"]]
        if same_words:
            found[position] = unclaimed.pop(same_words[0])
    return found


def _offsets_of(span: Any) -> tuple[int, int]:
    """Return a span's start and end, with 0 for one that is missing."""
    return int(span.get("start", 0)), int(span.get("end", 0))
