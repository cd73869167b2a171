"""The columns that `clean` adds to a table, and what they say when that table is read again."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from hf_lld.io.cells import cell_text
from hf_lld.io.tables import Table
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
        return [name for name in self if name]


def cleaned_columns(table: Table) -> CleanedColumns:
    """The user's own columns may have the same names, so the values must fit too."""
    original = latest_column(table, ORIGINAL_LABEL)
    score = latest_column(table, SCORE)
    source = latest_column(table, LABEL_SOURCE)
    if source and _holds_sources(table.columns[source], allow_others=original is not None):
        is_our_score = score and _fits_sources(table.columns[score], table.columns[source])
        return CleanedColumns(original, score if is_our_score else None, source)
    if original and score and _is_unmarked_output(table, original, score):
        return CleanedColumns(original, score)
    return CleanedColumns()


def latest_column(table: Table, name: str) -> str | None:
    """The column that `clean` would have added as `name`. It puts `audit_` before a name that is taken."""
    latest = None
    while column := table.find_column(name):
        latest = column
        name = f"audit_{name}"
    return latest


def earlier_sources(table: Table, labels: Sequence[object], is_labelled: Sequence[bool]) -> list[str]:
    """The source of each of a table's `labels` by an earlier `clean`, or a blank for a row that it has not seen."""
    columns = cleaned_columns(table)
    by_scores = _sources_by_scores(table, columns, labels, is_labelled)
    if columns.source is None:
        return by_scores
    written = map(_source_in, table.columns[columns.source])
    return [own or other for own, other in zip(written, by_scores, strict=True)]


def _sources_by_scores(
    table: Table, columns: CleanedColumns, labels: Sequence[object], is_labelled: Sequence[bool]
) -> list[str]:
    """Release 0.1 wrote no sources. It gave the score 0 to a label that a review confirmed, and 1 to any other
    reviewed label. A row without a label also scored 0."""
    if columns.original is None or columns.score is None:
        return [""] * len(table)
    scores = list(map(_number, table.columns[columns.score]))
    # That release filled in every row or none, so beside a blank that it left, a new label came from a review.
    left_blanks = any(score == 0 and not has_label for score, has_label in zip(scores, is_labelled, strict=True))

    def source(score: float, label: object, original: str, has_label: bool) -> str:
        if math.isnan(score):
            return ""
        if not has_label or 0 < score <= _FLAGGED_ABOVE:
            return LabelSource.GIVEN
        if _FLAGGED_ABOVE < score < 1:
            return LabelSource.CORRECTED
        was_unlabelled = score == 0 and normalise(cell_text(label)) != normalise(original)
        return LabelSource.FILLED if was_unlabelled and not left_blanks else LabelSource.REVIEWED

    return list(map(source, scores, labels, table.columns[columns.original], is_labelled))


def _source_in(cell: str) -> str:
    """A word of the user's own stays as it was typed."""
    word = normalise(cell).removesuffix(".")
    return word if word in list(LabelSource) else cell.strip()


def _holds_sources(cells: Sequence[str], allow_others: bool) -> bool:
    words = set(map(_source_in, set(cells))) - {""}
    known = words & set(LabelSource)
    return bool(known) and (allow_others or known == words)


def _fits_sources(cells: Sequence[str], sources: Sequence[str]) -> bool:
    """Whether they are probabilities, and low wherever a label was left as it was given."""
    if not _are_probabilities(cells):
        return False
    scores = [_number(cell) for cell, source in zip(cells, sources, strict=True) if source == LabelSource.GIVEN]
    # A few labels may have been changed back to what they first were.
    return sum(score > _FLAGGED_ABOVE for score in scores) <= len(scores) / 4


def _is_unmarked_output(table: Table, original: str, score: str) -> bool:
    """Whether release 0.1 wrote these columns: side by side, and with a small doubt about most labels."""
    names = list(table.columns)
    cells = table.columns[score]
    if names.index(score) != names.index(original) + 1 or not _are_probabilities(cells):
        return False
    doubts = [number for number in map(_number, cells) if 0 < number < 1]
    return sum(doubt <= _FLAGGED_ABOVE for doubt in doubts) > len(doubts) / 2


def _are_probabilities(cells: Sequence[str]) -> bool:
    return all(0 <= _number(cell) <= 1 for cell in cells if cell.strip())


def _number(cell: str) -> float:
    """A spreadsheet may have saved it with a decimal comma."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan
