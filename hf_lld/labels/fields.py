"""A column of a table, or a value nested in its cells, as a dotted path such as `data.text` names it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hf_lld.io.cells import cell_text, plain_values, text_column
from hf_lld.io.tables import Table

_SAMPLE_ROWS = 1_000


@dataclass(frozen=True)
class Field:
    """A column, and the keys or list positions that lead into each of its cells. A cell may be JSON in a string."""

    column: str
    keys: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return ".".join([self.column, *self.keys])

    def values(self, table: Table) -> list[object]:
        """Each row's typed value, or `None` where the path leads nowhere."""
        cells = plain_values(table.columns[self.column])
        return [self.inside(cell) for cell in cells] if self.keys else cells

    def texts(self, table: Table) -> list[str]:
        return text_column(self.values(table)) if self.keys else table.columns[self.column]

    def sample(self, table: Table) -> list[object]:
        """Some of the values, spread over the table, which may be sorted."""
        cells = table.columns[self.column]
        return [self.inside(cell) for cell in getattr(cells, "typed", cells)[:: max(1, len(cells) // _SAMPLE_ROWS)]]

    def inside(self, cell: object) -> object:
        for key in self.keys:
            cell = _children(cell).get(key)
        return cell

    def replaced(self, cell: object, value: object) -> object:
        """A copy of a cell of the column, with `value` at the end of the path."""
        return _replaced(cell, self.keys, value)


def find_field(table: Table, name: str) -> Field | None:
    """The column called `name`, or else the nested value that it is a path to."""
    parts = name.split(".")
    for cut in range(len(parts), 0, -1):
        if column := table.find_column(".".join(parts[:cut])):
            field = Field(column, tuple(parts[cut:]))
            if not field.keys or any(value is not None for value in field.values(table)):
                return field
    return None


def all_fields(table: Table) -> list[Field]:
    """The columns, with the values inside those that hold objects in their place."""
    return [leaf for column in table.columns for leaf in leaves(Field(column), Field(column).sample(table))]


def leaves(field: Field, values: Sequence[object]) -> Iterator[Field]:
    """`field`, or if its `values` are objects, the fields inside them."""
    objects = [value for value in values if isinstance(value, dict)]
    if not any(objects) or any(cell_text(value) for value in values if not isinstance(value, dict)):
        yield field
        return
    for key in dict.fromkeys(key for value in objects for key in value if isinstance(key, str)):
        yield from leaves(Field(field.column, (*field.keys, key)), [value.get(key) for value in objects])


def objects_in(cell: object) -> list[dict[str, object]]:
    """The objects in a list. Any other value has none."""
    items = parsed(cell)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def parsed(cell: object) -> object:
    """The list or object that a string holds as JSON, or else the cell as it is."""
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _children(value: object) -> dict[str, object]:
    value = parsed(value)
    if isinstance(value, list):
        return {str(position): item for position, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _replaced(cell: object, keys: tuple[str, ...], value: object) -> object:
    if not keys:
        return value
    before, children = parsed(cell), _children(cell)
    changed = {**children, keys[0]: _replaced(children.get(keys[0]), keys[1:], value)}
    whole = list(changed.values()) if isinstance(before, list) or (keys[0] == "0" and not children) else changed
    return whole if before is cell else json.dumps(whole, ensure_ascii=False)
