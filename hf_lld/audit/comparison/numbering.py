"""Finding predictions whose classes are numbered otherwise than the labels' are."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from hf_lld.errors import InputError

# How clearly another numbering must agree better with the labels, in standard errors.
MIN_STANDARD_ERRORS = 4.0
# It must also agree this many times as far above chance. A model that merely mixes two classes up falls short of that.
MIN_RATIO = 4.0
_WHOLE_NUMBER = re.compile(r"\s*([+-]?\d{1,9})(\.0*)?\s*")
_MOST_EXAMPLES = 3


def require_same_numbering(column: str, cells: Sequence[str], labels: Sequence[str]) -> None:
    """Refuse predictions that count the classes from another start than the labels do, or in another order.

    Args:
        column: The name of the predictions' column.
        cells: Each row's prediction, as it is written.
        labels: Each row's label. Only the rows where both are whole numbers are looked at.
    """
    pairs = [(_whole_number(cell), _whole_number(label)) for cell, label in zip(cells, labels, strict=True)]
    numbered = [pair for pair in pairs if None not in pair]
    if not numbered:
        return
    predicted, given = np.array(numbered).T
    fix = "Renumber the predictions as the labels are, or write both as class names."
    if _is_shifted(predicted, given):
        raise InputError(
            f"{column!r} is numbered differently from the labels: its classes run from {predicted.min()} to "
            f"{predicted.max()}, and theirs from {given.min()} to {given.max()}. {fix}"
        )
    if renumbering := _clear_renumbering(predicted, given):
        changes = [f"its {old} looks like their {new}" for old, new in renumbering.items()]
        examples = ", ".join(changes[:_MOST_EXAMPLES])
        agreement = np.mean(_renumbered(predicted, renumbering) == given)
        raise InputError(
            f"{column!r} is numbered differently from the labels: {examples}. It agrees with "
            f"{np.mean(predicted == given):.0%} of them, and would with {agreement:.0%} if renumbered. {fix}"
        )


def _whole_number(text: str) -> int | None:
    found = _WHOLE_NUMBER.fullmatch(text)
    return int(found[1]) if found else None


def _is_shifted(predicted: np.ndarray, given: np.ndarray) -> bool:
    """Whether the predictions use just the labels' numbers, each moved by the same step."""
    own, classes = np.unique(predicted), np.unique(given)
    step = own[0] - classes[0]
    return bool(step != 0 and len(classes) > 1 and np.array_equal(own, classes + step))


def _clear_renumbering(predicted: np.ndarray, given: np.ndarray) -> dict[int, int]:
    """The numbers to change, if the predictions agree far better with the labels after that. Else nothing."""
    # Among many classes some matching always fits by luck, so each half of the rows tries the other half's.
    in_first_half = np.random.default_rng(0).permutation(len(given)) < len(given) // 2
    renumbered = predicted.copy()
    for half in (in_first_half, ~in_first_half):
        renumbered[half] = _renumbered(predicted[half], _best_renumbering(predicted[~half], given[~half]))
    moved = renumbered != predicted
    before = _agreement_above_chance(predicted, given)[moved]
    after = _agreement_above_chance(renumbered, given)[moved]
    gains = after - before
    is_significant = gains.sum() > MIN_STANDARD_ERRORS * np.linalg.norm(gains)
    is_large = after.sum() > MIN_RATIO * max(before.sum(), 0)
    return _best_renumbering(predicted, given) if is_significant and is_large else {}


def _best_renumbering(predicted: np.ndarray, given: np.ndarray) -> dict[int, int]:
    """The changes that pair the predicted numbers off with the labels' best, by the Hungarian method."""
    numbers = np.union1d(predicted, given)
    counts = np.zeros((len(numbers), len(numbers)))
    np.add.at(counts, (np.searchsorted(numbers, predicted), np.searchsorted(numbers, given)), 1)
    # Without this correction, a model that overuses a rare class would seem to mean the common one.
    by_chance = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(len(given), 1)
    # Half a row in favour of no change settles ties.
    sources, targets = linear_sum_assignment(counts - by_chance + np.eye(len(numbers)) / 2, maximize=True)
    is_changed = (sources != targets) & counts.any(axis=1)
    return dict(zip(numbers[sources[is_changed]].tolist(), numbers[targets[is_changed]].tolist(), strict=True))


def _renumbered(predicted: np.ndarray, renumbering: Mapping[int, int]) -> np.ndarray:
    return np.array([renumbering.get(number, number) for number in predicted.tolist()], dtype=predicted.dtype)


def _agreement_above_chance(predicted: np.ndarray, given: np.ndarray) -> np.ndarray:
    """For each row, 1 or 0 for whether the prediction is the label, less the predicted class's share of the labels."""
    classes, counts = np.unique(given, return_counts=True)
    share_of = dict(zip(classes.tolist(), counts / len(given), strict=True))
    chance = np.array([share_of.get(number, 0.0) for number in predicted.tolist()])
    return np.where(predicted == given, 1.0, 0.0) - chance
