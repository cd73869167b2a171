"""What each part of the insertion model adds, and how the baselines do, on held-out prose."""

import dataclasses

from benchmarks.support.insertion import benchmark_questions
from benchmarks.support.runner import grid
from benchmarks.support.tables import mean, spread, table
from hf_lld.insertion.fitting import fit_network, sized_for
from hf_lld.insertion.registration import InsertGNNConfig, InsertionProcessor
from hf_lld.insertion.schedule import PAPER_SCHEDULE, Schedule
from hf_lld.insertion.scoring import log_loss, measure_accuracy, slot_logits
from hf_lld.reproduce.baselines.catalogue import make_baseline
from hf_lld.reproduce.runs import Run

NETWORKS = {
    "direct path, probabilities only": InsertGNNConfig(stages=[], state_size=0),
    "direct path": InsertGNNConfig(stages=[]),
    "direct path, global": InsertGNNConfig(stages=["global"]),
    "direct path, global, local": InsertGNNConfig(stages=["global", "local"]),
    "whole": InsertGNNConfig(),
    "whole, without hidden states": InsertGNNConfig(state_size=0),
    "whole, without the language model": InsertGNNConfig(language_model=None),
    "paper": InsertGNNConfig.from_preset("paper", encoder=InsertGNNConfig.encoder),
}
PLANS = [
    *grid(method=["language-model", "pav", "ssv", "msv"], seed=[0]),
    *grid(method=["topological", *list(NETWORKS)[:-1]], seed=[0, 1, 2]),
    {"method": "paper", "seed": PAPER_SCHEDULE.seed},
]


def run(method: str, seed: int) -> Run:
    train, validation, test = benchmark_questions().values()
    answers = [question.answer for question in test]
    if method not in NETWORKS:
        scores = make_baseline(method, seed=seed).fit(train, validation).scores(test)
        return {"accuracy": measure_accuracy(scores, answers)["accuracy"]}
    train, validation, test = map(InsertionProcessor(InsertGNNConfig()), (train, validation, test))
    schedule = dataclasses.replace(PAPER_SCHEDULE if method == "paper" else Schedule(), seed=seed)
    logits = slot_logits(fit_network(sized_for(NETWORKS[method], train), train, validation, schedule)[0], test)
    return {"accuracy": measure_accuracy(logits, answers)["accuracy"], "log_loss": log_loss(logits, answers)}


def ablation_table(runs: list[Run]) -> str:
    cells = {"Accuracy, %": spread("accuracy", scale=100), "Log loss": mean("log_loss", ".3f")}
    return table(runs, {"Method": "{method}"}, cells)
