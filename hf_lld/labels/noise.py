"""Flip labels on purpose, to measure how a method copes."""

import zlib
from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np
from datasets import ClassLabel, Dataset, DatasetDict
from numpy.typing import ArrayLike

from hf_lld.errors import InputError
from hf_lld.wording import listed

CLEAN_LABEL_COLUMN = "clean_label"
_NO_LABEL = (None, "", -1, -100)


def symmetric_transition(noise_rate: float, num_classes: int) -> np.ndarray:
    """Return the transition matrix of the LLD paper's noise.

    With probability `noise_rate` a label moves to another class, each as likely.
    """
    require_noise_rate(noise_rate)
    if num_classes < 2:
        raise InputError(f"Label noise needs at least two classes, and there is {num_classes}.")
    transition = np.full((num_classes, num_classes), noise_rate / (num_classes - 1))
    np.fill_diagonal(transition, 1 - noise_rate)
    return transition


def flip_labels(labels: ArrayLike, transition: ArrayLike, *, seed: int | Sequence[int] = 0) -> np.ndarray:
    """Draw a noisy label for each row. For one seed, the rows flipped at a low rate are also flipped at a higher one.

    Args:
        labels: Class numbers. Negative ones mark unlabelled rows and stay as they are.
        transition: `transition[i][j]` is the probability that class `i` is given label `j`.
        seed: Fixes the draw.

    Example:
        >>> flip_labels([0, 1, -1], symmetric_transition(1.0, num_classes=2))
        array([ 1,  0, -1])
    """
    clean = np.asarray(labels)
    matrix = _checked_transition(transition)
    if not _are_class_numbers(clean, len(matrix)):
        raise InputError(f"Labels must be a list of whole numbers below {len(matrix)}, the number of classes.")
    # NumPy promises that RandomState, unlike its newer generators, gives the same numbers in every release.
    flip_draws, class_draws = np.random.RandomState(seed).random_sample((len(clean), 2)).T
    noisy = clean.astype(np.int64)
    for label, probabilities in enumerate(matrix):
        to_other_classes = np.where(np.arange(len(matrix)) == label, 0, probabilities)
        cumulative = np.cumsum(to_other_classes)
        flip_rate = cumulative[-1]
        rows = np.flatnonzero((clean == label) & (flip_draws < flip_rate))
        noisy[rows] = np.searchsorted(cumulative, class_draws[rows] * flip_rate, side="right")
    return noisy


def _are_class_numbers(labels: np.ndarray, num_classes: int) -> bool:
    """Return whether an array is a flat list of whole numbers below `num_classes`. An empty list is one."""
    if labels.ndim != 1:
        return False
    return labels.size == 0 or (labels.dtype.kind in "iu" and labels.max() < num_classes)


def add_label_noise(
    dataset: Dataset | DatasetDict,
    noise_rate: float = 0.0,
    *,
    transition: ArrayLike | None = None,
    seed: int = 0,
    label_column: str = "label",
) -> Dataset | DatasetDict:
    """Flip some of a dataset's labels, and keep the old ones in `clean_label`.

    Args:
        dataset: Splits whose names start with `test` stay clean. So do rows labelled `None`, `""`, -1 or -100.
        noise_rate: The probability that a label moves to another class, each as likely.
        transition: Noise by class instead: `transition[i][j]` is the probability that class `i` is given label `j`.
            Classes are in the order of the `ClassLabel`, or else sorted.
        seed: Fixes the draw.
        label_column: A column of `ClassLabel`s, whole numbers, booleans or strings.

    Returns:
        A dataset of the same kind. A `clean_label` column that was already there is left as it is.
    """
    require_noise_rate(noise_rate)
    require_seed(seed)
    if not isinstance(dataset, Dataset | DatasetDict):
        raise InputError(f"Label noise needs a Dataset or a DatasetDict, not {type(dataset).__name__}.")
    if transition is not None and noise_rate:
        raise InputError("Give either noise_rate or transition, not both.")
    splits = {"train": dataset} if isinstance(dataset, Dataset) else dataset
    labels = {name: _labels_of(split, label_column) for name, split in splits.items()}
    first_split = next(iter(splits.values()))
    classes = _classes(first_split.features[label_column], list(labels.values()))
    matrix = symmetric_transition(noise_rate, len(classes)) if transition is None else _checked_transition(transition)
    if len(matrix) != len(classes):
        raise InputError(f"The transition matrix has {len(matrix)} rows, but the classes are {listed(classes)}.")

    noisy_splits = DatasetDict()
    for name, clean in labels.items():
        if str(name).startswith("test"):
            noisy = clean
        else:
            split_seed = [seed, zlib.crc32(str(name).encode())]
            noisy = _flipped(clean, classes, matrix, split_seed)
        noisy_splits[name] = _with_labels(splits[name], label_column, noisy)
    return noisy_splits["train"] if isinstance(dataset, Dataset) else noisy_splits


