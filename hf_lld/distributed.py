"""The few facts and collectives that code outside a `Trainer` needs under `accelerate launch`."""

import os
from typing import TypeVar

T = TypeVar("T")


def is_main_process() -> bool:
    """Whether this process is the one that prints and writes. Needs no process group, so it is safe at start-up."""
    return int(os.environ.get("RANK", "0")) == 0


def rank_and_world_size() -> tuple[int, int]:
    """This process's place in the launch, joining the process group if the launcher asked for one."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return 0, 1
    import torch
    from accelerate import PartialState

    if not torch.distributed.is_initialized():
        PartialState(cpu=not torch.accelerator.is_available())
    return torch.distributed.get_rank(), torch.distributed.get_world_size()


def gather_from_all(value: T) -> list[T]:
    """Every process's `value`, in rank order. All processes must call this together."""
    _, world_size = rank_and_world_size()
    if world_size == 1:
        return [value]
    import torch

    values = [value] * world_size
    torch.distributed.all_gather_object(values, value)
    return values


def wait_for_all() -> None:
    """Return once every process has reached this line."""
    gather_from_all(None)
