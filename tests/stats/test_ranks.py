import numpy as np
import pytest
from scipy import stats

from swarmscope.stats.ranks import spearman_p


@pytest.mark.parametrize("slope", [-0.5, 0.5])
@pytest.mark.parametrize(("side", "alternative"), [("negative", "less"), ("either", "two-sided")])
def test_the_shuffle_test_agrees_with_scipy(slope, side, alternative):
    one, noise = np.random.default_rng(0).normal(size=(2, 30))
    other = slope * one + 2 * noise
    expected = stats.spearmanr(one, other, alternative=alternative).pvalue
    assert spearman_p(one, other, 1999, 0, side) == pytest.approx(expected, abs=0.04)
