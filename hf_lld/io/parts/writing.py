"""Write a table that arrives in parts, as `write_table` would write all of it."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hf_lld.io.storage import PARTIAL, PathLike, atomic_path
from hf_lld.io.table_writing import TEXT_FORMATS, AnyColumns, file_text, parquet_table, require_table_format, text_array

# A workbook is built in memory, and which columns a CoNLL file gets depends on all the rows.
FORMATS_IN_PARTS = (*TEXT_FORMATS, ".parquet")


def write_parts(path: PathLike, parts: Iterable[AnyColumns]) -> None:
    """Write parts that have the same columns, whole or not at all, in one of `FORMATS_IN_PARTS`."""
    suffix = require_table_format(path)
    with atomic_path(path) as partial:
        if suffix == ".parquet":
            _write_parquet(partial, parts)
            return
        with partial.open("w", encoding="utf-8", newline="") as file:
            file.writelines(file_text(parts, suffix))


def _write_parquet(path: Path, parts: Iterable[AnyColumns]) -> None:
    """Write a Parquet file. A column's type is known only after the last part, so the parts first wait on the disk."""
    # They wait beside the output, since the system's temporary folder may be held in memory.
    with tempfile.TemporaryDirectory(PARTIAL, prefix=".", dir=path.parent) as folder:
        schemas = []
        for number, columns in enumerate(parts):
            table = parquet_table(columns)
            schemas.append(table.schema)
            with pa.ipc.new_stream(f"{folder}/{number}", table.schema) as waiting:
                waiting.write_table(table)
        schema = _common_schema(schemas)
        with pq.ParquetWriter(path, schema) as writer:
            for number in range(len(schemas)):
                with pa.OSFile(f"{folder}/{number}") as file:
                    table = pa.ipc.open_stream(file).read_all()
                arrays = [_as_type(table[field.name], field.type) for field in schema]
                writer.write_table(pa.table(arrays, schema=schema))


def _common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """Give each column the type that holds its values in all the parts, or make it text if none does."""
    fields = []
    for name in schemas[0].names:
        own = [pa.schema([schema.field(name)]) for schema in schemas]
        try:
            fields.append(pa.unify_schemas(own, promote_options="permissive").field(name))
        except pa.ArrowException:
            fields.append(pa.field(name, pa.string()))
    return pa.schema(fields, metadata=schemas[0].metadata)


def _as_type(column: pa.ChunkedArray, wanted: pa.DataType) -> pa.Array | pa.ChunkedArray:
    """Convert a part's column to the type of the whole column."""
    if column.type == wanted:
        return column
    if pa.types.is_null(column.type):
        return pa.nulls(len(column), wanted)
    if pa.types.is_string(wanted):
        return text_array(column.to_pylist())
    # A whole number too long for a float is rounded, as it is when it shares one column with floats in pandas.
    return column.cast(wanted, safe=False)
