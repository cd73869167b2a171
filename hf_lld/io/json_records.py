"""Read JSON Lines, JSON arrays, and the objects in which pandas and web services wrap a table."""

import json
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import pandas as pd

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns, text_column, whole_characters
from hf_lld.io.headers import known_names
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

MAX_KEYS = 20_000
# A raw tab in a string is accepted.
DECODER = json.JSONDecoder(strict=False)
_SPLIT_NAMES = {"train", "test"}
VALUE_START = re.compile(r"[^\s,\ufeff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(text: str, source: str, split: str = "train") -> Columns:
    """Return the columns of a JSON file, or of one `split` if it has several. A key that a record lacks is blank."""
    values = parse_json_values(text, source)
    splits = splits_in(values)
    values = _one_split(splits, split, source) if splits else _unwrap(values)
    if len(values) == 1 and isinstance(values[0], dict) and _has_uneven_lists(values[0]):
        raise InputError(
            f"{source} is one object of lists that differ in length: {listed(values[0], 5)}. "
            'Write a list of records, each as {"text": ..., "label": ...}.'
        )
    return json_columns(values, source)


def json_columns(values: list[object], source: str, rows_before: int = 0) -> Columns:
    """Return the columns of some JSON values, each of which is a row."""
    records = [_record(value, number, source) for number, value in enumerate(values, start=rows_before + 1)]
    names = dict.fromkeys(name for record in records for name in record)
    require_few_keys(names, source)
    return {str(name): text_column([record.get(name) for record in records]) for name in names}


def require_few_keys(names: Collection[object], source: str) -> None:
    """Refuse records that have too many different keys to make a table."""
    if len(names) > MAX_KEYS:
        raise InputError(
            f"The records of {source} have {len(names):,} different keys, and the limit is {MAX_KEYS:,}. "
            "Give them the same few keys."
        )


def splits_in(values: list[object]) -> dict[str, list[Any]]:
    """Return each split's records if a file's JSON `values` are one object like `{"train": [...]}`, or else `{}`."""
    if len(values) != 1 or not isinstance(values[0], dict) or known_names(values[0]):
        return {}
    tables = {name: part for name, part in values[0].items() if isinstance(part, list) and part}
    return tables if tables.keys() & _SPLIT_NAMES else {}


def _one_split(splits: dict[str, list[Any]], split: str, source: str) -> list[Any]:
    """Return the records of the `split` that was asked for, or of the only one that there is."""
    if len(splits) == 1:
        return next(iter(splits.values()))
    if split not in splits:
        raise InputError(f"{source} has no split called {split!r}. Its splits are {listed(splits)}.")
    logger.warning(f"{source} has the splits {listed(splits)}, and only {split!r} was read.")
    return splits[split]


def _has_uneven_lists(record: dict[str, Any]) -> bool:
    """Return whether an object has only lists, of several lengths, so that it is neither a row nor a table."""
    if known_names(record) or not all(isinstance(part, list) for part in record.values()):
        return False
    return len(set(map(len, record.values()))) > 1


def _record(value: object, number: int, source: str) -> dict[Any, object]:
    """Return one JSON value as a row. A string is a text, and the values of an array become `column_1` and so on."""
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, list):
        raise InputError(f'Record {number} of {source} is not an object. Write {{"text": ..., "label": ...}}.')
    if _is_pair(value):
        return {"text": value[0], "label": value[1]}
    return {f"column_{position}": cell for position, cell in enumerate(value, start=1)}


def parse_json_values(text: str, source: str) -> list[object]:
    """Return every JSON value in `text`, whether each takes one line or many."""
    values = []
    end = 0
    try:
        while start := VALUE_START.search(text, end):
            value, end = decode_value(text, start.start())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise json_error(error, text, end, source) from error
    return values


def decode_value(text: str, start: int) -> tuple[object, int]:
    """Return the JSON value that starts at a position of `text`, and where it ends."""
    value, end = DECODER.raw_decode(text, start)
    if _SURROGATE_ESCAPE.search(text, start, end):
        value = json.loads(whole_characters(json.dumps(value, ensure_ascii=False)))
    return value, end


def json_error(error: Exception, text: str, start: int, source: str, lines_before: int = 0) -> InputError:
    """Explain an error from parsing `text` at `start`. The text may follow so many `lines_before` it in its file."""
    line = lines_before + text.count("\n", 0, getattr(error, "pos", start)) + 1
    reason = f"column {error.colno}: {error.msg}" if isinstance(error, json.JSONDecodeError) else error
    return InputError(f"Line {line} of {source} is not valid JSON ({reason}). Fix it, or export again.")


def _unwrap(values: list[object]) -> list[Any]:
    """Return a file's records. They are its JSON values, unless one array or object holds them all."""
    if len(values) != 1:
        return values
    [whole] = values
    if isinstance(whole, list):
        return whole
    if isinstance(whole, dict):
        return _records_in_object(whole)
    return values


def _records_in_object(whole: dict[str, Any]) -> list[Any]:
    """Return the records of a file that is one object.

    They are its one list of records, the rows of a table as pandas writes it, or its values if those are all objects.
    Otherwise the object is the only record.
    """
    tables = [part for part in whole.values() if _is_list_of_records(part)]
    # pandas' rows under "data" may look like spaCy's pairs, and an object with a text is a record itself.
    if len(tables) == 1 and "text" not in whole and not ("columns" in whole and _is_pair(tables[0][0])):
        return tables[0]
    types = set(map(type, whole.values()))
    with suppress(ValueError, TypeError):
        if {"columns", "data"} <= whole.keys():
            frame = pd.DataFrame(whole["data"], columns=whole["columns"], dtype=object)
            return _with_keys(whole.get("index", range(len(frame))), frame.to_dict("records"))
        has_a_list_a_column = types == {list} and not tables
        has_an_object_a_column = types == {dict} and _is_keyed_by_column(whole)
        if has_a_list_a_column or has_an_object_a_column:
            frame = pd.DataFrame(whole, dtype=object)
            return _with_keys(frame.index, frame.to_dict("records"))
    if types == {dict}:
        return _with_keys(whole, list(whole.values()))
    return [whole]


def _is_list_of_records(value: object) -> bool:
    """Return whether a value is a list of objects, or of spaCy's pairs, and is not empty."""
    if not isinstance(value, list) or not value:
        return False
    return set(map(type, value)) == {dict} or all(map(_is_pair, value))


def _is_keyed_by_column(whole: dict[str, Any]) -> bool:
    """Return whether an object of objects is `{column: {row: value}}`, and not `{row: {column: value}}`.

    It is if the inner keys are numbers, or if the outer keys have more of the usual column names.
    """
    first = next(iter(whole.values()))
    return all(map(str.isdecimal, first)) or known_names(whole) > known_names(first)


def _is_pair(value: object) -> bool:
    """Return whether a value is a list of a text and an object of annotations, as in spaCy's training data."""
    return isinstance(value, list) and list(map(type, value)) == [str, dict]


def _with_keys(keys: Collection[object], records: list[dict[str, object]]) -> list[object]:
    """Return the records with their `keys` as a first column `index`, unless the keys only count them from 0."""
    if all(str(key) == str(number) for number, key in enumerate(keys)):
        return list(records)
    name = "index"
    while any(name in record for record in records):
        name = f"_{name}"
    return [{name: key, **record} for key, record in zip(keys, records, strict=True)]
