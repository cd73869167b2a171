"""CSV files and workbooks: rows of cells, among which the header must be found."""

import csv
import io
import logging
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns, ColumnWithReturns, cell_text, text_column
from hf_lld.io.decoding import require_within_limit, with_line_feeds
from hf_lld.io.headers import MOST_ROWS_ABOVE, SAMPLE_ROWS, find_header, is_data, known_names, rows_above_late_header
from hf_lld.io.lines import read_lines
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

Row = Sequence[object]

_SEPARATORS = ("\t", ",", ";", "|")
# A file of one column often has unquoted commas, so it is split at a character that no text holds.
_NO_SEPARATOR = "\udfff"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)
# One that opens a field and does not close it, or one inside a bare field. A writer that quotes leaves neither.
_STRAY_TSV_QUOTE = re.compile(r'(^|\t)("(?!([^"\t\n]|"")*+"(\t|$))| *+[^"\t\n]++")', re.MULTILINE)


def read_delimited(exact: str, source: str, *, may_be_lines: bool) -> Columns:
    """The columns of a delimited file. If it `may_be_lines` and shows no sign of a table, each line is a text."""
    csv.field_size_limit(2**31 - 1)  # The default is less than a long document.
    declared = _SEPARATOR_LINE.match(exact)
    exact = exact[declared.end() :] if declared else exact
    text = with_line_feeds(exact)
    if declared:
        separator = declared[1]
    else:
        separator = max((*_SEPARATORS, _NO_SEPARATOR), key=lambda separator: _fit(text, separator))
    _, header, _ = _top(csv.reader(_lines(text), delimiter=separator))
    if known_names(header) < 2:
        for possible in _SEPARATORS:
            _require_header_in_time(csv.reader(_lines(text), delimiter=possible), source)
    if may_be_lines and header and not (declared or separator == "\t" or known_names(header)):
        return read_lines(text, source)
    # Many TSV files have no quoting at all, and then a text's opening quote must not swallow the next rows.
    is_plain_tsv = separator == "\t" and len({line.count("\t") for line in _lines(text) if line.strip()}) == 1
    quote = None if is_plain_tsv and _STRAY_TSV_QUOTE.search(text) else '"'
    spaced = len(header) > 1 and header[1].startswith(" ")
    # The parsers of pandas and pyarrow drop a stray quote, or join two rows at it, in silence.
    reader = csv.reader(_lines(exact), delimiter=separator, quotechar=quote, skipinitialspace=spaced, strict=True)

    def numbered_rows(line: int = 1) -> Iterator[tuple[int, Row]]:
        try:
            for row in reader:
                # In a file of one column, a quoted empty text is a row.
                if "".join(row).strip() or (line > 1 and row == [""] and len(header) == 1):
                    yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"Line {line} of {source} opens a quote that does not close at the end of its field. "
                'Put quotes around the whole text and double those inside it (""), or check that the file is complete.'
            ) from error

    columns = _columns(numbered_rows(), source)
    return {
        name: ColumnWithReturns(cells) if any("\r" in cell for cell in cells) else cells
        for name, cells in columns.items()
    }


def read_workbook(content: bytes, source: str) -> Columns:
    """The columns of the first visible sheet that has the best-known column names."""
    try:
        require_within_limit(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()), source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in visible}
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(f"{source} is a zip file but no readable xlsx workbook. Unpack or save it again.") from error
    tops = {name: _top(rows) for name, rows in sheets.items() if any(map(_is_filled, rows))}
    if not tops:
        return {}
    best = max(tops, key=lambda name: (known_names(tops[name][1]), len(tops[name][1]) > 1))
    if len(tops) > 1:
        logger.warning(f"{source} has {len(tops)} sheets, and only {best!r} was read.")
    _require_header_in_time((list(map(cell_text, row)) for row in sheets[best]), source)
    rows = [list(map(_as_typed, row)) for row in sheets[best]]
    filled = [index for index, row in enumerate(rows) if _is_filled(row)]
    for (top, left), (bottom, _) in book.get_sheet_by_name(best).merged_cell_ranges or []:
        # A merged cell below the header holds the value of all of its rows.
        for row in rows[top + 1 : bottom + 1] if top > filled[len(tops[best][0])] else []:
            row[left : left + 1] = rows[top][left : left + 1]
    return _columns(((index + 1, rows[index]) for index in filled), source)


def _require_header_in_time(rows: Iterable[Sequence[str]], source: str) -> None:
    if above := rows_above_late_header(rows):
        raise InputError(
            f"{source} has {above:,} rows above its header, and the limit is {MOST_ROWS_ABOVE}. Remove those rows."
        )


def _as_typed(cell: object) -> object:
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r"[^\r\n]*(\r\n?|\n)|.+", text))


def _top(rows: Iterable[Row]) -> tuple[list[list[str]], list[str], list[list[str]]]:
    """The rows above the header, the header, and some rows below it."""
    sample = [list(map(cell_text, row)) for row in islice(filter(_is_filled, rows), SAMPLE_ROWS)] or [[]]
    start = find_header(sample)
    return sample[:start], sample[start], sample[start + 1 :]


def _is_filled(cells: Iterable[object]) -> bool:
    return any(cell_text(cell).strip() for cell in cells)


def _fit(text: str, separator: str) -> tuple[int, float]:
    """The known names that a separator brings out, and the share of rows that it makes as wide as the header."""
    above, header, below = _top(csv.reader(_lines(text), delimiter=separator))
    if separator == _NO_SEPARATOR:
        return 0 if above else known_names(header), 0.6
    fitting = 1 + sum(len(row) == len(header) for row in below)
    return known_names(header) if len(header) > 1 else -1, fitting / (len(above) + 1 + len(below))


def _columns(rows: Iterator[tuple[int, Row]], source: str) -> Columns:
    """Find the header and collect the cells below it. `rows` are those that are not empty, with their line numbers."""
    first = list(islice(rows, SAMPLE_ROWS))
    above, header, below = _top(row for _, row in first)
    if above:
        logger.warning(f"Skipped what stands above the table in {source}: {listed(map(' '.join, above), 2)}.")
    if has_no_header := is_data(header, *below):
        logger.warning(f"{source} has no header, so its columns are called column_1, column_2 and so on.")
        header = [""] * len(header)
    # One flat list, because a million small ones would keep the garbage collector busy.
    width, cells, short_lines = len(header), list[object](), []
    for line, row in chain(first[len(above) + (0 if has_no_header else 1) :], rows):
        if len(row) > width and _is_filled(row[width:]):
            raise InputError(
                f"Line {line} of {source} has {len(row)} fields, and the header has {width}. "
                "Put quotes around texts that hold the separator, and give each column a name."
            )
        if len(row) < width:
            short_lines.append(line)
        if row == header and width > 1:
            logger.warning(f"Skipped line {line} of {source}, which repeats the header.")
        else:
            cells += row if len(row) == width else [*row, *[""] * width][:width]
    if short_lines:
        logger.warning(f"{source} has too few fields on line {listed(short_lines, 5)}. The missing ones are blank.")
    columns: Columns = {}
    for position, title in enumerate(header, start=1):
        name, column = with_line_feeds(title).strip() or f"column_{position}", text_column(cells[position - 1 :: width])
        while name in columns:
            logger.warning(f"{source} has two columns called {name!r}. The later one is now '{name}_{position}'.")
            name = f"{name}_{position}"
        if title.strip() or _is_filled(column):
            columns[name] = column
    return columns
