"""Fitting each observable's tail, and how its largest value grows with the number of agents."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtr

from swarmscope.io.progress import resamples
from swarmscope.stats.intervals import Interval, t_interval
from swarmscope.stats.tails.fit import Sample, TailFit, fit_tail
from swarmscope.topics.cascades.samples import CascadeSamples

_DOMINANT, _FOLDS = 0.9, 30


@dataclass(frozen=True)
class Observable:
    """`obstacle` says why there is no fit, or why the fit must not be believed."""

    name: str
    n: int
    sum: int
    max: int
    fit: TailFit | None
    obstacle: str = ""
    artefact: bool = False


class Growth(NamedTuple):
    """γ, with its standard error and that error's degrees of freedom."""

    gamma: float = math.nan
    error: float = math.nan
    freedom: float = math.nan

    @property
    def interval(self) -> Interval:
        return t_interval(*self)

    @property
    def p(self) -> float:
        """One-sided, for a γ above zero."""
        return float(stdtr(self.freedom, -self.gamma / self.error))


def observe(samples: CascadeSamples, name: str, xmin: int | None, draws: int) -> Observable:
    own = samples.histograms.filter(observable=name)
    value, count, run = (
        samples.with_replicates(own).select("value", "count", "replicate").to_numpy().T
    )
    totals = name, int(count.sum()), int(value @ count), int(value.max(initial=0))
    fit = fit_tail(Sample(1.0 * value, 1.0 * count, run), xmin, draws, draws, 0, resamples)
    if fit is None:
        positive = np.unique(value[value >= (xmin or 1)])
        why = "no value is large enough to be in a tail"
        if len(positive):
            why = f"its only size{f' from {xmin} up' if xmin else ''} is {positive[0]}"
        return Observable(*totals, None, why if len(value) else "it never occurs")
    dominated, conditions = _dominated(own, samples)
    if conditions < 2 or 2 * dominated <= conditions:
        return Observable(*totals, fit)
    why = (
        f"one value makes up at least 90% of the samples in {dominated} of {conditions} "
        "conditions, so any tail is an artefact of pooling them"
    )
    return Observable(*totals, replace(fit, heavy_tail=None, best=None), why, True)


def _dominated(own: pl.DataFrame, samples: CascadeSamples) -> tuple[int, int]:
    if not (design := samples.design):
        return 0, 1
    counts = own.join(samples.runs.select("run", *design), on="run").group_by(*design, "value")
    share = pl.col("count").max() / pl.col("count").sum()
    shares = counts.agg(pl.col("count").sum()).group_by(design).agg(share)["count"]
    return int((shares >= _DOMINANT).sum()), len(shares)


def maxima(samples: CascadeSamples, name: str) -> pl.DataFrame:
    """By number of agents: the mean of each run's largest sample, over the runs that have one."""
    largest = samples.histograms.filter(observable=name).group_by("run").agg(pl.col("value").max())
    value = pl.col("value")
    by_size = (
        largest.join(samples.runs.select("run", "agents"), on="run").sort("run").group_by("agents")
    )
    table = by_size.agg(mean=value.mean(), sd=value.std(), runs=pl.len())
    return table.filter(pl.col("mean") > 0, pl.col("agents") > 0).sort("agents")


def growth_of(samples: CascadeSamples, name: str) -> Growth:
    """Where sizes share replicates, the interval is a jackknife over those."""
    whole = growth(maxima(samples, name))
    if not samples.matched or math.isnan(whole.gamma):
        return whole
    fold = pl.col("replicate").rank("dense") % _FOLDS
    folds = samples.runs.select(fold.unique().sort()).to_series()
    rest = (replace(samples, runs=samples.runs.filter(fold != out)) for out in folds)
    slopes = np.array([growth(maxima(some, name)).gamma for some in rest])
    error = float(slopes.std()) * math.sqrt(len(folds) - 1)
    return Growth(whole.gamma, error or math.nan, len(folds) - 1)


def growth(table: pl.DataFrame) -> Growth:
    """γ: the least-squares slope of log mean maximum on log N, from a table of `maxima`.

    The interval carries each mean's error over its runs, by the delta method with Satterthwaite's
    degrees of freedom. It does not allow for a curve that is no straight line.
    """
    if len(table) < 2:
        return Growth()
    agents, mean, sd, runs = table.to_numpy().astype(np.float64).T
    centred = np.log(agents) - np.log(agents).mean()
    weight = centred / (centred @ centred)
    variance, slope = (weight * sd / mean) ** 2 / runs, float(weight @ np.log(mean))
    if not variance.sum() > 0:
        return Growth(slope)
    return Growth(
        slope, math.sqrt(variance.sum()), variance.sum() ** 2 / (variance**2 / (runs - 1)).sum()
    )
