"""What `hf-lld train` does."""

import dataclasses
import hashlib
import json
import logging
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from accelerate.utils import parse_flag_from_env
from tqdm.auto import tqdm
from transformers import PrinterCallback, ProgressCallback, Trainer, TrainerCallback, TrainerState
from transformers.tokenization_utils_base import LARGE_INTEGER

from hf_lld.audit.api import LabelAudit, run_audit
from hf_lld.audit.checks.leakage import copied_rows
from hf_lld.audit.encoders import chosen_encoder, model_for
from hf_lld.audit.options import AUTO, Expectations
from hf_lld.audit.output.files import save_audit
from hf_lld.audit.output.sentences import pattern_notes
from hf_lld.audit.pattern import Judge
from hf_lld.classification.card import classifier_card
from hf_lld.classification.families import family_of
from hf_lld.classification.fine_tuning import build_trainer, checkpoint_metric
from hf_lld.classification.held_out import Split, count_repeats, read_test_rows, read_validation_rows, split_rows
from hf_lld.classification.kinds import kind_of
from hf_lld.classification.models import DIVERGED
from hf_lld.classification.output_folder import OutputFolder, unfinished_run
from hf_lld.classification.recipe import METHODS, Recipe
from hf_lld.classification.scores import reported_scores
from hf_lld.distributed import is_main_process, rank_and_world_size, wait_for_all
from hf_lld.errors import InputError
from hf_lld.io.storage import write_json, write_text
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.tables import read_labelled
from hf_lld.labels.reviews.files import Reviewed
from hf_lld.labels.texts import LabelledTexts
from hf_lld.trainers.consensus_config import method_settings
from hf_lld.trainers.consensus_trainer import corrected_rows
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
# Any two audits differ on a few rows that are near the line.
DIFFERING_SHARE = 0.03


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
    """Fine-tune, and write the model, its card, `metrics.json` and, for consensus, the audit. Returns the metrics."""
    data = read_labelled(source, reading, reviewed)
    kind = kind_of(data)
    if data.task.marks_name and (recipe.method == "lld" or recipe.settings.get("guidance_weight")):
        raise InputError(
            f"The LLD term is for one class a text, and these rows have {data.task.marks_name}. "
            "Use --method consensus or plain, without --guidance-weight."
        )
    earlier = unfinished_run(output_dir) if resume else {}
    near_copies = not earlier or bool(earlier.get("splits_by_near_copies"))
    split = split_rows(data, 0 if validation else validation_share, recipe.seed, near_copies)
    if validation:
        split = split._replace(trusted=read_validation_rows(validation, data, reading))
        count_repeats(split.validation_rows(data), data, "validation")
    if data.second_opinion and not METHODS[recipe.method].audits:
        raise InputError(f"--second-opinion would do nothing with --method {recipe.method}. Use --method consensus.")
    scored = read_test_rows(test or source, data, reading, test_split) if test or test_split else None
    if scored is not None and split.trusted is not None and scored.texts == split.trusted.texts:
        raise InputError(
            "--validation and --test have the same rows, so the score would flatter the model. Split them."
        )
    repeated = 0 if scored is None else count_repeats(scored, data)
    asked, recipe = recipe, _with_models_chosen(recipe, data, earlier)
    if recipe.model != asked.model:
        flags = ["--model", recipe.model, *flags]
    family_of(recipe.model).check(recipe, kind)
    # Building the config checks the method's settings, which should not wait for the audit.
    METHODS[recipe.method].trainer.config_class(output_dir=os.devnull, **recipe.settings)
    run = {"data": _fingerprint(data), "validation_share": validation_share, **dataclasses.asdict(recipe)}
    run["splits_by_near_copies"] = near_copies
    run["validation_set"] = None if split.trusted is None else _fingerprint(split.trusted)
    # With another joint batch, a saved step would mean another point in the epoch.
    with OutputFolder(output_dir, {**run, "number_of_processes": rank_and_world_size()[1]}, resume) as folder:
        trainer, audit, corrections = _train(recipe, data, split, folder)
        # Scored in full precision, as `predict` will.
        model = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
        metrics = _training_metrics(trainer, recipe, data, split)
        if audit is not None:
            metrics |= {name: audit.summary[name] for name in ("flagged_rows", "estimated_noise_rate")}
            metrics |= corrections
        if split.trusted is not None:
            kind.report_cut_rows(trainer.processing_class, split.trusted, "validation row")
        for part, rows in {"validation": split.validation_rows(data), "test": scored}.items():
            if rows:
                predicted = rows.task.item_classes(kind.predict(model, trainer.processing_class, rows)[0], rows.classes)
                metrics |= _named(part, reported_scores(rows, predicted, kind.metric))
        if scored is not None:
            kind.report_cut_rows(trainer.processing_class, scored, "test row")
            own = np.flatnonzero(copied_rows(scored, data) < 0)
            metrics |= {"test_rows_seen_in_training": repeated, "test_copied_rows": len(scored) - len(own)}
            if len(own):
                scores = reported_scores(scored.select(own), predicted[scored.task.items_of(own)], kind.metric)
                metrics |= _named("test_without_copies", scores)

        wait_for_all()
        if is_main_process():
            with folder.results() as results:
                write_text(results / "README.md", classifier_card(metrics, os.path.basename(source), audit))
                model.save_pretrained(results)
                trainer.processing_class.save_pretrained(results)
                write_json(results / "metrics.json", metrics)
                if audit is not None:
                    save_audit(audit, audit.summary, results, final_folder=output_dir, training_flags=flags)
    return metrics


