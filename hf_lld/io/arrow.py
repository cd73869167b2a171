"""Parquet files and `datasets` datasets, whose `ClassLabel` numbers are read as their names."""

import json
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns, TypedColumn


class ArrowColumn(TypedColumn):
    """A column with its Arrow array, its `datasets` feature, and what its table's schema says for other libraries."""

    def __init__(self, arrow: pa.ChunkedArray, feature: dict[str, Any], metadata: dict[bytes, bytes]) -> None:
        self.arrow, self.feature, self.metadata = arrow, feature, metadata
        # A list's feature holds that of its entries.
        labels = feature.get("feature", feature)
        self.class_names: list[str] = labels["names"] if labels.get("_type") == "ClassLabel" else []
        name = dict(enumerate(self.class_names)).get
        cells = arrow.to_pylist()
        if self.class_names:
            cells = [list(map(name, cell)) if isinstance(cell, list) else name(cell) for cell in cells]
        super().__init__(cells)


def read_parquet(content: bytes, source: str) -> Columns:
    try:
        return arrow_columns(_with_ranges(pq.ParquetFile(pa.BufferReader(content)).read()))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} is a damaged or incomplete Parquet file. Copy or export it again.") from error


def _with_ranges(table: pa.Table) -> pa.Table:
    """pandas stores evenly spaced ids as a range and not a column, which would be lost with any row."""
    pandas = table.schema.pandas_metadata or {}
    levels = pandas.get("index_columns", [])
    for level, index in enumerate(levels):
        if not isinstance(index, dict):
            continue
        ids, name = range(index["start"], index["stop"], index["step"]), index["name"]
        if len(ids) == len(table) and (name is not None or len(levels) > 1 or ids != range(len(table))):
            field = name if isinstance(name, str) and name not in table.column_names else f"__index_level_{level}__"
            levels[level] = field
            types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            pandas["columns"].append({"name": name, "field_name": field, **types})
            metadata = {**table.schema.metadata, b"pandas": json.dumps(pandas)}
            table = table.append_column(field, pa.array(ids, pa.int64())).replace_schema_metadata(metadata)
    return table


def read_dataset(source: str, split: str) -> Columns:
    """One split of a dataset folder, or of a Hub dataset named as `owner/name` or `owner/name:config`."""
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
        raise InputError(
            f"{source} is not a file, and cannot be read as a {kind} ({' '.join(str(error).split())[:300]}). "
            "Name a file, or check the connection and the name on the Hub: owner/name, or owner/name:config."
        ) from error
    return arrow_columns(dataset.with_format("arrow")[:])


def arrow_columns(table: pa.Table) -> Columns:
    metadata = table.schema.metadata or {}
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    columns: Columns = {}
    for name in table.column_names:
        try:
            columns[name] = ArrowColumn(table[name], features.get(name, {}), metadata)
        except OverflowError as error:
            raise InputError(f"The column {name!r} has a date or time that is out of range. Check its unit.") from error
    return columns
