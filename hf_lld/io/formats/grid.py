"""From rows of cells, as a CSV file or a sheet holds them, to named columns."""

import logging
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from statistics import median_high

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns
from hf_lld.io.column_names import ANY_LABEL_NAME, ANY_TEXT_NAME, name_key
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

MAX_COLUMNS = 20_000
SAMPLE_ROWS = 200
_MAX_ROWS_ABOVE_HEADER = 30
_LONGEST_NAME = 100
_PLAIN_NAME = re.compile(r"\w+( \w+)?")

Row = list[str]


def filled_cells(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def known_names(row: Row) -> int:
    """2 if the row names both a text and a label column, 1 if it names either, else 0."""
    names = {name_key(cell) for cell in row if len(cell) <= _LONGEST_NAME}
    return bool(names & ANY_TEXT_NAME) + bool(names & ANY_LABEL_NAME)


def find_header(rows: Sequence[Row]) -> int:
    """Which of the first rows starts the table, below any title or export details."""
    top = [index for index, row in enumerate(rows) if filled_cells(row)][:_MAX_ROWS_ABOVE_HEADER]
    for index in top:
        if known_names(rows[index]) == 2:
            return index
    # A class may be called "question" or "review", so one known name counts only below narrower rows.
    widest_above = 0
    for index in top:
        if known_names(rows[index]) and filled_cells(rows[index]) > widest_above and not _is_data(rows, index):
            return index
        widest_above = max(widest_above, filled_cells(rows[index]))
    usual_width = median_high([filled_cells(rows[index]) for index in top] or [0])
    return next((index for index in top if filled_cells(rows[index]) > usual_width / 2), 0)


def columns_of_grid(numbered_rows: Iterable[tuple[int, Row]], source: str, *, ragged: bool = False) -> Columns:
    """
    Find the header and collect the cells below it, leaving out empty rows.

    Args:
        numbered_rows (`Iterable[tuple[int, list[str]]]`):
            Each row with its line number, for messages.
        source (`str`):
            The file's name, for messages.
        ragged (`bool`, *optional*, defaults to `False`):
            Whether rows of any length are normal, as in a sheet. In a CSV file they betray a missing quote.
    """
    numbered_rows = iter(numbered_rows)
    sample = list(islice(numbered_rows, SAMPLE_ROWS))
    rows = [row for _, row in sample]
    if not any(map(filled_cells, rows)):
        return {}
    start = find_header(rows)
    header = rows[start]
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{source} has more than the limit of {MAX_COLUMNS:,} columns. Keep only those you need.")
    if above := [" ".join(row).strip() for row in rows[:start] if filled_cells(row)]:
        logger.warning(f"Skipped {counted(len(above), 'line')} above the table in {source}: {listed(above, 2)}.")
    if known_names(header) < 2 and _is_data(rows, start):
        logger.warning(f"{source} has no header, so its columns are called column_1, column_2 and so on.")
        header = [""] * len(header)
    else:
        start += 1
    return _named(header, _collect(chain(sample[start:], numbered_rows), header, source, ragged), source)


def _is_data(rows: Sequence[Row], index: int) -> bool:
    """Whether a row shares a value with the rows below it, and holds nothing that could only be a column's name."""
    first = rows[index]
    below = [row for row in rows[index + 1 :] if row != first and len(row) == len(first)]
    if len(first) < 2 or not below:
        return False
    shares_a_value = False
    for cell, column in zip(first, zip(*below, strict=True), strict=True):
        repeats = column.count(cell) if cell.strip() else 0
        is_short_for_its_column = _PLAIN_NAME.fullmatch(cell) and 3 * len(cell) < median_high(map(len, column))
        # In a header such as "email,spam", the name of the label column is also one of its values.
        if is_short_for_its_column or (known_names([cell]) and repeats < 2):
            return False
        shares_a_value |= repeats > 0
    return shares_a_value


def _collect(numbered_rows: Iterable[tuple[int, Row]], header: Row, source: str, ragged: bool) -> list[list[str]]:
    width = len(header)
    # One flat list: a million small ones would keep the garbage collector busy.
    cells: list[str] = []
    short_lines, repeated_headers = [], 0
    for line, row in numbered_rows:
        # In a file of one column, a quoted empty text is a row.
        if not "".join(row).strip() and not (width == 1 and row == [""] and not ragged):
            continue
        if len(row) > width:
            if filled_cells(row[width:]):
                raise InputError(
                    f"Line {line} of {source} has {len(row)} fields, but the table has {counted(width, 'column')}. "
                    "Put quotes around texts that hold the separator, and give each column a name."
                )
            row = row[:width]
        elif len(row) < width:
            short_lines.append(line)
            row = row + [""] * (width - len(row))
        if row == header and width > 1:
            repeated_headers += 1
        else:
            cells += row
    if short_lines and not ragged:
        logger.warning(f"{source} has too few fields on line {listed(short_lines, 5)}. The missing ones are blank.")
    if repeated_headers:
        logger.warning(f"Skipped {counted(repeated_headers, 'repeat')} of the header in {source}.")
    return [cells[position::width] for position in range(width)]


def _named(header: Row, values: list[list[str]], source: str) -> Columns:
    columns: Columns = {}
    for position, (cell, column) in enumerate(zip(header, values, strict=True), start=1):
        if not cell.strip() and not filled_cells(column):
            continue
        name = cell.strip() or f"column_{position}"
        while name in columns:
            logger.warning(f"{source} has two columns called {name!r}. The later one is now '{name}_{position}'.")
            name = f"{name}_{position}"
        columns[name] = column
    return columns
