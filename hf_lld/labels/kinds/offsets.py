"""Find what a file's offsets count. Python counts characters, and a browser counts most emoji as two."""

import logging
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from hf_lld.wording import counted

logger = logging.getLogger(__name__)

_LAST_SINGLE_UTF16 = 0xFFFF


@dataclass(frozen=True)
class Unit:
    """A way of counting positions in a text, such as by characters or by UTF-16 units.

    Attributes:
        name: What messages call it.
        counts_pairs: Whether a character that UTF-16 writes as a pair counts twice.
        joined: A pattern for the runs of characters that count as one.
    """

    name: str
    counts_pairs: bool = False
    joined: str | None = None

    def offsets(self, text: str) -> Sequence[int]:
        """Return the offset, in this unit, of each character of the text and of its end."""
        if self == CHARACTERS or _is_plain(text):
            return range(len(text) + 1)
        widths = np.ones(len(text), dtype=np.int32)
        if self.counts_pairs:
            codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<u4")
            widths[codes > _LAST_SINGLE_UTF16] = 2
        if self.joined:
            for run in regex.finditer(self.joined, text):
                widths[run.start() + 1 : run.end()] = 0
        return [0, *widths.cumsum().tolist()]


CHARACTERS = Unit("characters")
UTF16 = Unit("UTF-16 units", counts_pairs=True)
# A browser may have made one character of a Windows line end, and doccano can count what a reader sees as one.
UNITS = (
    CHARACTERS,
    UTF16,
    Unit("characters, with a line end as one", joined="\r\n"),
    Unit("UTF-16 units, with a line end as one", counts_pairs=True, joined="\r\n"),
    Unit("grapheme clusters", joined=r"\X"),
)


class WrittenSpan(NamedTuple):
    """A span as its file has it: the offsets, and the words that it quotes, if it does."""

    start: int
    end: int
    quote: str


def position_at(offset: int, offsets: Sequence[int]) -> int:
    """Return the index of the character at an offset, given a text's `Unit.offsets`.

    An offset past the end of the text gives an index past it too.
    """
    if offset > offsets[-1]:
        return len(offsets)
    return bisect_right(offsets, offset) - 1


def unit_of(
    texts: Sequence[str], spans: Sequence[Sequence[WrittenSpan]], bounds: Sequence[np.ndarray], usual: Unit, source: str
) -> Unit:
    """Return the one unit in which most spans of a file cover what they quote, or else whole words.

    Args:
        texts: Each row's text.
        spans: Each row's spans.
        bounds: The start and end of each row's words.
        usual: The unit of the tool that wrote the file, which stands where the spans cannot tell.
        source: The file's name, for notices.
    """
    units = list(dict.fromkeys([usual, *UNITS]))
    known_names, disputed = _compare_units(texts, spans, bounds, units)
    if not disputed:
        return usual
    scores = [_score(readings, known_names) for readings in zip(*disputed, strict=True)]
    best_score = max(scores)
    tied = [position for position, score in enumerate(scores) if score == best_score]
    best = units[tied[0]]
    unsure = [readings for readings in disputed if len({readings[position] for position in tied}) > 1]
    if unsure:
        logger.warning(
            f"The offsets of {source} are taken to count {best.name}, though another unit fits as well and would "
            f"move {counted(len(unsure), 'span')}. To settle it, give each span its words under the key 'text'."
        )
    elif best != CHARACTERS:
        logger.warning(f"The offsets of {source} count {best.name}, and so will those that are written.")
    return best


class _Reading(NamedTuple):
    """The words that a span covers in some unit, and whether they fit: they are its quote, or else whole words."""

    words: str
    fits: bool


def _compare_units(
    texts: Sequence[str], spans: Sequence[Sequence[WrittenSpan]], bounds: Sequence[np.ndarray], units: Sequence[Unit]
) -> tuple[set[str], list[tuple[_Reading, ...]]]:
    """Read every span in each unit.

    Returns:
        The words of the spans on which all units agree, and for each other span, its reading in each unit.
    """
    known_names: set[str] = set()
    disputed = []
    for text, row_spans, row_bounds in zip(texts, spans, bounds, strict=True):
        if not row_spans:
            continue
        if _is_plain(text):
            known_names.update(text[span.start : span.end] for span in row_spans)
            continue
        by_unit = [_readings(text, row_spans, row_bounds, unit) for unit in units]
        for readings in zip(*by_unit, strict=True):
            if len(set(readings)) == 1:
                known_names.add(readings[0].words)
            else:
                disputed.append(readings)
    return known_names, disputed


def _score(readings: Sequence[_Reading], known_names: set[str]) -> tuple[int, int]:
    """Rate one unit's readings: first by how many fit, and then by how many are names that other spans have.

    The second count is for languages such as Chinese, where every character is a word, so that any offsets fit.
    """
    fitting = [reading for reading in readings if reading.fits]
    known = [reading for reading in readings if reading.words in known_names]
    return len(fitting), len(known)


def _readings(text: str, spans: Sequence[WrittenSpan], bounds: np.ndarray, unit: Unit) -> list[_Reading]:
    """Return the words that each span of a text covers if its offsets count `unit`, and whether they fit.

    They fit if they are what the span quotes. Without a quote, they must start and end at the `bounds` of words.
    """
    offsets = unit.offsets(text)
    word_starts = set(bounds[:, 0].tolist())
    word_ends = set(bounds[:, 1].tolist())
    readings = []
    for span in spans:
        start = position_at(span.start, offsets)
        end = position_at(span.end, offsets)
        words = text[start:end]
        # An offset may lie past the end, or in the middle of a character that counts twice.
        is_possible = start <= end <= len(text) and (offsets[start], offsets[end]) == (span.start, span.end)
        are_whole_words = start in word_starts and end in word_ends
        fits = words.strip() == span.quote if span.quote else are_whole_words
        readings.append(_Reading(words, fits and is_possible))
    return readings


def _is_plain(text: str) -> bool:
    """Return whether every unit counts a text alike, because it is ASCII without carriage returns."""
    return text.isascii() and "\r" not in text
