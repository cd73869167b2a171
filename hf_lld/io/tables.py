"""Read any table. The reader finds the format, and keeps every value as it was typed."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeGuard

import pandas as pd

from hf_lld.errors import InputError
from hf_lld.io import conll
from hf_lld.io.arrow import arrow_columns, read_dataset, read_parquet
from hf_lld.io.cells import Columns, plain_values, text_column
from hf_lld.io.decoding import decode_exactly, read_bytes, read_text, with_line_feeds
from hf_lld.io.headers import LABEL_NAMES, WORD_TAG_NAMES, name_key
from hf_lld.io.json_records import parse_json_values, read_json, splits_in
from hf_lld.io.lines import looks_like_fasttext, read_fasttext
from hf_lld.io.sheets import read_delimited, read_workbook
from hf_lld.io.storage import PathLike
from hf_lld.wording import listed

if TYPE_CHECKING:
    from datasets import Dataset

PARQUET_START = b"PAR1"
ZIP_START = b"PK\x03\x04"
# A file with another extension may have a text on each line.
TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_LONGEST_LIST_OF_NUMBERS = 16
_TABLE_NAME = re.compile(
    r".*\.(csv|tsv|tab|json|jsonl|ndjson|parquet|xlsx|xls|txt|conll|iob2?|bio)(\.gz)?", re.IGNORECASE
)
_DATASET_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(:[\w.-]+)?", re.ASCII)
_NOT_TABLES = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as plain xlsx or CSV",
    rb"%PDF-|\s*<(!doctype )?html": "a PDF or a web page, not a table. Download or export the rows themselves",
}
_CODE_FENCE = re.compile(r"\s*```\w*[ \t]*([\r\n].*[\r\n])```\s*", re.DOTALL)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_ANY_LABEL_NAME = frozenset(chain(*LABEL_NAMES, WORD_TAG_NAMES))
_SYSTEM_FILE = re.compile(r"\..*|__macosx|thumbs\.db|desktop\.ini", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Named columns of equal length. Values are as they were typed, and a missing one is `""`."""

    source: str
    columns: Columns

    def __len__(self) -> int:
        """Return the number of rows."""
        first_column = next(iter(self.columns.values()), ())
        return len(first_column)

    def find_column(self, name: str) -> str | None:
        """Return the table's own spelling of the column called `name`, in any case and spacing, or `None`."""
        if name in self.columns:
            return name
        key = name_key(name)
        return next((column for column in self.columns if name_key(column) == key), None)


def read_table(source: PathLike, *, encoding: str | None = None, split: str = "train") -> Table:
    """Read a file, a folder or a Hub dataset that has at least one row. `split` chooses, if it has several."""
    source = os.fspath(source)
    path = Path(os.path.expanduser(source))
    if source and os.path.exists(path):
        columns = _read_folder(path, encoding, split) if path.is_dir() else _read_file(path, encoding, split)
    elif is_hub_dataset(source):
        columns = read_dataset(source, split)
    else:
        raise InputError(f"There is no file or folder called {source!r}. Check the path.")
    table = Table(source, columns)
    require_rows(source, len(table), has_header=bool(columns))
    return table


def is_hub_dataset(source: str) -> bool:
    """Return whether `source` is no file or folder, and has the form of a dataset's name on the Hub."""
    if os.path.exists(os.path.expanduser(source)):
        return False
    return bool(_DATASET_ID.fullmatch(source)) and not _TABLE_NAME.fullmatch(source)


def require_rows(source: str, rows: int, has_header: bool) -> None:
    """Refuse a table without rows."""
    if not rows:
        problem = "has a header but no rows" if has_header else "is empty"
        raise InputError(f"{source} {problem}. Check the export.")


def is_one_table(source: PathLike, encoding: str | None = None) -> bool:
    """Return whether `source` is a file without splits. Of files, only JSON can hold several."""
    path = Path(source).expanduser()
    if not path.is_file():
        return False
    if not path.name.lower().removesuffix(".gz").endswith(".json"):
        return True
    values = parse_json_values(read_text(path, encoding), str(path))
    return not splits_in(values)


def is_table(data: object) -> TypeGuard["pd.DataFrame | Dataset"]:
    """Return whether `data` is a `Dataset` or a `DataFrame`. One of numbers alone is a matrix of embeddings instead."""
    if isinstance(data, pd.DataFrame):
        return not all(dtype.kind in "fiub" for dtype in data.dtypes)
    return hasattr(data, "column_names") and hasattr(data, "select_columns")


def table_of(data: "pd.DataFrame | Dataset", wanted: Collection[str] = ()) -> Table:
    """Return a `DataFrame` or `Dataset` as a `Table`.

    Columns of vectors, token ids or media would be slow to turn into text, and are left out unless they are `wanted`.
    """
    columns = _frame_columns(data, wanted) if isinstance(data, pd.DataFrame) else _dataset_columns(data, wanted)
    if not any(columns.values()):
        raise InputError(f"The {type(data).__name__} has no rows. Check how it was filtered.")
    return Table(f"the {type(data).__name__}", columns)


def _frame_columns(frame: pd.DataFrame, wanted: Collection[str]) -> Columns:
    """Return those columns of a `DataFrame` that are `wanted` or not bulky. Two of one name are refused."""
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        raise InputError(f"The DataFrame has two columns of one name, among {listed(names, 30)}. Rename one.")
    kept = [name for name in frame if name in wanted or not _is_bulky_column(str(name), frame[name].iloc[:20])]
    return {str(name): text_column(plain_values(frame[name])) for name in kept}


