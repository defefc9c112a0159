"""Peers drawn each round in proportion to reputation, which builds in preferential attachment."""

import numpy as np

from swarmscope.stats.arrays import Floats, Ints, Keys
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_uniform

PEERS = 2


@compiled
def draw_peers(reputation: Floats, key: Keys) -> Ints:
    """Each run's edges from every agent to two others, drawn in proportion to reputation."""
    rows, agents = reputation.shape
    peers = min(PEERS, agents - 1)
    graphs = np.empty((rows, agents * peers, 2), np.int64)
    streams = key.copy()
    for row in range(rows):
        stream, total = streams[row : row + 1], np.cumsum(reputation[row])
        for agent in range(agents):
            previous = agent
            for edge in range(agent * peers, (agent + 1) * peers):
                peer = agent
                while peer in (agent, previous):
                    peer = int(np.searchsorted(total, next_uniform(stream) * total[-1], "right"))
                graphs[row, edge, 0], graphs[row, edge, 1] = agent, peer
                previous = peer
    return graphs
