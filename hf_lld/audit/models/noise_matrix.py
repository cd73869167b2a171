"""Noise matrices. Everywhere in the audit, rows are the true class: `noise_matrix[true, given]`, and each sums to 1."""

import numpy as np
from scipy import sparse

LEAST_PROBABILITY = 1e-10


def uniform_noise(rate: float, classes: int) -> np.ndarray:
    """Return the noise matrix in which a label is wrong at this `rate`, and is then any other class equally often."""
    return np.where(np.eye(classes, dtype=bool), 1 - rate, rate / (classes - 1))


def posterior(pred_probs: np.ndarray, labels: np.ndarray, noise_matrix: np.ndarray) -> np.ndarray:
    """Update each row's `pred_probs` by its given label, by Bayes' rule. A row with a negative label keeps its own."""
    # The index -1 picks the line of ones at the end, which favours no class.
    likelihoods = np.vstack([noise_matrix.T, np.ones(len(noise_matrix))]).astype(pred_probs.dtype)
    joint = likelihoods[np.maximum(labels, -1)]
    joint *= pred_probs
    joint /= joint.sum(axis=1, keepdims=True)
    return joint


def normalised(weights: np.ndarray) -> np.ndarray:
    """Scale the weights so that they sum to 1 along their last axis."""
    return weights / weights.sum(axis=-1, keepdims=True)


def off_diagonal(matrix: np.ndarray) -> np.ndarray:
    """Return a copy of a square matrix with zeros on its diagonal."""
    return np.where(np.eye(len(matrix), dtype=bool), 0, matrix)


def with_diagonal(errors: np.ndarray) -> np.ndarray:
    """Make a noise matrix of the cells off the diagonal of `errors`, by giving the right label what is left of 1."""
    wrong = off_diagonal(errors)
    right = np.maximum(1 - wrong.sum(axis=1), LEAST_PROBABILITY)
    return normalised(wrong + np.diag(right))


def sparing_rare_labels(noise_matrix: np.ndarray, label_priors: np.ndarray, noise: float) -> np.ndarray:
    """Lower the rates at which other classes get a rare label, so that faint noise cannot explain all of its rows.

    Args:
        noise_matrix: The matrix to adjust.
        label_priors: Each label's share of the rows. One is rare as far as it has less than an equal share.
        noise: The error rate up to which a rare label is given only in proportion to its size. Any more stays.
    """
    classes = len(noise_matrix)
    rarity = 1 - np.minimum(classes * label_priors, 1)
    faint_noise = np.minimum(noise_matrix, noise / (classes - 1))
    return with_diagonal(noise_matrix - rarity * faint_noise)


def surplus_noise(priors: np.ndarray, label_priors: np.ndarray) -> np.ndarray:
    """Return the least error rates, `[true, given]`, that turn the classes' true shares into the labels' shares.

    Each class that has too few labels loses rows to those that have too many, in proportion to their surplus.
    """
    lack = (priors - label_priors).clip(0)
    surplus = (label_priors - priors).clip(0)
    return np.outer(lack / np.maximum(priors, LEAST_PROBABILITY), normalised(surplus))


def counted(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Estimate the noise matrix by counting the `labels` against the `probabilities` of the true classes.

    A class that no item truly has is taken to be always labelled rightly.
    """
    classes = probabilities.shape[1]
    items = np.flatnonzero(labels >= 0)
    counts = totals(labels[items], classes, items, probabilities).T
    return normalised(counts + LEAST_PROBABILITY * np.eye(classes))


def totals(keys: np.ndarray, count: int, items: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Add up rows of `values` in `count` groups: each row `values[items[i]]` goes to the group `keys[i]`."""
    return sparse.csr_array((np.ones(len(keys), np.float32), (keys, items)), shape=(count, len(values))) @ values