def _flipped(labels: list, classes: list, transition: np.ndarray, seed: Sequence[int]) -> list:
    """Draw a noisy label for each of the `labels`, which are values of `classes`. Any other value stays as it is."""
    number_of = {label: number for number, label in enumerate(classes)}
    numbers = flip_labels([number_of.get(label, -1) for label in labels], transition, seed=seed).tolist()
    return [label if number < 0 else classes[number] for label, number in zip(labels, numbers, strict=True)]


def require_noise_rate(noise_rate: float) -> None:
    """Refuse a noise rate that is not a number from 0 to 1."""
    if not isinstance(noise_rate, Real) or not 0 <= noise_rate <= 1:
        raise InputError(f"The noise rate must be between 0 and 1, such as 0.3 for 30%, not {noise_rate!r}.")


def require_seed(seed: int) -> None:
    """Refuse a seed that NumPy's `RandomState` cannot take."""
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")


def _checked_transition(transition: ArrayLike) -> np.ndarray:
    """Return a transition matrix as an array. Refuse one that is not square, or whose rows are no probabilities."""
    problem = InputError("The transition matrix must be square, with no negative entry and rows that sum to 1.")
    try:
        matrix = np.asarray(transition, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise problem from error
    is_square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]
    if not is_square or (matrix < 0).any() or not np.allclose(matrix.sum(axis=1), 1):
        raise problem
    return matrix


def _labels_of(split: Dataset, label_column: str) -> list:
    """Return a split's labels as Python values. Refuse a missing column, and lists, objects or fractions in it."""
    if label_column not in split.column_names:
        raise InputError(f"There is no column {label_column!r} among {listed(split.column_names)}. Set label_column.")
    labels = split.with_format("arrow")[label_column].to_pylist()
    for label in labels:
        if isinstance(label, list | dict) or (isinstance(label, float) and not label.is_integer()):
            raise InputError(
                f"The column {label_column!r} holds {label!r:.40}, which is not a class. Set label_column."
            )
    return labels


def _classes(feature: object, labels_of_splits: list[list]) -> list:
    """Return the classes in order: the numbers of a `ClassLabel` feature, or else the sorted labels that occur."""
    if isinstance(feature, ClassLabel):
        return list(range(feature.num_classes))
    found = set().union(*labels_of_splits)
    classes = found.difference(_NO_LABEL)
    # As in users' files, -1 beside a single other label is a class.
    if len(classes) == 1 and -1 in found:
        classes.add(-1)
    return sorted(classes)


def _with_labels(split: Dataset, label_column: str, labels: Sequence[object]) -> Dataset:
    """Return a split with new labels, and the old ones in `clean_label`. It keeps its format and column order."""
    plain = split.with_format(None)
    order = list(dict.fromkeys([*plain.column_names, CLEAN_LABEL_COLUMN]))
    if CLEAN_LABEL_COLUMN in plain.column_names:
        plain = plain.remove_columns(label_column)
    else:
        plain = plain.rename_column(label_column, CLEAN_LABEL_COLUMN)
    noisy = plain.add_column(label_column, labels, feature=split.features[label_column]).select_columns(order)
    return _formatted_like(noisy, split)


def _formatted_like(dataset: Dataset, original: Dataset) -> Dataset:
    """Give a dataset the output format of `original`. If that showed all of its columns, so does the result."""
    settings = original.format
    shows_all = set(settings["columns"]) == set(original.column_names)
    columns = None if shows_all else settings["columns"]
    return dataset.with_format(settings["type"], columns, settings["output_all_columns"], **settings["format_kwargs"])
