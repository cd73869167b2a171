"""What code outside a `Trainer` needs under `accelerate launch`. A lone process imports nothing for it."""

import atexit
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from functools import cache
from typing import TypeVar

T = TypeVar("T")
Result = TypeVar("Result")

EXIT_PAUSE_SECONDS = 0.2
# A process may wait long while another downloads, encodes or saves, and NCCL's own limit is ten minutes.
TIMEOUT_SECONDS = 2 * 60 * 60
# The launcher sets one of these variables to have models sharded.
SHARDING_VARIABLES = {"fsdp": "ACCELERATE_USE_FSDP", "deepspeed": "ACCELERATE_USE_DEEPSPEED"}
LOADS_ON_FIRST_PROCESS = "FSDP_CPU_RAM_EFFICIENT_LOADING"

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
    """Return this process's rank and the number that share the work, joining their group if need be."""
    if not _sharing.get() or _launched_processes() == 1:
        return 0, 1
    from accelerate import PartialState

    state = PartialState(cpu=uses_cpu(), timeout=timedelta(seconds=TIMEOUT_SECONDS))
    return state.process_index, state.num_processes


def uses_cpu() -> bool:
    """Say whether models run on the CPU, because there is no accelerator or because the launch asks for that."""
    import torch

    return _is_set("ACCELERATE_USE_CPU") or not torch.accelerator.is_available()


def process_device() -> str:
    """Name the device for this process's models, with its index. Under a launcher each process has its own.

    A bare "cuda" would not do. It means the current GPU, which is the first in any new thread, and in any process
    that has not yet joined its group.
    """
    import torch

    if uses_cpu():
        return "cpu"
    if "LOCAL_RANK" in os.environ:
        index = int(os.environ["LOCAL_RANK"]) % torch.accelerator.device_count()
    else:
        index = torch.accelerator.current_device_index()
    return f"{torch.accelerator.current_accelerator()}:{index}"


def launch_arguments() -> dict[str, bool | int]:
    """Return the `TrainingArguments` with which a `Trainer` joins the launch as `rank_and_world_size` does."""
    return {"use_cpu": uses_cpu(), "ddp_timeout": TIMEOUT_SECONDS}


def gather_from_all(value: T) -> list[T]:
    """The `value` of each process that shares the work, in rank order. All must call this together."""
    if rank_and_world_size()[1] == 1:
        return [value]
    from accelerate.utils import gather_object

    return gather_object([value])


def divided(items: Sequence[T], compute: Callable[[Sequence[T]], Sequence[Result]]) -> list[Result]:
    """Have each process `compute` the results for one run of the items, and return them all in order.

    All the processes that share the work must call this together, with the same items.
    """
    rank, world_size = rank_and_world_size()
    share = items[len(items) * rank // world_size : len(items) * (rank + 1) // world_size]
    results = list(compute(share)) if share else []
    return [result for part in gather_from_all(results) for result in part]


def wait_for_all() -> None:
    """Return once every process that shares the work has reached this line."""
    gather_from_all(None)


def sharding() -> str | None:
    """Name the library with which the launcher shards models, if it does."""
    return next((name for name, variable in SHARDING_VARIABLES.items() if _is_set(variable)), None)


def stop_sharding() -> None:
    """Have every later `Trainer` keep a whole model on each process, whatever the launcher asked for."""
    for variable in SHARDING_VARIABLES.values():
        os.environ.pop(variable, None)


@contextmanager
def loading_whole_models() -> Iterator[None]:
    """Make `from_pretrained` give each process all of a model's weights, for a model that it will run alone.

    Under ZeRO-3 it would otherwise shard them. Under FSDP it may leave those that a checkpoint lacks unset on all
    but a machine's first process.
    """
    from transformers.integrations import deepspeed

    # transformers has no public way to set this config aside and bring it back.
    deepspeed_config = deepspeed._hf_deepspeed_config_weak_ref
    deepspeed.unset_hf_deepspeed_config()
    fsdp_setting = os.environ.pop(LOADS_ON_FIRST_PROCESS, None)
    try:
        yield
    finally:
        deepspeed._hf_deepspeed_config_weak_ref = deepspeed_config
        if fsdp_setting is not None:
            os.environ[LOADS_ON_FIRST_PROCESS] = fsdp_setting


def _is_set(variable: str) -> bool:
    """Say whether an environment variable is true, in any of the spellings that Accelerate takes."""
    return os.environ.get(variable, "").lower() in ("1", "true", "t", "yes", "y", "on")


def leave_launch() -> tuple[int, int]:
    """Go on as a lone process with one of the launch's GPUs, and return the former rank and world size."""
    stop_sharding()
    rank = int(os.environ.get("RANK", "0"))
    world_size = _launched_processes()
    if world_size == 1:
        return 0, 1
    local_rank = int(os.environ.get("LOCAL_RANK", "0"))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    devices = [str(local_rank)] if visible is None else visible.split(",")
    os.environ["CUDA_VISIBLE_DEVICES"] = devices[local_rank % len(devices)]
    for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"):
        os.environ.pop(name, None)
    return rank, world_size
