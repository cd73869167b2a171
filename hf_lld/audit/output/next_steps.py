"""The commands that the page shows for going on with the reviews."""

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
_STEPS_IN_PYTHON = {
    "audit": f'audit = audit_labels(texts, labels, reviewed="{REVIEWED_FILE}")',
    "train": f'trainer = ConsensusTrainer(..., reviewed="{REVIEWED_FILE}")',
}


def next_steps(
    source: str | None,
    flags: Sequence[str],
    encoder: str | None,
    folder: PathLike,
    training_flags: Sequence[str] = (),
    fill: bool = False,
) -> dict[str, str]:
    """Write the commands that clean, audit again and train with the file of reviews that the page exports.

    They work in whichever folder the browser has put that file.

    Args:
        source: The data's path or Hub id. Without one, the steps are lines of Python.
        flags: The flags that read and audit it.
        encoder: The audit's encoder.
        folder: The folder of this audit. The commands' outputs go beside it.
        training_flags: Further flags for `train`.
        fill: Whether the cleaned table is to get a guess for each unlabelled row.

    Returns:
        The commands under `clean`, `audit` and `train`, the exported file's name under `file`, and under `stamp` the
        part of those that the page replaces with the time.
    """
    names = {"stamp": STAMP, "file": REVIEWED_FILE}
    if source is None:
        arguments = "table, fill=True" if fill else "table"
        clean = f'cleaned = audit_labels(texts, labels, reviewed="{REVIEWED_FILE}").apply({arguments})'
        return names | _STEPS_IN_PYTHON | {"clean": clean}
    parent = Path(folder).resolve().parent
    encoder_name = from_anywhere(encoder) if encoder else "none"
    shared = [from_anywhere(source), *flags, "--reviewed", REVIEWED_FILE, "--encoder", encoder_name]
    cleaning = [*shared, "--fill"] if fill else shared
    return names | {
        "clean": command_line(
            "clean", *cleaning, "--output", str(parent / f"cleaned-{STAMP}{writable_suffix(source)}")
        ),
        "audit": command_line("audit", *shared, "--output-dir", str(parent / f"audit-{STAMP}")),
        "train": command_line("train", *shared, *training_flags, "--output-dir", str(parent / f"model-{STAMP}")),
    }


def comparison_steps(
    source: str | None, flags: Sequence[str], names: list[str], folder: PathLike, trust_labels: bool
) -> dict[str, str]:
    """Write the command that compares two models again with the file of reviews that the page exports.

    Args:
        source: The data's path or Hub id. Without one, the step is a line of Python.
        flags: The flags that read it.
        names: The two columns of predictions.
        folder: The folder of this comparison. The next one goes beside it.
        trust_labels: Whether this comparison trusted the labels.

    Returns:
        The command under `compare`, with `file` and `stamp` as from `next_steps`.
    """
    if source is None:
        keyword = ", trust_labels=True" if trust_labels else ""
        command = f'compare_models(table, {names!r}, reviewed="{REVIEWED_FILE}"{keyword})'
    else:
        columns = [f"--prediction-column={name}" for name in names]
        arguments = [from_anywhere(source), *flags, *columns, "--reviewed", REVIEWED_FILE]
        if trust_labels:
            arguments.append("--trust-labels")
        next_folder = Path(folder).resolve().parent / f"comparison-{STAMP}"
        command = command_line("compare", *arguments, "--output-dir", str(next_folder))
    return {"stamp": STAMP, "file": REVIEWED_FILE, "compare": command}


def from_anywhere(name: str) -> str:
    """Return the absolute path of a file or folder that exists. Any other name, such as a Hub id, stays as it is."""
    path = os.path.expanduser(name)
    return os.path.abspath(path) if os.path.exists(path) else name


def writable_suffix(source: str) -> str:
    """Return the data's own file suffix if `clean` can write that format, and else that of JSON Lines."""
    # The command line imports this module at its start, and should not wait for pandas.
    from hf_lld.io.table_writing import FORMATS

    suffix = Path(source).suffix.lower()
    return suffix if suffix in FORMATS else ".jsonl"


def command_line(*arguments: str) -> str:
    """Return the line that runs `hf-lld` with these arguments, quoted for this system's shell."""
    # An environment that was not activated, as under `make demo`, is not on the PATH.
    program = ["hf-lld"] if shutil.which("hf-lld") else [sys.executable, "-m", "hf_lld"]
    words = [*program, *arguments]
    if os.name == "nt":
        return subprocess.list2cmdline(words)
    return shlex.join(words)
