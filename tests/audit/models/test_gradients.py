"""The hand-written gradients, against central differences."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

from hf_lld import audit_labels
from hf_lld.audit.models import mixture, random_noise, stacking
from hf_lld.audit.review import correction
from tests.clusters import rule_labelled


@pytest.mark.parametrize(
    ("module", "step", "tolerance"),
    [(random_noise, 2e-2, 2e-2), (mixture, 1e-5, 1e-6), (stacking, 1e-5, 1e-5), (correction, 1e-2, 2e-2)],
    ids=["noise model, in float32", "prior shift", "stacking", "correction, in float32"],
)
def test_a_gradient_is_that_of_its_cost(module, step, tolerance, monkeypatch):
    slopes = []

    def checking(cost, start, jac=False, **options):
        # Inside the bounds, and away from where the fit starts.
        point = start + np.random.default_rng(0).uniform(0.2, 0.4, len(start))
        if jac:
            numeric = sum(approx_fprime(point, lambda at: cost(at)[0], side) for side in (step, -step)) / 2
            slopes.append(np.abs(numeric).max())
            np.testing.assert_allclose(cost(point)[1], numeric, atol=tolerance, rtol=tolerance)
        return minimize(cost, start, jac=jac, **options)

    vectors, labels, truth = rule_labelled(rows=450)
    reviewed = {row: truth[row] for row in audit_labels(vectors, labels, class_shares="equal").review_queue.item[:40]}
    monkeypatch.setattr(module, "minimize", checking)
    audit_labels(vectors, labels, class_shares="equal", reviewed=reviewed)
    assert max(slopes) > 20 * tolerance
