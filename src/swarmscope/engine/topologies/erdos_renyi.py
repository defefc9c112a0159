"""Random strongly connected digraphs with a fixed number of edges."""

import numpy as np

from swarmscope.stats.arrays import Ints, Keys
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_below

_REJECTION_EDGES = 200_000
_REJECTION_TRIES = 30
_MOST_CHAINED, _SPARSE = 2_000, 0.1


def erdos_renyi(agents: int, edges: int, key: Keys, always_chain: bool = False) -> list[Ints]:
    """For each key, a graph drawn uniformly from the strongly connected ones with these sizes.

    Rejection sampling is exact. Where it finds nothing within a fixed amount of work, a Markov
    chain with the same stationary distribution takes over. Both are slow for a sparse graph of
    thousands of agents, which has a method of its own unless `always_chain` is set.
    """
    if agents > _MOST_CHAINED and edges < _SPARSE * agents**2 and not always_chain:
        from swarmscope.engine.topologies.large_sparse import large_sparse

        return [large_sparse(agents, edges, np.random.default_rng(one)) for one in key]
    tries = max(_REJECTION_TRIES, _REJECTION_EDGES // edges)
    graphs = np.empty((len(key), edges, 2), np.int64)
    for row in range(len(key)):
        stream = key[row : row + 1].copy()
        if not by_rejection(agents, graphs[row], tries, stream):
            from swarmscope.engine.topologies.rewiring import by_rewiring

            graphs[row] = by_rewiring(agents, edges, stream)
    return list(graphs)


@compiled
def by_rejection(agents: int, graph: Ints, tries: int, stream: Keys) -> bool:
    """Fill `graph` with uniform sets of edges until one is strongly connected."""
    edges, pairs = len(graph), agents * (agents - 1)
    slots = 2 * edges + 1
    taken = np.empty(slots, np.int64)
    degree = np.empty((2, agents), np.int64)
    for _ in range(tries):
        taken[:] = -1
        degree[:] = 0
        for edge in range(edges):
            # Floyd's sampling without replacement, over an open-addressed table.
            last = pairs - edges + edge
            for pair in (next_below(stream, last + 1), last):
                slot = pair * 2654435761 % 2147483647 % slots
                while taken[slot] not in (-1, pair):
                    slot = slot + 1 if slot + 1 < slots else 0
                if taken[slot] == -1:
                    break
            taken[slot] = pair
            source, offset = divmod(pair, agents - 1)
            target = offset + (offset >= source)
            graph[edge, 0], graph[edge, 1] = source, target
            degree[0, source] += 1
            degree[1, target] += 1
        if degree.min() > 0 and _reaches_all(agents, graph, 0) and _reaches_all(agents, graph, 1):
            return True
    return False


@compiled
def _reaches_all(agents: int, graph: Ints, side: int) -> bool:
    """Whether agent 0 reaches all others, along the edges (side 0) or against them (side 1)."""
    reached = np.zeros(agents, np.bool_)
    reached[0] = True
    count, before = 1, 0
    while before < count < agents:
        before = count
        for edge in range(len(graph)):
            if reached[graph[edge, side]] and not reached[graph[edge, 1 - side]]:
                reached[graph[edge, 1 - side]] = True
                count += 1
    return count == agents
