"""A trainer, set up the same way for every method."""

import math
from typing import Any

import numpy as np
import torch
from transformers import DataCollatorWithPadding, set_seed

from hf_lld.audit.auditing import run_audit
from hf_lld.audit.result import LabelAudit
from hf_lld.classification.batching import batch_by_length
from hf_lld.classification.held_out import Split
from hf_lld.classification.models import new_classifier, tokenized
from hf_lld.classification.recipe import TEXTCNN, Recipe
from hf_lld.io.storage import PathLike
from hf_lld.labels.texts import LabelledTexts
from hf_lld.textcnn.settings import KIM_OPTIMIZER, KIM_TRAINING_ARGUMENTS
from hf_lld.trainers.base import NoisyLabelTrainer
from hf_lld.trainers.consensus_trainer import ConsensusTrainer
from hf_lld.trainers.lld_trainer import LLDTrainer

TRAINERS = {"consensus": ConsensusTrainer, "lld": LLDTrainer, "plain": NoisyLabelTrainer}
SMALL_MODEL_PARAMETERS = 50_000_000
SMALL_DATA_ROWS = 2_000


def build_trainer(
    recipe: Recipe,
    data: LabelledTexts,
    split: Split,
    output_dir: PathLike,
    audit: LabelAudit | None = None,
    trainer_class: Any = None,
    **arguments: Any,
) -> Any:
    """A trainer that checks the validation rows several times an epoch, and ends on the best checkpoint.

    Args:
        recipe: The model and the method.
        data: All the rows.
        split: Which of them to train on and to validate on.
        output_dir: Where checkpoints go.
        audit: For consensus, the audit of all of `data`. Checkpoints are then judged against what it believes.
        trainer_class: A trainer to use in place of the recipe's.
        arguments: Training arguments that replace those chosen here.
    """
    set_seed(recipe.seed)
    train = data.select(split.train)
    model, tokenizer = new_classifier(recipe, train.texts, data.classes)
    validation = np.array(sorted(split.validation, key=lambda row: len(data.texts[row])), dtype=np.int64)

    def dataset(rows: LabelledTexts) -> Any:
        return tokenized(rows.texts, tokenizer, label=rows.labels) if len(rows) else None

    def compute_metrics(evaluation: Any) -> dict[str, float]:
        predicted = evaluation.predictions
        metrics = {"accuracy": float(np.mean(predicted == evaluation.label_ids))}
        if audit is not None:
            metrics["expected_accuracy"] = float(audit.probabilities[validation, predicted].mean())
        return metrics

    settings = {
        "output_dir": str(output_dir),
        "seed": recipe.seed,
        "per_device_eval_batch_size": 256 if recipe.model == TEXTCNN else 64,
        "dataloader_pin_memory": torch.cuda.is_available(),
        "use_cpu": not torch.accelerator.is_available(),
        "save_total_limit": 2,
        "report_to": "none",
        **_optimisation(recipe, model.num_parameters(), len(train)),
    }
    if len(validation):
        settings["eval_strategy"] = "steps"
        settings["load_best_model_at_end"] = True
        settings["metric_for_best_model"] = "accuracy" if audit is None else "expected_accuracy"
    trainer_class = trainer_class or TRAINERS[recipe.method]
    config = trainer_class.config_class(**{**settings, **recipe.settings, **arguments})
    _schedule_checks(config, len(train), checks_per_epoch=4 if recipe.model == TEXTCNN else 2)

    options: dict[str, Any] = {}
    if audit is not None:
        # A second audit, which has not seen the validation labels, so that they stay held out.
        options["audit"] = run_audit(train, encoder=audit.encoder)
    if recipe.model == TEXTCNN:
        options["optimizer_cls_and_kwargs"] = (KIM_OPTIMIZER[0], {**KIM_OPTIMIZER[1], "lr": config.learning_rate})
    trainer = trainer_class(
        model=model,
        args=config,
        data_collator=DataCollatorWithPadding(tokenizer),
        train_dataset=dataset(train),
        eval_dataset=dataset(data.select(validation)),
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
        preprocess_logits_for_metrics=_predicted_classes,
        **options,
    )
    # TextCNN spends little on padding, and batches of like length cost it accuracy where length hints at the class.
    if recipe.model != TEXTCNN:
        batch_by_length(trainer)
    elif config.world_size == 1 and config.device.type == "cpu" and not config.max_grad_norm:
        # This spares three passes over the whole table in each step. The norm, only logged, needs a dense gradient.
        model.embeddings.sparse = True
        trainer._get_grad_norm = lambda *_, **__: None
    return trainer


def batch_size_for(recipe: Recipe, rows: int) -> int:
    """The recipe's, or else the default for its model and that many training rows."""
    if recipe.model == TEXTCNN:
        return recipe.batch_size or KIM_TRAINING_ARGUMENTS["per_device_train_batch_size"]
    return recipe.batch_size or (16 if rows < SMALL_DATA_ROWS else 32)


def _optimisation(recipe: Recipe, parameters: int, rows: int) -> dict[str, Any]:
    if recipe.model == TEXTCNN:
        defaults = {**KIM_TRAINING_ARGUMENTS, "num_train_epochs": 10}
    else:
        defaults = {
            "num_train_epochs": 3,
            "learning_rate": 5e-5 if parameters < SMALL_MODEL_PARAMETERS else 2e-5,
            "warmup_steps": 0.1,
            "weight_decay": 0.01,
        }
    chosen = {
        "num_train_epochs": recipe.epochs,
        "per_device_train_batch_size": batch_size_for(recipe, rows),
        "learning_rate": recipe.learning_rate,
    }
    return defaults | {name: value for name, value in chosen.items() if value is not None}


def _schedule_checks(config: Any, rows: int, checks_per_epoch: int) -> None:
    """Once an epoch is too seldom: a model can pass its best and start to memorise the noise within one."""
    steps_per_epoch = math.ceil(rows / (config.train_batch_size * config.world_size))
    config.eval_steps = config.save_steps = config.logging_steps = math.ceil(steps_per_epoch / checks_per_epoch)


def _predicted_classes(logits: Any, _labels: Any) -> torch.Tensor:
    return (logits[0] if isinstance(logits, tuple) else logits).argmax(dim=-1)
