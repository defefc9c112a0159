"""Timing two things side by side, in CPU seconds of all threads."""

import statistics
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    """Seconds for one unit of work: ours and the baseline's, and the median of their ratios."""

    work: str
    unit: str
    ours: float
    baseline: float
    times: float
    target: float | None


@dataclass(frozen=True)
class Growth:
    """What the same work costs at two sizes."""

    work: str
    unit: str
    small: float
    large: float
    limit: float


def cpu_seconds(work):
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
