"""What each kind of integration gains over none, condition by condition."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from swarmscope.analysis.design import Design
from swarmscope.stats.arrays import known_mean
from swarmscope.stats.intervals import Interval, mean_interval


class Gain(NamedTuple):
    """The difference in success on matched runs, averaged over the factors that `where` omits."""

    arm: str
    where: dict[str, Any]
    baseline: float
    gain: Interval
    runs: int


def gains(design: Design) -> list[Gain]:
    """By topology and task where those vary, or else by the first other factors."""
    arms = design.factors.get("integration", [])
    if "none" not in arms or "success" not in design.metrics:
        return []
    others = [factor for factor in design.varied if factor != "integration"]
    axes = sorted(others, key=lambda factor: factor not in ("topology", "task"))[:2]
    found = []
    for arm, *levels in product(arms, *(design.factors[axis] for axis in axes)):
        where = dict(zip(axes, levels, strict=True))
        success = design.by(["integration"], where)[..., design.metrics.index("success")]
        pairs = success[..., [arms.index("none"), arms.index(arm)]].mean(axis=1)
        pairs = pairs[~np.isnan(pairs).any(axis=1)]
        if arm != "none" and len(pairs):
            gain = mean_interval(pairs[:, 1] - pairs[:, 0])
            found.append(Gain(arm, where, float(pairs[:, 0].mean()), gain, len(pairs)))
    return found


def unequal_merges(design: Design) -> list[str]:
    """A control gets DTI's mean over the pilots, which few runs may be far from."""
    arms = design.factors.get("integration", [])
    controls = [at for at, arm in enumerate(arms) if arm in ("interval", "random")]
    if "dti" not in arms or not controls or "integrations" not in design.metrics:
        return []
    merges = known_mean(design.by(["integration"])[..., design.metrics.index("integrations")].T)
    own = merges[arms.index("dti")]
    apart = int((abs(merges[controls] - own) > np.maximum(0.25 * own, 0.5)).any(axis=0).sum())
    if not apart:
        return []
    return [
        f"In {apart} of {len(own)} conditions, a control's mean number of merges is over 25% from "
        "DTI's. Raise calibration_runs and --runs before comparing single conditions."
    ]
