"""Whether reasoning fans out in large cascades without being merged again."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import stdtr

from swarmscope.analysis.contracts import Judgement, Topic
from swarmscope.document import COLOURS, Block, Drawing, Verdict, drawing, phrases, verdict_of
from swarmscope.log.schema import CASCADE
from swarmscope.stats.intervals import UNKNOWN, Interval, t_interval
from swarmscope.topics.cascades import summary
from swarmscope.topics.cascades.samples import CascadeSamples
from swarmscope.topics.cascades.summary import CascadeAnalysis

GAP_OF_INTEREST = 0.05
BANDS = {"lower half": 0.5, "50–90%": 0.9, "90–99%": 0.99, "top 1%": 1.0}


def _ranked(samples: CascadeSamples) -> pl.DataFrame:
    """Cascades that hold an event. Equal sizes share a quantile, so a band can be empty."""
    quantile = (pl.col("tce").rank("average") - 0.5) / pl.len()
    return samples.cascades.filter(pl.col("tce") > 0).with_columns(quantile=quantile)


def composition(samples: CascadeSamples) -> pl.DataFrame:
    """Each kind's share of events, by size of cascade. An event below two roots counts twice."""
    ranked = _ranked(samples)
    ranked = ranked.with_columns(band=np.searchsorted(list(BANDS.values()), ranked["quantile"]))
    totals = (
        ranked.group_by("band").agg(pl.col("tce", *CASCADE).sum(), cascades=pl.len()).sort("band")
    )
    band = pl.col("band").replace_strict(dict(enumerate(BANDS)), return_dtype=pl.String)
    return totals.select(band, "cascades", pl.col(CASCADE) / pl.col("tce"), summary.MERGE_RATIO)


def _gap(samples: CascadeSamples) -> tuple[float, float, Interval, float]:
    """Merges as a share of merges, delegations and contradictions.

    Gives that share in the largest tenth of cascades and in the rest, their difference with a
    jackknife interval over replicates, and the one-sided p that the large ones have fewer.
    """
    large, merges = pl.col("quantile") > 0.9, pl.col("merge")
    sums = [
        x.filter(side).sum().alias(f"{at}{n}")
        for at, side in enumerate((large, ~large))
        for n, x in enumerate((merges, merges + summary.EXPANSION))
    ]
    summed = samples.with_replicates(_ranked(samples)).group_by("replicate").agg(sums)
    by_run = summed.sort("replicate").drop("replicate").to_numpy().astype(np.float64)
    total, runs = by_run.sum(axis=0), len(by_run)
    if runs < 2 or not (total[1] and total[3]):
        return math.nan, math.nan, UNKNOWN, math.nan
    top, rest, others = total[0] / total[1], total[2] / total[3], (total - by_run).T
    with np.errstate(invalid="ignore", divide="ignore"):
        error = np.std(others[0] / others[1] - others[2] / others[3]) * math.sqrt(runs - 1)
        p = float(stdtr(runs - 1, (top - rest) / error))
    return top, rest, t_interval(float(top - rest), float(error), runs - 1), p


def _judge(cascades: CascadeAnalysis) -> Judgement:
    laws = cascades.whole
    top, rest, gap, p = _gap(laws.samples)
    verdict: Verdict = "not_measurable"
    text = (
        f"Merges are {top:.1%} of merges, delegations and contradictions in the largest tenth of "
        f"cascades, and {rest:.1%} in the rest: a difference of {phrases.bounded(gap)}."
    )
    if top == rest and top in (0, 1):
        text = "Cascades have either no merges, or no delegations and contradictions."
    elif math.isnan(top):
        text = "This needs two runs, with merges or branching in both large and small cascades."
    elif laws.samples.assigned:
        text += " The harness assigned the parents, so this shows no choice by the agents."
    else:
        verdict = verdict_of(p, gap.low > -GAP_OF_INTEREST)
    numbers = gap._asdict() | {"p": p, "merge_ratio": laws.merge_ratio}
    return Judgement(verdict, text, numbers, laws.largest)


def _report(cascades: CascadeAnalysis) -> Iterator[Block]:
    header = ["Size quantile", "Cascades", *map(str.capitalize, CASCADE), "Merge ratio"]
    yield cascades.table(
        "Cascades by size", header, lambda laws: summary.frame_rows(composition(laws.samples))
    )
    if len(table := composition(cascades.whole.samples)):
        title = "Cascades by size: what they are made of"
        yield _stacked("composition", title, table, "quantile of total cognitive effort")
    if len(by_size := cascades.by_size()) > 1:
        totals = pl.concat(laws.samples.runs.select(pl.col(CASCADE).sum()) for laws in by_size)
        sizes = pl.Series("band", [laws.size_label for laws in by_size])
        table = totals.select(
            sizes, pl.col(CASCADE) / pl.sum_horizontal(CASCADE), summary.MERGE_RATIO
        )
        yield _stacked("composition_by_agents", "Events by number of agents", table, "")


def _stacked(name: str, title: str, table: pl.DataFrame, across: str) -> Drawing:
    figure, axes = drawing.new_axes()
    bottom = np.zeros(len(table))
    for index, kind in enumerate(CASCADE):
        axes.bar(table["band"], table[kind], 0.7, bottom, color=COLOURS[index], label=kind)
        bottom += table[kind].to_numpy()
    axes.set(ylabel="Share of events", xlabel=across)
    axes.yaxis.set_major_formatter(drawing.percent)
    return Drawing(name, title, "The table also has the merge ratio.", figure, table)


_QUESTION = "Are large cascades short of merges?"
_BOTTLENECK = summary.law_detector("integration_bottleneck", _QUESTION, _judge, is_problem=True)
TOPIC = Topic(detectors=(_BOTTLENECK,), report=summary.law_report(_report))
