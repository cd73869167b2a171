"""Ten-fold splits for the corpora that have no standard test set."""

from collections.abc import Sequence

import numpy as np

FOLDS = 10


def fold_rows(labels: Sequence[int], fold: int) -> dict[str, list[int]]:
    """The shuffled row numbers of `train`, `validation` and `test`, each with the corpus's share of every class.

    The ten test sets partition the rows, and validation is a tenth of the rest, as in Kim (2014). No seed changes
    them, so that runs with different noise are compared on the same rows.
    """
    shuffled = np.random.RandomState(0).permutation(len(labels))
    by_class = shuffled[np.argsort(np.asarray(labels)[shuffled], kind="stable")]
    test = by_class[fold::FOLDS]
    rest = np.delete(by_class, np.s_[fold::FOLDS])
    splits = {"train": np.delete(rest, np.s_[fold::FOLDS]), "validation": rest[fold::FOLDS], "test": test}
    return {name: shuffled[np.isin(shuffled, rows)].tolist() for name, rows in splits.items()}
