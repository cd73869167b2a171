"""Read and correct Argilla's exports.

Each row is a record, with a list of users' responses to each question. A model's suggestions are no labels.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from hf_lld.io.tables import Table
from hf_lld.labels.answers import Answer, Answers
from hf_lld.labels.cells import items_of, objects_in
from hf_lld.labels.fields import Field, LabelField, Record
from hf_lld.labels.reading.layout import Layout

_UNFINISHED = ("draft", "discarded")
# A flat export has a column for each key of a response, whose name has this ending after `QUESTION.responses`.
_COLUMN_ENDINGS = {"value": "", "user_id": ".users", "status": ".status"}

Response = dict[str, object]


def argilla_layout(table: Table, fields: list[Field]) -> Layout:
    """Return the layout of an Argilla export with these `fields`. For any other table it has no labels."""
    labels: list[LabelField] = []
    for field in fields:
        if field.column.endswith(".responses") and f"{field.column}.users" in table.columns:
            labels.append(_Responses(field, is_flat=True).with_users(table))
        elif _holds_responses(field, table):
            labels.append(_Responses(field).with_users(table))
        elif field.name == "annotation" and "annotation_agent" in table.columns:
            labels.append(LabelField(field, Field("annotation_agent")))
    texts = [field for field in fields if field.column == "fields"]
    if not texts:
        # A flat export has its texts beside columns that start with a question's name.
        question_prefixes = [question.name + joiner for question in labels for joiner in ".-_"]
        texts = [field for field in fields if not field.name.startswith(("inputs", *question_prefixes))]
    return Layout("Argilla", texts, labels)


def _holds_responses(field: Field, table: Table) -> bool:
    """Return whether some sampled cell of the field is a list with an object that has `user_id` and `value`."""
    return any({"user_id", "value"} <= item.keys() for cell in field.sample(table) for item in objects_in(cell))


def _is_unfinished(response: Response) -> bool:
    """Return whether a response is a draft or was discarded."""
    return response.get("status") in _UNFINISHED


@dataclass(frozen=True)
class _Responses(LabelField):
    """The responses to one question. A cell holds a list of objects with `value`, `user_id` and `status`.

    Attributes:
        is_flat: Whether each of those keys has a column of lists instead.
        users: The table's users, the busiest first. Argilla takes a response only from a user whom it knows.
    """

    holds_labels = False

    is_flat: bool = False
    users: tuple[object, ...] = ()

    @property
    def name(self) -> str:
        """Return the question's name, by which `--label-column` and messages know it."""
        return self.field.name.removeprefix("responses.").removesuffix(".responses")

    def with_users(self, table: Table) -> "_Responses":
        """Return a copy that knows the users who responded in the table, the busiest first."""
        counts = Counter(response.get("user_id") for _, response in self._each_response(table))
        return replace(self, users=tuple(user for user, _ in counts.most_common() if user is not None))

    def answers(self, table: Table) -> Answers:
        """Return each user's response as an answer. Drafts and discarded responses are set aside."""
        answers = []
        for row, response in self._each_response(table):
            reason = str(response["status"]) if _is_unfinished(response) else None
            answers.append(Answer(row, response.get("user_id"), response.get("value"), reason))
        return Answers.of(answers)

    def corrected(self, record: Record, label: object) -> Record:
        """Return a record's cells with `label` in each submitted response. If it has none, one is added."""
        responses = self._responses(record)
        if all(map(_is_unfinished, responses)):
            responses = self._with_submitted(responses)
        responses = [old if _is_unfinished(old) else {**old, "value": label} for old in responses]
        if not self.is_flat:
            return super().corrected(record, responses)
        cells = {}
        for key, ending in _COLUMN_ENDINGS.items():
            column = self.field.column + ending
            if column in record:
                cells[column] = [response[key] for response in responses]
        return cells

    def _with_submitted(self, unfinished: list[Response]) -> list[Response]:
        """Add a submitted response, still without a value, under the busiest user who has none among `unfinished`.

        A user has one response a record. So if all have an unfinished one, the new one replaces the busiest user's.
        """
        taken = [response.get("user_id") for response in unfinished]
        free = [user for user in self.users if user not in taken]
        candidates = free or self.users
        user = candidates[0] if candidates else None
        others = [response for response in unfinished if user is None or response.get("user_id") != user]
        return [*others, {"user_id": user, "status": "submitted"}]

    def _each_response(self, table: Table) -> Iterator[tuple[int, Response]]:
        """Yield each response to this question in the table, after the number of its row."""
        columns = {name: Field(name).values(table) for name in table.columns if name.startswith(self.field.column)}
        for row, cells in enumerate(zip(*columns.values(), strict=True)):
            record = dict(zip(columns, cells, strict=True))
            for response in self._responses(record):
                yield row, response

    def _responses(self, record: Record) -> list[Response]:
        """Return one record's responses as objects, putting them together from a flat export's parallel lists."""
        if not self.is_flat:
            return objects_in(self.field.inside(record[self.field.column]))
        lists = [items_of(record.get(self.field.column + ending)) or [] for ending in _COLUMN_ENDINGS.values()]
        return [dict(zip(_COLUMN_ENDINGS, parts, strict=True)) for parts in zip_longest(*lists)]
