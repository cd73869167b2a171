"""A field is where a table keeps its texts or labels: a column, or a value nested in its cells, such as `data.text`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from hf_lld.io.cells import TypedColumn, plain_values, text_column
from hf_lld.io.tables import Table
from hf_lld.labels.answers import Answer, Answers
from hf_lld.labels.cells import parsed, sample_of, written_like

# A record has one row's cells, by the names of their columns.
Record = Mapping[str, object]


@dataclass(frozen=True)
class Field:
    """A column, and the keys or list positions that lead into each of its cells. A cell may be JSON in a string."""

    column: str
    keys: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """Return the dotted path of the field, such as `data.text`."""
        return ".".join([self.column, *self.keys])

    def values(self, table: Table) -> list[object]:
        """Return each row's value in its own type, or `None` where the path leads nowhere."""
        cells = plain_values(table.columns[self.column])
        return [self.inside(cell) for cell in cells] if self.keys else cells

    def texts(self, table: Table) -> list[str]:
        """Return each row's value as text, which is blank where the path leads nowhere."""
        return text_column(self.values(table)) if self.keys else table.columns[self.column]

    def sample(self, table: Table) -> list[object]:
        """Return the values of about a thousand rows from all over the table, each in its own type."""
        column = table.columns[self.column]
        cells = column.typed if isinstance(column, TypedColumn) else column
        return [self.inside(cell) for cell in sample_of(cells)]

    def inside(self, cell: object) -> object:
        """Follow the keys into a cell of the column, and return the value there, or `None`."""
        for key in self.keys:
            cell = _children(cell).get(key)
        return cell

    def replaced(self, cell: object, value: object) -> object:
        """Return a copy of a cell of the column, with `value` at the end of the path."""
        if not self.keys:
            return value
        key = self.keys[0]
        rest_of_path = Field(self.column, self.keys[1:])
        children = _children(cell)
        changed = {**children, key: rest_of_path.replaced(children.get(key), value)}
        starts_a_list = key == "0" and not children
        if isinstance(parsed(cell), list) or starts_a_list:
            return written_like(list(changed.values()), cell)
        return written_like(changed, cell)


def find_field(table: Table, name: str) -> Field | None:
    """Return the column called `name`, or else the nested value to which `name` is a dotted path, or else `None`."""
    parts = name.split(".")
    # A column's own name may have dots, so the longest name is tried first.
    for cut in range(len(parts), 0, -1):
        column = table.find_column(".".join(parts[:cut]))
        if not column:
            continue
        field = Field(column, tuple(parts[cut:]))
        if not field.keys or any(value is not None for value in field.values(table)):
            return field
    return None


def _children(cell: object) -> dict[str, object]:
    """Return the values in an object by their keys, or those in a list by "0", "1" and so on. Other cells have none."""
    value = parsed(cell)
    if isinstance(value, list):
        return {str(position): item for position, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


@dataclass(frozen=True)
class LabelField:
    """A field with one answer a row, which it can read and correct. The adapters of annotation tools extend it.

    Attributes:
        holds_labels: Whether the field's values are the labels themselves, and not records of them.
        field: Where the labels lie.
        annotator: Where the table says who gave them.
        verdict: Where the table says whether an answer was accepted.
        rejections: The verdicts that set an answer aside.
        acceptance: The verdict to write beside a corrected label, if any.
    """

    holds_labels: ClassVar[bool] = True

    field: Field
    annotator: Field | None = None
    verdict: Field | None = None
    rejections: tuple[str, ...] = ()
    acceptance: str | None = None

    @property
    def name(self) -> str:
        """Return what `--label-column` and messages call these labels."""
        return self.field.name

    def answers(self, table: Table) -> Answers:
        """Return each row's label and its annotator, without the answers whose verdict rejects them."""
        annotators = self.annotator.texts(table) if self.annotator else [""] * len(table)
        labels = self.field.values(table)
        if self.verdict is None:
            return Answers(range(len(table)), annotators, labels)
        answers = []
        for row, verdict in enumerate(self.verdict.texts(table)):
            reason = verdict if verdict in self.rejections else None
            answers.append(Answer(row, annotators[row], labels[row], reason))
        return Answers.of(answers)

    def corrected(self, record: Record, label: object) -> Record:
        """Return the cells of a row that change when it gets `label`, which is a value like those of `answers`."""
        cells: dict[str, object] = {}
        if self.verdict and self.acceptance:
            cells[self.verdict.column] = self.acceptance
        cells[self.field.column] = self.field.replaced(record[self.field.column], label)
        return cells
