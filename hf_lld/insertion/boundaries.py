"""Where sentences end in users' documents, which have footnotes, markup, numbered steps and other scripts."""

from itertools import pairwise

import regex

from hf_lld.insertion.sentences import sentence_ends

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
_UNSPACED = regex.compile(rf"(?r)[。！？]{CLOSERS}\Z")


def prose_boundaries(paragraph: str) -> list[int]:
    """The offset just after each sentence and its footnote marks. The paragraph's end also ends one."""
    trailers = {found.start(): found.end() for found in _TRAILERS.finditer(paragraph)}
    # A small letter would hide the start of a sentence.
    bare = _CLAUSE_LABEL.sub(lambda label: label[0].upper(), _without_trailers(paragraph))
    found = {*sentence_ends(bare), *(stop.end() for stop in _OTHER_ENDING.finditer(bare))}
    last = len(paragraph.rstrip())
    ends = sorted({last, *(trailers.get(end, end) for end in found)})
    sentences = [(paragraph[start:end], end) for start, end in pairwise([0, *ends])]
    return [
        end
        for sentence, end in sentences
        if not _LIST_NUMBER.fullmatch(sentence) and (end == last or _is_set_off(sentence, paragraph[end : end + 20]))
    ]


def is_finished(text: str) -> bool:
    """Whether the text ends as a sentence does, unlike a title or a label."""
    return bool(_FINISHED.match(_without_trailers(text)))


def space_after(sentence: str) -> str:
    """What separates a sentence from the next: a space, or nothing in Chinese and Japanese."""
    return "" if _UNSPACED.match(sentence) else " "


def _without_trailers(text: str) -> str:
    return _TRAILERS.sub(lambda found: " " * len(found[0]), text)


def _is_set_off(sentence: str, following: str) -> bool:
    return (following[:1].isspace() or not space_after(sentence)) and not following.lstrip().startswith("& ")
