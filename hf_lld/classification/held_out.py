"""The rows that are not trained on: for validation and for the test."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hf_lld.audit.checks.duplicates import duplicate_groups
from hf_lld.audit.output.filling import filling_of
from hf_lld.audit.result import AuditResult
from hf_lld.errors import InputError
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.classes import unknown_labels
from hf_lld.labels.copies import group_texts, normalise
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.held_out import read_test_set
from hf_lld.labels.texts import LabelledTexts
from hf_lld.trainers.kinds.choosing import kind_of
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

# Fewer rows than this would pick a checkpoint at random.
MIN_VALIDATION_ROWS = 20
MAX_VALIDATION_ROWS = 5_000


class Split(NamedTuple):
    """The positions of the rows to train on and to validate on. `trusted` rows of another file replace the latter."""

    train: np.ndarray
    validation: np.ndarray
    trusted: LabelledTexts | None = None

    def validation_rows(self, data: LabelledTexts) -> LabelledTexts:
        """Return the rows that choose the checkpoint."""
        return data.select(self.validation) if self.trusted is None else self.trusted


class TestRows(NamedTuple):
    """The labelled rows of a test set, and how many of them have a text that is also in the training data."""

    rows: LabelledTexts
    repeated: int


def split_rows(data: LabelledTexts, validation_share: float, seed: int, near_copies: bool = True) -> Split:
    """Hold out a share of each class for validation. It is rounded down, so a rare class, tag or type stays whole.

    Reviewed rows and texts that occur more than once are always trained on: the first are too precious, and the
    second would leak. Without `near_copies` only equal texts count, as in unfinished runs of release 0.1.
    """
    if not 0 <= validation_share <= 0.5:
        raise InputError(f"--validation-share must be from 0 to 0.5; got {validation_share}.")
    is_labelled = (data.is_labelled | data.is_reviewed) & ~data.dropped
    answered = np.flatnonzero((is_labelled | (data.opinions >= 0)) & ~data.dropped)
    if not is_labelled.any():
        return Split(answered, answered[:0])
    share = min(validation_share, MAX_VALIDATION_ROWS / np.count_nonzero(is_labelled))
    groups = duplicate_groups(list(data.columns.values())) if near_copies else group_texts(data.texts)[1]
    is_unique = np.bincount(groups)[groups] == 1
    strata, must_train = kind_of(data).validation_strata(data, share)
    eligible = np.flatnonzero(is_unique & ~data.is_reviewed & ~data.dropped & ~must_train)
    shuffled = np.random.default_rng(seed).permutation(eligible)
    shuffled = shuffled[is_labelled[shuffled]]
    held_out = [
        shuffled[strata[shuffled] == stratum][: int(share * size)]
        for stratum, size in enumerate(np.bincount(strata[is_labelled]))
    ]
    validation = np.sort(np.concatenate(held_out))
    if len(validation) < MIN_VALIDATION_ROWS:
        validation = validation[:0]
    return Split(np.setdiff1d(answered, validation), validation)


def with_trusted_rows(split: Split, source: str, training: LabelledTexts, options: ReadingOptions) -> Split:
    """Return the split with the rows of `--validation` to choose the checkpoint."""
    trusted = read_validation_rows(source, training, options)
    count_repeats(trusted, training, "validation")
    return split._replace(trusted=trusted)


def with_filled_rows(split: Split, audit: AuditResult) -> Split:
    """Also train on the rows that `clean --fill` would label, if most of the labels come from reviews of blank rows.

    From a few labels, the audit's linear model learns more than fine-tuning does. Where the file has many labels of
    its own, that model's guesses would only hold the fine-tuned one back.
    """
    data = audit.data
    if np.count_nonzero(data.is_reviewed & ~data.is_labelled) <= np.count_nonzero(data.is_labelled):
        return split
    filled = np.setdiff1d(np.flatnonzero(filling_of(audit, fill=True).rows), split.train)
    if len(filled):
        logger.info(
            f"Training also learns from {counted(len(filled), 'unlabelled row')}, using the audit's suggested labels."
        )
    return split._replace(train=np.union1d(split.train, filled))


def checked_test_rows(
    source: str, split_name: str | None, training: LabelledTexts, split: Split, options: ReadingOptions
) -> TestRows:
    """Read the rows of `--test`, and refuse them if they are the validation rows."""
    rows = read_test_rows(source, training, options, split_name)
    if split.trusted is not None and rows.texts == split.trusted.texts:
        raise InputError(
            "--validation and --test have the same rows, so the test score would be too high. Use different rows."
        )
    return TestRows(rows, count_repeats(rows, training))


def read_test_rows(
    source: str, training: LabelledTexts, options: ReadingOptions, split: str | None = None
) -> LabelledTexts:
    """Read the labelled rows of a test set. Labels that training never saw become further classes, and so misses."""
    test = read_test_set(source, training, options, split)
    unknown = unknown_labels(test.classes, training.classes)
    if unknown:
        logger.warning(f"Training has no rows labelled {listed(unknown)}, so such test rows will count as wrong.")
    return _labelled_rows(test, [*training.classes, *(name for name in test.classes if name in unknown)])


def read_validation_rows(source: str, training: LabelledTexts, options: ReadingOptions) -> LabelledTexts:
    """Read the labelled rows of a validation file, or of the split `validation` of a folder or a Hub data set."""
    is_file = Path(source).expanduser().is_file() or bool(Path(source).suffix)
    rows = read_test_set(source, training, options, None if is_file else "validation")
    unknown = unknown_labels(rows.classes, training.classes)
    if unknown:
        raise InputError(
            f"{source} has the label {listed(unknown)}, which no training row has. Correct it, or leave those rows out."
        )
    if rows.texts == training.texts:
        raise InputError(
            f"{source} has the same texts as the training data. Pass rows that are not trained on as --validation."
        )
    return _labelled_rows(rows, training.classes)


def _labelled_rows(rows: LabelledTexts, classes: list[str]) -> LabelledTexts:
    """Leave out the rows without a label, and number the others' labels by `classes`."""
    rows = rows.select(np.flatnonzero(rows.is_labelled))
    task, _ = rows.task.renumbered(Annotations.none(), [], classes)
    labels = Annotations.of_one_annotator(task.item_classes(rows.given_names, classes))
    return replace(rows, task=task, classes=classes, annotations=labels)


def count_repeats(held_out: LabelledTexts, training: LabelledTexts, name: str = "test") -> int:
    """Count the texts of a test or validation set that are also in the training data, and say so if there are any."""
    trained_on = set(map(normalise, training.texts))
    repeated = len([text for text in held_out.texts if normalise(text) in trained_on])
    if repeated:
        logger.warning(f"The {name} set has {counted(repeated, 'row')} whose text is also in the training data.")
    return repeated
