"""Reading tokens out of a collated batch, changing its labels, and moving it to a device."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from accelerate.utils import send_to_device
from transformers import PreTrainedTokenizerBase

from hf_lld.errors import InputError
from hf_lld.patched_trainer import Batch

TOKENIZE_FIRST = (
    "Tokenize the dataset first, or pass the function that tokenizes a batch as data_collator, "
    "with remove_unused_columns=False."
)

# Each row's token ids, without padding.
TokenRows = list[np.ndarray]
Moved = TypeVar("Moved")


def token_rows(batch: Batch, pad_token_id: int | None) -> TokenRows:
    """Return each row's token ids without its padding."""
    mask = token_mask(batch, pad_token_id)
    token_ids = torch.as_tensor(batch["input_ids"]).cpu().numpy().astype(np.int32)
    return [row[is_kept] for row, is_kept in zip(token_ids, mask, strict=True)]


def token_mask(batch: Batch, pad_token_id: int | None) -> np.ndarray:
    """Return a mask of the batch's `input_ids` that are not padding."""
    if batch.get("input_ids") is None:
        raise InputError(f"Training batches have no input_ids, only {sorted(batch)}. {TOKENIZE_FIRST}")
    token_ids = torch.as_tensor(batch["input_ids"]).cpu().numpy()
    if token_ids.ndim != 2:
        raise InputError(
            f"Expected input_ids of shape (batch, length), with one text in each row; got {token_ids.shape}."
        )
    attention_mask = batch.get("attention_mask")
    if attention_mask is None:
        return is_token(token_ids, None, pad_token_id)
    return is_token(token_ids, torch.as_tensor(attention_mask).cpu().numpy(), pad_token_id)


def is_token(token_ids: np.ndarray, attention_mask: np.ndarray | None, pad_token_id: int | None) -> np.ndarray:
    """Say which token ids are not padding.

    The padding token is left out even where the mask keeps it, so that a text has the same tokens with or without one.
    """
    is_not_padding = token_ids != pad_token_id
    if attention_mask is None:
        return is_not_padding
    return is_not_padding & (attention_mask != 0)


def with_labels(batch: Batch, labels: torch.Tensor) -> Batch:
    """Return a batch of the same type with other labels."""
    return type(batch)({**batch, "labels": labels})  # type: ignore[call-arg]


def only_rows(batch: Batch, is_kept: torch.Tensor) -> Batch:
    """Return a batch of the same type with only some rows. Values that are not a tensor of rows stay whole."""
    if is_kept.all():
        return batch
    columns = dict(batch)
    for name, value in batch.items():
        if torch.is_tensor(value) and value.shape[:1] == is_kept.shape:
            columns[name] = value[is_kept]
    return type(batch)(columns)  # type: ignore[call-arg]


def to_device(value: Moved, device: torch.device) -> Moved:
    """Copy tensors to a device. On CUDA, which alone promises that it is safe, this does not wait for the copy."""
    return send_to_device(value, device, non_blocking=device.type == "cuda")


def decode(token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase) -> list[str]:
    """Return the texts behind token ids, as far as the tokenizer kept them."""
    return tokenizer.batch_decode([row.tolist() for row in token_ids], skip_special_tokens=True)


@contextmanager
def random_state_restored() -> Iterator[None]:
    """Put the random generators of Python, NumPy and torch back as they were once the block ends.

    Datasets, collators and dropout draw random numbers, and an extra pass must not change the run that follows.
    """
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(devices=gpus):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
