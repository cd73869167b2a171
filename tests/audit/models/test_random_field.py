import numpy as np
import pytest
from scipy.optimize import approx_fprime

from hf_lld.audit.models.random_field import MAX_LOGIT, RandomField

WORDS, TAGS = 200, 7


@pytest.fixture
def field():
    generator = np.random.default_rng(0)
    scores = generator.dirichlet(np.ones(TAGS), WORDS).astype(np.float32)
    return RandomField.of([scores], generator.random((WORDS, 3), dtype=np.float32), np.arange(WORDS))


@pytest.mark.parametrize("words_in_entities", [5, 40, 150])
def test_the_first_weights_expect_as_many_entities_as_are_given(field, words_in_entities):
    given = np.where(np.arange(WORDS) < words_in_entities, 1, 0)
    potentials, _ = field.of_all_words(field.first_weights(given))
    chance_of_an_entity = 1 - potentials[:, 0] / potentials.sum(axis=1)
    assert chance_of_an_entity == pytest.approx(words_in_entities / WORDS, abs=0.01)


def test_a_clipped_logit_adds_nothing_to_the_gradient(field):
    weights = np.zeros(field.size)
    # The constant for B- is beyond the limit, and the one for I- is not.
    weights[0] = -2 * MAX_LOGIT
    inputs = field.inputs(slice(None))

    def sum_of_logits(weights):
        return np.log(field.potentials(weights, inputs), dtype=float).sum()

    ones, no_pairs = np.ones((WORDS, TAGS), dtype=np.float32), np.zeros((TAGS, TAGS))
    gradient = field.gradient(ones, no_pairs, inputs, field.potentials(weights, inputs))
    assert gradient[0] == 0
    assert gradient == pytest.approx(approx_fprime(weights, sum_of_logits, 1e-2), abs=0.1)
