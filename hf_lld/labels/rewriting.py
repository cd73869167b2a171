"""Edit a table's columns, a `DataFrame` or a `Dataset`, while each column keeps its type."""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hf_lld.io.arrow import ArrowColumn
from hf_lld.io.cells import Columns, ColumnWithReturns, cell_text, plain_values, text_column
from hf_lld.io.conll import Preambles
from hf_lld.io.headers import name_key
from hf_lld.io.tables import Table
from hf_lld.labels.cells import items_of

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

# Changes give the new cell of some rows of one column.
Changes = Mapping[int, object]


@dataclass(frozen=True)
class Edits:
    """The changes to make to a table's cells, columns and rows.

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
    """Return a name for an added column that none of `columns` has, by putting `audit_` before a taken one."""
    taken = set(map(name_key, columns))
    free = name
    while free in taken:
        free = f"audit_{free}"
    if free != name:
        logger.warning(f"The table has a column {name!r} of its own, so the audit's is called {free!r}.")
    return free


def edited_columns(table: Table, edits: Edits) -> Columns:
    """Return the table's columns after the edits. Texts get back the line ends with which they were typed."""
    originals = {name: _with_own_line_ends(column) for name, column in table.columns.items()}
    columns: Columns = {}
    for name, column in originals.items():
        if name not in edits.dropped:
            columns[name] = _changed(column, edits.changes.get(name, {}))
    for name, original in edits.copied.items():
        columns[name] = originals[original]
    for name, values in edits.added.items():
        columns[name] = text_column(values)
    return {name: _some_rows(column, edits.kept) for name, column in columns.items()}


def _with_own_line_ends(column: list[str]) -> list[str]:
    """Return a column's texts with any carriage returns that reading turned into line feeds."""
    return column.exact if isinstance(column, ColumnWithReturns) else column


def edited_frame(frame: pd.DataFrame, edits: Edits) -> pd.DataFrame:
    """Return a copy of a `DataFrame` after the edits, which name its columns as text even if it uses numbers."""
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
    """Return a copy of a `Dataset` after the edits. `table` is the same dataset as it was read."""
    edited = dataset.remove_columns(list(edits.dropped)) if edits.dropped else dataset
    order = list(dict.fromkeys([*edited.column_names, *edits.copied, *edits.added]))
    # A changed column is rebuilt from itself, and a copied one from its original.
    originals = {name: name for name in edits.changes} | dict(edits.copied)
    for name, original in originals.items():
        column = _changed(table.columns[original], edits.changes.get(name, {}))
        if isinstance(column, ArrowColumn):
            edited = _with_column(edited, name, column.arrow, _feature_of(column, dataset.features[original]))
        else:
            edited = _with_column(edited, name, list(column))
    for name, values in edits.added.items():
        edited = _with_column(edited, name, values)
    edited = edited.select_columns(order)
    return edited.select(edits.kept) if len(edits.kept) < len(dataset) else edited


def _with_column(dataset: "Dataset", name: str, values: object, feature: object = None) -> "Dataset":
    """Return the dataset with a column added at its end, and without any old column of that name."""
    if name in dataset.column_names:
        dataset = dataset.remove_columns([name])
    return dataset.add_column(name, values, feature=feature)


def _feature_of(column: ArrowColumn, old_feature: object) -> object:
    """Return the `datasets` feature of an edited column. Only a `ClassLabel` can have changed, by gaining names."""
    from datasets import Features

    if not column.class_names:
        return old_feature
    return Features.from_dict({"column": column.feature})["column"]


def _changed(column: list[str], changes: Changes) -> list[str]:
    """Return a column with new cells in some rows. An Arrow column keeps its type, unless a new cell does not fit."""
    if not changes:
        return column
    if isinstance(column, ArrowColumn):
        with suppress(pa.ArrowException):
            return _changed_arrow(column, changes)
        _report_lost_type(column.arrow.type)
    return text_column([changes.get(row, value) for row, value in enumerate(plain_values(column))])


