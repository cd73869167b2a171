"""Writing results so that an interrupted run never leaves one that looks whole."""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hf_lld.errors import InputError

PathLike = str | os.PathLike[str]
PARTIAL = ".partial"


@contextmanager
def atomic_path(destination: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `destination` only if the block finishes."""
    destination = Path(destination)
    if destination.exists() and not (destination.is_file() or destination.is_dir()):
        # A device or a pipe, such as /dev/stdout, must be written to and not replaced.
        yield destination
        return
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    partial = destination.with_name(f".{destination.name}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    try:
        yield partial
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_files(folder: PathLike, last: str, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a temporary folder, whose files move into `folder` only if the block finishes: all of them, or none.

    An earlier result's files leave before any new one comes, so that even a killed process leaves no mixture.

    Args:
        folder: Where the result goes. Its other files are left alone.
        last: The file or subfolder that marks the result as whole.
        outdated: Files of an earlier result that must go even if no new one takes their place.
    """
    folder = Path(folder)
    # On Windows, files would keep the owner-only rights of a `TemporaryDirectory`.
    staging = folder / f".{uuid.uuid4().hex[:8]}{PARTIAL}"
    earlier = folder / f".{uuid.uuid4().hex[:8]}{PARTIAL}"
    staging.mkdir(parents=True)
    try:
        yield staging
        names = [item.relative_to(staging) for item in sorted(staging.rglob("*")) if item.is_file()]
        names.sort(key=lambda name: name.parts[0] == last)
        leaving = [
            name for name in dict.fromkeys([*reversed(names), *map(Path, outdated)]) if (folder / name).is_file()
        ]
        _move_all(
            [(folder / name, earlier / name) for name in leaving] + [(staging / name, folder / name) for name in names]
        )
        shutil.rmtree(earlier, ignore_errors=True)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        # After a failure, whatever could not be moved back must not be deleted.
        if not any(item.is_file() for item in earlier.rglob("*")):
            shutil.rmtree(earlier, ignore_errors=True)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Move each file, or else undo the moves so far. Windows refuses to move a file that is open in Excel."""
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise


def write_text(destination: PathLike, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with atomic_path(destination) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(destination: PathLike, content: object) -> None:
    """Write strict JSON, whole or not at all."""
    write_text(destination, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def require_writable(destination: PathLike) -> None:
    """Refuse, before long work starts, a path whose folder cannot be made or written to."""
    if os.path.exists(destination) and not os.path.isfile(destination) and os.access(destination, os.W_OK):
        return
    existing = next(parent for parent in Path(destination).absolute().parents if parent.exists())
    if not existing.is_dir():
        raise InputError(f"Cannot write to {destination}: {existing} is a file. Choose another place.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write to {destination}: no permission for {existing}. Choose another place.")


def require_own_file(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse, before long work starts, an output file that cannot be written or that would replace an input."""
    if os.path.isdir(output):
        raise InputError(f"Cannot write to {output}: it is a folder. Name a file.")
    require_writable(output)
    places = [Path(output), *Path(output).resolve().parents] if os.path.exists(output) else []
    for source in map(os.path.expanduser, inputs):
        if os.path.exists(source) and any(place.samefile(source) for place in places):
            raise InputError(f"Writing {output} would replace the input itself, {source}. Name a new file.")


def contents(folder: Path) -> list[Path]:
    """What a folder holds, apart from the hidden remains of a write that was killed."""
    return [item for item in folder.iterdir() if not item.match(f".*{PARTIAL}")] if folder.is_dir() else []


def require_unused_folder(folder: PathLike, advice: str = "Choose a new folder or empty this one.") -> None:
    """Refuse an output folder that holds anything, or that cannot be written."""
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"The output folder {folder} is a file. Choose a new folder.")
    if contents(folder):
        raise InputError(f"The output folder {folder} is not empty. {advice}")
    require_writable(folder / "result")


def require_known_format(found: int, newest: int, what: str) -> None:
    """Refuse a stored format that a later release wrote."""
    if found > newest:
        raise InputError(f"{what} has format version {found}, and this hf_lld reads up to {newest}. Upgrade hf_lld.")


def cache_folder() -> Path:
    """Where downloads and frozen features are kept: `HF_LLD_CACHE`, or `hf_lld` in the Hugging Face home."""
    if chosen := os.environ.get("HF_LLD_CACHE"):
        return Path(chosen).expanduser()
    from huggingface_hub.constants import HF_HOME

    return Path(HF_HOME) / "hf_lld"
