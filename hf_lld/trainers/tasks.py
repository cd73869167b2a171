"""What a training step must know of a kind of label. The rest of the trainers holds for any kind."""

import logging
from collections.abc import Iterable
from typing import ClassVar

import numpy as np
import torch

from hf_lld.errors import InputError
from hf_lld.patched_trainer import IGNORED, Batch
from hf_lld.trainers.batches import TokenRows, token_mask, token_rows

logger = logging.getLogger(__name__)


class SingleLabel:
    """One class for each text. Other tasks say where they differ.

    Each cell of a batch's labels is a class, or `IGNORED`. Targets have the labels' shape, and then the classes.
    """

    title: ClassVar[str] = "one class for each text"

    def labels_of(self, batch: Batch) -> torch.Tensor:
        """The batch's labels as the model takes them, with `IGNORED` where there is none."""
        if batch.get("labels") is None:
            raise InputError(
                f"Training batches have no labels, only {sorted(batch)}. "
                "Name the column of class ids 'label' or 'labels'."
            )
        labels = self._checked(torch.as_tensor(batch["labels"]), batch)
        return labels.masked_fill(labels == -1, IGNORED)

    def _checked(self, labels: torch.Tensor, batch: Batch) -> torch.Tensor:
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = labels[:, 0]
        if labels.ndim != 1:
            raise InputError(
                f"Each row has {labels[0].numel()} labels, and the model is set up for one. For tags, load it with "
                "problem_type='multi_label_classification'; for entities, with AutoModelForTokenClassification."
            )
        if labels.is_floating_point():
            raise InputError(
                "The labels are floats, and regression is not supported. "
                "Cast class ids to integers, or use transformers.Trainer."
            )
        return labels.long()

    def is_labelled(self, labels: torch.Tensor) -> torch.Tensor:
        """Whether each row has anything to train on."""
        return (labels != IGNORED).reshape(len(labels), -1).any(dim=1)

    def own_cells(self, batch: Batch, pad_token_id: int | None) -> np.ndarray:
        """Marks the cells of the labels that a row has in any batch, however that is padded."""
        return np.ones(batch["labels"].shape, dtype=bool)

    def starts(self, token_ids: TokenRows, labels: np.ndarray) -> np.ndarray:
        """Where each row begins among the training set's `labels`, which are its `own_cells`; and then their end."""
        return np.arange(len(token_ids) + 1) * (len(labels) // max(len(token_ids), 1))

    def read(self, batches: Iterable[Batch], pad_token_id: int | None) -> tuple[TokenRows, np.ndarray]:
        """Each row's tokens without padding, and the rows' own cells of the labels, one row after another."""
        token_ids: TokenRows = []
        cells = [np.empty(0, dtype=np.int64)]
        for batch in batches:
            token_ids += token_rows(batch, pad_token_id)
            labels = self.labels_of(batch).cpu()
            cells.append(np.array(labels[self.own_cells({**batch, "labels": labels}, pad_token_id)].tolist()))
        return token_ids, np.concatenate(cells)

    def check(self, token_ids: TokenRows, labels: np.ndarray, num_labels: int | None) -> None:
        """Refuse a training set's labels if they cannot be trained on, and count the rows that have none."""
        is_given, rows = ~np.isin(labels, (-1, IGNORED)), len(token_ids)
        if not is_given.any():
            raise InputError(f"The training set has no labelled rows ({rows} rows in all). Check its label column.")
        row_of = np.repeat(np.arange(rows), np.diff(self.starts(token_ids, labels)))[is_given]
        self._check_classes(labels[is_given], row_of, num_labels)
        if unlabelled := rows - len(np.unique(row_of)):
            logger.warning("Set aside %d of %d training rows that have no label.", unlabelled, rows)

    def _check_classes(self, labels: np.ndarray, row_of: np.ndarray, num_labels: int | None) -> None:
        if (outside := (labels < 0) | (labels >= (num_labels or np.inf))).any():
            raise InputError(
                f"Training row {row_of[outside][0]} has label {labels[outside][0]}, and the model has {num_labels} "
                "outputs. Number the classes from 0, and load the model with num_labels set to their count."
            )
        if len(classes := np.unique(labels)) == 1:
            raise InputError(f"Every training row has label {classes[0]}. A classifier needs two classes or more.")

    def class_logits(self, logits: torch.Tensor) -> torch.Tensor:
        """The model's logits in the shape of the targets."""
        return logits

    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
        """The mean loss over the labelled cells. The targets of the others are all zeros."""
        return torch.nn.functional.cross_entropy(logits, targets, label_smoothing=smoothing)

    def labelled_outputs(self, labels: torch.Tensor) -> torch.Tensor:
        """Marks the vectors of logits that have a label."""
        return self.is_labelled(labels)

    def for_evaluation(self, labels: torch.Tensor) -> torch.Tensor:
        return labels.masked_fill(labels == -1, IGNORED)


class MultiLabel(SingleLabel):
    """Labels and logits are `(rows, tags)`. A cell's classes are 0 and 1."""

    title = "multi-label classification"

    def _checked(self, labels: torch.Tensor, batch: Batch) -> torch.Tensor:
        if labels.ndim != 2:
            raise InputError(
                "The model is set up for multi-label classification, and each row has one label. "
                "Give each row a list with 0.0 or 1.0 for every tag."
            )
        return labels if labels.is_floating_point() else labels.float()

    def check(self, token_ids: TokenRows, labels: np.ndarray, num_labels: int | None) -> None:
        table = labels.reshape(len(token_ids), -1) if len(labels) else labels[:, None]
        if len(labels) and table.shape[1] != (num_labels or table.shape[1]):
            raise InputError(
                f"Each row has {table.shape[1]} labels, and the model has {num_labels} outputs. "
                "Give each row a list with 0.0 or 1.0 for every tag, and set num_labels to their count."
            )
        is_unfit = ~np.isin(table, (0, 1)) & (table != IGNORED).any(axis=1, keepdims=True)
        if is_unfit.any():
            raise InputError(
                f"Training row {is_unfit.any(axis=1).argmax()} has the label {table[is_unfit][0]:g}. Multi-label data "
                "has 0 or 1 for every tag, or -100 for all of a row's. For other targets use transformers.Trainer."
            )
        super().check(token_ids, labels, num_labels)

    def _check_classes(self, labels: np.ndarray, row_of: np.ndarray, num_labels: int | None) -> None:
        if not labels.any():
            raise InputError("No training row has any tag. Check the label column.")

    def class_logits(self, logits: torch.Tensor) -> torch.Tensor:
        return torch.stack([torch.zeros_like(logits), logits], dim=-1)

    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
        # The stock Trainer does not smooth these labels either.
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, targets[..., 1])

    def for_evaluation(self, labels: torch.Tensor) -> torch.Tensor:
        """This loss cannot ignore a cell, so a row without a label counts as one without tags."""
        return labels.clamp(min=0)


