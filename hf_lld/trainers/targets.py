"""What each row of a batch is trained towards, given an audit.

A cell is one entry of a row's labels: its class, one of its tags, or the tag of one of its tokens.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
import torch

from hf_lld.trainers.batches import TokenRows
from hf_lld.trainers.rows.tokenized import TokenizedRows

KEY_BYTES = 12


class AuditTargets(NamedTuple):
    """What an audit says of a training set.

    Attributes:
        probabilities: The probability of each class, for each cell.
        corrected: The class to train on, for each cell.
        noise_matrix: `noise_matrix[true, given]` is how often each true class gets each label.
        is_reviewed: Whether each row was reviewed.
        is_junk: Whether a review found each row to be junk.
    """

    probabilities: np.ndarray
    corrected: np.ndarray
    noise_matrix: np.ndarray
    is_reviewed: np.ndarray
    is_junk: np.ndarray


class BatchRows(NamedTuple):
    """The rows of a batch, on the host.

    Attributes:
        token_ids: Each row's tokens.
        labels: The given class ids.
        is_unpadded: A mask of the cells of `labels` that are not padding.
    """

    token_ids: TokenRows
    labels: torch.Tensor
    is_unpadded: np.ndarray

    def row_keys(self) -> Iterator[bytes]:
        """Yield the key by which each row is looked up."""
        labels = np.maximum(self.labels.long().numpy().reshape(len(self.labels), -1), -1)
        masks = self.is_unpadded.reshape(labels.shape)
        for token_ids, cells, is_unpadded in zip(self.token_ids, labels, masks, strict=True):
            yield _row_key(token_ids, cells[is_unpadded])


@dataclass(frozen=True)
class TargetLookup:
    """Finds what the audit says of the rows of a batch.

    A row is known by its tokens and labels, which every dataset and collator passes on. An id column they may not.

    Attributes:
        targets: What the audit says of the training set.
        first_cell_of: The position of each row's first cell in `targets`, by the row's key.
        junk: The keys of the rows that are junk.
    """

    targets: AuditTargets
    first_cell_of: dict[bytes, int]
    junk: set[bytes]

    @classmethod
    def of(cls, rows: TokenizedRows, targets: AuditTargets) -> Self:
        """Index the targets of the training rows."""
        keys = row_keys(rows)
        # Copies share a key. A reviewed one comes last, so that it decides for all of them.
        reviewed_last = np.argsort(targets.is_reviewed, kind="stable").tolist()
        first_cell_of = {keys[row]: rows.starts[row] for row in reviewed_last}
        # Copies cannot be told apart, so they are left out only if all of them are junk.
        junk = set(compress(keys, targets.is_junk)) - set(compress(keys, ~targets.is_junk))
        return cls(targets, first_cell_of, junk)

    def is_junk(self, batch: BatchRows) -> list[bool]:
        """Say whether a review found each row to be junk."""
        return [key in self.junk for key in batch.row_keys()]

    def find(self, batch: BatchRows) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the audit's probability of each class for each cell, and the corrected labels.

        The probabilities are all zeros for a cell without a label, and for a row that the audit has not seen.
        """
        given = batch.labels.long().numpy().reshape(len(batch.labels), -1)
        is_unpadded = batch.is_unpadded.reshape(given.shape)
        posteriors = one_hot(torch.from_numpy(given), len(self.targets.noise_matrix)).numpy()
        corrected = given.copy()
        for row, key in enumerate(batch.row_keys()):
            if key not in self.first_cell_of:
                posteriors[row] = 0
                continue
            is_labelled = given[row] >= 0
            in_batch = is_unpadded[row] & is_labelled
            in_targets = self.first_cell_of[key] + np.flatnonzero(is_labelled[is_unpadded[row]])
            posteriors[row, in_batch] = self.targets.probabilities[in_targets]
            corrected[row, in_batch] = self.targets.corrected[in_targets]
        corrected_labels = torch.from_numpy(corrected).view_as(batch.labels).to(batch.labels)
        return torch.from_numpy(posteriors).view(*batch.labels.shape, -1), corrected_labels


def row_keys(rows: TokenizedRows) -> list[bytes]:
    """Return the key by which each row of a dataset is looked up."""
    return [_row_key(token_ids, rows.labels_of(row)) for row, token_ids in enumerate(rows.token_ids)]


def _row_key(token_ids: np.ndarray, labels: np.ndarray) -> bytes:
    """Hash a row's tokens and labels. Unlike Python's `hash`, this gives the same key on every process."""
    return hashlib.blake2b(token_ids.tobytes() + labels.tobytes(), digest_size=KEY_BYTES).digest()


def one_hot(labels: torch.Tensor, classes: int) -> torch.Tensor:
    """Encode class ids as one-hot vectors. A negative id, which is no label, gives all zeros."""
    return (labels[..., None] == torch.arange(classes, device=labels.device)).float()


def mixed_targets(
    posteriors: torch.Tensor,
    labels: torch.Tensor,
    logits: torch.Tensor,
    noise_matrix: torch.Tensor,
    audit_weight: float,
) -> torch.Tensor:
    """Mix the audit's judgement of each label with the model's own, and return a probability for each class.

    Where the audit is certain, its judgement is the target. Where it has none, the model's is.

    Args:
        posteriors: The audit's probabilities, from `TargetLookup.find`.
        labels: The given class ids. Where there is none, the targets are all zeros.
        logits: The model's logits, in the shape of the posteriors.
        noise_matrix: `noise_matrix[true, given]` is how often each true class gets each label.
        audit_weight: The audit's share of the mixture.
    """
    # Forward correction: cross-entropy to this target has the gradient of the given label's likelihood.
    likelihood = noise_matrix.T[labels.long().clamp(min=0)]
    by_model = (logits.detach() + likelihood.log()).softmax(dim=-1).masked_fill(labels[..., None] < 0, 0)
    weight = torch.where(posteriors.any(dim=-1, keepdim=True), audit_weight, 0.0)
    is_certain = (posteriors == 1).any(dim=-1, keepdim=True)
    return torch.where(is_certain, posteriors, weight * posteriors + (1 - weight) * by_model)
