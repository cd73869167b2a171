"""Write a table in the format that its file's extension names."""

import io
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from hf_lld.errors import InputError
from hf_lld.io import conll
from hf_lld.io.arrow import ArrowColumn
from hf_lld.io.cells import cell_text, plain_values
from hf_lld.io.storage import PathLike, atomic_path

logger = logging.getLogger(__name__)

AnyColumns = Mapping[str, Iterable[object]]

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
TEXT_FORMATS = (*_SEPARATORS, ".jsonl", ".json")
FORMATS = (*TEXT_FORMATS, ".parquet", ".xlsx", *conll.SUFFIXES)
SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767
# Apostrophes that are already there get one more, so that unescaping is exact.
_FORMULA = re.compile(r"'*(?![+-](\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\Z)(\s*[=+@-]|[\t\r])", re.ASCII)
# A datetime is also a date, so it goes first.
_TIME_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def write_table(path: PathLike, columns: AnyColumns, *, escape: bool = True, for_excel: bool = False) -> None:
    """Write columns of equal length, whole or not at all. Those of a `Table` get their types back, except in CSV.

    In CSV and TSV, `escape` keeps texts from being run as formulas, and `for_excel` marks a file with accents as UTF-8.
    """
    suffix = require_table_format(path)
    with atomic_path(path) as partial:
        if suffix in TEXT_FORMATS:
            text = "".join(file_text([columns], suffix, escape))
            needs_mark = for_excel and suffix in _SEPARATORS and not text.isascii()
            partial.write_bytes(text.encode("utf-8-sig" if needs_mark else "utf-8"))
        elif suffix in conll.SUFFIXES:
            partial.write_bytes(conll.conll_text(columns).encode())
        elif suffix == ".parquet":
            pq.write_table(parquet_table(columns), partial)
        else:
            _write_workbook(partial, columns)


def with_added_columns(columns: AnyColumns, added: AnyColumns) -> AnyColumns:
    """Return the columns followed by the `added` ones. One whose name is needed gets `input_` before it."""
    clashing = [name for name in added if name in columns]
    for name in clashing:
        kept_as = f"input_{name}"
        while kept_as in columns:
            kept_as = f"input_{kept_as}"
        logger.warning(f"The input's own column {name!r} is kept as {kept_as!r}.")
        columns = {kept_as if key == name else key: column for key, column in columns.items()}
    return {**columns, **added}


def require_table_format(path: PathLike) -> str:
    """Return the extension of a file to write, and refuse an unknown one. Call it before long work starts."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"Cannot tell the format of {path}. End its name with one of {', '.join(FORMATS)}.")
    return suffix


def require_room(path: PathLike, columns: AnyColumns) -> None:
    """Refuse a table that is too large for the format of the file. Call it before long work starts."""
    if not str(path).lower().endswith(".xlsx"):
        return
    for position, (name, column) in enumerate(columns.items()):
        lengths = [len(cell_text(cell)) for cell in [name, *column]]
        if len(lengths) > SHEET_ROWS or position >= _SHEET_COLUMNS or max(lengths) > _CELL_CHARACTERS:
            raise InputError(
                f"{name!r} has more rows or characters than a sheet holds, which is {SHEET_ROWS - 1:,} rows of "
                f"{_SHEET_COLUMNS:,} cells of {_CELL_CHARACTERS:,} characters. Write CSV or JSON Lines."
            )


def escape_formula(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula. Plain numbers are left alone."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """Remove the apostrophe that `escape_formula` puts before a text that looks like a formula."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def file_text(parts: Iterable[AnyColumns], suffix: str, escape: bool = True) -> Iterator[str]:
    """Yield the text of a file in one of the `TEXT_FORMATS`, for one or more parts that have the same columns."""
    for number, columns in enumerate(parts):
        if suffix in _SEPARATORS:
            yield _delimited_text(columns, _SEPARATORS[suffix], escape, with_header=number == 0)
        elif suffix == ".jsonl":
            yield "\n".join(_json_records(columns)) + "\n"
        else:
            yield "[\n" if number == 0 else ",\n"
            yield ",\n".join(_json_records(columns))
    if suffix == ".json":
        yield "\n]\n"


