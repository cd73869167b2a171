"""CoNLL files: a word a line with its tag last, and a blank line between sentences."""

import logging
import re
from collections.abc import Iterable, Mapping
from itertools import groupby

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns, cell_text, plain_values, text_column
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

SUFFIXES = (".conll", ".iob", ".iob2", ".bio")
# The lines before a sentence that are not its words: comments, and the start of a document.
PREAMBLE = "preamble"
_TAGGED_LINE = re.compile(r"\S[ \t]+(O|[A-Z]-\S+)\s*\Z")
_HEADER = re.compile(r"(words?|tokens?)\s(.*\s)?(tags?|labels?|ner|ner_tags?)\s*", re.IGNORECASE)
_SAMPLE_CHARACTERS = 20_000


def looks_like_conll(text: str) -> bool:
    """Whether it has sentences of single words, nearly all of which end in a tag such as `O` or `B-PER`."""
    sample = text[:_SAMPLE_CHARACTERS].strip().split("\n")
    lines = [line for line in sample if line.strip() and not line.startswith("# ")]
    tags = [found[1] for line in lines if (found := _TAGGED_LINE.search(line))]
    return "O" in tags and len(tags) >= 0.8 * len(lines) and not all(map(str.strip, sample))


def read_conll(text: str, source: str) -> Columns:
    """`tokens`, any columns between, and `labels`, each a list a sentence."""
    separator = "\t" if re.search(r"\S\t\S", text) else " "
    lines = list(enumerate((line.strip(" \t\r") for line in text.strip("\n").split("\n")), start=1))
    sentences: list[list[list[str]]] = []
    preambles, width = [""], 0
    for is_filled, block in groupby(lines, key=lambda line: bool(line[1])):
        words: list[list[str]] = []
        for number, line in block if is_filled else ():
            is_remark = line.startswith("# ") and not _TAGGED_LINE.search(line) and line.count(" ") != width - 1
            is_remark |= line.startswith("# ") and " = " in line
            if not words and (is_remark or line.startswith("-DOCSTART-") or (number == 1 and _HEADER.fullmatch(line))):
                preambles[-1] += f"{line}\n"
                continue
            words.append([cell.strip(" ") for cell in line.split(separator) if cell.strip(" ")])
            if len(words[-1]) != (width := width or len(words[-1])):
                raise InputError(
                    f"Line {number} of {source}, in row {len(sentences)}, is {listed([line])}, and the lines before "
                    f"it have {width} columns. Give each word a tag, and put a blank line between sentences."
                )
        if words:
            sentences.append(words)
            preambles.append("")
        elif is_filled:
            preambles[-1] += "\n"
    names = ["tokens", *(f"column_{number}" for number in range(2, width)), "labels"][:width]
    columns = {
        name: text_column([[word[at] for word in words] for words in sentences]) for at, name in enumerate(names)
    }
    return {**columns, PREAMBLE: preambles[:-1]} if any(preambles[:-1]) else columns


def conll_text(columns: Mapping[str, Iterable[object]], separator: str = "\t") -> str:
    """The first column of lists and those like it, in order. A notice names the others."""
    values = {name: plain_values(column) for name, column in columns.items()}
    lists = {name: cells for name, cells in values.items() if all(isinstance(cell, list) for cell in cells)}
    lengths = {name: [len(cell) for cell in cells] for name, cells in lists.items()}  # type: ignore[arg-type]
    by_word = [name for name in lists if lengths[name] == next(iter(lengths.values()))]
    if len(by_word) < 2:
        raise InputError("A CoNLL file needs words, and a tag for each. Write JSON Lines or CSV.")
    if others := [name for name in values if name not in (*by_word, PREAMBLE)]:
        logger.warning(f"A CoNLL file has no place for {listed(others)}. JSON Lines would keep every column.")
    preambles = values.get(PREAMBLE) or [""] * len(values[by_word[0]])
    return "".join(
        cell_text(preamble)
        + "".join(separator.join(map(cell_text, word)) + "\n" for word in zip(*cells, strict=True))
        + "\n"
        for preamble, *cells in zip(preambles, *map(lists.__getitem__, by_word), strict=True)
    )
