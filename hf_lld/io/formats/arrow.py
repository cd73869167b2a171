"""Parquet files and `datasets` datasets, whose `ClassLabel` numbers are read as their names."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns, TypedColumn
from hf_lld.wording import listed


def read_parquet(content: bytes, source: str) -> Columns:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} is a damaged or incomplete Parquet file. Copy or export it again.") from error
    description = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    features = description.get("info", {}).get("features", {})
    return _columns(table, {name: kind["names"] for name, kind in features.items() if "names" in kind})


def is_dataset_folder(folder: Path) -> bool:
    """Whether `datasets` wrote the folder, or it is laid out as a dataset on the Hub."""
    return _was_saved_to_disk(folder) or any(folder.rglob("*.parquet"))


def read_dataset(source: str, split: str) -> Columns:
    """One split of a dataset folder, or of a Hub dataset named as `owner/name` or `owner/name:config`."""
    import datasets

    try:
        dataset = _load(source, split)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # The library raises many unrelated types for a missing name, split or network.
        reason = " ".join(str(error).split())[:300].rstrip(".")
        if Path(source).is_dir():
            raise InputError(f"Cannot read the folder {source} as a dataset ({reason}). Name a file in it.") from error
        raise InputError(
            f"{source} is not a file, and cannot be read as a Hub dataset ({reason}). "
            "Check the connection and the name: owner/name, or owner/name:config."
        ) from error
    names = {name: kind.names for name, kind in dataset.features.items() if isinstance(kind, datasets.ClassLabel)}
    return _columns(dataset.with_format("arrow")[:], names)


def _was_saved_to_disk(folder: Path) -> bool:
    return (folder / "dataset_dict.json").is_file() or (folder / "state.json").is_file()


def _load(source: str, split: str) -> Any:
    import datasets

    if _was_saved_to_disk(Path(source)):
        splits = datasets.load_from_disk(source)
    elif Path(source).is_dir():
        # The library's cache would go on serving a local file's old rows after an edit.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
            splits = datasets.load_dataset(source, cache_dir=cache, keep_in_memory=True)
    else:
        name, _, config = source.partition(":")
        return datasets.load_dataset(name, config or None, split=split)
    if isinstance(splits, datasets.Dataset):
        return splits
    if split not in splits:
        raise InputError(f"{source} has no split called {split!r}. Its splits are {listed(map(str, splits))}.")
    return splits[split]


def _columns(table: Any, class_names: Mapping[str, list[str]]) -> Columns:
    columns: Columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        values = column.to_pylist()
        if name in class_names:
            by_number = dict(enumerate(class_names[name]))
            columns[name] = [by_number.get(value, "") for value in values]
        else:
            columns[name] = TypedColumn(values, column.type)
    return columns
