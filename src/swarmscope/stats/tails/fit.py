"""All four models on one tail, their comparisons, and the verdict."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import erfc

from swarmscope.stats.arrays import Floats, Ints
from swarmscope.stats.intervals import Interval
from swarmscope.stats.tails import power_law, resampling
from swarmscope.stats.tails.lognormal import LogNormal, fit_lognormal
from swarmscope.stats.tails.mixture import Rival, strongest_rival
from swarmscope.stats.tails.power_law import Histogram
from swarmscope.stats.tails.truncated import Truncated, fit_truncated

PURE = "power_law"
TRUNCATED = "truncated_power_law"
LOGNORMAL = "lognormal"
EXPONENTIAL = "exponential"
LEAST_POINTS, LEAST_VALUES, LEVEL = 50, 10, 0.05


@dataclass(frozen=True)
class Sample:
    """Counts of values, zeros included. With `run`, a value has an entry for each run that has
    it."""

    value: Floats
    count: Floats
    run: Ints | None = None

    def histogram(self, xmin: float = 1) -> Histogram:
        kept = self.value >= xmin
        values, index = np.unique(self.value[kept], return_inverse=True)
        return values, np.bincount(index, self.count[kept], len(values)).astype(np.float64)


@dataclass(frozen=True)
class ModelComparison:
    """`log_ratio` is above zero where `first` fits better."""

    first: str
    second: str
    log_ratio: float
    p: float
    test: str


@dataclass(frozen=True)
class TailFit:
    """`runs` is the number of runs that the interval resampled, or 0 if it resampled values.

    `deciding` compares the power law with the exponential, and is None for a tail too small to
    judge. Passing the fit test would not make a tail heavy: most geometric samples pass it.
    Where the power law wins, it must also beat its `rival`, a mixture of geometrics, by AIC.
    """

    sample: Sample = field(repr=False)
    xmin: int
    n_tail: int
    alpha: float
    ks: float
    low: float
    high: float
    runs: int
    gof_p: float
    gof_draws: int
    truncated: Truncated
    lognormal: LogNormal
    rate: float
    loglik: dict[str, float]
    comparisons: list[ModelComparison]
    heavy_tail: bool | None
    deciding: ModelComparison | None
    rival: Rival | None
    best: str | None
    scanned: bool

    @cached_property
    def truncated_intervals(self) -> tuple[Interval, Interval]:
        """The truncated law's α and λ. They have bounds only where runs are known."""
        value, count, run = self.sample.value, self.sample.count, self.sample.run
        run = np.zeros(len(value), np.int64) if run is None else run
        fixed = 0.0 if self.scanned else float(self.xmin)
        return resampling.truncated_intervals(value, count, run, fixed, self.truncated)

    def survival(self, values: Floats) -> dict[str, Floats]:
        """Each model's P(X ≥ x), within the tail."""
        xmin = float(self.xmin)
        return {
            PURE: power_law.survival(values, xmin, self.alpha),
            TRUNCATED: self.truncated.survival(values, xmin),
            LOGNORMAL: self.lognormal.survival(values, xmin),
            EXPONENTIAL: np.exp(-self.rate * (values - xmin)),
        }


