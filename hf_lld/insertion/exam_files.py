"""Writing questions and their key as a worksheet, as TOEFL text or as a table."""

from collections.abc import Sequence
from pathlib import Path

from hf_lld.errors import InputError
from hf_lld.insertion.answers import ExamQuestion
from hf_lld.io.storage import PathLike, write_text
from hf_lld.io.table_writing import require_table_format, write_table
from hf_lld.wording import markdown_text

INSTRUCTION = "Look at the four letters in each passage. Where would the sentence in bold fit best?"


def require_exam_format(path: PathLike) -> None:
    """Refuse, before long work starts, a name that tells `write_exam` no format."""
    if Path(path).suffix.lower() not in (".md", ".txt"):
        try:
            require_table_format(path)
        except InputError as error:
            raise InputError(f"{error} Or use .md for a worksheet, or .txt for TOEFL text.") from None


def write_exam(path: PathLike, questions: Sequence[ExamQuestion]) -> None:
    """Write in the format that the file's name tells. `hf-lld insert` reads all but the worksheet."""
    suffix = Path(path).suffix.lower()
    if suffix == ".md":
        write_text(path, _worksheet(questions))
    elif suffix == ".txt":
        blocks = ("Context: {context}\nQuestion: {sentence}\nAnswer: {answer}\n".format(**one) for one in questions)
        write_text(path, "\n".join(blocks))
    else:
        write_table(path, {name: [one.get(name) for one in questions] for name in ExamQuestion.__annotations__})


def _worksheet(questions: Sequence[ExamQuestion]) -> str:
    sections = [
        f"## Question {number}\n\n{markdown_text(one['context'])}\n\n**{markdown_text(one['sentence'])}**"
        for number, one in enumerate(questions, start=1)
    ]
    key = "\n".join(f"{number}. {one['answer']}" for number, one in enumerate(questions, start=1))
    return "\n\n".join(["# Insert the sentence", INSTRUCTION, *sections, "# Answer key", key]) + "\n"
