"""The text format of the TOEFL insertion questions: `Context:`, `Question:` and `Answer:` lines."""

import re
from collections.abc import Iterator

from hf_lld.errors import InputError
from hf_lld.insertion.questions import Question, question_from_record

FIELD = re.compile(r"^[^\S\n]*(context|question|answer)[^\S\n]*:", re.IGNORECASE | re.MULTILINE)


def parse_toefl(text: str) -> list[Question]:
    """All the questions of a file in TOEFL's format. Raises an `InputError` that names the first broken one."""
    return [question_from_record(record, name=name) for name, record in toefl_records(text)]


def toefl_records(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each question's name for errors, and its unchecked fields. A title is skipped, and a field may span lines."""
    title, *pieces = FIELD.split(re.sub(r"\r\n?", "\n", text))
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
