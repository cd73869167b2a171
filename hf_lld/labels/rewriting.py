"""Making edits to a table's columns, a `DataFrame` or a `Dataset`, while each column keeps its type."""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from hf_lld.io.arrow import ArrowColumn
from hf_lld.io.cells import Columns, ColumnWithReturns, cell_text, plain_values, text_column
from hf_lld.io.conll import Preambles
from hf_lld.io.headers import name_key
from hf_lld.io.tables import Table
from hf_lld.labels.kinds.lists import items_of

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

Changes = Mapping[int, object]


@dataclass(frozen=True)
class Edits:
    """What to do to a table.

    Attributes:
        changes: For some columns, the new cell of some rows.
        copied: New columns, each a copy of the one that it names, as that was before the changes.
        added: Further new columns. One that has the name of an old column takes its place.
        kept: The rows that stay, in order.
        dropped: The columns that go. An added one may take the name of one.
    """

    changes: Mapping[str, Changes]
    copied: Mapping[str, str]
    added: Mapping[str, list[object]]
    kept: np.ndarray
    dropped: Collection[str] = ()


def free_name(name: str, columns: Collection[str]) -> str:
    """A name for a column of ours that none of the table's has."""
    free, taken = name, set(map(name_key, columns))
    while free in taken:
        free = f"audit_{free}"
    if free != name:
        logger.warning(f"The table has a column {name!r} of its own, so the audit's is called {free!r}.")
    return free


def edited_columns(table: Table, edits: Edits) -> Columns:
    exact = {
        name: cells.exact if isinstance(cells, ColumnWithReturns) else cells for name, cells in table.columns.items()
    }
    own = [name for name in exact if name not in edits.dropped]
    columns = {name: _changed(exact[name], edits.changes.get(name, {})) for name in own}
    columns |= {name: exact[original] for name, original in edits.copied.items()}
    columns |= {name: text_column(values) for name, values in edits.added.items()}
    return {name: _some_rows(column, edits.kept) for name, column in columns.items()}


def edited_frame(frame: pd.DataFrame, edits: Edits) -> pd.DataFrame:
    own_names = {str(name): name for name in frame.columns}
    edited = frame.drop(columns=[own_names[name] for name in edits.dropped])
    for name, changes in edits.changes.items():
        edited[own_names[name]] = _changed_series(frame[own_names[name]], changes)
    for name, original in edits.copied.items():
        edited[name] = frame[own_names[original]]
    for name, values in edits.added.items():
        edited[name] = pd.Series(values, index=frame.index)
    return edited.take(edits.kept) if len(edits.kept) < len(frame) else edited


def edited_dataset(dataset: "Dataset", table: Table, edits: Edits) -> "Dataset":
    """`table` is the dataset as it was read."""
    from datasets import Features

    edited = dataset.remove_columns(list(edits.dropped)) if edits.dropped else dataset
    own = edited.column_names
    for name, original in {**{name: name for name in edits.changes}, **edits.copied}.items():
        column, feature = _changed(table.columns[original], edits.changes.get(name, {})), dataset.features[original]
        if not isinstance(column, ArrowColumn):
            feature = None
        elif column.class_names:
            feature = Features.from_dict({name: column.feature})[name]
        edited = edited.remove_columns([name]) if name in edited.column_names else edited
        edited = edited.add_column(name, getattr(column, "arrow", list(column)), feature=feature)
    for name, values in edits.added.items():
        edited = edited.remove_columns([name]) if name in own else edited
        edited = edited.add_column(name, values)
    edited = edited.select_columns(list(dict.fromkeys([*own, *edits.copied, *edits.added])))
    return edited.select(edits.kept) if len(edits.kept) < len(dataset) else edited


def _changed(column: list[str], changes: Changes) -> list[str]:
    if not changes:
        return column
    if isinstance(column, ArrowColumn):
        with suppress(pa.ArrowException):
            return _changed_arrow(column, changes)
        _report_lost_type(column.arrow.type)
    return text_column([changes.get(row, value) for row, value in enumerate(plain_values(column))])


def _changed_arrow(column: ArrowColumn, changes: Changes) -> ArrowColumn:
    values, feature = list(changes.values()), column.feature
    if column.class_names:
        # An audit of a `ClassLabel`'s bare numbers knows a class that no row has by its number.
        numbers = {str(number): number for number in range(len(column.class_names))}
        numbers |= {"": -1, **{name: number for number, name in enumerate(column.class_names)}}
        used = {cell_text(entry) for value in values for entry in (value if isinstance(value, list) else [value])}
        names = [*column.class_names, *sorted(used - numbers.keys())]
        numbers |= {name: number for number, name in enumerate(names)}
        if "feature" in feature:
            feature = {**feature, "feature": {**feature["feature"], "names": names}}
            values = [[numbers[cell_text(entry)] for entry in items_of(value) or ()] for value in values]
        else:
            values, feature = [numbers[cell_text(value)] for value in values], {**feature, "names": names}
    # Taking from the old array keeps what building a new one would lose, such as the order of categories.
    # The cast is for pyarrow 24, which builds ordered categories as unordered ones.
    both = pa.chunked_array([*column.arrow.chunks, pa.array(values, column.arrow.type).cast(column.arrow.type)])
    places = np.arange(len(column))
    places[list(changes)] = len(column) + np.arange(len(changes))
    return ArrowColumn(_taken(both, places), feature, column.metadata)


def _taken(array: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    # pyarrow cannot take from a column of string views.
    return array.cast(pa.large_string() if array.type == pa.string_view() else array.type).take(rows).cast(array.type)


def _some_rows(column: list[str], rows: np.ndarray) -> list[str]:
    if len(rows) == len(column):
        return column
    if isinstance(column, ArrowColumn):
        return ArrowColumn(_taken(column.arrow, rows), column.feature, column.metadata)
    if isinstance(column, Preambles):
        return column.of_rows(rows.tolist())
    values = plain_values(column)
    return text_column([values[row] for row in rows.tolist()])


def _changed_series(series: pd.Series, changes: Changes) -> pd.Series:
    values, dtype = series.tolist(), series.dtype
    for row, value in changes.items():
        values[row] = _in_container_of(values[row], value)
    if isinstance(dtype, pd.CategoricalDtype):
        new = [value for value in dict.fromkeys(changes.values()) if cell_text(value) and value not in dtype.categories]
        dtype = series.cat.add_categories(new).dtype if new else dtype
    with suppress(TypeError, ValueError):
        changed = pd.Series(values, index=series.index, dtype=dtype)
        # A column of booleans would take any word for True.
        if list(map(cell_text, changed.iloc[list(changes)].tolist())) == [cell_text(values[row]) for row in changes]:
            return changed
    _report_lost_type(dtype)
    return pd.Series(values, index=series.index, dtype=object)


def _in_container_of(old: object, new: object) -> object:
    if not isinstance(new, list):
        return new
    if isinstance(old, np.ndarray):
        return np.array(new, object if old.dtype == object else None)
    return next((kind(new) for kind in (tuple, set, frozenset) if isinstance(old, kind)), new)


def _report_lost_type(kind: object) -> None:
    logger.warning(f"A new class does not fit the labels' type, {kind}, so their column has another.")
