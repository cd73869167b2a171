"""A test set beside its training rows: which rows it copies, and what they make of its labels."""

from dataclasses import replace

import numpy as np

from hf_lld.audit.checks.duplicates import joined, similar_texts
from hf_lld.audit.result import AuditResult
from hf_lld.labels.annotations import Annotations, Reviews
from hf_lld.labels.classes import unknown_labels
from hf_lld.labels.copies import find_copies
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.texts import LabelledTexts


def copied_rows(test: LabelledTexts, training: LabelledTexts) -> np.ndarray:
    """The training row that each test row copies, or else most nearly copies, or -1.

    Only the texts decide, so that no encoder changes which rows a model is scored on.
    """
    columns, size = _joint_columns(training, test), len(training)
    _, groups, exact = find_copies(joined(columns))
    originals = np.full(len(groups), -1)
    pool = np.unique(groups[:size], return_index=True)[1]
    pairs, jaccard = similar_texts(columns, np.arange(size, len(groups)), pool)
    likest_last = pairs[:, np.argsort(jaccard, kind="stable")]
    originals[likest_last[0]] = likest_last[1]
    for group_of in (groups, exact):
        firsts = np.unique(group_of, return_index=True)[1][group_of]
        originals = np.where(firsts < size, firsts, originals)
    return originals[size:]


def together(training: LabelledTexts, test: LabelledTexts) -> tuple[LabelledTexts, LabelledTexts]:
    """The training rows followed by the test rows; and the test rows alone, with the same classes."""
    if unknown_labels(test.classes, training.classes):
        # Another class moves the ids, and with tags the items, that reviews refer to.
        training = replace(training, reviews=Reviews.none()).with_classes(test.classes)
    task, annotations = test.task.renumbered(test.annotations, test.classes, training.classes)
    test = replace(test, task=task, classes=training.classes, annotations=annotations)
    task = replace(training.task, rows=len(training) + len(test))
    if isinstance(training.task, WordTask) and isinstance(test.task, WordTask):
        task = WordTask(task.rows, [*training.task.words, *test.task.words])
    columns = dict(zip(training.columns, _joint_columns(training, test), strict=False))
    labels = Annotations.of_one_annotator(np.append(training.given, test.given))
    return LabelledTexts(columns, task, training.classes, labels, training.reviews), test


def tested(both: AuditResult, test: LabelledTexts, training: LabelledTexts) -> AuditResult:
    """The test rows' part of an audit of `together`, ranked but not flagged.

    That audit takes them to be as noisy as the training rows, and so would flag up to a tenth of a clean test set.
    """
    rows, items = slice(-len(test), None), slice(both.data.task.items - test.task.items, None)
    return replace(
        both,
        data=test,
        suggested=np.where(test.given < 0, both.suggested[items], test.given),
        alternatives=both.alternatives[items],
        scores=both.scores[rows] / 2,
        item_scores=both.item_scores[items] / 2,
        copies=both.copies[rows],
        evidence=[each.select(both.data, np.arange(len(training), len(both))) for each in both.evidence],
        train_rows=copied_rows(test, training),
    )


def _joint_columns(first: LabelledTexts, second: LabelledTexts) -> list[list[str]]:
    """The texts of one set and then of the other, column by column if they have as many."""
    if len(first.columns) != len(second.columns):
        return [[*first.texts, *second.texts]]
    return [[*own, *more] for own, more in zip(first.columns.values(), second.columns.values(), strict=True)]
