"""Drawing each conversation's recipient again, from the agents who could have been chosen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swarmscope.stats.arrays import Bools, Floats, Ints, Keys, offsets
from swarmscope.stats.kernels import compiled_after
from swarmscope.stats.partners.conversations import Exchanges, distance, new_memory, remember
from swarmscope.stats.random import next_pair

_NUMBERS_AT_ONCE, _PATIENCE = 4_000_000, 3


class Options(NamedTuple):
    """Agent a may choose among `agent[first[a]:first[a] + size[a]]`. Agent b is drawn in
    proportion to `appeal[b]`, which is at most 1."""

    agent: Ints
    first: Ints
    size: Ints
    appeal: Floats

    @classmethod
    def along(cls, source: Ints, target: Ints, start: Ints, appeal: Floats) -> "Options":
        """Along these edges. An agent that is the source of none may choose anyone in its team."""
        agents, size = int(start[-1]), np.diff(start)
        listed = offsets(source, agents)
        has_edges = np.diff(listed) > 0
        return cls(
            np.append(np.arange(agents), target[np.argsort(source, kind="stable")]),
            np.where(has_edges, agents + listed[:-1], np.repeat(start[:-1], size)),
            np.where(has_edges, np.diff(listed), np.repeat(size, size)),
            appeal,
        )


class _Presence(NamedTuple):
    """When agents take part, on a clock that counts conversations. An agent's first gap runs from
    `last` to `next`. `following[c]` is when conversation c's sender and target next take part."""

    last: Ints
    next: Ints
    following: Ints
    patience: Ints


def redraw(
    messages: Exchanges, opens: Bools, depth: int, options: Options, draws: int, stream: Keys
) -> Iterator[Ints]:
    """Recipients for the messages that open a conversation: a row for each draw, a few at a time.

    Each is drawn from the sender's options, less its recent partners and the absent. An agent is
    absent during a gap in which its team starts more than three conversations for each member,
    or more than one if the gap is at the team's start or end.
    The conversation at hand is left out of that, so a newcomer's first message is not drawn
    again, and nor is any other whose real recipient could not have been drawn.
    """
    step, presence = max(1, _NUMBERS_AT_ONCE // int(opens.sum())), _presence(messages, opens)
    for first in range(0, draws, step):
        targets = np.tile(messages.target[opens].astype(np.int32), (min(step, draws - first), 1))
        memory = new_memory(int(messages.start[-1]), depth)
        _redraw(messages, opens, depth, options, presence, memory, targets, stream)
        yield targets


def _presence(messages: Exchanges, opens: Bools) -> _Presence:
    ends = np.column_stack([messages.sender[opens], messages.target[opens]]).ravel()
    team = np.repeat(np.arange(len(messages.start) - 1), np.diff(messages.start))
    clock = offsets(messages.team[opens], len(messages.start) - 1)
    order = np.argsort(ends, kind="stable")
    agent, when = ends[order], order // 2
    is_first = np.diff(agent, prepend=-1) != 0
    members = np.bincount(team[agent[is_first]], minlength=len(clock) - 1)[team]
    last, end = clock[team] - (_PATIENCE - 1) * members, clock[team + 1] + (_PATIENCE - 1) * members
    following = np.empty(len(ends), np.int64)
    following[order] = np.where(np.roll(is_first, -1), end[agent], np.roll(when, -1))
    # An agent that never takes part gets no gap at all: its appeal says whether it can be drawn.
    upcoming = last.copy()
    upcoming[agent[is_first]] = when[is_first]
    return _Presence(last, upcoming, following.reshape(-1, 2), _PATIENCE * members)


@compiled_after(20_000, lambda _, opens, *rest: len(opens) + rest[-2].size)
def _redraw(
    messages: Exchanges,
    opens: Bools,
    depth: int,
    options: Options,
    presence: _Presence,
    memory: Ints,
    targets: Ints,
    stream: Keys,
) -> None:
    last, upcoming, patience = presence.last.copy(), presence.next.copy(), presence.patience
    clock, state = 0, stream[0]
    for at in range(len(opens)):
        me, real, run = messages.sender[at], messages.target[at], messages.run[at]
        if opens[at]:
            upcoming[me], upcoming[real] = presence.following[clock]
            drawn = options.appeal[real] > 0 and upcoming[real] - last[real] <= patience[real]
            for draw in range(len(targets) if drawn else 0):
                while True:
                    state, chance, pick = next_pair(state)
                    to = options.agent[options.first[me] + int(pick * options.size[me])]
                    present = to != me and upcoming[to] - last[to] <= patience[to]
                    new = present and distance(memory, run, me, to) > depth
                    if new and chance < options.appeal[to]:
                        break
                targets[draw, clock] = to
            last[me] = last[real] = clock
            clock += 1
        remember(memory, run, me, real)
    stream[0] = state
