"""The size of a frozen model's pass."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import torch

T = TypeVar("T")


def tokens_per_pass(device: torch.device, dtype: torch.dtype) -> int:
    """Return the budget for `within_budget`. The logits of a GPU's pass take about a gigabyte.

    One question fills a CPU. In 16 bits each sequence is read alone there, since padding would change its rounding.
    """
    if device.type != "cpu":
        return 8192
    return 512 if dtype == torch.float32 else 0


def within_budget(items: Iterable[T], budget: int, length: Callable[..., int] = len) -> Iterator[list[T]]:
    """Yield consecutive batches whose padded size is within the budget, or that hold one item alone."""
    batch: list[T] = []
    widest = 0
    for item in items:
        widest = max(widest, length(item))
        if batch and (len(batch) + 1) * widest > budget:
            yield batch
            batch, widest = [], length(item)
        batch.append(item)
    if batch:
        yield batch
