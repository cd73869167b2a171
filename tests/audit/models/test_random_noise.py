import numpy as np
import pytest
from scipy.special import softmax

from hf_lld.audit.models.noise_matrix import posterior, uniform_noise
from hf_lld.audit.models.random_noise import RandomNoise
from hf_lld.audit.policy import Policy

SWAPPED_PAIRS = np.kron(np.eye(2), [[0.7, 0.3], [0.3, 0.7]])
ONE_WAY = np.array([[0.7, 0.3], [0.0, 1.0]])


def draw(probabilities, generator):
    return (probabilities.cumsum(axis=1) > generator.random((len(probabilities), 1))).argmax(axis=1)


@pytest.mark.parametrize(
    "noise_matrix", [np.eye(3), uniform_noise(0.35, 2), uniform_noise(0.2, 5), SWAPPED_PAIRS, ONE_WAY]
)
def test_the_fit_recovers_the_model_that_made_the_data(noise_matrix):
    generator = np.random.default_rng(0)
    useful, useless = generator.normal(size=(2, 12_000, len(noise_matrix))).astype(np.float32)
    labels = draw(noise_matrix[draw(softmax(3 * useful, axis=1), generator)], generator)
    model, _ = Policy().random_fit(RandomNoise.fit(np.stack([useful, useless]), labels), {})
    np.testing.assert_allclose(model.noise_matrix, noise_matrix, atol=0.035)
    np.testing.assert_allclose(model.weights, [3, 0], atol=0.6)


def test_scores_that_know_nothing_claim_no_noise():
    generator = np.random.default_rng(0)
    model = RandomNoise.fit(generator.normal(size=(1, 2000, 2)), generator.integers(2, size=2000))
    assert not Policy().check("signal", model.signal())
    assert model.faint().noise_matrix.tolist() == [[1, 0], [0, 1]]


def test_posterior_worked_by_hand():
    beliefs = np.array([[0.9, 0.1]] * 3)
    expected = [[0.63 / 0.64, 0.01 / 0.64], [0.27 / 0.36, 0.09 / 0.36], [0.9, 0.1]]
    np.testing.assert_allclose(posterior(beliefs, np.array([0, 1, -1]), np.array([[0.7, 0.3], [0.1, 0.9]])), expected)
