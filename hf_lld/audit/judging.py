"""The audit's steps, in order, on arrays."""

from dataclasses import dataclass

import numpy as np

from hf_lld.audit.correction import Evidence
from hf_lld.audit.noise_model import fit_noise_model, posterior
from hf_lld.audit.sources.source import Source

# Errors that follow the topic are invisible to the fit, so suspicion assumes at least this share of wrong labels.
ASSUMED_NOISE = 0.05
# The view of the words learns a keyword rule exactly, and then vouches for its errors. So this share of the belief
# that a label keeps is decided again by the encoder alone. It was chosen on simulated noise.
SECOND_OPINION = 0.2
# A class is taken at its word unless the other rows confirm this many, and this share, of its labels.
MIN_CONFIRMED_ROWS = 3
MIN_CONFIRMED_SHARE = 0.05


@dataclass
class Judgement:
    """
    Attributes:
        evidence: What is known of each row. Its posterior allows for errors that the fit cannot see, and so ranks
            rows on any data.
        probabilities: The posterior under the fitted channel alone: the given label, if no noise was found.
        channel: `channel[true, given]`.
        unconfirmed: Marks the classes that are too rare or too hard to judge.
        informed: Whether the texts predict the labels better than chance.
    """

    evidence: Evidence
    probabilities: np.ndarray
    channel: np.ndarray
    unconfirmed: np.ndarray
    informed: bool


def judge(sources: list[Source], groups: np.ndarray, labels: np.ndarray, classes: int) -> Judgement:
    """Judge each label by all the other rows. `groups` gives each row's distinct text; a label of -1 is missing."""
    # Copies of a text are one row to the views: they cannot vouch for each other, nor outvote other texts.
    labelled = np.flatnonzero(labels >= 0)
    targets = np.zeros((groups.max() + 1, classes), dtype=np.float32)
    np.add.at(targets, (groups[labelled], labels[labelled]), 1)
    targets /= np.maximum(targets.sum(axis=1, keepdims=True), 1)
    named = [view for source in sources for view in source.views(targets)]
    views, literal = np.stack([view.scores for view in named]), np.array([view.literal for view in named])

    judged = np.flatnonzero(targets.any(axis=1))
    one_label_each = _draw_labels(targets[judged])
    model = fit_noise_model(views[:, judged], one_label_each)
    beliefs = model.beliefs(views)
    unconfirmed = _unconfirmed_classes(beliefs[judged], one_label_each)
    channel = _closed_to(model.channel, unconfirmed)

    row_beliefs = beliefs[groups]
    suspicious = posterior(row_beliefs, labels, np.maximum(channel, ASSUMED_NOISE / (classes - 1)))
    if literal.any() and not literal.all():
        by_meaning = fit_noise_model(views[~literal][:, judged], one_label_each)
        if by_meaning.informed:
            doubted = SECOND_OPINION * suspicious[labelled, labels[labelled]]
            suspicious[labelled, labels[labelled]] -= doubted
            suspicious[labelled] += doubted[:, None] * by_meaning.beliefs(views[~literal])[groups[labelled]]
    spared = labelled[unconfirmed[labels[labelled]]]
    suspicious[spared] *= ASSUMED_NOISE
    suspicious[spared, labels[spared]] += 1 - ASSUMED_NOISE
    evidence = Evidence(sources, groups, labels, beliefs, suspicious)
    return Judgement(evidence, posterior(row_beliefs, labels, channel), channel, unconfirmed, model.informed)


def _draw_labels(targets: np.ndarray) -> np.ndarray:
    """One label for each text. A majority vote among its copies would hide their noise."""
    draws = np.random.default_rng(0).uniform(0.0001, 0.9999, len(targets)).astype(np.float32)
    return (targets.cumsum(axis=1) > draws[:, None]).argmax(axis=1)


def _unconfirmed_classes(beliefs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A class that the views cannot learn looks exactly like noise, and would be relabelled away."""
    classes = beliefs.shape[1]
    confirmed = np.bincount(labels[beliefs.argmax(axis=1) == labels], minlength=classes)
    return confirmed < np.maximum(MIN_CONFIRMED_ROWS, MIN_CONFIRMED_SHARE * np.bincount(labels, minlength=classes))


def _closed_to(channel: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The channel in which no other class is ever given the marked labels."""
    closed = np.where(classes, 0.0, channel)
    np.fill_diagonal(closed, 0)
    np.fill_diagonal(closed, 1 - closed.sum(axis=1))
    return closed
