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


def leave_launch() -> tuple[int, int]:
    """Go on as a lone process with one of the launch's GPUs, and return the former rank and world size."""
    rank, world_size = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
    if world_size == 1:
        return 0, 1
    local_rank, visible = int(os.environ.get("LOCAL_RANK", "0")), os.environ.get("CUDA_VISIBLE_DEVICES")
    devices = [str(local_rank)] if visible is None else visible.split(",")
    os.environ["CUDA_VISIBLE_DEVICES"] = devices[local_rank % len(devices)]
    for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"):
        os.environ.pop(name, None)
    return rank, world_size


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
