"""Find a table's fields by their names: those that the user gives, and those that are usual."""

import logging
from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.headers import WORD_TAG_NAMES, name_key
from hf_lld.io.tables import Table
from hf_lld.labels.cells import items_of, mostly
from hf_lld.labels.fields import Field, LabelField, find_field
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.layout import Layout
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

Named = TypeVar("Named", Field, LabelField)

TITLE_NAMES = ("title", "headline", "subject")
WORD_NAMES = ("tokens", "words", "text", "sentence")
# This pattern matches the words for whoever labels a text.
ANNOTATOR_WORDS = "annotator|worker|rater|coder|judge|labell?er|reviewer"
# Each role that a column can have is named with its own flag.
FLAGS = {
    "text": "--text-column",
    "label": "--label-column",
    "id": "--id-column",
    "annotator": "--annotator-column",
    "prediction": "--prediction-column",
    "second opinion": "--second-opinion",
}


def require_field(table: Table, name: str, role: str) -> Field:
    """Return the field with this name or dotted path. If there is none, the error names the flag for its `role`."""
    field = find_field(table, name)
    if field is None:
        raise InputError(
            f"{table.source} has no column {name!r}. Its columns are {listed(table.columns, 30)}. "
            f"Choose one with {FLAGS[role]}."
        )
    return field


def named_labels(table: Table, layout: Layout, name: str) -> LabelField:
    """Return the labels that the user called `name`: an export's question or its column, or any other field."""
    if layout.tool:
        for labels in layout.labels:
            if name_key(labels.name) == name_key(name):
                return labels
    field = require_field(table, name, "label")
    in_that_field = [labels for labels in layout.labels if labels.field == field]
    return only_labels(in_that_field, table) if in_that_field else LabelField(field)


def only_labels(candidates: Sequence[LabelField], table: Table) -> LabelField:
    """Return the one candidate for the labels. If there are none or several, the user is asked to choose."""
    if len(candidates) == 1:
        return candidates[0]
    columns = f"Its columns are {listed(table.columns, 30)}"
    if not candidates:
        raise InputError(f"{table.source} has no label column. {columns}. Choose one with --label-column.")
    raise InputError(
        f"{table.source} could have its labels in any of {listed(labels.name for labels in candidates)}. {columns}. "
        "Choose one with --label-column, or name the column of each annotator or tag."
    )


def with_known_names(candidates: Sequence[Named], tiers: Sequence[tuple[str, ...]]) -> list[Named]:
    """Return the candidates whose names are in the earliest of the `tiers` of usual names that has any.

    Failing that, return those whose dotted name ends in a name of the first tier, as `data.text` does.
    """
    for tier in tiers:
        found = [field for field in candidates if name_key(field.name) in tier]
        if found:
            return found
    return [field for field in candidates if short_name(field) in tiers[0]]


def short_name(field: Field | LabelField) -> str:
    """Return the last part of a field's dotted name, in lower case and with underscores for spaces."""
    return name_key(field.name.rpartition(".")[2])


def are_paired(names: Collection[str]) -> bool:
    """Return whether text columns with these names hold separate texts, and not one text with its title."""
    bodies = [name for name in names if name_key(name).rpartition(".")[2] not in TITLE_NAMES]
    return len(bodies) > 1


def find_words(table: Table, options: ReadingOptions, need_labels: bool) -> tuple[Field, LabelField | None] | None:
    """Return the fields with the lists of words and of their tags, or `None` if the table is not such token data.

    Without `need_labels`, lists of words are enough, and no field of tags is returned.
    """
    if len(options.text_column) > 1 or len(options.label_column) > 1:
        return None
    candidates = _existing_fields(table, options.text_column or WORD_NAMES)
    words = next((field for field in candidates if _holds_flat_lists(field, table)), None)
    if words is None:
        return None
    if not need_labels:
        return words, None
    tags = _field_of_word_tags(table, options)
    if tags is None or not _are_tags_of_words(tags, words, table, options):
        return None
    if not options.label_column and name_key(tags.name) not in WORD_TAG_NAMES[:2]:
        logger.warning(f"Reading the tags of {table.source} from {tags.name!r}. Choose with --label-column.")
    return words, LabelField(tags)


def _existing_fields(table: Table, names: Iterable[str]) -> list[Field]:
    """Return the fields that the table has under these names, in the order of the names."""
    return [field for name in names if (field := find_field(table, name))]


def _field_of_word_tags(table: Table, options: ReadingOptions) -> Field | None:
    """Return the field that the user named for the labels, or else one with a usual name for words' tags, or `None`.

    If neither is there but several columns hold lists, the user is asked to choose.
    """
    named = _existing_fields(table, options.label_column or WORD_TAG_NAMES)
    if named:
        return named[0]
    lists = [name for name in table.columns if _holds_flat_lists(Field(name), table)]
    if options.label_column or len(lists) < 2:
        return None
    raise InputError(f"{table.source} could have its tags in any of {listed(lists)}. Choose with --label-column.")


def _are_tags_of_words(tags: Field, words: Field, table: Table, options: ReadingOptions) -> bool:
    """Return whether the field `tags` has lists with a tag for each word.

    Any lists are taken to, unless the table also has whole texts. Those may come with their tokens and still have one
    label or a few tags, so then most lists must be as long as their rows' words.
    """
    lengths = []
    for word_cell, tag_cell in zip(words.sample(table), tags.sample(table), strict=True):
        entries = items_of(tag_cell)
        if entries:
            lengths.append((len(items_of(word_cell) or ()), len(entries)))
    has_whole_texts = not options.text_column and table.find_column("text")
    if has_whole_texts:
        return mostly(lambda pair: pair[0] == pair[1], lengths)
    return bool(lengths)


def _holds_flat_lists(field: Field, table: Table) -> bool:
    """Return whether most of a field's filled cells are lists with no list or object inside."""
    return mostly(_is_flat_list, [cell for cell in field.sample(table) if cell_text(cell)])


def _is_flat_list(cell: object) -> bool:
    """Return whether a cell holds a list with no list or object inside."""
    items = items_of(cell)
    return items is not None and not any(isinstance(item, dict | list) for item in items)
