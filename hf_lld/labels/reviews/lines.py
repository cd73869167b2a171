"""Read the lines of a reviewed file: the page's export, `queue.csv`, `issues.csv` or a user's table.

A *line* is a row of the reviewed file, so that *row* always means a row of the data.
"""

import logging
from typing import NamedTuple

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.headers import name_key
from hf_lld.io.tables import Table
from hf_lld.labels.annotations import Picked
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

# The files that an audit writes for review use these names, so a user's own column must go by another there.
OUR_COLUMNS = (
    *("row", "text", "label", "original_label", "suggested_label", "reviewed_label"),
    *("score", "flagged", "alternative", "picked", "queue_position", "drop"),
    *("missing_tags", "wrong_tags", "missing_entities", "wrong_entities", "word_scores"),
    *("outlier_score", "outlier", "duplicate_of", "train_row"),
)
# These are yes and no as people type them, and as spreadsheets in some languages save TRUE and FALSE.
_DROP = ("x", "yes", "y", "true", "1", "1.0", "✓", "✔", "drop", "junk", "wahr", "vrai", "verdadero")
_KEEP = ("", "no", "n", "false", "0", "0.0", "keep", "falsch", "faux", "falso")


class RowReference(NamedTuple):
    """What a line says about the row that it reviews. What it does not say is blank, or for `row` a negative number."""

    row: int
    id: str = ""
    text: str = ""
    given_label: str = ""


class ReviewLine(NamedTuple):
    """One line of a reviewed file.

    Attributes:
        reference: Which row of the data it is about.
        label: The reviewed label as text. It is blank if none is filled in, and for junk.
        picked: How the row came to be reviewed.
        position: The row's place in the review queue, from 1, or 0 if none is recorded.
        is_junk: Whether the reviewer wants the row dropped.
    """

    reference: RowReference
    label: str
    picked: Picked = Picked.UNKNOWN
    position: int = 0
    is_junk: bool = False

    @property
    def is_filled_in(self) -> bool:
        """Return whether the line gives a label or marks its row as junk."""
        return bool(self.label) or self.is_junk


def id_heading(data: LabelledTexts) -> str | None:
    """Return the name of the ids' column in a file for review: their own, or `id` if the file needs that name."""
    if data.id_column and name_key(data.id_column) in OUR_COLUMNS:
        return "id"
    return data.id_column


def picked_names(picked: np.ndarray) -> list[str]:
    """Return the cells of a column `picked`, such as "random", from `Picked` values. An unknown one is blank."""
    return ["" if way == Picked.UNKNOWN else Picked(way).name.lower() for way in picked.tolist()]


def first_column(table: Table, *names: str | None) -> list[str] | None:
    """Return the cells of the first of these columns that the table has, or `None` if it has none of them."""
    for name in names:
        column = table.find_column(name) if name else None
        if column:
            return table.columns[column]
    return None


def has_column(table: Table, name: str) -> bool:
    """Return whether the table has a column of this name, in any case and spacing."""
    return first_column(table, name) is not None


def has_scores_and_flags(table: Table) -> bool:
    """Return whether the table has the columns `score` and `flagged`, as `issues.csv` does."""
    return has_column(table, "score") and has_column(table, "flagged")


def lines_of_table(table: Table, data: LabelledTexts) -> list[ReviewLine]:
    """Return every line of a reviewed table, filled in or not. It needs labels or drops, and a way to find rows."""
    labels, given_labels = _label_columns(table, data)
    rows = first_column(table, "row")
    ids = first_column(table, id_heading(data))
    texts = _texts(table, data)
    is_junk = _junk_marks(table, data)
    if not (labels or any(is_junk)) or not (rows or ids or texts):
        raise InputError(
            f"{table.source} needs a column 'label' or 'reviewed_label', and 'row', 'text' or the one that "
            f"--id-column names. It has {listed(table.columns)}. Fill in queue.csv, or export from report.html."
        )
    picks = first_column(table, "picked")
    positions = first_column(table, "queue_position")
    lines = []
    for index in range(len(table)):
        label = _cell(labels, index)
        if (label or is_junk[index]) and not (ids or texts):
            # Nothing else can find the row, so its number must be valid.
            row: int | None = row_number(_cell(rows, index), len(data), table.source)
        else:
            row = _whole_number(_cell(rows, index))
        if row is None:
            # Each such line gets another negative number, so that two with one text can find two copies of it.
            row = -1 - index
        reference = RowReference(row, _cell(ids, index), _cell(texts, index), _cell(given_labels, index))
        picked = _picked(_cell(picks, index), table.source)
        position = _queue_position(_cell(positions, index), table.source)
        lines.append(ReviewLine(reference, "" if is_junk[index] else label, picked, position, is_junk[index]))
    return lines


