"""Documents and questions on disk: plain text, Markdown, JSON Lines, tables and TOEFL's format."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from hf_lld.errors import InputError
from hf_lld.insertion.text.document import Document
from hf_lld.insertion.text.markers import slot_name
from hf_lld.insertion.text.markup import is_markdown_file
from hf_lld.insertion.text.questions import (
    GappedText,
    Question,
    naming,
    question_from_record,
    read_document,
    read_record,
)
from hf_lld.io.cells import TypedColumn
from hf_lld.io.decoding import decode, decode_exactly, read_bytes
from hf_lld.io.json_records import parse_json_values
from hf_lld.io.storage import PathLike, atomic_path
from hf_lld.io.tables import read_table
from hf_lld.wording import listed

_JSON_LINE = re.compile(r'^[^\S\n]*\{\s*".*\}\s*$', re.MULTILINE)
_TOEFL_FIELD = re.compile(r"^[^\S\n]*(context|question|answer)[^\S\n]*:", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class DocumentFile:
    """A document, and the encoding that gives back its file's bytes."""

    document: Document
    encoding: str

    @classmethod
    def read(cls, path: PathLike, encoding: str | None = None, section: str | None = None) -> "DocumentFile":
        """Return a file's document. One whose name tells no format is Markdown, unless that leaves it no slot.

        Raises:
            InputError: If the file cannot be read, is in another format, or has no prose.
        """
        with naming(path):
            is_markdown = is_markdown_file(Path(path))
        text, encoding = decode_exactly(read_bytes(path), str(path), encoding)
        with naming(path):
            return cls(read_document(text, is_markdown=is_markdown, section=section), encoding)

    def encode(self, text: str) -> bytes:
        """Return a text's bytes in the document's encoding.

        Raises:
            InputError: If the encoding lacks one of the text's characters.
        """
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise InputError(
                f"The document is in {codecs.lookup(self.encoding).name}, which has no {text[error.start]!r}. "
                "Save it as UTF-8, or change the sentence."
            ) from None

    def write(self, path: PathLike, text: str) -> None:
        with atomic_path(path) as partial:
            partial.write_bytes(self.encode(text))


@dataclass(frozen=True)
class Entry:
    """One item of a questions file: a question, or the reason why it is none. `id` is the file's own, if it has one."""

    question: Question | GappedText | None = None
    error: str | None = None
    id: str | None = None

    def record(self, answer: Mapping[str, object]) -> dict[str, object]:
        """Return a line of the answers file, with the item's `id` and key if it has them."""
        record = {**({} if self.id is None else {"id": self.id}), **answer}
        if key := self._key():
            record.update({"answer": key[0]} if isinstance(self.question, Question) else {"answers": key})
        return record

    def marks(self, answer: Mapping[str, object]) -> list[bool]:
        """Return whether each sentence went where the key has it. Without a key, the list is empty."""
        slots = cast(list[str | None], answer.get("slots", [answer.get("slot")]))
        return [slot == right for slot, right in zip(slots, self._key(), strict=False)]

    def _key(self) -> list[str | None]:
        if isinstance(self.question, GappedText):
            return [None if slot is None else slot_name(slot) for slot in self.question.answers or ()]
        return [] if self.question is None or self.question.answer is None else [slot_name(self.question.answer)]


def read_questions(source: PathLike, *, encoding: str | None = None) -> list[Entry]:
    """Return the items of a file of JSON Lines, TOEFL text or a table. A broken item spoils no other.

    Raises:
        InputError: If the file cannot be read, or holds no questions.
    """
    entries = [_entry(name, record) for name, record in _records(source, encoding)]
    if not entries:
        raise InputError(f"{source} holds no questions.")
    return entries


def _entry(name: str, record: object) -> Entry:
    if isinstance(record, InputError):
        return Entry(error=f"{name}: {record}")
    given = record.get("id") if isinstance(record, Mapping) else None
    identifier = None if given in (None, "") else str(given)
    try:
        return Entry(read_record(record, name=name), id=identifier)
    except InputError as error:
        return Entry(error=str(error), id=identifier)


def _records(source: PathLike, encoding: str | None) -> Iterator[tuple[str, object]]:
    text = text_of(source, encoding)
    if _is_toefl(text):
        yield from toefl_records(text)
    elif _is_json_lines(text):
        yield from _json_lines(text)
    else:
        table = read_table(source, encoding=encoding, split="test")
        if not (table.find_column("sentence") or table.find_column("sentences")):
            raise InputError(
                f'{source} has no "sentence" column; it has {listed(table.columns)}. Give JSON Lines or a table with '
                '"context" and "sentence", or lines that start with "Context:" and "Question:".'
            )
        # An answer that JSON or Parquet holds as a number must stay one.
        columns = (column.typed if isinstance(column, TypedColumn) else column for column in table.columns.values())
        for number, row in enumerate(zip(*columns, strict=True), start=1):
            yield f"Question {number}", dict(zip(table.columns, row, strict=True))


def text_of(source: PathLike, encoding: str | None) -> str:
    """Return the text of a text file, and nothing for folders, datasets, Parquet and spreadsheets."""
    if not os.path.exists(source) or os.path.isdir(source):
        return ""
    content = read_bytes(source)
    is_binary = content.startswith((b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF-"))
    return "" if is_binary else decode(content, str(source), encoding)


def holds_questions(text: str) -> bool:
    """Say whether a text is questions in TOEFL's format or in JSON Lines, and not prose."""
    return _is_toefl(text) or _is_json_lines(text)


def _is_toefl(text: str) -> bool:
    return {"context", "question"} <= set(map(str.lower, _TOEFL_FIELD.findall(text)))


def _is_json_lines(text: str) -> bool:
    """Whether lines can be read one by one, unlike those of an array or of indented objects."""
    lines = [line for line in text.split("\n") if line.strip()]
    whole = sum(bool(_JSON_LINE.match(line)) and '"sentence' in line.lower() for line in lines)
    return len(lines) > 1 and 3 * whole >= len(lines) and not lines[0].lstrip().startswith(("[", "```"))


def _json_lines(text: str) -> Iterator[tuple[str, object]]:
    number = 0
    for line_number, line in enumerate(text.split("\n"), start=1):
        values: list[object]
        try:
            values = parse_json_values(line, "the line")
        except InputError as error:
            values = [InputError(str(error).removeprefix("Line 1 of "))]
        for value in values:
            number += 1
            yield f"Question {number} (line {line_number})", value


def parse_toefl(text: str) -> list[Question]:
    """Return all the questions of a text in TOEFL's format.

    Raises:
        InputError: If a question is broken. The message names the first such one.
    """
    return [question_from_record(record, name=name) for name, record in toefl_records(text)]


def toefl_records(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each question's name for errors, and its unchecked fields, which may span lines.

    Raises:
        InputError: If the text is not in TOEFL's format.
    """
    title, *pieces = _TOEFL_FIELD.split(re.sub(r"\r\n?", "\n", text))
    if not pieces:
        raise InputError('No line starts with "Context:", so this is not TOEFL\'s format.')
    line, number, name = 1 + title.count("\n"), 0, ""
    record: dict[str, str] = {}
    for label, value in zip(pieces[::2], pieces[1::2], strict=True):
        key = "sentence" if label.lower() == "question" else label.lower()
        if record and (key == "context" or key in record):
            yield name, record
            record = {}
        if not record:
            number += 1
            name = f"Question {number} (line {line})"
        record[key] = value.strip().partition("\n")[0] if key == "answer" else value.strip()
        line += value.count("\n")
    yield name, record
