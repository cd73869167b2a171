"""Making TOEFL-style questions with one clear answer from a user's prose, and writing them with their key."""

import logging
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, cast

from hf_lld.errors import InputError
from hf_lld.insertion.jobs.answers import ExamQuestion
from hf_lld.insertion.jobs.settings import MIN_PROBABILITY
from hf_lld.insertion.text.document import Document
from hf_lld.insertion.text.prose_questions import SLOTS, drawn_questions
from hf_lld.insertion.text.questions import Question, question_from_record
from hf_lld.io.storage import PathLike, write_text
from hf_lld.io.table_writing import require_table_format, write_table
from hf_lld.wording import markdown_text

if TYPE_CHECKING:
    from hf_lld.insertion.jobs.answering import Inserter

logger = logging.getLogger(__name__)

INSTRUCTION = "Look at the four letters in each passage. Where would the sentence in bold fit best?"


def make_questions(
    inserter: "Inserter",
    document: Document,
    max_questions: int | None = None,
    min_probability: float = MIN_PROBABILITY,
    seed: int = 0,
) -> list[ExamQuestion]:
    """Return at most one question from each paragraph, since two would give each other away.

    Args:
        inserter: Answers each question without seeing the key.
        document: The prose.
        max_questions: Where to stop. By default, at the end of the document.
        min_probability: What the model must give the author's own order.
        seed: Fixes the choice of slots.

    Raises:
        InputError: If a setting is out of range, or no paragraph is long enough.
    """
    groups = _candidate_questions(document, max_questions, min_probability, seed)
    for notice in inserter.language_notices(" ".join(document.parts)):
        logger.warning(notice)
    made: list[ExamQuestion] = []
    uses: Counter[int] = Counter()
    generator = random.Random(seed)
    for candidates in groups:
        # The letter that has been right least often is tried first, so that the key is balanced and has no pattern.
        for answer in sorted(candidates, key=lambda answer: (uses[answer], generator.random())):
            question = candidates[answer]
            if (probability := inserter.score([question])[0].probabilities[answer]) >= min_probability:
                made.append(cast(ExamQuestion, {**question.to_record(), "probability": probability}))
                uses[answer] += 1
                break
        if len(made) == max_questions:
            break
    return made


def _candidate_questions(
    document: Document, max_questions: int | None, min_probability: float, seed: int
) -> list[dict[int, Question]]:
    """Check the settings, and return each suitable paragraph's questions by their answers."""
    if max_questions is not None and max_questions < 1:
        raise InputError(f"The number of questions must be at least 1, not {max_questions}.")
    if not 0 <= min_probability <= 1:
        raise InputError(f"The least probability must be from 0 to 1, not {min_probability}.")
    generator = random.Random(seed)
    groups = [
        {answer: question for answer, _, question in drawn_questions(sentences, "", generator) if _reads_back(question)}
        for sentences in dict.fromkeys(_paragraphs(document))
    ]
    if not any(groups):
        raise InputError(f"No questions can be made. Give prose in paragraphs of {SLOTS} sentences or more.")
    return list(filter(None, groups))


def _paragraphs(document: Document) -> Iterator[tuple[str, ...]]:
    for _, run in groupby(enumerate(document.sentences()), key=lambda pair: pair[1] - pair[0]):
        yield tuple(" ".join(document.parts[index].split()) for _, index in run)


def _reads_back(question: Question) -> bool:
    """False if the prose has something that would be taken for a marker."""
    try:
        return tuple(map(str.strip, question_from_record(question.to_record()).parts)) == question.parts
    except InputError:
        return False


def require_exam_format(path: PathLike) -> None:
    """Check, before long work starts, that a file's name tells `write_exam` a format.

    Raises:
        InputError: If it tells none.
    """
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
