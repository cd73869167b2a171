"""A table's layout lists the fields that may hold its texts and its labels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hf_lld.io.cells import cell_text
from hf_lld.labels.fields import Field, LabelField
from hf_lld.labels.kinds.span_entries import holds_spans


class Layout(NamedTuple):
    """The candidates for a table's texts and labels.

    Attributes:
        tool: The annotation tool that wrote the table, if one did.
        texts: The fields that may be its texts.
        labels: The fields that may be its labels.
        refusal: Why the tool's answers cannot be read unless the user names them, or a blank if they can.
    """

    tool: str | None
    texts: Sequence[Field]
    labels: Sequence[LabelField]
    refusal: str = ""


def innermost_fields(field: Field, values: Sequence[object]) -> Iterator[Field]:
    """Yield `field` itself, or if its `values` are all objects or blank, the fields nested in them at any depth.

    Objects that hold spans are not entered.
    """
    objects = [value for value in values if isinstance(value, dict)]
    others = (value for value in values if not isinstance(value, dict))
    if not any(objects) or holds_spans(objects) or any(map(cell_text, others)):
        yield field
        return
    keys = dict.fromkeys(key for value in objects for key in value if isinstance(key, str))
    for key in keys:
        inner = Field(field.column, (*field.keys, key))
        yield from innermost_fields(inner, [value.get(key) for value in objects])
