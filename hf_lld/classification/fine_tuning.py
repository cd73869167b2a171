"""A trainer, set up the same way for every method."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from transformers import EvalPrediction, PreTrainedModel, PreTrainedTokenizerBase, TrainingArguments, set_seed

from hf_lld.audit.api import LabelAudit, audit_again, with_validation
from hf_lld.classification.families import family_of
from hf_lld.classification.held_out import Split
from hf_lld.classification.models import Classifier
from hf_lld.classification.recipe import METHODS, Recipe
from hf_lld.distributed import launch_arguments
from hf_lld.io.storage import PathLike
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.texts import LabelledTexts
from hf_lld.trainers.base import NoisyLabelTrainer
from hf_lld.trainers.kinds.choosing import kind_of
from hf_lld.trainers.kinds.kind import LabelKind

MOST_EPOCHS = 20
SHORT_ROW_TOKENS = 256
# DeepSpeed's names for some training arguments.
DEEPSPEED_SETTINGS = {
    "gradient_accumulation_steps": "gradient_accumulation_steps",
    "max_grad_norm": "gradient_clipping",
    "bf16": "bf16.enabled",
    "fp16": "fp16.enabled",
}


@dataclass(frozen=True)
class Validation:
    """The rows that choose the checkpoint, and how an evaluation of them is scored.

    Attributes:
        rows: The rows, shortest first, so that their batches need little padding.
        tokenizer: The model's tokenizer.
        audit: If their labels may be wrong, an audit that has judged them.
        audit_rows: The position of each of them in that audit.
    """

    rows: LabelledTexts
    tokenizer: PreTrainedTokenizerBase
    audit: LabelAudit | None = None
    audit_rows: np.ndarray | None = None

    @classmethod
    def of(
        cls, data: LabelledTexts, split: Split, tokenizer: PreTrainedTokenizerBase, audit: LabelAudit | None
    ) -> Self:
        """Take the split's validation rows. `audit` is of all of `data`, and has no say on trusted rows."""
        rows = split.validation_rows(data)
        by_length = np.argsort([len(text) for text in rows.texts], kind="stable")
        if split.trusted is not None:
            return cls(rows.select(by_length), tokenizer)
        return cls(rows.select(by_length), tokenizer, audit, split.validation[by_length])

    def predicted_cells(self, logits: torch.Tensor | tuple[torch.Tensor, ...], _labels: torch.Tensor) -> torch.Tensor:
        """Reduce a batch's logits to predicted classes, so that an evaluation need not keep them all."""
        return kind_of(self.rows).predicted_cells(logits[0] if isinstance(logits, tuple) else logits)

    def metrics(self, evaluation: EvalPrediction) -> dict[str, float]:
        """Score an evaluation against the given labels, and as `expected_` scores against the audit's."""
        kind = kind_of(self.rows)
        predicted = kind.predicted_items(evaluation.predictions, self.tokenizer, self.rows)
        metrics = kind.scores(self.rows.task, self.rows.labels, predicted)
        if self.audit is not None and self.audit_rows is not None:
            expected = kind.expected_scores(self.audit, self.audit_rows, predicted)
            metrics |= {f"expected_{name}": value for name, value in expected.items()}
        return metrics


def build_trainer(
    recipe: Recipe,
    data: LabelledTexts,
    split: Split,
    output_dir: PathLike,
    audit: LabelAudit | None = None,
    trainer_class: type[NoisyLabelTrainer] | None = None,
    **arguments: object,
) -> NoisyLabelTrainer:
    """Build a trainer that checks the validation rows several times an epoch, and ends on the best checkpoint.

    Args:
        recipe: The model and the method.
        data: All the rows.
        split: Which of them to train on and to validate on.
        output_dir: Where checkpoints go.
        audit: For consensus, the audit of all of `data`. Held-out rows are then scored by what it believes.
        trainer_class: A trainer to use in place of the recipe's.
        arguments: Training arguments that replace those chosen here.
    """
    set_seed(recipe.seed)
    family = family_of(recipe.model)
    kind = kind_of(data)
    train = data.select(split.train)
    model, tokenizer = _new_classifier(recipe, train)
    kind.report_cut_rows(tokenizer, data, "row")
    validation = Validation.of(data, split, tokenizer, audit)

    options = {}
    if audit is not None:
        options["audit"] = training_audit(audit, split)
        train = _with_suggestions_as_labels(train, options["audit"])
    train_dataset = kind.dataset(tokenizer, train)

    trainer_class = trainer_class or METHODS[recipe.method].trainer
    settings = _settings(recipe, kind, model, len(train)) | _checkpoint_settings(recipe, validation)
    config = trainer_class.config_class(**{"output_dir": str(output_dir), **settings, **recipe.settings, **arguments})
    fixed = _fixed_by_deepspeed(config)
    vars(config).update(fixed)
    _schedule_checks(config, len(train), family.checks_per_epoch)
    # The LLD term needs all the pairs of a batch at once.
    may_split = "gradient_accumulation_steps" not in fixed and not getattr(config, "guidance_weight", 0)
    if family.has_attention and may_split:
        _split_batches(config, max(train_dataset["length"][:]))

    trainer = trainer_class(
        model=model,
        args=config,
        data_collator=kind.collator(tokenizer),
        train_dataset=train_dataset,
        eval_dataset=kind.dataset(tokenizer, validation.rows) if len(validation.rows) else None,
        processing_class=tokenizer,
        compute_metrics=validation.metrics,
        preprocess_logits_for_metrics=validation.predicted_cells,
        **options,
    )
    trainer._announces = False
    trainer._trusts_eval_dataset = False
    family.adapt(trainer)
    return trainer


