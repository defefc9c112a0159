import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from swarmscope.stats import concentration
from swarmscope.stats.ranks import kendalls_w, midranks, spearman

amounts = st.lists(st.integers(0, 30), min_size=2, max_size=40).filter(any)


@given(amounts)
def test_each_measure_is_its_definition(values):
    array, total, ranked = np.array(values), sum(values), sorted(values, reverse=True)
    gaps = sum(abs(a - b) for a in values for b in values)
    assert concentration.gini(array) == pytest.approx(gaps / (2 * len(values) * total))
    assert concentration.top_share(array) == pytest.approx(ranked[0] / total)
    assert concentration.effective_number(array) == pytest.approx(
        total**2 / sum(v * v for v in values)
    )
    for active, count in ((False, len(values)), (True, sum(map(bool, values)))):
        top = sum(ranked[: math.ceil(count / 10)])
        assert concentration.top_percent_share(array, 10, active) == pytest.approx(top / total)


@given(amounts)
def test_gini_is_twice_the_area_above_the_lorenz_curve(values):
    curve = concentration.lorenz(np.array(values), len(values) + 1)
    area = np.trapezoid(curve, dx=1 / len(values))
    assert 1 - 2 * area == pytest.approx(concentration.gini(np.array(values)), abs=1e-9)


@given(st.integers(0, 10**6))
def test_rank_statistics_are_scipys_ties_included(seed):
    table = np.random.default_rng(seed).integers(6, size=(4, 15))
    ranks = np.array([midranks(row) for row in table])
    assert ranks == pytest.approx(stats.rankdata(table, axis=1))
    assert spearman(table[0], table[1]) == pytest.approx(stats.spearmanr(*table[:2]).statistic)
    assert kendalls_w(ranks) == pytest.approx(
        stats.friedmanchisquare(*table.T).statistic / (4 * 14)
    )
