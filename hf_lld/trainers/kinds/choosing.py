"""Telling which kind of label some rows, a saved model or a script's model have."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import torch
from transformers import PretrainedConfig

from hf_lld.errors import InputError
from hf_lld.labels.texts import LabelledTexts
from hf_lld.patched_trainer import Batch
from hf_lld.trainers.kinds.classes import ClassKind
from hf_lld.trainers.kinds.entities import EntityKind
from hf_lld.trainers.kinds.kind import LabelKind
from hf_lld.trainers.kinds.one_logit import OneLogitKind, OneScoreKind, are_binary
from hf_lld.trainers.kinds.soft import SoftLabelKind, are_distributions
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


def kind_of_script(model: torch.nn.Module, batches: Iterable[Batch] = (), has_own_loss: bool = False) -> LabelKind:
    """Return the kind of label that a script trains on, by its model and by as many of its `batches` as it takes.

    `has_own_loss` says that the loss is not that of a stock head, and so may take labels that the head would not.
    """
    config = getattr(model, "config", None)
    problem_type = getattr(config, "problem_type", None)
    num_labels = getattr(config, "num_labels", None)
    if _has_head(model, "ForTokenClassification"):
        return EntityKind()
    if num_labels == 1 and problem_type != TagKind.problem_type:
        return OneLogitKind() if has_own_loss else OneScoreKind()
    if problem_type == "regression":
        raise InputError("The model is set up for regression, and has no classes. Use transformers.Trainer for that.")

    labelled = (batch for batch in batches if batch.get("labels") is not None)
    first = next(labelled, None)
    if first is None:
        return TagKind() if problem_type == TagKind.problem_type else ClassKind()
    if problem_type == ClassKind.problem_type and not has_own_loss:
        return ClassKind()
    if problem_type is None and _has_label_for_each_token(model, first):
        return EntityKind()
    # A stock head takes any list of floats for tags, and says so in its config, so the values must decide.
    if all(are_distributions(torch.as_tensor(batch["labels"]), num_labels) for batch in chain([first], labelled)):
        return SoftLabelKind()
    return _kind_of_hard_labels(torch.as_tensor(first["labels"]), problem_type, has_own_loss)


def _kind_of_hard_labels(labels: torch.Tensor, problem_type: str | None, has_own_loss: bool) -> LabelKind:
    """Tell tags from classes, and class ids from the floats that a loss on one logit takes."""
    has_lists = labels.ndim == 2 and labels.shape[1] > 1
    if problem_type == TagKind.problem_type or (problem_type is None and has_lists):
        return TagKind()
    if has_own_loss and labels.is_floating_point() and are_binary(labels):
        return OneLogitKind()
    return ClassKind()


def _has_label_for_each_token(model: torch.nn.Module, batch: Batch) -> bool:
    """Say whether a batch has a class id for each token. A model that predicts the tokens themselves is refused."""
    labels = torch.as_tensor(batch["labels"])
    if labels.ndim != 2 or labels.shape[1] == 1 or labels.is_floating_point():
        return False
    if labels.shape != np.shape(batch.get("input_ids", ())):
        return False
    if hasattr(model, "get_output_embeddings") and model.get_output_embeddings() is not None:  # type: ignore[operator]
        raise InputError("The model is a language model, and has no classes. Use transformers.Trainer for that.")
    # A batch's texts may happen to have as many tokens as the model has tags.
    return not _has_head(model, "ForSequenceClassification")


def _has_head(model: torch.nn.Module, name: str) -> bool:
    """Say whether the model, or a module in it, is of a class or a subclass that has `name` in its own name."""
    return any(name in ancestor.__name__ for module in model.modules() for ancestor in type(module).__mro__)
