"""The content of `metrics.json`: how a classifier was trained, what training corrected, and how well it does."""

import logging
from typing import Any

import numpy as np
from transformers import Trainer
from transformers.tokenization_utils_base import LARGE_INTEGER

from hf_lld.audit.api import LabelAudit
from hf_lld.audit.checks.leakage import copied_rows
from hf_lld.audit.output.sentences import pattern_notes
from hf_lld.audit.pattern import Judge
from hf_lld.classification.fine_tuning import checkpoint_metric
from hf_lld.classification.held_out import Split, TestRows
from hf_lld.classification.models import Classifier
from hf_lld.classification.recipe import Recipe
from hf_lld.classification.scores import reported_scores
from hf_lld.labels.texts import LabelledTexts
from hf_lld.trainers.arguments import method_settings
from hf_lld.trainers.base import NoisyLabelTrainer
from hf_lld.trainers.kinds.choosing import kind_of
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
# Any two audits differ on a few rows that are near the line.
DIFFERING_SHARE = 0.03


def training_metrics(trainer: Trainer, recipe: Recipe, data: LabelledTexts, split: Split) -> dict[str, Any]:
    """Describe a finished run: its settings, its rows and its steps."""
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
        "unlabelled_rows": int(np.count_nonzero(~data.is_labelled & ~data.is_reviewed & ~data.dropped)),
        "reviewed_rows": int(np.count_nonzero(data.is_reviewed)),
        "dropped_rows": int(np.count_nonzero(data.dropped)),
        "steps": state.global_step,
        "kept_step": state.best_global_step or state.global_step,
        "validation_accuracy": None,
    }


def settings_in_force(trainer: NoisyLabelTrainer, metrics: dict[str, Any]) -> dict[str, object]:
    """Return those of a run's settings that had an effect on it. `metrics.json` has them all."""
    left_out = set(method_settings(trainer.args))
    if not metrics["validation_rows"]:
        left_out.add("metric")
    general = {name: value for name, value in metrics["settings"].items() if name not in left_out and value is not None}
    return general | trainer._settings_in_force()


def compare_audits(reported: LabelAudit, trained: LabelAudit, rows: np.ndarray) -> dict[str, Any]:
    """Say what training corrects, and how that differs from the report. `trained` is the audit of the `rows` alone."""
    is_corrected = kind_of(trained.data).corrected_rows(trained)
    is_flagged = reported.flagged[rows]
    has_other_suggestion = trained.data.task.any_item(
        trained.suggested != reported.suggested[reported.data.task.items_of(rows)]
    )
    differing = int(np.count_nonzero((is_corrected != is_flagged) | (is_corrected & has_other_suggestion)))
    corrected = int(np.count_nonzero(is_corrected))
    if trained.data.is_labelled.any():
        logger.info(f"Training corrects the labels of {corrected:,} of its {counted(len(rows), 'row')}.")

    finding = trained.summary["finding"]
    pattern = trained.summary["pattern"]
    notes = pattern_notes(trained, trained.summary)
    note = notes[-1] if notes else ""
    if pattern["settled_by"] == Judge.VALIDATION:
        logger.info(note)
    elif differing > DIFFERING_SHARE * len(rows):
        logger.warning(
            "Training uses a second audit, which has not seen the validation rows. It differs from the report on "
            f"{counted(differing, 'row')}: it corrects {corrected:,} of the training rows, and the report flags "
            f"{np.count_nonzero(is_flagged):,}. To train on the report's corrections, pass --validation-share 0."
        )
    return {
        "flagged_rows": reported.summary["flagged_rows"],
        "estimated_noise_rate": reported.summary["estimated_noise_rate"],
        "corrected_train_rows": corrected,
        "train_finding": finding,
        "train_pattern": {name: pattern[name] for name in ("status", "settled_by", "applied", "rows")} | {"note": note},
        "rows_unlike_report": differing,
    }


def held_out_metrics(
    classifier: Classifier, data: LabelledTexts, split: Split, test: TestRows | None
) -> dict[str, object]:
    """Score the classifier on the validation rows and on the test rows, where there are any."""
    _, tokenizer = classifier
    metrics: dict[str, object] = {}
    if split.trusted is not None:
        kind_of(data).report_cut_rows(tokenizer, split.trusted, "validation row")
    validation = split.validation_rows(data)
    if len(validation):
        metrics |= _prefixed("validation", reported_scores(validation, _predicted_items(classifier, validation)))
    if test is not None:
        kind_of(data).report_cut_rows(tokenizer, test.rows, "test row")
        metrics |= _test_metrics(test, _predicted_items(classifier, test.rows), data)
    return metrics


def _test_metrics(test: TestRows, predicted: np.ndarray, training: LabelledTexts) -> dict[str, object]:
    """Score the predictions for all the test rows, and again without the rows that copy a training row."""
    metrics = _prefixed("test", reported_scores(test.rows, predicted))
    originals = np.flatnonzero(copied_rows(test.rows, training) < 0)
    metrics["test_rows_seen_in_training"] = test.repeated
    metrics["test_copied_rows"] = len(test.rows) - len(originals)
    if len(originals):
        scores = reported_scores(test.rows.select(originals), predicted[test.rows.task.items_of(originals)])
        metrics |= _prefixed("test_without_copies", scores)
    return metrics


def _predicted_items(classifier: Classifier, rows: LabelledTexts) -> np.ndarray:
    """Predict the rows' labels, and return the class id of each of their items."""
    labels = kind_of(rows).predict(*classifier, rows).labels
    return rows.task.item_classes(labels, rows.classes)


def _prefixed(prefix: str, scores: dict[str, object]) -> dict[str, object]:
    """Put a prefix, such as `test`, before the name of each score."""
    return {f"{prefix}_{name}": value for name, value in scores.items()}