def fit_tail(
    sample: Sample,
    xmin: int | None = None,
    bootstrap: int = 0,
    gof: int = 0,
    seed: int = 0,
    repeat: resampling.Repeat = range,
) -> TailFit | None:
    """None where the tail would hold fewer than two distinct values."""
    whole, fixed = sample.histogram(), float(xmin or 0)
    start, alpha, ks = power_law.scan(*whole, fixed)
    if math.isnan(start):
        return None
    values, counts = sample.histogram(start)
    truncated = fit_truncated(values, counts, start, alpha)
    lognormal = fit_lognormal(values, counts, start)
    rate, exponential = _exponential(values, counts, start)
    masses = {
        TRUNCATED: truncated.log_mass(values, start),
        PURE: power_law.log_mass(values, start, alpha),
        LOGNORMAL: lognormal.log_mass(values, start),
        EXPONENTIAL: exponential,
    }
    streams, size = np.random.default_rng(seed).spawn(4), int(counts.sum())
    sampler = power_law.Sampler(start, alpha, size)
    nested: dict[str, Callable[[], Histogram]] = {
        PURE: lambda: sampler.draw(size, streams[0]),
        EXPONENTIAL: lambda: resampling.geometric(start, rate, size, streams[1]),
    }
    comparisons = []
    for first, second in combinations(masses, 2):
        gap = masses[first] - masses[second]
        ratio = float(counts @ gap)
        if math.isnan(ratio):
            continue
        if first == TRUNCATED and second in nested:
            null = [_gain(nested[second](), start, second) for _ in repeat(bootstrap)]
            reached = sum(not gain < ratio - 1e-9 for gain in null)
            p = (reached + 1) / (bootstrap + 1) if null else math.nan
            comparisons.append(ModelComparison(first, second, ratio, p, "parametric bootstrap"))
        else:
            comparisons.append(ModelComparison(first, second, ratio, _vuong(gap, counts), "Vuong"))
    low, high, runs = resampling.alpha_interval(
        sample.value, sample.count, sample.run, fixed, bootstrap, streams[2], repeat
    )
    enough = size >= LEAST_POINTS and len(values) >= LEAST_VALUES
    (test,) = (c for c in comparisons if (c.first, c.second) == (PURE, EXPONENTIAL))
    best = _best(comparisons, not lognormal.bend, bootstrap) if enough and truncated.found else None
    loglik = {name: float(counts @ mass) for name, mass in masses.items()}
    heavy = test.log_ratio > 0 if enough and test.p < LEVEL else None
    rival = strongest_rival(whole, start, loglik[PURE], not fixed) if heavy else None
    if rival and rival.lead > 0:
        heavy, best = None, None if best == PURE else best
    return TailFit(
        sample=sample,
        xmin=int(start),
        n_tail=size,
        alpha=alpha,
        ks=ks,
        low=low,
        high=high,
        runs=runs,
        gof_p=resampling.fit_test(whole, fixed, gof, streams[3], repeat),
        gof_draws=gof,
        truncated=truncated,
        lognormal=lognormal,
        rate=rate,
        loglik=loglik,
        comparisons=comparisons,
        heavy_tail=heavy,
        deciding=test if enough else None,
        rival=rival,
        best=best,
        scanned=not fixed,
    )


def _exponential(values: Floats, counts: Floats, xmin: float) -> tuple[float, Floats]:
    rate = math.log1p(counts.sum() / (counts @ (values - xmin)))
    return rate, math.log(-math.expm1(-rate)) - rate * (values - xmin)


def _gain(histogram: Histogram, xmin: float, simpler: str) -> float:
    """The truncated law's log-likelihood over that of a law nested in it."""
    values, counts = histogram
    if math.isnan(alpha := power_law.scan(values, counts, xmin)[1]):
        return 0.0
    if simpler == PURE:
        mass = power_law.log_mass(values, xmin, alpha)
    else:
        mass = _exponential(values, counts, xmin)[1]
    truncated = fit_truncated(values, counts, xmin, alpha)
    return float(counts @ (truncated.log_mass(values, xmin) - mass))


def _vuong(gap: Floats, counts: Floats) -> float:
    """Two-sided, from each value's difference in log mass."""
    total = counts @ gap
    spread = math.sqrt(counts @ (gap - total / counts.sum()) ** 2)
    return float(erfc(abs(total) / spread / math.sqrt(2))) if spread > 1e-9 else 1.0


def _best(tests: list[ModelComparison], lognormal_at_boundary: bool, bootstrap: int) -> str | None:
    """The one model that nothing beats. A nested model stands unless the wider one rejects it, and
    a log-normal at its boundary is only a power law again."""
    left = {PURE, TRUNCATED, EXPONENTIAL} | (set() if lognormal_at_boundary else {LOGNORMAL})
    for test in tests:
        if lognormal_at_boundary and LOGNORMAL in (test.first, test.second):
            continue
        if test.p <= LEVEL:
            left.discard(test.second if test.log_ratio > 0 else test.first)
        elif test.test != "Vuong" and (bootstrap + 1) * LEVEL >= 1:
            left.discard(TRUNCATED)
    return left.pop() if len(left) == 1 else None
