import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from hf_lld.metrics.intervals import wilson_interval


@given(st.integers(0, 200), st.integers(1, 200), st.sampled_from([0.5, 0.95, 0.99]))
def test_matches_scipy(right, wrong, confidence):
    for successes in (right, wrong, 0, right + wrong):
        expected = binomtest(successes, right + wrong).proportion_ci(confidence, method="wilson")
        assert wilson_interval(successes, right + wrong, confidence) == pytest.approx(tuple(expected))


def test_no_trials_say_nothing_and_impossible_counts_are_refused():
    assert wilson_interval(0, 0) == (0, 1)
    with pytest.raises(ValueError):
        wilson_interval(3, 2)
