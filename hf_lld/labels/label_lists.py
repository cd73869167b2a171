"""Labels that are lists. A list of one is that label, and an empty one is none."""

import ast
import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.tables import Table
from hf_lld.labels.fields import Field, parsed
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

_ITEM = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|-?\d[\d.]*+|None""")
# As JSON, Python or NumPy writes it. NumPy puts no commas.
_WRITTEN_LIST = re.compile(rf"\[(?:\s*+(?:{_ITEM.pattern})\s*+,?)*+\s*\]")
_SEPARATORS = "#|;,"


def items_of(cell: object) -> list[object] | None:
    """The items of a list, even one that is written out in a string. `None` for any other value."""
    if isinstance(cell, str) and not cell.startswith(("[", "{")):
        return None
    value = parsed(cell)
    if isinstance(value, dict):
        value = value.get("choices")  # Label Studio's flat exports wrap a list in this way.
    if isinstance(value, str) and _WRITTEN_LIST.fullmatch(value):
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(item) for item in _ITEM.findall(value)]
    return list(value) if isinstance(value, list | tuple) else None


def single_labels(cells: Sequence[object], source: str) -> list[object]:
    """Each row's label, taken out of any list."""
    labels = list(cells)
    for row, cell in enumerate(cells):
        if (items := items_of(cell)) is None:
            continue
        if len(items) > 1 or any(isinstance(item, list | dict) for item in items):
            raise InputError(
                f"Row {row} of {source} has the labels {listed([cell_text(cell)])}. Multi-label data, as lists or "
                "split by a --label-separator, is not supported. Give each row one label."
            )
        labels[row] = items[0] if items else None
    return labels


def refuse_tagged_tokens(table: Table) -> None:
    """Refuse a label for each word: lists beside `tokens`, or a CoNLL file's tags."""
    lists = [name for name in table.columns if any(isinstance(cell, list) for cell in Field(name).sample(table))]
    tags = set(map(cell_text, Field(list(table.columns)[-1]).sample(table)))
    is_conll = len(tags) > 1 and "O" in tags and all(re.match("O?$|[BIES]-", tag) for tag in tags)
    if is_conll or ("tokens" in lists and {"labels", "ner_tags", "tags"}.intersection(lists)):
        raise InputError(f"{table.source} has a label for each word, which is not supported. Give each text one label.")


def check_joined_labels(classes: Collection[str]) -> None:
    """Refuse classes like `a#b` that are made of others. Where only some parts are classes, name them."""
    for separator in _SEPARATORS:
        parts = {name: {part.strip() for part in name.split(separator)} for name in classes}
        uses = Counter(part for own in parts.values() for part in own)
        joined = [name for name, own in parts.items() if len(own - {""}) > 1 and any(part in parts for part in own)]
        if certain := [name for name in joined if all(uses[part] > 1 for part in parts[name])]:
            raise InputError(
                f"Labels such as {listed(certain[:1])} look like several, joined by {separator!r}. Multi-label data "
                "(--label-separator) is not supported. Give each row one label, or name the classes with --classes."
            )
        if joined:
            logger.warning(
                f"The label {listed(joined, 5)} is read as one class, though it may be several joined by "
                f"{separator!r}. Multi-label data (--label-separator) is not supported."
            )
