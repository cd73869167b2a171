"""Read files with a text on each line, which may carry its label."""

import logging
import re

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
    parts = [line.strip().partition(" ") for line in lines]
    labels = [label for label, _, _ in parts]
    distinct = dict.fromkeys(labels)
    are_few = 2 <= len(distinct) <= len(lines) / _LEAST_LINES_A_LABEL
    if not (are_few and all(map(_CODE.fullmatch, distinct))):
        return {"text": lines}
    logger.warning(f"Reading the first word of each line of {source} as its label: {listed(distinct, 5)}.")
    return {"label": labels, "text": [rest.strip() for _, _, rest in parts]}


def _filled_lines(text: str) -> list[str]:
    """Return the lines of a text that are not blank."""
    return [line for line in text.split("\n") if line.strip()]
