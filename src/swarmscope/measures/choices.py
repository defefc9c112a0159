"""Each message and follow, set against the roster that its agent was shown."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from swarmscope.log import NOTHING
from swarmscope.measures.part import ByRun, Part
from swarmscope.stats.arrays import Floats, Ints, compiled
from swarmscope.stats.bits import has, put

MESSAGE, FOLLOW, SEED = range(3)
_KINDS = {"message": MESSAGE, "follow": FOLLOW, "fake_followers": SEED}
TERMS = ("primacy", "reply", "partner", "deference", "social_proof")
FLAGS = 16
"""An option's code has a bit for each of the first four terms, and above them its count in
tenths."""


class Picks(NamedTuple):
    """A run's choices. A second message to one agent in a round is no choice, and is left out.

    `leader_chance` is the share of the options that led in followers, and NaN before anyone has
    one. Choice c had the options `codes[start[c]:start[c + 1]]`, of which it took `chosen[c]`.
    """

    kind: Ints
    round: Ints
    agent: Ints
    slot: Ints
    shown: Ints
    chosen: Ints
    to_leader: Floats
    leader_chance: Floats
    start: Ints
    codes: Ints


class Rosters:
    def __init__(self, part: Part) -> None:
        self._part = part
        shown = part.log.table("shown").filter(kind="roster")
        self._turns = ByRun(part, shown, "round", "agent")
        self._names, self._counts = (_flat(shown[column]) for column in ("items", "values"))
        events = part.of_kind(*_KINDS).with_columns(
            pl.col("kind").replace_strict(_KINDS, return_dtype=pl.Int64)
        )
        self._events = ByRun(part, events, "kind", "round", "agent", "target", "value")

    def picks(self, row: int, with_options: bool) -> Picks | None:
        run, (round, agent) = self._part.runs[row], self._turns[row]
        if not len(round):
            return None
        turn = np.full((round.max() + 1, run["agents"]), NOTHING)
        turn[round, agent] = np.arange(*self._turns.start[row : row + 2])
        coordinator = NOTHING if run.get("coordinator") is None else run["coordinator"]
        events = np.array(self._events[row])
        table, leaders, start, codes = _trace(
            turn,
            *self._names,
            *self._counts,
            events,
            run.get("memory", True),
            coordinator,
            with_options,
        )
        return Picks._make([*table.T, *leaders.T, start, codes])


def _flat(lists: pl.Series) -> tuple[Any, Any]:
    lengths = lists.list.len().fill_null(0).to_numpy()
    values = lists.filter(lengths > 0).explode().to_numpy(writable=True)
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]), values


@compiled
def _trace(
    turn: Ints,
    name_start: Ints,
    names: Ints,
    count_start: Ints,
    counts: Floats,
    events: Ints,
    memory: bool,
    coordinator: int,
    with_options: bool,
) -> tuple[Ints, Floats, Ints, Ints]:
    kind, round, agent, target, value = events
    agents, words = turn.shape[1], (turn.shape[1] + 63) // 64
    # Side by side, so that a pair's four ties cost one read from memory.
    ties = np.zeros((agents, words, 4), np.int64)
    now, before, partners, following = ties[..., 0], ties[..., 1], ties[..., 2], ties[..., 3]
    cleared = 0
    followers, most = np.zeros(agents, np.int64), 0
    table, leaders = np.empty((len(kind), 6), np.int64), np.empty((len(kind), 2))
    room = 0
    for event in range(len(kind) if with_options else 0):
        at = turn[round[event], agent[event]]
        room += name_start[at + 1] - name_start[at] if at != NOTHING else 0
    start, codes, made, settled = np.zeros(len(kind) + 1, np.int64), np.empty(room, np.int64), 0, 0
    for event in range(len(kind)):
        if kind[event] == SEED:
            followers[target[event]] += value[event]
            most = max(most, followers[target[event]])
            continue
        if round[event] != round[settled]:
            # Only now does the last round's work become something that agents could know.
            for past in range(cleared, settled):
                if kind[past] == MESSAGE:
                    before[target[past], agent[past] >> 6] = 0
            for past in range(settled, event):
                a, b = agent[past], target[past]
                if kind[past] == FOLLOW:
                    followers[b] += 1
                    most = max(most, followers[b])
                elif kind[past] == MESSAGE:
                    now[a, b >> 6] = 0
                    if round[past] == round[event] - 1:
                        put(before, b, a)
                    if memory:
                        put(partners, a, b)
                        put(partners, b, a)
            cleared, settled = settled, event
        me, taken = agent[event], following if kind[event] == FOLLOW else now
        at, slot, chosen, options, leading = turn[round[event], me], NOTHING, 0, 0, 0
        shown = name_start[at + 1] - name_start[at] if at != NOTHING else 0
        for place in range(shown):
            other = names[name_start[at] + place]
            if has(taken, me, other):
                continue
            code = 0
            if with_options:
                code = (place < 2) + 2 * has(before, me, other) + 4 * has(partners, me, other)
                code += 8 * (other == coordinator)
                if count_start[at + 1] > count_start[at]:
                    code += FLAGS * int(10.0 * counts[count_start[at] + place] + 0.5)
                codes[start[made] + options] = code
            if other == target[event]:
                slot, chosen = place, code
            options, leading = options + 1, leading + (followers[other] == most)
        put(taken, me, target[event])
        if slot != NOTHING:
            table[made] = kind[event], round[event], me, slot, shown, chosen
            leaders[made, 0] = (followers[target[event]] == most) * 1.0 if most else np.nan
            leaders[made, 1] = leading / options if most else np.nan
            start[made + 1] = start[made] + options * with_options
            made += 1
    return table[:made], leaders[:made], start[: made + 1], codes[: start[made]]
