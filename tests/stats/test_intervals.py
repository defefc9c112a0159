import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from swarmscope.stats.intervals import mean_interval, spread_interval


@given(st.integers(0, 10**6), st.integers(2, 40))
def test_the_mean_interval_is_students(seed, count):
    values = np.random.default_rng(seed).normal(size=count)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values) == pytest.approx((values.mean(), *expected))


def test_five_runs_cover_the_true_mean_95_times_in_100():
    samples = np.random.default_rng(1).normal(3, 2, size=(4000, 5))
    covered = [low <= 3 <= high for _, low, high in map(mean_interval, samples)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.012)


def test_one_run_gives_no_interval():
    estimate, low, high = mean_interval(np.array([2.0]))
    assert estimate == 2 and np.isnan([low, high]).all()


@pytest.mark.parametrize("means", [[0, 0, 0, 0, 0], [0, 1, 3, 2, 0]])
def test_the_spread_interval_covers_the_true_spread_though_its_extremes_were_picked(means):
    rng = np.random.default_rng(2)
    tables = rng.normal(means, 1, size=(1000, 5, 5)) + rng.normal(0, 9, size=(1000, 5, 1))
    intervals = np.array([spread_interval(table) for table in tables])
    assert np.mean((intervals[:, 1] <= np.ptp(means)) & (np.ptp(means) <= intervals[:, 2])) >= 0.94
    assert np.median(intervals[:, 2]) < np.ptp(means) + 6
