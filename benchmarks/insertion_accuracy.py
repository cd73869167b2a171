"""The accuracy of the shipped insertion models on held-out prose and on TOEFL, in bfloat16 and in float32."""

import numpy as np
from scipy.special import softmax

from benchmarks.support.insertion import calibration_error, held_out_questions, toefl_questions
from benchmarks.support.rounding import use_precision
from benchmarks.support.runner import grid
from benchmarks.support.tables import single, table
from hf_lld.insertion.jobs.scoring import slot_logits
from hf_lld.insertion.jobs.training import evaluate_network
from hf_lld.insertion.registration import InsertGNNConfig, InsertGNNForSentenceInsertion, InsertionProcessor
from hf_lld.reproduce.runs import Run

QUESTIONS = {"Held-out prose": held_out_questions, "TOEFL": toefl_questions}
PLANS = grid(model=["fast", "accurate", "large"], name=QUESTIONS, precision=["bfloat16", "float32"])
FRESH_PROCESS = True


def run(model: str, name: str, precision: str) -> Run:
    use_precision(precision)
    network = InsertGNNForSentenceInsertion.from_pretrained(model)
    # The cache would answer a run in bfloat16 with the readings of a run in float32.
    rows = InsertionProcessor(InsertGNNConfig.from_preset(model), cache=False)(QUESTIONS[name]())
    probabilities = softmax(np.stack(slot_logits(network, rows)).astype(float), axis=1)
    confidence = probabilities.max(axis=1)
    is_right = probabilities.argmax(axis=1) == [row["labels"] for row in rows]
    return {**evaluate_network(network, rows, name), "calibration_error": calibration_error(confidence, is_right)}


def accuracy_table(runs: list[Run]) -> str:
    cells = {
        "Accuracy, with its 95% interval": single(
            "{accuracy:.1%} ({interval[0]:.1%} to {interval[1]:.1%})", precision="float32"
        ),
        "Its language model alone": single("{language_model_alone:.1%}", precision="float32"),
        "Calibration error": single("{calibration_error:.2f}", precision="float32"),
        "Accuracy in bfloat16": single("{accuracy:.1%}", precision="bfloat16"),
    }
    return table(runs, {"Model": "`{model}`", "Questions": "{name}, {questions:,}"}, cells)
