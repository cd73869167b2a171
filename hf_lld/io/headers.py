"""Know what people call their text and label columns, and find the row of a file that holds those names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain, islice, takewhile
from statistics import median_high

# Each tuple is a tier, and an earlier tier outranks a later one.
TEXT_NAMES = (
    ("text",),
    (
        *("texts", "sentence", "review", "review_text", "review_body", "content", "body", "message", "comment"),
        *("comment_text", "tweet", "tweet_text", "document", "utterance", "query", "question", "phrase", "sms"),
    ),
    ("description", "abstract", "input", "prompt", "headline"),
)
LABEL_NAMES = (
    ("label",),
    ("labels", "noisy_label"),
    ("class", "category", "target", "sentiment", "intent", "topic", "tag", "polarity", "y", "label_text", "label_name"),
    # Answer keys come last, so that they are never trained on by accident.
    ("gold", "gold_label", "clean_label", "true_label"),
)
WORD_TAG_NAMES = ("ner_tags", "labels", "tags", "label", "ner")
_LONGEST_NAME = 100
SAMPLE_ROWS = 200
MOST_ROWS_ABOVE = 29
# A header is sought this far only to say that it is past the limit.
_ROWS_TO_SEARCH = 2_000
_LEAST_TABLE_ROWS = 10
# `known_names` returns this for a row that names both a text and a label column.
TEXT_AND_LABEL = 2


def name_key(name: str) -> str:
    """Return a column's name in lower case, with one underscore for each run of spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def known_names(row: Iterable[str]) -> int:
    """Return 2 if a row has usual names for both a text and a label column, 1 if it has one of those, and else 0."""
    names = {name_key(cell) for cell in row if len(cell) <= _LONGEST_NAME}
    named_roles = [tiers for tiers in (TEXT_NAMES, LABEL_NAMES) if not names.isdisjoint(chain(*tiers))]
    return len(named_roles)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """Return the index of the row that starts the table, below any title or export details.

    It is the first row that names a text and a label column, or else one that names either and is wider than all above
    it, or else the first that is more than half as wide as most.
    """
    top = rows[: MOST_ROWS_ABOVE + 1]
    name_counts = list(map(known_names, top))
    if TEXT_AND_LABEL in name_counts:
        return name_counts.index(TEXT_AND_LABEL)
    widths = list(map(_count_filled, top))
    # A class may be called "question" or "review", so one known name counts only below narrower rows.
    for index, width in enumerate(widths):
        if name_counts[index] and width > max(widths[:index], default=0) and not is_data(*rows[index:]):
            return index
    return next((index for index, width in enumerate(widths) if width > median_high(widths) / 2), 0)


def rows_above_late_header(rows: Iterable[Sequence[str]]) -> int | None:
    """Return how many rows stand above a header that comes too late for `find_header`, or `None` if none does.

    It names a text and a label column, and is wider than most rows above it, as a row of data would not be.
    Under other names, it is the first of many rows of one width, below rows that each have a single cell.
    """
    widths: list[int] = []
    starts_with_known_name = False
    for row in islice(rows, _ROWS_TO_SEARCH):
        width = _count_filled(row)
        name_count = known_names(row)
        if name_count == TEXT_AND_LABEL and len(widths) <= MOST_ROWS_ABOVE:
            return None
        if name_count == TEXT_AND_LABEL and width > median_high(widths):
            return len(widths)
        if name_count and not widths:
            starts_with_known_name = True
        if width:
            widths.append(width)
    title_count = len(list(takewhile(lambda width: width == 1, widths)))
    below = widths[title_count:]
    is_table = len(below) >= _LEAST_TABLE_ROWS and len(set(below)) == 1
    if is_table and title_count > MOST_ROWS_ABOVE and not starts_with_known_name:
        return title_count
    return None


def is_data(first: Sequence[str], *others: Sequence[str]) -> bool:
    """Return whether the `first` row is data and no header: it shares a value with another, and names no column."""
    below = [row for row in others if row != first and len(row) == len(first) > 1]
    shares_a_value = False
    for cell, column in zip(first, zip(*below, strict=True), strict=False):
        repeats = column.count(cell) if cell.strip() else 0
        # In a header such as "email,spam", the name of the label column is also one of its values.
        if _is_short_title(cell, column) or (known_names([cell]) and repeats < 2):
            return False
        if repeats:
            shares_a_value = True
    return shares_a_value and known_names(first) != TEXT_AND_LABEL


def _is_short_title(cell: str, column: Sequence[str]) -> bool:
    """Return whether a cell is one or two words, and under a third as long as most cells of the column below it."""
    return bool(re.fullmatch(r"\w+( \w+)?", cell)) and 3 * len(cell) < median_high(map(len, column))


def _count_filled(row: Sequence[str]) -> int:
    """Count the cells of a row that are not blank."""
    return len([cell for cell in row if cell.strip()])
