"""Saving a trainer's audit in its output folder, without overwriting a reviewer's work."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from hf_lld.audit.api import LabelAudit
from hf_lld.labels.reviews.files import Reviewed

# The Trainer pushes all of `output_dir` to the Hub, but for names that start with "_". An audit holds the user's texts.
AUDIT_FOLDER = "_audit"


def save_in_free_folder(audit: LabelAudit, output_dir: str, reviewed: Reviewed | None) -> Path:
    """Save the audit in `_audit`, or else in `_audit-2` and so on, and return the folder."""
    folders = _free_folders(Path(output_dir), reviewed)
    while True:
        folder = next(folders)
        is_new = not folder.exists()
        try:
            audit.save(folder)
        except PermissionError:
            # On Windows, a file that is open in Excel cannot be replaced.
            if is_new:
                raise
        else:
            return folder


def latest_encoder(output_dir: str) -> object:
    """Return the encoder of the last audit that was saved under `output_dir`, or `None` if there is none."""
    with suppress(OSError, ValueError, KeyError):
        summary = max(Path(output_dir).glob(f"{AUDIT_FOLDER}*/summary.json"), key=os.path.getmtime)
        return json.loads(summary.read_bytes())["encoder"]
    return None


def _free_folders(output_dir: Path, reviewed: Reviewed | None) -> Iterator[Path]:
    """Yield the folders that an audit may replace: those that hold no `reviewed` file, and that nobody has edited."""
    sources = reviewed if isinstance(reviewed, list | tuple) else [reviewed]
    in_use = {Path(source).resolve().parent for source in sources if isinstance(source, str | os.PathLike)}
    for number in count(1):
        folder = output_dir / (AUDIT_FOLDER if number == 1 else f"{AUDIT_FOLDER}-{number}")
        if folder.resolve() not in in_use and not _was_edited(folder):
            yield folder


def _was_edited(folder: Path) -> bool:
    """Say whether any file in the folder is newer than its summary, which an audit writes last."""
    times = {file.name: file.stat().st_mtime_ns for file in folder.glob("[!.]*")}
    return any(time > times.get("summary.json", 0) for time in times.values())