def _delimited_text(columns: AnyColumns, separator: str, escape: bool, with_header: bool) -> str:
    """Return the columns as CSV or TSV. With `escape`, no name or cell can be run as a formula."""
    written = escape_formula if escape else str
    texts = {written(name): [written(cell_text(cell)) for cell in column] for name, column in columns.items()}
    return pd.DataFrame(texts, dtype=object).to_csv(
        sep=separator, index=False, header=with_header, lineterminator="\r\n"
    )


def _json_records(columns: AnyColumns) -> list[str]:
    """Return each row as a JSON object on one line. pandas' own writer is not used, because it rounds floats."""
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    # JSON has no NaN or infinity, so a first pass makes them null.
    typed = [json.loads(encode(plain_values(column)), parse_constant=lambda _: None) for column in columns.values()]
    return [encode(dict(zip(columns, row, strict=True))) for row in zip(*typed, strict=True)]


def parquet_table(columns: AnyColumns) -> pa.Table:
    """Return a table for Parquet. Columns that were read from Arrow keep their features, and their table's metadata."""
    arrays = {name: _parquet_array(name, column) for name, column in columns.items()}
    features = {}
    metadata: dict[bytes, bytes] = {}
    for name, column in columns.items():
        if isinstance(column, ArrowColumn):
            metadata = column.metadata
            if column.feature:
                features[name] = column.feature
    if b"pandas" in metadata:
        metadata = {**metadata, b"pandas": _pandas_metadata(metadata[b"pandas"], columns)}
    for_datasets = json.dumps({"info": {"features": features}})
    return pa.table(arrays, metadata={**metadata, b"huggingface": for_datasets})


def _parquet_array(name: str, column: Iterable[object]) -> pa.Array | pa.ChunkedArray:
    """Return a column as an Arrow array in its own type, or as text if Parquet cannot hold that type."""
    try:
        array = column.arrow if isinstance(column, ArrowColumn) else pa.array(plain_values(column))
        # Some types, such as an object with no keys, fail only when they are written.
        pq.write_table(pa.table({name: array[:0]}), pa.BufferOutputStream())
    except (pa.ArrowException, OverflowError):
        return text_array(plain_values(column))
    return array


def text_array(values: Iterable[object]) -> pa.Array:
    """Return values of any types as Arrow strings. A missing one stays missing."""
    return pa.array([None if value is None else cell_text(value) for value in values], pa.string())


def _pandas_metadata(stored: bytes, columns: AnyColumns) -> bytes:
    """Return the part of a Parquet file's `stored` pandas metadata that is still true of the columns.

    pandas cannot read a file whose types, or types of column names, are not as its metadata says.
    """
    pandas = json.loads(stored)
    kept = []
    for description in pandas["columns"]:
        name = description.get("field_name", description["name"])
        if isinstance(columns.get(name), ArrowColumn):
            kept.append(description)
    levels = pandas.get("column_indexes", [])
    names_are_strings = [level["pandas_type"] for level in levels] == ["unicode"]
    return json.dumps({**pandas, "columns": kept, "column_indexes": levels if names_are_strings else []}).encode()


def _write_workbook(path: Path, columns: AnyColumns) -> None:
    """Write an xlsx file with one sheet. Numbers and times keep their types, and no text becomes a formula."""
    require_room(".xlsx", columns)
    # It is built in memory, since the library would wrap a full disk in an error of its own and leave its file open.
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.set_column(0, len(columns) - 1, width=19)
        formats = {kind: workbook.add_format({"num_format": shown}) for kind, shown in _TIME_FORMATS.items()}
        # It would otherwise store some texts as formulas or links.
        sheet.add_write_handler(str, xlsxwriter.worksheet.Worksheet.write_string)
        for position, (name, column) in enumerate(columns.items()):
            for row, value in enumerate([name, *map(_sheet_value, plain_values(column))]):
                time_format = next((formats[kind] for kind in formats if isinstance(value, kind)), None)
                sheet.write(row, position, value, time_format)
    path.write_bytes(content.getbuffer())


def _sheet_value(value: object) -> object:
    """Return a number or a time that a sheet can hold as it is, any other value as text, and a blank as `None`."""
    # A sheet keeps 15 digits of a number, which would change a long id.
    if isinstance(value, int | float) and abs(value) < 1e15:
        return value
    # It has no time zones and no old dates.
    is_time = isinstance(value, time | timedelta) or (isinstance(value, date) and value.year > 1900)
    if is_time and not getattr(value, "tzinfo", None):
        return value
    return cell_text(value) or None
