"""Excel workbooks."""

import io
import logging
import re
import warnings
import zipfile
from itertools import islice
from typing import Any

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns, cell_text
from hf_lld.io.decoding import MAX_FILE_BYTES
from hf_lld.io.formats.grid import SAMPLE_ROWS, Row, columns_of_grid, filled_cells, find_header, known_names

logger = logging.getLogger(__name__)

_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")


def read_workbook(content: bytes, source: str) -> Columns:
    """The columns of the first visible sheet that has the best-known column names."""
    try:
        sheets = _read_sheets(content, source)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no error class of its own for a damaged file.
        raise InputError(f"{source} is a zip file but no readable xlsx workbook. Unpack or save it again.") from error
    if not sheets:
        return {}
    title = max(sheets, key=lambda title: _merit(sheets[title]))
    if len(sheets) > 1:
        logger.warning(f"{source} has {len(sheets)} sheets, and only {title!r} was read.")
    width = max(map(len, sheets[title]))
    rows = (row + [""] * (width - len(row)) for row in sheets[title])
    return columns_of_grid(enumerate(rows, start=1), source, ragged=True)


def _read_sheets(content: bytes, source: str) -> dict[str, list[Row]]:
    import openpyxl

    if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MAX_FILE_BYTES:
        raise InputError(f"{source} unpacks to more than the limit of {MAX_FILE_BYTES:,} bytes. Split or sample it.")
    sheets = {}
    # Its warnings are about styles and extensions, which do not concern the values.
    with warnings.catch_warnings(action="ignore"):
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            # Some programs record a wrong size, which would cut the table short.
            sheet.reset_dimensions()
            if sheet.sheet_state == "visible":
                rows = [_row_text(row) for row in sheet.iter_rows()]
                if any(rows):
                    sheets[sheet.title] = rows
    return sheets


def _row_text(cells: Any) -> Row:
    row = [_shown_text(cell) for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


def _shown_text(cell: Any) -> str:
    if isinstance(cell.value, str):
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), cell.value).replace("\r\n", "\n")
    # The format 00 is how a sheet shows a code such as 01.
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return cell_text(cell.value)


def _merit(rows: list[Row]) -> tuple[int, bool]:
    sample = list(islice(filter(filled_cells, rows), SAMPLE_ROWS))
    header = sample[find_header(sample)] if sample else []
    return known_names(header), filled_cells(header) > 1
