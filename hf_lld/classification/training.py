"""What `hf-lld train` does."""

import dataclasses
import hashlib
import json
import logging
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from transformers import PrinterCallback, ProgressCallback, Trainer

from hf_lld.audit.auditing import run_audit
from hf_lld.audit.defaults import DEFAULT_ENCODER
from hf_lld.audit.saving import save_audit
from hf_lld.classification.card import classifier_card
from hf_lld.classification.families import family_of
from hf_lld.classification.fine_tuning import build_trainer
from hf_lld.classification.held_out import Split, count_repeats, read_test_rows, split_rows
from hf_lld.classification.methods import METHODS
from hf_lld.classification.output_folder import OutputFolder
from hf_lld.classification.prediction import classify
from hf_lld.classification.progress import ProgressBar
from hf_lld.classification.recipe import Recipe
from hf_lld.distributed import is_main_process, rank_and_world_size, wait_for_all
from hf_lld.io.storage import write_json, write_text
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading import read_labelled
from hf_lld.labels.review_files import Reviewed
from hf_lld.labels.texts import LabelledTexts
from hf_lld.metrics.intervals import wilson_interval
from hf_lld.trainers.consensus_config import method_settings
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


def train_from_file(
    source: str,
    output_dir: str,
    recipe: Recipe,
    reading: ReadingOptions,
    *,
    test: str | None = None,
    reviewed: Reviewed | None = None,
    validation_share: float = 0.1,
    resume: bool = False,
    flags: Sequence[str] = (),
) -> dict[str, Any]:
    """Fine-tune, and write the model, its card, `metrics.json` and, for consensus, the audit. Returns the metrics."""
    data = read_labelled(source, reading, reviewed)
    split = split_rows(data, validation_share, recipe.seed)
    scored = read_test_rows(test, data, reading) if test else None
    repeated = 0 if scored is None else count_repeats(scored, data)
    run = {"data": _fingerprint(data), "validation_share": validation_share, **dataclasses.asdict(recipe)}
    # With another joint batch, a saved step would mean another point in the epoch.
    folder = OutputFolder(output_dir, {**run, "number_of_processes": rank_and_world_size()[1]}, resume)
    family_of(recipe.model).check(recipe)
    method = METHODS[recipe.method]
    # Building the config checks the method's settings, which should not wait for the audit.
    method.trainer.config_class(output_dir=os.devnull, **recipe.settings)
    logger.info(
        f"{counted(len(split.train), 'row')} to train on and {len(split.validation):,} to validate on, "
        f"in {len(data.classes)} classes."
    )

    audit = None
    if method.audits:
        audit = run_audit(data, encoder=recipe.settings.get("encoder", DEFAULT_ENCODER))
        logger.info(audit)
    trainer = build_trainer(recipe, data, split, folder.checkpoints, audit)
    trainer.remove_callback(ProgressCallback)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(ProgressBar())
    # No process may write before all have found the folder unused.
    wait_for_all()
    if is_main_process():
        folder.begin()
    trainer.train(resume_from_checkpoint=folder.last_checkpoint())

    model, tokenizer = trainer.accelerator.unwrap_model(trainer.model), trainer.processing_class
    metrics = _training_metrics(trainer, recipe, data, split)
    if audit is not None:
        metrics |= {name: audit.summary[name] for name in ("flagged_rows", "estimated_noise_rate")}
    if scored is not None:
        right = int(np.sum(classify(model, tokenizer, scored.texts)[0] == scored.labels))
        metrics["test_rows"], metrics["test_rows_seen_in_training"] = len(scored.texts), repeated
        metrics["test_accuracy"] = right / len(scored.texts)
        metrics["test_accuracy_interval"] = list(wilson_interval(right, len(scored.texts)))

    wait_for_all()
    if is_main_process():
        with folder.results() as results:
            write_text(results / "README.md", classifier_card(metrics, os.path.basename(source), audit))
            model.save_pretrained(results)
            tokenizer.save_pretrained(results)
            write_json(results / "metrics.json", metrics)
            if audit is not None:
                save_audit(audit, results, final_folder=output_dir, training_flags=flags)
    return metrics


def _fingerprint(data: LabelledTexts) -> str:
    content = [data.texts, data.classes, data.given.tolist(), data.reviewed.tolist()]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _training_metrics(trainer: Trainer, recipe: Recipe, data: LabelledTexts, split: Split) -> dict[str, Any]:
    state, args = trainer.state, trainer.args
    kept_step = state.best_global_step or state.global_step
    accuracies = {log["step"]: log["eval_accuracy"] for log in state.log_history if "eval_accuracy" in log}
    return {
        "format_version": FORMAT_VERSION,
        "model": recipe.model,
        "method": recipe.method,
        "seed": recipe.seed,
        "settings": {
            "epochs": args.num_train_epochs,
            "batch_size": args.train_batch_size * args.world_size,
            "learning_rate": args.learning_rate,
            "max_length": trainer.processing_class.model_max_length,
            **method_settings(args),
        },
        "labels": list(data.classes),
        "train_rows": len(split.train),
        "validation_rows": len(split.validation),
        "unlabelled_rows": int(np.sum(data.labels < 0)),
        "reviewed_rows": int(np.sum(data.reviewed >= 0)),
        "steps": state.global_step,
        "kept_step": kept_step,
        "validation_accuracy": accuracies.get(kept_step),
    }