def _new_classifier(recipe: Recipe, train: LabelledTexts) -> Classifier:
    """Make an untrained classifier for the rows, which knows their text columns and the recipe's limit on tokens."""
    model, tokenizer = family_of(recipe.model).new_classifier(recipe, train.texts, train.classes, kind_of(train))
    if recipe.max_length:
        tokenizer.model_max_length = min(recipe.max_length, tokenizer.model_max_length)
    model.config.text_columns = list(train.columns)
    return model, tokenizer


def _with_suggestions_as_labels(train: LabelledTexts, audit: LabelAudit) -> LabelledTexts:
    """Give each row that has no label its audit's suggestion, so that it is trained on."""
    if (train.is_labelled | train.is_reviewed).all():
        return train
    labels = np.where(train.given >= 0, train.given, audit.suggested)
    return replace(train, annotations=Annotations.of_one_annotator(labels))


def training_audit(audit: LabelAudit, split: Split) -> LabelAudit:
    """Audit the training rows alone, so that held-out labels stay held out. Trusted rows may settle its pattern."""
    audit = audit_again(audit, split.train)
    return audit if split.trusted is None else with_validation(audit, split.trusted)


def _settings(recipe: Recipe, kind: LabelKind, model: PreTrainedModel, rows: int) -> dict[str, Any]:
    """Return the training arguments for so many `rows`: the recipe's, and else those of the family and the kind."""
    usual = family_of(recipe.model).arguments(model)
    batch_size = batch_size_for(recipe, rows)
    least_epochs = min(math.ceil(kind.least_steps / math.ceil(rows / batch_size)), MOST_EPOCHS)
    return {
        "seed": recipe.seed,
        "dataloader_pin_memory": torch.cuda.is_available(),
        **launch_arguments(),
        "save_total_limit": 2,
        "report_to": "none",
        **usual,
        "num_train_epochs": recipe.epochs or max(usual["num_train_epochs"], least_epochs),
        "learning_rate": recipe.learning_rate or kind.rate_factor * usual["learning_rate"],
        "per_device_train_batch_size": batch_size,
    }


def _checkpoint_settings(recipe: Recipe, validation: Validation) -> dict[str, Any]:
    """Return the training arguments that make a run end on its best checkpoint, if there are rows to choose it by."""
    if not len(validation.rows):
        return {}
    metric = checkpoint_metric(recipe, kind_of(validation.rows))
    return {
        "eval_strategy": "steps",
        "load_best_model_at_end": True,
        "metric_for_best_model": metric if validation.audit is None else f"expected_{metric}",
    }


def _fixed_by_deepspeed(config: TrainingArguments) -> dict[str, object]:
    """Return the training arguments for which the launcher's DeepSpeed settings have a value other than "auto".

    The Trainer refuses to start unless they agree, and the command has no flags for them.
    """
    if config.deepspeed_plugin is None:
        return {}
    values = {argument: config.deepspeed_plugin.get_value(name) for argument, name in DEEPSPEED_SETTINGS.items()}
    return {argument: value for argument, value in values.items() if value not in (None, "auto")}


def _schedule_checks(config: TrainingArguments, rows: int, checks_per_epoch: int) -> None:
    """Set the config to evaluate, save and log so many times in each epoch over the `rows`."""
    steps_per_epoch = math.ceil(
        rows / (config.train_batch_size * config.gradient_accumulation_steps * config.world_size)
    )
    interval = math.ceil(steps_per_epoch / checks_per_epoch)
    config.eval_steps = interval
    config.save_steps = interval
    config.logging_steps = interval


def _split_batches(config: TrainingArguments, longest: int) -> None:
    """Accumulate each batch in parts if its rows may be long, so that it needs no more memory than one of short rows.

    On a CPU, the memory of attention grows with the square of the `longest` row's tokens.
    """
    growth = longest / SHORT_ROW_TOKENS
    if config.device.type == "cpu":
        growth **= 2
    batch_size = config.per_device_train_batch_size
    even_splits = [parts for parts in range(math.ceil(growth), batch_size) if batch_size % parts == 0]
    parts = min(even_splits, default=batch_size)
    config.gradient_accumulation_steps = parts
    config.per_device_train_batch_size = batch_size // parts
    config.per_device_eval_batch_size = max(config.per_device_eval_batch_size // parts, 1)


def batch_size_for(recipe: Recipe, rows: int) -> int:
    """Return the recipe's batch size, or else the default for its model and that many training rows."""
    return recipe.batch_size or family_of(recipe.model).batch_size(rows)


def checkpoint_metric(recipe: Recipe, kind: LabelKind) -> str:
    """Name the score that picks the checkpoint. The recipe's default stands for each kind's own main score."""
    return kind.metric if recipe.metric == Recipe.metric else recipe.metric
