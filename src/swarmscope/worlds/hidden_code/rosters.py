"""Whom each agent is shown, and in what order."""

import numpy as np

from swarmscope.engine.topologies import Network
from swarmscope.log import NOTHING
from swarmscope.stats.arrays import Ints, Keys
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_below


@compiled
def draw_rosters(row: Ints, agent: Ints, network: Network, width: int, key: Keys) -> Ints:
    """For each turn, up to `width` of the agent's out-neighbours in a uniformly random order.

    If the network has no edges, all other agents are neighbours. A sample costs time in proportion
    to its own size.
    """
    agents, start, target = network
    rosters = np.full((len(row), width), NOTHING, np.int32)
    order, swapped, stream = np.arange(agents), np.empty(width, np.int64), key[:1].copy()
    for turn in range(len(row)):
        node, stream[0] = row[turn] * agents + agent[turn], key[turn]
        count = start[node + 1] - start[node] if len(target) else agents - 1
        size = min(width, count)
        for slot in range(size):
            swapped[slot] = other = slot + next_below(stream, count - slot)
            pick, order[other] = order[other], order[slot]
            neighbour = target[start[node] + pick] if len(target) else pick + (pick >= agent[turn])
            rosters[turn, slot] = neighbour
        for slot in range(size):
            order[swapped[slot]] = swapped[slot]
    return rosters


def in_fixed_order(rosters: Ints) -> Ints:
    # As an unsigned number, NOTHING is the largest, and stays at the end.
    return np.sort(rosters.view(np.uint32), axis=1).view(np.int32)