class TokenLabels(SingleLabel):
    """Labels are `(rows, length)`, and logits `(rows, length, classes)`."""

    title = "token classification"

    def _checked(self, labels: torch.Tensor, batch: Batch) -> torch.Tensor:
        shape = tuple(np.shape(batch["input_ids"])) if "input_ids" in batch else labels.shape
        if labels.shape != shape or labels.is_floating_point():
            raise InputError(
                f"A batch has input_ids of shape {shape} and labels of shape {tuple(labels.shape)} ({labels.dtype}). "
                "Give each token a class id, or -100, and pad with DataCollatorForTokenClassification."
            )
        return labels.long()

    def own_cells(self, batch: Batch, pad_token_id: int | None) -> np.ndarray:
        return token_mask(batch, pad_token_id)

    def starts(self, token_ids: TokenRows, labels: np.ndarray) -> np.ndarray:
        return np.cumsum([0, *map(len, token_ids)])

    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
        logits, targets = logits.flatten(end_dim=-2), targets.flatten(end_dim=-2)
        losses = torch.nn.functional.cross_entropy(logits, targets, label_smoothing=smoothing, reduction="none")
        is_labelled = targets.any(dim=-1)
        return (losses * is_labelled).sum() / is_labelled.sum()

    def labelled_outputs(self, labels: torch.Tensor) -> torch.Tensor:
        return labels != IGNORED


def task_of(model: torch.nn.Module, batch: Batch | None = None) -> SingleLabel:
    """The task that a model is set up for. Where it leaves that open, a `batch` shows it, as it does to the model."""
    config = getattr(model, "config", None)
    problem = getattr(config, "problem_type", None)
    heads = " ".join(kind.__name__ for module in model.modules() for kind in type(module).__mro__)
    if "ForTokenClassification" in heads:
        return TokenLabels()
    if problem == "multi_label_classification":
        return MultiLabel()
    if problem == "regression" or getattr(config, "num_labels", None) == 1:
        raise InputError("The model is set up for regression, and has no classes. Use transformers.Trainer for that.")
    if problem or batch is None or batch.get("labels") is None:
        return SingleLabel()
    labels = torch.as_tensor(batch["labels"])
    if labels.ndim != 2 or labels.shape[1] == 1:
        return SingleLabel()
    is_by_token = labels.shape == np.shape(batch.get("input_ids", ())) and not labels.is_floating_point()
    if is_by_token and getattr(model, "get_output_embeddings", lambda: None)() is not None:
        raise InputError("The model is a language model, and has no classes. Use transformers.Trainer for that.")
    return TokenLabels() if is_by_token and "ForSequenceClassification" not in heads else MultiLabel()


def has_stock_loss(model: torch.nn.Module) -> bool:
    """Say whether the model's loss is known to be plain cross-entropy: that of transformers' heads, or TextCNN's."""
    model = getattr(model, "_orig_mod", model)
    if hasattr(model, "get_base_model"):
        model = model.get_base_model()  # type: ignore[operator]
    if "_loss_function" in vars(model) or model._forward_hooks:
        return False
    return getattr(model.forward, "__module__", "").startswith(("transformers.", "hf_lld.textcnn."))
