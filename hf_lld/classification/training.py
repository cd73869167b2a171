"""What `hf-lld train` does."""

import dataclasses
import hashlib
import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import PrinterCallback, ProgressCallback, Trainer

from hf_lld.audit.api import LabelAudit, run_audit
from hf_lld.audit.encoders import chosen_encoder, model_for
from hf_lld.audit.options import AUTO, Expectations
from hf_lld.audit.output.files import save_audit
from hf_lld.classification.card import classifier_card
from hf_lld.classification.families import family_of
from hf_lld.classification.fine_tuning import build_trainer
from hf_lld.classification.held_out import Split, checked_test_rows, split_rows, with_filled_rows, with_trusted_rows
from hf_lld.classification.models import Classifier, load_trained_classifier, ready_to_predict
from hf_lld.classification.output_folder import OutputFolder, unfinished_run
from hf_lld.classification.progress import ProgressBar
from hf_lld.classification.recipe import METHODS, Recipe
from hf_lld.classification.run_metrics import compare_audits, held_out_metrics, settings_in_force, training_metrics
from hf_lld.distributed import (
    is_main_process,
    launch_arguments,
    process_device,
    rank_and_world_size,
    sharding,
    stop_sharding,
    wait_for_all,
)
from hf_lld.errors import InputError
from hf_lld.io.storage import write_json, write_text
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.tables import read_labelled
from hf_lld.labels.reviews.files import Reviewed
from hf_lld.labels.texts import LabelledTexts
from hf_lld.patched_trainer import PatchedTrainer
from hf_lld.precision import product_dtype
from hf_lld.trainers.kinds.choosing import kind_of
from hf_lld.trainers.kinds.inference import DIVERGED
from hf_lld.wording import counted

logger = logging.getLogger(__name__)


def train_from_file(
    source: str,
    output_dir: str,
    recipe: Recipe,
    reading: ReadingOptions,
    *,
    validation: str | None = None,
    test: str | None = None,
    test_split: str | None = None,
    reviewed: Reviewed | None = None,
    validation_share: float = 0.1,
    resume: bool = False,
    flags: Sequence[str] = (),
) -> dict[str, Any]:
    """Fine-tune, and write the model, its card, `metrics.json` and, for consensus, the audit. Returns the metrics.

    The keywords are the command's flags. `flags` are those that the audit's page repeats for training again.
    """
    data = read_labelled(source, reading, reviewed)
    _require_fitting_method(recipe, data)
    _require_some_labels(data)
    earlier = unfinished_run(output_dir) if resume else {}
    # A resumed run must hold out the rows that it began with.
    near_copies = not earlier or bool(earlier.get("splits_by_near_copies"))
    split = split_rows(data, 0 if validation else validation_share, recipe.seed, near_copies)
    if validation:
        split = with_trusted_rows(split, validation, data, reading)
    test_rows = None
    if test or test_split:
        test_rows = checked_test_rows(test or source, test_split, data, split, reading)

    chosen = _with_models_chosen(recipe, data, earlier)
    if chosen.model != recipe.model:
        flags = ["--model", chosen.model, *flags]
    _shard_only_if_able(chosen)
    _check_before_audit(chosen, data)
    record = _run_record(chosen, data, split, validation_share, near_copies)
    with OutputFolder(output_dir, record, resume) as folder:
        _describe_rows(chosen, data, split)
        audit = _audit(chosen, data)
        if audit is not None:
            split = with_filled_rows(split, audit)
        trainer = build_trainer(chosen, data, split, folder.checkpoints, audit, bf16=uses_bf16(chosen))
        corrections = {} if audit is None else compare_audits(audit, trainer.audit, split.train)
        _train(trainer, kind_of(data).metric, folder)

        metrics = training_metrics(trainer, chosen, data, split) | corrections
        with folder.results() as results:
            _save_model(trainer, results)
            # Scoring the saved model shows that it loads, before the checkpoints go. It is also whole on each process.
            metrics |= held_out_metrics(_load_saved_model(results, data, output_dir), data, split, test_rows)
            if is_main_process():
                card = classifier_card(metrics, settings_in_force(trainer, metrics), os.path.basename(source), audit)
                write_text(results / "README.md", card)
                write_json(results / "metrics.json", metrics)
                if audit is not None:
                    save_audit(audit, audit.summary, results, final_folder=output_dir, training_flags=flags)
    return metrics


def _require_fitting_method(recipe: Recipe, data: LabelledTexts) -> None:
    """Refuse a method that cannot use this kind of label, or the rows' second opinion."""
    kind = kind_of(data)
    has_pair_term = recipe.method == "lld" or recipe.settings.get("guidance_weight")
    if has_pair_term and not kind.has_one_class:
        raise InputError(
            f"The LLD term is for one class a text, and these rows have {kind.wording.labels}. "
            "Use --method consensus or plain, without --guidance-weight."
        )
    if data.second_opinion and not METHODS[recipe.method].audits:
        raise InputError(f"--second-opinion would do nothing with --method {recipe.method}. Use --method consensus.")


def _require_some_labels(data: LabelledTexts) -> None:
    """Refuse rows of which none has a label, a review or a second opinion."""
    if not ((data.is_labelled | data.is_reviewed | (data.opinions >= 0)) & ~data.dropped).any():
        raise InputError(
            "No row has a label to train on. Label some with hf-lld review, and pass its file as --reviewed."
        )


