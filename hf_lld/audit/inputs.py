"""Checking the vectors, probabilities and shares that a user brings."""

from collections.abc import Sequence
from itertools import compress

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
# Columns are out of order if another order agrees with this much more of the labels, of which there must be so many.
BETTER_ORDER = 0.2
ROWS_TO_TELL_ORDER = 50


def as_array(values: ArrayLike) -> np.ndarray:
    """Convert anything like an array to NumPy, including a torch tensor on any device."""
    if hasattr(values, "detach"):
        return np.asarray(values.detach().float().cpu())
    return np.asarray(values)


def by_text(values: ArrayLike, data: LabelledTexts) -> ArrayLike:
    """Keep one line for each text, where the user gave one for each of several annotators' answers."""
    if data.crowd is None or np.shape(values)[:1] != data.crowd.text_of_row.shape:
        return values
    # A DataFrame stays one, since its headings may name the classes.
    if hasattr(values, "iloc"):
        return values.iloc[data.crowd.shown_rows]
    return as_array(values)[data.crowd.shown_rows]


def checked_embeddings(embeddings: ArrayLike, data: LabelledTexts) -> np.ndarray:
    """Return a user's vectors as an array, if there is one for each row, or for each word where labels are entities."""
    lines = data.task.items if isinstance(data.task, WordTask) else len(data)
    return _checked_matrix(embeddings, lines, "embeddings", "width")


def checked_probabilities(pred_probs: ArrayLike, data: LabelledTexts, order: Sequence[str]) -> np.ndarray:
    """Check a user's probabilities, and return them with their columns in the order of the data's classes.

    Args:
        pred_probs: A line for each row, or for each word where the labels are entities.
        data: The rows that they are for.
        order: The classes as the user's data numbers them, if it does. Columns without names may follow that order.
    """
    if isinstance(data.task, WordTask):
        return _word_probabilities(pred_probs, data, order)
    if data.task.marks_name:
        return _tag_probabilities(pred_probs, data, order)
    matrix = _checked_matrix(pred_probs, len(data), "pred_probs", "classes")
    _require_sums_of_one(matrix)
    probabilities = _in_class_order(matrix, _headings(pred_probs), data.classes, order) + np.finfo(np.float32).tiny
    _require_plausible_order(probabilities, data)
    return probabilities


def checked_shares(expectations: Expectations, data: LabelledTexts) -> np.ndarray | None:
    """Return the true share that the user gave for each of the data's classes, in their order, or `None` for none.

    A class that no label or second opinion has, such as one that a review added, needs no share and gets 0. The fit
    can move no row into it, so its share would only make all the others look wrong.
    """
    if expectations.class_shares is not None and data.task.marks_name:
        raise InputError(
            f"Class shares need one class for each text, and these rows have {data.task.marks_name}. Leave them out."
        )
    if expectations.class_shares is not None and not data.is_labelled.any():
        raise InputError("Class shares are used to correct labels, and these rows have no labels yet. Leave them out.")
    classes = classes_with_shares(expectations, data)
    share_by_name = expectations.share_by_name(classes)
    if share_by_name is None:
        return None
    if sorted(label_ids(list(share_by_name), classes)) != list(range(len(classes))):
        raise InputError(f"The class shares are for {listed(share_by_name)}. Give one for each of {listed(classes)}.")
    shares = np.zeros(len(data.classes))
    shares[label_ids(list(share_by_name), data.classes)] = list(share_by_name.values())
    is_unused = ~_is_used_class(data)
    if shares[is_unused].any():
        shares[is_unused] = 0
        shares /= shares.sum()
    return shares


def classes_with_shares(expectations: Expectations, data: LabelledTexts) -> list[str]:
    """Name the classes that the user's shares are for: those in use before any review if they are as many, or all."""
    if expectations.class_shares is None:
        return data.classes
    used = list(compress(data.classes, _is_used_class(data)))
    return used if expectations.share_count(used) == len(used) else data.classes


def _is_used_class(data: LabelledTexts) -> np.ndarray:
    """Mark the classes that some given label or second opinion has."""
    return np.isin(np.arange(len(data.classes)), np.append(data.annotations.label, data.opinions))


def _checked_matrix(values: ArrayLike, rows: int, name: str, columns: str) -> np.ndarray:
    """Return `values` as an array, and refuse it unless it is a matrix of finite numbers with so many `rows`.

    A message calls the argument by its `name`, and its second axis `columns`.
    """
    matrix = as_array(values)
    if matrix.ndim != 2 or len(matrix) != rows or not matrix.size or matrix.dtype.kind not in "fiub":
        raise InputError(
            f"Expected {name} as a dense array of numbers of shape ({rows}, {columns}); got shape {matrix.shape} "
            f"of {matrix.dtype}."
        )
    bad_rows = np.flatnonzero(~np.isfinite(matrix).all(axis=1))
    if len(bad_rows):
        raise InputError(f"In {name}, row {bad_rows[0]} holds NaN or infinity. Compute that row again.")
    return matrix


