"""The audit's steps, in order, on arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hf_lld.audit.correction import Evidence
from hf_lld.audit.noise_model import fit_noise_model, posterior
from hf_lld.audit.representations import centred_unit_vectors, group_copies, normalise, tfidf_vectors
from hf_lld.audit.views import centroid_view, dense_view, sparse_view, tempered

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


def judge(texts: Sequence[str] | None, embeddings: np.ndarray | None, labels: np.ndarray, classes: int) -> Judgement:
    """Judge each label by all the other rows. Needs texts, embeddings or both; a label of -1 is missing."""
    representations: list[np.ndarray | sparse.csr_array] = []
    if texts is not None:
        first_rows, groups = group_copies(normalise(text).encode("utf-8", "surrogatepass") for text in texts)
        representations.append(tfidf_vectors([texts[row] for row in first_rows]))
    if embeddings is not None:
        if texts is None:
            first_rows, groups = group_copies(vector.tobytes() for vector in embeddings)
        representations.append(centred_unit_vectors(embeddings, first_rows))

    # Copies of a text are one row to the views: they cannot vouch for each other, nor outvote other texts.
    labelled = np.flatnonzero(labels >= 0)
    targets = np.zeros((len(first_rows), classes), dtype=np.float32)
    np.add.at(targets, (groups[labelled], labels[labelled]), 1)
    targets /= np.maximum(targets.sum(axis=1, keepdims=True), 1)
    views = np.stack([view for vectors in representations for view in _views_of(vectors, targets)])

    judged = np.flatnonzero(targets.any(axis=1))
    one_label_each = _draw_labels(targets[judged])
    model = fit_noise_model(views[:, judged], one_label_each)
    beliefs = model.beliefs(views)
    unconfirmed = _unconfirmed_classes(beliefs[judged], one_label_each)
    channel = _closed_to(model.channel, unconfirmed)

    row_beliefs = beliefs[groups]
    suspicious = posterior(row_beliefs, labels, np.maximum(channel, ASSUMED_NOISE / (classes - 1)))
    if len(representations) == 2:
        by_meaning = fit_noise_model(views[1:, judged], one_label_each)
        if by_meaning.informed:
            doubted = SECOND_OPINION * suspicious[labelled, labels[labelled]]
            suspicious[labelled, labels[labelled]] -= doubted
            suspicious[labelled] += doubted[:, None] * by_meaning.beliefs(views[1:])[groups[labelled]]
    spared = labelled[unconfirmed[labels[labelled]]]
    suspicious[spared] *= ASSUMED_NOISE
    suspicious[spared, labels[spared]] += 1 - ASSUMED_NOISE
    evidence = Evidence(representations, groups, labels, beliefs, suspicious)
    return Judgement(evidence, posterior(row_beliefs, labels, channel), channel, unconfirmed, model.informed)


def _views_of(vectors: np.ndarray | sparse.csr_array, targets: np.ndarray) -> list[np.ndarray]:
    if sparse.issparse(vectors):
        return [tempered(sparse_view(vectors, targets))]
    return [tempered(dense_view(vectors, targets)), centroid_view(vectors, targets)]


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
