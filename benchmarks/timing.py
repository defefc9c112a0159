"""The rows of the tables, and timing two things side by side in CPU seconds of all threads."""

import gc
import statistics
import time
from dataclasses import dataclass

from swarmscope.stats.kernels import Kernel

# Rows that are timed in a process leave out its start, and so all interpreting of kernels.
Kernel.haste = 10**9


@dataclass(frozen=True)
class Ratio:
    """Seconds for one unit of work: ours and the baseline's, and the median of their ratios."""

    work: str
    unit: str
    ours: float
    baseline: float
    times: float
    target: float | None

    HEADER = ("Work", "swarmscope", "Baseline", "Times faster", "Target")

    @property
    def missed(self):
        return self.times < (self.target or 0)

    def cells(self):
        times = (f"{seconds * 1e6:,.0f} µs a {self.unit}" for seconds in (self.ours, self.baseline))
        return self.work, *times, f"{self.times:,.1f}", _limit(self.target, self.missed)


@dataclass(frozen=True)
class OverFloor:
    """CPU seconds of a whole command, and of the least that any program would have to do."""

    work: str
    ours: float
    floor_is: str
    floor: float
    times: float
    limit: float

    HEADER = ("Command", "swarmscope", "Floor", "Times the floor", "Limit")

    @property
    def missed(self):
        return self.times > self.limit

    def cells(self):
        floor = f"{self.floor:.2f} s {self.floor_is}"
        limit = _limit(self.limit, self.missed)
        return self.work, f"{self.ours:.1f} s", floor, f"{self.times:.1f}", limit


@dataclass(frozen=True)
class Growth:
    """What the same work costs at two sizes."""

    work: str
    unit: str
    small: float
    large: float
    limit: float | None

    HEADER = ("Work", "At that size", "At ten times", "Growth", "Limit")

    @property
    def missed(self):
        return self.limit is not None and self.large > self.limit * self.small

    def cells(self):
        costs = (f"{_rounded(cost)} {self.unit}" for cost in (self.small, self.large))
        return self.work, *costs, f"{self.large / self.small:.1f}", _limit(self.limit, self.missed)


@dataclass(frozen=True)
class Bound:
    """One figure, and the most that it may be."""

    work: str
    unit: str
    value: float
    limit: float

    HEADER = ("Work", "Measured", "Limit")

    @property
    def missed(self):
        return self.value > self.limit

    def cells(self):
        return self.work, f"{_rounded(self.value)} {self.unit}", _limit(self.limit, self.missed)


def _rounded(value):
    return f"{float(f'{value:.3g}'):,g}"


def _limit(limit, missed):
    return "" if limit is None else f"{limit:,g}" + " (missed)" * bool(missed)


def cpu_seconds(work):
    # Otherwise the collector would charge this work for going through all that was made before it.
    gc.collect()
    gc.freeze()
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(work, unit, ours, our_units, baseline, baseline_units, target=None, rounds=3):
    """Alternate the two, after one untimed call of ours that loads its compiled code."""
    ours()
    pairs = [
        (cpu_seconds(ours) / our_units, cpu_seconds(baseline) / baseline_units)
        for _ in range(rounds)
    ]
    medians = (statistics.median(side) for side in zip(*pairs, strict=True))
    return Ratio(work, unit, *medians, statistics.median(b / a for a, b in pairs), target)
