"""What people call their text and label columns, and which row of a file holds those names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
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


def name_key(name: str) -> str:
    """A column's name, whatever its case and spacing."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def known_names(row: Iterable[str]) -> int:
    """2 if the row names both a text and a label column, 1 if it names either, else 0."""
    names = {name_key(cell) for cell in row if len(cell) <= _LONGEST_NAME}
    return sum(any(names.intersection(tier) for tier in tiers) for tiers in (TEXT_NAMES, LABEL_NAMES))


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """Which of a file's first rows starts the table, below any title or export details."""
    top = rows[: MOST_ROWS_ABOVE + 1]
    names, widths = list(map(known_names, top)), [sum(bool(cell.strip()) for cell in row) for row in top]
    if 2 in names:
        return names.index(2)
    # A class may be called "question" or "review", so one known name counts only below narrower rows.
    for index, width in enumerate(widths):
        if names[index] and width > max(widths[:index], default=0) and not is_data(*rows[index:]):
            return index
    return next((index for index, width in enumerate(widths) if width > median_high(widths) / 2), 0)


def rows_above_late_header(rows: Iterable[Sequence[str]]) -> int | None:
    """How many rows stand above a header that comes too late for `find_header`, if there is one.

    It names a text and a label column, and is wider than most rows above it, as a row of data would not be.
    Under other names, it is the first of many rows of one width, below rows that each have a single cell.
    """
    widths: list[int] = []
    has_names = False
    for row in islice(rows, _ROWS_TO_SEARCH):
        width = sum(bool(cell.strip()) for cell in row)
        names = known_names(row)
        if names == 2 and len(widths) <= MOST_ROWS_ABOVE:
            return None
        if names == 2 and width > median_high(widths):
            return len(widths)
        has_names = has_names or (names > 0 and not widths)
        if width:
            widths.append(width)
    titles = len(list(takewhile(lambda width: width == 1, widths)))
    below = widths[titles:]
    is_table = len(below) >= _LEAST_TABLE_ROWS and len(set(below)) == 1
    return titles if is_table and titles > MOST_ROWS_ABOVE and not has_names else None


def is_data(first: Sequence[str], *others: Sequence[str]) -> bool:
    """Whether a row shares a value with the others, and holds nothing that could only be a column's name."""
    below = [row for row in others if row != first and len(row) == len(first) > 1]
    shares_a_value = False
    for cell, column in zip(first, zip(*below, strict=True), strict=False):
        repeats = column.count(cell) if cell.strip() else 0
        is_short_name = re.fullmatch(r"\w+( \w+)?", cell) and 3 * len(cell) < median_high(map(len, column))
        # In a header such as "email,spam", the name of the label column is also one of its values.
        if is_short_name or (known_names([cell]) and repeats < 2):
            return False
        shares_a_value |= repeats > 0
    return shares_a_value and known_names(first) < 2
