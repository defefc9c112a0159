import numpy as np
from scipy import stats

from swarmscope.stats.random import keys, next_uniform, uniform


def test_a_draw_depends_on_its_address_alone():
    together = keys(1, "purpose", np.arange(50))
    assert together[17] == keys(1, "purpose", 17)[0]
    others = [keys(2, "purpose", 17), keys(1, "other", 17), keys(17, "purpose", 1)]
    assert len({*together.tolist(), *np.concatenate(others).tolist()}) == 53


def test_neighbouring_addresses_are_uniform_and_independent():
    grid = uniform(keys(np.arange(200)[:, None], np.arange(200)))
    assert stats.kstest(grid.ravel(), "uniform").pvalue > 0.001
    for one, other in ((grid[1:], grid[:-1]), (grid[:, 1:], grid[:, :-1])):
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.02


def test_a_stream_is_splitmix64():
    # The first output for seed 0 in the reference implementation.
    assert next_uniform(np.zeros(1, np.uint64)) == (0xE220A8397B1DCDAF >> 11) / 2**53
