"""Measuring every run of a log, one part at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from swarmscope.analysis.needs import Need
from swarmscope.analysis.run_arrays import RunArrays, Values, integers
from swarmscope.document import Metric
from swarmscope.io.progress import counted
from swarmscope.io.spread import HERE, Spread
from swarmscope.log import Log
from swarmscope.stats.arrays import Floats, ratio
from swarmscope.stats.intervals import Extent

_KEYS, _SIZES = ("run", "cell", "replicate"), ("agents", "rounds")
_HIDDEN, _NONE = "built-in ", pl.Series(dtype=pl.Float64)


@dataclass(frozen=True, eq=False)
class Measure:
    """A function that gives `metrics` for each run. It is called only where its needs are met."""

    compute: Callable[[RunArrays], Values]
    metrics: tuple[Metric, ...] = ()
    needs: tuple[Need, ...] = ()


@dataclass(frozen=True)
class RunMetrics:
    """`table` has a row for each run, and a column for each number that a measure gave. `names`
    are the metrics that cells are compared on, and `computed` are all the built-in ones.

    `series[name][cell]` is a curve, or a null's draws, as the mean over the cell's runs.
    `samples[name][cell]` lists the objects that the cell's runs gave, in the order of the runs.
    `met[need][cell]` counts the rows that meet a need.
    """

    table: pl.DataFrame
    names: list[str]
    computed: list[str]
    catalog: Mapping[str, Metric]
    met: dict[Need, Counter[int]]
    series: dict[str, dict[int, Floats]]
    samples: dict[str, dict[int, list[Any]]]
    draws: int
    own: set[str]
    """Metrics that the study's code scored. Each hides any built-in metric of the same name."""
    sizes: dict[str, dict[int, float]]
    """The most agents, and the most rounds, of any run in each cell."""

    def describe(self, name: str) -> Metric:
        if name in self.catalog and name not in self.own:
            return self.catalog[name]
        return Metric(name, name, "Scored by the study's own code.")

    def extent(self, name: str, cell: int | None = None) -> Extent:
        """The values that a metric can take, in one cell or in any."""
        if name not in self.own and name.endswith("_excess"):
            return self.extent(name.removesuffix("_excess"), cell).differences()
        metric = self.describe(name)
        column = self.table.get_column(name, default=_NONE)
        ends = np.array([end for end in (column.min(), column.max()) if end is not None], float)
        # An imported log may break a rule that the worlds keep.
        if not (metric.extent and metric.extent.holds(ends)):
            return Extent.seen_in(ends)
        if not (sizes := self.sizes.get(metric.at_most)):
            return metric.extent
        most = sizes.get(cell) if cell is not None else None
        return metric.extent._replace(high=most or max(sizes.values()))

    def null(self, name: str, cell: int) -> Floats | None:
        return None if name in self.own else self.series.get(f"{name}_null", {}).get(cell)

    def of_cell(self, cell: int) -> pl.DataFrame:
        return self._by_cell.get((cell,), self.table.clear())

    def values(self, cell: int, name: str) -> Floats:
        """A built-in measure's values, in the cell's runs that have one."""
        name = _HIDDEN + name if name in self.own else name
        return self.of_cell(cell).get_column(name, default=_NONE).drop_nulls().to_numpy()

    @cached_property
    def _by_cell(self) -> dict[Any, pl.DataFrame]:
        return self.table.partition_by("cell", as_dict=True)


class _Measured(NamedTuple):
    """`met` has each need's rows by cell, and `computed` names the metrics that were measured."""

    runs: pl.DataFrame
    met: list[Any]
    values: Values
    scores: Values
    computed: list[str]


class _Measuring(NamedTuple):
    """What is done to each part of a log, perhaps by a worker."""

    measures: list[Measure]
    needs: list[Need]
    draws: int

    def of(self, piece: Log) -> _Measured:
        part, cell = RunArrays(piece, self.draws), integers(piece.runs, "cell")
        met = {need: np.bincount(cell, need.count(part)) for need in self.needs}
        possible = [one for one in self.measures if all(met[need].any() for need in one.needs)]
        values = {name: value for one in possible for name, value in one.compute(part).items()}
        computed = [metric.name for one in possible for metric in one.metrics]
        return _Measured(piece.runs, [*met.values()], values, _scores(part), computed)


def measure_runs(
    log: Log,
    measures: Sequence[Measure],
    draws: int,
    listed: Sequence[str] = (),
    catalog: Mapping[str, Metric] | None = None,
    world_scores: Collection[Metric] = (),
    needs: Sequence[Need] = (),
    spread: Spread = HERE,
) -> RunMetrics:
    """`listed` metrics get a column even where no run has a value. The log's scores are the
    user's own metrics, except for the `world_scores`. `needs` are counted beside the measures'."""
    frames, names = [pl.DataFrame(schema=dict.fromkeys(_KEYS, pl.Int64))], list(listed)
    met = {need: Counter[int]() for need in [*needs, *(n for one in measures for n in one.needs)]}
    computed = [m.name for one in measures for m in one.metrics if {*listed} & _names(one)]
    sums: dict[str, dict[int, Floats]] = defaultdict(dict)
    kept: dict[str, list[tuple[int, int, Any]]] = defaultdict(list)
    own, sizes = set[str](), defaultdict[str, dict[int, float]](dict)
    measuring = _Measuring([*dict.fromkeys(measures)], [*met], draws)
    pieces = log.parts() if spread is HERE else (piece._in_memory() for piece in log.parts())
    measured, total = spread(_Measuring.of, ((measuring, one) for one in pieces)), len(log.runs)
    for found in counted(measured, "Measuring", total, "runs", lambda found: len(found.runs)):
        values, scores, cell = found.values, found.scores, integers(found.runs, "cell")
        columns = {key: integers(found.runs, key) for key in _KEYS}
        names += [name for name in scores if name not in names]
        computed += found.computed
        for size in (size for size in _SIZES if size in found.runs):
            for index, most in found.runs.group_by("cell").agg(pl.max(size)).drop_nulls().rows():
                sizes[size][index] = max(most, sizes[size].get(index, 0))
        for counts, by_cell in zip(met.values(), found.met, strict=True):
            counts.update({at: int(by_cell[at]) for at in np.flatnonzero(by_cell).tolist()})
        own |= scores.keys() - {metric.name for metric in world_scores}
        values = {(_HIDDEN + name if name in own else name): v for name, v in values.items()}
        for name, value in (values | scores).items():
            if isinstance(value, list):
                entries = zip(columns["run"], cell.tolist(), value, strict=True)
                kept[name] += [entry for entry in entries if entry[2] is not None]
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
    for name, unsorted in kept.items():
        for _, index, sample in sorted(unsorted, key=lambda entry: entry[0]):
            samples[name].setdefault(index, []).append(sample)
    computed = list(dict.fromkeys(computed))
    gathered = met, series, samples, draws, own, dict(sizes)
    return RunMetrics(table, names, computed, catalog or {}, *gathered)


def _names(measure: Measure) -> set[str]:
    return {metric.name for metric in measure.metrics}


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
