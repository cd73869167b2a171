"""What a file's offsets count. Python counts characters, and a browser counts most emoji as two."""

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
    """
    Attributes:
        name: What messages call it.
        counts_pairs: Whether a character that UTF-16 writes as a pair counts twice.
        joined: A pattern for the runs of characters that count as one.
    """

    name: str
    counts_pairs: bool = False
    joined: str | None = None

    def offsets(self, text: str) -> Sequence[int]:
        """The offset of each position in the text, its end included."""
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


class Mention(NamedTuple):
    """A span as its file has it: the offsets, and the words that it quotes, if it does."""

    start: int
    end: int
    quote: str


def position_at(offset: int, offsets: Sequence[int]) -> int:
    """The reverse of `Unit.offsets`. An offset past the end of the text stays past it."""
    if offset > offsets[-1]:
        return len(offsets)
    return bisect_right(offsets, offset) - 1


def unit_of(
    texts: Sequence[str], mentions: Sequence[Sequence[Mention]], bounds: Sequence[np.ndarray], usual: Unit, source: str
) -> Unit:
    """The one unit in which most spans of a file cover what they quote, or else whole words.

    Args:
        texts: Each row's text.
        mentions: Each row's spans.
        bounds: The start and end of each row's words.
        usual: The unit of the tool that wrote the file, which stands where the spans cannot tell.
        source: The file's name, for notices.
    """
    units = list(dict.fromkeys([usual, *UNITS]))
    known: set[str] = set()
    disputed: list[list[_Reading]] = []
    for text, own, words in zip(texts, mentions, bounds, strict=True):
        if not own:
            continue
        if _is_plain(text):
            known.update(text[start:end] for start, end, _ in own)
            continue
        by_unit = [_readings(text, own, words, unit) for unit in units]
        for readings in zip(*by_unit, strict=True):
            if len(set(readings)) == 1:
                known.add(readings[0].words)
            else:
                disputed.append(list(readings))
    if not disputed:
        return usual
    # Where every character is a word, as in Chinese, only the names that other rows have can tell.
    scores = [
        (sum(reading.fits for reading in own), sum(reading.words in known for reading in own))
        for own in zip(*disputed, strict=True)
    ]
    best = scores.index(max(scores))
    rivals = [at for at, score in enumerate(scores) if score == scores[best]]
    if unsure := sum(len({readings[at] for at in rivals}) > 1 for readings in disputed):
        logger.warning(
            f"The offsets of {source} are taken to count {units[best].name}, though another unit fits as well and "
            f"would move {counted(unsure, 'span')}. To settle it, give each span its words under the key 'text'."
        )
    elif units[best] != CHARACTERS:
        logger.warning(f"The offsets of {source} count {units[best].name}, and so will those that are written.")
    return units[best]


class _Reading(NamedTuple):
    """The words that a span covers in some unit, and whether they are as it should."""

    words: str
    fits: bool


def _readings(text: str, mentions: Sequence[Mention], bounds: np.ndarray, unit: Unit) -> list[_Reading]:
    offsets = unit.offsets(text)
    starts, ends = map(set, bounds.T.tolist())
    readings = []
    for mention in mentions:
        start = position_at(mention.start, offsets)
        end = position_at(mention.end, offsets)
        words = text[start:end]
        fits = words.strip() == mention.quote if mention.quote else start in starts and end in ends
        is_possible = start <= end <= len(text) and (offsets[start], offsets[end]) == (mention.start, mention.end)
        readings.append(_Reading(words, fits and is_possible))
    return readings


def _is_plain(text: str) -> bool:
    """Whether every unit counts it alike."""
    return text.isascii() and "\r" not in text
