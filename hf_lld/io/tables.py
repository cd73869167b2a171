"""The one reader of tables: it finds the format, and keeps every value as it was typed."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns
from hf_lld.io.column_names import name_key
from hf_lld.io.decoding import decode, read_bytes
from hf_lld.io.formats.arrow import is_dataset_folder, read_dataset, read_parquet
from hf_lld.io.formats.class_folders import read_class_folders
from hf_lld.io.formats.delimited import looks_delimited, read_delimited
from hf_lld.io.formats.json_records import read_json
from hf_lld.io.formats.lines import looks_like_fasttext, read_fasttext, read_lines
from hf_lld.io.formats.spreadsheet import read_workbook
from hf_lld.io.storage import PathLike

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")
_TABLE_SUFFIXES = (*_JSON_SUFFIXES, *_DELIMITED_SUFFIXES, ".parquet", ".xlsx", ".xls", ".txt")
_DATASET_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(:[\w.-]+)?", re.ASCII)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_CODE_FENCE = re.compile(r"\s*```\w*[ \t]*(\n.*\n)```\s*", re.DOTALL)


@dataclass(frozen=True)
class Table:
    """
    Named columns of equal length.

    Args:
        source (`str`):
            Where the table came from, for messages.
        columns (`dict[str, list[str]]`):
            The values as they were typed. A missing value is `""`.
    """

    source: str
    columns: Columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def find_column(self, name: str) -> str | None:
        """The column called `name`, in any case and spacing, if there is one."""
        if name in self.columns:
            return name
        return next((column for column in self.columns if name_key(column) == name_key(name)), None)


def read_table(source: PathLike, *, encoding: str | None = None, split: str = "train") -> Table:
    """
    Read a table that has at least one row.

    Args:
        source (`str` or `os.PathLike`):
            A CSV, TSV, JSON, JSON Lines, Parquet, xlsx, fastText or plain text file, gzipped or not; a folder for
            each class; a folder that holds a dataset; or a Hub dataset as `owner/name` or `owner/name:config`.
        encoding (`str`, *optional*):
            Needed only for encodings other than UTF-8, UTF-16, UTF-32 and Windows-1252.
        split (`str`, *optional*, defaults to `"train"`):
            The split to read, if the source has several.
    """
    source = os.fspath(source)
    path = Path(os.path.expanduser(source))
    if source and os.path.isdir(path):
        columns = _read_folder(path, encoding, split)
    elif source and os.path.exists(path):
        columns = _read_file(path, encoding)
    elif _could_be_dataset_id(source):
        columns = read_dataset(source, split)
    else:
        raise InputError(f"There is no file or folder called {source!r}. Check the path.")
    table = Table(source, columns)
    if not len(table):
        raise InputError(f"{source} {'has a header but no rows' if columns else 'is empty'}. Check the export.")
    return table


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _could_be_dataset_id(source: str) -> bool:
    return bool(_DATASET_ID.fullmatch(source)) and _suffix(Path(source)) not in _TABLE_SUFFIXES


def _read_folder(folder: Path, encoding: str | None, split: str) -> Columns:
    if is_dataset_folder(folder):
        return read_dataset(str(folder), split)
    if (folder / split).is_dir() and any(path.is_dir() for path in (folder / split).iterdir()):
        return read_class_folders(folder / split, encoding)
    split_files = [path for path in folder.glob(f"{split}.*") if _suffix(path) in _TABLE_SUFFIXES]
    if len(split_files) == 1:
        return _read_file(split_files[0], encoding)
    return read_class_folders(folder, encoding)


def _read_file(path: Path, encoding: str | None) -> Columns:
    """The content decides where it can, because extensions are often wrong."""
    source, content = str(path), read_bytes(path)
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"{source} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if content.startswith(b"PAR1") or (content and _suffix(path) == ".parquet"):
        return read_parquet(content, source)
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(content, source)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{source} is an old or password-protected Office file. Save it as plain xlsx or CSV.")
    if content.startswith(b"%PDF-"):
        raise InputError(f"{source} is a PDF, not a table. Save the rows as CSV, JSON Lines, Parquet or xlsx.")
    text = decode(content, source, encoding)
    del content
    return _read_text(text, source, _suffix(path))


def _read_text(text: str, source: str, suffix: str) -> Columns:
    if fenced := _CODE_FENCE.fullmatch(text):
        text = fenced[1]
    if not text or text.isspace():
        return {}
    if text[:100].lstrip().lower().startswith(("<!doctype html", "<html")):
        raise InputError(f"{source} is a web page, not a table. Download the raw file.")
    if suffix in _JSON_SUFFIXES or _JSON_START.match(text):
        return read_json(text, source)
    if looks_like_fasttext(text):
        return read_fasttext(text, source)
    if suffix in _DELIMITED_SUFFIXES or looks_delimited(text):
        return read_delimited(text, source)
    return read_lines(text)
