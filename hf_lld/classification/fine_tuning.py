"""A trainer, set up the same way for every method."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import EvalPrediction, PreTrainedModel, TrainingArguments, set_seed

from hf_lld.audit.api import LabelAudit, audit_again, with_validation
from hf_lld.classification.families import family_of
from hf_lld.classification.held_out import Split
from hf_lld.classification.kinds import Kind, kind_of
from hf_lld.classification.recipe import METHODS, Recipe
from hf_lld.classification.scores import overall_scores
from hf_lld.io.storage import PathLike
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.texts import LabelledTexts
from hf_lld.trainers.base import NoisyLabelTrainer

MOST_EPOCHS = 20
SHORT_ROW_TOKENS = 256


def build_trainer(
    recipe: Recipe,
    data: LabelledTexts,
    split: Split,
    output_dir: PathLike,
    audit: LabelAudit | None = None,
    trainer_class: type[NoisyLabelTrainer] | None = None,
    **arguments: object,
) -> NoisyLabelTrainer:
    """A trainer that checks the validation rows several times an epoch, and ends on the best checkpoint.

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
    model, tokenizer = family.new_classifier(recipe, train.texts, data.classes, kind)
    tokenizer.model_max_length = min(recipe.max_length or tokenizer.model_max_length, tokenizer.model_max_length)
    model.config.text_columns = list(data.columns)
    kind.report_cut_rows(tokenizer, data, "row")

    validation = split.validation_rows(data)
    by_length = np.argsort([len(text) for text in validation.texts], kind="stable")
    validation = validation.select(by_length)
    believed = None
    if audit is not None and split.trusted is None:
        believed = audit.suggested if data.task.marks_name else audit.probabilities
        believed = believed[data.task.items_of(split.validation[by_length])]

    def compute_metrics(evaluation: EvalPrediction) -> dict[str, float]:
        predicted = kind.item_classes(evaluation.predictions, tokenizer, validation)
        metrics = overall_scores(validation.task, validation.labels, predicted, kind.metric)
        if believed is not None:
            expected = overall_scores(validation.task, believed, predicted, kind.metric)
            metrics |= {f"expected_{name}": value for name, value in expected.items()}
        return metrics

    def kept_of(logits: torch.Tensor | tuple[torch.Tensor, ...], _labels: torch.Tensor) -> torch.Tensor:
        return kind.chosen(logits[0] if isinstance(logits, tuple) else logits)

    options = {}
    if audit is not None:
        options["audit"] = training_audit(audit, split)
        if data.second_opinion:
            # A row that has only an opinion goes in under its suggestion.
            filled = np.where(train.given >= 0, train.given, options["audit"].suggested)
            train = replace(train, annotations=Annotations.of_one_annotator(filled))
    train_dataset = kind.dataset(tokenizer, train)

    settings = _settings(recipe, kind, model, len(train)) | {"output_dir": str(output_dir)}
    if len(validation):
        metric = checkpoint_metric(recipe, kind)
        settings["eval_strategy"] = "steps"
        settings["load_best_model_at_end"] = True
        settings["metric_for_best_model"] = metric if believed is None else f"expected_{metric}"
    trainer_class = trainer_class or METHODS[recipe.method].trainer
    config = trainer_class.config_class(**{**settings, **recipe.settings, **arguments})
    steps_per_epoch = math.ceil(len(train) / (config.train_batch_size * config.world_size))
    config.eval_steps = config.save_steps = config.logging_steps = math.ceil(steps_per_epoch / family.checks_per_epoch)
    # The LLD term needs all the pairs of a batch at once.
    if family.has_attention and not getattr(config, "guidance_weight", 0):
        _split_batches(config, max(train_dataset["length"][:]))

    trainer = trainer_class(
        model=model,
        args=config,
        data_collator=type(kind).collator(tokenizer),
        train_dataset=train_dataset,
        eval_dataset=kind.dataset(tokenizer, validation) if len(validation) else None,
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
        preprocess_logits_for_metrics=kept_of,
        **options,
    )
    trainer._announces = False
    trainer._trusts_eval_dataset = False
    family.adapt(trainer)
    return trainer


def training_audit(audit: LabelAudit, split: Split) -> LabelAudit:
    """Audit the training rows alone, so that held-out labels stay held out. Trusted rows may settle its pattern."""
    audit = audit_again(audit, split.train)
    return audit if split.trusted is None else with_validation(audit, split.trusted)


def _settings(recipe: Recipe, kind: Kind, model: PreTrainedModel, rows: int) -> dict[str, Any]:
    """Return the training arguments for so many `rows`: the recipe's, and else those of the family and the kind."""
    usual = family_of(recipe.model).arguments(model)
    batch_size = batch_size_for(recipe, rows)
    least_epochs = min(math.ceil(kind.least_steps / math.ceil(rows / batch_size)), MOST_EPOCHS)
    return {
        "seed": recipe.seed,
        "dataloader_pin_memory": torch.cuda.is_available(),
        "use_cpu": not torch.accelerator.is_available(),
        "save_total_limit": 2,
        "report_to": "none",
        **usual,
        "num_train_epochs": recipe.epochs or max(usual["num_train_epochs"], least_epochs),
        "learning_rate": recipe.learning_rate or kind.rate_factor * usual["learning_rate"],
        "per_device_train_batch_size": batch_size,
    }


def _split_batches(config: TrainingArguments, longest: int) -> None:
    """Accumulate each batch in parts if its rows may be long, so that it needs no more memory than one of short rows.

    On a CPU, the memory of attention grows with the square of the `longest` row's tokens.
    """
    growth = longest / SHORT_ROW_TOKENS
    if config.device.type == "cpu":
        growth **= 2
    batch_size = config.per_device_train_batch_size
    parts = next((parts for parts in range(math.ceil(growth), batch_size) if batch_size % parts == 0), batch_size)
    config.gradient_accumulation_steps = parts
    config.per_device_train_batch_size = batch_size // parts
    config.per_device_eval_batch_size = max(config.per_device_eval_batch_size // parts, 1)


def batch_size_for(recipe: Recipe, rows: int) -> int:
    """The recipe's, or else the default for its model and that many training rows."""
    return recipe.batch_size or family_of(recipe.model).batch_size(rows)


def checkpoint_metric(recipe: Recipe, kind: Kind) -> str:
    """The recipe's default stands for each kind's own first score."""
    return kind.metric if recipe.metric == Recipe.metric else recipe.metric
