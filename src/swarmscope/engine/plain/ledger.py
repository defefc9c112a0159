"""Holds what a world in plain Python has logged, and writes it to the log round by round."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from swarmscope.engine.services import Services
from swarmscope.engine.tasks.problem import Problem
from swarmscope.engine.topologies import Network
from swarmscope.log import NOTHING, Origin, Recorder
from swarmscope.log.schema import OFFERED
from swarmscope.stats.arrays import Floats


class PlainEvent(NamedTuple):
    round: int
    agent: int
    kind: str
    target: int
    origin: Origin
    text: int
    parents: list[int]


@dataclass
class BatchState:
    """What the runs of one batch share. `tasks` has each run's id and problem, if there are any."""

    log: Recorder
    network: Network
    citations: Floats
    tasks: Sequence[tuple[str, Problem]]
    wants_judge: bool
    services: Services = field(default_factory=Services)
    is_showing: bool = False


@dataclass
class RunLedger:
    """One run's entries. `events`, `rosters` and `seen` are not yet in the log.

    The world knows an event by its place in `authors`. The log also has events that the engine
    made, such as an unreadable reply, so `logged_as` gives each one's number there.
    """

    row: int
    run: int
    events: list[PlainEvent] = field(default_factory=list)
    authors: list[int] = field(default_factory=list)
    logged_as: list[int] = field(default_factory=list)
    rosters: dict[int, dict[int, None]] = field(default_factory=dict)
    seen: dict[int, dict[int, None]] = field(default_factory=dict)
    measured: dict[tuple[str, int], float | None] = field(default_factory=dict)
    last: dict[str, float | None] = field(default_factory=dict)
    asked: Counter[int] = field(default_factory=Counter)


def write_events(log: Recorder, ledgers: Sequence[RunLedger]) -> None:
    rows, links = [], []
    firsts = log.next_events(np.array([ledger.run for ledger in ledgers])).tolist()
    for ledger, first in zip(ledgers, firsts, strict=True):
        ledger.logged_as += range(first, first + len(ledger.events))
        for number, event in enumerate(ledger.events, first):
            rows.append((ledger.run, *event[:-1]))
            for parent in event.parents:
                links.append((ledger.run, number, ledger.logged_as[parent], event.origin))
        ledger.events = []
    _add(log, "events", ("run", *PlainEvent._fields[:-1]), rows, epoch=0)
    _add(log, "parents", ("run", "event", "parent", "origin"), links)


def write_shown(shared: BatchState, ledgers: Sequence[RunLedger], round: int) -> None:
    """After `write_events`, since an event that was shown may be of this very round."""
    lists: dict[str, list[tuple[int, int, Collection[int]]]] = {
        kind: [] for kind in ("roster", OFFERED, "claims")
    }
    for ledger in ledgers:
        for agent, roster in ledger.rosters.items():
            lists["roster"].append((ledger.run, agent, roster))
            if len(roster) < len(shared.network.targets(ledger.row, agent)):
                lists[OFFERED].append((ledger.run, agent, roster))
        for agent, seen in ledger.seen.items():
            lists["claims"].append((ledger.run, agent, [ledger.logged_as[one] for one in seen]))
        ledger.rosters, ledger.seen = {}, {}
    for kind, rows in lists.items():
        items = np.full((len(rows), max((len(row[2]) for row in rows), default=0)), NOTHING)
        for padded, (_, _, own) in zip(items, rows, strict=True):
            padded[: len(own)] = [*own]
        who = [row[:2] for row in rows]
        _add(shared.log, "shown", ("run", "agent"), who, round=round, kind=kind, items=items)


def write_curves(log: Recorder, ledgers: Sequence[RunLedger]) -> None:
    rows = [
        (ledger.run, round, name, value)
        for ledger in ledgers
        for (name, round), value in ledger.measured.items()
        if value is not None
    ]
    _add(log, "curves", ("run", "round", "metric", "value"), rows)


def _add(
    log: Recorder,
    table: str,
    names: Sequence[str],
    rows: Sequence[tuple[object, ...]],
    **more: object,
) -> None:
    if rows:
        columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
        log.add(table, **more, **columns)
