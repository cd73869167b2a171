"""An answer is one annotator's label for one row, as a table holds it and before it is turned into a class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.tables import Table
from hf_lld.wording import listed


class Answer(NamedTuple):
    """One annotator's label for one row, and any reason to set it aside, such as "draft" or "skipped"."""

    row: int
    annotator: object
    label: object
    reason_to_skip: str | None = None


@dataclass(frozen=True)
class Answers:
    """A table's answers, as lists with an entry for each, in the order of the rows. A row may have none, or several.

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
    def of(cls, answers: Sequence[Answer]) -> "Answers":
        """Collect the answers that count, and tally the others.

        An answer does not count if it has a reason to be skipped, or if its annotator later gave the row another label.
        """
        set_aside = Counter(answer.reason_to_skip for answer in answers if answer.reason_to_skip)
        usable = [answer for answer in answers if not answer.reason_to_skip]
        names = [cell_text(answer.annotator) for answer in usable]
        last_labels = {(answer.row, name): answer.label for answer, name in zip(usable, names, strict=True)}
        rows = []
        annotators = []
        labels = []
        for answer, name in zip(usable, names, strict=True):
            last_label = last_labels[answer.row, name]
            # The test of identity is for NaN, which is not equal to itself.
            if name and answer.label is not last_label and answer.label != last_label:
                set_aside["answered again later"] += 1
                continue
            rows.append(answer.row)
            annotators.append(name)
            labels.append(answer.label)
        return cls(rows, annotators, labels, set_aside)

    def by_row(self, table: Table) -> list[object]:
        """Return each row's one label, or `None` if it has no answer. A row whose answers differ is refused."""
        labels: list[object] = [None] * len(table)
        for row, label in zip(self.row, self.label, strict=True):
            if labels[row] is not None and labels[row] != label:
                raise InputError(
                    f"Row {row} of {table.source} has the answers {listed([labels[row], label])}. Several answers "
                    "a row must each be one class, by another annotator. Keep one answer a row."
                )
            labels[row] = label
        return labels
