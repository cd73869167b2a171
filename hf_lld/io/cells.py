"""Turn typed values, from JSON, Parquet, a spreadsheet or Python, into the text that a user would have typed."""

import datetime
import json
import re
from collections.abc import Iterable

import pandas as pd

from hf_lld.io.decoding import with_line_feeds

Columns = dict[str, list[str]]

_SURROGATE = re.compile("[\ud800-\udfff]")


class TypedColumn(list[str]):
    """A column of text that remembers its typed values, so that they can be written back."""

    def __init__(self, typed: list[object]) -> None:
        super().__init__(map(cell_text, typed))
        self.typed = typed


class ColumnWithReturns(list[str]):
    """Texts whose line ends are read as line feeds. It remembers them as typed, so that they can be written back."""

    def __init__(self, exact: list[str]) -> None:
        super().__init__(map(with_line_feeds, exact))
        self.exact = exact


def text_column(values: list[object]) -> list[str]:
    """Return the values as a column of text, which remembers their types if any is not a string."""
    if set(map(type, values)) <= {str}:
        return [whole_characters(str(value)) for value in values]
    return TypedColumn(values)


def plain_values(values: Iterable[object]) -> list[object]:
    """Return the Python values of a list, of a `TypedColumn`, or of a NumPy, pandas or torch array."""
    if isinstance(values, TypedColumn):
        return values.typed
    items = values.tolist() if hasattr(values, "tolist") else values
    return [item.tolist() if hasattr(item, "tolist") else item for item in items]


def whole_characters(text: str) -> str:
    """Replace any half of an emoji, as a cut-off post leaves, by U+FFFD. It could be neither tokenized nor written."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def cell_text(value: object) -> str:
    """Return one value as text. A missing one is blank, a whole number has no point, and a list or object is JSON."""
    if type(value) in (str, int):
        return whole_characters(str(value))
    [value] = plain_values([value])
    if isinstance(value, list | tuple | dict | bool):
        try:
            return json.dumps(value, ensure_ascii=False, default=cell_text)
        except TypeError:  # JSON has no keys such as dates.
            return str(value)
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
