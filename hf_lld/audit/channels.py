"""Channels: `channel[true, given]` is the probability of that label for that true class."""

import numpy as np

LEAST_PROBABILITY = 1e-10


def uniform_channel(rate: float, classes: int) -> np.ndarray:
    """The paper's noise: a wrong label is any other class with equal probability."""
    return np.where(np.eye(classes, dtype=bool), 1 - rate, rate / (classes - 1))


def posterior(beliefs: np.ndarray, labels: np.ndarray, channel: np.ndarray) -> np.ndarray:
    """Bayes' rule: the probability of each true class once the label is seen. A negative label tells nothing."""
    likelihoods = np.vstack([channel.T, np.ones(len(channel))]).astype(beliefs.dtype)
    joint = likelihoods[np.maximum(labels, -1)]
    joint *= beliefs
    joint /= joint.sum(axis=1, keepdims=True)
    return joint


def normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)


def with_diagonal(errors: np.ndarray) -> np.ndarray:
    """The channel with these cells off its diagonal."""
    channel = errors * ~np.eye(len(errors), dtype=bool)
    return normalised(channel + np.diag(np.maximum(1 - channel.sum(axis=1), LEAST_PROBABILITY)))


def sparing_rare_labels(channel: np.ndarray, label_shares: np.ndarray, noise: float) -> np.ndarray:
    """The channel in which the first `noise` of each class goes to a rare label only in proportion to its size."""
    rarity = 1 - np.minimum(len(channel) * label_shares, 1)
    return with_diagonal(channel - rarity * np.minimum(channel, noise / (len(channel) - 1)))


def surplus_channel(shares: np.ndarray, label_shares: np.ndarray) -> np.ndarray:
    """The least flow, from classes with too few labels to those with too many, that gives the labels' shares."""
    lack, surplus = (shares - label_shares).clip(0), (label_shares - shares).clip(0)
    return np.outer(lack / np.maximum(shares, LEAST_PROBABILITY), normalised(surplus))


def closed_to(channel: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The channel in which no other class is ever given the marked labels."""
    return with_diagonal(np.where(classes, 0.0, channel))


def wrong_share(beliefs: np.ndarray, labels: np.ndarray, channel: np.ndarray) -> float:
    return 1 - float(posterior(beliefs, labels, channel)[np.arange(len(labels)), labels].mean())
