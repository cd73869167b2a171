"""Files of insertion questions, and corpora of prose to make questions from."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from hf_lld.errors import InputError
from hf_lld.insertion.markers import slot_name
from hf_lld.insertion.prose_questions import (
    ROUNDS_PER_BREAK,
    interleaved,
    questions_across_breaks,
    questions_from_prose,
)
from hf_lld.insertion.questions import GappedText, Question, read_record
from hf_lld.insertion.sentences import PARAGRAPH_BREAK, split_paragraphs
from hf_lld.insertion.toefl import toefl_records
from hf_lld.io.cells import TypedColumn
from hf_lld.io.decoding import decode, read_bytes, read_text
from hf_lld.io.json_records import parse_json_values
from hf_lld.io.storage import PathLike
from hf_lld.io.tables import Table, read_table
from hf_lld.wording import listed

PROSE_COLUMNS = ("text", "abstract", "content", "body", "paragraph", "passage", "document")
MIN_PARAGRAPHS_TO_PAIR = 20
PROSE_SUFFIXES = (".txt", ".md")
_TOEFL_START = re.compile(r"^[^\S\n]*context[^\S\n]*:", re.IGNORECASE | re.MULTILINE)
_TOEFL_SENTENCE = re.compile(r"^[^\S\n]*question[^\S\n]*:", re.IGNORECASE | re.MULTILINE)
_JSON_LINE = re.compile(r'^[^\S\n]*\{\s*".*\}\s*$', re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    """One item of a questions file: a question, or the reason why it is none. `id` is the file's own, if it has one."""

    question: Question | GappedText | None = None
    error: str | None = None
    id: str | None = None

    def record(self, answer: Mapping[str, object]) -> dict[str, object]:
        """A line of the answers file, with the item's `id` and key if it has them."""
        record = {**({} if self.id is None else {"id": self.id}), **answer}
        if key := self._key():
            record.update({"answer": key[0]} if isinstance(self.question, Question) else {"answers": key})
        return record

    def marks(self, answer: Mapping[str, object]) -> list[bool]:
        """Whether each sentence went where the key has it. Without a key, there are none."""
        slots = cast(list[str | None], answer.get("slots", [answer.get("slot")]))
        return [slot == right for slot, right in zip(slots, self._key(), strict=False)]

    def _key(self) -> list[str | None]:
        if isinstance(self.question, GappedText):
            return [None if slot is None else slot_name(slot) for slot in self.question.answers or ()]
        return [] if self.question is None or self.question.answer is None else [slot_name(self.question.answer)]


def read_questions(source: PathLike, *, encoding: str | None = None) -> list[Entry]:
    """Read JSON Lines, TOEFL's format or a table with `context` and `sentence`. A broken item spoils no other."""
    entries = [_entry(name, record) for name, record in _records(source, encoding)]
    if not entries:
        raise InputError(f"{source} holds no questions.")
    return entries


def read_training_questions(
    source: PathLike, *, encoding: str | None = None, seed: int = 0, across_breaks: bool = False
) -> list[Question]:
    """Read questions with answers, or make them from prose.

    Args:
        source: A file of questions, a text file, a folder of text files, or a table of texts.
        encoding: That of the files.
        seed: Fixes the questions that are made.
        across_breaks: Whether some of them are to span two paragraphs.
    """
    if documents := _text_documents(Path(source), encoding, across_breaks):
        return _from_prose(documents, source, seed, across_breaks)
    text = _text_of(source, encoding)
    if not (_is_toefl(text) or _is_json_lines(text)):
        table = read_table(source, encoding=encoding)
        if not table.find_column("sentence"):
            return _from_prose(_table_documents(table), source, seed, across_breaks)
    questions = []
    for number, entry in enumerate(read_questions(source, encoding=encoding), start=1):
        if entry.question is None:
            raise InputError(entry.error)
        if isinstance(entry.question, GappedText):
            raise InputError(f'Question {number} of {source} has "sentences", and training needs one "sentence".')
        if entry.question.answer is None:
            raise InputError(f'Question {number} of {source} has no "answer", which training needs.')
        questions.append(entry.question)
    return questions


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
    text = _text_of(source, encoding)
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


def _text_of(source: PathLike, encoding: str | None) -> str:
    """The text of a text file, and nothing for folders, datasets, Parquet and spreadsheets."""
    if not os.path.exists(source) or os.path.isdir(source):
        return ""
    content = read_bytes(source)
    is_binary = content.startswith((b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF-"))
    return "" if is_binary else decode(content, str(source), encoding)


def _is_toefl(text: str) -> bool:
    return bool(_TOEFL_START.search(text) and _TOEFL_SENTENCE.search(text))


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


def _text_documents(path: Path, encoding: str | None, across_breaks: bool) -> list[tuple[str, str]]:
    candidates = sorted(path.rglob("*")) if path.is_dir() else [path]
    files = [file for file in candidates if file.suffix.lower() in PROSE_SUFFIXES and file.is_file()]
    texts = [read_text(file, encoding) for file in files if not (path.is_dir() and file.stem.upper() == "README")]
    if len(texts) != 1:
        return [(str(number), _with_paragraph_breaks(text)) for number, text in enumerate(texts)]
    if _is_toefl(texts[0]) or _is_json_lines(texts[0]):
        return []
    # A single file cannot be split by document, so its paragraphs stand in.
    paragraphs = split_paragraphs(_with_paragraph_breaks(texts[0]))
    # A question across a break needs two in one document, but a short file must have enough left to hold one out.
    together = 2 if across_breaks and len(paragraphs) >= MIN_PARAGRAPHS_TO_PAIR else 1
    return [(str(number // together), text) for number, text in enumerate(paragraphs)]


def _table_documents(table: Table) -> list[tuple[str, str]]:
    column = next(filter(None, map(table.find_column, PROSE_COLUMNS)), None)
    if column is None:
        raise InputError(
            f'{table.source} needs a "text" column of prose, or questions with "context", "sentence" and "answer". '
            f"It has {listed(table.columns)}."
        )
    id_column = table.find_column("id")
    ids = table.columns[id_column] if id_column else [""] * len(table)
    texts = map(_with_paragraph_breaks, table.columns[column])
    return [(given or f"row {row}", text) for row, (given, text) in enumerate(zip(ids, texts, strict=True))]


def _with_paragraph_breaks(text: str) -> str:
    """Without blank lines, a paragraph is a line from a word processor, or ends at a short line of wrapped text."""
    if PARAGRAPH_BREAK.search(text.strip()):
        return text
    lines = [line.rstrip() for line in text.strip().split("\n")]
    width = max(map(len, lines))
    if width >= 200:
        return "\n\n".join(lines)
    ends = [line.rstrip("\"'”’)").endswith((".", "!", "?")) for line in lines]
    if sum(ends) > len(lines) / 2:
        return text  # A sentence on each line.
    breaks = ["\n\n" if end and len(line) < 0.8 * width else "\n" for line, end in zip(lines, ends, strict=True)]
    return "".join(line + after for line, after in zip(lines, breaks, strict=True))


def _from_prose(documents: list[tuple[str, str]], source: PathLike, seed: int, across_breaks: bool) -> list[Question]:
    if questions := questions_from_prose(documents, seed=seed):
        return interleaved(
            questions, questions_across_breaks(documents, seed=seed) if across_breaks else [], ROUNDS_PER_BREAK
        )
    raise InputError(f"No questions can be made from {source}. Give prose in paragraphs of four sentences or more.")
