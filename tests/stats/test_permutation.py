from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from swarmscope.stats.permutation import holm, permute_levels
from swarmscope.stats.random import keys


def anova_f(table):
    """The textbook repeated-measures F of a replicate-by-level table."""
    rows, columns = table.shape
    between = rows * ((table.mean(axis=0) - table.mean()) ** 2).sum()
    residual = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    return (between / (columns - 1)) / ((residual**2).sum() / ((rows - 1) * (columns - 1)))


def plain_p(values, arrangements):
    blocks = values.reshape(-1, values.shape[2])
    null = [
        anova_f(np.take_along_axis(blocks, np.array(orders), 1).reshape(values.shape).mean(axis=1))
        for orders in arrangements
    ]
    (replicates, strata, levels), f = values.shape, anova_f(values.mean(axis=1))
    floor = stats.f.sf(f, levels - 1, (levels - 1) * (replicates - 1)) if strata > 1 else 0
    return max(np.mean(np.array(null) >= f * (1 - 1e-9)), floor)


def sample(seed, shape, slope=0.5):
    return np.random.default_rng(seed).normal(size=shape) + slope * np.arange(shape[2])


@given(st.integers(0, 10**6), st.sampled_from([(5, 1, 2), (3, 2, 2), (3, 1, 3), (2, 1, 4)]))
def test_a_small_design_is_permuted_in_every_way(seed, shape):
    values = sample(seed, shape)
    every_way = list(product(permutations(range(shape[2])), repeat=shape[0] * shape[1]))
    result = permute_levels(values[..., None], keys(0))
    assert result.f[0] == pytest.approx(anova_f(values.mean(axis=1)))
    assert result.p[0] == pytest.approx(plain_p(values, every_way))
    assert result.least_p == len(set(permutations(range(shape[2])))) / len(every_way)


@pytest.mark.parametrize("shape", [(30, 1, 2), (12, 1, 5), (6, 3, 2), (5, 4, 5), (4, 1, 7)])
def test_a_large_design_agrees_with_plain_shuffling(shape):
    values, rng = sample(3, shape, slope=0.15), np.random.default_rng(4)
    identity = np.tile(np.arange(shape[2]), (shape[0] * shape[1], 1))
    expected = plain_p(values, (rng.permuted(identity, axis=1) for _ in range(4000)))
    result = permute_levels(values[..., None], keys(0))
    assert 0.02 < expected < 0.98
    assert result.p[0] == pytest.approx(expected, abs=0.035)
    assert result.least_p == 1 / 10_001


def test_one_sided_p_values_are_scipys():
    values = sample(5, (8, 1, 2))
    result = permute_levels(values[..., None], keys(0))
    for ours, side in ((result.p_increase, "greater"), (result.p_decrease, "less")):
        differences = (values[:, 0, 1] - values[:, 0, 0],)
        theirs = stats.permutation_test(
            differences, np.mean, permutation_type="samples", alternative=side
        )
        assert ours[0] == pytest.approx(theirs.pvalue)


@pytest.mark.parametrize("shape", [(5, 2, 2), (10, 4, 2), (10, 4, 5)])
@pytest.mark.parametrize("own_noise", [0.3, 100])
def test_false_positives_stay_nominal_even_when_strata_move_together(shape, own_noise):
    rng, outcomes = np.random.default_rng(6), 1500
    common = rng.normal(size=(shape[0], 1, shape[2], outcomes))
    values = common + own_noise * rng.normal(size=(*shape, outcomes))
    result = permute_levels(values, keys(1), 999)
    assert 0.03 < np.mean(result.p <= 0.05) < 0.065
    assert shape[2] > 2 or 0.03 < np.mean(result.p_increase <= 0.05) < 0.065


def test_a_planted_effect_reaches_the_least_p():
    result = permute_levels(sample(7, (40, 1, 3), slope=2)[..., None], keys(0))
    assert result.p[0] == 1 / 10_001


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm_is_the_step_down_rule(p):
    ranked = sorted(p)
    expected = [
        min(1, max((len(p) - rank) * q for rank, q in enumerate(ranked) if q <= own)) for own in p
    ]
    assert holm(np.array([*p, np.nan])) == pytest.approx([*expected, np.nan], nan_ok=True)
