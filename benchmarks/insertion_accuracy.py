"""The accuracy of the insertion presets on held-out prose and on TOEFL. Seed 0 is the shipped model."""

import numpy as np
from scipy.special import softmax

from benchmarks.support.insertion import (
    calibration_error,
    held_out_questions,
    preset_features,
    toefl_questions,
    trained,
)
from benchmarks.support.runner import grid
from benchmarks.support.tables import mean, single, spread, table
from hf_lld.insertion.jobs.scoring import slot_logits
from hf_lld.insertion.jobs.training import evaluate_network
from hf_lld.reproduce.runs import Run

QUESTIONS = {"Held-out prose": held_out_questions, "TOEFL": toefl_questions}
PLANS = [
    *grid(model=["fast"], name=QUESTIONS, seed=[0, 1, 2]),
    # They descend from the shipped `fast`, and their own training draws no random numbers.
    *grid(model=["accurate", "large"], name=QUESTIONS, seed=[0]),
]


def run(model: str, name: str, seed: int) -> Run:
    network = trained(model, seed)
    rows = preset_features(model, QUESTIONS[name]())
    probabilities = softmax(np.stack(slot_logits(network, rows)).astype(float), axis=1)
    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == [row["labels"] for row in rows]
    return {**evaluate_network(network, rows, name), "calibration_error": calibration_error(confidence, is_right)}


def accuracy_table(runs: list[Run]) -> str:
    cells = {
        "Accuracy, %": spread("accuracy", scale=100),
        "The shipped seed, with its 95% interval": single(
            "{accuracy:.1%} ({interval[0]:.1%} to {interval[1]:.1%})", seed=0
        ),
        "Its language model alone, %": mean("language_model_alone", scale=100),
        "Calibration error": mean("calibration_error", ".2f"),
    }
    return table(runs, {"Model": "`{model}`", "Questions": "{name}, {questions:,}"}, cells)
