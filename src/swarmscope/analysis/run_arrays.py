"""A piece of a log as arrays: what every measure starts from."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from swarmscope.io.progress import counted
from swarmscope.log import NOTHING, TRAFFIC, Log, Origin
from swarmscope.log.schema import NO_EFFORT
from swarmscope.stats.arrays import Bools, Floats, Ints, Keys, known_mean, offsets, ranges
from swarmscope.stats.random import keys

Values = dict[str, Any]
"""What a measure gives for its runs, by name. An array has a number for each run. A matrix has a
row for each run, such as a curve or null draws, and is averaged over a cell. A list has any object
for each run, and is kept whole."""
WEIGHT = pl.col("weight").fill_null(1)
"""How many like events a row of `events` stands for."""
_BATCH = 300_000


class ByRun:
    """Integer columns of a table, cut by run."""

    def __init__(self, part: "RunArrays", frame: pl.DataFrame, *columns: str) -> None:
        self.start = offsets(part.rows(frame), len(part))
        self.sizes = np.diff(self.start)
        self._columns = [integers(frame, column) for column in columns]

    def __getitem__(self, row: int) -> list[Any]:
        return [column[self.start[row] : self.start[row + 1]] for column in self._columns]

    def of(self, rows: Ints) -> list[Any]:
        """The columns of several runs, after one that numbers those runs from 0."""
        at = ranges(self.start[rows], sizes := self.sizes[rows])
        return [np.repeat(np.arange(len(rows)), sizes), *(column[at] for column in self._columns)]


@dataclass(frozen=True)
class RunArrays:
    """Some whole runs of a log, and how many null draws to make for each."""

    log: Log
    draws: int

    def __len__(self) -> int:
        return len(self.run)

    @cached_property
    def run(self) -> Ints:
        return integers(self.log.runs, "run")

    @cached_property
    def agents(self) -> Ints:
        return integers(self.log.runs, "agents")

    @cached_property
    def runs(self) -> list[dict[str, Any]]:
        """Each run's row of the `runs` table."""
        return self.log.runs.to_dicts()

    @cached_property
    def traffic(self) -> pl.DataFrame:
        """Messages, delegations and handoffs from one agent to another, in order. A row stands for
        `weight` messages, which is never null: to count messages, add up the weights."""
        between = pl.col("target") != pl.col("agent")
        return self.log.events.filter(pl.col("kind").is_in(TRAFFIC), between).with_columns(WEIGHT)

    @cached_property
    def chosen(self) -> pl.DataFrame:
        """The traffic whose recipient the harness did not pick."""
        assigned = pl.col("origin").is_in([Origin.WORLD, Origin.INTERVENTION]).fill_null(False)
        return self.traffic.filter(~assigned).with_columns(pl.col("epoch").fill_null(0))

    @cached_property
    def epochs(self) -> Ints:
        """For each run, the number of epochs from its first chosen message to its last."""
        spans = self.chosen.group_by("run").agg(pl.max("epoch") - pl.min("epoch") + 1)
        return self.total(self.rows(spans), integers(spans, "epoch")).astype(np.int64)

    @cached_property
    def effort(self) -> pl.DataFrame:
        """The events that count as an agent's work, each `weight` times."""
        work = self.log.events.filter(~pl.col("kind").is_in(NO_EFFORT))
        return work.drop_nulls("agent").with_columns(WEIGHT)

    def of_agents(self, column: str) -> pl.Series:
        """A column of the `agents` table, as a list for each run."""
        return self.log.agents.group_by("run", maintain_order=True).agg(column)[column]

    def of_kind(self, *kinds: str) -> pl.DataFrame:
        return self.log.events.filter(pl.col("kind").is_in(kinds))

    def rows(self, frame: pl.DataFrame) -> Ints:
        """The position of each row's run among this part's runs."""
        return np.searchsorted(self.run, integers(frame, "run"))

    def total(self, row: Ints, weights: Floats | Ints | None = None) -> Floats:
        """Counts, or sums of weights, by run."""
        return np.bincount(row, weights, minlength=len(self)).astype(np.float64)

    def keys(self, purpose: str) -> Keys:
        """Each run's random key. A fork's changed runs get the keys of their unchanged twins, so
        that a fork that changes nothing shows no difference."""
        manifest = self.log.manifest
        if not manifest.is_fork:
            return keys(manifest.seed, purpose, self.run)
        arm = len(manifest.cells) * manifest.runs_per_cell // len(manifest.factors["fork"])
        return keys(manifest.seed, purpose, self.run % arm)

    def each(self, measure: Callable[[int], Mapping[str, Any]]) -> Values:
        """Measure the runs one by one. A name that a run leaves out has no value there."""
        measured = self._mapped(measure, range(len(self)))
        results = list(counted(measured, "This part", len(self), "runs"))
        names = dict.fromkeys(name for result in results for name in result)
        return {name: _stacked([result.get(name) for result in results]) for name in names}

    def batches(self, work: Ints, *alike: Ints | Bools) -> list[Ints]:
        """The positions of the runs that have any `work`, in groups that agree on each of `alike`.
        A group is small enough for the processor's cache, unless one run alone is not."""
        runs = pl.DataFrame({"work": work} | {str(at): label for at, label in enumerate(alike)})
        labels = runs.columns[1:]
        runs = runs.with_row_index("row").filter(pl.col("work") > 0)
        runs = runs.with_columns(pl.col("work").cum_sum().over(labels) // _BATCH)
        groups = runs.group_by("work", *labels, maintain_order=True).agg("row")["row"]
        # The largest come first, so that no kernel is interpreted just before it is compiled.
        return sorted((rows.to_numpy().astype(np.int64) for rows in groups), key=len, reverse=True)

    def together(self, batches: Sequence[Ints], measure: Callable[[Ints], Values]) -> Values:
        """Measure the runs batch by batch, which is far quicker than `each` where runs are short.
        `measure` gives arrays with a row for each run of its batch."""
        values: Values = {}
        measured, total = (
            zip(batches, self._mapped(measure, batches), strict=True),
            sum(map(len, batches)),
        )
        for rows, found in counted(measured, "This part", total, "runs", lambda pair: len(pair[0])):
            for name, array in found.items():
                if name not in values:
                    values[name] = np.full((len(self), *array.shape[1:]), np.nan)
                values[name][rows] = array
        return values

    def _mapped(self, measure: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Null draws are made in machine code, which threads can share out."""
        if not self.draws or len(items) < 2:
            yield from map(measure, items)
            return
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            yield from pool.map(measure, items)


def first_replicates(log: Log, turns: int) -> int:
    """How many of a study's replicates fit in that many turns. At least two are kept."""
    replicates = log.runs["replicate"].unique().sort()
    kept = replicates[: max(2, len(replicates) * turns // max(1, log.manifest.turns))]
    return int(kept[-1]) + 1 if len(kept) else 0


def parts_of(log: Log, replicates: int | None) -> Iterator[Log]:
    """The log piece by piece, without the runs past its first `replicates`."""
    for piece in log.parts():
        if replicates is None or not (piece.runs["replicate"] >= replicates).any():
            yield piece
        elif runs := piece.runs.filter(pl.col("replicate") < replicates)["run"].to_list():
            yield piece.select(runs)


def _stacked(values: list[Any]) -> Any:
    some = next(value for value in values if value is not None)
    if isinstance(some, float | int | np.number | np.bool_):
        return np.array([np.nan if value is None else value for value in values], np.float64)
    if not isinstance(some, np.ndarray):
        return values
    matrix = np.full((len(values), max(len(v) for v in values if v is not None)), np.nan)
    for row, value in zip(matrix, values, strict=True):
        if value is not None:
            row[: len(value)] = value
    return matrix


def integers(frame: pl.DataFrame, column: str) -> Ints:
    values = frame[column].fill_null(NOTHING) if frame[column].has_nulls() else frame[column]
    return np.array(values.to_numpy(), np.int64)


def beside_null(name: str, value: Any, draws: Floats) -> Values:
    """A run's value, its null draws, and its excess over their mean. Or those of a batch, with a
    row of `draws` for each run."""
    if (unknown := np.isnan(value)).all():
        return {}
    draws = np.where(unknown[..., None], np.nan, draws)
    return {name: value, f"{name}_null": draws, f"{name}_excess": (value - known_mean(draws))[()]}
