"""What each factor does to each metric, tested on matched replicates."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any, Literal

import numpy as np

from swarmscope.analysis.design import Design
from swarmscope.stats.arrays import Floats, Keys
from swarmscope.stats.intervals import mean_interval, spread_interval
from swarmscope.stats.permutation import holm, permute_levels


@dataclass(frozen=True)
class LevelTest:
    """A comparison of levels, over the replicates that have a value in every cell compared.

    For two levels the estimate is the second minus the first. For more, it is the largest mean
    minus the smallest. `identical` says that no replicate differed at all between levels.
    """

    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    f: float = math.nan
    p: float = math.nan
    p_increase: float = math.nan
    p_decrease: float = math.nan
    least_p: float = math.nan
    least_one_sided_p: float = math.nan
    replicates: int = 0
    identical: bool = False


@dataclass(frozen=True)
class Effect:
    metric: str
    factor: str
    kind: Literal["overall", "contrast", "interaction"]
    levels: list[Any]
    test: LevelTest
    p_adjusted: float = math.nan
    family_size: int = 0

    def to_dict(self) -> dict[str, Any]:
        names = {name: getattr(self, name) for name in ("metric", "factor", "kind", "levels")}
        test = {name: getattr(self.test, name) for name in ("estimate", "low", "high", "f", "p")}
        rest = {"p_adjusted": self.p_adjusted, "least_p": self.test.least_p}
        return names | test | rest | {"runs": self.test.replicates}


def compare_cells(design: Design, headline: list[str]) -> list[Effect]:
    """Every factor overall, then contrasts with its first level, then two-way interactions.

    Holm's correction is applied within each of these families: the overall tests of the headline
    metrics; the overall tests of the other metrics; and one metric's contrasts of one factor, or
    interactions of one pair of factors. A comparison in which nothing differed is in no family.
    """
    effects = []

    def add(factor: str, kind: Any, levels: list[list[Any]], tables: list[Floats]) -> None:
        tests = compare_levels(np.concatenate(tables, axis=-1), design.key)
        for (compared, metric), test in zip(product(levels, design.metrics), tests, strict=True):
            effects.append(Effect(metric, factor, kind, compared, test))

    # A fork is asked only what its change did, and where.
    asked = ["fork"] if "fork" in design.factors else design.varied
    for factor in asked:
        add(factor, "overall", [design.factors[factor]], [design.by([factor])])
    for factor in asked:
        (first, *others), values = design.factors[factor], design.by([factor])
        if len(others) > 1:
            tables = [values[:, :, [0, at]] for at in range(1, len(others) + 1)]
            add(factor, "contrast", [[first, other] for other in others], tables)
    for one, other in (pair for pair in combinations(design.varied, 2) if pair[0] in asked):
        a, b, values = design.factors[one], design.factors[other], design.by([one, other])
        corners = list(product(range(1, len(a)), range(1, len(b))))
        gaps = (values - values[:, :, :1]).mean(axis=1, keepdims=True)
        tables = [gaps[:, :, i][:, :, [0, j]] for i, j in corners]
        levels = [[[a[0], a[i]], [b[0], b[j]]] for i, j in corners]
        add(f"{one} × {other}", "interaction", levels, tables)
    return _adjusted(effects, headline)


def compare_levels(values: Floats, key: Keys) -> list[LevelTest]:
    """A test for each outcome of `values[replicate, stratum, level, outcome]`."""
    complete = np.asarray(~np.isnan(values).any(axis=(1, 2)))
    tests: dict[int, LevelTest] = {}
    alike: dict[bytes, list[int]] = defaultdict(list)
    for outcome, rows in enumerate(complete.T):
        own = values[rows, ..., outcome]
        means = own.mean(axis=1)
        if not len(own):
            tests[outcome] = LevelTest()
            continue
        two = means.shape[1] == 2
        interval = mean_interval(means[:, 1] - means[:, 0]) if two else spread_interval(means)
        identical = np.ptp(own, axis=2).max() <= 1e-12 * abs(own).max()
        tests[outcome] = LevelTest(*interval, replicates=len(own), identical=bool(identical))
        if identical:
            tests[outcome] = replace(tests[outcome], p=1.0, p_increase=1.0, p_decrease=1.0)
        elif len(own) > 1:
            alike[rows.tobytes()].append(outcome)
    for outcomes in alike.values():
        permuted = permute_levels(values[complete[:, outcomes[0]]][..., outcomes], key)
        for at, outcome in enumerate(outcomes):
            fields = permuted._asdict().items()
            found: dict[str, Any] = {k: float(v[at]) if np.ndim(v) else v for k, v in fields}
            tests[outcome] = replace(tests[outcome], **found)
    return list(tests.values())


def _adjusted(effects: list[Effect], headline: list[str]) -> list[Effect]:
    families: dict[object, list[int]] = defaultdict(list)
    for index, effect in enumerate(effects):
        if effect.test.identical:
            effects[index] = replace(effect, p_adjusted=1.0)
        elif not math.isnan(effect.test.p):
            if effect.kind == "overall":
                families[effect.metric in headline].append(index)
            else:
                families[effect.metric, effect.factor].append(index)
    for family in families.values():
        adjusted = holm(np.array([effects[index].test.p for index in family]))
        for index, p in zip(family, adjusted, strict=True):
            effects[index] = replace(effects[index], p_adjusted=float(p), family_size=len(family))
    return effects