def _tag_probabilities(pred_probs: ArrayLike, data: LabelledTexts, order: Sequence[str]) -> np.ndarray:
    """Check the probabilities that each row has each tag, and return them as `(rows, tags)` in the data's order."""
    matrix = _checked_matrix(pred_probs, len(data), "pred_probs", "tags")
    bad_rows = np.flatnonzero(((matrix < 0) | (matrix > 1)).any(axis=1))
    if len(bad_rows):
        raise InputError(f"Row {bad_rows[0]} of pred_probs is not probabilities from 0 to 1. Apply a sigmoid.")
    return _in_class_order(matrix, _headings(pred_probs), data.classes, order)


def _word_probabilities(pred_probs: ArrayLike, data: LabelledTexts, order: Sequence[str]) -> np.ndarray:
    """Check the probabilities of each word's tags, and return them as `(words, tags)` in the data's order.

    They may come as one such array, or as a list with an array for each row.
    """
    if isinstance(pred_probs, list | tuple) and len(pred_probs) == len(data) and np.ndim(pred_probs[0]) == 2:
        for row, (own, words) in enumerate(zip(pred_probs, np.diff(data.task.starts), strict=True)):
            if len(own) != words:
                raise InputError(
                    f"Row {row} has {words} words, and {len(own)} in pred_probs. Give each word its own probabilities."
                )
        pred_probs = np.concatenate([own for own in pred_probs if len(own)])
    matrix = _checked_matrix(pred_probs, data.task.items, "pred_probs", "tags")
    _require_sums_of_one(matrix)

    # A model need not know a tag that no word has.
    has_all_tags = matrix.shape[1] >= len(data.classes)
    known_tags = np.arange(len(data.classes)) if has_all_tags else np.unique(data.annotations.label)
    known_names = [data.classes[tag] for tag in known_tags]
    probabilities = np.zeros((len(matrix), len(data.classes)), dtype=np.float32)
    probabilities[:, known_tags] = _in_class_order(matrix, _headings(pred_probs), known_names, order)
    return probabilities


def _require_sums_of_one(matrix: np.ndarray) -> None:
    """Refuse probabilities of which any row has a negative entry, or does not add up to about 1."""
    bad_rows = np.flatnonzero((matrix < 0).any(axis=1) | (np.abs(matrix.sum(axis=1) - 1) > SUM_TOLERANCE))
    if len(bad_rows):
        raise InputError(f"Row {bad_rows[0]} of pred_probs is not probabilities that sum to 1. Apply softmax.")


def _headings(pred_probs: ArrayLike) -> list[str]:
    """Return the names of a `DataFrame`'s columns. An array has none."""
    return [str(heading) for heading in getattr(pred_probs, "columns", ())]


def _in_class_order(
    matrix: np.ndarray, headings: list[str], classes: Sequence[str], order: Sequence[str]
) -> np.ndarray:
    """Return the column of `matrix` for each of the `classes`, as float32.

    Columns go by their `headings` if those are names. Otherwise they are taken to follow the first of these that
    fits: the headings, the user's `order` of the classes, the numbers from 0, and the `classes` themselves.
    """
    width = matrix.shape[1]
    positions = [str(column) for column in range(width)]
    # pandas numbers columns that have no name, and transformers calls them LABEL_0 and so on.
    are_named = headings not in ([], positions, [f"LABEL_{position}" for position in positions])
    # Class ids may have gaps, as when a test set lacks a class that the model knows, so columns may be left over.
    namings = [headings] if are_named else [headings, order, positions, classes]
    for names in namings:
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


def _require_plausible_order(probabilities: np.ndarray, data: LabelledTexts) -> None:
    """Refuse probabilities that would agree with far more of the labels if their columns were in another order."""
    rows = np.flatnonzero(data.given >= 0)
    classes = len(data.classes)
    confusion = np.zeros((classes, classes))
    np.add.at(confusion, (data.given[rows], probabilities[rows].argmax(axis=1)), 1)
    agreeing = confusion.trace()
    # The Hungarian method finds the order that agrees best.
    agreeing_at_best = confusion[linear_sum_assignment(confusion, maximize=True)].sum()
    if len(rows) >= ROWS_TO_TELL_ORDER and agreeing_at_best - agreeing > BETTER_ORDER * len(rows):
        raise InputError(
            f"pred_probs agrees with {agreeing / len(rows):.0%} of the labels, and with its columns in another order "
            f"{agreeing_at_best / len(rows):.0%}. Order them as {listed(data.classes)}, or name them in a DataFrame."
        )
