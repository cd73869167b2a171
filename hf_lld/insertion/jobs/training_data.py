"""Reading questions to train on or making them from prose, and holding some out."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hf_lld.errors import InputError
from hf_lld.insertion.text.files import holds_questions, read_questions, text_of
from hf_lld.insertion.text.prose_questions import (
    interleaved,
    questions_across_breaks,
    questions_from_prose,
)
from hf_lld.insertion.text.questions import GappedText, Question
from hf_lld.insertion.text.sentences import PARAGRAPH_BREAK, plain_text, split_paragraphs
from hf_lld.io.decoding import read_text
from hf_lld.io.storage import PathLike
from hf_lld.io.tables import Table, read_table
from hf_lld.wording import listed

PROSE_COLUMNS = ("text", "abstract", "content", "body", "paragraph", "passage", "document")
MIN_PARAGRAPHS_TO_PAIR = 20
PROSE_SUFFIXES = (".txt", ".md")


def read_training_questions(
    source: PathLike, *, encoding: str | None = None, seed: int = 0, across_breaks: bool = False
) -> list[Question]:
    """Return the questions of a file that has answers, or make them from prose.

    Args:
        source: A file of questions, a text file, a folder of text files, or a table of texts.
        encoding: That of the files.
        seed: Fixes the questions that are made.
        across_breaks: Whether some of them are to span two paragraphs.

    Raises:
        InputError: If a question is broken or has no answer, or if the prose gives no questions.
    """
    if documents := _text_documents(Path(source), encoding, across_breaks):
        return _from_prose(documents, source, seed, across_breaks)
    if not holds_questions(text_of(source, encoding)):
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


def _text_documents(path: Path, encoding: str | None, across_breaks: bool) -> list[tuple[str, str]]:
    candidates = sorted(path.rglob("*")) if path.is_dir() else [path]
    files = [file for file in candidates if file.suffix.lower() in PROSE_SUFFIXES and file.is_file()]
    texts = [read_text(file, encoding) for file in files if not (path.is_dir() and file.stem.upper() == "README")]
    if len(texts) != 1:
        return [(str(number), _with_paragraph_breaks(text)) for number, text in enumerate(texts)]
    if holds_questions(texts[0]):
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
        spanning = questions_across_breaks(documents, seed=seed) if across_breaks else []
        return interleaved(questions, spanning)
    raise InputError(f"No questions can be made from {source}. Give prose in paragraphs of four sentences or more.")


def split_questions(
    questions: Sequence[Question], share: float, seed: int = 0
) -> tuple[list[Question], list[Question]]:
    """Return training and held-out questions. Those that share a source, sentence or passage stay together.

    Args:
        questions: Questions with answers.
        share: About what share to hold out. Each side gets at least one question.
        seed: Fixes the choice.

    Raises:
        InputError: If `share` is not between 0 and 1, or there is nothing to hold out.
    """
    if not 0 < share < 1:
        raise InputError(f"The validation share must be between 0 and 1, not {share}.")
    group = _groups(questions)
    sizes = np.bincount(group)
    if len(sizes) < 2:
        raise InputError("Training needs questions from at least two documents or passages, to hold one out. Add more.")
    order = np.random.default_rng(seed).permutation(len(sizes))
    count = 1 + np.abs(sizes[order].cumsum()[:-1] - share * len(questions)).argmin()
    held_out = np.isin(group, order[:count])
    return list(compress(questions, ~held_out)), list(compress(questions, held_out))


def _groups(questions: Sequence[Question]) -> np.ndarray:
    first_with: dict[tuple[str, str], int] = {}
    links = []
    for row, question in enumerate(questions):
        traits = {"source": question.source, "sentence": question.sentence}
        traits["passage"] = question.filled(question.answer or 0)
        links += [(row, first_with.setdefault((kind, plain_text(text)), row)) for kind, text in traits.items() if text]
    graph = coo_array((np.ones(len(links)), tuple(np.array(links).T)), shape=(len(questions), len(questions)))
    return connected_components(graph, directed=False)[1]
