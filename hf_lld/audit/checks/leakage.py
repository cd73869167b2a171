"""A test set beside its training rows: which rows it copies, and what they make of its labels."""

from dataclasses import replace

import numpy as np

from hf_lld.audit.checks.duplicates import joined, similar_texts
from hf_lld.audit.checks.row_checks import RowChecks
from hf_lld.audit.result import AuditResult
from hf_lld.labels.annotations import Annotations, Reviews
from hf_lld.labels.classes import unknown_labels
from hf_lld.labels.copies import find_copies
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.texts import LabelledTexts


def copied_rows(test: LabelledTexts, training: LabelledTexts) -> np.ndarray:
    """Return for each test row the training row that it copies, or else most nearly copies, or -1.

    Only the texts decide, so that no encoder changes which rows a model is scored on.
    """
    columns = _joint_columns(training, test)
    training_rows = len(training)
    copies = find_copies(joined(columns))
    all_rows = len(copies.groups)
    _, distinct_training_rows = np.unique(copies.groups[:training_rows], return_index=True)
    pairs, jaccard = similar_texts(columns, np.arange(training_rows, all_rows), distinct_training_rows)

    # Each assignment overwrites those before it, so the matches go in from the loosest to the exact.
    originals = np.full(all_rows, -1)
    test_rows, near_copies = pairs[:, np.argsort(jaccard, kind="stable")]
    originals[test_rows] = near_copies
    for groups in (copies.groups, copies.exact):
        _, first_of_group = np.unique(groups, return_index=True)
        first_rows = first_of_group[groups]
        originals = np.where(first_rows < training_rows, first_rows, originals)
    return originals[training_rows:]


def together(training: LabelledTexts, test: LabelledTexts) -> tuple[LabelledTexts, LabelledTexts]:
    """Return the training rows followed by the test rows, and the test rows alone, both with the classes of either."""
    if unknown_labels(test.classes, training.classes):
        # Another class moves the ids, and with tags the items, that reviews refer to.
        training = replace(training, reviews=Reviews.none()).with_classes(test.classes)
    test_task, annotations = test.task.renumbered(test.annotations, test.classes, training.classes)
    test = replace(test, task=test_task, classes=training.classes, annotations=annotations)

    task = replace(training.task, rows=len(training) + len(test))
    if isinstance(training.task, WordTask) and isinstance(test.task, WordTask):
        task = WordTask(task.rows, [*training.task.words, *test.task.words])
    columns = dict(zip(training.columns, _joint_columns(training, test), strict=False))
    labels = Annotations.of_one_annotator(np.append(training.given, test.given))
    return LabelledTexts(columns, task, training.classes, labels, training.reviews), test


def tested(both: AuditResult, test: LabelledTexts, training: LabelledTexts) -> AuditResult:
    """Cut the test rows' part out of an audit of `both` sets together. Their labels are ranked, but none is flagged.

    That audit takes them to be as noisy as the training rows, and so would flag up to a tenth of a clean test set.
    """
    rows = np.arange(len(training), len(both))
    items = slice(both.data.task.items - test.task.items, None)
    evidence = [each.select(both.data, rows) for each in both.evidence]
    return replace(
        both,
        data=test,
        suggested=np.where(test.given < 0, both.suggested[items], test.given),
        alternatives=both.alternatives[items],
        # Only a flagged row may score over a half.
        scores=both.scores[rows] / 2,
        item_scores=both.item_scores[items] / 2,
        copies=both.copies[rows],
        evidence=evidence,
        row_checks=RowChecks.of(test, evidence, both.copies[rows]),
        train_rows=copied_rows(test, training),
    )


def _joint_columns(first: LabelledTexts, second: LabelledTexts) -> list[list[str]]:
    """Append one set's texts to another's: column by column if they have as many columns, and else as whole texts."""
    if len(first.columns) != len(second.columns):
        return [[*first.texts, *second.texts]]
    return [[*own, *more] for own, more in zip(first.columns.values(), second.columns.values(), strict=True)]
