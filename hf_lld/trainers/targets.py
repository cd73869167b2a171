"""What each row of a batch is trained towards, given an audit."""

from typing import NamedTuple

import numpy as np
import torch

from hf_lld.trainers.batches import TokenRows


class Judged(NamedTuple):
    """What an audit says of a training set.

    Attributes:
        probabilities: Of each class, for each cell of the labels.
        corrected: A class for each cell.
        channel: `channel[true, given]`.
        trusted: Marks the reviewed rows.
    """

    probabilities: np.ndarray
    corrected: np.ndarray
    channel: np.ndarray
    trusted: np.ndarray


class Beliefs:
    """What the audit says of the rows of a batch.

    A row is known by its tokens and labels, which every dataset and collator passes on. An id column they may not.

    Args:
        token_ids: Each training row's tokens.
        labels: Their own cells of the labels, one row after another, with -1 for no label.
        starts: Where each row begins among those, and then their end.
        judged: Of the same cells.
    """

    def __init__(self, token_ids: TokenRows, labels: np.ndarray, starts: np.ndarray, judged: Judged) -> None:
        self.judged = judged
        # Among copies, a reviewed one comes last and speaks for all.
        self.start_of = {
            _key(token_ids[row], labels[starts[row] : starts[row + 1]]): starts[row]
            for row in np.argsort(judged.trusted, kind="stable").tolist()
        }

    def __call__(
        self, token_ids: TokenRows, labels: torch.Tensor, own_cells: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """A probability for each class of each cell, and the corrected labels, on the host.

        A cell without a label has all zeros, and so has every cell of a row that the audit has not seen.
        """
        given = labels.long().numpy().reshape(len(labels), -1)
        beliefs = one_hot(torch.from_numpy(given), len(self.judged.channel)).numpy()
        corrected = given.copy()
        for row, own in enumerate(own_cells.reshape(given.shape)):
            if (start := self.start_of.get(_key(token_ids[row], np.maximum(given[row, own], -1)))) is None:
                beliefs[row] = 0
                continue
            cells = start + np.flatnonzero(given[row, own] >= 0)
            beliefs[row, own & (given[row] >= 0)] = self.judged.probabilities[cells]
            corrected[row, own & (given[row] >= 0)] = self.judged.corrected[cells]
        return torch.from_numpy(beliefs).view(*labels.shape, -1), torch.from_numpy(corrected).view_as(labels).to(labels)


def one_hot(labels: torch.Tensor, classes: int) -> torch.Tensor:
    """All zeros where there is no label."""
    return (labels[..., None] == torch.arange(classes, device=labels.device)).float()


def mixed_targets(
    beliefs: torch.Tensor, labels: torch.Tensor, logits: torch.Tensor, channel: torch.Tensor, audit_weight: float
) -> torch.Tensor:
    """Mix the audit's judgement of each label with the model's own. One that the audit is sure of stays so.

    Args:
        beliefs: From `Beliefs`.
        labels: The given class ids. Where there is none, the targets are all zeros.
        logits: The model's, in the shape of the beliefs.
        channel: `channel[true, given]`: how often each true class gets each label.
        audit_weight: The audit's share.
    """
    # Cross-entropy to this has the gradient of the given label's likelihood through the noise channel.
    own = (logits.detach() + channel.T[labels.long().clamp(min=0)].log()).softmax(dim=-1) * (labels[..., None] >= 0)
    weight = audit_weight * beliefs.any(dim=-1, keepdim=True)
    is_settled = (beliefs == 1).any(dim=-1, keepdim=True)
    return torch.where(is_settled, beliefs, weight * beliefs + (1 - weight) * own)


def fixed_targets(beliefs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """The targets where the model has no say: the audit's, or the given label for a row that it has not seen."""
    return torch.where(beliefs.any(dim=-1, keepdim=True), beliefs, one_hot(labels, beliefs.shape[-1]))


def _key(token_ids: np.ndarray, label: np.ndarray) -> int:
    return hash((token_ids.tobytes(), label.tobytes()))
