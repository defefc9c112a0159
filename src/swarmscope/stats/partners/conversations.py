"""Telling the messages that start a conversation from those that continue one."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from swarmscope.stats.arrays import Ints
from swarmscope.stats.kernels import compiled, compiled_after

_DEEPEST, _MESSAGES_SHUFFLED, _LEVEL = 8, 3_000, 0.02
_SLACK = 0.05
"""Leaving out the continuing messages spreads the rest more evenly, which lowers the shuffles."""


class Exchanges(NamedTuple):
    """Messages in their order. Team k has the agents `start[k]:start[k + 1]`, and its messages lie
    together. A team is one run, or several. No conversation lasts past the end of a `run`."""

    sender: Ints
    target: Ints
    run: Ints
    start: Ints

    @property
    def team(self) -> Ints:
        return np.searchsorted(self.start, self.sender, "right") - 1


def distances(messages: Exchanges, deepest: int) -> Ints:
    """How lately each message's two agents had dealt with each other, in either direction.

    0 if each was the other's latest partner, and 1 if the sender's last message had the same
    recipient. Otherwise k, if one was the other's kth latest partner, and `deepest + 1` if it was
    longer ago or never.
    """
    return _distances(*messages[:3], new_memory(int(messages.start[-1]), deepest))


def conversation_depth(messages: Exchanges) -> int:
    """The greatest distance at which a message still continues a conversation.

    It is 0 where conversations follow one another, and more where they overlap or replies come
    late. It is raised for as long as the remaining messages go to recent partners more often than
    they do in shuffled order. Shuffling keeps hubs and cliques, so they do not raise it. At most
    half of a team counts as recent.
    """
    deepest = min(_DEEPEST, (int(np.diff(messages.start).max()) - 1) // 2)
    real, rng = distances(messages, deepest), np.random.default_rng(0)
    for depth in range(deepest):
        left = real > depth
        sender, target, run, team = (column[left] for column in (*messages[:3], messages.team))
        shuffled = np.zeros(deepest + 2)
        for _ in range(min(20, -(-_MESSAGES_SHUFFLED // len(run)))):
            order = np.lexsort((rng.random(len(run)), team))
            mixed = Exchanges(sender[order], target[order], run, messages.start)
            shuffled += np.bincount(distances(mixed, deepest), minlength=deepest + 2)
        chance = np.cumsum(shuffled[depth + 1 : -1]) / shuffled[depth + 1 :].sum()
        near = np.cumsum(np.bincount(real, minlength=deepest + 2)[depth + 1 : -1])
        if (bdtrc(near - 1, len(run), np.minimum(chance + _SLACK, 1)) > _LEVEL).all():
            return depth
    return deepest


def new_memory(agents: int, depth: int) -> Ints:
    """A row for each agent: the run in which it was last seen, its last recipient, and then its
    latest partners."""
    return np.full((agents, max(depth, 1) + 2), -1, np.int64)


@compiled
def distance(memory: Ints, run: int, one: int, other: int) -> int:
    ours = theirs = memory.shape[1] - 1
    if memory[one, 0] != run or memory[other, 0] != run:
        return int(ours)
    for rank in range(1, memory.shape[1] - 1):
        ours = rank if memory[one, rank + 1] == other else ours
        theirs = rank if memory[other, rank + 1] == one else theirs
    return 0 if ours == theirs == 1 else 1 if memory[one, 1] == other else int(min(ours, theirs))


@compiled
def remember(memory: Ints, run: int, one: int, other: int) -> None:
    for agent, partner in ((one, other), (other, one)):
        if memory[agent, 0] != run:
            for column in range(memory.shape[1]):
                memory[agent, column] = -1 if column else run
        moved = partner
        for column in range(2, memory.shape[1]):
            memory[agent, column], moved = moved, memory[agent, column]
            if moved == partner:
                break
    memory[one, 1] = other


@compiled_after(30_000, lambda sender, *_: len(sender))
def _distances(sender: Ints, target: Ints, run: Ints, memory: Ints) -> Ints:
    found = np.empty(len(sender), np.int64)
    for at in range(len(sender)):
        found[at] = distance(memory, run[at], sender[at], target[at])
        remember(memory, run[at], sender[at], target[at])
    return found
