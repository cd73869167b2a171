"""Read CSV files and workbooks. Both are rows of cells, among which the header must be found."""

import csv
import io
import logging
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns, ColumnWithReturns, cell_text, text_column
from hf_lld.io.decoding import require_within_limit, with_line_feeds
from hf_lld.io.headers import (
    MOST_ROWS_ABOVE,
    SAMPLE_ROWS,
    TEXT_AND_LABEL,
    find_header,
    is_data,
    known_names,
    rows_above_late_header,
)
from hf_lld.io.lines import read_lines
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

Row = Sequence[object]
# A numbered row is one with its line in the file, counted from 1.
NumberedRow = tuple[int, Row]

_SEPARATORS = ("\t", ",", ";", "|")
# A file of one column often has unquoted commas, so it is split at a character that no text holds.
_NO_SEPARATOR = "\udfff"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)
# A stray quote opens a field and does not close it, or lies inside a bare field. A writer that quotes leaves neither.
_STRAY_TSV_QUOTE = re.compile(r'(^|\t)("(?!([^"\t\n]|"")*+"(\t|$))| *+[^"\t\n]++")', re.MULTILINE)
# A separator must split more than this share of the rows evenly, to be likelier than none at all.
_FIT_OF_ONE_COLUMN = 0.6


class _Top(NamedTuple):
    """The first filled rows of a sheet, as text: those above the header, the header, and some below it."""

    above: list[list[str]]
    header: list[str]
    below: list[list[str]]


def read_delimited(exact: str, source: str, *, may_be_lines: bool) -> Columns:
    """Return the columns of a CSV or TSV file, whose `exact` text still has its own line ends.

    If it `may_be_lines` and shows no sign of a table, each line is a text.
    """
    # The default limit is less than a long document.
    csv.field_size_limit(2**31 - 1)
    declared = _SEPARATOR_LINE.match(exact)
    if declared:
        exact = exact[declared.end() :]
    text = with_line_feeds(exact)
    separator = declared[1] if declared else _likeliest_separator(text)
    header = _top(csv.reader(_lines(text), delimiter=separator)).header
    if known_names(header) != TEXT_AND_LABEL:
        for possible in _SEPARATORS:
            _refuse_late_header(csv.reader(_lines(text), delimiter=possible), source)
    shows_a_table = declared or separator == "\t" or known_names(header)
    if may_be_lines and header and not shows_a_table:
        return read_lines(text, source)
    # The parsers of pandas and pyarrow drop a stray quote, or join two rows at it, in silence.
    reader = csv.reader(
        _lines(exact),
        delimiter=separator,
        quotechar=None if separator == "\t" and _is_unquoted_tsv(text) else '"',
        skipinitialspace=len(header) > 1 and header[1].startswith(" "),
        strict=True,
    )
    columns = _columns(_numbered_rows(reader, source, has_one_column=len(header) == 1), source)
    return {
        name: ColumnWithReturns(cells) if any("\r" in cell for cell in cells) else cells
        for name, cells in columns.items()
    }


def _likeliest_separator(text: str) -> str:
    """Return the separator that best splits a file into a table, or `_NO_SEPARATOR` for a single column."""
    return max((*_SEPARATORS, _NO_SEPARATOR), key=lambda separator: _rate_separator(text, separator))


def _rate_separator(text: str, separator: str) -> tuple[int, float]:
    """Rate a separator: first by the known names in the header, and then by the share of rows as wide as that."""
    above, header, below = _top(csv.reader(_lines(text), delimiter=separator))
    if separator == _NO_SEPARATOR:
        name_count = 0 if above else known_names(header)
        return name_count, _FIT_OF_ONE_COLUMN
    # A separator that does not even split the header ranks below all others.
    name_count = known_names(header) if len(header) > 1 else -1
    rows_of_table = [header, *(row for row in below if len(row) == len(header))]
    all_rows = [*above, header, *below]
    return name_count, len(rows_of_table) / len(all_rows)


def _is_unquoted_tsv(text: str) -> bool:
    """Return whether every line has equally many tabs and some quote is stray, so that quotes are part of the texts.

    Many TSV files have no quoting at all, and then a text's opening quote must not swallow the next rows.
    """
    tab_counts = {line.count("\t") for line in _lines(text) if line.strip()}
    return len(tab_counts) == 1 and _STRAY_TSV_QUOTE.search(text) is not None


def _numbered_rows(reader: Any, source: str, has_one_column: bool) -> Iterator[NumberedRow]:
    """Yield each row of a `csv.reader` that is not blank, with its first line. An unclosed quote is refused."""
    line = 1
    try:
        for row in reader:
            # In a file of one column, a quoted empty text is a row.
            is_empty_text = has_one_column and line > 1 and row == [""]
            if "".join(row).strip() or is_empty_text:
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} of {source} opens a quote that does not close at the end of its field. "
            'Put quotes around the whole text and double those inside it (""), or check that the file is complete.'
        ) from error


