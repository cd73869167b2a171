"""Read and write CoNLL files, which have a word a line with its tag, and a blank line between sentences."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby
from statistics import mode
from typing import Any, NamedTuple

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns, cell_text, plain_values, text_column
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

SUFFIXES = (".conll", ".iob", ".iob2", ".bio")
# This column has the lines of a sentence that are no words: comments, the start of a document, and ranges of words.
PREAMBLE = "preamble"
_TAG = re.compile(r"O|[A-Z]-\S+")
_TAGGED_LINE = re.compile(rf"(?<=\S)[ \t]+({_TAG.pattern})(?!\S)")
# CoNLL-U gives a contraction the numbers of its words, 2-3, and a word that was left out a number such as 8.1.
_RANGE = re.compile(r"(\d+)([-.])\d+[ \t].*\n?")
_HEADER = re.compile(r"(words?|tokens?)\s(.*\s)?(tags?|labels?|ner|ner_tags?)\s*", re.IGNORECASE)
_OF_ONE_SENTENCE = re.compile(rf"^(#.*\n|{_RANGE.pattern})", re.MULTILINE)
_SAMPLE_CHARACTERS = 20_000
_NAMES_OF_FIRST_COLUMNS = ("column_1", "tokens", "words")

# A sentence has a list of cells for each of its words.
Sentence = list[list[str]]


class Preambles(list[str]):
    """The column `PREAMBLE` of a CoNLL file, which has each sentence's lines that are no words."""

    def of_rows(self, rows: Iterable[int]) -> list[str]:
        """Return the preambles of the sentences that stay, whose `rows` are in order.

        A comment goes with its sentence, but a header or the start of a document passes to the next that stays.
        """
        kept = []
        start = 0
        for row in rows:
            of_dropped_rows = "".join(self[start:row])
            inherited = _OF_ONE_SENTENCE.sub("", of_dropped_rows).lstrip("\n")
            kept.append(inherited + self[row])
            start = row + 1
        return kept


def looks_like_conll(text: str) -> bool:
    """Return whether a text has sentences of single words, nearly all of which have a tag such as `O` or `B-PER`."""
    if not re.search(r"\n\s*\n", text[:_SAMPLE_CHARACTERS].strip()):
        return False
    tags_of_lines = [_TAGGED_LINE.findall(line) for line in _word_lines(text)]
    # A line with many tags is a whole sentence.
    tagged_words = [tags for tags in tags_of_lines if 0 < len(tags) < 4]
    return any("O" in tags for tags in tags_of_lines) and len(tagged_words) >= 0.8 * len(tags_of_lines)


def _word_lines(text: str) -> list[str]:
    """Return those of a file's first lines that are surely words: no blanks, comments, ranges or headers."""
    lines = filter(str.strip, text[:_SAMPLE_CHARACTERS].split("\n"))
    return [line for line in lines if not (line.startswith("#") or _RANGE.match(line) or _HEADER.fullmatch(line))]


class _Dialect(NamedTuple):
    """How a CoNLL file writes its lines.

    Attributes:
        separator: The tab or space between a line's cells.
        usual_width: The commonest number of cells on a line.
        is_numbered: Whether a line starts with its word's number.
        has_header: Whether the first line names the columns.
        has_tags: Whether some column has the entity tag `O`.
    """

    separator: str
    usual_width: int
    is_numbered: bool
    has_header: bool
    has_tags: bool

    @classmethod
    def of(cls, text: str, first_line: str) -> "_Dialect":
        """Find the dialect of a file's text, mostly from its first words."""
        sample = [line.split() for line in _word_lines(text)]
        numbered = [cells for cells in sample if len(cells) > 2 and cells[0].isdecimal()]
        has_tabs = re.search(r"^(?!#).*\S\t+\S", text, re.MULTILINE)
        return cls(
            separator="\t" if has_tabs else " ",
            usual_width=mode(map(len, sample)) if sample else 0,
            is_numbered=len(numbered) > 0.9 * len(sample),
            has_header=bool(_HEADER.fullmatch(first_line)),
            has_tags=any("O" in cells[1:] for cells in sample),
        )

    def cells_of(self, line: str) -> list[str]:
        """Split a line into its cells, however many separators stand between them."""
        return [cell.strip(" ") for cell in line.split(self.separator) if cell.strip(" ")]

    def is_preamble(self, line: str, number: int, is_above_words: bool) -> bool:
        """Return whether the line with this `number` is a comment, a range, a header or a document's start.

        Unless the words are numbered, such a line must stand above the first word of its sentence.
        """
        if self.is_numbered and (line.startswith("#") or _RANGE.match(line)):
            return True
        if not is_above_words:
            return False
        if line.startswith("-DOCSTART-") or (number == 1 and self.has_header):
            return True
        # A word may be # too.
        return bool(re.match(r"#+\s", line)) and not self._looks_like_word(line)

    def _looks_like_word(self, line: str) -> bool:
        """Return whether a line is as wide as most, is no `key = value` comment, and has a tag if the others do."""
        has_needed_tag = not self.has_tags or _TAGGED_LINE.search(line) is not None
        return len(self.cells_of(line)) == self.usual_width and " = " not in line and has_needed_tag


