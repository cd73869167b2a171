"""Reading labels and tokens out of a collated batch."""

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from hf_lld.errors import InputError
from hf_lld.mended_trainer import IGNORED, Batch

UNLABELLED = (-1, IGNORED)

TokenRows = list[np.ndarray]


def class_labels(batch: Batch) -> torch.Tensor:
    """The batch's class ids, `(batch,)`, with every unlabelled row as `IGNORED`."""
    if batch.get("labels") is None:
        raise InputError(
            f"Training batches have no labels, only {sorted(batch)}. Name the column of class ids 'label' or 'labels'."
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
    labels = labels.long()
    return labels.masked_fill(labels == -1, IGNORED)


def token_rows(batch: Batch, pad_token_id: int | None) -> TokenRows:
    """Each row's token ids without its padding."""
    if batch.get("input_ids") is None:
        raise InputError(f"Training batches have no input_ids, only {sorted(batch)}. Tokenize the dataset first.")
    token_ids = torch.as_tensor(batch["input_ids"]).cpu().numpy()
    if token_ids.ndim != 2:
        raise InputError(f"Expected input_ids of shape (batch, length), one text a row; got {token_ids.shape}.")
    mask = batch.get("attention_mask")
    masks = [None] * len(token_ids) if mask is None else torch.as_tensor(mask).cpu().numpy()
    return [without_padding(row, mask, pad_token_id) for row, mask in zip(token_ids, masks, strict=True)]


def without_padding(token_ids: np.ndarray, mask: np.ndarray | None, pad_token_id: int | None) -> np.ndarray:
    """The same array for a text however it was padded, and whether or not it came with a mask."""
    kept = token_ids != pad_token_id
    if mask is not None:
        kept &= mask != 0
    return token_ids[kept].astype(np.int32)


def select_rows(batch: Batch, kept: torch.Tensor) -> Batch:
    """The batch with only the rows that the boolean tensor `kept` marks."""
    return {
        name: value[kept] if torch.is_tensor(value) and value.shape[:1] == kept.shape else value
        for name, value in batch.items()
    }


def decode(token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase) -> list[str]:
    """The texts behind token ids, as far as the tokenizer kept them."""
    return tokenizer.batch_decode([row.tolist() for row in token_ids], skip_special_tokens=True)
