"""One class for each text, written as a probability for each class: a teacher's soft labels, or one-hot ones."""

import torch

from hf_lld.errors import InputError
from hf_lld.patched_trainer import IGNORED, Batch
from hf_lld.trainers.kinds.classes import ClassKind
from hf_lld.trainers.targets import one_hot

# Probabilities may have been rounded. Tags, whose sum is a whole number, are never this close.
SUM_TOLERANCE = 0.05


class SoftLabelKind(ClassKind):
    """Labels and logits have the shape `(rows, classes)`. The audit sees each row's likeliest class."""

    keeps_script_loss = True

    def _checked_labels(self, labels: torch.Tensor, batch: Batch) -> torch.Tensor:
        """Accept a list of probabilities for each row, and return its likeliest class."""
        if labels.ndim != 2:
            raise InputError("Some rows have a probability for each class, and others have one label. Use one form.")
        return labels.argmax(dim=1).masked_fill(~_has_label(labels), IGNORED)

    def for_script(self, batch: Batch, labels: torch.Tensor) -> torch.Tensor:
        """Keep a row's own probabilities if they put its class in `labels` first, and else make that class certain."""
        given = torch.as_tensor(batch["labels"]).cpu()
        if not given.is_floating_point():
            given = given.float()
        probability_of_label = given.gather(1, labels.clamp(min=0)[:, None])
        is_kept = (probability_of_label == given.amax(dim=1, keepdim=True)) | (labels[:, None] == IGNORED)
        return given.where(is_kept, one_hot(labels, given.shape[1]).to(given))

    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
        """Return the binary cross-entropy of each class, which is what transformers' heads use for such labels."""
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, targets)

    def for_evaluation(self, labels: torch.Tensor) -> torch.Tensor:
        """Give a row without a label all zeros, since a loss on probabilities cannot ignore a row."""
        return labels.clamp(min=0)


def are_distributions(labels: torch.Tensor, classes: int | None) -> bool:
    """Say whether each labelled row of a batch has a probability for each of the `classes`, with a sum of 1.

    If their number is not known, any above one will do.
    """
    if labels.ndim != 2 or labels.shape[1] < 2 or classes not in (None, labels.shape[1]):
        return False
    labelled = labels[_has_label(labels)].float()
    return bool((labelled >= 0).all() and ((labelled.sum(dim=1) - 1).abs() <= SUM_TOLERANCE).all())


def _has_label(labels: torch.Tensor) -> torch.Tensor:
    """Say whether each row of a table has a label. One without has -1 or -100 throughout."""
    return ((labels != -1) & (labels != IGNORED)).any(dim=1)
