"""Read entities, whether they come as a tag for each word or as spans of characters."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import ColumnWithReturns, cell_text, plain_values
from hf_lld.labels.cells import is_filled, items_of, mostly, sample_of
from hf_lld.labels.classes import numbered_classes, report_stray_labels
from hf_lld.labels.copies import normalise
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.list_format import ListFormat
from hf_lld.labels.kinds.offsets import CHARACTERS, UTF16
from hf_lld.labels.kinds.span_entries import SpanFormat
from hf_lld.labels.kinds.spans import SpannedText, spanned_texts
from hf_lld.labels.kinds.word_bounds import word_bounds
from hf_lld.labels.kinds.words import SCHEME_ADVICE, WordTask
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

MAX_TYPES = 200
# doccano and Argilla store a browser's offsets, and their exports have such a column.
_COLUMN_OF_UTF16_TOOL = re.compile(r"Comments|_server_id|.+\.responses")
_BETWEEN_TAGS = re.compile(r"\s*[,;|]\s*|\s+")

# These are the tags of each row as the user wrote them, with `None` for a row that has no label.
TagLists = Sequence[list[object] | None]


def unlabelled_words(column: str, cells: Sequence[object], source: str) -> LabelledTexts:
    """Return unlabelled rows from cells that each hold a list of words. Their text is the words joined by spaces."""
    words = []
    for row, cell in enumerate(cells):
        entries = items_of(cell)
        if entries is None and is_filled(cell):
            raise InputError(f"Row {row} of {source} has {listed([cell])} in {column!r}. Give it a list of words.")
        words.append([entry if type(entry) is str else cell_text(entry) for entry in entries or ()])
    return LabelledTexts({column: list(map(" ".join, words))}, WordTask(len(words), words))


def split_texts(texts: Sequence[str]) -> WordTask:
    """Split plain texts into words, and return a task that also knows where each word lies in its text."""
    rows = [SpannedText(text, bounds) for text, bounds in zip(texts, word_bounds(texts), strict=True)]
    return WordTask(len(rows), [row.words for row in rows], spans=rows)


def words_to_tag(texts: Sequence[str], cells: Sequence[object]) -> WordTask | None:
    """Return a task of the texts' words if the cells hold a tag for each word, and else `None`."""
    if not _hold_word_tags(sample_of(texts), sample_of(cells)):
        return None
    words = [_words_for_tags(text, len(_tags_in(cell))) for text, cell in zip(texts, cells, strict=True)]
    return WordTask(len(texts), words)


def _tags_in(cell: object) -> list[str]:
    """Return a cell's list as texts, or else its parts between commas, semicolons, bars or spaces."""
    items = items_of(cell)
    if items:
        return list(map(cell_text, items))
    return [part for part in _BETWEEN_TAGS.split(cell_text(cell).strip("[]")) if part]


def _hold_word_tags(texts: Sequence[str], cells: Sequence[object]) -> bool:
    """Return whether the cells hold a tag for each word of their texts, and not classes or tags of the whole text.

    They do if most look like entity tags, or if nearly all are as long as their texts, in at least three lengths.
    """
    labelled = [(text, tags) for text, cell in zip(texts, cells, strict=False) if (tags := _tags_in(cell))]
    if mostly(_are_entity_tags, [tags for _, tags in labelled]):
        return True
    matching_lengths = [len(tags) for text, tags in labelled if len(tags) == len(text.split())]
    return len(matching_lengths) >= 0.9 * len(labelled) and len(set(matching_lengths)) >= 3


def _are_entity_tags(tags: list[str]) -> bool:
    """Return whether there are several tags, all like `B-PER` or `O`, and at least one is `O`."""
    return len(tags) > 1 and iob.OUTSIDE in tags and all(map(iob.any_spelling, tags))


def _words_for_tags(text: str, tag_count: int) -> list[str]:
    """Split a text at its spaces, or also at its punctuation if only that gives a word for each of its tags."""
    by_spaces = list(map(cell_text, items_of(text) or text.split()))
    if len(by_spaces) == tag_count:
        return by_spaces
    [by_punctuation] = split_texts([text]).words
    return list(by_punctuation) if len(by_punctuation) == tag_count else by_spaces


def with_spans(data: LabelledTexts, cells: Sequence[object], options: ReadingOptions, source: str) -> LabelledTexts:
    """Return the unlabelled texts of `data` as words, which are tagged by the spans in `cells`."""
    if len(data.columns) != 1 or isinstance(data.task, WordTask):
        raise InputError(f"The spans of {source} count the characters of one text. Name it with one --text-column.")
    span_format = SpanFormat.like(cells)
    lists = [span_format.entries(cell, f"Row {row} of {source}") for row, cell in enumerate(cells)]
    rows = _spanned_rows(data, lists, source)
    tags = []
    for number, (row, entries) in enumerate(zip(rows, lists, strict=True)):
        tags.append(None if entries is None else row.tags(row.given, f"Row {number} of {source}"))
    data = with_word_tags(data, WordTask(len(rows), [row.words for row in rows]), tags, options, source)
    assert isinstance(data.task, WordTask)
    return replace(data, task=replace(data.task, list_format=span_format, spans=rows), typed_labels=lists)


def _spanned_rows(data: LabelledTexts, lists: Sequence[list[object] | None], source: str) -> list[SpannedText]:
    """Locate each row's spans in its text, using what the rest of the table says of tokens and of the tool's unit."""
    columns = data.origin.table.columns if data.origin else {}
    [name] = data.columns
    column = columns.get(name)
    # Offsets count a carriage return too.
    texts = column.exact if isinstance(column, ColumnWithReturns) else data.texts
    tokens = plain_values(columns.get("tokens", ()))
    usual_unit = UTF16 if any(map(_COLUMN_OF_UTF16_TOOL.fullmatch, columns)) else CHARACTERS
    return spanned_texts(texts, lists, tokens, usual_unit, source)


