"""Files with a text on each line, with or without fastText's `__label__` words."""

import re

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_LABELLED_FIRST_LINE = re.compile(r"\s*(__label__[^\s,;\"]+,?[ \t]|[^\n]*[ \t]__label__\S+[ \t]*(\n|$))")


def looks_like_fasttext(text: str) -> bool:
    return bool(_LABELLED_FIRST_LINE.match(text[:100_000].lstrip()))


def read_fasttext(text: str, source: str) -> Columns:
    texts, labels = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        found = {label.removesuffix(",") for label in _LABEL.findall(line)}
        if len(found) > 1:
            raise InputError(f"Line {number} of {source} has {len(found)} labels. Give each text one label.")
        labels.append(found.pop() if found else "")
        texts.append(_LABEL.sub("", line).strip())
    return {"text": texts, "label": labels}


def read_lines(text: str) -> Columns:
    return {"text": [line for line in text.split("\n") if line.strip()]}
