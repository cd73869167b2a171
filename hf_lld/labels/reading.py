"""Texts and labels from a table: finding their columns and checking them."""

import logging
import re
from itertools import compress

from hf_lld.errors import InputError
from hf_lld.io.headers import LABEL_NAMES, TEXT_NAMES, name_key
from hf_lld.io.storage import PathLike
from hf_lld.io.tables import Table, read_table
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.classes import class_order, clean_labels, label_ids, report_stray_labels, require_classes
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.review_files import Reviewed, with_reviews
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts, Origin
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 1_000_000
_SAMPLE_ROWS = 1_000
_TOTAL = re.compile(r"\s*(Grand )?(Totals?|Sum):?\s*|\s*TOTALS?:?\s*")


def read_labelled(source: PathLike, options: ReadingOptions, reviewed: Reviewed | None = None) -> LabelledTexts:
    """Read data to audit or to train on: its labels must be classes."""
    data = read_rows(source, options)
    require_classes(data.given_names)
    return with_reviews(data, reviewed)


def read_rows(
    source: PathLike, options: ReadingOptions | None = None, *, split: str = "train", need_labels: bool = True
) -> LabelledTexts:
    """Read texts and labels from anything that `read_table` reads.

    Args:
        source: A file, a folder or a Hub dataset.
        options: What the user said of it.
        split: The split to read, if the source has several.
        need_labels: Whether a table without labels is an error.
    """
    options = options or ReadingOptions()
    text_column, label_column = options.text_column, options.label_column
    table = read_table(source, encoding=options.encoding, split=split)
    if label_column is not None:
        label_column = _require_column(table, label_column, "label")
    if text_column is not None:
        text_column = _require_column(table, text_column, "text")
    else:
        text_column = _find_text_column(table, label_column)
    if text_column == label_column:
        raise InputError(f"--text-column and --label-column both name {text_column!r}. Name two different columns.")
    if label_column is None:
        label_column = _find_label_column(table, text_column, need_labels)

    texts = table.columns[text_column]
    _check_texts(texts, text_column, table.source)
    typed_labels = [""] * len(table) if label_column is None else table.columns[label_column]
    labels: list[str | None] = [None] * len(table)
    if any(map(str.strip, typed_labels)):
        values = _without_remarks(typed_labels, texts, table.source)
        labels = clean_labels(values, minus_one_is_label=options.minus_one_is_label)
        report_stray_labels(labels)
    if need_labels and not any(labels):
        raise InputError(
            f"No row of {table.source} has a label in the column {label_column!r}. "
            f"Label some rows, or choose among {listed(table.columns)} with --label-column."
        )
    classes = class_order(labels)
    return LabelledTexts(
        # Copies, so that the lists are plain and changing them leaves the table as it was read.
        columns={text_column: list(texts)},
        task=Task(len(table)),
        classes=classes,
        annotations=Annotations.of_one_annotator(label_ids(labels, classes)),
        typed_labels=list(typed_labels),
        origin=Origin(table, label_column, options),
    )


def _require_column(table: Table, name: str, role: str) -> str:
    if (column := table.find_column(name)) is None:
        raise InputError(
            f"{table.source} has no column {name!r}. Its columns are {listed(table.columns, 30)}. "
            f"Choose one with --{role}-column."
        )
    return column


def _columns_with_known_names(table: Table, tiers: tuple[tuple[str, ...], ...], taken: str | None) -> list[str]:
    for tier in tiers:
        if found := [name for name in table.columns if name != taken and name_key(name) in tier]:
            return found
    return []


def _find_text_column(table: Table, label_column: str | None) -> str:
    if named := _columns_with_known_names(table, TEXT_NAMES, label_column):
        return _only(named, table, "text")
    labels = [label_column] if label_column else _columns_with_known_names(table, LABEL_NAMES, None)
    samples = {name: _sample(values) for name, values in table.columns.items() if name not in labels}
    lengths = {
        name: sum(character.isalpha() for value in sample for character in value[:1000]) / len(sample)
        for name, sample in samples.items()
        if sample
    }
    longest = max(lengths.values(), default=0)
    column = _only([name for name, length in lengths.items() if length > longest / 2], table, "text")
    logger.warning(f"Reading the texts of {table.source} from {column!r}. Choose another column with --text-column.")
    return column


def _find_label_column(table: Table, text_column: str, need_labels: bool) -> str | None:
    named = _columns_with_known_names(table, LABEL_NAMES, text_column)
    if not need_labels:
        return named[0] if len(named) == 1 else None
    if named:
        return _only(named, table, "label")
    candidates = [name for name, values in table.columns.items() if name != text_column and _repeats(values)]
    column = _only(candidates, table, "label")
    logger.warning(f"Reading the labels of {table.source} from {column!r}. Choose another column with --label-column.")
    return column


def _sample(values: list[str]) -> list[str]:
    """Spread over the table, which may be sorted by class."""
    return [value for value in values[:: max(1, len(values) // _SAMPLE_ROWS)] if value.strip()]


def _repeats(values: list[str]) -> bool:
    filled = [value for value in values if value.strip()]
    return 2 <= len(set(filled)) <= 0.75 * len(filled)


def _only(candidates: list[str], table: Table, role: str) -> str:
    if len(candidates) == 1:
        return candidates[0]
    problem = f"could have its {role}s in any of {listed(candidates)}" if candidates else f"has no {role} column"
    raise InputError(
        f"{table.source} {problem}. Its columns are {listed(table.columns, 30)}. Choose one with --{role}-column."
    )


def _without_remarks(labels: list[str], texts: list[str], source: str) -> list[str]:
    """A label that only rows without text have, such as a unit, is no class. Those rows keep their places."""
    if _TOTAL.fullmatch(texts[-1]) and labels[-1].strip().isdecimal():
        logger.warning(f"The last row of {source} is read as a text. If it is a row of totals, remove it.")
    has_text = [bool(text.strip()) for text in texts]
    if all(has_text):
        return labels
    real = {label.strip().casefold() for label in set(compress(labels, has_text))}
    remarks = {label for label in set(labels) if label.strip() and label.strip().casefold() not in real}
    if remarks:
        logger.warning(f"Ignored the label {listed(sorted(remarks), 5)} in {source}: only rows without text have it.")
    return ["" if label in remarks else label for label in labels]


def _check_texts(texts: list[str], column: str, source: str) -> None:
    if max(map(len, texts)) > MAX_TEXT_CHARACTERS:
        row = next(row for row, text in enumerate(texts) if len(text) > MAX_TEXT_CHARACTERS)
        raise InputError(
            f"Row {row} of {source} has {len(texts[row]):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. "
            "Shorten or split that text."
        )
    empty = [row for row, text in enumerate(texts) if not text or text.isspace()]
    if len(empty) == len(texts):
        raise InputError(f"The column {column!r} of {source} holds no text. Choose another with --text-column.")
    if empty:
        logger.warning(f"{source} has {counted(len(empty), 'row')} without text: {listed(empty, 5)} (counted from 0).")
