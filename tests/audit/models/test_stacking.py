"""Stacking, against a logistic regression and within its bounds."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from hf_lld.audit.models.stacking import fit_stack


def two_arrays():
    """Scores of two classes, of which the first array speaks for the true class and the second against it."""
    generator = np.random.default_rng(0)
    margins = generator.normal(size=(2, 400))
    truth = generator.random(400) < 1 / (1 + np.exp(margins[1] - 2 * margins[0]))
    return np.stack([np.zeros_like(margins), margins], axis=2), truth.astype(int)


def test_with_two_classes_and_a_flat_prior_it_is_a_logistic_regression():
    scores, truth = two_arrays()
    weights, _ = fit_stack(scores, np.eye(2)[truth], scales=100)
    expected = LogisticRegression(C=1e4).fit(scores[:, :, 1].T, truth).coef_[0]
    assert weights == pytest.approx(expected, abs=0.02)


def test_an_array_that_speaks_against_the_truth_stops_at_the_least_weight():
    scores, truth = two_arrays()
    weights, _ = fit_stack(scores, np.eye(2)[truth], means=0.5, scales=100, least_weight=0)
    alone = LogisticRegression(C=1e4).fit(scores[:1, :, 1].T, truth).coef_[0, 0]
    assert weights == pytest.approx([alone, 0], abs=0.02)
