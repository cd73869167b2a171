"""Two classes, for a model that gives one number a text."""

import numpy as np
import torch

from hf_lld.errors import InputError
from hf_lld.patched_trainer import IGNORED, Batch
from hf_lld.trainers.batches import TokenRows
from hf_lld.trainers.kinds.classes import ClassKind

IS_REGRESSION = (
    "The model has one output and the labels are not all 0 or 1, so this is regression, which has no classes. "
    "Use transformers.Trainer for that."
)


class OneLogitKind(ClassKind):
    """Each row's label is 0 or 1, of any dtype. The script's own loss takes the model's output for the logit of 1."""

    keeps_script_loss = True

    def _checked_labels(self, labels: torch.Tensor, batch: Batch) -> torch.Tensor:
        """Accept a 0 or a 1 for each row, alone or in a list of its own."""
        if not are_binary(labels):
            raise InputError(IS_REGRESSION)
        return labels.reshape(-1).long()

    def for_script(self, batch: Batch, labels: torch.Tensor) -> torch.Tensor:
        """Give the labels the shape and the dtype of the batch's own."""
        given = torch.as_tensor(batch["labels"])
        return labels.to(given.dtype).reshape(given.shape)

    def class_names(self, id2label: dict[int, str], token_ids: TokenRows, labels: np.ndarray) -> list[str]:
        """Name the two classes by their numbers, since the model names only its one output."""
        return ["0", "1"]

    def _check_classes(self, labels: np.ndarray, row_of_label: np.ndarray, num_labels: int | None) -> None:
        """Refuse labels other than 0 and 1, and labels that are all the same."""
        if not np.isin(labels, (0, 1)).all():
            raise InputError(IS_REGRESSION)
        super()._check_classes(labels, row_of_label, num_labels=2)

    def class_logits(self, logits: torch.Tensor) -> torch.Tensor:
        """Give each row two logits, whose softmax is the sigmoid of the model's one."""
        if logits.ndim == 2 and logits.shape[1] > 1:
            # A model of the script's own may take its labels as floats, and still have a logit for each class.
            return logits
        logits = logits.reshape(-1, 1)
        return torch.cat([torch.zeros_like(logits), logits], dim=1)

    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
        """Return the mean binary cross-entropy."""
        return super().loss(self.class_logits(logits), targets, smoothing)

    def predicted_cells(self, logits: torch.Tensor) -> torch.Tensor:
        """Return each row's likelier class."""
        return self.class_logits(logits).argmax(dim=-1)

    def for_evaluation(self, labels: torch.Tensor) -> torch.Tensor:
        """Count a row without a label as a 0, since a loss on one output cannot ignore a row."""
        return labels.clamp(min=0)


class OneScoreKind(OneLogitKind):
    """The labels are 0 or 1, and transformers' own head fits its one output to them by the squared error."""

    def for_script(self, batch: Batch, labels: torch.Tensor) -> torch.Tensor:
        """Make floats of the labels, which the squared error needs."""
        return super().for_script(batch, labels).float()

    def class_logits(self, logits: torch.Tensor) -> torch.Tensor:
        """Give each row two logits, of which the second is the larger if the output is nearer to 1 than to 0."""
        return super().class_logits(logits - 0.5)

    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
        """Return the mean squared error against the probability of class 1."""
        return torch.nn.functional.mse_loss(logits.reshape(-1), targets[:, 1])


def are_binary(labels: torch.Tensor) -> bool:
    """Say whether a batch has one label a row, and each is 0, 1 or missing."""
    return labels.numel() == len(labels) and set(labels.reshape(-1).tolist()) <= {0, 1, -1, IGNORED}
