"""Student's t intervals, which keep their coverage at the few runs that studies have."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy  # Loads scipy.special on first use, which workers that only play never reach.

from swarmscope.stats.arrays import Floats


class Interval(NamedTuple):
    """An estimate and its bounds. A value is NaN if the sample is too small to give it."""

    estimate: float
    low: float
    high: float


UNKNOWN = Interval(math.nan, math.nan, math.nan)


def t_interval(estimate: float, error: float, freedom: float, miss: float = 0.05) -> Interval:
    half = float(scipy.special.stdtrit(freedom, 1 - miss / 2)) * error
    return Interval(estimate, estimate - half, estimate + half)


def mean_interval(values: Floats, miss: float = 0.05) -> Interval:
    """The mean of independent values, with bounds that miss it with probability `miss`.

    Exact for normal values, and too narrow for a few values of a very skewed quantity.
    """
    count = len(values)
    if count < 2:
        return Interval(float(values[0]), math.nan, math.nan) if count else UNKNOWN
    return t_interval(float(values.mean()), sample_sd(values) / math.sqrt(count), count - 1, miss)


def t_test(values: Floats) -> float:
    """The one-sided p for a mean above zero. NaN for fewer than two values."""
    if len(values) < 2:
        return math.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        t = values.mean() / sample_sd(values) * math.sqrt(len(values))
    return float(scipy.special.stdtr(len(values) - 1, -t))


def sample_sd(values: Floats) -> float:
    """The standard deviation with n − 1, and exactly zero for equal values."""
    return float((values - values[0]).std(ddof=1)) if len(values) > 1 else math.nan


def pairwise_intervals(table: Floats) -> dict[tuple[int, int], Interval]:
    """Paired intervals for column j − column i, for all i < j. Bonferroni makes them joint 95%."""
    pairs = list(combinations(range(table.shape[1]), 2))
    return {(i, j): mean_interval(table[:, j] - table[:, i], 0.05 / len(pairs)) for i, j in pairs}


def spread_interval(table: Floats) -> Interval:
    """The largest column mean minus the smallest.

    The bounds come from the simultaneous intervals of all pairs, so they allow for the extremes
    having been picked after the fact. They are conservative, and the estimate is biased upwards.
    """
    estimate, low, high = np.array(list(pairwise_intervals(table).values())).T
    least = np.maximum(np.maximum(low, -high), 0)
    return Interval(*(float(x.max()) for x in (abs(estimate), least, np.maximum(-low, high))))
