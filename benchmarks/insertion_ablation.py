"""What each part of the default insertion model adds, and how the baselines do, on held-out prose."""

from benchmarks.support.insertion import held_out_questions, preset_features, trained
from benchmarks.support.runner import grid
from benchmarks.support.tables import mean, spread, table
from hf_lld.insertion.jobs.scoring import log_loss, measure_accuracy, slot_logits
from hf_lld.insertion.registration import InsertGNNConfig
from hf_lld.reproduce.insertion_baselines import coherence_scores
from hf_lld.reproduce.runs import Run

BASELINES = {"Coherence graph: PAV": "pav", "Coherence graph: SSV": "ssv", "Coherence graph: MSV": "msv"}
# Changes to the default config.
NETWORKS: dict[str, dict[str, object]] = {
    "The graph alone, on the sentence vectors themselves": {"language_model": None, "format_version": 1},
    "The graph alone, on comparisons": {"language_model": None},
    "The direct path, on the language model's probabilities": {"stages": (), "state_size": 0, "order_model": None},
    "+ its hidden states": {"stages": (), "order_model": None},
    "+ the order model": {"stages": ()},
    "+ the graph: the whole network": {},
}
PLANS = [*grid(method=BASELINES, seed=[0]), *grid(method=NETWORKS, seed=[0, 1, 2])]


def run(method: str, seed: int) -> Run:
    questions = held_out_questions()
    answers = [question.answer for question in questions]
    if method in BASELINES:
        scores = coherence_scores(BASELINES[method], InsertGNNConfig.encoder, questions)
        return {"accuracy": measure_accuracy(scores, answers)["accuracy"]}
    rows = preset_features("fast", questions)
    logits = slot_logits(trained("fast", seed, **NETWORKS[method]), rows)
    return {"accuracy": measure_accuracy(logits, answers)["accuracy"], "log_loss": log_loss(logits, answers)}


def ablation_table(runs: list[Run]) -> str:
    cells = {"Accuracy, %": spread("accuracy", scale=100), "Log loss": mean("log_loss", ".3f")}
    return table(runs, {"": "{method}"}, cells)
