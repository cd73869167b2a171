"""Two columns of labels are no annotators if one follows from the other, as a coarse class does from a fine one."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from hf_lld.errors import InputError
from hf_lld.labels.annotations import Annotations

_FEWEST_ROWS = 20
_ROWS_TO_TELL = 5_000
# One column determines another if it avoids this share of the errors of guessing the other's commonest label.
_LEAST_LAMBDA = 0.95
# Annotators who agree determine each other too, so this share of the rows must have a label that the other never uses.
_LEAST_UNSHARED = 0.1


def require_one_question(answers: Annotations, names: Sequence[str], classes: Sequence[str], source: str) -> None:
    """Refuse annotators' columns of which one determines another, since every difference would look like an error.

    `names` has the column of each annotator.
    """
    columns = _sampled_columns(answers, len(names))
    used = [set(column[column >= 0].tolist()) for column in columns]
    for first, second in permutations(range(len(names)), 2):
        only_in_first = used[first] - used[second]
        if len(used[second]) < 2 or not only_in_first:
            continue
        in_both = (columns[first] >= 0) & (columns[second] >= 0)
        fine = columns[first, in_both]
        coarse = columns[second, in_both]
        is_unshared = np.isin(fine, list(only_in_first))
        if len(fine) >= _FEWEST_ROWS and is_unshared.mean() >= _LEAST_UNSHARED and _determines(fine, coarse):
            example = int(np.bincount(fine[is_unshared]).argmax())
            outcome = int(np.bincount(coarse[fine == example]).argmax())
            raise InputError(
                f"In {source}, {names[first]!r} determines {names[second]!r}, as {classes[example]!r} goes with "
                f"{classes[outcome]!r}, so they are not two annotators. Choose one of them with --label-column."
            )


def _sampled_columns(answers: Annotations, annotators: int) -> np.ndarray:
    """Return a matrix `[annotator, text]` of class ids, or -1 for no answer, for some evenly spaced texts."""
    texts = int(answers.item.max()) + 1
    step = max(1, texts // _ROWS_TO_TELL)
    is_sampled = answers.item % step == 0
    columns = np.full((annotators, texts // step + 1), -1)
    columns[answers.annotator[is_sampled], answers.item[is_sampled] // step] = answers.label[is_sampled]
    return columns


def _determines(fine: np.ndarray, coarse: np.ndarray) -> bool:
    """Return whether the `fine` labels predict the `coarse` ones nearly always, by Goodman and Kruskal's lambda."""
    counts = pd.crosstab(fine, coarse).to_numpy()
    errors_without = len(fine) - counts.sum(axis=0).max()
    errors_with = len(fine) - counts.max(axis=1).sum()
    return bool(errors_without > 0 and errors_with <= (1 - _LEAST_LAMBDA) * errors_without)
