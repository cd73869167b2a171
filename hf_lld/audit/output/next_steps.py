"""The commands that the page shows after an export."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from hf_lld.io.storage import PathLike

# The page puts the time of each export in its place, so no file or folder is named twice.
STAMP = "YYYYMMDD-HHMMSS-MMM"
REVIEWED_FILE = f"reviewed-{STAMP}.csv"


def next_steps(
    source: str | None, flags: Sequence[str], encoder: str | None, folder: PathLike, training_flags: Sequence[str] = ()
) -> dict[str, str]:
    """How to clean, audit again and train with an exported file, in whichever folder the browser has put it.

    Args:
        source: The data. Without one, the steps are lines of Python.
        flags: The flags that read and audit it.
        encoder: The audit's encoder.
        folder: The folder of this audit. The next ones go beside it.
        training_flags: Further flags for `train`.
    """
    if source is None:
        clean = f'cleaned = audit_labels(texts, labels, reviewed="{REVIEWED_FILE}").apply(table)'
        audit = f'audit = audit_labels(texts, labels, reviewed="{REVIEWED_FILE}")'
        train = f'trainer = ConsensusTrainer(..., reviewed="{REVIEWED_FILE}")'
    else:
        # The command line imports this module at its start, and should not wait for pandas.
        from hf_lld.io.table_writing import FORMATS

        parent = Path(folder).resolve().parent
        shared = [from_anywhere(source), *flags, "--reviewed", REVIEWED_FILE]
        shared += ["--encoder", from_anywhere(encoder) if encoder else "none"]
        suffix = Path(source).suffix.lower()
        cleaned = parent / f"cleaned-{STAMP}{suffix if suffix in FORMATS else '.jsonl'}"
        clean = _command("clean", *shared, "--output", str(cleaned))
        audit = _command("audit", *shared, "--output-dir", str(parent / f"audit-{STAMP}"))
        train = _command("train", *shared, *training_flags, "--output-dir", str(parent / f"model-{STAMP}"))
    return {"stamp": STAMP, "file": REVIEWED_FILE, "clean": clean, "audit": audit, "train": train}


def comparison_steps(
    source: str | None, flags: Sequence[str], names: list[str], folder: PathLike, trust_labels: bool
) -> dict[str, str]:
    """Likewise, how to compare the columns with these `names` again."""
    trust = ", trust_labels=True" if trust_labels else ""
    again = f'compare_models(table, {names!r}, reviewed="{REVIEWED_FILE}"{trust})'
    if source is not None:
        flags = [*flags, *(f"--prediction-column={name}" for name in names), "--reviewed", REVIEWED_FILE]
        if trust_labels:
            flags.append("--trust-labels")
        beside = Path(folder).resolve().parent / f"comparison-{STAMP}"
        again = _command("compare", from_anywhere(source), *flags, "--output-dir", str(beside))
    return {"stamp": STAMP, "file": REVIEWED_FILE, "compare": again}


def from_anywhere(name: str) -> str:
    """The whole path of a file or folder. A Hub id stays as it is."""
    path = os.path.expanduser(name)
    return os.path.abspath(path) if os.path.exists(path) else name


def _command(*arguments: str) -> str:
    # An environment that was not activated, as under `make demo`, is not on the PATH.
    program = ["hf-lld"] if shutil.which("hf-lld") else [sys.executable, "-m", "hf_lld"]
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([*program, *arguments])
