"""Read files with a text on each line, which may carry its label."""

import logging
import re
from collections.abc import Iterable

from hf_lld.io.cells import Columns, text_column
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

_FASTTEXT_START = re.compile(r"\s*+(__label__[^\s,;\"]+,?[ \t]|.*[ \t]__label__\S+[ \t]*(\n|$))")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+?),?(?!\S)")
# No sentence starts with such a word: a number, capitals alone, or parts that a colon or an underscore joins.
_CODE = re.compile(r"[+-]?\d{1,3}|[A-Z]{2,}|[^\W\d]\w*[:_][\w:.-]+")
_LEAST_LINES_A_LABEL = 3


def looks_like_fasttext(text: str) -> bool:
    """Return whether a file's first line starts or ends with a label such as `__label__spam`."""
    return bool(_FASTTEXT_START.match(text))


def read_fasttext(text: str) -> Columns:
    """Return the texts and labels of a fastText file. Several labels on a line become a list, and none a blank."""
    texts = []
    labels: list[object] = []
    for line in _filled_lines(text):
        texts.append(_FASTTEXT_LABEL.sub("", line).strip())
        names = sorted(set(_FASTTEXT_LABEL.findall(line)))
        labels.append(names if len(names) > 1 else "".join(names))
    return {"text": texts, "label": text_column(labels)}


def read_lines(text: str, source: str) -> Columns:
    """Return a text for each line. If every line starts with one of a few codes, as in TREC, those are its labels."""
    lines = _filled_lines(text)
    return line_columns(lines, first_words_are_labels(lines, source))


def first_words_are_labels(lines: Iterable[str], source: str) -> bool:
    """Return whether every line starts with one of a few codes, and say so in a notice if it does."""
    distinct: dict[str, None] = {}
    count = 0
    for line in lines:
        first_word, _, _ = line.strip().partition(" ")
        if not _CODE.fullmatch(first_word):
            return False
        distinct[first_word] = None
        count += 1
    if not 2 <= len(distinct) <= count / _LEAST_LINES_A_LABEL:
        return False
    logger.warning(f"Reading the first word of each line of {source} as its label: {listed(distinct, 5)}.")
    return True


def line_columns(lines: list[str], are_labelled: bool) -> Columns:
    """Return the lines as texts. If they `are_labelled`, the first word of each is its label."""
    if not are_labelled:
        return {"text": lines}
    parts = [line.strip().partition(" ") for line in lines]
    return {"label": [label for label, _, _ in parts], "text": [rest.strip() for _, _, rest in parts]}


def _filled_lines(text: str) -> list[str]:
    """Return the lines of a text that are not blank."""
    return [line for line in text.split("\n") if line.strip()]