def _dataset_columns(data: "Dataset", wanted: Collection[str]) -> Columns:
    """Return those columns of a `Dataset` that are `wanted` or not bulky. Several splits and streams are refused."""
    if isinstance(data, Mapping) or not hasattr(data, "__len__"):
        raise InputError(f"Got a {type(data).__name__}. Pass one split that is not streamed, such as dataset['train'].")
    dataset = data.with_format("arrow")
    first_rows = dataset[:20].to_pydict()
    kept = [name for name, cells in first_rows.items() if name in wanted or not _is_bulky_column(name, cells)]
    return arrow_columns(dataset.select_columns(kept)[:])


def _read_file(path: Path, encoding: str | None, split: str) -> Columns:
    """Return the columns of a file in any format, and refuse one that does not fit in memory."""
    with suppress(MemoryError):
        return _read_content(path, encoding, split)
    # It is raised out here so that the memory is free again, and nothing takes it for a model that is too large.
    raise InputError(f"{path} does not fit in memory, where the whole table is held. Split it or sample it.")


def _read_content(path: Path, encoding: str | None, split: str) -> Columns:
    """Find a file's format and return its columns. The content decides where it can, as extensions are often wrong."""
    source = str(path)
    suffix = suffix_of(path)
    content = read_bytes(path)
    for start, what in _NOT_TABLES.items():
        if re.match(start, content, re.IGNORECASE):
            raise InputError(f"{source} is {what}.")
    if content.startswith(PARQUET_START) or (content and suffix == ".parquet"):
        return read_parquet(content, source)
    if content.startswith(ZIP_START):
        return read_workbook(content, source)
    exact, _ = decode_exactly(content, source, encoding)
    # The file may be huge, so each form of it is freed once it is no longer needed.
    del content
    exact = _without_code_fence(exact.removeprefix("\ufeff"))
    text = with_line_feeds(exact)
    found = text_format(text, suffix)
    if found == "json":
        return read_json(text, source, split)
    if found == "conll":
        return conll.read_conll(text, source)
    if found == "fasttext":
        return read_fasttext(text)
    del text
    return read_delimited(exact, source, may_be_lines=suffix not in TABLE_SUFFIXES)


def suffix_of(path: Path) -> str:
    """Return a file's extension in lower case, without any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def may_be_text(start: bytes, suffix: str) -> bool:
    """Return whether a file that has this `start` and `suffix` is none of the other kinds that we know."""
    if suffix == ".parquet" or start.startswith((PARQUET_START, ZIP_START)):
        return False
    return not any(re.match(pattern, start, re.IGNORECASE) for pattern in _NOT_TABLES)


def text_format(text: str, suffix: str) -> Literal["json", "conll", "fasttext", "delimited"]:
    """Tell the format of a text file from its extension and the start of its text."""
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text):
        return "json"
    if suffix in conll.SUFFIXES or conll.looks_like_conll(text):
        return "conll"
    return "fasttext" if looks_like_fasttext(text) else "delimited"


def _without_code_fence(text: str) -> str:
    """Return what is inside a Markdown code fence that surrounds the whole text, or else the text as it is."""
    fenced = _CODE_FENCE.fullmatch(text)
    return fenced[1] if fenced else text


def _read_folder(folder: Path, encoding: str | None, split: str) -> Columns:
    """Return one split of a folder, which holds a saved dataset, a file for each split, or a folder for each class."""
    saved_splits = sorted(path.parent.name for path in folder.glob("*/state.json"))
    if saved_splits:
        if split not in saved_splits:
            raise InputError(f"{folder} has no split called {split!r}. Its splits are {listed(saved_splits)}.")
        folder /= split
    if (folder / "state.json").is_file() or any(folder.rglob("*.parquet")):
        return read_dataset(str(folder), split)
    if any(path.is_dir() for path in folder.glob(f"{split}/*")):
        return _read_class_folders(folder / split, encoding)
    split_files = [path for path in folder.glob(f"{split}.*") if _TABLE_NAME.fullmatch(path.name)]
    if len(split_files) == 1:
        return _read_file(split_files[0], encoding, split)
    return _read_class_folders(folder, encoding)


def _read_class_folders(folder: Path, encoding: str | None) -> Columns:
    """Return a row for each text file in a folder, labelled with the name of the subfolder that it lies in."""
    files = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = [file for file in files if not any(map(_SYSTEM_FILE.fullmatch, file.parts))]
    # Beside class folders, a loose file is a README or a licence.
    in_class_folders = [file for file in files if len(file.parts) > 1]
    files = in_class_folders or [file for file in files if file.suffix.lower() == ".txt"]
    if not files or any(file.suffix.lower() in (".csv", ".tsv", ".jsonl", ".xlsx", ".docx", ".pdf") for file in files):
        raise InputError(f"{folder} is not a folder of plain texts. Name one table, or make a folder for each class.")
    return {
        "text": [read_text(folder / file, encoding).rstrip("\n") for file in files],
        "label": [file.parts[0] if len(file.parts) > 1 else "" for file in files],
        "file": [file.as_posix() for file in files],
    }


def _is_bulky_column(name: str, cells: Iterable[object]) -> bool:
    """Return whether any of a column's cells holds a vector or media. A column with a name for labels never does."""
    if name_key(name) in _ANY_LABEL_NAME or name.endswith("original_label"):
        return False
    return any(map(_is_bulky, plain_values(cells)))


def _is_bulky(cell: object) -> bool:
    """Return whether a cell holds bytes or a long list of numbers, even inside an object or another long list."""
    if isinstance(cell, dict):
        return any(map(_is_bulky, cell.values()))
    if isinstance(cell, list) and len(cell) > _LONGEST_LIST_OF_NUMBERS:
        first = cell[0]
        if isinstance(first, list | tuple):
            return _is_bulky(first)
        return not isinstance(first, str | dict)
    return isinstance(cell, bytes)
