"""Look for a fault of ours behind LLD's missing gain, on validation rows. No test split is scored.

TextCNN trains on 40% flipped labels under each choice that the paper leaves open. Two controls are told which texts
truly share a class, to show what the pair term can do with a perfect similarity.

Run: python benchmarks/lld_checks.py WORD_VECTORS, with the file that word_vectors.py writes.
"""

import argparse
import itertools
import logging
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from hf_lld import LLDTrainer, load_dataset
from hf_lld.guidance import TextSimilarity, threshold_for_noise_rate
from hf_lld.reproduce.noisy_labels import METHODS, Method, run_method, trial_from
from hf_lld.reproduce.runs import read_runs, run_missing
from hf_lld.reproduce.summaries import column, grouped, markdown_table, mean_and_spread
from hf_lld.textcnn.tokenization import build_word_tokenizer

RESULTS = Path(__file__).parent / "results" / "lld_checks.jsonl"
CORPORA = ("cr", "subj")
SEEDS = (1, 2, 3)
NOISE_RATE = 0.4
TRAINING_ROWS = 3_000
EPOCHS = 5
VARIANTS = {
    "plain": ("plain", {}),
    "default": ("lld", {}),
    "zeroed": ("lld-zeroed", {}),
    "weight 4, β 0.05": ("lld", {"guidance_weight": 4, "guidance_threshold": 0.05}),
    "negative weights, no Zipf filter, window 5": (
        "lld",
        {"guidance_negative_weights": True, "guidance_zipf_filter": False, "guidance_window": 5},
    ),
    "control": ("control", {}),
    "control, zeroed": ("control", {"guidance_reading": "zeroed"}),
}


def control_trainer(true_labels):
    class ControlTrainer(LLDTrainer):
        def _fit(self, rows):
            super()._fit(rows)
            class_of = {tuple(ids): label for ids, label in zip(rows.token_ids, true_labels, strict=True)}

            def same_class(batch):
                classes = np.array([class_of[tuple(ids)] for ids in batch])
                return (classes[:, None] == classes).astype(np.float32)

            self._similarity = same_class

    return ControlTrainer


def similarity_quality(train):
    """Among 1,000 training rows: the share of pairs above β, and the similarity's AUC as a test for one true class."""
    token_ids = build_word_tokenizer(train["text"][:])(train["text"][:])["input_ids"]
    truth, pairs = np.array(train["clean_label"][:1000]), np.triu_indices(1000, k=1)
    similarity = TextSimilarity(token_ids, train["label"][:])(token_ids[:1000])[pairs]
    return {
        "share_above_threshold": round(float(np.mean(similarity > threshold_for_noise_rate(NOISE_RATE))), 4),
        "same_class_auc": round(float(roc_auc_score((truth[:, None] == truth)[pairs], similarity)), 4),
    }


def run(word_vectors, seed, dataset, variant):
    corpus = load_dataset(dataset, NOISE_RATE, seed, fold=seed)
    corpus["train"] = corpus["train"].shuffle(seed).select(range(TRAINING_ROWS))
    METHODS["control"] = Method("lld", trainer=control_trainer(corpus["train"]["clean_label"][:]))
    method, settings = VARIANTS[variant]
    settings = settings if method == "plain" else {"noise_rate": NOISE_RATE, **settings}
    recipe = {"model": "textcnn", "word_vectors": word_vectors, "epochs": EPOCHS, "seed": seed}
    results = run_method(trial_from(corpus, score_on="validation"), method, settings, **recipe)
    return results | (similarity_quality(corpus["train"]) if variant == "default" else {})


def print_tables():
    cells, rows = grouped(sorted(read_runs(RESULTS), key=lambda one: one["seed"]), "variant", "dataset"), []
    columns = list(itertools.product(CORPORA, ("accuracy", "last_accuracy")))
    for variant in list(VARIANTS)[1:]:
        gains = [
            [ours[score] - plain[score] for ours, plain in zip(cells[variant, name], cells["plain", name], strict=True)]
            for name, score in columns
        ]
        rows.append([variant, *(mean_and_spread(some, "+.1f") for some in gains)])
    rows.append(["plain accuracy", *(column(cells["plain", name], score) for name, score in columns)])
    print(markdown_table(["Gain over plain", *map(", ".join, columns)], rows))
    for name, field in itertools.product(CORPORA, ("share_above_threshold", "same_class_auc")):
        print(name, field, mean_and_spread([one[field] for one in cells["default", name]], ".3f"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word_vectors")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hf_lld").setLevel(logging.INFO)
    plans = [
        {"seed": seed, "dataset": dataset, "variant": variant}
        for seed, dataset, variant in itertools.product(SEEDS, CORPORA, VARIANTS)
    ]
    run_missing(RESULTS, plans, partial(run, parser.parse_args().word_vectors))
    print_tables()
