"""Class scores for each text, from a ridge regression that never saw that text's own label.

Each function takes a row for each distinct text. Its `targets`, `(texts, classes)`, hold the share of a text's copies
that have each label, and a row of zeros for a text without a label. The scores have the same shape, and are 0 where
nothing is known.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

CHUNK_ROWS = 16_384
# Penalties are relative to the scale of unit vectors.
DENSE_PENALTIES = 4.0 ** np.arange(-3, 6)
SPARSE_PENALTIES = 3.0 ** np.arange(3, -2, -1)
ROWS_FOR_TUNING = 10_000
FOLDS = 5
# The solver slows down faster than the rows grow, so the words are learned from at most this many texts.
ROWS_FOR_WORDS = 100_000
SOLVER_TOLERANCE = 0.02
SOLVER_STEPS = 40
BALANCED_PENALTY_PER_ROW = 1 / 400
# In the balanced regression, a row weighs by this power of its class's size.
BALANCE = -0.5


def chunks(count: int, size: int | None = None) -> Iterator[slice]:
    """Cut `count` positions into consecutive slices of `size`, or of `CHUNK_ROWS`, so that memory stays bounded."""
    size = size or CHUNK_ROWS
    return (slice(start, start + size) for start in range(0, count, size))


def dense_scores(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return exact leave-one-out ridge scores from centred unit vectors, at the penalty with the least error."""
    ridge = _DiagonalRidge.fit(vectors, targets)
    scores = np.empty_like(ridge.targets)

    tuning_rows = np.flatnonzero(ridge.is_labelled)[:ROWS_FOR_TUNING]
    tuning = ridge.rotate(vectors, tuning_rows)
    errors = [
        _squared_error(ridge.left_out_scores(tuning, penalty), ridge.targets[tuning_rows])
        for penalty in DENSE_PENALTIES
    ]
    best_penalty = DENSE_PENALTIES[np.argmin(errors)]
    scores[tuning_rows] = ridge.left_out_scores(tuning, best_penalty)

    other_rows = np.setdiff1d(np.arange(len(vectors)), tuning_rows, assume_unique=True)
    for chunk in chunks(len(other_rows)):
        rows = other_rows[chunk]
        scores[rows] = ridge.left_out_scores(ridge.rotate(vectors, rows), best_penalty)
    return scores


class _Rotated(NamedTuple):
    """Some `rows`, their `vectors` in the basis of a `_DiagonalRidge`, and the `squares` of those vectors' entries."""

    rows: np.ndarray
    vectors: np.ndarray
    squares: np.ndarray


@dataclass(frozen=True, eq=False)
class _DiagonalRidge:
    """A ridge regression in the eigenbasis of its Gram matrix, where no penalty needs a matrix to be inverted.

    Attributes:
        is_labelled: Marks the rows that it learns from.
        targets: `(rows, classes)`, centred.
        eigenvalues: Those of the labelled rows' Gram matrix.
        basis: Its eigenvectors, as columns.
        correlations: `(width, classes)`: the products of the rotated vectors with the targets.
    """

    is_labelled: np.ndarray
    targets: np.ndarray
    eigenvalues: np.ndarray
    basis: np.ndarray
    correlations: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, targets: np.ndarray) -> Self:
        """Diagonalise the Gram matrix of the vectors that have a label."""
        is_labelled, centred = _centred_targets(targets)
        width = vectors.shape[1]
        gram = np.zeros((width, width))
        for chunk in chunks(len(vectors)):
            block = vectors[chunk]
            if not is_labelled[chunk].all():
                block = block[is_labelled[chunk]]
            gram += block.T @ block
        eigenvalues, basis = np.linalg.eigh(gram)
        basis = basis.astype(np.float32)
        return cls(is_labelled, centred, eigenvalues.astype(np.float32), basis, basis.T @ (vectors.T @ centred))

    def rotate(self, vectors: np.ndarray, rows: np.ndarray) -> _Rotated:
        """Express some rows' vectors in the eigenbasis, which then serves for any penalty."""
        rotated = vectors[rows] @ self.basis
        return _Rotated(rows, rotated, rotated**2)

    def left_out_scores(self, rotated: _Rotated, penalty: float) -> np.ndarray:
        """Return the scores that some rows would each get from a fit without that row, by the closed form."""
        shrinkage = 1 / (np.maximum(self.eigenvalues, 0) + np.float32(penalty))
        fitted = rotated.vectors @ (shrinkage[:, None] * self.correlations)
        # A row's leverage is the weight of its own target in its fitted score. One without a label has none.
        leverage = np.where(self.is_labelled[rotated.rows], rotated.squares @ shrinkage, 0)[:, None]
        return (fitted - leverage * self.targets[rotated.rows]) / (1 - leverage)


def sparse_scores(vectors: sparse.csr_array, targets: np.ndarray, most_rows: int = ROWS_FOR_WORDS) -> np.ndarray:
    """Return cross-validated ridge scores from TF-IDF vectors, learned from at most `most_rows` labelled texts."""
    is_labelled, centred = _centred_targets(targets)
    training_rows = np.flatnonzero(is_labelled)[: min(most_rows, ROWS_FOR_WORDS)]
    # Words that no text to learn from has would only widen the weights.
    word_counts = np.bincount(vectors[training_rows].indices, minlength=vectors.shape[1])
    vectors = vectors[:, np.flatnonzero(word_counts)]

    # Dealing each class out in turn gives every fold its share of the rare ones.
    folds = np.empty(len(targets), dtype=np.int8)
    folds[np.lexsort((targets.argmax(axis=1), is_labelled))] = np.arange(len(targets)) % FOLDS
    scores = np.zeros_like(centred)
    penalties = SPARSE_PENALTIES.tolist()
    for fold in range(FOLDS):
        held_out = np.flatnonzero(folds == fold)
        seen = training_rows[folds[training_rows] != fold]
        scores[held_out], penalty = _held_out_scores(vectors, centred, is_labelled, seen, held_out, penalties)
        # The first fold chooses the penalty for the others.
        penalties = [penalty]
    return scores


