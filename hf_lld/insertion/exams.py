"""TOEFL-style questions from a user's prose, keeping those with one clear answer."""

import logging
import random
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from hf_lld.errors import InputError
from hf_lld.insertion.answers import ExamQuestion
from hf_lld.insertion.defaults import MIN_PROBABILITY
from hf_lld.insertion.document import Document
from hf_lld.insertion.markers import slot_name
from hf_lld.insertion.prose_questions import SLOTS, drawn_questions
from hf_lld.insertion.questions import Question, question_from_record

if TYPE_CHECKING:
    from hf_lld.insertion.answering import Inserter

logger = logging.getLogger(__name__)


def make_questions(
    inserter: "Inserter",
    document: Document,
    max_questions: int | None = None,
    min_probability: float = MIN_PROBABILITY,
    seed: int = 0,
) -> list[ExamQuestion]:
    """At most one question from each paragraph, since two would give each other away.

    Args:
        inserter: Answers each question without seeing the key.
        document: The prose.
        max_questions: Where to stop. By default, at the end of the document.
        min_probability: What the model must give the author's own order.
        seed: Fixes the choice of slots.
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
                made.append(
                    ExamQuestion(
                        context=question.context,
                        sentence=question.sentence,
                        answer=slot_name(answer),
                        probability=probability,
                    )
                )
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
