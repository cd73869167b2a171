"""Telling whether a checkpoint is whole, in each of the forms that the Trainer, FSDP and DeepSpeed write."""

import json
import pickle
import zipfile
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from hf_lld.distributed import rank_and_world_size

# Resuming needs a file for every pattern of any one of these layouts.
LAYOUTS = {
    "unsharded": ("*.safetensors", "optimizer.pt", "scheduler.pt"),
    "FSDP, gathered": ("pytorch_model_fsdp.bin", "optimizer.bin", "scheduler.pt"),
    "FSDP, in shards": ("pytorch_model_fsdp_0/.metadata", "optimizer_0/.metadata", "scheduler.pt"),
    "DeepSpeed": ("latest", "global_step*/*model_states.pt", "global_step*/*optim_states.pt"),
}
# DeepSpeed writes a file of each of these for every process, if it writes any.
FILES_OF_EACH_PROCESS = ("global_step*/*zero_pp_rank_*optim_states.pt", "global_step*/zero_pp_rank_*model_states.pt")
ARCHIVE_SUFFIXES = (".pt", ".pth", ".bin")


def can_resume_from(checkpoint: Path) -> bool:
    """Say whether a checkpoint is whole, and so is the best one that it knows of, which the run may end on."""
    if not _is_whole(checkpoint):
        return False
    best_step = _trainer_state(checkpoint).get("best_global_step")
    return best_step is None or _is_whole(checkpoint.with_name(f"checkpoint-{best_step}"))


def _is_whole(checkpoint: Path) -> bool:
    """Say whether a checkpoint has all the files that resuming needs, and none was cut short."""
    try:
        # The Trainer writes its state last.
        _trainer_state(checkpoint)
        return _has_all_files(checkpoint) and all(map(_has_full_length, checkpoint.rglob("*")))
    except (OSError, ValueError, EOFError, SafetensorError, pickle.UnpicklingError):
        return False


def _trainer_state(checkpoint: Path) -> dict[str, Any]:
    """Read what the Trainer recorded of its progress in a checkpoint."""
    return json.loads((checkpoint / "trainer_state.json").read_text(encoding="utf-8"))


def _has_all_files(checkpoint: Path) -> bool:
    """Say whether a checkpoint has the files of one of the `LAYOUTS`, and those of every process."""
    _, world_size = rank_and_world_size()
    if any(0 < len(list(checkpoint.glob(pattern))) < world_size for pattern in FILES_OF_EACH_PROCESS):
        return False
    return any(all(any(checkpoint.glob(pattern)) for pattern in layout) for layout in LAYOUTS.values())


def _has_full_length(file: Path) -> bool:
    """Say whether a file is as long as it says, or raise if it cannot be opened. Its tensors are not read."""
    if file.suffix == ".safetensors":
        with safe_open(file, framework="numpy"):
            return True
    if file.suffix in ARCHIVE_SUFFIXES:
        return zipfile.is_zipfile(file)
    if file.name == ".metadata":
        return _has_all_shards(file.parent)
    return True


def _has_all_shards(folder: Path) -> bool:
    """Say whether the files of a `torch.distributed.checkpoint` reach the end of every tensor that its index lists."""
    from torch.distributed.checkpoint import FileSystemReader

    places = FileSystemReader(folder).read_metadata().storage_data.values()
    return all((folder / place.relative_path).stat().st_size >= place.offset + place.length for place in places)
