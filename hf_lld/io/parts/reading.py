"""Read a large table in parts, which together have the rows that `read_table` gives."""

import logging
import os
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from hf_lld.io.arrow import arrow_columns, explain_parquet_errors, open_dataset, with_range_indexes
from hf_lld.io.cells import Columns, plain_values, text_column
from hf_lld.io.json_records import json_columns, require_few_keys
from hf_lld.io.lines import first_words_are_labels, line_columns, read_fasttext
from hf_lld.io.parts.json_stream import JsonStream, is_long_array, is_sequence_of_values
from hf_lld.io.parts.text_file import TextFile, first_bytes
from hf_lld.io.sheets import Sheet, delimited_sheet
from hf_lld.io.tables import (
    PARQUET_START,
    TABLE_SUFFIXES,
    Table,
    is_hub_dataset,
    may_be_text,
    require_rows,
    suffix_of,
    text_format,
)

T = TypeVar("T")

# A part ends with the row that reaches either limit. A file of no more bytes than a part's characters is read whole.
PART_CHARACTERS = 2_000_000
PART_ROWS = 10_000
PARQUET_BUFFER_BYTES = 2**20


class TableParts:
    """A table that is read anew, a part at a time, whenever it is iterated over. All parts have the same columns.

    Making it reads the whole source once, so that a broken line is refused, and each notice given, before other work.

    Args:
        source: The file, folder or Hub dataset.
        read: A function that yields the parts' columns. A part may lack those in which it has no value.

    Attributes:
        rows: How many rows the whole table has.
    """

    def __init__(self, source: str, read: Callable[[], Iterator[Columns]]) -> None:
        self.source = source
        self._read = read
        self._names: dict[str, None] = {}
        self.rows = 0
        for columns in read():
            self._names.update(dict.fromkeys(columns))
            require_few_keys(self._names, source)
            self.rows += len(Table(source, columns))
        require_rows(source, self.rows, has_header=bool(self._names))

    def __iter__(self) -> Iterator[Table]:
        parts = self._read()
        while True:
            with without_notices():
                columns = next(parts, None)
            if columns is None:
                return
            rows = len(Table(self.source, columns))
            missing = {name: text_column([None] * rows) for name in self._names if name not in columns}
            filled = columns | missing
            if rows:
                yield Table(self.source, {name: filled[name] for name in self._names})

    def select(self, rows: Container[int]) -> Table:
        """Read the table again, and return only the rows at these positions."""
        cells: dict[str, list[object]] = {name: [] for name in self._names}
        rows_before = 0
        for part in self:
            wanted = [row for row in range(len(part)) if rows_before + row in rows]
            for name, column in part.columns.items():
                values = plain_values(column)
                cells[name] += [values[row] for row in wanted]
            rows_before += len(part)
        return Table(self.source, {name: text_column(values) for name, values in cells.items()})


def read_in_parts(source: str, *, encoding: str | None = None, split: str = "train") -> TableParts | None:
    """Open a large file or a Hub dataset in parts, or return `None` for a source that must be read whole.

    Those are small files, workbooks, CoNLL files, JSON that is one object, folders and pipes.
    """
    path = Path(os.path.expanduser(source))
    if is_hub_dataset(source):
        dataset = open_dataset(source, split).with_format("arrow")
        rows_at_once = _rows_in_a_part(len(dataset), dataset.data.nbytes)
        return TableParts(source, lambda: map(arrow_columns, dataset.iter(rows_at_once)))
    if not path.is_file():
        return None
    start = first_bytes(path, PART_CHARACTERS + 1)
    if len(start) <= PART_CHARACTERS:
        return None
    if start.startswith(PARQUET_START) and _is_plain_parquet(path):
        return TableParts(source, partial(_parquet_parts, path))
    if not may_be_text(start, suffix_of(path)):
        return None
    read = _text_reader(TextFile(path, encoding))
    return None if read is None else TableParts(source, read)


