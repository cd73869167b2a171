"""Writing a table in the format that its file's extension names."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hf_lld.errors import InputError
from hf_lld.io.cells import TypedColumn, cell_text, plain_value
from hf_lld.io.storage import PathLike, atomic_path

AnyColumns = Mapping[str, Sequence[Any]]

# Apostrophes that are already there get one more, so that unescaping is exact.
_FORMULA = re.compile(r"'*(?![+-](\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\Z)(\s*[=+@-]|[\t\r])", re.ASCII)
_NOT_ALLOWED_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MAX_SHEET_ROWS = 1_048_575
_MAX_CELL_CHARACTERS = 32_767


def write_table(path: PathLike, columns: AnyColumns) -> None:
    """
    Write a table, whole or not at all.

    Args:
        path (`str` or `os.PathLike`):
            A `.csv`, `.tsv`, `.jsonl`, `.json`, `.parquet` or `.xlsx` file.
        columns (`Mapping[str, Sequence]`):
            Lists or arrays of equal length. Columns of a `Table` get their types back in JSON and Parquet.
    """
    require_table_format(path)
    with atomic_path(path) as partial:
        _WRITERS[Path(path).suffix.lower()](partial, columns)


def require_table_format(path: PathLike) -> None:
    """Refuse, before long work starts, a path that `write_table` could not write."""
    if Path(path).suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell the format of {path}. End its name with one of {', '.join(_WRITERS)}.")
    if Path(path).is_dir():
        raise InputError(f"Cannot write to {path}: it is a folder. Name a file.")


def escape_formula(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula. Plain numbers are left alone."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """Undo `escape_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _typed(column: Sequence[Any]) -> Sequence[Any]:
    return column.typed if isinstance(column, TypedColumn) else [plain_value(value) for value in plain_value(column)]


def _write_delimited(path: Path, columns: AnyColumns, separator: str) -> None:
    escaped = (map(escape_formula, map(cell_text, plain_value(column))) for column in columns.values())
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(escape_formula, columns))
        writer.writerows(zip(*escaped, strict=True))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _json_records(columns: AnyColumns) -> Iterator[str]:
    encoder = json.JSONEncoder(ensure_ascii=False, default=cell_text)
    for row in zip(*(map(_finite, _typed(column)) for column in columns.values()), strict=True):
        yield encoder.encode(dict(zip(columns, row, strict=True)))


def _write_json_lines(path: Path, columns: AnyColumns) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{record}\n" for record in _json_records(columns))


def _write_json_array(path: Path, columns: AnyColumns) -> None:
    path.write_text("[\n" + ",\n".join(_json_records(columns)) + "\n]\n", encoding="utf-8", newline="")


def _write_parquet(path: Path, columns: AnyColumns) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def array(column: Sequence[Any]) -> Any:
        try:
            typed = pa.array(_typed(column), type=getattr(column, "arrow_type", None))
            # Some types, such as an object with no keys, fail only when they are written.
            pq.write_table(pa.table({"trial": typed[:0]}), pa.BufferOutputStream())
        except (pa.ArrowException, OverflowError):
            return pa.array(map(cell_text, column), type=pa.string())
        return typed

    pq.write_table(pa.table({name: array(column) for name, column in columns.items()}), path)


def _write_workbook(path: Path, columns: AnyColumns) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    values = [[name, *map(_sheet_value, _typed(column))] for name, column in columns.items()]
    for column in values:
        longest = max(len(value) for value in column if isinstance(value, str))
        if len(column) - 1 > _MAX_SHEET_ROWS or longest > _MAX_CELL_CHARACTERS:
            raise InputError(
                f"A sheet holds {_MAX_SHEET_ROWS:,} rows and {_MAX_CELL_CHARACTERS:,} characters a cell, "
                f"and the column {column[0]!r} needs more. Write a .csv or .jsonl file instead."
            )
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text_cell = WriteOnlyCell(sheet, _NOT_ALLOWED_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value))
        # openpyxl would otherwise store a text that starts with = as a formula.
        text_cell.data_type = "s"
        return text_cell

    for row in zip(*values, strict=True):
        sheet.append([cell(value) for value in row])
    workbook.save(path)


def _sheet_value(value: Any) -> Any:
    # A sheet keeps 15 digits of a number, which would change a long id.
    is_exact_number = isinstance(value, int | float) and abs(value) < 1e15
    return value if is_exact_number else cell_text(value) or None


_WRITERS: dict[str, Callable[[Path, AnyColumns], None]] = {
    ".csv": lambda path, columns: _write_delimited(path, columns, ","),
    ".tsv": lambda path, columns: _write_delimited(path, columns, "\t"),
    ".jsonl": _write_json_lines,
    ".json": _write_json_array,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
