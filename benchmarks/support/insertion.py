"""The Wikipedia and arXiv questions that the shipped insertion models are trained, validated and tested on."""

import gzip
import json
from collections.abc import Sequence
from functools import cache

import numpy as np

from benchmarks.support.data import data_path
from benchmarks.support.insertion_transfer import fine_tuned, transferred
from hf_lld.insertion.jobs.scoring import fit_temperature, slot_logits
from hf_lld.insertion.jobs.settings import Schedule
from hf_lld.insertion.jobs.training import fit_network, sized_for
from hf_lld.insertion.readers.processing import Features
from hf_lld.insertion.registration import InsertGNNConfig, InsertGNNForSentenceInsertion, InsertionProcessor
from hf_lld.insertion.text.files import parse_toefl
from hf_lld.insertion.text.prose_questions import (
    interleaved,
    questions_across_breaks,
    questions_from_prose,
    source_fraction,
)
from hf_lld.insertion.text.questions import Question
from hf_lld.insertion.text.sentences import split_paragraphs
from hf_lld.io.decoding import read_text

FILES = {"wikipedia": ("wikipedia/articles.jsonl.gz", "text"), "arxiv": ("arxiv/abstracts.jsonl.gz", "abstract")}
SPLITS = {"train": (0.0, 0.6), "validation": (0.6, 0.75), "test": (0.75, 1.0)}
SIZES = {
    "fast": {"train": 5472, "validation": 1008},
    "accurate": {"train": 1728, "validation": 480},
    "large": {"train": 512, "validation": 480},
}
HELD_OUT_QUESTIONS = 1008
# Longer paragraphs cost more to score and teach no more.
MAX_PARAGRAPH_WORDS = 150
# Paragraphs thick with names are mostly chronicles and credits, whose order a reader cannot work out.
MAX_CAPITALISED_SHARE = 0.18


@cache
def prose_split(split: str) -> list[Question]:
    """A split's questions, three from Wikipedia for each one from arXiv. No document is in two splits."""
    wikipedia, arxiv = _questions("wikipedia", split), _questions("arxiv", split)
    mixed = []
    for turn in range(len(wikipedia) // 12):
        mixed += wikipedia[12 * turn : 12 * turn + 12] + arxiv[4 * turn : 4 * turn + 4]
    return mixed


@cache
def documents(corpus: str, split: str) -> list[tuple[str, str]]:
    """The id and text of each of a split's `"wikipedia"` articles or `"arxiv"` abstracts."""
    (name, column), (low, high) = FILES[corpus], SPLITS[split]
    with gzip.open(data_path(name), "rt", encoding="utf-8") as lines:
        records = [record for record in map(json.loads, lines) if low <= source_fraction(record["id"]) < high]
    return [(record["id"], record[column]) for record in records]


@cache
def training_questions() -> list[Question]:
    """One in six spans two paragraphs."""
    articles = (
        (source, "\n\n".join(text if is_expository(text) else "-" for text in split_paragraphs(article)))
        for source, article in documents("wikipedia", "train")
    )
    return interleaved(prose_split("train"), questions_across_breaks(articles))


def preset_features(preset: str, questions: Sequence[Question], **changes: object) -> list[Features]:
    return InsertionProcessor(InsertGNNConfig.from_preset(preset, **changes))(questions)


def learning_questions(preset: str) -> tuple[list[Question], list[Question]]:
    """A preset's training and validation questions. The others descend from `fast`, so they take the next ones."""
    sizes, known = SIZES[preset], 0 if preset == "fast" else SIZES["fast"]["train"]
    return training_questions()[known:][: sizes["train"]], prose_split("validation")[: sizes["validation"]]


def held_out_questions() -> list[Question]:
    return prose_split("test")[:HELD_OUT_QUESTIONS]


def toefl_questions() -> list[Question]:
    return parse_toefl(read_text(data_path("corpora/toefl.txt")))


@cache
def learning_features(preset: str) -> tuple[list[Features], list[Features]]:
    train, validation = learning_questions(preset)
    return preset_features(preset, train), preset_features(preset, validation)


@cache
def trained(preset: str, seed: int, **changes: object) -> InsertGNNForSentenceInsertion:
    """A preset's network, trained as the shipped one was, with any changes to its config."""
    train, validation = learning_features(preset)
    config = sized_for(InsertGNNConfig.from_preset(preset, **changes), train)
    if preset == "fast":
        return fit_network(config, train, validation, Schedule(seed=seed))[0]
    model = fine_tuned(moved("fast", config, preset), train)
    model.config.temperature = fit_temperature(slot_logits(model, validation), [row["labels"] for row in validation])
    return model


def moved(source: str, config: InsertGNNConfig, preset: str) -> InsertGNNForSentenceInsertion:
    """The shipped `source`, moved to `preset`'s language model on that preset's questions. No answer is used."""
    teacher = InsertGNNForSentenceInsertion.from_pretrained(source)
    config.state_penalty = teacher.config.state_penalty
    # Only the teacher's hidden states are needed, and no other run has `fast` read these questions.
    changes = {"order_model": None} if source == "fast" else {}
    teacher_rows = preset_features(source, learning_questions(preset)[0], **changes)
    return transferred(teacher, teacher_rows, config, learning_features(preset)[0])


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The expected calibration error of the first choices, over ten bins of equal width."""
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - is_right)
    return float(np.abs(gaps).sum() / len(confidence))


def is_expository(paragraph: str) -> bool:
    words = paragraph.split()
    return sum(word[0].isupper() for word in words) <= MAX_CAPITALISED_SHARE * len(words)


def _questions(corpus: str, split: str) -> list[Question]:
    return questions_from_prose(
        (source, paragraph)
        for source, text in documents(corpus, split)
        for paragraph in split_paragraphs(text)
        if len(paragraph.split()) <= MAX_PARAGRAPH_WORDS and is_expository(paragraph)
    )
