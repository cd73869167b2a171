"""What a column's values look like. What does not look like classes or texts is never taken for them."""

import logging
import re
from collections.abc import Sequence

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, text_column
from hf_lld.io.tables import Table
from hf_lld.labels.fields import NESTED, Field, spread
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.lists import items_of
from hf_lld.labels.options import ReadingOptions
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

TICKS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "y": 1, "x": 1, "0": 0, "0.0": 0, "false": 0, "no": 0, "n": 0}
_PADDING = {"", "-1", "-100"}
_CODE = re.compile(r"[\w:+=-]+", re.ASCII)
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)


def mostly(marks: Sequence[object]) -> bool:
    return 2 * sum(map(bool, marks)) > len(marks)


def is_object(cell: object) -> bool:
    """Label Studio's `{"choices": [...]}` is a list."""
    text = cell_text(cell)
    return bool((found := NESTED.match(text)) and found[1][0] == "{" and items_of(cell) is None)


def holds_no_texts(values: Sequence[object], is_named: bool) -> bool:
    """Whether they are objects, ids or a few codes. In a column that `is_named` for texts, any string is one."""
    filled = [value for value in values if cell_text(value).strip()]
    if mostly([NESTED.match(cell_text(value)) and not (is_named and isinstance(value, str)) for value in filled]):
        return True
    codes = [value for value in filled if isinstance(value, str) and _CODE.fullmatch(value)]
    are_codes = 2 * len(codes) > len(filled) and not is_named
    return are_codes and (mostly([re.search(r"\d", code) for code in codes]) or 10 * len(set(codes)) <= len(codes))


def require_plain_labels(cells: Sequence[object], options: ReadingOptions, source: str, column: str) -> None:
    """Refuse objects, lists of votes and the tags of single words, unless the options say what they are."""
    texts = list(map(cell_text, cells))
    distinct = set(texts) - {""}
    if not options.classes and (objects := set(filter(is_object, distinct))):
        row = next(row for row, text in enumerate(texts) if text in objects)
        key = re.findall(r"[\"'](.*?)[\"']", texts[row])[0]
        raise InputError(
            f"Row {row} of {source} has an object for a label: {listed([texts[row]])}. Name the value inside it with "
            f"a path, as in --label-column {column}.{key}, or name the classes with --classes."
        )
    lists = [list(map(cell_text, items_of(cell) or ())) for cell in spread(cells)]
    are_ticks = all(set(own) <= TICKS.keys() or set(own) <= _PADDING for own in lists)
    unpadded = ([entry for entry in own if entry not in _PADDING] for own in lists)
    lists = [own for own in unpadded if len(own) > 1]
    are_votes = not are_ticks and mostly([len(set(own)) < len(own) for own in lists])
    if are_votes and not options.label_separator:
        raise InputError(
            f"The labels of {source} are lists of votes, such as {listed([cell_text(lists[0])])}. Name each voter with "
            f"--annotator-column {column}.0 --annotator-column {column}.1 and so on. If they are tags, pass "
            "--label-separator ','."
        )
    if not options.classes and iob.OUTSIDE in distinct and len(distinct) > 1 and all(map(iob.any_spelling, distinct)):
        raise InputError(
            f"{source} has a word a row, with entity tags such as {listed(sorted(distinct), 3)}. Give it a sentence a "
            "row, or save it as CoNLL with a blank line between sentences. If they are classes, name them in --classes."
        )


def without_totals(table: Table, texts: Field, labels: Sequence[Field]) -> Table:
    """The table with no labels in its last row, if they are totals of the others."""
    columns = {field.column: field.texts(table) for field in labels if not field.keys}
    numbers = [cells for cells in columns.values() if re.fullmatch(r"\d{1,9}", cells[-1].strip())]
    are_sums = all(int(cells[-1]) == sum(TICKS.get(cell.casefold(), 0) for cell in cells[:-1]) for cells in numbers)
    is_called_total = bool(numbers and _TOTAL.fullmatch(texts.texts(table)[-1]))
    is_new = any(int(cells[-1]) > 1 and cells[-1] not in cells[:-1] for cells in numbers)
    if is_new and (is_called_total or (are_sums and len(numbers) > 1)):
        logger.warning(f"The last row of {table.source} is a row of totals, and is set aside as unlabelled.")
        blanked = {name: text_column([*Field(name).values(table)[:-1], ""]) for name in columns}
        return Table(table.source, table.columns | blanked)
    if is_called_total:
        logger.warning(f"The last row of {table.source} is read as a text. If it is a row of totals, remove it.")
    return table
