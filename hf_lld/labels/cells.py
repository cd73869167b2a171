"""Look inside a table's cells, which may hold lists and objects, even written out in a string."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from hf_lld.io.cells import cell_text

Cell = TypeVar("Cell")

_SAMPLE_ROWS = 1_000
# This matches an object or a nested list, as JSON or Python writes it. A language model may put a code fence round it.
NESTED = re.compile(r"""\s*(?:```\w*\s*)?((?:\{\s*(["']).*?\2\s*:|[\[(]\s*[\[({]).*)""", re.DOTALL)
WRITTEN_ITEM = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|-?\d[\d.]*+|None|True|False""")
_ITEMS = rf"(?:\s*+(?:{WRITTEN_ITEM.pattern})\s*+,?)*+\s*"
# This matches a list as JSON, Python or NumPy writes it, a tuple or a set. NumPy puts no commas, and (1) is no tuple.
_WRITTEN_LIST = re.compile(rf"\[{_ITEMS}\]|\((?=.*,|\)){_ITEMS}\)|\{{{_ITEMS}\}}|set\(\)")
_FIRST_QUOTE_IS_SINGLE = re.compile(r"""[^"]*'""")


def sample_of(cells: Sequence[Cell]) -> Sequence[Cell]:
    """Return about a thousand of a column's cells, evenly spaced, since the column may be sorted."""
    return cells[:: max(1, len(cells) // _SAMPLE_ROWS)]


def mostly(holds: Callable[[Cell], object], values: Sequence[Cell]) -> bool:
    """Return whether the test `holds` for more than half of the values."""
    passing = [value for value in values if holds(value)]
    return len(passing) > len(values) / 2


def is_filled(cell: object) -> bool:
    """Return whether a cell holds more than a missing value or spaces."""
    return bool(cell_text(cell).strip())


def parsed(cell: object) -> object:
    """Return the list or object that is written out in a string, and any other cell as it is."""
    if not isinstance(cell, str):
        return cell
    nested = NESTED.match(cell)
    parsers: list[Callable[[str], object]]
    if nested:
        written = nested[1].rstrip("` \n")
        parsers = [json.loads, ast.literal_eval]
    elif cell.startswith(("{", "[")):
        written = cell
        parsers = [json.loads]
    else:
        return cell
    for parse in parsers:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(written)
    return cell


def written_like(value: object, like: object) -> object:
    """Write a list or object out as JSON or Python if the cell `like` is so written, and else return it as it is.

    This reverses `parsed`, so that whatever parses the column's other cells can parse this one.
    """
    if parsed(like) is like:
        return value
    if _FIRST_QUOTE_IS_SINGLE.match(str(like)):
        return repr(value)
    return json.dumps(value, ensure_ascii=False)


def items_of(cell: object) -> list[object] | None:
    """Return the items of a list, tuple or set, even one that is written out in a string. Other cells give `None`."""
    if isinstance(cell, str) and not cell.startswith(("[", "{", "(", "set()")):
        return None
    value = parsed(cell)
    if isinstance(value, dict):
        # Label Studio's flat exports wrap a list in this way.
        value = value.get("choices")
    if isinstance(value, str) and _WRITTEN_LIST.fullmatch(value):
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(item) for item in WRITTEN_ITEM.findall(value)]
    if isinstance(value, set | frozenset):
        return sorted(value, key=cell_text)
    return list(value) if isinstance(value, list | tuple) else None


def objects_in(cell: object) -> list[dict[str, object]]:
    """Return the objects in a cell that holds a list. Any other cell has none."""
    items = parsed(cell)
    if not isinstance(items, list):
        return []
    return [item for item in items if isinstance(item, dict)]


def is_object(cell: object) -> bool:
    """Return whether a cell holds an object, or one written out. Label Studio's `{"choices": [...]}` is a list."""
    nested = NESTED.match(cell_text(cell))
    return nested is not None and nested[1].startswith("{") and items_of(cell) is None
