"""Name the columns that `clean` adds to a table, and read them when that table comes back."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from hf_lld.io.cells import cell_text
from hf_lld.io.tables import Table
from hf_lld.labels.cells import mostly
from hf_lld.labels.copies import normalise

ORIGINAL_LABEL = "original_label"
SCORE = "score"
LABEL_SOURCE = "label_source"
# A label with a higher score is changed.
_FLAGGED_ABOVE = 0.5


class LabelSource(StrEnum):
    """Where a row's label came from. A row that still has none is as it was `GIVEN`."""

    GIVEN = "given"
    REVIEWED = "reviewed"
    CORRECTED = "corrected"
    FILLED = "filled"


class CleanedColumns(NamedTuple):
    """What a table calls each column that an earlier `clean` added to it, or `None` if it has no such column."""

    original: str | None = None
    score: str | None = None
    source: str | None = None

    @property
    def names(self) -> list[str]:
        """Return the names of those columns that the table has."""
        return [name for name in self if name]


def cleaned_columns(table: Table) -> CleanedColumns:
    """Find the columns that an earlier `clean` added to a table.

    The user's own columns may have the same names, so their values must fit too.
    """
    original = latest_column(table, ORIGINAL_LABEL)
    score = latest_column(table, SCORE)
    source = latest_column(table, LABEL_SOURCE)
    if source and _holds_sources(table.columns[source], allow_others=original is not None):
        is_our_score = score and _fits_sources(table.columns[score], table.columns[source])
        return CleanedColumns(original, score if is_our_score else None, source)
    if original and score and _is_from_first_release(table, original, score):
        return CleanedColumns(original, score)
    return CleanedColumns()


def latest_column(table: Table, name: str) -> str | None:
    """Return the column that `clean` last added as `name`, or `None`. It puts `audit_` before a name that is taken."""
    latest = None
    while column := table.find_column(name):
        latest = column
        name = f"audit_{name}"
    return latest


def earlier_sources(table: Table, labels: Sequence[object], is_labelled: Sequence[bool]) -> list[str]:
    """Return where each of a table's `labels` came from by an earlier `clean`, or a blank for a newer row.

    The column `label_source` says so. Where that is blank or missing, the row's score does.
    """
    columns = cleaned_columns(table)
    by_scores = _sources_by_scores(table, columns, labels, is_labelled)
    if columns.source is None:
        return by_scores
    written = map(_source_in, table.columns[columns.source])
    return [stated or inferred for stated, inferred in zip(written, by_scores, strict=True)]


def _sources_by_scores(
    table: Table, columns: CleanedColumns, labels: Sequence[object], is_labelled: Sequence[bool]
) -> list[str]:
    """Infer each label's source from its score, or give a blank where there is no score.

    Release 0.1 wrote no sources. It gave the score 0 to a label that a review confirmed, and 1 to any other reviewed
    label. A row without a label also scored 0.
    """
    if columns.original is None or columns.score is None:
        return [""] * len(table)
    scores = list(map(_number, table.columns[columns.score]))
    # That release filled in every row or none, so beside a blank that it left, a new label came from a review.
    left_blanks = any(score == 0 and not has_label for score, has_label in zip(scores, is_labelled, strict=True))
    originals = table.columns[columns.original]
    sources: list[str] = []
    for score, label, original, has_label in zip(scores, labels, originals, is_labelled, strict=True):
        if math.isnan(score):
            sources.append("")
        elif not has_label or 0 < score <= _FLAGGED_ABOVE:
            sources.append(LabelSource.GIVEN)
        elif _FLAGGED_ABOVE < score < 1:
            sources.append(LabelSource.CORRECTED)
        elif score == 0 and not left_blanks and normalise(cell_text(label)) != normalise(original):
            sources.append(LabelSource.FILLED)
        else:
            sources.append(LabelSource.REVIEWED)
    return sources


def _source_in(cell: str) -> str:
    """Return the source that a cell names, in any case or spacing. A word of the user's own stays as it was typed."""
    word = normalise(cell).removesuffix(".")
    return word if word in list(LabelSource) else cell.strip()


def _holds_sources(cells: Sequence[str], allow_others: bool) -> bool:
    """Return whether some cell names a source of labels and, unless `allow_others`, every filled cell does."""
    words = set(map(_source_in, set(cells))) - {""}
    known = words & set(LabelSource)
    return bool(known) and (allow_others or known == words)


def _fits_sources(cells: Sequence[str], sources: Sequence[str]) -> bool:
    """Return whether the cells can be the audit's scores: probabilities that are low where the source is `given`."""
    if not _are_probabilities(cells):
        return False
    scores = [_number(cell) for cell, source in zip(cells, sources, strict=True) if source == LabelSource.GIVEN]
    # A few labels may have been changed back to what they first were.
    high_scores = [score for score in scores if score > _FLAGGED_ABOVE]
    return len(high_scores) <= len(scores) / 4


def _is_from_first_release(table: Table, original: str, score: str) -> bool:
    """Return whether release 0.1 of `clean` wrote these columns: side by side, and with mostly low scores."""
    names = list(table.columns)
    cells = table.columns[score]
    if names.index(score) != names.index(original) + 1 or not _are_probabilities(cells):
        return False
    uncertain_scores = [number for number in map(_number, cells) if 0 < number < 1]
    return mostly(lambda number: number <= _FLAGGED_ABOVE, uncertain_scores)


def _are_probabilities(cells: Sequence[str]) -> bool:
    """Return whether every filled cell is a number from 0 to 1."""
    return all(0 <= _number(cell) <= 1 for cell in cells if cell.strip())


def _number(cell: str) -> float:
    """Return the number in a cell, or NaN. A spreadsheet may have saved it with a decimal comma."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan
