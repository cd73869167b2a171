"""Ways to make `accurate` and `large`, on validation prose."""

import numpy as np

from benchmarks.support.insertion import learning_features, learning_questions, moved, quick_features
from benchmarks.support.insertion_transfer import fine_tuned
from benchmarks.support.runner import grid
from benchmarks.support.tables import mean, table
from hf_lld.insertion.jobs.scoring import fit_temperature, log_loss, slot_logits
from hf_lld.insertion.jobs.settings import Schedule
from hf_lld.insertion.jobs.training import fit_network, sized_for
from hf_lld.insertion.registration import InsertGNNConfig
from hf_lld.insertion.text.prose_questions import POINTS_BACK

# Each trial's preset, and its name in the table.
TRIALS = {
    "new": ("accurate", "360M: from scratch"),
    "moved": ("accurate", "Moved from `fast`"),
    "tuned": ("accurate", "Moved and fine-tuned: `accurate`"),
    "cued": ("accurate", 'The same, only on sentences with a cue, such as "however"'),
    "large-moved": ("large", "1.7B: moved from `fast`"),
    "large-from-accurate": ("large", "Moved from `accurate`"),
    "large-tuned": ("large", "Moved from `fast` and fine-tuned: `large`"),
}
PLANS = grid(trial=TRIALS)


def has_cue(question):
    return bool(POINTS_BACK.search(question.sentence))


def network(trial, preset):
    questions, rows = learning_questions(preset)[0], learning_features(preset)[0]
    config = sized_for(InsertGNNConfig.from_preset(preset), rows)
    if trial == "new":
        return fit_network(config, rows, [], Schedule())[0]
    start = moved("accurate" if trial.endswith("from-accurate") else "fast", config, preset)
    if trial == "cued":
        return fine_tuned(start, [row for row, question in zip(rows, questions, strict=True) if has_cue(question)])
    return fine_tuned(start, rows) if trial.endswith("tuned") else start


def run(trial):
    preset = TRIALS[trial][0]
    chosen = learning_questions(preset)[1]
    logits = slot_logits(network(trial, preset), quick_features(preset, chosen))
    answers = [question.answer for question in chosen]
    is_right = np.argmax(logits, axis=1) == answers
    return {
        "questions": len(chosen),
        "accuracy": is_right.mean(),
        "with_cue": is_right[list(map(has_cue, chosen))].mean(),
        "loss": log_loss(np.divide(logits, fit_temperature(logits, answers)), answers),
    }


def trials_table(runs):
    cells = {"Accuracy, %": mean("accuracy", scale=100), "Log loss": mean("loss", ".3f")}
    return table(runs, {"Network": lambda run: TRIALS[run["trial"]][1]}, cells)
