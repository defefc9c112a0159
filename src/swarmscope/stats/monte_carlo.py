"""The p-value of a statistic against draws from its null."""

import numpy as np

from swarmscope.stats.arrays import Floats


def monte_carlo_p(draws: Floats, observed: float) -> float:
    """(k + 1) / (B + 1), where k of the B draws reach the observed value."""
    return (np.count_nonzero(draws >= observed - 1e-12) + 1) / (len(draws) + 1)
