"""Treating the batches of several processes as one."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed as dist

from hf_lld.trainers.batches import IGNORED, Batch


class _GatherRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, local: torch.Tensor, sizes: list[int]) -> torch.Tensor:
        rank = dist.get_rank()
        context.rows = slice(sum(sizes[:rank]), sum(sizes[: rank + 1]))
        joint = local.new_zeros((sum(sizes), *local.shape[1:]))
        joint[context.rows] = local
        dist.all_reduce(joint)
        return joint

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        # Every process computes the same joint loss, and their gradients are then averaged, not summed.
        return gradient[context.rows] * dist.get_world_size(), None


def gather_rows(local: torch.Tensor, sizes: list[int]) -> torch.Tensor:
    """Join every process's rows, `sizes[rank]` of them each, for a loss that all processes compute alike."""
    return local if len(sizes) == 1 else _GatherRows.apply(local, sizes)


def without_filler(batches: Iterator[Batch], accelerator: Any) -> Iterator[Batch]:
    """Unlabel the repeated rows with which Accelerate fills an epoch's last batch, so that no row counts twice."""
    for batch in batches:
        state = accelerator.gradient_state
        if state.end_of_dataloader and state.remainder > 0 and batch.get("labels") is not None:
            labels = batch["labels"].clone()
            labels[max(state.remainder - accelerator.process_index * len(labels), 0) :] = IGNORED
            batch = {**batch, "labels": labels}
        yield batch
