"""Each message and follow, set against the roster that its agent was shown."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from swarmscope.analysis.run_arrays import ByRun, RunArrays
from swarmscope.log import NOTHING, Origin
from swarmscope.stats.arrays import Bools, Floats, Ints
from swarmscope.stats.choice import Choices
from swarmscope.stats.kernels import compiled

MESSAGE, FOLLOW, SEED = range(3)
_KINDS = {"message": MESSAGE, "follow": FOLLOW, "fake_followers": SEED}
TERMS = ("primacy", "reply", "partner", "deference", "social_proof")
_FLAGS = 16
"""An option is coded as one number: a bit for each of the first four terms, plus this times the
rank of the follower count that was shown beside it."""


class Picks(NamedTuple):
    """A run's choices. A second message to one agent in a round is no choice, and is left out.

    `leader_chance` is the share of the options that led in followers, and NaN before anyone has
    one. Choice c had the options `codes[start[c]:start[c + 1]]`, of which it took `chosen[c]`.
    `counts` are the distinct follower counts that were shown, in order.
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
    counts: Floats

    def choices(self, own: Bools) -> Choices:
        sizes, every = np.diff(self.start), np.arange(_FLAGS * len(self.counts))
        flags = [every >> bit & 1 for bit in range(len(TERMS) - 1)]
        return Choices(
            start=np.concatenate([[0], np.cumsum(sizes[own])]),
            option=self.codes[np.repeat(own, sizes)],
            chosen=self.chosen[own],
            features=np.column_stack([*flags, np.log1p(self.counts[every // _FLAGS], dtype=float)]),
        )


class Rosters:
    def __init__(self, part: RunArrays) -> None:
        self._part = part
        shown = part.log.table("shown").filter(kind="roster")
        self._turns = ByRun(part, shown, "round", "agent")
        self._names, self._counts = (_flat(shown[column]) for column in ("items", "values"))
        chosen = pl.col("origin").ne_missing(Origin.WORLD) & pl.col("target").is_not_null()
        events = (
            part.of_kind(*_KINDS)
            .filter(chosen)
            .with_columns(pl.col("kind").replace_strict(_KINDS, return_dtype=pl.Int64))
        )
        self._events = ByRun(part, events, "kind", "round", "agent", "target", "value")

    def picks(self, row: int, with_options: bool) -> Picks | None:
        run, (round, agent) = self._part.runs[row], self._turns[row]
        if not len(round):
            return None
        turns = self._turns.start[row : row + 2]
        events = np.array(self._events[row])
        events = events[:, events[2] < run["agents"]]
        turn = np.full((max(round.max(), events[1].max(initial=0)) + 1, run["agents"]), NOTHING)
        turn[round, agent] = np.arange(*turns)
        acts = events[:4, events[0] != SEED]
        messages = acts[:, acts[0] == MESSAGE]
        count_start, counts = self._counts
        shown = counts[slice(*count_start[turns])] if with_options else counts[:0]
        distinct = np.unique(np.append(shown, counts.dtype.type(0)))
        done = _sorted_by(acts, 2), _sorted_by(messages, 3), _leaders(events, *turn.shape)
        coordinator = NOTHING if run.get("coordinator") is None else run["coordinator"]
        rules = run.get("memory", True), coordinator, with_options
        rosters = *self._names, *self._counts, distinct
        table, leaders, start, codes = _trace(turn, *rosters, *done, *rules)
        return Picks._make([*table.T, *leaders.T, start, codes, distinct])


def _flat(lists: pl.Series) -> tuple[Any, Any]:
    lengths = lists.list.len().fill_null(0).to_numpy()
    values = lists.filter(lengths > 0).explode().to_numpy(writable=True)
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]), values


def _sorted_by(events: Ints, field: int) -> Ints:
    return np.take(events, np.argsort(events[field], kind="stable"), axis=1)


def _leaders(events: Ints, rounds: int, agents: int) -> Bools:
    """Who has the most followers, and at least one, as each round starts."""
    kind, round, _, target, value = events[:, events[0] != MESSAGE]
    gained = np.zeros((rounds + 1, agents), np.int64)
    np.add.at(gained, (round + (kind == FOLLOW), target), np.where(kind == SEED, value, 1))
    followers = gained.cumsum(axis=0)
    leads: Bools = followers >= np.maximum(followers.max(axis=1, keepdims=True), 1)
    return leads


@compiled
def _trace(
    turn: Ints,
    name_start: Ints,
    names: Ints,
    count_start: Ints,
    counts: Floats,
    distinct: Floats,
    acts: Ints,
    received: Ints,
    leads: Bools,
    memory: bool,
    coordinator: int,
    with_options: bool,
) -> tuple[Ints, Floats, Ints, Ints]:
    """Goes through one agent's whole run at a time, so that only its own ties are held."""
    kind, round, agent, target = acts
    _, heard_in, sender, recipient = received
    rounds, agents = turn.shape
    # A tie is marked with its owner, and its round if that matters, so none is ever cleared.
    wrote, heard, partners, following = np.full((4, agents), NOTHING)
    anyone_leads = leads.sum(axis=1) > 0
    table, leaders = np.empty((len(kind), 6), np.int64), np.empty((len(kind), 2))
    room = 0
    for event in range(len(kind) if with_options else 0):
        at = turn[round[event], agent[event]]
        room += name_start[at + 1] - name_start[at] if at != NOTHING else 0
    start, codes = np.zeros(len(kind) + 1, np.int64), np.empty(room, np.int32)
    made, sent, read = 0, 0, 0
    for event in range(len(kind)):
        me, now = agent[event], round[event]
        # An agent knows only what happened before this round.
        while (agent[sent], round[sent]) < (me, now):
            if kind[sent] == MESSAGE and agent[sent] == me:
                partners[target[sent]] = me
            sent += 1
        while read < len(sender) and (recipient[read], heard_in[read]) < (me, now):
            if recipient[read] == me:
                partners[sender[read]] = me
                heard[sender[read]] = me * rounds + heard_in[read] + 1
            read += 1
        this_turn = me * rounds + now
        taken, mark = (following, me) if kind[event] == FOLLOW else (wrote, this_turn)
        at, slot, chosen, options, leading = turn[now, me], NOTHING, 0, 0, 0
        shown = name_start[at + 1] - name_start[at] if at != NOTHING else 0
        for place in range(shown):
            other = names[name_start[at] + place]
            if taken[other] == mark:
                continue
            code = 0
            if with_options:
                code = (place < 2) + 2 * (heard[other] == this_turn)
                code += 4 * (memory and partners[other] == me) + 8 * (other == coordinator)
                if count_start[at + 1] > count_start[at]:
                    code += _FLAGS * np.searchsorted(distinct, counts[count_start[at] + place])
                codes[start[made] + options] = code
            if other == target[event]:
                slot, chosen = place, code
            options, leading = options + 1, leading + leads[now, other]
        taken[target[event]] = mark
        if slot != NOTHING:
            table[made] = kind[event], now, me, slot, shown, chosen
            leaders[made, 0] = leads[now, target[event]] * 1.0 if anyone_leads[now] else np.nan
            leaders[made, 1] = leading / options if anyone_leads[now] else np.nan
            start[made + 1] = start[made] + options * with_options
            made += 1
    return table[:made], leaders[:made], start[: made + 1], codes[: start[made]]