def _with_models_chosen(recipe: Recipe, data: LabelledTexts, earlier: dict[str, Any]) -> Recipe:
    """Return the recipe with names in place of `auto`. A resumed run keeps the choices in its `earlier` record."""
    model = model_for(data.texts, earlier.get("model")) if recipe.model.lower() == AUTO else recipe.model
    settings = dict(recipe.settings)
    if METHODS[recipe.method].audits:
        began_with = earlier.get("settings", {}).get("encoder")
        settings["encoder"] = chosen_encoder(
            settings.get("encoder", AUTO), data, settings.get("instructions"), began_with
        )
    max_length = recipe.max_length or earlier.get("max_length")
    return dataclasses.replace(recipe, model=model, max_length=max_length, settings=settings)


def _shard_only_if_able(recipe: Recipe) -> None:
    """Turn off the launcher's sharding for a model that cannot be trained that way."""
    family = family_of(recipe.model)
    if sharding() and not family.can_be_sharded:
        logger.info(f"{family.title(recipe.model)} is not sharded. Each process trains a whole copy.")
        stop_sharding()


def _check_before_audit(recipe: Recipe, data: LabelledTexts) -> None:
    """Refuse a model or a setting now that would otherwise fail only after the slow audit."""
    family_of(recipe.model).check(recipe, kind_of(data))
    # Building the config checks the method's settings.
    METHODS[recipe.method].trainer.config_class(output_dir=os.devnull, **launch_arguments(), **recipe.settings)


def _run_record(
    recipe: Recipe, data: LabelledTexts, split: Split, validation_share: float, near_copies: bool
) -> dict[str, object]:
    """Return all that must be the same for one run to resume another."""
    _, world_size = rank_and_world_size()
    return {
        "data": _fingerprint(data),
        "validation_share": validation_share,
        **dataclasses.asdict(recipe),
        "splits_by_near_copies": near_copies,
        "validation_set": None if split.trusted is None else _fingerprint(split.trusted),
        # With another joint batch, a saved step would mean another point in the epoch.
        "number_of_processes": world_size,
        # Each library reads only its own checkpoints.
        "sharding": sharding(),
    }


def _fingerprint(data: LabelledTexts) -> str:
    """Hash the rows' texts, labels and reviews. Unfinished runs store this, so its form must not change."""
    content = [data.texts, data.classes, data.given.tolist(), data.reviewed.tolist()]
    content += [*data.drops.item.tolist(), *data.second_opinion]
    if data.crowd:
        content += [part.tolist() for part in dataclasses.astuple(data.annotations)]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _describe_rows(recipe: Recipe, data: LabelledTexts, split: Split) -> None:
    """Tell the user how many rows are trained on, held out and left out."""
    validation_rows = len(split.validation_rows(data))
    validation = f"and validating on {validation_rows:,}" if validation_rows else "without a validation set"
    outputs = f"{len(data.classes)} {kind_of(data).wording.outputs}"
    logger.info(f"Training on {counted(len(split.train), 'row')} {validation}, with {outputs}.")
    junk = int(np.count_nonzero(data.dropped))
    if junk:
        logger.info(f"Left out {counted(junk, 'row')} that a review marked as junk.")
    if recipe.metric != Recipe.metric and not validation_rows:
        logger.warning("No rows are held out, so --metric has no effect and the last checkpoint is kept.")


def _audit(recipe: Recipe, data: LabelledTexts) -> LabelAudit | None:
    """Audit all the rows and show the findings, if the recipe's method audits."""
    if not METHODS[recipe.method].audits:
        return None
    expectations = {name: value for name, value in recipe.settings.items() if name in vars(Expectations())}
    audit = run_audit(data, Expectations(**expectations), encoder=recipe.settings["encoder"])
    logger.info(audit)
    return audit


def _train(trainer: Trainer, metric: str, folder: OutputFolder) -> None:
    """Train from the folder's last whole checkpoint, or from the start, and show `metric` beside the progress bar."""
    trainer.remove_callback(ProgressCallback)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(ProgressBar(metric))
    if is_main_process():
        folder.begin()
    trainer.train(resume_from_checkpoint=folder.last_checkpoint())


def _save_model(trainer: PatchedTrainer, folder: Path) -> None:
    """Save the trained model whole, with its tokenizer. Every process must call this, and returns once it is saved."""
    weights = trainer.whole_state_dict()
    if is_main_process():
        model = trainer.accelerator.unwrap_model(trainer.model, keep_torch_compile=False)
        model.save_pretrained(folder, state_dict=weights)
        trainer.processing_class.save_pretrained(folder)
    wait_for_all()


def _load_saved_model(folder: Path, data: LabelledTexts, output_dir: str) -> Classifier:
    """Load the model that was just saved as `predict` will, and refuse one that is damaged or has diverged."""
    try:
        model, tokenizer = load_trained_classifier(str(folder), kind_of(data).model_class)
    except InputError as error:
        raise InputError(
            f"The trained model was saved, but does not load. Its checkpoints are still in {output_dir}, "
            f"so --resume can try again. {error}"
        ) from error
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise InputError(f"The model's weights hold NaN or infinity. {DIVERGED}")
    return ready_to_predict(model), tokenizer


def uses_bf16(recipe: Recipe) -> bool:
    """Say whether to train in bfloat16: on a device that has it, unless a launcher has chosen the precision."""
    if "ACCELERATE_MIXED_PRECISION" in os.environ or not family_of(recipe.model).gains_from_bf16:
        return False
    return product_dtype(process_device()) == torch.bfloat16
