"""The markers that name a question's slots, and telling them from prose that looks like them."""

import re
from collections.abc import Sequence
from itertools import count, pairwise, takewhile
from string import ascii_uppercase

import regex

from hf_lld.errors import InputError
from hf_lld.insertion.text.document import Document, Slot
from hf_lld.insertion.text.sentences import CLOSERS, PARAGRAPH_BREAK, TRAILER, plain_text, space_after

EXAM_SLOTS = 4
SQUARE = re.compile(r"\[\s*[■▪◼⬛]\ufe0f?\s*\]|[■▪◼⬛]\ufe0f?")
BRACKETED_CAPITAL = re.compile(r"\[\s*([A-Z]{1,3})\s*\]")
# One that touches the word or the stop before it is a footnote mark.
BRACKETED_SMALL = re.compile(r"(?<!\S)\[\s*([a-z])\s*\]")
PARENTHESISED_CAPITAL = re.compile(r"\(([A-Z])\)")
PARENTHESISED_SMALL = re.compile(r"\(([a-z])\)")
# Punctuation that takes no space before it, unlike an ellipsis or the dot of ".NET".
CLINGS = re.compile(r"(?!\.\.)[,.;:!?)\]”]+(?!\w)")

_STARTS_A_LINE = re.compile(r"(^|\n)[^\S\n]*\Z")
_ENDS_A_PARAGRAPH = re.compile(r"\s*\Z|[^\S\n]*\n[^\S\n]*\n")
_ENDS_A_SENTENCE = regex.compile(rf"(?r)(^|[\p{{Sentence_Terminal}}…:]{CLOSERS}{TRAILER}*|\n[^\S\n]*\n)\s*\Z")
_OPENS_A_SENTENCE = regex.compile(r"""\s*\Z|[^\S\n]*\n[^\S\n]*\n|\s*["'“‘(\[]*\p{Lu}""")
# A comma or a full stop, or a word all in small letters, unlike "mRNA".
_CONTINUES_A_SENTENCE = regex.compile(r"[,;:)]|\.(?!\.)|[^\S\n]*\n?[^\S\n]*\p{Ll}[^\s\p{Lu}]*(?!\S)")
# A transcript may have none, and then its markers are its only boundaries.
_STOP = regex.compile(r"\p{Sentence_Terminal}")
_CONTEXT = 80

Marker = re.Match[str]


def slot_name(slot: int) -> str:
    """Return `A` to `Z`, and then `AA`, `AB` and so on, like a spreadsheet's columns."""
    rounds, letter = divmod(slot, len(ascii_uppercase))
    return (slot_name(rounds - 1) if rounds else "") + ascii_uppercase[letter]


def slot_index(name: str) -> int:
    """Return the index of the slot that `slot_name` gave this name."""
    rounds = slot_index(name[:-1]) + 1 if len(name) > 1 else 0
    return rounds * len(ascii_uppercase) + ascii_uppercase.index(name[-1])


def marked_document(passage: str, is_gapped: bool = False) -> Document | None:
    """Return the passage without its markers and with a slot in place of each, or `None` if it has none.

    If it `is_gapped`, a complete series of bracketed capitals counts even in the middle of sentences.

    Raises:
        InputError: If the markers are out of order, of mixed styles, or too few.
    """
    if not (markers := _find_markers(passage, is_gapped)):
        return None
    if len(markers) == 1:
        raise InputError("the passage has one marker. Mark two slots or more, or none to try every sentence boundary.")
    spans = [(0, 0), *(marker.span() for marker in markers), (len(passage), 0)]
    pieces = [passage[start:end] for (_, start), (end, _) in pairwise(spans)]
    parts = tuple(re.sub(r"\r\n?", "\n", piece) for piece in pieces)
    if not any(map(plain_text, parts)):
        raise InputError("the passage is empty apart from its markers.")
    for slot, part in enumerate(parts[1:-1]):
        if not plain_text(part) and not PARAGRAPH_BREAK.search(part):
            raise InputError(f"no text lies between slots {slot_name(slot)} and {slot_name(slot + 1)}. Remove one.")
    return Document(*_joined(pieces), parts, is_marked=True)


def unused_markers(text: str) -> tuple[str, ...]:
    """Return a notice for each bracketed capital left in a gapped text, unless it starts a word like "[T]he"."""
    left = dict.fromkeys(re.findall(r"\[\s*[A-Z]\s*\](?![a-z])", text))
    return tuple(f"{one} was read as text. Gaps run [A], [B], [C]... once each and in order." for one in left)


