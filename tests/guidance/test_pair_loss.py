import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cosine
from scipy.special import softmax

from hf_lld.errors import InputError
from hf_lld.guidance import PairLoss, threshold_for_noise_rate


def batch(size, seed):
    generator = np.random.default_rng(seed)
    similarity = np.triu(generator.random((size, size)), 1)
    return generator.normal(size=(size, 3)), similarity + similarity.T + np.eye(size), generator.integers(3, size=size)


@given(st.integers(1, 7), st.integers(0, 99), st.sampled_from([0.0, 0.2, 0.7]))
def test_masked_sum_is_eq_5_divided_by_the_batch_size(size, seed, beta):
    logits, similarity, labels = batch(size, seed)
    predicted = softmax(logits, axis=1)
    printed = sum(-np.log(predicted[k, labels[k]]) for k in range(size))
    for i in range(size):
        for j in range(size):
            printed += (similarity[i, j] > beta) * (similarity[i, j] - (1 - cosine(predicted[i], predicted[j]))) ** 2
    logits = torch.tensor(logits)
    ours = torch.nn.functional.cross_entropy(logits, torch.tensor(labels))
    ours += PairLoss(beta, "masked", "sum")(logits, similarity)
    assert ours.item() * size == pytest.approx(printed)


@pytest.mark.parametrize(("reading", "expected"), [("masked", 0.0), ("zeroed", 2 / 4)])
def test_readings_differ_on_a_pair_at_the_threshold(reading, expected):
    equal_predictions, similarity = torch.zeros(2, 2), np.array([[1, 0.25], [0.25, 1]])
    assert PairLoss(0.25, reading, "mean")(equal_predictions, similarity).item() == pytest.approx(expected)


def test_gradient_matches_finite_differences():
    logits, similarity, _ = batch(4, 0)
    loss = PairLoss(0.3, "zeroed")
    assert torch.autograd.gradcheck(lambda values: loss(values, similarity), torch.tensor(logits, requires_grad=True))


def test_autocast_does_not_round_the_term():
    logits, similarity, _ = batch(6, 0)
    logits = torch.tensor(logits).bfloat16()
    with torch.autocast("cpu"):
        mixed = PairLoss()(logits, similarity)
    assert mixed == PairLoss()(logits.float(), similarity)


def test_thresholds_are_the_papers():
    rates = [0, 0.1, 0.2, 0.3, 0.4, 0.35, 0.6]
    assert [threshold_for_noise_rate(rate) for rate in rates] == pytest.approx([0.03, 0.05, 0.05, 0.1, 0.2, 0.15, 0.2])
    with pytest.raises(InputError, match=r"Write 0\.2 for 20%"):
        threshold_for_noise_rate(20)
