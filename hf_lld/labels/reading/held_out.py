"""Rows to test on or to predict, read as the training rows were."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike
from hf_lld.io.tables import Table, is_one_table, read_table
from hf_lld.labels.classes import unknown_labels
from hf_lld.labels.fields import find_field
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.words import WordTask, split_texts
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.label_columns import without_absent_annotators
from hf_lld.labels.reading.tables import table_rows
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)


def read_test_set(
    source: PathLike | Table, training: LabelledTexts, options: ReadingOptions, split: str | None = None
) -> LabelledTexts:
    """Every row of a test set, with its own classes."""
    name = source.source if isinstance(source, Table) else str(source)
    is_file = isinstance(source, Table) or is_one_table(source, options.encoding)
    if split and is_file:
        raise InputError(f"--test-split is for a data set with splits, and {name} is one file. Use --test alone.")
    options = replace(options, minus_one_is_label="-1" in training.classes)
    try:
        test = read_like(
            source, options, list(training.columns), split or "test", type(training.task), need_labels=True
        )
    except InputError as error:
        if split or is_file or Path(name).suffix:
            raise
        # GLUE and its like hide the labels of their test split.
        raise InputError(f"{error} To score another split than 'test', use --test-split validation.") from error
    if split and test.texts == training.texts:
        raise InputError(f"{name} has no split {split!r} apart from the training rows. Name another, or use --test.")
    own = set(test.classes) - ({iob.OUTSIDE} if isinstance(test.task, WordTask) else set())
    if own and len(unknown := unknown_labels(own, training.classes)) == len(own):
        raise InputError(
            f"No label in {name} ({listed(unknown, 5)}) is a training class ({listed(training.classes, 5)}). "
            "Write the labels the same way in both files."
        )
    return test


def read_like(
    source: PathLike | Table,
    options: ReadingOptions,
    trained_on: Sequence[str],
    split: str,
    kind: type[Task],
    need_labels: bool,
) -> LabelledTexts:
    """Read the columns `trained_on`, unless the options name others. Only a lone column may go by another name.

    For a token classifier, plain texts are split into words.
    """
    table = source if isinstance(source, Table) else read_table(source, encoding=options.encoding, split=split)
    missing = [name for name in trained_on if find_field(table, name) is None]
    # Words are found without being named, and beside spans a column 'tokens' is not the text.
    if not options.text_column and not missing and not (kind is WordTask and list(trained_on) == ["tokens"]):
        options = replace(options, text_column=trained_on)
    elif not options.text_column and len(trained_on) > 1:
        raise InputError(
            f"The model reads the columns {listed(trained_on)}, and {table.source} lacks {listed(missing)}. "
            "Name their counterparts in that order, with a --text-column for each."
        )
    rows = table_rows(table, without_absent_annotators(options, table), need_labels, kind)
    if kind is WordTask and not isinstance(rows.task, WordTask):
        rows = replace(rows, task=split_texts(rows.texts))
    if trained_on and len(rows.columns) != len(trained_on):
        logger.warning(
            f"The model reads {counted(len(trained_on), 'text column')} ({listed(trained_on)}), and {table.source} "
            f"gives it {len(rows.columns)} ({listed(rows.columns)}), so it may do worse. "
            "Choose with --text-column."
        )
    return rows
