"""Bootstrap intervals and the goodness-of-fit test. Each draw refits x_min unless it is fixed."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator

from swarmscope.stats.arrays import Floats, Ints
from swarmscope.stats.intervals import UNKNOWN, Interval, t_interval
from swarmscope.stats.tails.power_law import Histogram, Sampler, scan
from swarmscope.stats.tails.truncated import Truncated, fit_truncated

Repeat = Callable[[int], Iterable[int]]
"""Like `range`. A caller may give one that shows progress."""
_FOLDS = 10


def alpha_interval(
    value: Floats,
    count: Floats,
    run: Ints | None,
    fixed: float,
    draws: int,
    rng: Generator,
    repeat: Repeat = range,
) -> tuple[float, float, int]:
    """A 95% percentile interval, and the number of runs resampled (0, if single values were).

    For runs it is widened to the t interval on the bootstrap's standard error, since percentiles
    alone are too narrow for a few runs.
    """
    values, index = np.unique(value, return_inverse=True)
    _, member = np.unique(np.zeros(1) if run is None else run, return_inverse=True)
    runs, alphas, size = int(member.max()) + 1, [], count.sum()
    for _ in repeat(draws):
        if runs > 1:
            weights = count * np.bincount(rng.integers(runs, size=runs), minlength=runs)[member]
        else:
            weights = 1.0 * rng.multinomial(int(size), count / size)
        counts = np.bincount(index, weights)
        kept = (counts > 0) & (values > 0)
        alphas.append(scan(values[kept], counts[kept].astype(np.float64), fixed)[1])
    fitted = np.array(alphas)[~np.isnan(alphas)]
    if len(fitted) < max(2, draws / 2) or fitted.min() == fitted.max():
        return math.nan, math.nan, runs if runs > 1 else 0
    low, high = np.nanquantile(alphas, [0.025, 0.975])
    if runs == 1:
        return float(low), float(high), 0
    kept = values > 0
    alpha = scan(values[kept], np.bincount(index, count)[kept].astype(np.float64), fixed)[1]
    wide = t_interval(alpha, float(np.nanstd(alphas)) * math.sqrt(runs / (runs - 1)), runs - 1)
    # Going down on the scale of ln(α − 1) keeps the bound above 1.
    least = 1 + (alpha - 1) * math.exp((wide.low - alpha) / (alpha - 1))
    return min(float(low), max(least, math.nextafter(1, 2))), max(float(high), wide.high), runs


def truncated_intervals(
    value: Floats, count: Floats, run: Ints, fixed: float, whole: Truncated
) -> tuple[Interval, Interval]:
    """The truncated law's α and λ, with 95% jackknife intervals over up to ten groups of runs.

    There are none for a single run, or where leaving out a group leaves under three sizes to fit.
    """
    kept = value >= max(1, fixed)
    values, index = np.unique(value[kept], return_inverse=True)
    runs, member = np.unique(run[kept], return_inverse=True)
    # Runs are often in the order of their conditions, and groups dealt in turn would be too alike.
    fold = np.random.default_rng(0).permutation(len(runs))[member] % _FOLDS
    folds, refitted = int(fold.max()) + 1, []
    for out in range(folds):
        counts = np.bincount(index, count[kept] * (fold != out)).astype(np.float64)
        xmin, alpha, _ = scan(values[counts > 0], counts[counts > 0], fixed)
        if (tail := (counts > 0) & (values >= xmin)).sum() < 3:
            return UNKNOWN._replace(estimate=whole.alpha), UNKNOWN._replace(estimate=whole.rate)
        refitted.append(fit_truncated(values[tail], counts[tail], xmin, alpha)[:2])
    errors = np.std(refitted, axis=0) * math.sqrt(folds - 1)
    # The scan favours tails that look like a pure power law. A wider interval makes up for that.
    miss = 0.05 if fixed else 0.025
    of_alpha, of_rate = (
        t_interval(whole[at], errors[at] or math.nan, folds - 1, miss) for at in (0, 1)
    )
    return of_alpha, of_rate


def fit_test(
    histogram: Histogram, fixed: float, draws: int, rng: Generator, repeat: Repeat = range
) -> float:
    """The goodness-of-fit p: the share of synthetic samples that fit no better than the data.

    Each resamples the data below x_min, and draws a tail from the fit. It assumes independence.
    """
    if not draws:
        return math.nan
    (values, counts), (xmin, alpha, distance) = histogram, scan(*histogram, fixed)
    body, size = values < xmin, counts.sum()
    shares = np.append(counts[body], counts[~body].sum()) / size
    sampler, worse = Sampler(xmin, alpha, counts[~body].sum()), 0
    for _ in repeat(draws):
        drawn = rng.multinomial(int(size), shares)
        tail, times = sampler.draw(drawn[-1], rng)
        seen = drawn[:-1] > 0
        synthetic = np.concatenate([values[body][seen], tail])
        weights = np.concatenate([1.0 * drawn[:-1][seen], times])
        worse += not scan(synthetic, weights, fixed)[2] < distance
    return (worse + 1) / (draws + 1)


def geometric(xmin: float, rate: float, size: int, rng: Generator) -> Histogram:
    if 40 / rate < size:
        beyond = np.arange(int(40 / rate) + 2)
        counts = rng.multinomial(size, -math.expm1(-rate) * np.exp(-rate * beyond) * (1 - 1e-12))
    else:
        beyond, counts = np.unique(np.floor(rng.exponential(1 / rate, size)), return_counts=True)
    return xmin + beyond[counts > 0], 1.0 * counts[counts > 0]
