"""Finds chains of messages that repeat the same route."""

from typing import NamedTuple

import numpy as np

from swarmscope.stats.arrays import Bools, Ints
from swarmscope.stats.kernels import compiled_after


class Repeats(NamedTuple):
    """`order` lists the messages chain by chain. Repeat k is `order[start[k]:stop[k]]`, in which
    every message takes the same edge as the one `period[k]` before it."""

    order: Ints
    start: Ints
    stop: Ints
    period: Ints


@compiled_after(100_000, lambda sender, *_: len(sender))
def chains(sender: Ints, target: Ints, hands_off: Bools, agents: int) -> Ints:
    """Number the chains. A message continues the chain of the last one that its sender received
    and has not passed on. Failing that, a handoff continues its sender's last chain, because a
    call's return is seldom logged. Agents are numbered from 0 up to `agents`, over all runs."""
    chain, holding, last = np.arange(len(sender)), np.full(agents, -1), np.full(agents, -1)
    for message in range(len(sender)):
        me = sender[message]
        if holding[me] >= 0:
            chain[message] = holding[me]
        elif hands_off[message] and last[me] >= 0:
            chain[message] = last[me]
        holding[me], last[me] = -1, chain[message]
        holding[target[message]] = chain[message]
    return chain


def repeats(chain: Ints, edge: Ints) -> Repeats:
    """The longest stretches of each chain that go round a route of any length twice or more.

    A route that takes one edge twice in a lap is not found.
    """
    order = np.argsort(chain, kind="stable")
    chain, edge = chain[order], edge[order]
    by_edge, period = np.lexsort((edge, chain)), np.zeros(len(order) + 1, np.int64)
    again = (np.diff(chain[by_edge]) == 0) & (np.diff(edge[by_edge]) == 0)
    period[by_edge[1:][again]] = np.diff(by_edge)[again]
    changes = np.flatnonzero(np.diff(period, prepend=0))
    first, stop, period = changes[:-1], changes[1:], period[changes[:-1]]
    twice = (period > 0) & (stop - first >= period)
    return Repeats(order, (first - period)[twice], stop[twice], period[twice])
