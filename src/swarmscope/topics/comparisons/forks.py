"""What a fork's change did in each of the original's cells."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from swarmscope.analysis.design import Design
from swarmscope.stats.intervals import Interval, mean_interval


class Difference(NamedTuple):
    """Changed minus unchanged, paired by run."""

    factors: dict[str, Any]
    metric: str
    unchanged: float
    changed: float
    difference: Interval
    runs: int


def differences(design: Design) -> list[Difference]:
    if "fork" not in design.factors:
        return []
    others = {name: levels for name, levels in design.factors.items() if name != "fork"}
    found = []
    for cell, levels in enumerate(product(*others.values())):
        for at, metric in enumerate(design.metrics):
            pairs = design.by(["fork"])[:, cell, :, at]
            if len(pairs := pairs[~np.isnan(pairs).any(axis=1)]):
                factors = dict(zip(others, levels, strict=True))
                unchanged, changed = pairs.mean(axis=0).tolist()
                gap = mean_interval(pairs[:, 1] - pairs[:, 0])
                found.append(Difference(factors, metric, unchanged, changed, gap, len(pairs)))
    return found
