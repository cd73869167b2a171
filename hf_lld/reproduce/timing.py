"""Rough running times, from a few steps on this machine."""

import dataclasses
import math
import tempfile
import time
from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModel, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from hf_lld.classification.fine_tuning import batch_size_for
from hf_lld.classification.held_out import Split
from hf_lld.classification.recipe import Recipe
from hf_lld.distributed import process_device
from hf_lld.io.hub import explain_load_errors
from hf_lld.labels.texts import LabelledTexts
from hf_lld.reproduce.noisy_labels import quiet_trainer

TIMED_STEPS = 3
TIMED_TOKENS = 256
TOKENS_PER_WORD = 1.4
# Validation, checkpoints and the test, relative to the steps themselves.
OVERHEAD = 1.3


class _Stopwatch(TrainerCallback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self.times.append(time.perf_counter())
        control.should_training_stop = len(self.times) > TIMED_STEPS
        control.should_save = False


def training_seconds(recipe: Recipe, data: LabelledTexts, split: Split) -> float:
    """One plain run, from real steps on rows of average length. The first step is a warm-up."""
    lengths = np.array([len(data.texts[row]) for row in split.train])
    typical = split.train[np.argsort(np.abs(lengths - lengths.mean()), kind="stable")]
    batch_size = batch_size_for(recipe, len(split.train))
    sample = Split(typical[: batch_size * (TIMED_STEPS + 1)], typical[:0])
    stopwatch = _Stopwatch()
    with tempfile.TemporaryDirectory() as folder:
        trainer = quiet_trainer(
            dataclasses.replace(recipe, batch_size=batch_size), data, sample, folder, save_strategy="no"
        )
        epochs = trainer.args.num_train_epochs
        trainer.args.max_steps = TIMED_STEPS + 1
        trainer.add_callback(stopwatch)
        trainer.train()
    steps = epochs * math.ceil(len(split.train) / batch_size)
    return OVERHEAD * steps * float(np.median(np.diff(stopwatch.times)))


@torch.inference_mode()
def encoding_seconds(name: str, texts: Sequence[str]) -> float:
    """One pass of a frozen model over `texts`, if none of them is cached."""
    with explain_load_errors(name):
        model = AutoModel.from_pretrained(name, dtype=torch.float32)
    model.to(process_device())
    tokens = torch.ones(TIMED_TOKENS // 32, 32, dtype=torch.long, device=model.device)
    times = []
    for _ in range(2):
        started = time.perf_counter()
        model(tokens)[0].cpu()
        times.append(time.perf_counter() - started)
    return min(times) / TIMED_TOKENS * TOKENS_PER_WORD * sum(len(text.split()) for text in texts)
