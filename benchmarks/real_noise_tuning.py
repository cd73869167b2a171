"""Fine-tuning through `hf-lld train` on real noise and on clean labels, beside `--method plain`."""

import json
import tempfile
from pathlib import Path

import torch

from benchmarks.support.data import TITLES, data_path
from benchmarks.support.runner import grid
from benchmarks.support.tables import spread, table, where
from hf_lld import load_dataset
from hf_lld.cli.main import main
from hf_lld.reproduce.summaries import mean_and_spread

FRESH_PROCESS = True
NOISY = ("agnews", "trec", "youtube", "mr-one-worker", "chemprot", "yoruba")
BOTH = {"seed": [1, 2, 3], "method": ["plain", "consensus"]}
PLANS = [*grid(dataset=NOISY, labels=["noisy"], **BOTH), *grid(dataset=["sst5", "trec"], labels=["clean"], **BOTH)]


def run(dataset, labels, seed, method):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if dataset == "sst5":
            for split, rows in load_dataset("sst1", phrases=False).items():
                rows.select_columns(["text", "label"]).to_csv(folder / f"{split}.csv")
            source, column = folder, "label"
        else:
            source, column = data_path(f"noisy/{dataset}"), "gold" if labels == "clean" else "label"
        flags = ["--test", source / "test.csv", "--label-column", column, "--method", method, "--seed", seed]
        if main([str(word) for word in ("train", source / "train.csv", "--output-dir", folder / "model", *flags)]):
            raise RuntimeError("Training failed.")
        metrics = json.loads((folder / "model" / "metrics.json").read_text())
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU"
    return {
        "accuracy": round(100 * metrics["test_accuracy"], 2),
        "flagged": metrics.get("flagged_rows"),
        "device": device,
    }


def _paired_gain(runs):
    plain = {run["seed"]: run["accuracy"] for run in where(runs, method="plain")}
    ours = [run for run in where(runs, method="consensus") if run["seed"] in plain]
    return mean_and_spread([run["accuracy"] - plain[run["seed"]] for run in ours], "+.1f")


def accuracy_table(runs):
    cells = {name.title(): spread("accuracy", method=name) for name in BOTH["method"]} | {"Paired gain": _paired_gain}
    return table(runs, {"Data": lambda run: TITLES[run["dataset"]], "Labels": "{labels}"}, cells)
