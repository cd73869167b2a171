"""Insertion questions, and how one is read from a passage with or without markers, or from a document."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from hf_lld.errors import InputError
from hf_lld.insertion.text.document import Document
from hf_lld.insertion.text.markdown import parse_document
from hf_lld.insertion.text.markers import marked_document, slot_name, unused_markers
from hf_lld.insertion.text.sentences import PARAGRAPH_BREAK, plain_text

MAX_SLOTS = 20_000
MAX_PASSAGE_CHARACTERS = 2_000_000
MAX_SENTENCE_CHARACTERS = 1_000
PASSAGE_FIELDS = ("context", "passage", "document")


@dataclass(frozen=True)
class Question:
    """A passage cut at its slots, and the sentence that belongs in one of them.

    Args:
        parts: The text around the slots: slot `k` lies between parts `k` and `k + 1`. The outer two may be empty.
        sentence: What to insert.
        answer: The index of the right slot, if known.
        source: The document that the passage came from. Splits keep a source's questions together.
        document: The text as a user gave it, if one did.
        shortlist: The slots that the language model reads, in order, if not all of them.
    """

    parts: tuple[str, ...]
    sentence: str
    answer: int | None = None
    source: str = field(default="", compare=False)
    document: Document | None = field(default=None, compare=False, repr=False)
    shortlist: tuple[int, ...] | None = None

    @property
    def slot_count(self) -> int:
        return len(self.parts) - 1

    @property
    def slots_to_read(self) -> Sequence[int]:
        return self.shortlist or range(self.slot_count)

    @property
    def questions(self) -> list["Question"]:
        """Itself, so that it can stand where a `GappedText` can."""
        return [self]

    @cached_property
    def paragraphs(self) -> list[list[str]]:
        """Each part's paragraphs as plain text. The first or last is empty where the part starts or ends at a break."""
        groups = (list(map(plain_text, PARAGRAPH_BREAK.split(part))) for part in self.parts)
        return [[text for n, text in enumerate(group) if text or n in (0, len(group) - 1)] for group in groups]

    @property
    def context(self) -> str:
        """The passage with `[A]`, `[B]`... at its slots, and each paragraph on one line."""
        marked = (f"{part} [{slot_name(slot)}]" for slot, part in enumerate(self.parts[:-1]))
        return _reflowed([*marked, self.parts[-1]])

    def to_record(self) -> dict[str, str | None]:
        """Return the question as a line of a questions file: `context`, `sentence` and `answer` (a letter)."""
        answer = None if self.answer is None else slot_name(self.answer)
        return {"context": self.context, "sentence": self.sentence, "answer": answer}

    def filled(self, slot: int | None) -> str:
        """Return the passage with the sentence in a slot, or without the sentence if the slot is `None`."""
        if self.document is not None:
            return self.document.filled({} if slot is None else {slot: self.sentence})
        if slot is None:
            return _reflowed(self.parts)
        return _reflowed([*self.parts[: slot + 1], self.sentence, *self.parts[slot + 1 :]])


@dataclass(frozen=True)
class GappedText:
    """A passage and several sentences, which take one slot each or none.

    Args:
        document: The passage.
        sentences: What to insert.
        answers: Each sentence's right slot, or `None` where it has none, if that is known.
    """

    document: Document
    sentences: tuple[str, ...]
    answers: tuple[int | None, ...] | None = None

    @property
    def questions(self) -> list[Question]:
        """The question that each sentence would be by itself."""
        return [Question(self.document.parts, sentence, document=self.document) for sentence in self.sentences]


def question_from_record(record: object, *, name: str = "The question") -> Question:
    """Return what `read_record` does, for a question that must have one sentence.

    Raises:
        InputError: If the record is broken, or has several sentences.
    """
    question = read_record(record, name=name)
    if isinstance(question, GappedText):
        raise InputError(f'{name}: here each question needs one "sentence", not "sentences".')
    return question


def read_record(record: object, *, name: str = "The question", section: str | None = None) -> Question | GappedText:
    """Return the question in a mapping, whose keys may be in any letter case.

    Args:
        record: Has `context` (or `passage`), or else `document`, in which nothing is a marker. Has `sentence` and
            optionally `answer`, or else `sentences` and optionally `answers`. A `document` may have a `section`.
        name: What errors call this question.
        section: The heading to search under, unless the record names its own.

    Raises:
        InputError: If a field is missing or cannot be used.
    """
    if isinstance(record, Question | GappedText):
        return record
    with naming(name):
        if not isinstance(record, Mapping):
            raise InputError(f'expected an object with "context" and "sentence", got {type(record).__name__}.')
        return _from_fields({str(key).strip().lower(): value for key, value in record.items()}, section)


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Start any error's message with the question or file that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def read_document(text: object, *, is_markdown: bool | None = None, section: object = None) -> Document:
    """Return a text with its slots, or with only those under the heading `section`.

    Raises:
        InputError: If the text is empty, too long or without prose, or if it has no such section.
    """
    checked = _checked_text(text, "passage", MAX_PASSAGE_CHARACTERS)
    return _checked_slots(parse_document(checked, is_markdown=is_markdown), section)


