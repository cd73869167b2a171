"""Choose LLDTrainer's default reading of eq. 5 on validation rows. No test split is scored.

Every reading runs as it would after a changed import: no stated noise rate, so β is 0.05. lld_checks.py has TextCNN.
"""

import itertools
import logging
import statistics
from pathlib import Path

from hf_lld.corpora.loading import load_dataset
from hf_lld.reproduce.noisy_labels import run_method, trial_from
from hf_lld.reproduce.runs import read_runs, run_missing

RESULTS = Path(__file__).parent / "results" / "lld_default.jsonl"
CORPORA = {"cr": {}, "subj": {}, "sst1": {"phrases": False}}
MODELS = {"google/bert_uncased_L-2_H-128_A-2": {"epochs": 3, "learning_rate": 3e-4}}
METHODS = ("plain", "lld-printed", "lld", "lld-zeroed")
NOISE_RATES = (0.0, 0.3)
SEEDS = (0, 1)
TRAINING_ROWS = 2_000


def run(dataset, model, method, noise_rate, seed):
    corpus = load_dataset(dataset, noise_rate, seed, **CORPORA[dataset])
    corpus["train"] = corpus["train"].shuffle(seed).select(range(TRAINING_ROWS))
    return run_method(trial_from(corpus, score_on="validation"), method, model=model, seed=seed, **MODELS[model])


def print_table():
    accuracy = {
        (run["model"], run["noise_rate"], run["method"], run["dataset"], run["seed"]): run["accuracy"]
        for run in read_runs(RESULTS)
    }
    print("| Model | Flipped | Plain | " + " | ".join(METHODS[1:]) + " |")
    for model, rate in itertools.product(MODELS, NOISE_RATES):
        cells = [cell for cell in itertools.product(CORPORA, SEEDS) if (model, rate, METHODS[-1], *cell) in accuracy]
        scores = {method: [accuracy[model, rate, method, *cell] for cell in cells] for method in METHODS}
        line = [model, f"{rate:.0%}", f"{statistics.mean(scores['plain']):.1f}"]
        for method in METHODS[1:]:
            gains = [ours - plain for ours, plain in zip(scores[method], scores["plain"], strict=True)]
            line.append(f"{statistics.mean(gains):+.1f} ± {statistics.stdev(gains):.1f} (worst {min(gains):+.1f})")
        print("| " + " | ".join(line) + " |")


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hf_lld").setLevel(logging.INFO)
    fields = ("seed", "dataset", "model", "noise_rate", "method")
    grid = itertools.product(SEEDS, CORPORA, MODELS, NOISE_RATES, METHODS)
    run_missing(RESULTS, (dict(zip(fields, values, strict=True)) for values in grid), run)
    print_table()