def read_conll(text: str, source: str) -> Columns:
    """Return a CoNLL file's columns, such as `tokens` and `labels`. A row is a sentence, with a list in each cell."""
    lines = [line.strip(" \t\r") for line in text.strip("\n").split("\n")]
    dialect = _Dialect.of(text, lines[0])
    sentences, preambles = _sentences(lines, dialect, source)
    width = len(sentences[0][0]) if sentences else 0
    lists = [[[word[index] for word in sentence] for sentence in sentences] for index in range(width)]
    names = _column_names(lists, dialect, source)
    columns = {name: text_column(list(cells)) for name, cells in zip(names, lists, strict=True)}
    if any(preambles):
        columns[PREAMBLE] = Preambles(preambles)
    return columns


def _sentences(lines: Sequence[str], dialect: _Dialect, source: str) -> tuple[list[Sentence], list[str]]:
    """Group a file's lines into sentences, and return those with the preamble of each.

    Every word must have as many cells as the first.
    """
    sentences: list[Sentence] = []
    preambles = []
    preamble = ""
    width = None
    blocks = groupby(enumerate(lines, start=1), key=lambda numbered_line: bool(numbered_line[1]))
    for block in (block for is_filled, block in blocks if is_filled):
        words: Sentence = []
        for number, line in block:
            if dialect.is_preamble(line, number, is_above_words=not words):
                preamble += f"{line}\n"
                continue
            cells = dialect.cells_of(line)
            if width is None:
                width = len(cells)
            if len(cells) != width:
                raise InputError(
                    f"Line {number} of {source}, in row {len(sentences)}, is {listed([line])}, and the lines before "
                    f"it have {width} columns. Give each word a tag, and put a blank line between sentences."
                )
            words.append(cells)
        if words:
            sentences.append(words)
            preambles.append(preamble)
            preamble = ""
        else:
            # A block without words belongs to the next sentence, and so does the blank line after it.
            preamble += "\n"
    return sentences, preambles


def _column_names(columns: Sequence[list[list[str]]], dialect: _Dialect, source: str) -> list[str]:
    """Name the words' column `tokens`, the first of entity tags or else the last `labels`, and others by number."""
    words_index = 1 if dialect.is_numbered else 0
    tagged = []
    if not dialect.has_header:
        tagged = [index for index in range(words_index + 1, len(columns)) if _holds_entities(columns[index])]
    if len(tagged) > 1:
        logger.warning(
            f"{source} has {len(tagged)} columns of tags, and the first is called 'labels'. "
            f"To use the second, pass --label-column column_{tagged[1] + 1}."
        )
    labels_index = tagged[0] if tagged else len(columns) - 1
    names = {labels_index: "labels", words_index: "tokens"}
    return [names.get(index, f"column_{index + 1}") for index in range(len(columns))]


