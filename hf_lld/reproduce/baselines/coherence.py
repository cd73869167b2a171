"""Unsupervised coherence graphs (Putra and Tokunaga, 2017), as section 3.1 of the InsertGNN paper uses them."""

from collections.abc import Sequence
from itertools import accumulate, chain

import numpy as np

from hf_lld.features.encoder import TextEncoder
from hf_lld.insertion.questions import Question
from hf_lld.insertion.sentences import plain_text, split_sentences
from hf_lld.reproduce.baselines.interface import Baseline

MSV_THRESHOLD = 0.3


def coherence(similarity: np.ndarray, method: str) -> float:
    """The mean over a text's sentences of their mean outgoing edge weight.

    Args:
        similarity: Cosines between the sentences, in reading order.
        method: Where edges lead: `"pav"` to the preceding sentence, `"ssv"` to the most similar one, and `"msv"` to
            all above a threshold. An edge weighs its cosine over its length in sentences.
    """
    order = np.arange(len(similarity))
    offset = order[:, None] - order
    others = np.where(offset == 0, -np.inf, similarity)
    edges = {"pav": offset == 1, "ssv": order == others.argmax(axis=1)[:, None], "msv": others > MSV_THRESHOLD}[method]
    weights = edges * similarity / np.maximum(np.abs(offset), 1)
    return float(np.mean(weights.sum(axis=1) / np.maximum(edges.sum(axis=1), 1)))


class CoherenceBaseline(Baseline):
    """Chooses the slot that makes the passage most coherent."""

    def __init__(self, method: str, encoder: str) -> None:
        self.method = method
        self.encoder = TextEncoder(encoder, stable=True)

    def scores(self, questions: Sequence[Question]) -> list[np.ndarray]:
        split = [[split_sentences(plain_text(part)) for part in question.parts] for question in questions]
        texts = [
            [*chain(*parts), plain_text(question.sentence)] for parts, question in zip(split, questions, strict=True)
        ]
        vectors = self.encoder.cached(list(chain(*texts)))
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        groups = np.split(vectors, np.cumsum([len(group) for group in texts])[:-1])
        return [self._slot_scores(group @ group.T, parts) for group, parts in zip(groups, split, strict=True)]

    def _slot_scores(self, similarity: np.ndarray, parts: list[list[str]]) -> np.ndarray:
        inserted = len(similarity) - 1
        orders = [np.insert(np.arange(inserted), cut, inserted) for cut in accumulate(map(len, parts[:-1]))]
        return np.array([coherence(similarity[np.ix_(order, order)], self.method) for order in orders])