def _joined(pieces: list[str]) -> tuple[str, tuple[Slot, ...]]:
    """Of the white space on the two sides of a marker, the one with more line ends stays."""
    # A space between a marker and either end of the passage is the marker's own.
    text, slots = "" if pieces[0] == " " else pieces[0], []
    for piece in (*pieces[1:-1], "" if pieces[-1] == " " else pieces[-1]):
        head, tail = text.rstrip(), piece.lstrip()
        before, after = text[len(head) :], piece[: len(piece) - len(tail)]
        opens = not head or (bool(tail) and before.count("\n") > after.count("\n"))
        is_word = bool(tail) and not CLINGS.match(tail)
        gap = before if opens else after or (before or space_after(head)) * is_word
        slots.append(Slot(len(head) + len(gap) * opens, opens))
        text = head + gap + tail
    return text, tuple(slots)


def _find_markers(passage: str, is_gapped: bool) -> list[Marker]:
    has_case = any(map(str.isupper, PARENTHESISED_CAPITAL.sub("", BRACKETED_CAPITAL.sub("", passage))))
    capitals, small, *parenthesised = (
        _series(list(form.finditer(passage)), has_case)
        for form in (BRACKETED_CAPITAL, BRACKETED_SMALL, PARENTHESISED_CAPITAL, PARENTHESISED_SMALL)
    )
    capitals = (_complete_series(passage) if is_gapped else []) or capitals
    squares = [found for found in SQUARE.finditer(passage) if _touches_a_boundary(found)]
    if all(found[0] == "▪" and _STARTS_A_LINE.search(_before(found)) for found in squares):
        squares = []  # A word processor's bullets.
    if capitals and (small or squares):
        raise InputError(f"the passage mixes {capitals[0][0]} with {small[0][0] if small else '■'}. Use one style.")
    if capitals or squares:
        return _in_order(capitals) or squares
    candidates = (series for series in (small, *parenthesised) if len(series) > 1 and not _is_a_list(series))
    return _in_order(next(candidates, []))


def _complete_series(passage: str) -> list[Marker]:
    """`[A]`, `[B]` and as many more as follow in the alphabet, if each is there once and they are in order."""
    found = list(BRACKETED_CAPITAL.finditer(passage))
    present = {marker[1] for marker in found}
    names = list(takewhile(present.__contains__, map(slot_name, count())))
    series = [marker for marker in found if marker[1] in names]
    return series if len(names) > 1 and [marker[1] for marker in series] == names else []


def _series(candidates: list[Marker], has_case: bool) -> list[Marker]:
    """Those between sentences, and those with a boundary on one side that the alphabet calls for."""
    series: list[Marker] = []
    certain = [_stands_between_sentences(found, has_case) for found in candidates]
    taken = {found[1].upper() for found, is_certain in zip(candidates, certain, strict=True) if is_certain}
    for found, is_certain in zip(candidates, certain, strict=True):
        name = found[1].upper()
        if len(name) > 1 and len(series) < len(ascii_uppercase):
            continue  # An acronym, such as "[UN]".
        is_next = name == slot_name(len(series)) and name not in taken
        if is_certain or (taken and is_next and (_touches_a_boundary(found) or not _STOP.search(found.string))):
            series.append(found)
    return series


def _is_a_list(series: list[Marker]) -> bool:
    """Prose labels its clauses "(a)", "(b)"... So they mark slots only if one labels nothing, or as in an exam."""
    if series[0].re is not PARENTHESISED_SMALL or any(_ENDS_A_PARAGRAPH.match(m.string, m.end()) for m in series):
        return False
    return len(series) != EXAM_SLOTS or _before(series[0]).rstrip().endswith(":")


def _before(marker: Marker) -> str:
    return marker.string[max(0, marker.start() - _CONTEXT) : marker.start()]


def _stands_between_sentences(marker: Marker, has_case: bool) -> bool:
    continues = has_case and _CONTINUES_A_SENTENCE.match(marker.string, marker.end())
    return bool(_ENDS_A_SENTENCE.match(_before(marker))) and not continues


def _touches_a_boundary(marker: Marker) -> bool:
    return bool(_ENDS_A_SENTENCE.match(_before(marker)) or _OPENS_A_SENTENCE.match(marker.string, marker.end()))


def _in_order(markers: Sequence[Marker]) -> list[Marker]:
    letters = [marker[1].upper() for marker in markers]
    for position, (letter, expected) in enumerate(zip(letters, map(slot_name, range(len(letters))), strict=True)):
        if letter == expected:
            continue
        if letter in letters[:position]:
            fault = f"marker [{letter}] is repeated"
        elif expected in letters:
            fault = f"the markers are out of order: [{letter}] comes before [{expected}]"
        else:
            fault = f"marker [{expected}] is missing, or is not between sentences"
        raise InputError(f"{fault}. Use [A], [B], [C]... once each and in order, or ■ for every slot.")
    return list(markers)