def _holds_entities(sentences: Iterable[Any]) -> bool:
    """Return whether nearly all of a column's values are entity tags. CoNLL-2003's tags of noun phrases are none."""
    counts = Counter(map(str, chain.from_iterable(sentences)))
    tag_count = sum(count for value, count in counts.items() if _TAG.fullmatch(value))
    return tag_count > 0.9 * counts.total() and counts.keys().isdisjoint({"B-NP", "I-NP"})


def conll_text(columns: Mapping[str, Iterable[object]], separator: str = "\t", tags: str | None = None) -> str:
    """Return a table as the text of a CoNLL file, with its words and each column that has a value for every word.

    A notice names the other columns. `tags` names the column of labels, so that it can be put where readers expect it.
    """
    first = [name for name in columns if name in _NAMES_OF_FIRST_COLUMNS]
    values = {name: plain_values(columns[name]) for name in dict.fromkeys([*first, *columns])}
    by_word = _columns_by_word(values)
    if len(by_word) < 2:
        raise InputError("A CoNLL file needs words, and a tag for each. Write JSON Lines or CSV.")
    others = [name for name in values if name not in by_word and name != PREAMBLE]
    if others:
        logger.warning(f"A CoNLL file has no place for {listed(others)}. JSON Lines would keep every column.")
    order = list(by_word)
    # Numbered columns came from a CoNLL file, and keep their order.
    if tags and not any(name.startswith("column_") for name in order):
        order = _with_tags_before_other_entities(by_word, tags)
    sentences = []
    for row, lists in enumerate(zip(*(by_word[name] for name in order), strict=True)):
        preamble = cell_text(values[PREAMBLE][row]) if PREAMBLE in values else ""
        lines = [_line(word, separator, row) for word in zip(*lists, strict=True)]
        sentences.append(_sentence(preamble, lines))
    return "".join(sentences)


def _columns_by_word(columns: Mapping[str, list[Any]]) -> dict[str, list[list[object]]]:
    """Return the first column that holds only lists, and each other one whose lists are as long, row for row."""
    of_lists = {name: cells for name, cells in columns.items() if all(isinstance(cell, list) for cell in cells)}
    lengths = {name: list(map(len, cells)) for name, cells in of_lists.items()}
    word_counts = next(iter(lengths.values()), None)
    return {name: cells for name, cells in of_lists.items() if lengths[name] == word_counts}


def _with_tags_before_other_entities(columns: Mapping[str, list[list[object]]], tags: str) -> list[str]:
    """Order the columns' names: those without entity tags, then the one called `tags`, then any others with entities.

    Other programs take the last column for the tags, and we take the first of entities.
    """
    others = [name for name in columns if name != tags]
    with_entities = [name for name in others if _holds_entities(columns[name])]
    plain = [name for name in others if name not in with_entities]
    labels = [tags] if tags in columns else []
    return plain + labels + with_entities


def _sentence(preamble: str, lines: list[str]) -> str:
    """Join a sentence's preamble and its words' lines, and end it with a blank line.

    A range such as 2-3 goes back before its first word, and a word numbered 8.1 after the word 8.
    """
    if not preamble:
        return "".join([*lines, "\n"])
    above = preamble.splitlines(keepends=True)
    lines = list(lines)
    numbers = [line.split(maxsplit=1)[0] for line in lines]
    ranges = [found for line in above if (found := _RANGE.match(line))]
    for found in reversed(ranges):
        range_line = found[0]
        number, joiner = found.groups()
        if number not in numbers:
            continue
        word = numbers.index(number)
        if joiner == "-":
            lines[word] = range_line + lines[word]
        else:
            lines[word] = lines[word].replace("\n", f"\n{range_line}", 1)
        above.remove(range_line)
    return "".join([*above, *lines, "\n"])


def _line(word: Iterable[object], separator: str, row: int) -> str:
    """Join one word's cells into a line. A cell that is blank, or holds the separator or a line end, is refused."""
    cells = list(map(cell_text, word))
    for cell in cells:
        if not cell.strip(" ") or not {separator, "\n", "\r"}.isdisjoint(cell):
            raise InputError(f"A CoNLL file cannot hold {cell!r}, in row {row}. Write JSON Lines.")
    return separator.join(cells) + "\n"
