"""Fine-tuning in a `Trainer` script with a right validation set: the stock trainer, and one changed import."""

import tempfile

import numpy as np
import pandas as pd
import transformers
from datasets import Dataset

from benchmarks.support.data import TITLES, data_path
from benchmarks.support.rounding import ensure_bfloat16
from benchmarks.support.runner import grid
from benchmarks.support.tables import spread, table, where
from hf_lld import ConsensusTrainer
from hf_lld.audit.options import DEFAULT_ENCODER
from hf_lld.reproduce.summaries import mean_and_spread

# These are sizes that one core can train on in minutes.
MAX_TOKENS = 64
TRAINING_ROWS = 1_200
VALIDATION_ROWS = 300
TEST_ROWS = 1_000
# The stock trainer gets as many steps on the validation rows alone.
STEPS = 225
TRAINERS = {"stock": transformers.Trainer, "consensus": ConsensusTrainer, "alone": transformers.Trainer}
PLANS = [
    *grid(dataset=["trec", "senti4sd", "agnews", "mr-one-worker"], seed=[1, 2, 3], method=["stock", "consensus"]),
    *grid(dataset=["trec", "agnews", "mr-one-worker"], seed=[1, 2, 3], method=["alone"]),
]


def split_rows(dataset):
    """The training rows with their given labels, and validation and test rows with the right ones."""

    def read(name):
        return pd.read_csv(data_path(name), dtype=str, keep_default_na=False)

    if dataset == "senti4sd":
        # On its first 1,500 rows the audit proposes a pattern that is false.
        rows = read("clean/senti4sd.csv")
        return rows[:1_500], rows[1_500 : 1_500 + VALIDATION_ROWS], rows[-TEST_ROWS:]
    rows = read(f"noisy/{dataset}/train.csv").sample(frac=1, random_state=0)
    test = read(f"noisy/{dataset}/test.csv").sample(frac=1, random_state=0)[:TEST_ROWS]
    return rows[:TRAINING_ROWS], rows.assign(label=rows.gold)[-VALIDATION_ROWS:], test


def run(dataset, seed, method):
    ensure_bfloat16()
    parts = split_rows(dataset)
    names = sorted(set(pd.concat(parts).label))
    tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT_ENCODER)

    def tokenized(rows):
        tokens = tokenizer(list(rows.text), truncation=True, max_length=MAX_TOKENS)
        return Dataset.from_dict({"text": list(rows.text), "label": list(map(names.index, rows.label)), **tokens})

    train, validation, test = map(tokenized, parts)
    transformers.set_seed(seed)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(DEFAULT_ENCODER, num_labels=len(names))
    with tempfile.TemporaryDirectory() as folder:
        trainer = TRAINERS[method](
            model=model,
            args=_arguments(folder, seed, stops_early=method != "alone"),
            train_dataset=validation if method == "alone" else train,
            eval_dataset=validation,
            processing_class=tokenizer,
            compute_metrics=lambda result: {"accuracy": np.mean(result.predictions.argmax(axis=1) == result.label_ids)},
        )
        trainer.train()
        results = {"accuracy": round(100 * trainer.predict(test).metrics["test_accuracy"], 2)}
    if method == "consensus":
        results |= {
            "pattern": trainer.audit.summary["pattern"]["status"],
            "corrected": int(trainer.audit.flagged.sum()),
        }
    return results


def _arguments(folder, seed, stops_early):
    """The same for every method, but a model of the validation rows has nothing to stop by."""
    strategy = "steps" if stops_early else "no"
    return transformers.TrainingArguments(
        folder,
        seed=seed,
        max_steps=STEPS,
        per_device_train_batch_size=16,
        per_device_eval_batch_size=64,
        learning_rate=5e-5,
        warmup_steps=0.1,
        weight_decay=0.01,
        eval_strategy=strategy,
        save_strategy=strategy,
        eval_steps=STEPS // 5,
        save_steps=STEPS // 5,
        save_only_model=True,
        load_best_model_at_end=stops_early,
        metric_for_best_model="accuracy",
        bf16=True,
        use_cpu=True,
        disable_tqdm=True,
    )


def _paired_gain(runs):
    stock = {run["seed"]: run["accuracy"] for run in where(runs, method="stock")}
    ours = [run for run in where(runs, method="consensus") if run["seed"] in stock]
    return mean_and_spread([run["accuracy"] - stock[run["seed"]] for run in ours], "+.1f")


def accuracy_table(runs):
    cells = {
        "`Trainer`": spread("accuracy", method="stock"),
        "`ConsensusTrainer`": spread("accuracy", method="consensus"),
        "Paired gain": _paired_gain,
        "The pattern": lambda some: ", ".join(sorted({run["pattern"] for run in where(some, method="consensus")})),
        "`Trainer` on the validation rows alone": spread("accuracy", method="alone"),
    }
    return table(runs, {"Data": lambda run: TITLES.get(run["dataset"], f"`{run['dataset']}`")}, cells)
