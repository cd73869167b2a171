"""The rows that are not trained on: for validation and for the test."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hf_lld.audit.checks.duplicates import duplicate_groups
from hf_lld.errors import InputError
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.classes import unknown_labels
from hf_lld.labels.copies import group_texts, normalise
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.held_out import read_test_set
from hf_lld.labels.texts import LabelledTexts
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


def split_rows(data: LabelledTexts, validation_share: float, seed: int, near_copies: bool = True) -> Split:
    """Each class gives its share, rounded down, so a rare one stays whole. So does a rare tag or type.

    Reviewed rows and texts that occur more than once are always trained on: the first are too precious, and the
    second would leak. Without `near_copies` only equal texts count, which gives the split of earlier releases.
    """
    if not 0 <= validation_share <= 0.5:
        raise InputError(f"--validation-share must be from 0 to 0.5; got {validation_share}.")
    labels, is_labelled = data.labels, (data.is_labelled | data.is_reviewed) & ~data.dropped
    labelled = np.flatnonzero(is_labelled)
    share = min(validation_share, MAX_VALIDATION_ROWS / len(labelled))
    groups = duplicate_groups(list(data.columns.values())) if near_copies else group_texts(data.texts)[1]
    eligible = (np.bincount(groups)[groups] == 1) & ~data.is_reviewed & ~data.dropped
    if data.task.marks_name:
        marks = data.task.marks(labels)
        eligible[data.task.row_of(marks.first[share * np.bincount(marks.kind)[marks.kind] < 1])] = False
        labels = np.where(is_labelled, 0, -1)
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(eligible))
    held_out = [
        shuffled[labels[shuffled] == label][: int(share * size)]
        for label, size in enumerate(np.bincount(labels[labelled]))
    ]
    validation = np.sort(np.concatenate(held_out))
    if len(validation) < MIN_VALIDATION_ROWS:
        validation = validation[:0]
    answered = np.flatnonzero((is_labelled | (data.opinions >= 0)) & ~data.dropped)
    return Split(np.setdiff1d(answered, validation), validation)


def read_test_rows(
    source: str, training: LabelledTexts, options: ReadingOptions, split: str | None = None
) -> LabelledTexts:
    """The labelled rows of a test set. Labels that training never saw follow its classes, and so count as misses."""
    test = read_test_set(source, training, options, split)
    if unknown := unknown_labels(test.classes, training.classes):
        logger.warning(f"Training has no rows labelled {listed(unknown)}; such test rows will count as wrong.")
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
        raise InputError(f"{source} has the training texts. Pass rows that are not trained on as --validation.")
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
