"""Splitting prose into paragraphs and sentences with NLTK's Punkt, which here needs no download."""

import re
import unicodedata
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nltk.tokenize.punkt import PunktSentenceTokenizer

# A name or a number follows these, so a capital after one does not start a sentence.
LEADING_ABBREVIATIONS = (
    "mr mrs ms dr prof st mt ft sr gen col lt sgt capt rev hon gov sen rep pres "
    "e.g i.e cf vs viz approx ca fig figs eq eqs ref refs sec ch vol vols pp"
)
# These may also end a sentence.
TRAILING_ABBREVIATIONS = (
    "etc al inc ltd co corp bros jr no nos op ed eds dept est sp spp resp ph.d "
    "jan feb apr aug sep sept oct nov dec lb lbs oz sq"
)
# A full stop after an abbreviation or an initial ends the sentence only if one of these comes next.
SENTENCE_OPENERS = (
    "The This That These Those There They Their It Its He His She Her We Our You In On At As By For From With After "
    "Before When While If But And Yet However Thus Then Although Because Since Some Many Most Such Each An A"
)

PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n\s*|\u2029\s*")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_INVISIBLE = re.compile("[\0\u00ad\u200b\u2060\ufeff]")
_DOTTED_OR_INITIAL = re.compile(r"[^\W\d](\.[^\W\d])*")
_INITIAL_STOP = re.compile(r"(?<= [A-Z])\.(?= +[A-Z][a-z])")
_LEADING, _TRAILING = frozenset(LEADING_ABBREVIATIONS.split()), frozenset(TRAILING_ABBREVIATIONS.split())
_OPENERS = frozenset(SENTENCE_OPENERS.split())


def plain_text(text: str) -> str:
    """The text as models should read it, whatever wrapping, quotes, ligatures and spaces it was pasted with."""
    return " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_STRAIGHT_QUOTES).split())


def split_paragraphs(text: str) -> list[str]:
    """The paragraphs between blank lines."""
    return [paragraph.strip() for paragraph in PARAGRAPH_BREAK.split(text) if paragraph.strip()]


def split_sentences(text: str) -> list[str]:
    """The sentences of a text, each with the spacing that it had inside."""
    return [text[start:end].strip() for start, end in pairwise([0, *sentence_ends(text)])]


def sentence_ends(text: str) -> list[int]:
    """The offset just after each sentence. A blank line always ends one, and a single line break never does."""
    ends: list[int] = []
    starts = [0, *(found.end() for found in PARAGRAPH_BREAK.finditer(text)), len(text)]
    for start, stop in pairwise(starts):
        # One character stands for one, so that offsets still refer to `text`.
        paragraph = re.sub(r"\s", " ", text[start:stop]).translate(_STRAIGHT_QUOTES)
        # Punkt never cuts after a single letter, as in "vitamin C. However", so it is shown a plainer ending.
        spans = list(_punkt().span_tokenize(_INITIAL_STOP.sub("!", paragraph)))
        has_case = not paragraph.islower()
        for (first, end), (following, last) in pairwise(spans):
            if _is_boundary(paragraph[first:end], paragraph[following:last], has_case):
                ends.append(start + end)
        ends += [start + end for _, end in spans[-1:]]
    return ends


@cache
def _punkt() -> "PunktSentenceTokenizer":
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    # Untrained, Punkt would take "in 1990. The" for an ordinal number.
    parameters.sent_starters = {word.lower() for word in _OPENERS}
    return PunktSentenceTokenizer(parameters)


def _is_boundary(before: str, after: str, has_case: bool) -> bool:
    """Overrule Punkt, which without training data cuts after abbreviations and after quoted questions."""
    next_word = after.split(maxsplit=1)[0].lstrip("\"'([")
    if after[0] in ",;:" or (has_case and next_word[:1].islower() and next_word.islower()):
        return False
    last_word = before.rsplit(maxsplit=1)[-1].lstrip("\"'([").lower()
    if not last_word.endswith("."):
        return True
    stem = last_word[:-1]
    if stem in _LEADING:
        return False
    if stem in _TRAILING or _DOTTED_OR_INITIAL.fullmatch(stem):
        return next_word.rstrip(",") in _OPENERS
    return True
