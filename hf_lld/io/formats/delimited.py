"""CSV and its kin: fields separated by commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns
from hf_lld.io.formats.grid import SAMPLE_ROWS, Row, columns_of_grid, filled_cells, find_header, known_names

_SEPARATORS = ("\t", ",", ";", "|")
# A file of one column often has unquoted commas, so it is split at a character that no text holds.
_NO_SEPARATOR = "\udfff"
_SAMPLE_CHARACTERS = 2_000_000
_PIECE_CHARACTERS = 65_536
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*(?=\n)', re.IGNORECASE)


def read_delimited(text: str, source: str) -> Columns:
    """The columns of a delimited file, whose separator is declared in a `sep=` line or found from its first rows."""
    # The default, 128 kB, is less than a long document.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _find_separator(text)
    rows = _sample(text, separator)
    header = rows[find_header(rows)] if rows else []
    dialect: dict[str, Any] = {"delimiter": separator, "strict": True}
    dialect["skipinitialspace"] = len(header) > 1 and header[1].startswith(" ")
    if separator == "\t" and _quotes_are_literal(text, len(header)):
        dialect["quoting"] = csv.QUOTE_NONE
    return columns_of_grid(_numbered_rows(text, source, dialect), source)


def looks_delimited(text: str) -> bool:
    """Whether a file of no known type is a table, and not simply a text on each line."""
    separator = _find_separator(text)
    rows = _sample(text, separator)
    return separator == "\t" or bool(_SEPARATOR_LINE.match(text) or (rows and known_names(rows[find_header(rows)])))


def _sample(text: str, separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(islice(csv.reader(_lines(text[:_SAMPLE_CHARACTERS]), delimiter=separator), SAMPLE_ROWS))
    return rows


def _find_separator(text: str) -> str:
    def merit(separator: str) -> tuple[int, float]:
        rows = [row for row in _sample(text, separator) if filled_cells(row)]
        if not rows:
            return 0, 0.0
        start = find_header(rows)
        header = rows[start]
        if separator == _NO_SEPARATOR:
            # Any separator that fits most rows beats this.
            return known_names(header) if start == 0 else 0, 0.6
        if len(header) == 1:
            return -1, 0.0
        return known_names(header), sum(len(row) == len(header) for row in rows[start:]) / len(rows)

    return max((*_SEPARATORS, _NO_SEPARATOR), key=merit)


def _quotes_are_literal(text: str, width: int) -> bool:
    """Many TSV files have no quoting at all, and then a text's opening quote must not swallow the next rows."""
    if '"' not in text:
        return False
    lines = [line for line in text.split("\n") if line.strip()]
    if any(line.count("\t") != width - 1 for line in lines):
        return False
    try:
        return sum(1 for _ in csv.reader(lines, delimiter="\t", strict=True)) != len(lines)
    except csv.Error:
        return True


def _lines(text: str) -> Iterator[str]:
    """A piece at a time, because a `StringIO` takes four bytes for each character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE_CHARACTERS) + 1 or len(text)
        yield from io.StringIO(text[start:end])
        start = end


def _numbered_rows(text: str, source: str, dialect: dict[str, Any]) -> Iterator[tuple[int, Row]]:
    reader = csv.reader(_lines(text), **dialect)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} of {source} opens a quote that does not close at the end of its field. "
            'Put quotes around the whole text and double those inside it (""), or check that the file is complete.'
        ) from error
