"""The Wikipedia and arXiv questions that the shipped insertion models are trained, validated and tested on."""

import gzip
import json
from functools import cache
from pathlib import Path

from benchmarks.support.data import data_path
from hf_lld.insertion.prose_questions import questions_from_prose, source_fraction
from hf_lld.insertion.questions import Question
from hf_lld.insertion.sentences import split_paragraphs
from hf_lld.insertion.toefl import parse_toefl
from hf_lld.io.decoding import read_text

SPLITS = {"train": (0.0, 0.6), "validation": (0.6, 0.75), "test": (0.75, 1.0)}
SIZES = {
    "fast": {"train": 1200, "validation": 400, "test": 1008},
    "accurate": {"train": 560, "validation": 128},
}
# Longer paragraphs cost more to score and teach no more.
MAX_PARAGRAPH_WORDS = 150
# Paragraphs thick with names are mostly chronicles and credits, whose order a reader cannot work out.
MAX_CAPITALISED_SHARE = 0.18


@cache
def prose_split(split: str) -> list[Question]:
    """A split's questions, three from Wikipedia for each one from arXiv. No document is in two splits."""
    wikipedia = _questions(data_path("wikipedia/articles.jsonl.gz"), "text", split)
    arxiv = _questions(data_path("arxiv/abstracts.jsonl.gz"), "abstract", split)
    mixed = []
    for turn in range(len(wikipedia) // 12):
        mixed += wikipedia[12 * turn : 12 * turn + 12] + arxiv[4 * turn : 4 * turn + 4]
    return mixed


def _questions(path: Path, column: str, split: str) -> list[Question]:
    low, high = SPLITS[split]
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        records = [record for record in map(json.loads, lines) if low <= source_fraction(record["id"]) < high]
    return questions_from_prose(
        (record["id"], paragraph)
        for record in records
        for paragraph in split_paragraphs(record[column])
        if _is_short_and_expository(paragraph.split())
    )


def _is_short_and_expository(words: list[str]) -> bool:
    capitalised = sum(word[0].isupper() for word in words)
    return len(words) <= MAX_PARAGRAPH_WORDS and capitalised <= MAX_CAPITALISED_SHARE * len(words)


def benchmark_questions(preset: str = "fast") -> dict[str, list[Question]]:
    """As many questions of each split as a preset uses."""
    return {split: prose_split(split)[:size] for split, size in SIZES[preset].items()}


def toefl_questions() -> list[Question]:
    return parse_toefl(read_text(data_path("corpora/toefl.txt")))
