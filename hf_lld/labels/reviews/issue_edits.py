"""Find the labels that a reviewer changed directly in the column `label` of `issues.csv`."""

import logging
from collections.abc import Sequence

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.table_writing import unescape_formula
from hf_lld.io.tables import Table
from hf_lld.labels.annotations import Picked
from hf_lld.labels.reviews.lines import ReviewLine, RowReference, first_column
from hf_lld.labels.reviews.rows import GONE, Recode, find_rows
from hf_lld.labels.reviews.spelling import given_label_test
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

_ADVICE = "Put the right labels in a new column 'reviewed_label', or fill in queue.csv."


def edited_lines(
    lines: Sequence[ReviewLine], table: Table, data: LabelledTexts, recode: Recode | None
) -> list[ReviewLine]:
    """Return the lines of `issues.csv` whose label was changed or that were marked as junk, as picked by hand.

    Nothing shows that its other lines were even read. A file without changes is refused, and so is one that was made
    for other labels than the data now has.
    """
    is_given = given_label_test(data)
    suggestions = first_column(table, "suggested_label") or [""] * len(lines)
    flags = first_column(table, "flagged") or [""] * len(lines)
    rows = find_rows([line.reference._replace(given_label=line.label) for line in lines], data, recode)
    edits = []
    for line, row, suggestion, flag in zip(lines, rows, suggestions, flags, strict=True):
        if row == GONE:
            continue
        is_labelled = data.is_labelled[row]
        is_unchanged = _is_blank_or_as_typed(line.label, data, row) or (is_labelled and is_given(line.label, row))
        if is_unchanged and not line.is_junk:
            continue
        # As the file was written, a line suggests the data's label just when its row is not flagged.
        was_flagged = flag.lower() == "true"
        if not is_unchanged and flag and is_labelled and was_flagged == is_given(suggestion, row):
            raise InputError(
                f"{table.source} does not fit the data's label of row {row}, so it is not clear which labels were "
                f"edited. {_ADVICE}"
            )
        edits.append(line._replace(reference=RowReference(row), picked=Picked.HAND))
    if not edits:
        raise InputError(f"{table.source} lists suspects, and nothing in its column 'label' was changed. {_ADVICE}")
    gone = f" Left out {counted(rows.count(GONE), 'line')} whose row is gone from the data." if GONE in rows else ""
    logger.warning(
        f"Read {counted(len(edits), 'change')} in the column 'label' of {table.source}. Its other lines are not taken "
        f"as checked. Changes to 'suggested_label' are not read.{gone}"
    )
    return edits


def report_unread_edits(lines: Sequence[ReviewLine], data: LabelledTexts, source: str, recode: Recode | None) -> None:
    """Warn of lines without a review whose `label` is not the data's, since that column is not read as a review.

    Beside a column `reviewed_label`, another `label` could as well mean that the data has changed since.
    """
    is_given = given_label_test(data)
    references = [line.reference for line in lines if not line.is_filled_in]
    edited = []
    for reference, row in zip(references, find_rows(references, data, recode), strict=True):
        label = reference.given_label
        if row != GONE and not _is_blank_or_as_typed(label, data, row) and not is_given(label, row):
            edited.append(row)
    if edited:
        logger.warning(
            f"'label' in {source} is not the data's in {counted(len(edited), 'row')}: {listed(sorted(edited), 5)}. "
            "Changes to that column are not read. Write them under 'reviewed_label'."
        )


def _is_blank_or_as_typed(label: str, data: LabelledTexts, row: int) -> bool:
    """Return whether a reviewed file's label is blank, or just what the user typed for that row in the data."""
    typed = "" if data.typed_labels is None else cell_text(data.typed_labels[row])
    return not label or unescape_formula(label) == typed.strip()
