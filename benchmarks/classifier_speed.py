"""`train` and `predict` with the default model, beside the stock `Trainer` and `pipeline`, and in float32.

Each program runs in a process of its own, so its CPU time includes start-up. Ours also includes the audit, with an
empty cache, and the checks of the validation rows. All train for one epoch in place of their default three.
"""

import os
import tempfile
from itertools import combinations
from pathlib import Path

import pandas as pd

from benchmarks.support.data import data_path
from benchmarks.support.measuring import hardware, program_cost
from benchmarks.support.runner import FOLDER, grid
from benchmarks.support.tables import markdown, processor, where
from hf_lld.audit.options import DEFAULT_ENCODER
from hf_lld.precision import SWITCH, cpu_has_bfloat16
from hf_lld.reproduce.runs import Run
from hf_lld.reproduce.summaries import mean_and_spread

TRAINING_ROWS = {"speed": 5_000, "accuracy": 2_000}
TEST_ROWS = 2_000
PLANS = [*grid(measure=["speed"], hardware=[hardware()]), *grid(measure=["accuracy"], seed=[1, 2, 3])]

STOCK_TRAINER = f"""
import sys
from datasets import Dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

rows = Dataset.from_csv("train.csv", cache_dir="datasets").class_encode_column("label")
tokenizer = AutoTokenizer.from_pretrained("{DEFAULT_ENCODER}")
model = AutoModelForSequenceClassification.from_pretrained("{DEFAULT_ENCODER}", num_labels=4)
rows = rows.map(lambda batch: tokenizer(batch["text"], truncation=True), batched=True)
args = TrainingArguments("stock", num_train_epochs=1, use_cpu=True, bf16=sys.argv[1] == "bfloat16")
Trainer(model, args, train_dataset=rows, processing_class=tokenizer).train()
"""
STOCK_PIPELINE = """
import sys
import pandas
from transformers import pipeline

rows = pandas.read_csv("train.csv")
classify = pipeline("text-classification", "model", device="cpu", dtype=sys.argv[1])
rows.join(pandas.DataFrame(classify(list(rows.text))), rsuffix="_predicted").to_csv("stock.csv")
"""


def run(measure: str, seed: int = 0) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        for split, rows in (("train", TRAINING_ROWS[measure]), ("test", TEST_ROWS)):
            table = pd.read_csv(data_path(f"noisy/agnews/{split}.csv")).sample(rows, random_state=0)
            table[["text", "label"]].to_csv(Path(folder, f"{split}.csv"), index=False)
        return speed(folder) if measure == "speed" else accuracy(folder, seed)


def speed(folder: str) -> Run:
    def seconds(*arguments: str) -> float:
        return program_cost(arguments, folder)["seconds"]

    train = {"ours": seconds("-m", "hf_lld", "train", "train.csv", "--epochs", "1", "--output-dir", "model")}
    predict = {"ours": seconds("-m", "hf_lld", "predict", "model", "train.csv", "--output", "ours.csv")}
    for dtype in ("float32", "bfloat16") if cpu_has_bfloat16() else ("float32",):
        predict[dtype] = seconds("-c", STOCK_PIPELINE, dtype)
        train[dtype] = seconds("-c", STOCK_TRAINER, dtype)
    return {"train": train, "predict": predict}


def command(words: str, folder: str, *, in_float32: bool) -> None:
    environment = {**os.environ, SWITCH: str(int(in_float32)), "PYTHONPATH": str(FOLDER.parent)}
    program = "hf_lld" if in_float32 else "benchmarks.support.rounding"
    program_cost(["-m", program, *words.split()], folder, environment)


def accuracy(folder: str, seed: int) -> Run:
    def predicted(model: str, *, in_float32: bool) -> pd.Series:
        command(f"predict {model} test.csv --output predicted.csv", folder, in_float32=in_float32)
        return pd.read_csv(Path(folder, "predicted.csv")).predicted_label

    train = f"train train.csv --epochs 1 --seed {seed} --output-dir"
    command(f"{train} rounded", folder, in_float32=False)
    command(f"{train} exact", folder, in_float32=True)
    truth = pd.read_csv(Path(folder, "test.csv")).label
    rounded = predicted("rounded", in_float32=False)
    exact = predicted("exact", in_float32=True)
    return {
        "accuracy": (rounded == truth).mean(),
        "exact_accuracy": (exact == truth).mean(),
        "changed_by_prediction": (predicted("exact", in_float32=False) != exact).mean(),
        "changed_by_both": (rounded != exact).mean(),
        "exact_predictions": "".join(map(str, pd.factorize(exact, sort=True)[0])),
    }


def speed_table(runs: list[Run]) -> str:
    rows = []
    for run in where(runs, measure="speed"):
        for name, stock in (("train", "Trainer"), ("predict", "pipeline")):
            seconds = dict(run[name])
            ours = seconds.pop("ours")
            for dtype, theirs in seconds.items():
                times = [f"{ours:.0f} s", f"{theirs:.0f} s", f"{theirs / ours:.1f}"]
                rows.append([processor(run), f"`{name}`, beside `{stock}` in {dtype}", *times])
    return markdown(["Processor", "Job", "Ours", "Stock", "Times as fast"], rows)


def accuracy_table(runs: list[Run]) -> str:
    runs = where(runs, measure="accuracy")
    shares = {
        "Test accuracy in float32": [run["exact_accuracy"] for run in runs],
        "Test accuracy in bfloat16": [run["accuracy"] for run in runs],
        "Predictions that change when one model predicts in bfloat16": [run["changed_by_prediction"] for run in runs],
        "When it is also trained in bfloat16": [run["changed_by_both"] for run in runs],
        "When it is trained in float32 with another seed": [
            differing_share(one["exact_predictions"], other["exact_predictions"])
            for one, other in combinations(runs, 2)
        ],
    }
    rows = [[name, mean_and_spread([100 * share for share in some], ".2f")] for name, some in shares.items()]
    return markdown(["", "%"], rows)


def differing_share(first: str, second: str) -> float:
    """Compare two models' predictions, which are recorded as a digit for each row."""
    return len([one for one, other in zip(first, second, strict=True) if one != other]) / len(first)
