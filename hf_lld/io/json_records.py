"""JSON Lines, JSON arrays, and the objects in which pandas and web services wrap a table."""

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
_SPLIT_NAMES = {"train", "test"}
_VALUE_START = re.compile(r"[^\s,\ufeff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(text: str, source: str, split: str = "train") -> Columns:
    """The columns of a JSON file, or of one `split` if it has several. A record that lacks a key has a blank there."""
    values = parse_json_values(text, source)
    splits = splits_in(values)
    values = _one_split(splits, split, source) if splits else _unwrap(values)
    if len(values) == 1 and isinstance(values[0], dict) and _has_uneven_lists(values[0]):
        raise InputError(
            f"{source} is one object of lists that differ in length: {listed(values[0], 5)}. "
            'Write a list of records, each as {"text": ..., "label": ...}.'
        )
    records = [_record(value, number, source) for number, value in enumerate(values, start=1)]
    names = dict.fromkeys(name for record in records for name in record)
    if len(names) > MAX_KEYS:
        raise InputError(
            f"The records of {source} have {len(names):,} different keys, and the limit is {MAX_KEYS:,}. "
            "Give them the same few keys."
        )
    return {str(name): text_column([record.get(name) for record in records]) for name in names}


def splits_in(values: list[object]) -> dict[str, list[Any]]:
    """The records of each split, if a file is one object such as `{"train": [...], "test": [...]}`."""
    if len(values) != 1 or not isinstance(values[0], dict) or known_names(values[0]):
        return {}
    tables = {name: part for name, part in values[0].items() if isinstance(part, list) and part}
    return tables if tables.keys() & _SPLIT_NAMES else {}


def _one_split(splits: dict[str, list[Any]], split: str, source: str) -> list[Any]:
    if len(splits) == 1:
        return next(iter(splits.values()))
    if split not in splits:
        raise InputError(f"{source} has no split called {split!r}. Its splits are {listed(splits)}.")
    logger.warning(f"{source} has the splits {listed(splits)}, and only {split!r} was read.")
    return splits[split]


def _has_uneven_lists(record: dict[str, Any]) -> bool:
    """Whether it is neither one row nor a table of columns, as a list of texts for each class is."""
    if known_names(record) or not all(isinstance(part, list) for part in record.values()):
        return False
    return len(set(map(len, record.values()))) > 1


def _record(value: object, number: int, source: str) -> dict[Any, object]:
    """The values of an array have no names, like the cells of a sheet without a header."""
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
    """Every JSON value in `text`, whether each takes one line or many. A raw tab inside a text is accepted."""
    decoder, values, end = json.JSONDecoder(strict=False), [], 0
    try:
        while start := _VALUE_START.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            if _SURROGATE_ESCAPE.search(text, start.start(), end):
                value = json.loads(whole_characters(json.dumps(value, ensure_ascii=False)))
            values.append(value)
    except (ValueError, RecursionError) as error:
        line = text.count("\n", 0, getattr(error, "pos", end)) + 1
        reason = f"column {error.colno}: {error.msg}" if isinstance(error, json.JSONDecodeError) else error
        raise InputError(f"Line {line} of {source} is not valid JSON ({reason}). Fix it, or export again.") from error
    return values


def _unwrap(values: list[object]) -> list[Any]:
    """The records of a file, which may all lie in one array or object."""
    if len(values) != 1 or not isinstance(whole := values[0], dict):
        return values[0] if len(values) == 1 and isinstance(values[0], list) else values
    parts, kinds = list(whole.values()), set(map(type, whole.values()))
    lists = [part for part in parts if isinstance(part, list) and part]
    tables = [part for part in lists if set(map(type, part)) == {dict} or all(map(_is_pair, part))]
    if len(tables) == 1 and "text" not in whole and not ("columns" in whole and _is_pair(tables[0][0])):
        return tables[0]
    with suppress(ValueError, TypeError):
        if {"columns", "data"} <= whole.keys():
            frame = pd.DataFrame(whole["data"], columns=whole["columns"], dtype=object)
            return _with_keys(whole.get("index", range(len(frame))), frame.to_dict("records"))
        by_column = kinds == {dict} and (
            all(map(str.isdecimal, parts[0])) or known_names(whole) > known_names(parts[0])
        )
        if (kinds == {list} and not tables) or by_column:
            frame = pd.DataFrame(whole, dtype=object)
            return _with_keys(frame.index, frame.to_dict("records"))
    return _with_keys(whole, parts) if kinds == {dict} else values


def _is_pair(value: object) -> bool:
    """A text and its annotations, as spaCy's training data has them."""
    return isinstance(value, list) and list(map(type, value)) == [str, dict]


def _with_keys(keys: Collection[object], records: list[dict[str, object]]) -> list[object]:
    """Keys that do more than count the records are their ids, and become a column."""
    if all(str(key) == str(number) for number, key in enumerate(keys)):
        return list(records)
    name = "index"
    while any(name in record for record in records):
        name = f"_{name}"
    return [{name: key, **record} for key, record in zip(keys, records, strict=True)]
