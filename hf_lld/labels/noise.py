"""Flipping labels on purpose, to measure how a method copes."""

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
    """The LLD paper's noise: with probability `noise_rate` a label moves to another class, each as likely."""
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

    ```python
    >>> flip_labels([0, 1, -1], symmetric_transition(1.0, num_classes=2))
    array([ 1,  0, -1])
    ```
    """
    clean, matrix = np.asarray(labels), _checked_transition(transition)
    if clean.ndim != 1 or (clean.size and (clean.dtype.kind not in "iu" or clean.max() >= len(matrix))):
        raise InputError(f"Labels must be a list of whole numbers below {len(matrix)}, the number of classes.")
    # NumPy promises that RandomState, unlike its newer generators, gives the same numbers in every release.
    draws = np.random.RandomState(seed).random_sample((len(clean), 2))
    noisy = clean.astype(np.int64)
    for label, probabilities in enumerate(matrix):
        elsewhere = np.cumsum(np.where(np.arange(len(matrix)) == label, 0, probabilities))
        rows = np.flatnonzero((clean == label) & (draws[:, 0] < elsewhere[-1]))
        noisy[rows] = np.searchsorted(elsewhere, draws[rows, 1] * elsewhere[-1], side="right")
    return noisy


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
    classes = _classes(next(iter(splits.values())).features[label_column], list(labels.values()))
    matrix = symmetric_transition(noise_rate, len(classes)) if transition is None else _checked_transition(transition)
    if len(matrix) != len(classes):
        raise InputError(f"The transition matrix has {len(matrix)} rows, but the classes are {listed(classes)}.")

    numbers = {label: number for number, label in enumerate(classes)}
    noisy_splits = DatasetDict()
    for name, clean in labels.items():
        noisy = clean
        if not str(name).startswith("test"):
            split_seed = [seed, zlib.crc32(str(name).encode())]
            flipped = flip_labels([numbers.get(label, -1) for label in clean], matrix, seed=split_seed).tolist()
            noisy = [label if number < 0 else classes[number] for label, number in zip(clean, flipped, strict=True)]
        noisy_splits[name] = _with_labels(splits[name], label_column, noisy)
    return noisy_splits["train"] if isinstance(dataset, Dataset) else noisy_splits


def require_noise_rate(noise_rate: float) -> None:
    if not isinstance(noise_rate, Real) or not 0 <= noise_rate <= 1:
        raise InputError(f"The noise rate must be between 0 and 1, such as 0.3 for 30%, not {noise_rate!r}.")


def require_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")


def _checked_transition(transition: ArrayLike) -> np.ndarray:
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
    if label_column not in split.column_names:
        raise InputError(f"There is no column {label_column!r} among {listed(split.column_names)}. Set label_column.")
    labels = split.with_format("arrow")[label_column].to_pylist()
    for label in labels:
        if isinstance(label, list | dict) or (isinstance(label, float) and not label.is_integer()):
            raise InputError(f"The column {label_column!r} holds {label!r:.40}, which is no class. Set label_column.")
    return labels


def _classes(feature: object, labels_of_splits: list[list]) -> list:
    if isinstance(feature, ClassLabel):
        return list(range(feature.num_classes))
    found = set().union(*labels_of_splits)
    classes = found.difference(_NO_LABEL)
    # As in users' files, -1 beside a single other label is a class.
    return sorted(classes | (found & {-1}) if len(classes) == 1 else classes)


def _with_labels(split: Dataset, label_column: str, labels: Sequence[object]) -> Dataset:
    plain = split.with_format(None)
    order = list(dict.fromkeys([*plain.column_names, CLEAN_LABEL_COLUMN]))
    if CLEAN_LABEL_COLUMN in plain.column_names:
        plain = plain.remove_columns(label_column)
    else:
        plain = plain.rename_column(label_column, CLEAN_LABEL_COLUMN)
    noisy = plain.add_column(label_column, labels, feature=split.features[label_column]).select_columns(order)
    shown = split.format
    columns = None if set(shown["columns"]) == set(split.column_names) else shown["columns"]
    return noisy.with_format(shown["type"], columns, shown["output_all_columns"], **shown["format_kwargs"])
