"""What the shortlist knows of one piece of text: its terms, its dates and the words that tie it to its neighbours."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from hf_lld.insertion.text.prose_questions import POINTS_BACK

# Cutting words to this many letters is a stemmer that suits any language.
STEM_LETTERS = 6
NGRAM_LETTERS = 4
# A pronoun or an article that ties a sentence to the one before stands among its first words.
OPENING_WORDS = 4

MONTHS = "January February March April May June July August September October November December"

# Each of these is a feature of the sentence, and of the text on each side of a slot.
CUES = (
    POINTS_BACK,
    re.compile(r"^(He|She|His|Her)\b"),
    re.compile(r"^(It|Its)\b"),
    re.compile(r"^(They|Their)\b"),
    re.compile(r"^(\S+ ){0,2}(this|these|that|those|such)\b", re.IGNORECASE),
    re.compile(r"^The\b"),
    re.compile(r"^(A|An)\b"),
    re.compile(r"^(In|On|By|During|After|Following|At|From)\b"),
    re.compile(r"\b(however|but|nevertheless|instead|despite|although)\b", re.IGNORECASE),
    re.compile(r"\b(also|another|other|again|too|further)\b", re.IGNORECASE),
    re.compile(r"\b(later|then|eventually|finally|subsequently|next|soon)\b", re.IGNORECASE),
    re.compile(r"\b(he|his|him|she|her)\b", re.IGNORECASE),
    re.compile(r"\b(is|are|has|have)\b"),
    re.compile(r"\b(was|were|had)\b"),
    re.compile(r'"'),
    re.compile(r"\d"),
)

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_YEAR = re.compile(r"\b(1\d{3}|20\d{2})(?!\d)")
_MONTH_NAMES = MONTHS.split()
_MONTH_AND_DAY = re.compile(rf"\b(?:(\d\d?) )?({'|'.join(_MONTH_NAMES)})\b(?: (\d\d?)\b)?")
_DAYS_IN_A_MONTH = 31
_MIDDLE_OF_A_MONTH = 15


@dataclass(frozen=True)
class Words:
    """The words of a sentence, or of whatever else lies between two slots.

    Args:
        stems: The stems of the words that carry its topic.
        ngrams: The runs of four letters in those words.
        pairs: The pairs of words that stand side by side.
        names: The stems of its names and numbers.
        grammar: Its function words, which show its tense and its pronouns.
        full_names: The stems of the names that follow another name, as "Curie" does in "Marie Curie".
        definite: The stems that follow "the" or "this", which a reader is expected to know already.
        opening: The stems among its first words.
        years: The years that it names, in order.
        days: The days of the year that it names, in order.
        cues: Whether it matches each of `CUES`.
        length: How many words it has.
    """

    stems: frozenset[str]
    ngrams: frozenset[str]
    pairs: frozenset[str]
    names: frozenset[str]
    grammar: frozenset[str]
    full_names: frozenset[str]
    definite: frozenset[str]
    opening: frozenset[str]
    years: tuple[int, ...]
    days: tuple[int, ...]
    cues: np.ndarray
    length: int


def words_of(text: str) -> Words:
    """Return the words of a plain text."""
    words = _WORD.findall(text)
    content = [word for word in words if not _is_function_word(word)]
    neighbours = list(pairwise(words))
    return Words(
        stems=_stems(content),
        ngrams=frozenset(ngram for word in content for ngram in _ngrams(word)),
        pairs=frozenset(f"{first} {second}".lower() for first, second in neighbours),
        names=_stems([word for word in content if _is_name(word) or word[0].isdigit()]),
        grammar=frozenset(word.lower() for word in words if _is_function_word(word)),
        full_names=_stems([second for first, second in neighbours if _is_name(first) and _is_name(second)]),
        definite=_stems([second for first, second in neighbours if first.lower() in ("the", "this", "these")]),
        opening=_stems(words[:OPENING_WORDS]),
        years=tuple(int(year) for year in _YEAR.findall(text)),
        days=tuple(_day_of_year(*date) for date in _MONTH_AND_DAY.findall(text)),
        cues=np.array([cue.search(text) is not None for cue in CUES]),
        length=len(words),
    )


def _is_function_word(word: str) -> bool:
    return word.lower() in ENGLISH_STOP_WORDS


def _is_name(word: str) -> bool:
    return word[0].isupper() and not _is_function_word(word)


def _stems(words: list[str]) -> frozenset[str]:
    return frozenset(word.lower().removesuffix("s")[:STEM_LETTERS] for word in words if not _is_function_word(word))


def _ngrams(word: str) -> list[str]:
    padded = f" {word.lower()} "
    return [padded[start : start + NGRAM_LETTERS] for start in range(len(padded) - NGRAM_LETTERS + 1)]


def _day_of_year(day_before: str, month: str, day_after: str) -> int:
    """Only the order of two dates matters, so every month is taken to have the same length."""
    day = int(day_before or day_after or _MIDDLE_OF_A_MONTH)
    return _MONTH_NAMES.index(month) * _DAYS_IN_A_MONTH + day
