"""A `ListFormat` reads a cell that holds a list of tags, and writes another list in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.labels.cells import WRITTEN_ITEM, is_filled, items_of, parsed
from hf_lld.wording import listed


@dataclass(frozen=True)
class ListFormat:
    """How a column writes a row's tags: as a list, joined by a `separator`, or as `width` zeros and ones."""

    separator: str | None = None
    width: int = 0

    @classmethod
    def of(cls, cells: Sequence[object], separator: str | None = None) -> "ListFormat":
        """Find a column's format. It has a `width` only if all of its lists are equally many zeros and ones."""
        width = 0
        for cell in cells:
            entries = items_of(cell)
            if not entries or _means_no_label(entries):
                continue
            has_other_width = width not in (0, len(entries))
            if has_other_width or len(entries) < 2 or not are_zeros_and_ones(entries):
                return cls(separator)
            width = len(entries)
        return cls(separator, width)

    def entries(self, cell: object, where: str) -> list[object] | None:
        """Return the tags in a cell as they were typed, or the positions of its ones, or `None` for no label.

        An error names the cell by `where`, as in "Row 3 of data.csv".
        """
        entries = items_of(cell)
        if entries is None and self.separator:
            return [part.strip() for part in cell_text(cell).split(self.separator) if part.strip()]
        if entries is None:
            entries = [cell]
        if _means_no_label(entries) or (self.width and not entries):
            return None
        if self.width and len(entries) == self.width:
            return [position for position, entry in enumerate(entries) if entry]
        if not self.width:
            require_plain_entries(entries, where)
            if all(map(_is_name_or_id, entries)):
                return entries
        raise InputError(f"{where} has the label {listed([cell_text(cell)])}. Give it a list of tags, or of 0 and 1.")

    def cell(self, entries: list[object], own: object, longest: object) -> object:
        """Write a row's tags as a cell, which reverses `entries`.

        It takes the form of the row's `own` old cell, or if that is too short to tell, of the column's `longest`.
        """
        like = own if len(items_of(own) or ()) > 1 else longest
        self.require_ids(entries, items_of(longest) or [])
        if self.width:
            entries = self._as_zeros_and_ones(entries, like)
        if isinstance(like, list | tuple | set | frozenset):
            return entries
        if self.separator and items_of(like) is None:
            is_spaced = f"{self.separator} " in cell_text(like)
            separator = f"{self.separator} " if is_spaced else self.separator
            return separator.join(map(cell_text, entries))
        wrapper = parsed(like)
        if isinstance(wrapper, dict):
            wrapped = {**wrapper, "choices": entries}
            return wrapped if isinstance(like, dict) else cell_text(wrapped)
        return _list_written_like(entries, cell_text(like))

    def require_ids(self, entries: Sequence[object], others: Sequence[object]) -> None:
        """Refuse to write a name into a column of numbers, since that file could not be read back.

        `entries` are to be written, and `others` are the entries that the column already has.
        """
        names = [entry for entry in entries if not cell_text(entry).isdecimal()]
        holds_ids = len(others) > 0 and all(isinstance(entry, int) for entry in others)
        if names and (self.width or holds_ids):
            advice = "It has no place among the 0s and 1s" if self.width else "Add it at the end of --classes"
            raise InputError(f"The labels are numbers, and the reviews add {listed(names[:1])}. {advice}.")

    def _as_zeros_and_ones(self, positions: list[object], like: object) -> list[object]:
        """Return `width` entries with a one at each of the positions. They are ints, floats or bools, as in `like`."""
        examples = items_of(like)
        number_type: Any = type(examples[0]) if examples else int
        return [number_type(position in positions) for position in range(self.width)]


def are_zeros_and_ones(entries: list[object]) -> bool:
    """Return whether every entry equals 0 or 1, as an integer, a float or a boolean."""
    return entries.count(0) + entries.count(1) == len(entries)


def require_plain_entries(entries: list[object], where: str) -> None:
    """Refuse a list of labels that holds anything but strings and numbers. The error names the row by `where`."""
    if not all(isinstance(entry, str | int | float) for entry in entries):
        raise InputError(
            f"{where} has objects or lists for labels: {listed([cell_text(entries)])}. Give it plain tags, or spans "
            "beside a text, or name a value inside with a path, as in --label-column COLUMN.0.label."
        )


def _is_name_or_id(entry: object) -> bool:
    """Return whether an entry is a string or a whole number."""
    return entry.is_integer() if isinstance(entry, float) else isinstance(entry, str | int)


def _means_no_label(entries: list[object]) -> bool:
    """Return whether a list has entries, and all of them are -1, -100 or blank."""
    return bool(entries) and all(entry in (-1, -100) or not is_filled(entry) for entry in entries)


def _list_written_like(entries: list[object], like: str) -> str:
    """Write a list out in the style of the string `like`: as a tuple, a set, JSON, or a Python or NumPy list."""
    if like.startswith("("):
        return repr(tuple(entries))
    if like.startswith(("{", "set()")):
        return "{" + ", ".join(map(repr, entries)) + "}" if entries else "set()"
    is_json = isinstance(parsed(like), list)
    if is_json or not like.startswith("["):
        return cell_text(entries)
    is_numpy = len(WRITTEN_ITEM.findall(like)) > 1 and "," not in WRITTEN_ITEM.sub("", like)
    if is_numpy:
        return "[" + " ".join(map(repr, entries)) + "]"
    return repr(entries)
