"""Read Parquet files and `datasets` datasets. The numbers of a `ClassLabel` are read as their names."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns, TypedColumn

if TYPE_CHECKING:
    from datasets import Dataset


class ArrowColumn(TypedColumn):
    """A column of text that keeps what is needed to write it back in its Arrow type.

    Attributes:
        arrow: Its Arrow array.
        feature: Its `datasets` feature as JSON, which is empty if it has none.
        metadata: What its table's schema says for other libraries.
        class_names: The names of its `ClassLabel`, if it is one or holds lists of one. Its cells have those names.
    """

    def __init__(self, arrow: pa.ChunkedArray, feature: dict[str, Any], metadata: dict[bytes, bytes]) -> None:
        self.arrow = arrow
        self.feature = feature
        self.metadata = metadata
        self.class_names = _class_names(feature)
        super().__init__(_with_names(arrow.to_pylist(), self.class_names))


def _class_names(feature: dict[str, Any]) -> list[str]:
    """Return the names in a `ClassLabel` feature or in a list of one. Any other feature has none."""
    # A list's feature holds that of its entries.
    labels = feature.get("feature", feature)
    return labels["names"] if labels.get("_type") == "ClassLabel" else []


def _with_names(cells: list[Any], class_names: list[str]) -> list[object]:
    """Replace class numbers, alone or in lists, by their names, or by `None`. Without names the cells are unchanged."""
    if not class_names:
        return cells
    name_of = dict(enumerate(class_names))
    return [list(map(name_of.get, cell)) if isinstance(cell, list) else name_of.get(cell) for cell in cells]


def read_parquet(content: bytes, source: str) -> Columns:
    """Return the columns in a Parquet file's bytes, with any pandas index other than the default."""
    with explain_parquet_errors(source):
        table = pq.ParquetFile(pa.BufferReader(content)).read()
        return arrow_columns(with_range_indexes(table, 0, len(table)))


@contextmanager
def explain_parquet_errors(source: str) -> Iterator[None]:
    """Turn a failure to read a Parquet file into one line."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} is a damaged or incomplete Parquet file. Copy or export it again.") from error


def with_range_indexes(table: pa.Table, rows_before: int, all_rows: int) -> pa.Table:
    """Return the table with a column for each pandas index that is stored only as a range, unless it is the default.

    Such a range no longer fits once a row is dropped, so its ids would be lost. The table may be a part of a file
    that has `all_rows`, and then follows so many `rows_before` it.
    """
    pandas = table.schema.pandas_metadata or {}
    levels = pandas.get("index_columns", [])
    for level, index in enumerate(levels):
        # An index that is a column already is listed by its name.
        if not isinstance(index, dict):
            continue
        ids = range(index["start"], index["stop"], index["step"])
        name = index["name"]
        is_default = name is None and len(levels) == 1 and ids == range(all_rows)
        if is_default or len(ids) != all_rows:
            continue
        field = name if isinstance(name, str) and name not in table.column_names else f"__index_level_{level}__"
        levels[level] = field
        types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        pandas["columns"].append({"name": name, "field_name": field, **types})
        metadata = {**table.schema.metadata, b"pandas": json.dumps(pandas)}
        own_ids = ids[rows_before : rows_before + len(table)]
        table = table.append_column(field, pa.array(own_ids, pa.int64())).replace_schema_metadata(metadata)
    return table


def read_dataset(source: str, split: str) -> Columns:
    """Return one split of a dataset folder, or of a Hub dataset named as `owner/name` or `owner/name:config`."""
    return arrow_columns(open_dataset(source, split).with_format("arrow")[:])


def open_dataset(source: str, split: str) -> "Dataset":
    """Load one split of a dataset folder or of a Hub dataset, and explain a failure in one line."""
    import datasets

    try:
        if Path(source, "state.json").is_file():
            dataset = datasets.load_from_disk(source)
        elif Path(source).is_dir():
            # The library's cache would go on serving a local file's old rows after an edit.
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
                dataset = datasets.load_dataset(source, split=split, cache_dir=cache, keep_in_memory=True)
        else:
            dataset = datasets.load_dataset(*source.split(":"), split=split)
    except Exception as error:  # The library raises many unrelated types for a missing name, split or network.
        kind = "dataset folder" if Path(source).is_dir() else "Hub dataset"
        reason = " ".join(str(error).split())[:300]
        raise InputError(
            f"{source} is not a file, and cannot be read as a {kind} ({reason}). "
            "Name a file, or check the connection and the name on the Hub: owner/name, or owner/name:config."
        ) from error
    return dataset


def arrow_columns(table: pa.Table) -> Columns:
    """Return an Arrow table's columns, each with the `datasets` feature that the table's schema records for it."""
    metadata = table.schema.metadata or {}
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    columns: Columns = {}
    for name in table.column_names:
        try:
            columns[name] = ArrowColumn(table[name], features.get(name, {}), metadata)
        except OverflowError as error:
            raise InputError(f"The column {name!r} has a date or time that is out of range. Check its unit.") from error
    return columns
