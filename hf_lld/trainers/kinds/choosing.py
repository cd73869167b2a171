"""Telling which kind of label some rows, a saved model or a script's model have."""

import numpy as np
import torch
from transformers import PretrainedConfig

from hf_lld.errors import InputError
from hf_lld.labels.texts import LabelledTexts
from hf_lld.patched_trainer import Batch
from hf_lld.trainers.kinds.classes import ClassKind
from hf_lld.trainers.kinds.entities import EntityKind
from hf_lld.trainers.kinds.kind import LabelKind
from hf_lld.trainers.kinds.tags import TagKind

KINDS_BY_TASK_NAME = {kind.task.name: kind for kind in (ClassKind(), TagKind(), EntityKind())}


def kind_of(data: LabelledTexts) -> LabelKind:
    """Return the kind of label that some rows have."""
    return KINDS_BY_TASK_NAME[data.task.name]


def kind_of_saved_model(config: PretrainedConfig) -> LabelKind:
    """Return the kind of label that a trained model predicts."""
    if any(name.endswith("ForTokenClassification") for name in config.architectures or ()):
        return EntityKind()
    if config.problem_type == TagKind.problem_type:
        return TagKind()
    return ClassKind()


def kind_of_script(model: torch.nn.Module, batch: Batch | None = None) -> LabelKind:
    """Return the kind of label that a script's model is set up for. Where it leaves that open, a `batch` decides."""
    config = getattr(model, "config", None)
    problem_type = getattr(config, "problem_type", None)
    if _has_head(model, "ForTokenClassification"):
        return EntityKind()
    if problem_type == TagKind.problem_type:
        return TagKind()
    if problem_type == "regression" or getattr(config, "num_labels", None) == 1:
        raise InputError("The model is set up for regression, and has no classes. Use transformers.Trainer for that.")
    if problem_type or batch is None or batch.get("labels") is None:
        return ClassKind()
    return _kind_of_batch(model, batch)


def _kind_of_batch(model: torch.nn.Module, batch: Batch) -> LabelKind:
    """Tell the kind from the shape and type of a batch's labels, as transformers' own heads do."""
    labels = torch.as_tensor(batch["labels"])
    if labels.ndim != 2 or labels.shape[1] == 1:
        return ClassKind()
    is_by_token = labels.shape == np.shape(batch.get("input_ids", ())) and not labels.is_floating_point()
    if not is_by_token:
        return TagKind()
    if hasattr(model, "get_output_embeddings") and model.get_output_embeddings() is not None:  # type: ignore[operator]
        raise InputError("The model is a language model, and has no classes. Use transformers.Trainer for that.")
    # A batch's texts may happen to have as many tokens as the model has tags.
    return TagKind() if _has_head(model, "ForSequenceClassification") else EntityKind()


def _has_head(model: torch.nn.Module, name: str) -> bool:
    """Say whether the model, or a module in it, is of a class or a subclass that has `name` in its own name."""
    return any(name in ancestor.__name__ for module in model.modules() for ancestor in type(module).__mro__)