def read_workbook(content: bytes, source: str) -> Columns:
    """Return the columns of an xlsx file's first visible sheet among those with the best-known column names."""
    try:
        unpacked_size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        require_within_limit(unpacked_size, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=True).to_python(skip_empty_area=False)
            for name in visible
        }
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(
            f"{source} is a zip file but not a readable xlsx workbook. Unpack or save it again."
        ) from error
    tops = {name: _top(rows) for name, rows in sheets.items() if any(map(_is_filled, rows))}
    if not tops:
        return {}
    best = max(tops, key=lambda name: _rate_header(tops[name].header))
    if len(tops) > 1:
        logger.warning(f"{source} has {len(tops)} sheets, and only {best!r} was read.")
    _refuse_late_header((list(map(cell_text, row)) for row in sheets[best]), source)
    rows = [list(map(_whole_number_as_int, row)) for row in sheets[best]]
    filled = [index for index, row in enumerate(rows) if _is_filled(row)]
    header_index = filled[len(tops[best].above)]
    for (top, left), (bottom, _) in book.get_sheet_by_name(best, load_merged_cells=True).merged_cell_ranges or []:
        # A merged cell below the header holds the value of all of its rows.
        if top > header_index:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return _columns(((index + 1, rows[index]) for index in filled), source)


def _rate_header(header: Sequence[str]) -> tuple[int, int]:
    """Rate a sheet's header: first by its known names, and then by whether it has at least two columns."""
    return known_names(header), min(len(header), 2)


def _refuse_late_header(rows: Iterable[Sequence[str]], source: str) -> None:
    """Refuse rows whose header stands below more title rows than the limit."""
    above = rows_above_late_header(rows)
    if above:
        raise InputError(
            f"{source} has {above:,} rows above its header, and the limit is {MOST_ROWS_ABOVE}. Remove those rows."
        )


def _whole_number_as_int(cell: object) -> object:
    """Turn a float such as 2.0 into an integer, since a workbook stores every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell


def _lines(text: str) -> Iterator[str]:
    """Yield a text's lines with their own ends. Unlike `splitlines`, only a line feed or a carriage return ends one."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(\r\n?|\n)|.+", text))


def _top(rows: Iterable[Row]) -> _Top:
    """Find the header among the first filled rows, and return it with the rows above and below it."""
    sample = [list(map(cell_text, row)) for row in islice(filter(_is_filled, rows), SAMPLE_ROWS)]
    if not sample:
        return _Top([], [], [])
    start = find_header(sample)
    return _Top(sample[:start], sample[start], sample[start + 1 :])


def _is_filled(cells: Iterable[object]) -> bool:
    """Return whether any of the cells is not blank."""
    return any(cell_text(cell).strip() for cell in cells)


def _columns(rows: Iterator[NumberedRow], source: str) -> Columns:
    """Find the header among a sheet's filled rows, and return the columns below it. Without one they are numbered."""
    first_rows = list(islice(rows, SAMPLE_ROWS))
    above, header, below = _top(row for _, row in first_rows)
    if above:
        logger.warning(f"Skipped the rows above the table in {source}: {listed(map(' '.join, above), 2)}.")
    if is_data(header, *below):
        logger.warning(f"{source} has no header, so its columns are called column_1, column_2 and so on.")
        header = [""] * len(header)
        start = len(above)
    else:
        start = len(above) + 1
    cells = _cells_row_by_row(chain(first_rows[start:], rows), header, source)
    return _named_columns(cells, header, source)


def _cells_row_by_row(rows: Iterable[NumberedRow], header: list[str], source: str) -> list[object]:
    """Return the cells of all rows in one list, with each row made as wide as the header.

    A row with further filled cells is refused, and a repeat of the header is skipped.
    """
    width = len(header)
    # The list is flat, because a million small ones would keep the garbage collector busy.
    cells: list[object] = []
    short_lines = []
    for line, row in rows:
        if len(row) > width and _is_filled(row[width:]):
            raise InputError(
                f"Line {line} of {source} has {len(row)} fields, and the header has {width}. "
                "Put quotes around texts that hold the separator, and give each column a name."
            )
        if row == header and width > 1:
            logger.warning(f"Skipped line {line} of {source}, which repeats the header.")
            continue
        cells += row[:width]
        if len(row) < width:
            short_lines.append(line)
            cells += [""] * (width - len(row))
    if short_lines:
        logger.warning(f"{source} has too few fields on line {listed(short_lines, 5)}. The missing ones are blank.")
    return cells


def _named_columns(cells: list[object], header: list[str], source: str) -> Columns:
    """Split a flat list of cells into a column for each title in the header.

    A blank or repeated title gets the column's number. A column with neither a title nor content is left out.
    """
    columns: Columns = {}
    for index, title in enumerate(header):
        number = index + 1
        name = with_line_feeds(title).strip() or f"column_{number}"
        while name in columns:
            logger.warning(f"{source} has two columns called {name!r}. The later one is now '{name}_{number}'.")
            name = f"{name}_{number}"
        column = text_column(cells[index :: len(header)])
        if title.strip() or _is_filled(column):
            columns[name] = column
    return columns
