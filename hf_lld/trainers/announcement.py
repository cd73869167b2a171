"""Telling the user of a drop-in trainer what its audit found."""

import logging
import os
from itertools import count
from pathlib import Path

from hf_lld.audit.result import LabelAudit
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

# The Trainer pushes all of `output_dir` to the Hub, but for names that start with "_". An audit holds the user's texts.
AUDIT_FOLDER = "_audit"


def announce(audit: LabelAudit, output_dir: str, reviewed: object) -> None:
    """Save the audit, and say in one line what training will do with it."""
    folder = _free_folder(Path(output_dir), reviewed)
    audit.save(folder)
    task = audit._data.task
    corrected = audit.suggested if task.marks_name else audit.probabilities.argmax(axis=-1)
    changed = counted(int(task.any_item((audit.given >= 0) & (corrected != audit.given)).sum()), task.judged_unit[:-1])
    headline = audit.summary["headline"]
    # A warning, since Python shows nothing milder unless a script sets up logging.
    logger.warning(f"hf_lld: {headline} Training corrects {changed}; see {folder / 'report.html'}")


def _free_folder(output_dir: Path, reviewed: object) -> Path:
    """An earlier audit is replaced, unless someone has worked in its folder."""
    sources = reviewed if isinstance(reviewed, list | tuple) else [reviewed]
    in_use = {Path(source).resolve().parent for source in sources if isinstance(source, str | os.PathLike)}
    folders = (output_dir / (AUDIT_FOLDER if number == 1 else f"{AUDIT_FOLDER}-{number}") for number in count(1))
    return next(folder for folder in folders if folder.resolve() not in in_use and not _was_edited(folder))


def _was_edited(folder: Path) -> bool:
    """An audit writes its summary last."""
    times = {file.name: file.stat().st_mtime_ns for file in folder.glob("[!.]*")}
    return any(time > times.get("summary.json", 0) for time in times.values())
