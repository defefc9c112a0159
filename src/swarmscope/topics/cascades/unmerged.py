"""Whether large cascades leave more of their branches unmerged than chance would."""

import math
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import ndtr

from swarmscope.analysis.null_test import NullTest
from swarmscope.stats.arrays import Bools, Floats, Ints
from swarmscope.stats.intervals import Extent, t_interval
from swarmscope.stats.kernels import compiled
from swarmscope.stats.ranks import monte_carlo_p
from swarmscope.topics.cascades import summary
from swarmscope.topics.cascades.samples import CascadeSamples


def unmerged_test(samples: CascadeSamples, draws: int) -> tuple[NullTest, int]:
    """The mean share of branches left unmerged in large cascades, and how many those are.

    Cascades are owned ones with two or more branches, and the large are their top tenth by size.
    The null shuffles which cascades of a run are the large ones. A whole cascade is one draw, since
    one merge can close all its branches. Runs with a single cascade are shuffled with the others
    of their condition.

    Branches made late have had no time to be merged, and their share depends on a cascade's size
    even where agents ignore size. So p is the larger of two: the large cascades must also merge
    fewer claims for each of their events.
    """
    table = _compared(samples)
    if table.is_empty():
        return NullTest(), 0
    large, stratum = table["large"].to_numpy(writable=True), table["stratum"].to_numpy()
    value, null, runs = (
        table.filter("large")
        .select(pl.col("share", "expected").mean(), pl.col("run").n_unique())
        .row(0)
    )
    if not draws:
        return NullTest(value, runs), int(large.sum())
    excess = (table["share"] - table["expected"]).to_numpy(writable=True)
    heads, merges = (
        _p_values(x, large, stratum, draws) for x in (excess, -table["rate"].to_numpy())
    )
    p, fine_p = np.maximum(heads, merges).tolist()
    # The excess is the gap between large and small, times the small ones' share of the weight.
    scale = 1 - table.filter("large")["large_share"].to_numpy().mean()
    error = scale * _error(excess, large)
    interval = t_interval(value - null, error, max(1, min(large.sum(), (~large).sum()) - 1))
    test = NullTest(value, runs, draws, null, interval, p, fine_p=fine_p)
    if samples.matched:
        own = table.with_columns(excess=excess).filter("large").group_by("replicate")
        for column in (-pl.col("rate"), pl.col("excess")):
            means = own.agg(mean=column.mean()).sort("replicate")["mean"].to_numpy()
            test = summary.by_replicate(test, means)
    return replace(test, excess=Extent(-null, 1 - null).clip(test.excess)), int(large.sum())


def _compared(samples: CascadeSamples) -> pl.DataFrame:
    """The cascades that can be shuffled, in order of `stratum`. `expected` is the stratum's mean
    `share` unmerged, and `rate` is the claims merged for each event, less the stratum's mean."""
    runs = samples.runs.select("run", "replicate", *samples.design)
    table = samples.cascades.filter(pl.col("branches") > 1).join(runs, on="run").sort("run", "root")
    size, rate = pl.col("tce_owned"), pl.col("merged_in") / pl.col("tce_owned")
    # Ties at the cut are large together, unless that would leave no cascade small.
    large = (size >= size.quantile(0.9, "higher")) & (size > size.min())
    shared = pl.when(pl.len().over("run") > 1).then("run")
    table = table.with_columns(
        large=large,
        share=pl.col("unmerged") / pl.col("branches"),
        stratum=pl.struct(shared, *samples.design).rank("dense"),
    ).with_columns(
        large_share=pl.col("large").mean().over("stratum"),
        expected=pl.col("share").mean().over("stratum"),
        rate=rate - rate.mean().over("stratum"),
    )
    mixed = pl.col("large_share").is_between(0, 1, "none")
    return table.filter(mixed).sort("stratum", maintain_order=True)


def _p_values(values: Floats, large: Bools, stratum: Ints, draws: int) -> tuple[float, float]:
    """The permutation p that the large have higher values, and its `fine_p`."""
    rng = np.random.default_rng(0)
    orders = (np.argsort(stratum + rng.random(len(values))) for _ in range(draws))
    observed, null = _welch(values, large), np.array([_welch(values[x], large) for x in orders])
    p = monte_carlo_p(null, observed)
    if observed <= null.max() + 1e-12 or not null.std():
        return p, p
    return p, min(p, float(ndtr((null.mean() - observed) / null.std())))


@compiled
def _welch(values: Floats, large: Bools) -> float:
    """Welch's t, since the values of small cascades vary more. Rounding keeps ties as ties."""
    gap = round(values[large].mean() - values[~large].mean(), 12)
    return float(round(gap / max(_error(values, large), 1e-6), 6))


@compiled
def _error(values: Floats, large: Bools) -> float:
    """The standard error of the difference of means. A lone value takes the variance of all."""
    variance = 0.0
    for own in (values[large], values[~large]):
        variance += own.var() / (len(own) - 1) if len(own) > 1 else values.var()
    return math.sqrt(variance)
