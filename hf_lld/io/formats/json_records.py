"""JSON Lines, JSON arrays, and the objects in which pandas and web services wrap a table."""

import json
import re
from typing import Any

from hf_lld.errors import InputError
from hf_lld.io.cells import Columns, text_column
from hf_lld.io.formats.grid import MAX_COLUMNS

MAX_JSON_DEPTH = 100
_MAX_EMPTY_CELLS = 50_000_000
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_json(text: str, source: str) -> Columns:
    """The columns of a JSON file. A record that lacks a key has a blank there."""
    records = parse_json_values(text, source)
    if len(records) == 1:
        records = _unwrap(records[0])
    if all(isinstance(record, str) for record in records):
        return {"text": records}
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise InputError(f'Record {number} of {source} is not an object. Write {{"text": ..., "label": ...}}.')
    names = dict.fromkeys(name for record in records for name in record)
    if len(names) > MAX_COLUMNS or len(names) * len(records) - sum(map(len, records)) > _MAX_EMPTY_CELLS:
        raise InputError(f"The records of {source} have {len(names):,} different keys. Give them the same few keys.")
    return {name: text_column([record.get(name) for record in records]) for name in names}


def parse_json_values(text: str, source: str) -> list[Any]:
    """Every JSON value in `text`, whether each takes one line or many."""
    # Not strict, so that a raw tab inside a text is accepted.
    decoder = json.JSONDecoder(strict=False)
    too_deep = InputError(f"{source} nests JSON more than {MAX_JSON_DEPTH} levels deep. Flatten its records.")
    values, position = [], _skip_gap(text, 0)
    try:
        while position < len(text):
            value, end = decoder.raw_decode(text, position)
            if text.count("[", position, end) + text.count("{", position, end) > MAX_JSON_DEPTH and _too_deep(value):
                raise RecursionError
            values.append(_mend_surrogates(value) if _SURROGATE_ESCAPE.search(text, position, end) else value)
            position = _skip_gap(text, end)
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {error.lineno} of {source} is not valid JSON ({error.msg.removesuffix(' at')} at column "
            f"{error.colno}). Fix it there, or check that the file is complete."
        ) from error
    except ValueError as error:
        raise InputError(f"{source} holds a number with thousands of digits. Put it in quotes.") from error
    return values


def _skip_gap(text: str, position: int) -> int:
    gap = _BETWEEN_VALUES.match(text, position)
    return gap.end() if gap else position


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return False
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return True


def _mend_surrogates(value: Any) -> Any:
    """Half an emoji, as a cut-off post leaves, can be neither tokenized nor written."""
    return json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def _unwrap(value: Any) -> list[Any]:
    """The records in a file that is one JSON value."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and _is_list_of(value.get("data"), list):
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
    parts = list(value.values())
    tables = [part for part in parts if _is_list_of(part, dict)]
    if len(tables) == 1 and "text" not in value:
        return tables[0]
    if _is_list_of(parts, list) and len(set(map(len, parts))) == 1 and not tables:
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    if _is_list_of(parts, dict):
        if all(key.isdecimal() for key in parts[0]):
            return [{name: column.get(row) for name, column in value.items()} for row in parts[0]]
        return parts
    return [value]


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)
