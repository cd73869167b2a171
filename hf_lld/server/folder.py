"""The folder of a review, which one server at a time may use, and whose files must outlast a crash."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hf_lld.errors import InputError
from hf_lld.io.storage import PARTIAL, atomic_path, contents, require_known_format, require_writable, write_text

FORMAT_VERSION = 1
REVIEWED_FILE = "reviewed.csv"
# It holds the steps that can be undone, and marks the folder as a review's.
STEPS_FILE = "review.json"
PROGRESS_FILE = "progress.json"
LOCK_FILE = ".review.lock"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold a folder that is new, empty or that of an earlier review. The system frees it if the process is killed."""
    _require_own_folder(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK_FILE)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another `hf-lld review` is using {folder}. Open the address that it printed, or stop it first."
        ) from None
    try:
        for remains in folder.glob(f".*{PARTIAL}"):
            if remains.is_dir():
                shutil.rmtree(remains)
            else:
                remains.unlink()
        yield
    finally:
        lock.release()
        if not (folder / STEPS_FILE).exists():
            _leave_unused(folder, is_new)


def _require_own_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"The output folder {folder} is a file. Choose a new folder.")
    names = {item.name for item in contents(folder)} - {LOCK_FILE}
    if names and STEPS_FILE not in names:
        raise InputError(
            f"The output folder {folder} is not empty, and holds no review to resume. Choose a new folder, and pass "
            "any earlier reviews as --reviewed."
        )
    require_writable(folder / REVIEWED_FILE)


def _leave_unused(folder: Path, is_new: bool) -> None:
    """After bad input, leave the folder as it was found, so that another command can use it."""
    with suppress(OSError):
        (folder / LOCK_FILE).unlink(missing_ok=True)
        if is_new:
            folder.rmdir()


def write_durably(path: Path, content: bytes) -> None:
    """Replace a file, whole or not at all, and return only once the disk has it."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Write a folder's list of files to the disk. Windows and some network drives do not offer that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_record(path: Path, fingerprint: str, entries: list[Any]) -> None:
    """Store a list that holds only for the data with this `fingerprint`.

    It outlasts a killed process. Only the reviews are worth the wait that it takes to outlast a power cut too.
    """
    record = {"format_version": FORMAT_VERSION, "fingerprint": fingerprint, "entries": entries}
    write_text(path, json.dumps(record, allow_nan=False))


def read_record(path: Path, fingerprint: str) -> list[Any]:
    """Return the list that `write_record` stored. It is empty if the file is gone, damaged, or made for other data."""
    try:
        record = dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return []
    require_known_format(record.get("format_version", FORMAT_VERSION), FORMAT_VERSION, str(path))
    return record.get("entries", []) if record.get("fingerprint") == fingerprint else []
