"""What the trainers must know of a kind of label. The rest of them holds for any kind."""

import logging

import numpy as np
import torch

from hf_lld.errors import InputError
from hf_lld.mended_trainer import IGNORED, Batch

logger = logging.getLogger(__name__)


class SingleLabel:
    """One class for each text. Logits and targets are `(rows, classes)`."""

    def labels_of(self, batch: Batch) -> torch.Tensor:
        """The batch's class ids, `(rows,)`, with `IGNORED` for a row that has none."""
        if batch.get("labels") is None:
            raise InputError(
                f"Training batches have no labels, only {sorted(batch)}. "
                "Name the column of class ids 'label' or 'labels'."
            )
        labels = torch.as_tensor(batch["labels"])
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = labels[:, 0]
        if labels.ndim != 1:
            raise InputError(
                f"Each row has {labels[0].numel()} labels. Multi-label and token labels are not supported: "
                "give one class id for each text, or use transformers.Trainer."
            )
        if labels.is_floating_point():
            raise InputError(
                "The labels are floats, and regression is not supported. "
                "Cast class ids to integers, or use transformers.Trainer."
            )
        return labels.long().masked_fill(labels == -1, IGNORED)

    def is_labelled(self, labels: torch.Tensor) -> torch.Tensor:
        """Whether each row has anything to train on."""
        return labels != IGNORED

    def check(self, labels: np.ndarray, num_labels: int | None) -> None:
        """Refuse a training set's labels if they cannot be trained on, and count the rows that have none."""
        unlabelled = np.isin(labels, (-1, IGNORED))
        if unlabelled.all():
            raise InputError(
                f"The training set has no labelled rows ({len(labels)} rows in all). Check its label column."
            )
        outside = ~unlabelled & ((labels < 0) | (labels >= (num_labels or np.inf)))
        if outside.any():
            row = int(outside.argmax())
            raise InputError(
                f"Training row {row} has label {labels[row]}, and the model has {num_labels} outputs. "
                "Number the classes from 0, and load the model with num_labels set to their count."
            )
        if len(classes := np.unique(labels[~unlabelled])) == 1:
            raise InputError(f"Every training row has label {classes[0]}. A classifier needs two classes or more.")
        if unlabelled.any():
            logger.warning("Set aside %d of %d training rows that have no label.", unlabelled.sum(), len(labels))

    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float) -> torch.Tensor:
        """The mean loss to class ids, or to a probability for each class."""
        return torch.nn.functional.cross_entropy(logits, targets, label_smoothing=smoothing)


def task_of(num_labels: int | None, problem_type: str | None) -> SingleLabel:
    """The task that a model's config sets it up for."""
    problem = "regression" if num_labels == 1 else problem_type
    if problem in ("regression", "multi_label_classification"):
        raise InputError(
            "This trainer needs one class for each text, and the model is set up for "
            f"{problem.replace('multi_label_', 'multi-label ')}. Use transformers.Trainer for that."
        )
    return SingleLabel()