def _named(part: str, scores: dict[str, object]) -> dict[str, object]:
    return {f"{part}_{name}": value for name, value in scores.items()}


def _with_models_chosen(recipe: Recipe, data: LabelledTexts, earlier: dict[str, Any]) -> Recipe:
    """With names in place of `auto`. `earlier` is the record of a run that is resumed."""
    model = model_for(data.texts, earlier.get("model")) if recipe.model.lower() == AUTO else recipe.model
    settings = dict(recipe.settings)
    if METHODS[recipe.method].audits:
        began_with = earlier.get("settings", {}).get("encoder")
        settings["encoder"] = chosen_encoder(
            settings.get("encoder", AUTO), data, settings.get("instructions"), began_with
        )
    max_length = recipe.max_length or earlier.get("max_length")
    return dataclasses.replace(recipe, model=model, max_length=max_length, settings=settings)


def _train(
    recipe: Recipe, data: LabelledTexts, split: Split, folder: OutputFolder
) -> tuple[Trainer, LabelAudit | None, dict[str, Any]]:
    logger.info(
        f"{counted(len(split.train), 'row')} to train on and {len(split.validation_rows(data)):,} to validate on, "
        f"in {len(data.classes)} {'tags' if data.task.marks_name else 'classes'}."
    )
    if junk := int(data.dropped.sum()):
        logger.info(f"Left out {counted(junk, 'row')} that a review marked as junk.")
    if recipe.metric != Recipe.metric and not len(split.validation_rows(data)):
        logger.warning("No rows are held out, so --metric picks nothing and the last step is kept.")
    audit = None
    if METHODS[recipe.method].audits:
        told = {name: value for name, value in recipe.settings.items() if name in vars(Expectations())}
        audit = run_audit(data, Expectations(**told), encoder=recipe.settings["encoder"])
        logger.info(audit)
    trainer = build_trainer(recipe, data, split, folder.checkpoints, audit, bf16=uses_bf16(recipe))
    corrections = {} if audit is None else compare_audits(audit, trainer.audit, split.train)
    trainer.remove_callback(ProgressCallback)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(ProgressBar(kind_of(data).metric))
    if is_main_process():
        folder.begin()
    trainer.train(resume_from_checkpoint=folder.last_checkpoint())
    if not all(weight.isfinite().all() for weight in trainer.model.parameters()):
        raise InputError(f"The model's weights are not numbers. {DIVERGED}")
    return trainer, audit, corrections


