"""What each row of a batch is trained towards, given an audit."""

import numpy as np
import torch

from hf_lld.trainers.batches import TokenRows


class Beliefs:
    """The audit's probabilities for the rows of a batch.

    A row is known by its tokens and label, which every dataset and collator passes on. An id column they may not.
    """

    def __init__(
        self, token_ids: TokenRows, labels: np.ndarray, probabilities: np.ndarray, trusted: np.ndarray
    ) -> None:
        self.probabilities = probabilities
        # Among copies, a reviewed one comes last and speaks for all.
        self.row_of = {_key(token_ids[row], labels[row]): row for row in np.argsort(trusted, kind="stable").tolist()}

    def __call__(self, token_ids: TokenRows, labels: torch.Tensor) -> torch.Tensor:
        """`(rows, classes)`, on the host. A row that the audit has not seen is all zeros."""
        rows = np.array([self.row_of.get(_key(*row), -1) for row in zip(token_ids, labels.numpy(), strict=True)])
        beliefs = self.probabilities[rows].astype(np.float32)
        beliefs[rows < 0] = 0
        return torch.from_numpy(beliefs)


def mixed_targets(
    beliefs: torch.Tensor, labels: torch.Tensor, logits: torch.Tensor, channel: torch.Tensor, audit_weight: float
) -> torch.Tensor:
    """Mix the audit's judgement of each label with the model's own. One that the audit is sure of stays so.

    Args:
        beliefs: `(rows, classes)`, from `Beliefs`.
        labels: The given class ids.
        logits: The model's.
        channel: `channel[true, given]`: how often each true class gets each label.
        audit_weight: The audit's share.
    """
    # Cross-entropy to this has the gradient of the given label's likelihood through the noise channel.
    own = (logits.detach() + channel.T[labels].log()).softmax(dim=-1)
    weight = audit_weight * beliefs.any(dim=-1, keepdim=True)
    is_settled = (beliefs == 1).any(dim=-1, keepdim=True)
    return torch.where(is_settled, beliefs, weight * beliefs + (1 - weight) * own)


def fixed_targets(beliefs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """The targets where the model has no say: the audit's, or the given label for a row that it has not seen."""
    given = torch.nn.functional.one_hot(labels, beliefs.shape[-1])
    return torch.where(beliefs.any(dim=-1, keepdim=True), beliefs, given)


def _key(token_ids: np.ndarray, label: np.ndarray) -> int:
    return hash((token_ids.tobytes(), label.tobytes()))
