"""Finding predictions whose classes are numbered otherwise than the labels' are."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from hf_lld.errors import InputError

# Another numbering must agree better with the labels by this many standard errors.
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
    if _is_clearly_permuted(predicted, given):
        renumbering = _best_renumbering(predicted, given)
        changes = [f"its {old} looks like their {new}" for old, new in renumbering.items()]
        examples = ", ".join(changes[:_MOST_EXAMPLES])
        agreement = np.mean(_renumbered(predicted, renumbering) == given)
        raise InputError(
            f"{column!r} is numbered differently from the labels: {examples}. It agrees with "
            f"{np.mean(predicted == given):.0%} of them, and would with {agreement:.0%} if renumbered. {fix}"
        )


def _whole_number(text: str) -> int | None:
    """Read a text such as "3" or "3.0" as an integer. Return `None` for any other."""
    found = _WHOLE_NUMBER.fullmatch(text)
    return int(found[1]) if found else None


def _is_shifted(predicted: np.ndarray, given: np.ndarray) -> bool:
    """Say whether the predictions use just the labels' numbers, each moved by the same step."""
    predicted_numbers = np.unique(predicted)
    given_numbers = np.unique(given)
    step = predicted_numbers[0] - given_numbers[0]
    return bool(step != 0 and len(given_numbers) > 1 and np.array_equal(predicted_numbers, given_numbers + step))


def _is_clearly_permuted(predicted: np.ndarray, given: np.ndarray) -> bool:
    """Say whether the predictions would agree far better with the labels if their classes were renumbered."""
    # Among many classes some matching always fits by luck, so each half of the rows tries the other half's.
    in_first_half = np.random.default_rng(0).permutation(len(given)) < len(given) // 2
    renumbered = predicted.copy()
    for half in (in_first_half, ~in_first_half):
        renumbered[half] = _renumbered(predicted[half], _best_renumbering(predicted[~half], given[~half]))
    moved = renumbered != predicted
    before = _agreement_above_chance(predicted, given)[moved]
    after = _agreement_above_chance(renumbered, given)[moved]
    gains = after - before
    standard_error = np.linalg.norm(gains)
    is_significant = gains.sum() > MIN_STANDARD_ERRORS * standard_error
    is_large = after.sum() > MIN_RATIO * max(before.sum(), 0)
    return bool(is_significant and is_large)


def _best_renumbering(predicted: np.ndarray, given: np.ndarray) -> dict[int, int]:
    """Match the predicted numbers with the labels' by the Hungarian method. Return `{old: new}` for those that move."""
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
    """Replace each prediction that `renumbering` has a new number for."""
    return np.array([renumbering.get(number, number) for number in predicted.tolist()], dtype=predicted.dtype)


def _agreement_above_chance(predicted: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Score each row 1 if its prediction is its label and else 0, less the predicted class's share of the labels."""
    classes, counts = np.unique(given, return_counts=True)
    share_of = dict(zip(classes.tolist(), counts / len(given), strict=True))
    chance = np.array([share_of.get(number, 0.0) for number in predicted.tolist()])
    return np.where(predicted == given, 1.0, 0.0) - chance