def _cell(column: list[str] | None, index: int) -> str:
    """Return a cell without the spaces around it, or a blank if there is no such column."""
    return column[index].strip() if column else ""


def _label_columns(table: Table, data: LabelledTexts) -> tuple[list[str] | None, list[str] | None]:
    """Return a reviewed table's column of reviewed labels, and that of the given ones. Either may be `None`."""
    data_column = data.origin.label_column if data.origin else None
    # Rows that were cut from the data bring its other columns along, of which one may be called label.
    data_has_label = data.origin is not None and has_column(data.origin.table, "label")
    names = [data_column, "label"] if data_has_label else ["label", data_column]
    reviewed = first_column(table, "reviewed_label")
    if reviewed is not None:
        return reviewed, first_column(table, "original_label", *names)
    return first_column(table, *names, "labels"), first_column(table, "original_label")


def _picked(cell: str, source: str) -> Picked:
    """Read a cell of the column `picked`, in which a blank means unknown. Any other word is refused."""
    name = cell.upper() or "UNKNOWN"
    if name not in Picked.__members__:
        names = ", ".join(way.name.lower() for way in Picked if way != Picked.UNKNOWN)
        raise InputError(f"{source} has {listed([cell])} under 'picked'. Leave it blank, or use one of {names}.")
    return Picked[name]


def _queue_position(cell: str, source: str) -> int:
    """Read a cell of the column `queue_position`, in which a blank means 0. What is no whole number is refused."""
    position = _whole_number(cell or "0")
    if position is None:
        raise InputError(f"{source} has {listed([cell])} under 'queue_position'. Use a whole number, or a blank.")
    return position


def _junk_marks(table: Table, data: LabelledTexts) -> list[bool]:
    """Return whether each line marks its row as junk. A column `drop` that may be the data's own is not read."""
    words = [cell.strip().casefold() for cell in first_column(table, "drop") or [""] * len(table)]
    is_marked = [word in _DROP for word in words]
    if not _is_reviewers_drop_column(table, data):
        if any(is_marked):
            logger.warning(
                f"The column 'drop' of {table.source} may be the data's own, and is not read. To mark junk, use "
                "queue.csv."
            )
        return [False] * len(table)
    for word in words:
        if word not in _DROP + _KEEP:
            raise InputError(f"{table.source} has {listed([word])} under 'drop'. Write x for junk, or leave a blank.")
    return is_marked


def _is_reviewers_drop_column(table: Table, data: LabelledTexts) -> bool:
    """Return whether a column `drop` in a reviewed table is surely the reviewer's, and not copied from the data."""
    data_has_drop = data.origin is not None and has_column(data.origin.table, "drop")
    if has_scores_and_flags(table):
        # An earlier release's issues.csv has no alternative, and has the data's `drop` under that very name.
        return has_column(table, "input_drop" if data_has_drop else "alternative")
    if data.origin:
        return not data_has_drop or has_column(table, "queue_position")
    return has_column(table, "row") or has_column(table, "queue_position")


def _texts(table: Table, data: LabelledTexts) -> list[str] | None:
    """Return each line's text, with several columns joined as the data joins them, or `None` if there are no texts.

    Our files have them joined in `text`. A user's own table has them under the data's names.
    """
    if not data.columns:
        return None
    is_our_file = has_column(table, "suggested_label") or has_column(table, "queue_position")
    columns = [column for name in data.columns if (column := first_column(table, name))]
    if (is_our_file and has_column(table, "text")) or len(columns) < len(data.columns):
        return first_column(table, "text")
    return ["\n".join(map(data.task.text_in, cells)) for cells in zip(*columns, strict=True)]


def _whole_number(cell: str) -> int | None:
    """Return the number in a cell such as "7" or "7.0", or `None` if it has none that fits in 64 bits."""
    digits = cell.strip().removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 19 else None


def row_number(cell: str, rows: int, source: str) -> int:
    """Return the row that a cell names, and refuse anything but a number below `rows`."""
    row = _whole_number(cell)
    if row is None or row >= rows:
        raise InputError(f"{source} names row {listed([cell])}. The data's rows run from 0 to {rows - 1}.")
    return row
