"""Read one review, which is a file, a table or a dict `{row: label}`, into its filled-in lines."""

import logging
import os
from collections.abc import Hashable, Mapping

import pandas as pd

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.decoding import EncodingError
from hf_lld.io.storage import PathLike
from hf_lld.io.tables import Table, is_table, read_table, table_of
from hf_lld.labels.reviews.issue_edits import edited_lines, report_unread_edits
from hf_lld.labels.reviews.lines import (
    OUR_COLUMNS,
    ReviewLine,
    RowReference,
    has_column,
    has_scores_and_flags,
    lines_of_table,
    row_number,
)
from hf_lld.labels.reviews.rows import Recode
from hf_lld.labels.texts import LabelledTexts

logger = logging.getLogger(__name__)

# Messages use this where they would name a reviewed file.
_REVIEWS_IN_DICT = "the dict of reviews"


def read_review(
    review: object, data: LabelledTexts, accept_ids: bool, recode: Recode | None
) -> tuple[str, list[ReviewLine]]:
    """Return what messages call a review, and those of its lines that give a label or mark a row as junk."""
    if isinstance(review, Mapping) and not is_table(review):
        return _REVIEWS_IN_DICT, _lines_of_mapping(review, data, accept_ids)
    if isinstance(review, pd.DataFrame) or is_table(review):
        table = table_of(review, OUR_COLUMNS)
    elif isinstance(review, str | os.PathLike):
        table = _read_file(review, data)
    else:
        kinds = "a file's path, a dict {row: label}, a DataFrame, a Dataset, or a list of those"
        raise InputError(f"The argument reviewed must be {kinds}; got {type(review).__name__}.")
    return table.source, _reviewed_lines(table, data, recode)


def _lines_of_mapping(review: Mapping[object, object], data: LabelledTexts, accept_ids: bool) -> list[ReviewLine]:
    """Return a line for each entry of `{row: label}` that is not blank. With `accept_ids`, an integer is a class id."""
    name_of_id: dict[object, str] = dict(enumerate(data.classes)) if accept_ids else {}
    lines = []
    for key, value in review.items():
        row = row_number(cell_text(key), len(data), _REVIEWS_IN_DICT)
        label = name_of_id.get(value, value) if isinstance(value, Hashable) else value
        lines.append(ReviewLine(RowReference(row), cell_text(label).strip()))
    return [line for line in lines if line.is_filled_in]


def _read_file(path: PathLike, data: LabelledTexts) -> Table:
    """Read a reviewed file, and try the data's `--encoding` only if the file's own cannot be told.

    That flag is first of all the data's, and the files that we write for review are UTF-8.
    """
    try:
        return read_table(path)
    except EncodingError:
        if data.origin is None or data.origin.options.encoding is None:
            raise
        return read_table(path, encoding=data.origin.options.encoding)


def _reviewed_lines(table: Table, data: LabelledTexts, recode: Recode | None) -> list[ReviewLine]:
    """Return the lines of a table that hold a review.

    They are those with a `reviewed_label`. Without that column they are the changed lines of an `issues.csv`, or all
    labelled lines of a user's own table. Lines that mark junk count too.
    """
    lines = lines_of_table(table, data)
    has_suggestions = has_column(table, "suggested_label")
    reviews_are_under_label = not has_column(table, "reviewed_label") and any(line.label for line in lines)
    if reviews_are_under_label and (has_suggestions or has_scores_and_flags(table)):
        return edited_lines(lines, table, data, recode)
    if reviews_are_under_label:
        _require_part_of_data(table, data)
    elif has_suggestions:
        report_unread_edits(lines, data, table.source, recode)
    filled_in = [line for line in lines if line.is_filled_in]
    if not filled_in:
        logger.warning(f"{table.source} has no reviewed label filled in. Write them under 'reviewed_label', and save.")
    return filled_in


def _require_part_of_data(table: Table, data: LabelledTexts) -> None:
    """Refuse a table that looks like a copy of the data, which would confirm every label. Warn if it has over half."""
    is_output_of_clean = has_column(table, "score") and has_column(table, "original_label")
    names_rows = _names_rows(table, data)
    if is_output_of_clean or (len(table) >= len(data) and not names_rows):
        raise InputError(
            f"{table.source} looks like the whole data, and would confirm every label in it. Keep only the rows "
            "that were checked, or put their right labels in a column 'reviewed_label'."
        )
    if len(table) > len(data) / 2 and not names_rows:
        logger.warning(
            f"{table.source} has {len(table):,} of the data's {len(data):,} rows, and all are taken as checked. "
            "If it is only an older copy of the data, leave it out."
        )


def _names_rows(table: Table, data: LabelledTexts) -> bool:
    """Return whether a reviewed table has a column `row` that was not just copied from the data with the texts."""
    data_has_row = data.origin is not None and has_column(data.origin.table, "row")
    is_inherited = data_has_row and all(has_column(table, name) for name in data.columns)
    return has_column(table, "row") and not is_inherited
