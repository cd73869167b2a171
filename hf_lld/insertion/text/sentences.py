"""Splitting prose into paragraphs and sentences: NLTK's Punkt, and rules for footnotes, markup and other scripts."""

import re
import unicodedata
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

import regex

if TYPE_CHECKING:
    from nltk.tokenize.punkt import PunktSentenceTokenizer

    from hf_lld.insertion.text.other_languages import Vocabulary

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

CLOSERS = r"""["'”’»)\]」』）]*"""
_EMOJI = r"(?:\p{Emoji_Presentation}\ufe0f?|\p{Extended_Pictographic}\ufe0f)"
# What stays with its sentence though it follows the full stop.
_TRAILING_MARKS = (
    r"\](\([^()\s]*\)|\[[^\[\]]*\])",  # The rest of a link.
    r"\[(\[\w+\]|[^\[\]]{1,30})\](\([^()\s]*\))?",  # A footnote mark, which may be a link.
    r"[ \u00a0]\[(\^[\w-]+|\d[\d,–\- ]*)\](?![(:]|\s+\p{Ll})",  # One after a space.
    r"\^\[[^\[\]]*\]",
    r"<sup\b.{0,200}?</sup>|</\w+>",
    r"[*_~†‡⁰¹²³⁴-⁹]",
    r"(?<=\p{Ll}{2}\.)\d{1,3}([,–-]\d{1,3})*(?=\s+\p{Lu}|\s*$)",  # A superscript that was pasted as plain digits.
    rf" ?{_EMOJI}\u200d?",
)
TRAILER = rf"(?:{'|'.join(_TRAILING_MARKS)})"
# Stops of other scripts, which no abbreviation uses and which need no space after them.
_PLAIN_STOP = r"[^\P{Sentence_Terminal}.!?．]"

_TRAILERS = regex.compile(rf"(?<=[\p{{Sentence_Terminal}}…]{CLOSERS}){TRAILER}+{CLOSERS}")
_OTHER_ENDING = regex.compile(rf"{_PLAIN_STOP}+{CLOSERS}")
_FINISHED = regex.compile(rf"(?r)([\p{{Sentence_Terminal}}…]{CLOSERS}|{_EMOJI})\s*\Z")
_LIST_NUMBER = regex.compile(r"\W*(\d{1,3}|[a-z]|[ivx]+)?\W*")
_CLAUSE_LABEL = regex.compile(r"(?<=\s)\(?([a-z]|[ivx]+)\)(?= \p{Lu})")
_UNSPACED = regex.compile(rf"(?r)([。！？]{CLOSERS}|[(\[“‘])\Z")


def plain_text(text: str) -> str:
    """Return the text as models should read it, whatever wrapping, quotes, ligatures and spaces it was pasted with."""
    return " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_STRAIGHT_QUOTES).split())


def split_paragraphs(text: str) -> list[str]:
    """Return the paragraphs between blank lines."""
    return [paragraph.strip() for paragraph in PARAGRAPH_BREAK.split(text) if paragraph.strip()]


def split_sentences(text: str, foreign: "Vocabulary | None" = None) -> list[str]:
    """Return the sentences that `sentence_ends` finds, each with the spacing that it had inside."""
    return [text[start:end].strip() for start, end in pairwise([0, *sentence_ends(text, foreign)])]


def sentence_ends(text: str, foreign: "Vocabulary | None" = None) -> list[int]:
    """Return the offset just after each sentence. A blank line always ends one, and a single line break never does.

    Args:
        text: Prose.
        foreign: For a text that is not English, the vocabulary that must confirm each boundary inside a paragraph.
    """
    ends: list[int] = []
    starts = [0, *(found.end() for found in PARAGRAPH_BREAK.finditer(text)), len(text)]
    for start, stop in pairwise(starts):
        # One character stands for one, so that offsets still refer to `text`.
        paragraph = re.sub(r"\s", " ", text[start:stop]).translate(_STRAIGHT_QUOTES)
        # Punkt never cuts after a single letter, as in "vitamin C. However", so it is shown a plainer ending.
        spans = list(_punkt().span_tokenize(_INITIAL_STOP.sub("!", paragraph)))
        has_case = not paragraph.islower()
        for (first, end), (following, last) in pairwise(spans):
            before = paragraph[first:end]
            after = paragraph[following:last]
            if _is_boundary(before, after, has_case) and (foreign is None or foreign.confirms_boundary(before, after)):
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


def prose_boundaries(paragraph: str, foreign: "Vocabulary | None" = None) -> list[int]:
    """Return the offset just after each sentence and its footnote marks. The paragraph's end also ends one."""
    trailers = {found.start(): found.end() for found in _TRAILERS.finditer(paragraph)}
    # A small letter would hide the start of a sentence.
    bare = _CLAUSE_LABEL.sub(lambda label: label[0].upper(), _without_trailers(paragraph))
    found = {*sentence_ends(bare, foreign), *(stop.end() for stop in _OTHER_ENDING.finditer(bare))}
    last = len(paragraph.rstrip())
    ends = sorted({last, *(trailers.get(end, end) for end in found)})
    sentences = [(paragraph[start:end], end) for start, end in pairwise([0, *ends])]
    return [
        end
        for sentence, end in sentences
        if not _LIST_NUMBER.fullmatch(sentence) and (end == last or _is_set_off(sentence, paragraph[end : end + 20]))
    ]


def is_finished(text: str) -> bool:
    """Say whether the text ends as a sentence does, unlike a title or a label."""
    return bool(_FINISHED.match(_without_trailers(text)))


def space_after(sentence: str) -> str:
    """Return what follows a text: a space, or nothing in Chinese and Japanese or after a bracket opens."""
    return "" if _UNSPACED.match(sentence) else " "


def _without_trailers(text: str) -> str:
    return _TRAILERS.sub(lambda found: " " * len(found[0]), text)


def _is_set_off(sentence: str, following: str) -> bool:
    return (following[:1].isspace() or not space_after(sentence)) and not following.lstrip().startswith("& ")
