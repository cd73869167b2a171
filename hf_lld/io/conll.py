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
_COMMENT = re.compile(r"^# .*\n", re.MULTILINE)
_SAMPLE_CHARACTERS = 20_000


class Preambles(list[str]):
    """The column `PREAMBLE` of a CoNLL file."""

    def of_rows(self, rows: Iterable[int]) -> list[str]:
        """A comment goes with its sentence, but a header or the start of a document passes to the next that stays."""
        kept, start = [], 0
        for row in rows:
            kept.append(_COMMENT.sub("", "".join(self[start:row])).lstrip("\n") + self[row])
            start = row + 1
        return kept


def looks_like_conll(text: str) -> bool:
    """Whether it has sentences of single words, nearly all of which end in a tag such as `O` or `B-PER`."""
    sample = text[:_SAMPLE_CHARACTERS].strip().split("\n")
    lines = [line for line in sample if line.strip() and not line.startswith("# ")]
    tags = [found[1] for line in lines if (found := _TAGGED_LINE.search(line))]
    return "O" in tags and len(tags) >= 0.8 * len(lines) and not all(map(str.strip, sample))


def read_conll(text: str, source: str) -> Columns:
    """Any numbers of the words, `tokens`, any columns between, and `labels`, each a list a sentence."""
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
    if width > 2 and all(word[0].isdecimal() for words in sentences for word in words):
        names[:2] = "column_1", "tokens"
    columns = {
        name: text_column([[word[at] for word in words] for words in sentences]) for at, name in enumerate(names)
    }
    return {**columns, PREAMBLE: Preambles(preambles[:-1])} if any(preambles[:-1]) else columns


def conll_text(columns: Mapping[str, Iterable[object]], separator: str = "\t") -> str:
    """The words, and then the lists that are as long, in order. A notice names the other columns."""
    order = sorted(columns, key=lambda name: name not in ("column_1", "tokens", "words"))
    values = {name: plain_values(columns[name]) for name in order}
    lists = {name: cells for name, cells in values.items() if all(isinstance(cell, list) for cell in cells)}
    lengths = {name: [len(cell) for cell in cells] for name, cells in lists.items()}  # type: ignore[arg-type]
    by_word = [name for name in lists if lengths[name] == next(iter(lengths.values()))]
    if len(by_word) < 2:
        raise InputError("A CoNLL file needs words, and a tag for each. Write JSON Lines or CSV.")
    if others := [name for name in values if name not in (*by_word, PREAMBLE)]:
        logger.warning(f"A CoNLL file has no place for {listed(others)}. JSON Lines would keep every column.")
    preambles = values.get(PREAMBLE) or [""] * len(values[by_word[0]])
    return "".join(
        cell_text(preamble) + "".join(_line(word, separator, row) for word in zip(*cells, strict=True)) + "\n"
        for row, (preamble, *cells) in enumerate(zip(preambles, *map(lists.__getitem__, by_word), strict=True))
    )


def _line(word: Iterable[object], separator: str, row: int) -> str:
    cells = list(map(cell_text, word))
    if unfit := [cell for cell in cells if not cell.strip(" ") or not {separator, "\n", "\r"}.isdisjoint(cell)]:
        raise InputError(f"A CoNLL file cannot hold {unfit[0]!r}, in row {row}. Write JSON Lines.")
    return separator.join(cells) + "\n"
