"""Matching the rows of a training set to an audit of several annotators' answers."""

import numpy as np

from hf_lld.audit.result import LabelAudit


def audited_rows(audit: LabelAudit, count: int) -> np.ndarray:
    """The audit's row for each of `count` training rows, which may be a row for each answer."""
    crowd = audit._data.crowd
    return crowd.text_of_row if crowd and count == len(crowd.text_of_row) else np.arange(len(audit))


def are_answers(audit: LabelAudit, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Mark the labels that some annotator gave these rows, or that the audit puts in their place."""
    answers, classes = audit._data.annotations, len(audit.classes)
    is_answer = np.isin(rows * classes + labels, answers.item * classes + answers.label)
    return is_answer | (labels == audit.suggested[rows])