def _read_passage(text: object, is_gapped: bool, section: str | None) -> Document:
    checked = _checked_text(text, "passage", MAX_PASSAGE_CHARACTERS)
    if (marked := marked_document(checked, is_gapped)) and section is not None:
        raise InputError("the passage marks its own slots, so it has no use for a section. Leave one of them out.")
    document = _checked_slots(marked or parse_document(checked), section)
    return replace(document, notices=unused_markers(document.text)) if is_gapped else document


def _checked_slots(document: Document, section: object) -> Document:
    if not document.slots:
        raise InputError("the text has no sentence of prose. Headings, code, tables and markup have no slots.")
    if section is not None:
        document = document.section(_checked_text(section, "section", MAX_SENTENCE_CHARACTERS))
    if len(document.slots) > MAX_SLOTS:
        raise InputError(f"the text has {len(document.slots):,} slots, and the limit is {MAX_SLOTS:,}. Shorten it.")
    return document


def _from_fields(fields: dict[str, object], section: str | None) -> Question | GappedText:
    for keys in (PASSAGE_FIELDS, ("sentence", "sentences")):
        if not fields.keys() & keys:
            raise InputError(f'"{keys[0]}" is missing. Its fields are: {", ".join(fields) or "none"}.')
    key = next((key for key in PASSAGE_FIELDS if fields.get(key) is not None), "context")
    if key == "document":
        document = read_document(fields[key], section=fields.get("section") or section)
    else:
        document = _read_passage(fields.get(key), fields.get("sentences") is not None, section)
    slot_count, sentences = len(document.slots), fields.get("sentences")
    if sentences is None:
        sentence, answer = checked_sentence(fields.get("sentence")), _answer_index(fields.get("answer"), slot_count)
        return Question(document.parts, sentence, answer, document=document)
    if fields.get("sentence"):
        raise InputError('it has both "sentence" and "sentences". Give one of them.')
    if isinstance(sentences, str) or not isinstance(sentences, Sequence) or not sentences:
        raise InputError('"sentences" must be a list of one sentence or more.')
    if (answers := fields.get("answers") or fields.get("answer")) is None:
        return GappedText(document, tuple(map(checked_sentence, sentences)))
    if isinstance(answers, str) or not isinstance(answers, Sequence) or len(answers) != len(sentences):
        raise InputError(f'"answers" must list a letter or null for each of the {len(sentences)} sentences.')
    indices = tuple(_answer_index(answer, slot_count) for answer in answers)
    return GappedText(document, tuple(map(checked_sentence, sentences)), indices)


def _checked_text(text: object, what: str, limit: int) -> str:
    if text is not None and not isinstance(text, str):
        raise InputError(f"the {what} must be text, not {type(text).__name__}.")
    if text is not None and len(text) > limit:
        raise InputError(f"the {what} has {len(text):,} characters, and the limit is {limit:,}. Shorten it.")
    if text is None or not plain_text(text):
        raise InputError(f"the {what} is empty.")
    if re.search("[\ud800-\udfff]", text):
        raise InputError(f"the {what} holds bytes that are not text. Save it as UTF-8.")
    return text


def checked_sentence(sentence: object) -> str:
    """Return a sentence on one line, since a line end in it could start a new block of Markdown.

    Raises:
        InputError: If it is empty, too long or not text.
    """
    lines = _checked_text(sentence, "sentence", MAX_SENTENCE_CHARACTERS).splitlines()
    return " ".join(filter(None, map(str.strip, lines)))


def _answer_index(answer: object, slot_count: int) -> int | None:
    if answer is None or (isinstance(answer, str) and not answer.strip()):
        return None
    names = [slot_name(slot) for slot in range(slot_count)]
    if isinstance(answer, str) and (letter := answer.strip().strip("[]().").upper()) in names:
        return names.index(letter)
    if isinstance(answer, int) and not isinstance(answer, bool) and 0 <= answer < slot_count:
        return answer
    raise InputError(f"the answer {answer!r:.40} names no slot. Give a letter from A to {names[-1]}, or count from 0.")


def _reflowed(pieces: Sequence[str]) -> str:
    paragraphs = (" ".join(paragraph.split()) for paragraph in PARAGRAPH_BREAK.split(" ".join(pieces)))
    return "\n\n".join(filter(None, paragraphs))
