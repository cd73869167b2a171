"""Checking the vectors, probabilities and shares that a user brings."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from hf_lld.audit.options import Expectations
from hf_lld.errors import InputError
from hf_lld.labels.classes import label_ids
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import listed

SUM_TOLERANCE = 0.05
# Columns are out of order if another order agrees with this much more of the labels.
BETTER_ORDER, ROWS_TO_TELL_ORDER = 0.2, 50


def as_array(values: ArrayLike) -> np.ndarray:
    return np.asarray(values.detach().float().cpu() if hasattr(values, "detach") else values)


def by_text(values: ArrayLike, data: LabelledTexts) -> ArrayLike:
    """Keep one line for each text, where the user gave one for each of several annotators' answers."""
    if data.crowd is None or np.shape(values)[:1] != data.crowd.text_of_row.shape:
        return values
    return (values.iloc if hasattr(values, "iloc") else as_array(values))[data.crowd.shown_rows]


def checked_matrix(values: ArrayLike, rows: int, name: str, columns: str) -> np.ndarray:
    """Finite numbers with a row for each text."""
    matrix = as_array(values)
    if matrix.ndim != 2 or len(matrix) != rows or not matrix.size or matrix.dtype.kind not in "fiub":
        raise InputError(
            f"Expected {name} as a dense array of numbers of shape ({rows}, {columns}); got shape {matrix.shape} "
            f"of {matrix.dtype}."
        )
    if not (finite := np.isfinite(matrix).all(axis=1)).all():
        raise InputError(f"In {name}, row {finite.argmin()} holds NaN or infinity. Compute that row again.")
    return matrix


def checked_embeddings(embeddings: ArrayLike, data: LabelledTexts) -> np.ndarray:
    rows = data.task.items if isinstance(data.task, WordTask) else len(data)
    return checked_matrix(embeddings, rows, "embeddings", "width")


def checked_probabilities(pred_probs: ArrayLike, data: LabelledTexts, order: Sequence[str]) -> np.ndarray:
    """`(rows, classes)` in the order of the data's classes. `order` names the columns, if the user's table does."""
    if data.task.marks_name:
        return (_of_words if isinstance(data.task, WordTask) else _of_tags)(pred_probs, data, order)
    matrix = checked_matrix(pred_probs, len(data), "pred_probs", "classes")
    probabilities = _in_order(_summing_to_one(matrix), pred_probs, data.classes, order) + np.finfo(np.float32).tiny
    _require_order(probabilities, data)
    return probabilities


def _of_tags(pred_probs: ArrayLike, data: LabelledTexts, order: Sequence[str]) -> np.ndarray:
    """Likewise, the probability that each row has each tag."""
    matrix = checked_matrix(pred_probs, len(data), "pred_probs", "tags")
    if (wrong := ((matrix < 0) | (matrix > 1)).any(axis=1)).any():
        raise InputError(f"Row {wrong.argmax()} of pred_probs is not probabilities from 0 to 1. Apply a sigmoid.")
    return _in_order(matrix, pred_probs, data.classes, order)


def _of_words(pred_probs: ArrayLike, data: LabelledTexts, order: Sequence[str]) -> np.ndarray:
    """Likewise, `(words, classes)`, from such an array or from one for each row."""
    if isinstance(pred_probs, list | tuple) and len(pred_probs) == len(data) and np.ndim(pred_probs[0]) == 2:
        for row, (own, words) in enumerate(zip(pred_probs, np.diff(data.task.starts), strict=True)):
            if len(own) != words:
                raise InputError(f"Row {row} has {words} words, and {len(own)} in pred_probs. Give one line a word.")
        pred_probs = np.concatenate([own for own in pred_probs if len(own)])
    matrix = _summing_to_one(checked_matrix(pred_probs, data.task.items, "pred_probs", "tags"))
    # A model need not know a tag that no word has.
    used = np.arange(len(data.classes)) if matrix.shape[1] >= len(data.classes) else np.unique(data.annotations.label)
    probabilities = np.zeros((len(matrix), len(data.classes)), dtype=np.float32)
    probabilities[:, used] = _in_order(matrix, pred_probs, [data.classes[tag] for tag in used], order)
    return probabilities


def _summing_to_one(matrix: np.ndarray) -> np.ndarray:
    if (wrong := (matrix < 0).any(axis=1) | (np.abs(matrix.sum(axis=1) - 1) > SUM_TOLERANCE)).any():
        raise InputError(f"Row {wrong.argmax()} of pred_probs is not probabilities that sum to 1. Apply softmax.")
    return matrix


def _in_order(matrix: np.ndarray, pred_probs: ArrayLike, classes: Sequence[str], order: Sequence[str]) -> np.ndarray:
    """Give each class its column: by the table's headings if it has any, and else by position."""
    width = matrix.shape[1]
    positions = [str(column) for column in range(width)]
    headings = [str(heading) for heading in getattr(pred_probs, "columns", ())]
    # pandas numbers columns that have no name, and transformers calls them LABEL_0 and so on.
    are_named = headings not in ([], positions, [f"LABEL_{position}" for position in positions])
    # Class ids may have gaps, as when a test set lacks a class that the model knows.
    for names in [headings] if are_named else [headings, order, positions, classes]:
        columns = label_ids(classes, names)
        if len(names) == width and (columns >= 0).all():
            return matrix[:, columns].astype(np.float32)
    if are_named:
        raise InputError(
            f"The columns of pred_probs are {listed(headings)}, and the classes are {listed(classes)}. "
            "Name a column for each class, or pass an array whose columns are in that order."
        )
    raise InputError(
        f"pred_probs has {width} columns, and the classes are {listed(classes)}. Give a column for each, in "
        "that order, or a DataFrame whose columns are named for the classes."
    )


def checked_shares(expectations: Expectations, data: LabelledTexts) -> np.ndarray | None:
    """The user's share of each class."""
    if expectations.class_shares is not None and data.task.marks_name:
        raise InputError(
            f"Class shares are for one class a text, and these rows have {data.task.marks_name}. Leave them out."
        )
    if (by_name := expectations.share_by_name(classes := data.classes)) is None:
        return None
    positions = label_ids(list(by_name), classes)
    if sorted(positions) != list(range(len(classes))):
        raise InputError(f"The class shares are for {listed(by_name)}. Give one for each of {listed(classes)}.")
    return np.array(list(by_name.values()))[np.argsort(positions)]


def _require_order(probabilities: np.ndarray, data: LabelledTexts) -> None:
    rows = np.flatnonzero(data.given >= 0)
    agreement = np.zeros((len(data.classes),) * 2)
    np.add.at(agreement, (data.given[rows], probabilities[rows].argmax(axis=1)), 1)
    best = agreement[linear_sum_assignment(agreement, maximize=True)].sum()
    if len(rows) >= ROWS_TO_TELL_ORDER and best - agreement.trace() > BETTER_ORDER * len(rows):
        raise InputError(
            f"pred_probs agrees with {agreement.trace() / len(rows):.0%} of the labels, and with its columns in "
            f"another order {best / len(rows):.0%}. Order them as {listed(data.classes)}, or name them in a DataFrame."
        )
