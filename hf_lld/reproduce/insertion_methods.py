"""Every insertion method as one function: from training questions to scorers."""

import copy
import dataclasses
from collections.abc import Sequence
from functools import partial

from transformers import PreTrainedModel, TrainerCallback

from hf_lld.insertion.jobs.answering import load_model
from hf_lld.insertion.jobs.scoring import measure_accuracy, plain_scores, slot_logits
from hf_lld.insertion.jobs.settings import PAPER_SCHEDULE, Schedule
from hf_lld.insertion.jobs.training import fit_network, sized_for
from hf_lld.insertion.readers.processing import Features
from hf_lld.insertion.registration import InsertGNNConfig, InsertionProcessor
from hf_lld.insertion.text.questions import Question
from hf_lld.reproduce.grids import GRAPHS, HEADS
from hf_lld.reproduce.insertion_baselines import Scorer, coherence_scores, fit_mlp

# Roughly how many times a frozen model reads a passage's words for one question.
LANGUAGE_MODEL_READINGS = 2
# The paper gives no batch size. At its learning rate, a small one lets the few TOEFL questions move the weights.
TWO_WAY_BATCH_SIZE = 8
# `evidence` is of format 1, whose graph reads the vectors themselves and would overfit at the usual rate.
EVIDENCE_SCHEDULE = Schedule(learning_rate=0.001)
HEAD_READINGS = {"p": 1, "a": 4}

COHERENCE_METHODS = ("pav", "ssv", "msv")
BACKBONES = {
    "bert": "google-bert/bert-base-uncased",
    "distilbert": "distilbert/distilbert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
}


def fit_method(
    method: str, train: Sequence[Question], validation: Sequence[Question], seed: int, encoder: str, model: str
) -> dict[str, Scorer]:
    """The scorer at the `"last"` epoch and, if there are `validation` questions, the one `"stopped"` by them."""
    if method.startswith("shipped-"):
        return {"last": _scorer(load_model(method.removeprefix("shipped-")))}
    if method in GRAPHS:
        return _fit_graph(method, train, validation, seed, encoder, model)
    if method in COHERENCE_METHODS:
        return {"last": partial(coherence_scores, method, encoder)}
    if method == "language-model":
        processor = InsertionProcessor(InsertGNNConfig(language_model=model, format_version=1))
        return {"last": lambda questions: list(map(plain_scores, processor.read(questions)))}
    backbone, _, kind = method.rpartition("-")
    return fit_mlp(kind, BACKBONES.get(backbone, encoder), train, validation, seed)


def frozen_readings(method: str, encoder: str | None, model: str | None) -> list[tuple[str, str, int]]:
    """Each frozen model that a method needs, its kind of feature, and how many times it reads a passage."""
    if method in HEADS:
        backbone, _, head = method.partition("-")
        return [(BACKBONES[backbone], head, HEAD_READINGS[head])]
    if method.startswith("shipped-"):
        config = InsertGNNConfig.from_preset(method.removeprefix("shipped-"))
        encoder = config.encoder
        model = config.language_model
    readings = [(encoder, "vectors", 1), (model, "evidence", LANGUAGE_MODEL_READINGS)]
    return [(name, kind, count) for name, kind, count in readings if name]


def _fit_graph(
    method: str, train: Sequence[Question], validation: Sequence[Question], seed: int, encoder: str, model: str
) -> dict[str, Scorer]:
    preset, schedule = ("fast", EVIDENCE_SCHEDULE) if method == "evidence" else ("paper", PAPER_SCHEDULE)
    config = InsertGNNConfig.from_preset(preset, encoder=encoder, language_model=model, format_version=1)
    if method == "insertgnn-two-way":
        config.bidirectional = True
        schedule = dataclasses.replace(schedule, batch_size=TWO_WAY_BATCH_SIZE)
    processor = InsertionProcessor(config)
    rows = processor(train)
    best = _BestEpoch(processor(validation))
    network, _ = fit_network(sized_for(config, rows), rows, [], dataclasses.replace(schedule, seed=seed), [best])
    return {"last": _scorer(network), **({"stopped": _scorer(best.network)} if validation else {})}


def _scorer(network: PreTrainedModel) -> Scorer:
    return lambda questions: slot_logits(network, InsertionProcessor(network.config)(questions))


class _BestEpoch(TrainerCallback):
    def __init__(self, validation: Sequence[Features]) -> None:
        self.validation = validation
        self.accuracy = -1.0
        self.network: PreTrainedModel = None

    def on_epoch_end(self, *progress: object, model: PreTrainedModel, **kwargs: object) -> None:
        if self.validation:
            answers = [row["labels"] for row in self.validation]
            accuracy = measure_accuracy(slot_logits(model, self.validation), answers)["accuracy"]
            if accuracy > self.accuracy:
                self.accuracy = accuracy
                self.network = copy.deepcopy(model)
