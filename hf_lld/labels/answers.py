"""Where a table keeps its labels: reading the answers from there, and putting another label in their place."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar, NamedTuple

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.tables import Table
from hf_lld.labels.fields import Field
from hf_lld.wording import listed

Record = Mapping[str, object]


@dataclass(frozen=True)
class Answers:
    """An entry for each answer, in the order of the rows. A row may have none, or several.

    Attributes:
        row: The answer's row.
        annotator: Who gave it, or a blank.
        label: Its typed value, which may be a list.
        set_aside: How many answers were left out, by the reason that the export gives.
    """

    row: Sequence[int]
    annotator: Sequence[str]
    label: Sequence[object]
    set_aside: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, answers: Sequence[tuple[int, object, object, str | None]]) -> "Answers":
        """From a row, an annotator, a label, and any reason to set that answer aside."""
        kept = [answer for answer in answers if not answer[3]]
        return cls(
            [row for row, _, _, _ in kept],
            [cell_text(annotator) for _, annotator, _, _ in kept],
            [label for _, _, label, _ in kept],
            Counter(reason for _, _, _, reason in answers if reason),
        )

    def by_row(self, table: Table) -> list[object]:
        """Each row's one label, or `None`. Its annotators must agree."""
        labels: list[object] = [None] * len(table)
        for row, label in zip(self.row, self.label, strict=True):
            if labels[row] is not None and labels[row] != label:
                raise InputError(
                    f"Row {row} of {table.source} has the answers {listed([labels[row], label])}. Several answers "
                    "a row must each be one class, by another annotator. Keep one answer a row."
                )
            labels[row] = label
        return labels


@dataclass(frozen=True)
class LabelField:
    """A field with one answer a row. The adapters of annotation tools extend it.

    Attributes:
        field: Where the labels lie.
        annotator: Where the table says who gave them.
        holds_labels: Whether the field's values are the labels themselves, and not records of them.
    """

    holds_labels: ClassVar[bool] = True

    field: Field
    annotator: Field | None = None

    @property
    def name(self) -> str:
        """What `--label-column` and messages call it."""
        return self.field.name

    def answers(self, table: Table) -> Answers:
        annotators = self.annotator.texts(table) if self.annotator else [""] * len(table)
        return Answers(range(len(table)), annotators, self.field.values(table))

    def corrected(self, record: Record, label: object) -> Record:
        """The cells of a row that change when it gets `label`, a value like those of `answers`."""
        return {self.field.column: self.field.replaced(record[self.field.column], label)}


@dataclass(frozen=True)
class VettedLabelField(LabelField):
    """Labels beside a column whose verdict may set them aside. A label that we write gets the verdict `acceptance`."""

    _: KW_ONLY
    verdict: Field
    rejections: tuple[str, ...]
    acceptance: str | None = None

    def answers(self, table: Table) -> Answers:
        given = super().answers(table)
        reasons = [verdict if verdict in self.rejections else None for verdict in self.verdict.texts(table)]
        return Answers.of(list(zip(given.row, given.annotator, given.label, reasons, strict=True)))

    def corrected(self, record: Record, label: object) -> Record:
        verdict = {self.verdict.column: self.acceptance} if self.acceptance else {}
        return {**verdict, **super().corrected(record, label)}


class Layout(NamedTuple):
    """The tool that wrote a table, if one did, and the fields that may be its texts and its labels."""

    tool: str | None
    texts: Sequence[Field]
    labels: Sequence[LabelField]
