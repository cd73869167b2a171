"""Reading tokens out of a collated batch."""

from typing import TypeVar

import numpy as np
import torch
from accelerate.utils import send_to_device
from transformers import PreTrainedTokenizerBase

from hf_lld.errors import InputError
from hf_lld.mended_trainer import Batch

TokenRows = list[np.ndarray]
Moved = TypeVar("Moved")


def token_rows(batch: Batch, pad_token_id: int | None) -> TokenRows:
    """Each row's token ids without its padding."""
    kept, token_ids = token_mask(batch, pad_token_id), torch.as_tensor(batch["input_ids"]).cpu().numpy()
    return [row[tokens] for row, tokens in zip(token_ids.astype(np.int32), kept, strict=True)]


def token_mask(batch: Batch, pad_token_id: int | None) -> np.ndarray:
    """Marks what is not padding."""
    if batch.get("input_ids") is None:
        raise InputError(f"Training batches have no input_ids, only {sorted(batch)}. Tokenize the dataset first.")
    token_ids = torch.as_tensor(batch["input_ids"]).cpu().numpy()
    if token_ids.ndim != 2:
        raise InputError(f"Expected input_ids of shape (batch, length), one text a row; got {token_ids.shape}.")
    mask = batch.get("attention_mask")
    return is_token(token_ids, None if mask is None else torch.as_tensor(mask).cpu().numpy(), pad_token_id)


def is_token(token_ids: np.ndarray, mask: np.ndarray | None, pad_token_id: int | None) -> np.ndarray:
    """Marks the same tokens of a text however it was padded, and whether or not it came with a mask."""
    return (token_ids != pad_token_id) & (True if mask is None else mask != 0)


def with_labels(batch: Batch, labels: torch.Tensor, kept: torch.Tensor | None = None) -> Batch:
    """A batch of the same type with other labels, and only the rows that the boolean tensor `kept` marks."""
    columns = {**batch, "labels": labels}
    if kept is not None and not kept.all():
        for name, value in columns.items():
            columns[name] = value[kept] if torch.is_tensor(value) and value.shape[:1] == kept.shape else value
    return type(batch)(columns)  # type: ignore[call-arg]


def without_labels(batch: Batch) -> Batch:
    return {name: value for name, value in batch.items() if name != "labels"}


def to_device(value: Moved, device: torch.device) -> Moved:
    """Queue a copy without waiting for the device. Only CUDA promises that this is safe."""
    return send_to_device(value, device, non_blocking=device.type == "cuda")


def decode(token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase) -> list[str]:
    """The texts behind token ids, as far as the tokenizer kept them."""
    return tokenizer.batch_decode([row.tolist() for row in token_ids], skip_special_tokens=True)
