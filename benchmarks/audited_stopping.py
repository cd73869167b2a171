"""Choosing a checkpoint with noisy validation labels: by the score on them as given, or on the audited ones."""

import tempfile

import numpy as np
import pandas as pd
import transformers
from datasets import Dataset

from benchmarks.support.data import data_path
from benchmarks.support.runner import grid
from benchmarks.support.tables import markdown
from hf_lld import ConsensusTrainer, audit_labels
from hf_lld.audit.options import DEFAULT_ENCODER
from hf_lld.reproduce.summaries import mean_and_spread

# These are the sizes of `real_noise_tuning`, which one core can train on in minutes.
MAX_TOKENS = 64
TRAINING_ROWS = 1_200
VALIDATION_ROWS = 300
STEPS = 225
STEPS_BETWEEN_CHECKS = 15
REVIEWS = 30
PLANS = grid(dataset=["trec"], seed=[1, 2, 3])


def run(dataset, seed):
    """Train once, and record each score at every check. The seed also draws the training and the validation rows."""
    rows, test = (
        pd.read_csv(data_path(f"noisy/{dataset}/{name}.csv"), dtype=str, keep_default_na=False)
        for name in ("train", "test")
    )
    names = sorted(set(rows.gold))
    rows = rows.sample(frac=1, random_state=seed)
    train = rows[:TRAINING_ROWS]
    validation = rows[-VALIDATION_ROWS:]
    tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT_ENCODER)

    def tokenized(texts, labels):
        tokens = tokenizer(list(texts), truncation=True, max_length=MAX_TOKENS)
        return Dataset.from_dict({"text": list(texts), "label": list(map(names.index, labels)), **tokens})

    # The data's right labels stand in for a reviewer, who goes down the queue from its top.
    queue = audit_labels(list(train.text), list(map(names.index, train.label))).queue()
    reviewed = {row: names.index(train.gold.iloc[row]) for row in queue["row"][:REVIEWS]}

    transformers.set_seed(seed)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(DEFAULT_ENCODER, num_labels=len(names))
    with tempfile.TemporaryDirectory() as folder:
        trainer = ConsensusTrainer(
            model=model,
            args=_arguments(folder, seed),
            train_dataset=tokenized(train.text, train.label),
            # A set that is named for tests is only scored: it is not audited, and checks no pattern.
            eval_dataset={"dev": tokenized(validation.text, validation.label), "test": tokenized(test.text, test.gold)},
            processing_class=tokenizer,
            compute_metrics=lambda result: {"accuracy": np.mean(result.predictions.argmax(axis=1) == result.label_ids)},
            reviewed=reviewed,
        )
        trainer.train()
        on_right_labels = trainer.predict(tokenized(validation.text, validation.gold)).metrics["test_accuracy"]

    def at_each_check(name):
        return [round(100 * log[name], 2) for log in trainer.state.log_history if name in log]

    return {
        "given": at_each_check("eval_dev_accuracy"),
        "audited": at_each_check("eval_dev_audited_accuracy"),
        "test": at_each_check("eval_test_accuracy"),
        "last_on_right_labels": round(100 * on_right_labels, 2),
        "pattern": trainer.audit.summary["pattern"]["status"],
        "corrected": int(trainer.audit.flagged.sum()),
    }


def _arguments(folder, seed):
    return transformers.TrainingArguments(
        folder,
        seed=seed,
        max_steps=STEPS,
        per_device_train_batch_size=16,
        per_device_eval_batch_size=64,
        learning_rate=5e-5,
        warmup_steps=0.1,
        weight_decay=0.01,
        eval_strategy="steps",
        eval_steps=STEPS_BETWEEN_CHECKS,
        save_strategy="no",
        bf16=True,
        use_cpu=True,
        disable_tqdm=True,
    )


def _test_accuracy(run, rule):
    """Return the test accuracy at the first check with the best score, which is the one that `Trainer` keeps."""
    return run["test"][int(np.argmax(run[rule]))]


def stopping_table(runs):
    lines = {
        "Test accuracy at the best score on the given labels": lambda run: _test_accuracy(run, "given"),
        "Test accuracy at the best `audited_accuracy`": lambda run: _test_accuracy(run, "audited"),
        "The difference": lambda run: _test_accuracy(run, "audited") - _test_accuracy(run, "given"),
        "Test accuracy at the last step": lambda run: run["test"][-1],
        "The last step's validation score: on the given labels": lambda run: run["given"][-1],
        "on the audited labels": lambda run: run["audited"][-1],
        "on the right labels": lambda run: run["last_on_right_labels"],
    }
    rows = []
    for title, value_of in lines.items():
        values = list(map(value_of, runs))
        rows.append([title, *(f"{value:.1f}" for value in values), mean_and_spread(values, ".1f")])
    return markdown(["", *(f"Seed {run['seed']}" for run in runs), "Mean"], rows)
