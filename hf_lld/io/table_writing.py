"""Writing a table in the format that its file's extension names."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, plain_values
from hf_lld.io.storage import PathLike, atomic_path

AnyColumns = Mapping[str, Iterable[object]]

# Apostrophes that are already there get one more, so that unescaping is exact.
_FORMULA = re.compile(r"'*(?![+-](\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\Z)(\s*[=+@-]|[\t\r])", re.ASCII)


def write_table(path: PathLike, columns: AnyColumns) -> None:
    """Write columns of equal length, whole or not at all. Those of a `Table` get their types back, except in CSV."""
    require_table_format(path)
    with atomic_path(path) as unfinished:
        _WRITERS[Path(path).suffix.lower()](unfinished, columns)


def require_table_format(path: PathLike) -> None:
    """Refuse, before long work starts, a name that tells `write_table` no format."""
    if Path(path).suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell the format of {path}. End its name with one of {', '.join(_WRITERS)}.")


def escape_formula(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula. Plain numbers are left alone."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """Undo `escape_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _write_delimited(path: Path, columns: AnyColumns, separator: str) -> None:
    texts = {escape_formula(name): [escape_formula(cell_text(cell)) for cell in columns[name]] for name in columns}
    pd.DataFrame(texts, dtype=object).to_csv(path, sep=separator, index=False, lineterminator="\r\n")


def _write_json(path: Path, columns: AnyColumns, start: str, between: str, end: str) -> None:
    # pandas' own writer rounds floats. JSON has no NaN or infinity, so a second pass makes them null.
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    typed = [json.loads(encode(plain_values(column)), parse_constant=lambda _: None) for column in columns.values()]
    records = (encode(dict(zip(columns, row, strict=True))) for row in zip(*typed, strict=True))
    path.write_text(start + between.join(records) + end, encoding="utf-8", newline="")


def _write_parquet(path: Path, columns: AnyColumns) -> None:
    arrays = {}
    for name, column in columns.items():
        try:
            arrays[name] = getattr(column, "arrow", None) or pa.array(plain_values(column))
            # Some types, such as an object with no keys, fail only when they are written.
            pq.write_table(pa.table({name: arrays[name][:0]}), pa.BufferOutputStream())
        except (pa.ArrowException, OverflowError):
            arrays[name] = pa.array(map(cell_text, column), type=pa.string())
    pq.write_table(pa.table(arrays), path)


def _write_workbook(path: Path, columns: AnyColumns) -> None:
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        # It would otherwise store some texts as formulas or links.
        sheet.add_write_handler(str, xlsxwriter.worksheet.Worksheet.write_string)
        for position, (name, column) in enumerate(columns.items()):
            if sheet.write_column(0, position, [name, *map(_sheet_value, plain_values(column))]):
                raise InputError(f"{name!r} has more rows or characters than a sheet holds. Write CSV or JSON Lines.")


def _sheet_value(value: object) -> object:
    # A sheet keeps 15 digits of a number, which would change a long id.
    return value if isinstance(value, int | float) and abs(value) < 1e15 else cell_text(value) or None


_WRITERS: dict[str, Callable[[Path, AnyColumns], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".jsonl": partial(_write_json, start="", between="\n", end="\n"),
    ".json": partial(_write_json, start="[\n", between=",\n", end="\n]\n"),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
