"""A sentence insertion question, and how one is read from a passage with or without markers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from string import ascii_uppercase

from hf_lld.errors import InputError
from hf_lld.insertion.sentences import PARAGRAPH_BREAK, plain_text, sentence_ends

MAX_SLOTS = 2_000
MAX_PASSAGE_CHARACTERS = 500_000
MAX_SENTENCE_CHARACTERS = 1_000

SQUARE = re.compile(r"\[\s*[■▪◼⬛]\ufe0f?\s*\]|[■▪◼⬛]\ufe0f?")
BRACKETED_CAPITAL = re.compile(r"\[\s*([A-Z]{1,3})\s*\]")
BRACKETED_SMALL = re.compile(r"\[\s*([a-z])\s*\]")
PARENTHESISED_CAPITAL = re.compile(r"\(([A-Z])\)")
PARENTHESISED_SMALL = re.compile(r"\(([a-z])\)")
_STARTS_A_LINE = re.compile(r"(^|\n)[^\S\n]*\Z")
_ENDS_A_SENTENCE = re.compile(r"""(^|[.!?…:。]["'”’)\]]*(\[\d+\])*|\n[^\S\n]*\n)\s*$""")


@dataclass(frozen=True)
class Question:
    """A passage cut at its slots, and the sentence that belongs in one of them.

    Args:
        parts: The text around the slots: slot `k` lies between parts `k` and `k + 1`. The outer two may be empty.
        sentence: What to insert.
        answer: The index of the right slot, if known.
        source: The document that the passage came from. Splits keep a source's questions together.
    """

    parts: tuple[str, ...]
    sentence: str
    answer: int | None = None
    source: str = field(default="", compare=False)

    @property
    def slot_count(self) -> int:
        return len(self.parts) - 1

    @property
    def context(self) -> str:
        """The passage on one line, with `[A]`, `[B]`... at its slots."""
        marked = (f"{part} [{slot_name(slot)}]" for slot, part in enumerate(self.parts[:-1]))
        return " ".join(" ".join([*marked, self.parts[-1]]).split())

    def to_record(self) -> dict[str, str | None]:
        """The question as a line of a questions file: `context`, `sentence` and `answer` (a letter)."""
        answer = None if self.answer is None else slot_name(self.answer)
        return {"context": self.context, "sentence": self.sentence, "answer": answer}

    def filled(self, slot: int) -> str:
        """The passage with the sentence in a slot. Paragraph breaks are kept and hard-wrapped lines are joined."""
        pieces = [*self.parts[: slot + 1], self.sentence.strip(), *self.parts[slot + 1 :]]
        text = " ".join(piece.strip(" \u00a0") for piece in pieces)
        paragraphs = (re.sub(r"[^\S\u00a0]+", " ", paragraph).strip() for paragraph in PARAGRAPH_BREAK.split(text))
        return "\n\n".join(filter(None, paragraphs))


def slot_name(slot: int) -> str:
    """`A` to `Z`, then `AA`, `AB`... like a spreadsheet's columns."""
    rounds, letter = divmod(slot, len(ascii_uppercase))
    return (slot_name(rounds - 1) if rounds else "") + ascii_uppercase[letter]


def parse_question(context: object, sentence: object, answer: object = None, *, name: str = "The question") -> Question:
    """Check a question and find its slots.

    Args:
        context: The passage. `[A]`, `[a]`, `(A)`, `(a)` or `■` mark slots; without any, each sentence boundary is one.
        sentence: What to insert.
        answer: The right slot's letter, or its index counted from 0.
        name: What errors call this question.
    """
    try:
        passage = _checked_text(context, "passage", MAX_PASSAGE_CHARACTERS)
        inserted = _checked_text(sentence, "sentence", MAX_SENTENCE_CHARACTERS)
        parts = _cut_at_slots(passage)
        return Question(parts, " ".join(inserted.split()), _answer_index(answer, len(parts) - 1))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def question_from_record(record: object, *, name: str = "The question") -> Question:
    """Read a mapping with `context` (or `passage`), `sentence` and optionally `answer`, in any letter case."""
    if isinstance(record, Question):
        return record
    if not isinstance(record, Mapping):
        raise InputError(f'{name}: expected an object with "context" and "sentence", got {type(record).__name__}.')
    fields = {str(key).strip().lower(): value for key, value in record.items()}
    fields = {"context": fields["passage"], **fields} if "passage" in fields else fields
    for key in ("context", "sentence"):
        if key not in fields:
            raise InputError(f'{name}: "{key}" is missing. Its fields are: {", ".join(fields) or "none"}.')
    return parse_question(fields["context"], fields["sentence"], fields.get("answer"), name=name)


def _checked_text(text: object, what: str, limit: int) -> str:
    if text is not None and not isinstance(text, str):
        raise InputError(f"the {what} must be text, not {type(text).__name__}.")
    if text is not None and len(text) > limit:
        raise InputError(f"the {what} has {len(text):,} characters, and the limit is {limit:,}. Shorten it.")
    if text is None or not plain_text(text):
        raise InputError(f"the {what} is empty.")
    if re.search("[\ud800-\udfff]", text):
        raise InputError(f"the {what} holds bytes that are not text. Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", text)


def _cut_at_slots(passage: str) -> tuple[str, ...]:
    markers = _find_markers(passage)
    gaps = markers or [(0, 0), *((end, end) for end in sentence_ends(passage))]
    if len(gaps) > MAX_SLOTS:
        raise InputError(f"the passage has {len(gaps):,} slots, and the limit is {MAX_SLOTS:,}. Give a shorter part.")
    if len(gaps) == 1:
        raise InputError("the passage has one marker. Mark two slots or more, or none to try every sentence boundary.")
    parts = tuple(passage[start:end] for (_, start), (end, _) in pairwise([(0, 0), *gaps, (len(passage), 0)]))
    if not any(map(plain_text, parts)):
        raise InputError("the passage is empty apart from its markers.")
    for slot, part in enumerate(parts[1:-1]):
        if markers and not plain_text(part) and not PARAGRAPH_BREAK.search(part):
            raise InputError(f"no text lies between slots {slot_name(slot)} and {slot_name(slot + 1)}. Remove one.")
    return parts


def _find_markers(passage: str) -> list[tuple[int, int]]:
    capitals = _bracketed_capitals(passage)
    squares = list(SQUARE.finditer(passage))
    if all(found[0] == "▪" and _STARTS_A_LINE.search(_before(found)) for found in squares):
        squares = []  # A word processor's bullets.
    # Prose uses the other forms for footnotes and lists too, so they count only between sentences.
    has_case = any(map(str.isupper, PARENTHESISED_CAPITAL.sub("", passage)))
    small, *parenthesised = (
        _completed([found for found in form.finditer(passage) if _stands_between_sentences(found, has_case)])
        for form in (BRACKETED_SMALL, PARENTHESISED_CAPITAL, PARENTHESISED_SMALL)
    )
    if capitals and (small or squares):
        raise InputError(f"the passage mixes {capitals[0][0]} with {small[0][0] if small else '■'}. Use one style.")
    if capitals:
        return _in_order(capitals)
    if squares:
        return [found.span() for found in squares]
    return next((_in_order(series) for series in (small, *parenthesised) if len(series) > 1), [])


def _bracketed_capitals(passage: str) -> list[re.Match[str]]:
    capitals: list[re.Match[str]] = []
    for found in BRACKETED_CAPITAL.finditer(passage):
        # Neither "[T]he" in a quotation nor an acronym such as "[UN]" is a marker.
        is_prose = passage[found.end() : found.end() + 1].islower() or (len(found[1]) > 1 and len(capitals) < 26)
        capitals += [] if is_prose else [found]
    # Nor is "[I] was there" or "levels of [K]", unless the passage has markers of this kind.
    has_markers = any(found[1] in "AB" or _stands_between_sentences(found, True) for found in capitals)
    return _completed(capitals) if has_markers else []


def _completed(markers: list[re.Match[str]]) -> list[re.Match[str]]:
    """Add a marker that looked like prose, as before "mRNA", if it is the one that the series lacks."""
    if len(markers) < 2:
        return markers
    letters = {marker[1].upper() for marker in markers}
    lacking = next(name for name in map(slot_name, range(len(markers) + 1)) if name not in letters)
    others = [found for found in markers[0].re.finditer(markers[0].string) if found[1].upper() == lacking]
    series = sorted([*markers, *others], key=lambda marker: marker.start())
    return series if all(marker[1].upper() == slot_name(slot) for slot, marker in enumerate(series)) else markers


def _before(marker: re.Match[str]) -> str:
    return marker.string[max(0, marker.start() - 80) : marker.start()]


def _stands_between_sentences(marker: re.Match[str], has_case: bool) -> bool:
    after = marker.string[marker.end() : marker.end() + 80]
    return bool(_ENDS_A_SENTENCE.search(_before(marker))) and not (has_case and after.lstrip()[:1].islower())


def _in_order(markers: Sequence[re.Match[str]]) -> list[tuple[int, int]]:
    letters = [marker[1].upper() for marker in markers]
    for position, (letter, expected) in enumerate(zip(letters, map(slot_name, range(len(letters))), strict=True)):
        if letter == expected:
            continue
        if letter in letters[:position]:
            fault = f"marker [{letter}] is repeated"
        elif expected in letters:
            fault = f"the markers are out of order: [{letter}] comes before [{expected}]"
        else:
            fault = f"marker [{expected}] is missing"
        raise InputError(f"{fault}. Use [A], [B], [C]... once each and in order, or ■ for every slot.")
    return [marker.span() for marker in markers]


def _answer_index(answer: object, slot_count: int) -> int | None:
    if answer is None or (isinstance(answer, str) and not answer.strip()):
        return None
    names = [slot_name(slot) for slot in range(slot_count)]
    if isinstance(answer, str) and (letter := answer.strip().strip("[]().").upper()) in names:
        return names.index(letter)
    if isinstance(answer, int) and not isinstance(answer, bool) and 0 <= answer < slot_count:
        return answer
    raise InputError(f"the answer {answer!r:.40} names no slot. Give a letter from A to {names[-1]}, or count from 0.")
