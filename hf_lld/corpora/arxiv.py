"""Insertion questions from arXiv abstracts, as in section 2.2 of Wu and Bai (2021)."""

import gzip
import json
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from hf_lld.errors import InputError
from hf_lld.insertion.prose_questions import SLOTS, source_fraction, take_out
from hf_lld.insertion.questions import Question
from hf_lld.insertion.sentences import plain_text, split_sentences
from hf_lld.io.storage import PathLike

# The topics of the paper's table 2.
PAPER_CATEGORIES = ("astro-ph", "cs.CV", "cs.CR", "econ", "gr-qc", "hep-th", "cs.IT", "cs.NI", "quant-ph")
MIN_SENTENCES = 5
# The paper says 300 words, but its abstracts average 121.
MIN_CHARACTERS = 300
FORMULA_OR_MARKER = re.compile(r"[$\\^_{}=■]|\[\s*[A-Z]\s*\]")
SPLIT_ENDS = {"train": 0.9, "validation": 0.95, "test": 1.0}
HUB_MIRROR = "librarian-bots/arxiv-metadata-snapshot"


def read_abstracts(source: PathLike = HUB_MIRROR) -> Iterator[Mapping[str, str]]:
    """Stream records from the official snapshot, another JSON Lines file (either may be gzipped) or a Hub dataset."""
    path = Path(source)
    if not path.is_file():
        if path.suffix in (".json", ".jsonl", ".gz"):
            raise InputError(f"There is no file {path}. Give the arXiv snapshot, or the id of a Hub dataset.")
        from datasets import load_dataset

        yield from load_dataset(str(source), split="train", streaming=True)
        return
    number = 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
            for line in lines:
                number += 1
                if line.strip():
                    yield json.loads(line)
    except (ValueError, EOFError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is damaged near line {number} ({error}). Download it again.") from None


def arxiv_questions(
    records: Iterable[Mapping[str, str]],
    *,
    split: str | None = None,
    categories: Sequence[str] | None = PAPER_CATEGORIES,
    questions_per_abstract: int = 4,
    seed: int = 0,
) -> Iterator[Question]:
    """Take a random sentence out of each suitable abstract, and offer its place among three others.

    Args:
        records: Mappings with `id`, `categories` (separated by spaces, the primary one first) and `abstract`.
        split: `"train"` (90% of abstracts), `"validation"`, `"test"` (5% each), or `None` for all.
        categories: Primary categories or whole archives to keep, or `None` for all.
        questions_per_abstract: Each has different slots or a different sentence; a short abstract may allow fewer.
        seed: Fixes the questions. The splits depend on the abstracts' ids alone.

    Yields:
        Questions whose `source` is the abstract's id. Their answers take turns, so they are balanced.
    """
    if split is not None and split not in SPLIT_ENDS:
        raise InputError(f"There is no split {split!r}. Choose one of: {', '.join(SPLIT_ENDS)}.")
    if questions_per_abstract < 1:
        raise InputError(f"questions_per_abstract must be at least 1, not {questions_per_abstract}.")
    made = 0
    for number, record in enumerate(records, start=1):
        if not isinstance(record, Mapping) or not {"id", "categories", "abstract"} <= record.keys():
            raise InputError(f'arXiv record {number} needs the fields "id", "categories" and "abstract".')
        source = str(record["id"])
        if not _in_categories(record["categories"], categories) or split not in (None, _split_of(source)):
            continue
        abstract = plain_text(record["abstract"] or "")
        if len(abstract) < MIN_CHARACTERS or FORMULA_OR_MARKER.search(abstract):
            continue
        if len(sentences := split_sentences(abstract)) < MIN_SENTENCES:
            continue
        generator = random.Random(f"{seed} {source}")
        for question in _draw(sentences, source, questions_per_abstract, made, generator):
            made += 1
            yield question


def _split_of(source: str) -> str:
    fraction = source_fraction(source)
    return next(split for split, end in SPLIT_ENDS.items() if fraction < end)


def _in_categories(listed: str | Sequence[str] | None, wanted: Sequence[str] | None) -> bool:
    names = listed.split() if isinstance(listed, str) else listed or []
    return wanted is None or any(name in wanted or name.partition(".")[0] in wanted for name in names[:1])


def _draw(sentences: list[str], source: str, count: int, first_answer: int, generator: random.Random) -> list[Question]:
    questions: list[Question] = []
    for _ in range(20 * count):
        # The slots are drawn before the answer, so their positions say nothing about it.
        slots = sorted(generator.sample(range(len(sentences)), SLOTS))
        question = take_out(sentences, slots[(first_answer + len(questions)) % SLOTS], slots, source)
        if question not in questions:
            questions.append(question)
        if len(questions) == count:
            break
    return questions
