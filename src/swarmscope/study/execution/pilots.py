"""Playing the runs that worlds calibrate on, each once however many cells need it."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from swarmscope.document import phrases
from swarmscope.engine.contracts import Batch, Pilot
from swarmscope.errors import InputError
from swarmscope.log import Log
from swarmscope.study.plan import MAX_RUNS, Cell, Plan

Player = Callable[[Sequence[tuple[Cell, Batch]]], Iterable[Log]]


def calibrate(plan: Plan, play: Player) -> None:
    """Pilots are numbered after the study's runs, with replicates that no study can have."""
    first = _calibrate([cell for cell in plan.cells if not cell.change], plan, plan.runs, play)
    # A fork's own come last, so that the original's keep their order.
    changed = [
        replace(c, world=c.last_world, types=list(c.later_types), change=None, later_types=())
        for c in plan.cells
        if c.change
    ]
    _calibrate(changed, plan, first, play)


def _calibrate(cells: list[Cell], plan: Plan, first: int, play: Player) -> int:
    asking = [(cell, cell.world.pilots()) for cell in cells]
    while True:
        alike: dict[str, list[tuple[Cell, Pilot]]] = defaultdict(list)
        for cell, pilots in asking:
            if pilot := next(pilots, None):
                players = [(kind.name, kind.count, kind.options) for kind in cell.types]
                likeness = json.dumps([pilot.world.settings.model_dump(), players])
                alike[likeness].append((cell, pilot))
        if not alike:
            return first
        batches = []
        for (cell, pilot), *_ in alike.values():
            index = np.arange(pilot.runs)
            batch = Batch(plan.study.seed, cell.index, first + index, MAX_RUNS + index)
            batches.append((replace(cell, world=pilot.world, metrics={}), batch))
            first += pilot.runs
        for askers, log in zip(alike.values(), play(batches), strict=True):
            _teach(askers, log)


def _teach(askers: list[tuple[Cell, Pilot]], log: Log) -> None:
    for cell, pilot in askers:
        try:
            pilot.learn(log)
        except InputError as error:
            where = f" with {phrases.cell(cell.factors)}" if cell.factors else ""
            raise InputError(f"calibration{where} failed: {error}") from None
