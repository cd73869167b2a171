"""Labels that are lists. Unless some row has several, a list of one is that label, and an empty one is none."""

import ast
import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.labels.fields import parsed
from hf_lld.labels.task import Marks, Task
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

_ITEM = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|-?\d[\d.]*+|None|True|False""")
_ITEMS = rf"(?:\s*+(?:{_ITEM.pattern})\s*+,?)*+\s*"
# As JSON, Python or NumPy writes it, or a tuple or a set. NumPy puts no commas, and (1) is no tuple.
_WRITTEN_LIST = re.compile(rf"\[{_ITEMS}\]|\((?=.*,|\)){_ITEMS}\)|\{{{_ITEMS}\}}|set\(\)")
_SEPARATORS = "#|;,"


def items_of(cell: object) -> list[object] | None:
    """The items of a list, even one that is written out in a string. `None` for any other value."""
    if isinstance(cell, str) and not cell.startswith(("[", "{", "(", "set()")):
        return None
    value = parsed(cell)
    if isinstance(value, dict):
        value = value.get("choices")  # Label Studio's flat exports wrap a list in this way.
    if isinstance(value, str) and _WRITTEN_LIST.fullmatch(value):
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(item) for item in _ITEM.findall(value)]
    if isinstance(value, set | frozenset):
        return sorted(value, key=cell_text)
    return list(value) if isinstance(value, list | tuple) else None


@dataclass(frozen=True)
class ListFormat:
    """How a column writes a row's tags: as a list, joined by a `separator`, or as `width` zeros and ones."""

    separator: str | None = None
    width: int = 0

    @classmethod
    def of(cls, cells: Sequence[object], separator: str | None = None) -> "ListFormat":
        lists = (entries for cell in cells if (entries := items_of(cell)) and not _is_hidden(entries))
        widths = set()
        for entries in lists:
            widths.add(len(entries))
            if len(widths) > 1 or len(entries) < 2 or entries.count(0) + entries.count(1) < len(entries):
                return cls(separator)
        return cls(separator, max(widths, default=0))

    def entries(self, cell: object, where: str) -> list[object] | None:
        """The tags as typed, or the positions of the ones. `None` is no label."""
        if (entries := items_of(cell)) is None:
            if self.separator:
                return [part.strip() for part in cell_text(cell).split(self.separator) if part.strip()]
            entries = [cell]
        if _is_hidden(entries) or (self.width and not entries):
            return None
        if self.width and len(entries) == self.width:
            return [position for position, entry in enumerate(entries) if entry]
        if self.width or not all(isinstance(entry, str | int) or entry % 1 == 0 for entry in _flat(entries, where)):
            raise InputError(
                f"{where} has the label {listed([cell_text(cell)])}. Give it a list of tags, or of 0 and 1."
            )
        return entries

    def cell(self, entries: list[object], own: object, longest: object) -> object:
        """The reverse of `entries`, in the form of the row's own cell, or if that is too short to tell, the longest."""
        like = own if len(items_of(own) or ()) > 1 else longest
        self.require_ids(entries, items_of(longest) or [])
        if self.width:
            kind = type((items_of(like) or [0])[0])
            entries = [kind(position in entries) for position in range(self.width)]  # type: ignore[call-arg]
        if isinstance(like, list | tuple | set | frozenset):
            return entries
        if self.separator and items_of(like) is None:
            is_spaced = f"{self.separator} " in cell_text(like)
            return (self.separator + " " * is_spaced).join(map(cell_text, entries))
        if isinstance(wrapper := parsed(like), dict):
            wrapper = {**wrapper, "choices": entries}
            return wrapper if isinstance(like, dict) else cell_text(wrapper)
        return _written_like(entries, cell_text(like))

    def require_ids(self, entries: Sequence[object], others: Sequence[object]) -> None:
        """Refuse a name among ids, which could not be read back."""
        names = [entry for entry in entries if not cell_text(entry).isdecimal()]
        if names and (self.width or (others and all(isinstance(entry, int) for entry in others))):
            advice = "It has no place among the 0s and 1s" if self.width else "Add it at the end of --classes"
            raise InputError(f"The labels are numbers, and the reviews add {listed(names[:1])}. {advice}.")


def _written_like(entries: list[object], like: str) -> str:
    """Whatever parses the column's other cells must be able to parse this one."""
    if like.startswith("("):
        return repr(tuple(entries))
    if like.startswith(("{", "set()")):
        return f"{{{repr(entries)[1:-1]}}}" if entries else "set()"
    if not like.startswith("[") or isinstance(parsed(like), list):
        return cell_text(entries)
    has_no_commas = len(_ITEM.findall(like)) > 1 and "," not in _ITEM.sub("", like)
    return f"[{' '.join(map(repr, entries))}]" if has_no_commas else repr(entries)


