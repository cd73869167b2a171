"""A folder for each class, with a text file for each row."""

from pathlib import Path

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns
from hf_lld.io.decoding import read_text

_SYSTEM_FILES = ("__macosx", "thumbs.db", "desktop.ini")


def read_class_folders(folder: Path, encoding: str | None) -> Columns:
    """The columns `text`, `label` and `file`, in the order of the paths. With no class folders, labels are blank."""
    files = sorted(
        relative
        for relative in (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        if not any(part.startswith(".") or part.lower() in _SYSTEM_FILES for part in relative.parts)
    )
    # Beside class folders, a loose file is a README or a licence.
    files = [file for file in files if len(file.parts) > 1] or [file for file in files if file.suffix.lower() == ".txt"]
    if not files:
        raise InputError(f"{folder} is a folder with no text files. Name a file, or make a folder for each class.")
    for file in files:
        if file.suffix.lower() in (".csv", ".tsv", ".jsonl", ".xlsx", ".docx", ".pdf"):
            raise InputError(f"{folder / file} is not a plain text. Name one table, or keep only texts in {folder}.")
    return {
        "text": [read_text(folder / file, encoding).rstrip("\n") for file in files],
        "label": [file.parts[0] if len(file.parts) > 1 else "" for file in files],
        "file": [file.as_posix() for file in files],
    }
