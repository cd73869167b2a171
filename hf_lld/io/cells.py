"""Typed values (from JSON, Parquet, a spreadsheet or Python) as the text a user would have typed."""

import datetime
import json
import math
from collections.abc import Sequence
from typing import Any

Columns = dict[str, list[str]]


class TypedColumn(list[str]):
    """A column of text that remembers its typed values, so that writing it to JSON or Parquet loses nothing."""

    def __init__(self, typed: Sequence[Any], arrow_type: Any = None) -> None:
        super().__init__(map(cell_text, typed))
        self.typed = typed
        self.arrow_type = arrow_type


def text_column(values: list[Any]) -> list[str]:
    """`values` as text, which remembers their types if any is not a string."""
    return values if set(map(type, values)) <= {str} else TypedColumn(values)


def plain_value(value: Any) -> Any:
    """A NumPy or torch value as the Python one."""
    return value.tolist() if hasattr(value, "tolist") else value


def cell_text(value: Any) -> str:
    """The text of one value. Missing values are blank, and whole numbers have no point."""
    if type(value) is str:
        return value
    if type(value) is int:
        return str(value)
    value = plain_value(value)
    # pandas' markers are known by name, which spares importing it.
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    return str(value)