def _held_out_scores(
    vectors: sparse.csr_array,
    targets: np.ndarray,
    is_labelled: np.ndarray,
    seen: np.ndarray,
    held_out: np.ndarray,
    penalties: Sequence[float],
) -> tuple[np.ndarray, float]:
    """Fit a ridge regression to the `seen` rows, and return the scores of the `held_out` rows and their penalty.

    The `penalties` are tried in order, each from the weights of the one before, for as long as the error falls on the
    held-out rows that have a label.
    """
    seen_vectors = vectors[seen]
    held_out_vectors = vectors[held_out]
    is_judged = is_labelled[held_out]
    # Another fold's weights would be a better start, but they have seen this fold's labels.
    weights = np.zeros((vectors.shape[1], targets.shape[1]), dtype=np.float32)
    least_error = np.inf
    for penalty in penalties:
        _solve_ridge(seen_vectors, targets[seen], penalty, weights)
        scores = held_out_vectors @ weights
        error = _squared_error(scores[is_judged], targets[held_out[is_judged]])
        if error >= least_error:
            break
        least_error = error
        best = scores, penalty
    return best


def _solve_ridge(inputs: sparse.csr_array, targets: np.ndarray, penalty: float, weights: np.ndarray) -> None:
    """Move `weights`, in place, to the ridge solution by conjugate gradients on the normal equations.

    All classes are solved at once. SciPy's solver takes one at a time, which is slower.
    """

    def times_normal_matrix(columns: np.ndarray) -> np.ndarray:
        """Multiply by the inputs' penalised Gram matrix, without ever forming it."""
        return inputs.T @ (inputs @ columns) + penalty * columns

    residual = inputs.T @ targets
    goal = SOLVER_TOLERANCE**2 * _column_products(residual, residual)
    residual -= times_normal_matrix(weights)
    direction = residual.copy()
    squared_norms = _column_products(residual, residual)
    for _ in range(SOLVER_STEPS):
        if squared_norms.sum() <= goal.sum() + 1e-12:
            break
        image = times_normal_matrix(direction)
        step = squared_norms / _column_products(direction, image)
        weights += step * direction
        residual -= step * image
        previous_norms = squared_norms
        squared_norms = _column_products(residual, residual)
        direction *= squared_norms / previous_norms
        direction += residual


def _column_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the dot product of each pair of columns, kept above 0 so that it is safe to divide by."""
    return np.maximum(np.einsum("ij,ij->j", left, right), np.float32(1e-20))


@dataclass(frozen=True, eq=False)
class BalancedRidge:
    """A strongly penalised ridge regression, in which the rows of rare classes weigh more.

    Attributes:
        centre: The weighted mean of the vectors that it was fitted on.
        weights: `(width, classes)`: the coefficients.
        left_out_scores: `(rows, classes)`: the leave-one-out scores of the rows that it was fitted on.
    """

    centre: np.ndarray
    weights: np.ndarray
    left_out_scores: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, targets: np.ndarray, trust: np.ndarray | float) -> Self:
        """Regress `targets`, `(rows, classes)`, on `vectors`. A row weighs by its `trust` and its class's rarity."""
        rows, width = vectors.shape
        class_weights = targets.sum(axis=0).clip(1) ** BALANCE
        row_weights = trust * (targets @ class_weights)
        row_weights = (row_weights / row_weights.mean()).astype(np.float32)
        centre = row_weights @ vectors / rows
        inputs = vectors - centre
        centred_targets = (targets - row_weights @ targets / rows).astype(np.float32)

        weighted_inputs = inputs.T * row_weights
        penalty = BALANCED_PENALTY_PER_ROW * rows * np.eye(width, dtype=np.float32)
        precision = np.linalg.inv(weighted_inputs @ inputs + penalty)
        weights = precision @ (weighted_inputs @ centred_targets)

        leverage = (row_weights * np.einsum("ij,ij->i", inputs @ precision, inputs))[:, None]
        left_out_scores = (inputs @ weights - leverage * centred_targets) / (1 - leverage)
        return cls(centre, weights, left_out_scores.astype(np.float64))

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """Return the class scores of vectors that it was not fitted on."""
        return (vectors - self.centre) @ self.weights


def tempered(scores: np.ndarray) -> np.ndarray:
    """Damp ridge scores far above the rest, so that the runners-up among many classes still count."""
    if scores.shape[1] == 2:
        return scores
    return np.arcsinh(scores / max(float(scores.std()), 1e-6))


def _centred_targets(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which rows have a label, and the targets less those rows' mean. The other rows' targets stay 0."""
    is_labelled = targets.sum(axis=1) > 0
    class_means = targets.sum(axis=0, dtype=np.float64) / np.count_nonzero(is_labelled)
    centred = targets.astype(np.float32)
    centred -= class_means.astype(np.float32)
    centred[~is_labelled] = 0
    return is_labelled, centred


def _squared_error(scores: np.ndarray, targets: np.ndarray) -> float:
    """Return the sum of the squared differences between the scores and the targets."""
    return float(np.square(scores - targets).sum(dtype=np.float64))