def _is_hidden(entries: list[object]) -> bool:
    return bool(entries) and all(entry in (-1, -100) or not cell_text(entry).strip() for entry in entries)


def _flat(entries: list[object], where: str) -> list[str | float]:
    flat = [entry for entry in entries if isinstance(entry, str | int | float)]
    if len(flat) < len(entries):
        raise InputError(
            f"{where} has objects or lists for labels: {listed([cell_text(entries)])}. Give it plain tags, or spans "
            "beside a text, or name a value inside with a path, as in --label-column COLUMN.0.label."
        )
    return flat


def has_several(cells: Sequence[object]) -> bool:
    """Whether any row has a list of more than one label."""
    return any(len(items_of(cell) or ()) > 1 for cell in cells)


def holds_lists(cells: Sequence[object]) -> bool:
    return any(items_of(cell) is not None for cell in cells)


def single_labels(cells: Sequence[object], source: str) -> list[object]:
    """Each row's label, taken out of any list."""
    labels = list(cells)
    for row, cell in enumerate(cells):
        if (items := items_of(cell)) is None:
            continue
        if len(_flat([item for item in items if item is not None], f"Row {row} of {source}")) > 1:
            raise InputError(f"Row {row} of {source} has the labels {listed([cell_text(cell)])}. Give each row one.")
        labels[row] = items[0] if items else None
    return labels


def check_joined_labels(classes: Collection[str]) -> None:
    """Refuse classes like `a#b` that are made of others. Where only some parts are classes, name them."""
    for separator in _SEPARATORS:
        parts = {name: {part.strip() for part in name.split(separator)} for name in classes}
        uses = Counter(part for own in parts.values() for part in own)
        joined = [name for name, own in parts.items() if len(own - {""}) > 1 and any(part in parts for part in own)]
        if certain := [name for name in joined if all(uses[part] > 1 for part in parts[name])]:
            raise InputError(
                f"Labels such as {listed(certain[:1])} look like several, joined by {separator!r}. Pass "
                f"--label-separator {separator!r} if they are tags, or else name the classes with --classes."
            )
        if joined:
            logger.warning(
                f"The label {listed(joined, 5)} is read as one class, though it may be several joined by "
                f"{separator!r}. If so, pass --label-separator {separator!r}."
            )


@dataclass(frozen=True, eq=False, kw_only=True)
class ListTask(Task):
    """A row has several items, all labelled or all not.

    Attributes:
        class_of: The class of each entry of the user's lists, such as 3 or "Spicy", commonest first.
        list_format: How the user writes a list.
    """

    class_of: Mapping[object, str] = field(default_factory=dict)
    list_format: ListFormat = field(default_factory=ListFormat)

    def row_label(self, text: str, row: int, classes: Sequence[str]) -> list[str]:
        """A list that a reviewer wrote for a row, as `names` would give it. It may hold new classes."""
        raise NotImplementedError

    def says_more(self, text: str, row: int) -> bool:
        """Whether what a reviewer wrote for a row changes something that `row_label` leaves out."""
        return False

    def with_reviews(self, texts: Mapping[int, str]) -> Self:
        """The task with anything that `row_label` leaves out of what a reviewer wrote for some rows."""
        return self

    def described(self, marks: Marks, kinds: Sequence[str]) -> list[str]:
        """Some marks in words."""
        return [kinds[kind] for kind in marks.kind.tolist()]

    def shown(self, item_scores: np.ndarray) -> dict[str, list[object]]:
        """Any columns in which a list of issues gives the scores of a row's items."""
        return {}

    def _named(self, entries: Sequence[object]) -> list[str]:
        """Entries that the user writes for a class become its name."""
        return [self._class_of_text.get(text, text) for entry in entries if (text := cell_text(entry).strip())]

    @cached_property
    def _class_of_text(self) -> dict[str, str]:
        return {cell_text(entry): name for entry, name in self.class_of.items()}

    def _forms(self, classes: Sequence[str]) -> dict[str, object]:
        """How the user writes each class."""
        are_numbers = all(isinstance(entry, int) for entry in self.class_of)
        unseen = {name: int(name) if are_numbers and name.isdecimal() else name for name in classes}
        return unseen | {name: entry for entry, name in reversed(list(self.class_of.items()))}
