"""Measuring every run of a log, one part at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from swarmscope.analysis.run_arrays import RunArrays, Values, integers
from swarmscope.document.metric import Metric
from swarmscope.log import Log
from swarmscope.stats.arrays import Floats, ratio
from swarmscope.topics.catalog import MEASURE_OF, METRICS

Measure = Callable[[RunArrays], Values]
_KEYS = ("run", "cell", "replicate")
_HIDDEN = "built-in "


@dataclass(frozen=True)
class RunMetrics:
    """`table` has a row for each run: the metrics in `names`, and further numbers that findings
    use.

    `series[name][cell]` is a curve, or a null's draws, as the mean over the cell's runs.
    `samples[name][cell]` lists what its runs gave for a fit, in the order of the runs.
    """

    table: pl.DataFrame
    names: list[str]
    series: dict[str, dict[int, Floats]]
    samples: dict[str, dict[int, list[Any]]]
    draws: int
    own: set[str]
    """Metrics that the study's code scored. Each hides any built-in metric of the same name."""

    def describe(self, name: str) -> Metric:
        built_in = name in METRICS and name not in self.own
        return METRICS[name] if built_in else Metric(name, name, "Scored by the study's own code.")

    def null(self, name: str, cell: int) -> Floats | None:
        return None if name in self.own else self.series.get(f"{name}_null", {}).get(cell)

    def of_cell(self, cell: int) -> pl.DataFrame:
        return self._by_cell.get((cell,), self.table.clear())

    def values(self, cell: int, name: str) -> Floats:
        """A built-in measure's values, in the cell's runs that have one."""
        name = _HIDDEN + name if name in self.own else name
        return (
            self.of_cell(cell)[name].drop_nulls().to_numpy() if name in self.table else np.empty(0)
        )

    @cached_property
    def _by_cell(self) -> dict[Any, pl.DataFrame]:
        return self.table.partition_by("cell", as_dict=True)


def measure_runs(log: Log, measures: Iterable[Measure], names: list[str], draws: int) -> RunMetrics:
    frames, names = [pl.DataFrame(schema=dict.fromkeys(_KEYS, pl.Int64))], list(names)
    sums: dict[str, dict[int, Floats]] = defaultdict(dict)
    kept: dict[str, list[tuple[int, int, Any]]] = defaultdict(list)
    own, listed = set[str](), set(names)
    for piece in log.parts():
        part, cell = RunArrays(piece, draws), integers(piece.runs, "cell")
        scores, columns = _scores(part), {key: integers(piece.runs, key) for key in _KEYS}
        names += [name for name in scores if name not in names]
        values = {name: value for measure in measures for name, value in measure(part).items()}
        own.update(n for n in scores if MEASURE_OF.get(n) != "scored" or n not in listed)
        values = {(_HIDDEN + name if name in own else name): v for name, v in values.items()}
        for name, value in (values | scores).items():
            if isinstance(value, list):
                kept[name] += [
                    x for x in zip(part.run, cell.tolist(), value, strict=True) if x[2] is not None
                ]
            elif value.ndim == 1:
                columns[name] = value
            else:
                for index in np.unique(cell).tolist():
                    sums[name][index] = _accumulate(sums[name].get(index), value[cell == index])
        frames.append(pl.DataFrame(columns, nan_to_null=True))
    table = pl.concat(frames, how="diagonal").sort("run")
    table = table.with_columns(pl.lit(None, pl.Float64).alias(n) for n in names if n not in table)
    series = {
        name: {cell: ratio(*total) for cell, total in totals.items() if total[1].any()}
        for name, totals in sums.items()
    }
    samples: dict[str, dict[int, list[Any]]] = {name: {} for name in kept}
    for name, entries in kept.items():
        for _, index, sample in sorted(entries, key=lambda entry: entry[0]):
            samples[name].setdefault(index, []).append(sample)
    return RunMetrics(table, names, series, samples, draws, own)


def _scores(part: RunArrays) -> Values:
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
