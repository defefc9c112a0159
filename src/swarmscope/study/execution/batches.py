"""Cutting a plan into batches, and playing one."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from swarmscope.engine.contracts import Batch, Policy
from swarmscope.engine.loop import play
from swarmscope.engine.policies import ModelPolicy
from swarmscope.engine.seating import Group
from swarmscope.engine.services import Services
from swarmscope.errors import InputError
from swarmscope.log import Log, Manifest
from swarmscope.log.log import Tables, concatenate, joined
from swarmscope.log.outcomes import as_score
from swarmscope.log.schema import TABLES
from swarmscope.models.asker import Asker
from swarmscope.models.endpoint import Endpoint
from swarmscope.plugins import blaming
from swarmscope.study.plan import Cell, Plan
from swarmscope.study.population import AgentType

_BATCH_NUMBERS = 8_000_000
_RESERVED = ("run", "cell", "replicate")


@dataclass(frozen=True)
class Played:
    tables: Tables
    turns: int


def scripted_batches(plan: Plan, size: int | None, jobs: int) -> Iterator[tuple[Cell, Batch]]:
    """As many runs at once as keep memory flat and every process busy."""
    for cell in (cell for cell in plan.cells if not cell.journaled):
        step = size or min(fitting(cell), math.ceil(plan.runs / jobs))
        for first in range(0, plan.study.runs, step):
            yield cell, batch_of(plan, cell, first, min(first + step, plan.study.runs))


def model_batches(plan: Plan) -> Iterator[tuple[Cell, Batch]]:
    """One run each, so that none waits for another's slow call. Replicates go in order, so that a
    paused study has matched runs."""
    cells = [cell for cell in plan.cells if cell.journaled]
    for replicate in range(plan.study.runs if cells else 0):
        for cell in cells:
            yield cell, batch_of(plan, cell, replicate, replicate + 1)


def batch_of(plan: Plan, cell: Cell, first: int, end: int) -> Batch:
    replicate = np.arange(first, end)
    return Batch(plan.study.seed, cell.index, cell.index * plan.study.runs + replicate, replicate)


def pieces(batch: Batch, size: int) -> Iterator[Batch]:
    for first in range(0, len(batch), size):
        own = slice(first, first + size)
        yield replace(batch, run=batch.run[own], replicate=batch.replicate[own])


def fitting(cell: Cell) -> int:
    """How many runs can be played at once with memory staying flat."""
    return max(1, _BATCH_NUMBERS // cell.world.footprint)


def play_plainly(cell: Cell, batch: Batch) -> Log:
    """With no journal and no other process."""
    return joined([play_batch(cell, piece).tables for piece in pieces(batch, fitting(cell))])


def play_batch(
    cell: Cell,
    batch: Batch,
    asker: Asker | None = None,
    on_round: Callable[[], None] = lambda: None,
    services: Services | None = None,
) -> Played:
    def groups(types: Sequence[AgentType]) -> list[Group]:
        def policy(kind: AgentType) -> Policy:
            if not isinstance(kind.player, Endpoint):
                return kind.player
            assert asker
            world = cell.last_world if types is cell.later_types else cell.world
            return ModelPolicy(world, kind.player, asker, kind.persona)

        return [Group(kind.name, kind.count, policy(kind), kind.at) for kind in types]

    fork = (cell.change, groups(cell.later_types)) if cell.change else None
    services = services or Services(asker, cell.judge)
    tables, turns = play(cell.world, groups(cell.types), batch, on_round, services, fork)
    if cell.metrics:
        own = _own_metrics(cell, Log(Manifest(), tables), batch)
        tables["scores"] = concatenate("scores", [tables.get("scores", own.clear()), own])
    if "scores" in tables:
        _check_names(cell, tables["scores"])
    return Played(tables, turns)


def _own_metrics(cell: Cell, log: Log, batch: Batch) -> pl.DataFrame:
    """Users' metrics are stored as scores, so that a report needs none of their code."""
    rows = []
    for run in batch.run.tolist():
        one = log.select([run])
        for name, metric in cell.metrics.items():
            with blaming(name):
                rows.append((run, name, as_score(name, metric(one))))
    return pl.DataFrame(rows, schema=TABLES["scores"], orient="row")


def _check_names(cell: Cell, scores: pl.DataFrame) -> None:
    twice = scores.filter(pl.struct("run", "metric").is_duplicated())["metric"]
    if taken := {*twice} | {*scores["metric"]} & {*_RESERVED, *cell.factors}:
        raise InputError(
            f"{cell.world.name}: the name '{min(taken)}' is taken, so no metric can have it. "
            "Rename the metric."
        )