def with_word_tags(
    data: LabelledTexts, task: WordTask, cells: Sequence[object], options: ReadingOptions, source: str
) -> LabelledTexts:
    """Return the unlabelled rows of `data` as the words of `task`, with the tags in `cells` converted to IOB2."""
    list_format = ListFormat(options.label_separator or _separator_in(cells))
    lists = [list_format.entries(cell, f"Row {row} of {source}") or None for row, cell in enumerate(cells)]
    _check_lengths(task.words, lists, source)
    class_of = _class_of_each_entry(lists, options, source)
    sentences = [[class_of[entry] for entry in entries or ()] for entries in lists]
    scheme = _checked_scheme(sentences, source)
    classes = iob.tag_order(class_of.values())
    type_count = len(task.kinds(classes))
    if type_count > MAX_TYPES:
        raise InputError(f"{source} has {type_count:,} types of entity, and the limit is {MAX_TYPES}.")

    tags = task.item_classes(list(map(iob.from_scheme, sentences)), classes)
    is_iob1 = scheme == iob.IOB and iob.is_iob1(tags, task.is_first)
    iob2_tags = iob.as_iob2(tags, task.is_first)
    mended_rows = np.flatnonzero(task.any_item(iob2_tags != tags)).tolist()
    if mended_rows and not is_iob1:
        logger.warning(f"An entity starts with I- in row {listed(mended_rows, 5)} of {source}. That is read as B-.")
    task = replace(task, class_of=class_of, list_format=list_format, is_iob1=is_iob1, scheme=scheme)
    return replace(data, task=task).with_labels(classes, iob2_tags, lists)


def _separator_in(cells: Sequence[object]) -> str:
    """Return what joins the tags in the cells that are plain strings: a comma, a semicolon, a bar, or else a space."""
    strings = "".join(cell for cell in sample_of(cells) if isinstance(cell, str) and items_of(cell) is None)
    return next((separator for separator in ",;|" if separator in strings), " ")


def _check_lengths(words_of_rows: Sequence[Sequence[str]], lists: TagLists, source: str) -> None:
    """Refuse a labelled row that has not one tag for each word, and say how many rows have no label."""
    for row, (words, entries) in enumerate(zip(words_of_rows, lists, strict=True)):
        if entries and len(entries) != len(words):
            counts = f"{counted(len(words), 'word')} and {counted(len(entries), 'tag')}"
            raise InputError(f"Row {row} of {source} has {counts}. Give one for each.")
    unlabelled = lists.count(None)
    if unlabelled:
        logger.warning(f"Set aside {counted(unlabelled, 'unlabelled row')}.")


def _checked_scheme(sentences: Sequence[list[str]], source: str) -> str:
    """Return the scheme that most of the tags follow, and refuse a tag whose letter that scheme lacks."""
    scheme = iob.scheme_of(sample_of(sentences))
    letters = scheme + iob.OUTSIDE
    for row, sentence in enumerate(sentences):
        for tag in sentence:
            if tag[0] not in letters:
                raise InputError(f"Row {row} of {source} has the tag {tag!r}, unlike the others. {SCHEME_ADVICE}")
    return scheme


def _class_of_each_entry(lists: TagLists, options: ReadingOptions, source: str) -> dict[object, str]:
    """Map each entry of the user's lists, such as 3 or `b_per`, to its tag, commonest first.

    An entry that is no entity tag, or that `--classes` does not allow, is refused.
    """
    counts = Counter(entry for entries in lists for entry in entries or ())
    distinct = [entry for entry, _ in counts.most_common()]
    written = numbered_classes(distinct, options.classes) or {entry: cell_text(entry) for entry in distinct}
    tag_of = {}
    for entry, name in written.items():
        tag = iob.any_spelling(name)
        if tag is not None and _is_allowed(tag, options.classes):
            tag_of[entry] = tag
    if len(tag_of) < len(written):
        _require_known_entries(lists, written, tag_of, source)
    # Of types that differ only in case or form, the commonest spelling stands.
    spelling_of_type = {normalise(tag[2:]): tag[2:] for tag in reversed(tag_of.values())}
    report_stray_labels(filter(None, spelling_of_type.values()))
    return {entry: tag[:2] + spelling_of_type[normalise(tag[2:])] for entry, tag in tag_of.items()}


def _is_allowed(tag: str, classes: Sequence[str]) -> bool:
    """Return whether `--classes` allows a tag: it is empty, or names the tag, its type, or its type's `B-` tag."""
    if not classes or tag == iob.OUTSIDE:
        return True
    entity_type = tag[2:]
    named_tags = set(map(iob.any_spelling, classes))
    return entity_type in classes or tag in named_tags or f"B-{entity_type}" in named_tags


def _require_known_entries(
    lists: TagLists, written: Mapping[object, str], tag_of: Mapping[object, str], source: str
) -> None:
    """Refuse the first entry in the lists that has no tag in `tag_of`. The error shows it as it is `written`."""
    for row, entries in enumerate(lists):
        for entry in entries or ():
            if entry not in tag_of:
                name = written[entry]
                raise InputError(f"Row {row} of {source} has the tag {listed([name])}. {_advice_on_tag(name)}")


def _advice_on_tag(name: str) -> str:
    """Return the fix for a refused tag. The tag is a bare id, one that `--classes` lacks, or no entity tag at all."""
    if name.isdecimal():
        return "Name the tags in order, as in --classes O B-PER I-PER."
    if iob.any_spelling(name):
        return "It is not among --classes."
    return SCHEME_ADVICE
