"""Fine-tuning through `hf-lld train` on real noise and on clean labels, beside `--method plain`."""

import json
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.support.data import TITLES, data_path
from benchmarks.support.runner import grid
from benchmarks.support.tables import spread, table, where
from hf_lld import load_dataset
from hf_lld.cli.main import main
from hf_lld.reproduce.summaries import mean_and_spread

# Models and sizes that one core can train on in an hour. The audit has its default encoder.
MINILM, TINY = "sentence-transformers/all-MiniLM-L6-v2", "google/bert_uncased_L-2_H-128_A-2"
MAX_TOKENS, MAX_ROWS = 64, {"train": 4_000, "test": 2_000}
MINILM_EPOCHS = {"trec": 2, "youtube": 2, "agnews": 1, "mr-one-worker": 1}
# The rate of the pair task. The default one is meant for larger models.
TINY_RATE = 3e-4
METHODS, TINY_SEEDS = ["plain", "consensus"], [1, 2, 3, 4, 5]
PLANS = [
    *grid(model=[MINILM], dataset=MINILM_EPOCHS, labels=["noisy"], seed=[1, 2], method=METHODS),
    *grid(
        model=[TINY], dataset=[*MINILM_EPOCHS, "chemprot", "yoruba"], labels=["noisy"], seed=TINY_SEEDS, method=METHODS
    ),
    *grid(model=[TINY], dataset=["trec", "sst5"], labels=["clean"], seed=TINY_SEEDS, method=METHODS),
]


def rows_of(dataset, split):
    if dataset == "sst5":
        rows = load_dataset("sst1", phrases=False)[split].to_pandas()
        return rows.assign(gold=rows["label"])
    return pd.read_csv(data_path(f"noisy/{dataset}/{split}.csv"), keep_default_na=False)


def run(model, dataset, labels, seed, method):
    recipe = ["--learning-rate", TINY_RATE] if model == TINY else ["--epochs", MINILM_EPOCHS[dataset]]
    with tempfile.TemporaryDirectory() as name:
        folder, column = Path(name), "gold" if labels == "clean" else "label"
        for split, most in MAX_ROWS.items():
            rows = rows_of(dataset, split).sample(frac=1, random_state=0)[:most]
            rows[["text", column]].to_csv(folder / f"{split}.csv", header=["text", "label"], index=False)
        flags = ["--model", model, *recipe, "--max-length", MAX_TOKENS, "--method", method]
        command = ["train", folder / "train.csv", "--output-dir", folder / "model", "--seed", seed, *flags]
        if main(list(map(str, [*command, "--test", folder / "test.csv"]))):
            raise RuntimeError("Training failed.")
        metrics = json.loads((folder / "model" / "metrics.json").read_text())
    return {"accuracy": round(100 * metrics["test_accuracy"], 2), "flagged": metrics.get("flagged_rows")}


def _paired_gain(runs):
    plain = {run["seed"]: run["accuracy"] for run in where(runs, method="plain")}
    ours = [run for run in where(runs, method="consensus") if run["seed"] in plain]
    return mean_and_spread([run["accuracy"] - plain[run["seed"]] for run in ours], "+.1f")


def accuracy_table(runs):
    cells = {name.title(): spread("accuracy", method=name) for name in METHODS} | {"Paired gain": _paired_gain}
    labels = {
        "Model": lambda run: "BERT-tiny" if run["model"] == TINY else "MiniLM-L6",
        "Data": lambda run: TITLES[run["dataset"]],
        "Labels": "{labels}",
    }
    return table(runs, labels, cells)
