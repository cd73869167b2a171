"""Refuse or set aside labels that do not look like classes."""

import logging
import re
from collections.abc import Collection, Sequence

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, text_column
from hf_lld.io.tables import Table
from hf_lld.labels.cells import is_object, items_of, mostly, sample_of
from hf_lld.labels.fields import Field
from hf_lld.labels.kinds import iob
from hf_lld.labels.options import ReadingOptions
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

# These are the ways in which a cell says, in lower case, that a tag applies or that it does not.
YES = frozenset({"1", "1.0", "true", "yes", "y", "x"})
NO = frozenset({"0", "0.0", "false", "no", "n"})
YES_OR_NO = YES | NO
_PADDING = {"", "-1", "-100"}
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)


def require_plain_labels(cells: Sequence[object], options: ReadingOptions, source: str, column: str) -> None:
    """Refuse objects, lists of votes and the tags of single words, unless the options say what they are."""
    texts = list(map(cell_text, cells))
    distinct = set(texts) - {""}
    if not options.classes:
        _refuse_objects(texts, distinct, source, column)
    if not options.label_separator:
        _refuse_votes(cells, source, column)
    if not options.classes:
        _refuse_a_word_a_row(distinct, source)


def _refuse_objects(labels: Sequence[str], distinct: Collection[str], source: str, column: str) -> None:
    """Refuse labels of which any is an object, and suggest the path to the first key inside it."""
    objects = set(filter(is_object, distinct))
    if not objects:
        return
    row = next(row for row, label in enumerate(labels) if label in objects)
    first_key = re.findall(r"[\"'](.*?)[\"']", labels[row])[0]
    raise InputError(
        f"Row {row} of {source} has an object for a label: {listed([labels[row]])}. Name the value inside it with "
        f"a path, as in --label-column {column}.{first_key}, or name the classes with --classes."
    )


def _refuse_votes(cells: Sequence[object], source: str, column: str) -> None:
    """Refuse lists in most of which a label repeats, as only votes do. Lists of zeros and ones are let through."""
    lists = [list(map(cell_text, items_of(cell) or ())) for cell in sample_of(cells)]
    if all(set(entries) <= YES_OR_NO or set(entries) <= _PADDING for entries in lists):
        return
    unpadded = [[entry for entry in entries if entry not in _PADDING] for entries in lists]
    longer = [entries for entries in unpadded if len(entries) > 1]
    if mostly(lambda entries: len(set(entries)) < len(entries), longer):
        raise InputError(
            f"The labels of {source} are lists of votes, such as {listed([cell_text(longer[0])])}. Name each voter "
            f"with --annotator-column {column}.0 --annotator-column {column}.1 and so on. If they are tags, pass "
            "--label-separator ','."
        )


def _refuse_a_word_a_row(distinct: Collection[str], source: str) -> None:
    """Refuse a column whose `distinct` labels are `O` and other entity tags, since its rows are single words."""
    if iob.OUTSIDE in distinct and len(distinct) > 1 and all(map(iob.any_spelling, distinct)):
        raise InputError(
            f"{source} has one word in each row, with entity tags such as {listed(sorted(distinct), 3)}. Put one "
            "sentence in each row, or save it as CoNLL with a blank line between sentences. If they are classes, "
            "name them in --classes."
        )


def without_totals(table: Table, texts: Field, labels: Sequence[Field]) -> Table:
    """Return the table with the labels of its last row blanked, if that is a row of totals.

    It is one if it has a number above 1 that no other row has, and is either called "Total" or holds the count of the
    rows that say yes in several columns.
    """
    columns = {field.column: field.texts(table) for field in labels if not field.keys}
    ending_in_number = [cells for cells in columns.values() if re.fullmatch(r"\d{1,9}", cells[-1].strip())]
    if not ending_in_number:
        return table
    is_called_total = _TOTAL.fullmatch(texts.texts(table)[-1]) is not None
    are_counts = len(ending_in_number) > 1 and all(map(_ends_in_count, ending_in_number))
    has_new_number = any(int(cells[-1]) > 1 and cells[-1] not in cells[:-1] for cells in ending_in_number)
    if has_new_number and (is_called_total or are_counts):
        logger.warning(f"The last row of {table.source} is a row of totals, and is set aside as unlabelled.")
        blanked = {name: text_column([*Field(name).values(table)[:-1], ""]) for name in columns}
        return Table(table.source, table.columns | blanked)
    if is_called_total:
        logger.warning(f"The last row of {table.source} is read as a text. If it is a row of totals, remove it.")
    return table


def _ends_in_count(cells: Sequence[str]) -> bool:
    """Return whether a column's last cell is the number of the cells above it that say yes."""
    saying_yes = [cell for cell in cells[:-1] if cell.casefold() in YES]
    return int(cells[-1]) == len(saying_yes)
