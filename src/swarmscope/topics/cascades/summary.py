"""The three laws, measured on a whole log and on each group of its runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from swarmscope.log import Log
from swarmscope.log.schema import CASCADE
from swarmscope.stats.intervals import Interval, mean_interval, sample_sd
from swarmscope.topics.cascades import outcomes, tails
from swarmscope.topics.cascades.attachment import Attachment, fit_attachment
from swarmscope.topics.cascades.graph import OBSERVABLES
from swarmscope.topics.cascades.samples import Evidence
from swarmscope.topics.cascades.tails import Observable

DRAWS = 199
EFFORT = {
    "top1_share": "Top agent",
    "top10_share": "Top 10%",
    "top25_share": "Top 25%",
    "top50_share": "Top 50%",
    "top10_share_active": "Top 10% of the active",
    "cascade_top10_share": "Top 10% within a cascade",
    "effort_effective_share": "Effective agents / N",
    "effort_gini": "Gini",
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


@dataclass(frozen=True)
class CascadeAnalysis:
    """The laws of some runs of a log. Each grouping is measured once, when first asked for."""

    log: Log
    evidence: Evidence
    draws: int
    _measured: dict[tuple[str | int, ...], list[Laws]] = field(default_factory=dict)

    @property
    def whole(self) -> Laws:
        return self.by([])[0]

    def by(self, names: Sequence[str], resampled: bool = True) -> list[Laws]:
        """For each combination of these run attributes."""
        draws = self.draws if resampled or not names else 0
        # Intervals that are already there do no harm.
        if found := self._measured.get((*names, self.draws)) or self._measured.get((*names, draws)):
            return found
        xmin = self.log.manifest.xmin
        found = [_measure(*group, xmin, draws) for group in self.evidence.split(names)]
        self._measured[(*names, draws)] = found
        return found

    def varied(self, *names: str) -> list[str]:
        return [name for name in names if name in self.evidence.design]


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
        growth={name: tails.growth_of(evidence, name) for name in OBSERVABLES},
        effort={name: mean_interval(evidence.means(name)) for name in EFFORT},
        effort_sd={name: sample_sd(values[name]) for name in EFFORT},
        equal_top10=mean_interval(values["top10_equal"]).estimate,
        attachment=fit_attachment(evidence.cited),
        continuation={k: total[f"continued {k}"] / total[k] for k in CASCADE if total[k]},
        merge_ratio=math.nan if ratio is None else ratio,
    )
