import pytest

from hf_lld.metrics.intervals import wilson_interval


@pytest.mark.parametrize(
    ("successes", "trials", "interval"),
    [(5, 7, (0.359, 0.918)), (0, 10, (0, 0.278)), (10, 10, (0.722, 1)), (0, 0, (0, 1))],
)
def test_intervals_worked_out_by_hand(successes, trials, interval):
    assert wilson_interval(successes, trials) == pytest.approx(interval, abs=5e-4)