def compare_audits(reported: LabelAudit, trained: LabelAudit, rows: np.ndarray) -> dict[str, Any]:
    """Say what training corrects, and how that differs from the report. `trained` is the audit of the `rows` alone."""
    corrected, flagged = corrected_rows(trained), reported.flagged[rows]
    is_other = trained.suggested != reported.suggested[reported.data.task.items_of(rows)]
    differing = int(np.sum((corrected != flagged) | (corrected & trained.data.task.any_item(is_other))))
    found, finding = reported.summary["finding"], trained.summary["finding"]
    logger.info(f"Training corrects {corrected.sum():,} of its {counted(len(rows), 'row')}.")
    pattern = trained.summary["pattern"]
    note = " ".join(pattern_notes(trained, trained.summary)[-1:])
    if pattern["settled_by"] == Judge.VALIDATION:
        logger.info(note)
    elif differing > DIFFERING_SHARE * len(rows):
        logger.warning(
            "Training follows an audit that has not seen the validation rows, and differs from the report on "
            f"{counted(differing, 'row')}. It finds {finding!r} and corrects {corrected.sum():,}; the report finds "
            f"{found!r} and flags {flagged.sum():,} of these. To train on the report's own, pass --validation-share 0."
        )
    return {
        "corrected_train_rows": int(corrected.sum()),
        "train_finding": finding,
        "train_pattern": {name: pattern[name] for name in ("status", "settled_by", "applied", "rows")} | {"note": note},
        "rows_unlike_report": differing,
    }


def uses_bf16(recipe: Recipe) -> bool:
    """Where the GPU has it, unless a launcher has chosen the precision."""
    is_ours_to_choose = "ACCELERATE_MIXED_PRECISION" not in os.environ and not parse_flag_from_env("ACCELERATE_USE_CPU")
    has_it = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    return is_ours_to_choose and has_it and family_of(recipe.model).gains_from_bf16


def _fingerprint(data: LabelledTexts) -> str:
    content = [data.texts, data.classes, data.given.tolist(), data.reviewed.tolist()]
    content += [*data.drops.item.tolist(), *data.second_opinion]
    if data.crowd:
        content += [part.tolist() for part in dataclasses.astuple(data.annotations)]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _training_metrics(trainer: Trainer, recipe: Recipe, data: LabelledTexts, split: Split) -> dict[str, Any]:
    state = trainer.state
    args = trainer.args
    limit = trainer.processing_class.model_max_length
    return {
        "format_version": FORMAT_VERSION,
        "model": recipe.model,
        "method": recipe.method,
        "seed": recipe.seed,
        "settings": {
            "epochs": args.num_train_epochs,
            "batch_size": args.train_batch_size * args.gradient_accumulation_steps * args.world_size,
            "learning_rate": args.learning_rate,
            "max_length": limit if limit < LARGE_INTEGER else None,
            "metric": checkpoint_metric(recipe, kind_of(data)),
            "mixed_precision": args.mixed_precision,
            **method_settings(args),
        },
        "task": data.task.name,
        "text_columns": list(data.columns),
        "labels": list(data.classes),
        "train_rows": len(split.train),
        "validation_rows": len(split.validation_rows(data)),
        "validation_is_trusted": split.trusted is not None,
        "unlabelled_rows": int(np.sum(~data.is_labelled & ~data.is_reviewed & ~data.dropped)),
        "reviewed_rows": int(data.is_reviewed.sum()),
        "dropped_rows": int(data.dropped.sum()),
        "steps": state.global_step,
        "kept_step": state.best_global_step or state.global_step,
        "validation_accuracy": None,
    }


class ProgressBar(TrainerCallback):
    """Shows the latest loss and validation `metric` beside the bar, where the stock one prints a line for each."""

    def __init__(self, metric: str) -> None:
        self.logged_as = f"eval_{metric}"
        self.shown: dict[str, str] = {}

    def on_train_begin(self, args: object, state: TrainerState, control: object, **_: object) -> None:
        self.bar = tqdm(
            desc="Training",
            total=state.max_steps,
            initial=state.global_step,
            unit="step",
            mininterval=1,
            disable=not state.is_world_process_zero,
        )

    def on_step_end(self, *_: object, **__: object) -> None:
        self.bar.update()

    def on_log(self, *_: object, logs: dict[str, float], **__: object) -> None:
        if "loss" in logs:
            self.shown["loss"] = f"{logs['loss']:.3f}"
        if self.logged_as in logs:
            self.shown["validation"] = f"{logs[self.logged_as]:.1%}"
        self.bar.set_postfix(self.shown, refresh=False)

    def on_train_end(self, *_: object, **__: object) -> None:
        self.bar.close()
