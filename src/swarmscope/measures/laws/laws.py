"""The three laws, measured on a whole log and on each group of its runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from swarmscope.log.schema import CASCADE
from swarmscope.measures.laws import outcomes, tails
from swarmscope.measures.laws.attachment import Attachment, fit_attachment
from swarmscope.measures.laws.cascades import OBSERVABLES
from swarmscope.measures.laws.evidence import Evidence
from swarmscope.measures.laws.tails import Observable
from swarmscope.stats.intervals import Interval, mean_interval, sample_sd

EFFORT = {
    "top1_share": "Top agent",
    "top10_share": "Top 10%",
    "top25_share": "Top 25%",
    "top50_share": "Top 50%",
    "top10_share_active": "Top 10% of the active",
    "cascade_top10_share": "Top 10% within a cascade",
    "effective_share": "Effective agents / N",
    "gini": "Gini",
}


@dataclass(frozen=True)
class Laws:
    """`effort` has means over runs, and `effort_sd` their spread. `continuation` is the share of
    each kind of event that gets a child."""

    by: dict[str, Any]
    evidence: Evidence
    observables: dict[str, Observable]
    growth: dict[str, Interval]
    effort: dict[str, Interval]
    effort_sd: dict[str, float]
    equal_top10: float
    attachment: Attachment | None
    continuation: dict[str, float]
    merge_ratio: float


def measure_laws(evidence: Evidence, by: Sequence[str], xmin: int | None, draws: int) -> list[Laws]:
    """For each combination of the attributes `by`. With none, for all runs together."""
    return [_measure(levels, group, xmin, draws) for levels, group in evidence.split(by)]


def _measure(by: dict[str, Any], evidence: Evidence, xmin: int | None, draws: int) -> Laws:
    runs = evidence.runs
    totals = runs.select(pl.col(*CASCADE, *(f"continued {kind}" for kind in CASCADE)).sum())
    total, ratio = totals.row(0, named=True), totals.select(outcomes.MERGE_RATIO).item()
    acted = runs.drop_nulls("top10_share")
    values = {name: acted[name].drop_nulls().to_numpy() for name in (*EFFORT, "top10_equal")}
    return Laws(
        by=by,
        evidence=evidence,
        observables={name: tails.observe(evidence, name, xmin, draws) for name in OBSERVABLES},
        growth={name: tails.growth(tails.maxima(evidence, name)) for name in OBSERVABLES},
        effort={name: mean_interval(values[name]) for name in EFFORT},
        effort_sd={name: sample_sd(values[name]) for name in EFFORT},
        equal_top10=mean_interval(values["top10_equal"]).estimate,
        attachment=fit_attachment(list(evidence.citations.values())),
        continuation={k: total[f"continued {k}"] / total[k] for k in CASCADE if total[k]},
        merge_ratio=math.nan if ratio is None else ratio,
    )