@contextmanager
def without_notices() -> Iterator[None]:
    """Silence the readers and writers, for work whose notices the user has seen."""
    logger = logging.getLogger("hf_lld.io")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _text_reader(file: TextFile) -> Callable[[], Iterator[Columns]] | None:
    """Choose the function that reads a text file in parts, if its format has one."""
    start = file.start()
    if start.lstrip().startswith("```"):
        return None
    found = text_format(start, suffix_of(file.path))
    if found == "json" and is_sequence_of_values(start):
        return partial(_json_parts, file, JsonStream.values)
    if found == "json" and is_long_array(start):
        return partial(_json_parts, file, JsonStream.entries)
    if found == "fasttext":
        return lambda: (read_fasttext("\n".join(lines)) for lines in _batches(_filled_lines(file), len))
    if found == "delimited":
        return partial(_delimited_parts, file)
    return None


def _json_parts(file: TextFile, records: Callable[[JsonStream], Iterator[tuple[object, int]]]) -> Iterator[Columns]:
    source = str(file.path)
    rows_before = 0
    columns: Columns = {}
    for batch in _batches(records(JsonStream(file.chunks(), source)), size=lambda sized: sized[1]):
        found = json_columns([value for value, _ in batch], source, rows_before)
        # Records without any key are rows too.
        columns = found or {name: text_column([None] * len(batch)) for name in columns}
        rows_before += len(batch)
        yield columns


def _delimited_parts(file: TextFile) -> Iterator[Columns]:
    source = str(file.path)
    open_sheet = partial(delimited_sheet, file.lines, source, may_be_lines=suffix_of(file.path) not in TABLE_SUFFIXES)
    sheet = open_sheet()
    if sheet is None:
        are_labelled = first_words_are_labels(_filled_lines(file), source)
        yield from (line_columns(lines, are_labelled) for lines in _batches(_filled_lines(file), len))
        return
    if not all(map(str.strip, sheet.header)):
        # A column without a title is kept only if it has content. All the parts must agree on which those are.
        with without_notices():
            again = open_sheet()
            assert again is not None
            kept = {name for columns in _sheet_parts(again) for name in columns}
        sheet = sheet._replace(header=[name if name in kept else "" for name in sheet.names])
    yield from _sheet_parts(sheet)


def _sheet_parts(sheet: Sheet) -> Iterator[Columns]:
    # This part without rows shows the header, even if nothing follows it.
    yield sheet.columns([])
    for rows in _batches(sheet.rows, size=lambda row: sum(len(str(cell)) for cell in row)):
        yield sheet.columns(rows)


def _filled_lines(file: TextFile) -> Iterator[str]:
    """Yield the lines that are not blank, without their ends."""
    return (line.rstrip("\r\n") for line in file.lines() if line.strip())


def _batches(rows: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    """Group rows into parts. `size` counts a row's characters."""
    batch = []
    characters = 0
    for row in rows:
        batch.append(row)
        characters += size(row)
        if characters >= PART_CHARACTERS or len(batch) == PART_ROWS:
            yield batch
            batch = []
            characters = 0
    if batch:
        yield batch


def _is_plain_parquet(path: Path) -> bool:
    """Return whether a file is Parquet as it lies on the disk, and not only once it is unpacked."""
    with path.open("rb") as file:
        return file.read(len(PARQUET_START)) == PARQUET_START


def _parquet_parts(path: Path) -> Iterator[Columns]:
    with (
        explain_parquet_errors(str(path)),
        pq.ParquetFile(path, buffer_size=PARQUET_BUFFER_BYTES, pre_buffer=False) as file,
    ):
        rows = file.metadata.num_rows
        size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        if not rows:
            yield arrow_columns(file.read())
        rows_before = 0
        for batch in file.iter_batches(_rows_in_a_part(rows, size), use_threads=False):
            table = pa.Table.from_batches([batch], file.schema_arrow)
            yield arrow_columns(with_range_indexes(table, rows_before, rows))
            rows_before += len(table)


def _rows_in_a_part(rows: int, size: int) -> int:
    """Return how many rows of the average size make a part, in a table of so many rows and bytes."""
    fitting = PART_CHARACTERS * rows // max(size, 1)
    return min(max(fitting, 1), PART_ROWS)
