"""Read rows to test on or to predict, in the way that the training rows were read."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike
from hf_lld.io.tables import Table, is_one_table, read_table
from hf_lld.labels.classes import unknown_labels
from hf_lld.labels.fields import find_field
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.tables import table_rows
from hf_lld.labels.reading.words import split_texts
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)


def read_test_set(
    source: PathLike | Table, training: LabelledTexts, options: ReadingOptions, split: str | None = None
) -> LabelledTexts:
    """Read every row of a test set, with its own list of classes.

    It is refused if the chosen `split` is the training rows themselves, or if it shares no class with them.
    """
    name = source.source if isinstance(source, Table) else str(source)
    is_file = isinstance(source, Table) or is_one_table(source, options.encoding)
    if split and is_file:
        raise InputError(f"--test-split is for a data set with splits, and {name} is one file. Use --test alone.")
    options = replace(options, minus_one_is_label="-1" in training.classes)
    trained_on = list(training.columns)
    try:
        test = _read_like(source, options, trained_on, split or "test", type(training.task))
    except InputError as error:
        if split or is_file or Path(name).suffix:
            raise
        # GLUE and its like hide the labels of their test split.
        raise InputError(f"{error} To score another split than 'test', use --test-split validation.") from error
    if split and test.texts == training.texts:
        raise InputError(f"{name} has no split {split!r} apart from the training rows. Name another, or use --test.")
    test_classes = test.task.marking_classes(test.classes)
    unknown = unknown_labels(test_classes, training.classes)
    if test_classes and len(unknown) == len(test_classes):
        raise InputError(
            f"No label in {name} ({listed(unknown, 5)}) is a training class ({listed(training.classes, 5)}). "
            "Write the labels the same way in both files."
        )
    return test


def _read_like(
    source: PathLike | Table,
    options: ReadingOptions,
    trained_on: Sequence[str],
    split: str,
    kind: type[Task],
) -> LabelledTexts:
    """Read labelled rows for a model that was `trained_on` some text columns, for a `kind` of task.

    Those columns are read, unless the options name others. Only a lone column may go by another name. For a token
    classifier, plain texts are split into words.
    """
    table = source if isinstance(source, Table) else read_table(source, encoding=options.encoding, split=split)
    options = _without_absent_labels(with_trained_columns(options, table, trained_on, kind), table)
    rows = table_rows(table, options, need_labels=True, kind=kind)
    if kind is WordTask and not isinstance(rows.task, WordTask):
        rows = replace(rows, task=split_texts(rows.texts))
    report_other_columns(list(rows.columns), trained_on, table.source)
    return rows


def report_other_columns(names: Sequence[str], trained_on: Sequence[str], source: str) -> None:
    """Warn if a table gives the model another number of text columns than it was trained on."""
    if trained_on and len(names) != len(trained_on):
        logger.warning(
            f"The model reads {counted(len(trained_on), 'text column')} ({listed(trained_on)}), and {source} "
            f"gives it {len(names)} ({listed(names)}), so it may do worse. Choose with --text-column."
        )


def with_trained_columns(
    options: ReadingOptions, table: Table, trained_on: Sequence[str], kind: type[Task]
) -> ReadingOptions:
    """Return the options with the model's text columns named, if the user named none and the table has them.

    Otherwise a single column is left to be found, and a model of several is refused.
    """
    if options.text_column:
        return options
    # Words are found without being named, and beside spans a column 'tokens' is not the text.
    if kind is WordTask and list(trained_on) == ["tokens"]:
        return options
    missing = [name for name in trained_on if find_field(table, name) is None]
    if not missing:
        return replace(options, text_column=trained_on)
    if len(trained_on) > 1:
        raise InputError(
            f"The model reads the columns {listed(trained_on)}, and {table.source} lacks {listed(missing)}. "
            "Name their counterparts in that order, with a --text-column for each."
        )
    return options


def _without_absent_labels(options: ReadingOptions, table: Table) -> ReadingOptions:
    """Drop the columns of labels that only the training rows have, such as annotators' or a language model's."""
    if all(find_field(table, name) for name in (*options.label_column, *options.annotator_column)):
        return options
    present = [name for name in options.label_column if find_field(table, name)]
    if len(options.label_column) == 1 and not present:
        logger.info(f"{table.source} has no column {listed(options.label_column)}, so its own labels are looked for.")
    if options.annotator_column or len(present) < 2:
        return replace(options, label_column=present, annotator_column=())
    return options
