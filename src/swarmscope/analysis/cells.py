"""Each cell's means, with intervals over runs."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from swarmscope.analysis.design import Design
from swarmscope.analysis.run_metrics import RunMetrics
from swarmscope.log import Manifest
from swarmscope.stats.arrays import Floats
from swarmscope.stats.intervals import UNKNOWN, Interval, mean_interval, sample_sd


@dataclass(frozen=True)
class MetricSummary:
    """One metric in one cell. `n` counts the runs that have a value; `null` is the null model's
    mean and the range that holds 95% of its draws."""

    mean: float
    sd: float
    low: float
    high: float
    n: int
    null: Interval = UNKNOWN

    def to_dict(self) -> dict[str, Any]:
        null = {} if math.isnan(self.null.estimate) else {"null": self.null.estimate}
        return {name: getattr(self, name) for name in ("mean", "sd", "low", "high", "n")} | null


@dataclass(frozen=True)
class CellSummary:
    index: int
    factors: dict[str, Any]
    runs: int
    metrics: dict[str, MetricSummary]


def summarize_cells(manifest: Manifest, measured: RunMetrics) -> list[CellSummary]:
    cells = []
    for index, factors in enumerate(manifest.cells):
        runs = measured.of_cell(index)
        metrics = {
            name: _summary(runs[name], measured.null(name, index)) for name in measured.names
        }
        cells.append(CellSummary(index, factors, len(runs), metrics))
    return cells


def averaged_cells(design: Design, factors: list[str]) -> list[CellSummary]:
    """A cell for each combination of these factors, averaged over the other factors."""
    means = design.by(factors).mean(axis=1)
    means, cells = means.reshape(len(means), -1, len(design.metrics)), list[CellSummary]()
    for levels in product(*(design.factors[factor] for factor in factors)):
        table = pl.DataFrame(means[:, len(cells)], design.metrics, orient="row", nan_to_null=True)
        metrics = {column.name: _summary(column, None) for column in table}
        cells.append(
            CellSummary(len(cells), dict(zip(factors, levels, strict=True)), len(table), metrics)
        )
    return cells


def _summary(column: pl.Series, draws: Floats | None) -> MetricSummary:
    values = column.drop_nulls().to_numpy()
    mean, low, high = mean_interval(values)
    null = UNKNOWN
    if draws is not None and not math.isnan(mean):
        null = Interval(float(np.nanmean(draws)), *np.nanquantile(draws, [0.025, 0.975]).tolist())
    return MetricSummary(mean, sample_sd(values), low, high, len(values), null)
