"""A source serves any number of reviews, so what it was asked before must not change its answers."""

import numpy as np

from hf_lld.audit.evidence import space
from hf_lld.audit.evidence.space import VectorSpace
from hf_lld.audit.evidence.tokens import Spellings, WordVectorSource
from hf_lld.labels.kinds.words import WordTask
from tests.list_mistakes import SENTENCES


def test_a_word_scorer_keeps_its_own_weights_while_another_is_used():
    task = WordTask(len(SENTENCES), SENTENCES)
    generator = np.random.default_rng(0)
    vectors = generator.normal(size=(task.items, 8))
    targets = generator.random((task.items, 3), dtype=np.float32)
    weights, other_weights = generator.random((2, task.items), dtype=np.float32)
    source = WordVectorSource.of(vectors, Spellings.of(task), task.for_items(np.arange(task.rows)))
    alone = source.word_scores(targets, weights)

    scorer = source.word_scorer(weights)
    assert not np.allclose(source.word_scorer(other_weights)(targets), alone)
    np.testing.assert_array_equal(scorer(targets), alone)


def test_neighbours_are_the_nearest_other_texts_of_the_pool(monkeypatch):
    monkeypatch.setattr(space, "NEIGHBOUR_POOL", 25)
    monkeypatch.setattr(space, "ROWS_PER_SEARCH", 7)
    texts = VectorSpace.of(np.random.default_rng(0).normal(size=(40, 6)), np.arange(40))
    cosines = texts.vectors @ texts.vectors.T
    np.fill_diagonal(cosines, -np.inf)
    nearest = np.argsort(-cosines[:, :25], axis=1)[:, : space.NEIGHBOURS]
    np.testing.assert_array_equal(np.sort(texts.neighbours, axis=1), np.sort(nearest, axis=1))
