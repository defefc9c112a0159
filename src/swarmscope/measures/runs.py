"""Measuring every run of a log, one part at a time."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from swarmscope.log import Log
from swarmscope.measures.catalog import METRICS
from swarmscope.measures.part import Part, Values, integers, ratio
from swarmscope.stats.arrays import Floats


@dataclass(frozen=True)
class RunMetrics:
    """`table` has a row for each run. `series[name][cell]` is a curve, or a null's draws, as the
    mean over the cell's runs."""

    table: pl.DataFrame
    names: list[str]
    series: dict[str, dict[int, Floats]]


def measure_runs(log: Log, draws: int) -> RunMetrics:
    names = [name for name in log.manifest.metrics if name in METRICS]
    measures = dict.fromkeys(filter(None, (METRICS[name].measure for name in names)))
    frames = [log.runs.clear()] if not log.manifest.parts else []
    sums: dict[str, dict[int, Floats]] = defaultdict(dict)
    for piece in log.parts():
        part = Part(piece, draws)
        values: Values = {}
        for measure in measures:
            values |= measure(part)
        scores = _scores(part)
        names += [name for name in scores if name not in names]
        values |= scores
        columns = [
            pl.Series(name, values[name], nan_to_null=True) for name in names if name in values
        ]
        frames.append(piece.runs.select("run", "cell", "replicate").with_columns(columns))
        cell = integers(piece.runs, "cell")
        for name, rows in values.items():
            for index in np.unique(cell).tolist() if rows.ndim == 2 else []:
                sums[name][index] = _accumulate(sums[name].get(index), rows[cell == index])
    table = pl.concat(frames, how="diagonal").sort("run")
    table = table.with_columns(pl.lit(None, pl.Float64).alias(n) for n in names if n not in table)
    series = {
        name: {cell: ratio(*total) for cell, total in totals.items() if total[1].any()}
        for name, totals in sums.items()
    }
    return RunMetrics(table.select("run", "cell", "replicate", *names), names, series)


def _scores(part: Part) -> Values:
    scores: Values = {}
    for (name,), frame in part.log.table("scores").group_by("metric", maintain_order=True):
        scores[name] = np.full(len(part), np.nan)
        scores[name][part.rows(frame)] = frame["value"].to_numpy()
    return scores


def _accumulate(total: Floats | None, rows: Floats) -> Floats:
    """Column sums and counts of the values that are not NaN, added to those so far."""
    added = np.stack([np.nansum(rows, axis=0), (~np.isnan(rows)).sum(axis=0)])
    if total is None:
        return added
    wide, narrow = (total, added) if total.shape[1] >= added.shape[1] else (added, total)
    wide[:, : narrow.shape[1]] += narrow
    return wide
