"""Look for a fault of ours behind InsertGNN's low accuracy. Only arXiv questions are used, never TOEFL's.

Run: python benchmarks/insertgnn_checks.py ABSTRACTS
"""

import argparse
import dataclasses
import logging
from functools import cache, partial
from pathlib import Path

import numpy as np
from transformers import TrainerCallback

from hf_lld import InsertGNNConfig, InsertionProcessor, load_dataset
from hf_lld.insertion.fitting import fit_network, sized_for
from hf_lld.insertion.questions import question_from_record
from hf_lld.insertion.schedule import PAPER_SCHEDULE
from hf_lld.insertion.scoring import measure_accuracy, slot_logits
from hf_lld.reproduce.runs import read_runs, run_missing
from hf_lld.reproduce.summaries import column, grouped, markdown_table

RESULTS = Path(__file__).parent / "results" / "insertgnn_checks.jsonl"
SEEDS = (1, 2, 3)
TRAINING_QUESTIONS = 1_000
SCORED_QUESTIONS = 300
EPOCHS = 20
# The sizes of the scored part in the paper's table 4.
PEEKED_SIZES = (7, 78)
EASED = {"bidirectional": True, "dropout": 0.1, "attention_dropout": 0.0, "hidden_size": 16, "slot_loss": "softmax"}
# Our encoder's vectors have length 1. An encoder that does not normalise has components nearer to 1.
LENGTH = 16
# Changes to the paper's config, the learning rate, the vectors' length, and whether the answer is planted in them.
VARIANTS = {
    "paper": ({}, PAPER_SCHEDULE.learning_rate, 1, False),
    "long vectors": ({}, PAPER_SCHEDULE.learning_rate, LENGTH, False),
    "eased": (EASED, 0.003, 1, False),
    "planted": ({}, PAPER_SCHEDULE.learning_rate, 1, True),
}


@cache
def features(abstracts):
    corpus = load_dataset("arxiv", source=abstracts, questions_per_abstract=1)
    held_out = [*corpus["validation"], *corpus["train"].skip(TRAINING_QUESTIONS)][:SCORED_QUESTIONS]
    processor = InsertionProcessor(InsertGNNConfig(language_model=None))
    splits = (corpus["train"].take(TRAINING_QUESTIONS), held_out)
    return [processor([question_from_record(record) for record in records]) for records in splits]


def altered(row, length, is_planted):
    """Planting marks the part before the right slot, which a correctly wired network must then find."""
    parts, sentence = (length * np.array(row[name]) for name in ("part_embeddings", "sentence_embedding"))
    parts[row["labels"]] += is_planted * length * parts.shape[1] ** -0.5
    return {**row, "part_embeddings": parts, "sentence_embedding": sentence}


def accuracy(logits, rows):
    return round(100 * measure_accuracy(logits, [row["labels"] for row in rows])["accuracy"], 2)


class EpochLogits(TrainerCallback):
    def __init__(self, rows):
        self.rows, self.logits = rows, []

    def on_epoch_end(self, args, state, control, model, **kwargs):
        self.logits.append(slot_logits(model, self.rows))

    def best_epoch_accuracy(self, size):
        """The mean, over disjoint sets of `size` questions, of the accuracy at the epoch that is best on that set."""
        sets = [slice(start, start + size) for start in range(0, len(self.rows) - size + 1, size)]
        return round(np.mean([max(accuracy(epoch[one], self.rows[one]) for epoch in self.logits) for one in sets]), 2)


def run(abstracts, seed, variant):
    changes, learning_rate, *alteration = VARIANTS[variant]
    train, scored = ([altered(row, *alteration) for row in rows] for rows in features(abstracts))
    config = InsertGNNConfig.from_preset("paper", encoder=InsertGNNConfig.encoder, **changes)
    schedule = dataclasses.replace(PAPER_SCHEDULE, epochs=EPOCHS, learning_rate=learning_rate, seed=seed)
    epochs = EpochLogits(scored)
    network, _ = fit_network(sized_for(config, train), train, [], schedule, [epochs])
    return {
        "training": accuracy(slot_logits(network, train), train),
        "held_out": accuracy(epochs.logits[-1], scored),
        **{f"best_epoch_of_{size}": epochs.best_epoch_accuracy(size) for size in PEEKED_SIZES},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("abstracts")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hf_lld").setLevel(logging.INFO)
    plans = [{"seed": seed, "variant": variant} for seed in SEEDS for variant in VARIANTS]
    run_missing(RESULTS, plans, partial(run, parser.parse_args().abstracts))
    fields = ["training", "held_out", *(f"best_epoch_of_{size}" for size in PEEKED_SIZES)]
    cells = grouped(read_runs(RESULTS), "variant")
    print(
        markdown_table(["", *fields], [[*key, *(column(runs, name) for name in fields)] for key, runs in cells.items()])
    )
