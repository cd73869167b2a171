"""An entry is a span as a user's file writes it, such as `[0, 4, "LOC"]` or `{"start": 0, "end": 4, "label": "LOC"}`.

These functions read the parts of an entry, and write new entries in the same form.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, plain_values
from hf_lld.labels.cells import is_filled, parsed, sample_of, written_like
from hf_lld.labels.kinds.list_format import ListFormat
from hf_lld.labels.kinds.offsets import WrittenSpan
from hf_lld.wording import listed

# These are tools' keys for each part of a span, in lower case and without underscores. An earlier one is preferred.
_KEYS_OF_PARTS = {
    "start": ("start", "startoffset", "startchar", "charstart", "begin", "beginoffset"),
    "end": ("end", "endoffset", "endchar", "charend"),
    "kind": ("label", "labels", "entitygroup", "entitytype", "type", "tag", "category", "class", "entity"),
    "quote": ("text", "extractedtext", "word"),
    "first_word": ("tokenstart",),
    "last_word": ("tokenend",),
}


def span_entries(cell: object) -> list[Any] | None:
    """Return the spans in a list, in spaCy's `{"entities": [...]}`, or in an object of lists, or else `None`."""
    value = parsed(cell)
    if isinstance(value, dict):
        value = _list_inside(value)
    if not isinstance(value, list | tuple | np.ndarray):
        return None
    entries = plain_values(value)
    return entries if all(map(_part_keys, entries)) else None


def _list_inside(record: dict[Any, Any]) -> object:
    """Return what may be the spans in an object: its `entities`, or one for each position in its parallel lists."""
    if any(isinstance(part, str) for part in record.values()):
        return None
    has_parallel_lists = _part_keys_among(tuple(record)) and all(np.iterable(part) for part in record.values())
    if has_parallel_lists:
        return [dict(zip(record, parts, strict=True)) for parts in zip(*record.values(), strict=False)]
    return record.get("entities")


def holds_spans(cells: Sequence[object]) -> bool:
    """Return whether any cell in a sample of the column holds at least one span."""
    return any(map(span_entries, sample_of(cells)))


def offsets_in(entry: Any) -> tuple[int, int]:
    """Return a span's start and end as its file gives them."""
    keys = _part_keys(entry)
    return int(entry[keys["start"]]), int(entry[keys["end"]])


def written_span(entry: Any) -> WrittenSpan:
    """Return a span's start and end as its file gives them, with the words that it quotes, or a blank."""
    keys = _part_keys(entry)
    start, end = offsets_in(entry)
    quote = cell_text(entry[keys["quote"]]).strip() if "quote" in keys else ""
    return WrittenSpan(start, end, quote)


def kinds_in(entry: Any) -> list[str]:
    """Return a span's entity types. Label Studio gives a list of them, and an empty list yields one blank."""
    written = _written_kind(entry)
    kinds = plain_values(written) if isinstance(written, list | np.ndarray) else [written]
    return [cell_text(kind).strip() for kind in kinds] or [""]


def with_parts(entry: Any, parts: Mapping[str, Any]) -> Any:
    """Return a copy of a span with new values for those of the `parts`, such as "start" or "kind", that it has.

    Each value takes the form of the one that it replaces: a number stays a number, and a list a list.
    """
    changed: Any = dict(entry) if isinstance(entry, dict) else list(entry)
    for part, key in _part_keys(entry).items():
        if part not in parts:
            continue
        value = parts[part]
        if isinstance(entry[key], int) and str(value).isdecimal():
            changed[key] = int(value)
        elif isinstance(entry[key], list | np.ndarray):
            changed[key] = [value]
        else:
            changed[key] = value
    return type(entry)(changed)


def _written_kind(entry: Any) -> object:
    """Return the value that a span has for its entity type, as it is written."""
    return entry[_part_keys(entry)["kind"]]


def _part_keys(entry: Any) -> Mapping[str, Any]:
    """Map each part of a span, such as "start", to its key or position in the entry. What is no span has no parts."""
    keys: Mapping[str, Any] = {}
    if isinstance(entry, dict):
        keys = _part_keys_among(tuple(entry))
    elif isinstance(entry, list | tuple) and len(entry) == 3:
        is_type_first = not cell_text(entry[0]).isdecimal()
        keys = {"kind": 0, "start": 1, "end": 2} if is_type_first else {"start": 0, "end": 1, "kind": 2}
    if keys and all(cell_text(entry[keys[part]]).isdecimal() for part in ("start", "end")):
        return keys
    return {}


@cache
def _part_keys_among(keys: tuple[object, ...]) -> dict[str, object]:
    """Map each part of a span to the one of an object's keys that names it, if there are a start, end and type."""
    key_of_name = {str(key).lower().replace("_", ""): key for key in keys}
    found = {}
    for part, names in _KEYS_OF_PARTS.items():
        present = [name for name in names if name in key_of_name]
        if present:
            found[part] = key_of_name[present[0]]
    return found if found.keys() >= {"start", "end", "kind"} else {}


@dataclass(frozen=True)
class SpanFormat(ListFormat):
    """How a column writes a row's spans. New ones are written as the `example` is."""

    example: Any = None

    @classmethod
    def like(cls, cells: Sequence[object]) -> "SpanFormat":
        """Take the first span in the cells as the example, without keys such as an id or a score that are its own."""
        first_entries = next(filter(None, map(span_entries, cells)))
        example = first_entries[0]
        if isinstance(example, dict):
            known_keys = _part_keys(example).values()
            example = {key: value for key, value in example.items() if key in known_keys}
        return cls(example=example)

    def entries(self, cell: object, where: str) -> list[object] | None:
        """Return the spans in a cell, or `None` for a blank. Anything else is refused, and named by `where`."""
        entries = span_entries(cell)
        if entries is None and is_filled(cell):
            raise InputError(f'{where} has {listed([cell_text(cell)])}. Give it spans, such as [[0, 4, "LOC"]].')
        return entries

    def cell(self, entries: list[Any], own: object, longest: object) -> object:
        """Write a row's spans as a cell: as a list, under `entities`, or as an object of parallel lists.

        It takes the form of the row's `own` old cell, or if that shows none, of the column's `longest`.
        """
        self.require_ids(list(map(_written_kind, entries)), [_written_kind(self.example)])
        like = own if span_entries(own) or isinstance(parsed(own), dict) else longest
        wrapper = parsed(like)
        if not isinstance(wrapper, dict):
            return written_like(entries, like)
        if "entities" in wrapper:
            # Any other keys belong to their own row.
            other_keys = wrapper if like is own else {}
            return written_like({**other_keys, "entities": entries}, like)
        return written_like({key: [entry.get(key) for entry in entries] for key in wrapper}, like)
