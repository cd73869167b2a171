"""Holding questions out, so that none is given away by a relative in training."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hf_lld.errors import InputError
from hf_lld.insertion.questions import Question
from hf_lld.insertion.sentences import plain_text


def split_questions(
    questions: Sequence[Question], share: float, seed: int = 0
) -> tuple[list[Question], list[Question]]:
    """Training and held-out questions. Those with the same source, sentence or finished passage stay together.

    Args:
        questions: Questions with answers.
        share: About what share to hold out. Each side gets at least one question.
        seed: Fixes the choice.
    """
    if not 0 < share < 1:
        raise InputError(f"The validation share must be between 0 and 1, not {share}.")
    family = _families(questions)
    sizes = np.bincount(family)
    if len(sizes) < 2:
        raise InputError("Training needs questions from at least two documents or passages, to hold one out. Add more.")
    order = np.random.default_rng(seed).permutation(len(sizes))
    count = 1 + np.abs(sizes[order].cumsum()[:-1] - share * len(questions)).argmin()
    held_out = np.isin(family, order[:count])
    return list(compress(questions, ~held_out)), list(compress(questions, held_out))


def _families(questions: Sequence[Question]) -> np.ndarray:
    first_with: dict[tuple[str, str], int] = {}
    links = []
    for row, question in enumerate(questions):
        traits = {"source": question.source, "sentence": question.sentence}
        traits["passage"] = question.filled(question.answer or 0)
        links += [(row, first_with.setdefault((kind, plain_text(text)), row)) for kind, text in traits.items() if text]
    graph = coo_array((np.ones(len(links)), tuple(np.array(links).T)), shape=(len(questions), len(questions)))
    return connected_components(graph, directed=False)[1]