def _changed_arrow(column: ArrowColumn, changes: Changes) -> ArrowColumn:
    """Return an Arrow column with new cells in some rows. Arrow raises an error if they do not fit its type."""
    values = list(changes.values())
    feature = column.feature
    if column.class_names:
        values, feature = _as_class_numbers(values, column)
    # The cast is for pyarrow 24, which builds ordered categories as unordered ones.
    new_cells = pa.array(values, column.arrow.type).cast(column.arrow.type)
    # Taking from the old array keeps what building a new one would lose, such as the order of categories.
    old_and_new = pa.chunked_array([*column.arrow.chunks, new_cells])
    positions = np.arange(len(column))
    positions[list(changes)] = len(column) + np.arange(len(changes))
    return ArrowColumn(_taken(old_and_new, positions), feature, column.metadata)


def _as_class_numbers(labels: list[object], column: ArrowColumn) -> tuple[list[object], dict[str, Any]]:
    """Turn labels into the numbers of a `ClassLabel` column. Return them, and its feature with any new class added."""
    # An audit of a `ClassLabel`'s bare numbers knows a class that no row has by its number.
    number_of = {str(number): number for number in range(len(column.class_names))}
    number_of[""] = -1
    used: set[str] = set()
    for label in labels:
        entries = label if isinstance(label, list) else [label]
        used.update(map(cell_text, entries))
    new_names = used - number_of.keys() - set(column.class_names)
    names = [*column.class_names, *sorted(new_names)]
    number_of |= {name: number for number, name in enumerate(names)}

    feature = column.feature
    holds_lists = "feature" in feature
    if holds_lists:
        lists: list[object] = [[number_of[cell_text(entry)] for entry in items_of(label) or ()] for label in labels]
        return lists, {**feature, "feature": {**feature["feature"], "names": names}}
    return [number_of[cell_text(label)] for label in labels], {**feature, "names": names}


def _taken(array: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    """Return these rows of an Arrow array, in the array's own type."""
    # pyarrow cannot take from a column of string views.
    working_type = pa.large_string() if array.type == pa.string_view() else array.type
    return array.cast(working_type).take(rows).cast(array.type)


def _some_rows(column: list[str], rows: np.ndarray) -> list[str]:
    """Return the column with only these rows, and with its type. If there are as many as it has, it stays as it is."""
    if len(rows) == len(column):
        return column
    if isinstance(column, ArrowColumn):
        return ArrowColumn(_taken(column.arrow, rows), column.feature, column.metadata)
    if isinstance(column, Preambles):
        return column.of_rows(rows.tolist())
    values = plain_values(column)
    return text_column([values[row] for row in rows.tolist()])


def _changed_series(series: pd.Series, changes: Changes) -> pd.Series:
    """Return a pandas column with new cells in some rows. If they do not fit its type, it holds plain objects."""
    values = series.tolist()
    for row, value in changes.items():
        values[row] = _in_container_of(values[row], value)
    with suppress(TypeError, ValueError):
        dtype = _with_new_categories(series, [values[row] for row in changes])
        changed = pd.Series(values, index=series.index, dtype=dtype)
        # A column of booleans would take any word for True.
        stored = [cell_text(value) for value in changed.iloc[list(changes)].tolist()]
        if stored == [cell_text(values[row]) for row in changes]:
            return changed
    _report_lost_type(series.dtype)
    return pd.Series(values, index=series.index, dtype=object)


def _with_new_categories(series: pd.Series, cells: list[object]) -> object:
    """Return the type of a pandas column. If it is categorical, any new values among the `cells` become categories.

    A list or a dict cannot be a category, and raises `TypeError`.
    """
    if not isinstance(series.dtype, pd.CategoricalDtype):
        return series.dtype
    new = [cell for cell in dict.fromkeys(cells) if cell_text(cell) and cell not in series.dtype.categories]
    return series.cat.add_categories(new).dtype if new else series.dtype


def _in_container_of(old: object, new: object) -> object:
    """Turn a new list into an array, a tuple or a set if the old cell was one. Any other new value stays as it is."""
    if not isinstance(new, list):
        return new
    if isinstance(old, np.ndarray):
        return np.array(new, dtype=object if old.dtype == object else None)
    for container in (tuple, set, frozenset):
        if isinstance(old, container):
            return container(new)
    return new


def _report_lost_type(kind: object) -> None:
    """Warn that the column of labels could not keep its type."""
    logger.warning(f"A new label does not fit the type of the label column, {kind}, so the column gets another type.")
