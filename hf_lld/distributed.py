"""What code outside a `Trainer` needs under `accelerate launch`. A lone process imports nothing for it."""

import atexit
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

T = TypeVar("T")

EXIT_PAUSE_SECONDS = 0.2

_sharing = ContextVar("sharing", default=False)


def is_main_process() -> bool:
    """Whether this process is the one that prints and writes. Needs no process group, so it is safe at start-up."""
    return int(os.environ.get("RANK", "0")) == 0


def _launched_processes() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


@contextmanager
def sharing_work() -> Iterator[None]:
    """Promise that every process of a launch runs this block, so that they may divide its work.

    Elsewhere each process works alone, since a user's script may call us on one rank only.
    """
    if _launched_processes() > 1:
        _pause_at_exit()
    token = _sharing.set(True)
    try:
        yield
    finally:
        _sharing.reset(token)


@cache
def _pause_at_exit() -> None:
    """Gloo's threads need the GIL to free the last collective's tensors, and abort a Python that is shutting down.

    Destroying the process group does not wait for them while a model still refers to it.
    """
    atexit.register(time.sleep, EXIT_PAUSE_SECONDS)


def rank_and_world_size() -> tuple[int, int]:
    """This process's place among those that share the work, joining their group if need be."""
    if not _sharing.get() or _launched_processes() == 1:
        return 0, 1
    import torch
    from accelerate import PartialState
    from accelerate.utils import parse_flag_from_env

    state = PartialState(cpu=parse_flag_from_env("ACCELERATE_USE_CPU") or not torch.accelerator.is_available())
    return state.process_index, state.num_processes


def gather_from_all(value: T) -> list[T]:
    """The `value` of each process that shares the work, in rank order. All must call this together."""
    if rank_and_world_size()[1] == 1:
        return [value]
    from accelerate.utils import gather_object

    return gather_object([value])


def wait_for_all() -> None:
    """Return once every process that shares the work has reached this line."""
    gather_from_all(None)


def leave_launch() -> tuple[int, int]:
    """Go on as a lone process with one of the launch's GPUs, and return the former rank and world size."""
    rank, world_size = int(os.environ.get("RANK", "0")), _launched_processes()
    if world_size == 1:
        return 0, 1
    local_rank, visible = int(os.environ.get("LOCAL_RANK", "0")), os.environ.get("CUDA_VISIBLE_DEVICES")
    devices = [str(local_rank)] if visible is None else visible.split(",")
    os.environ["CUDA_VISIBLE_DEVICES"] = devices[local_rank % len(devices)]
    for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"):
        os.environ.pop(name, None)
    return rank, world_size
