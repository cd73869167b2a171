"""Read and correct tags that each have a column, which says on every row whether the tag applies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.tables import Table
from hf_lld.labels.answers import Answers
from hf_lld.labels.fields import Field, LabelField, Record
from hf_lld.labels.reading.shapes import YES, YES_OR_NO
from hf_lld.wording import listed

# Any of these in one of a row's columns makes the whole row unlabelled.
_UNLABELLED = frozenset({"-1", "-1.0", "-100"})


class _YesAndNo(NamedTuple):
    """The values by which a column says that its tag applies, and that it does not."""

    yes: object
    no: object


@dataclass(frozen=True, kw_only=True)
class TagColumns(LabelField):
    """Labels that have a column for each tag. A row's answer is the list of the tags whose columns say yes.

    Attributes:
        fields: A field for each tag.
        tags: Their names.
        forms: How each field writes yes and no.
    """

    holds_labels = False

    fields: tuple[Field, ...]
    tags: tuple[str, ...]
    forms: tuple[_YesAndNo, ...]

    @classmethod
    def of(cls, table: Table, fields: list[Field], tags: Sequence[str]) -> "TagColumns":
        """Learn how each field writes yes and no. One that never says either borrows the form from another field."""
        examples = [_yes_and_no_in(field, table) for field in fields]
        in_any_field: dict[str, object] = {}
        for in_field in examples:
            in_any_field |= in_field
        blank = None if isinstance(in_any_field.get("yes"), int | float) else ""
        defaults = {"yes": 1, "no": blank} | in_any_field
        forms = tuple(_YesAndNo(**(defaults | in_field)) for in_field in examples)
        return cls(fields[0], fields=tuple(fields), tags=tuple(tags), forms=forms)

    def answers(self, table: Table) -> Answers:
        """Return each row's list of tags as its one answer, or `None` if the row is unlabelled."""
        # Where only yes is written, a row of blanks has no tag. Where no is written too, it has no label.
        writes_no = any(folded(form.no) for form in self.forms)
        cached_folded = cache(folded)
        columns = [map(cached_folded, field.texts(table)) for field in self.fields]
        labels: list[list[str] | None] = []
        for cells in zip(*columns, strict=True):
            if not _UNLABELLED.isdisjoint(cells) or (writes_no and not any(cells)):
                labels.append(None)
            else:
                labels.append([tag for tag, cell in zip(self.tags, cells, strict=True) if cell in YES])
        return Answers(range(len(table)), [""] * len(table), labels)

    def corrected(self, record: Record, label: object) -> Record:
        """Return the cells of a row that must change for it to have just the tags in the list `label`."""
        assert isinstance(label, list)
        new = [tag for tag in label if tag not in self.tags]
        if new:
            raise InputError(f"The reviews add {listed(new)}. Add a column for it, and name it with --label-column.")
        cells: dict[str, object] = {}
        for field, tag, form in zip(self.fields, self.tags, self.forms, strict=True):
            # Several tags may be keys of one cell, which an earlier tag has then changed already.
            cell = cells.get(field.column, record[field.column])
            wanted = form.yes if tag in label else form.no
            if folded(field.inside(cell)) != folded(wanted):
                cells[field.column] = field.replaced(cell, wanted)
        return cells


def folded(cell: object) -> str:
    """Return a cell's text in lower case, without spaces around it."""
    return cell_text(cell).strip().casefold()


def _yes_and_no_in(field: Field, table: Table) -> dict[str, object]:
    """Return an example of the field's values under "yes" and under "no", as far as it has them.

    A value that says neither, and is not blank or the sign of an unlabelled row, is refused.
    """
    texts = field.texts(table)
    value_of_text = dict(zip(texts, field.values(table), strict=True))
    examples = {}
    for text, value in value_of_text.items():
        word = folded(text)
        if word in YES_OR_NO:
            examples["yes" if word in YES else "no"] = value
        elif word and word not in _UNLABELLED:
            raise InputError(
                f"Row {texts.index(text)} of {table.source} has {listed([text])} in {field.name!r}. Several "
                "--label-column flags name a column for each tag, which holds 0 or 1. For classes, name one column."
            )
    return examples
