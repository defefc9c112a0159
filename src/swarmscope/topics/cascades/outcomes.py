"""Expansion against integration, and success against intensity."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from swarmscope.analysis.null_test import NullTest, null_test
from swarmscope.log.schema import CASCADE
from swarmscope.stats.intervals import UNKNOWN, Interval, mean_interval, t_interval, t_test
from swarmscope.topics.cascades.samples import Evidence

BANDS = {"lower half": 0.5, "50–90%": 0.9, "90–99%": 0.99, "top 1%": 1.0}
EXPANSION = pl.col("delegation") + pl.col("contradict")
MERGE_RATIO = pl.when(EXPANSION > 0).then(pl.col("merge") / EXPANSION).alias("merge_ratio")


def _ranked(evidence: Evidence) -> pl.DataFrame:
    """Cascades that hold an event. Equal sizes share a quantile, so a band can be empty."""
    quantile = (pl.col("tce").rank("average") - 0.5) / pl.len()
    return evidence.cascades.filter(pl.col("tce") > 0).with_columns(quantile=quantile)


def composition(evidence: Evidence) -> pl.DataFrame:
    """By TCE quantile: the share of each kind of event. One reached from two roots counts twice."""
    ranked = _ranked(evidence)
    ranked = ranked.with_columns(band=np.searchsorted(list(BANDS.values()), ranked["quantile"]))
    totals = (
        ranked.group_by("band").agg(pl.col("tce", *CASCADE).sum(), cascades=pl.len()).sort("band")
    )
    band = pl.col("band").replace_strict(dict(enumerate(BANDS)), return_dtype=pl.String)
    return totals.select(band, "cascades", pl.col(CASCADE) / pl.col("tce"), MERGE_RATIO)


def integration_gap(evidence: Evidence) -> tuple[float, float, Interval, float]:
    """Merges as a share of merges, delegations and contradictions: in the largest tenth of
    cascades, in the rest, the difference with a jackknife-by-replicate interval, and its one-sided
    p for a fall."""
    from scipy.special import stdtr

    large, merges = pl.col("quantile") > 0.9, pl.col("merge")
    sums = [
        x.filter(side).sum().alias(f"{at}{n}")
        for at, side in enumerate((large, ~large))
        for n, x in enumerate((merges, merges + EXPANSION))
    ]
    by_run = (
        evidence.with_replicates(_ranked(evidence))
        .group_by("replicate")
        .agg(sums)
        .sort("replicate")
        .drop("replicate")
        .to_numpy()
        .astype(np.float64)
    )
    total, runs = by_run.sum(axis=0), len(by_run)
    if runs < 2 or not (total[1] and total[3]):
        return math.nan, math.nan, UNKNOWN, math.nan
    top, rest, others = total[0] / total[1], total[2] / total[3], (total - by_run).T
    with np.errstate(invalid="ignore", divide="ignore"):
        error = np.std(others[0] / others[1] - others[2] / others[3]) * math.sqrt(runs - 1)
        p = float(stdtr(runs - 1, (top - rest) / error))
    return top, rest, t_interval(float(top - rest), float(error), runs - 1), p


def scored(evidence: Evidence) -> pl.DataFrame:
    """The runs that have a score, with their intensity: events for each agent."""
    return evidence.runs.drop_nulls("success").with_columns(
        intensity=pl.col("events") / pl.col("agents").clip(1)
    )


def success_by_intensity(evidence: Evidence) -> pl.DataFrame:
    """In up to five groups of equal size, with Wilson's 95% interval."""
    fifth = ((pl.col("intensity").rank("average") - 0.5) / pl.len() * 5).floor()
    table = (
        scored(evidence)
        .group_by(fifth.alias("fifth"))
        .agg(pl.col("intensity", "success").mean(), runs=pl.len())
    )
    share, weight = pl.col("success"), 1.96**2 / pl.col("runs")
    half = (weight * share * (1 - share) + weight**2 / 4).sqrt()
    low, high = ((share + weight / 2 + sign * half) / (1 + weight) for sign in (-1, 1))
    return table.sort("fifth").drop("fifth").with_columns(low=low, high=high)


def elite_mix(evidence: Evidence) -> pl.DataFrame:
    """The share of each kind among the elite's events, in runs that succeeded and that failed."""
    outcome = (
        pl.when(pl.col("success") >= 0.5).then(pl.lit("succeeded")).otherwise(pl.lit("failed"))
    )
    sums = (
        scored(evidence)
        .group_by(outcome.alias("outcome"))
        .agg(*(pl.col(f"elite {k}").sum().alias(k) for k in CASCADE), runs=pl.len())
    )
    return sums.with_columns(pl.col(CASCADE) / pl.sum_horizontal(CASCADE)).sort("outcome")


def elite_test(evidence: Evidence) -> NullTest:
    """The top tenth's share of effort, against who acts in each round being left to chance."""
    runs = evidence.runs.drop_nulls("top10_share")
    # The draws are stored in single precision, and a tie must stay a tie.
    shares = runs["top10_share"].cast(pl.Float32).cast(pl.Float64).to_numpy()
    if runs.is_empty() or "top10_null" not in runs:
        return NullTest(mean_interval(shares).estimate, len(runs))
    draws = runs["top10_null"].to_numpy().astype(np.float64)
    test = null_test(shares, excess := shares - draws.mean(axis=1), draws.mean(axis=0))
    if not evidence.matched:
        return test
    # The null draws runs independently, and these are not, so their replicates must agree too.
    means = evidence.of(runs.with_columns(excess=excess)).means("excess")
    return replace(test, excess=mean_interval(means), p=float(np.maximum(test.p, t_test(means))))
