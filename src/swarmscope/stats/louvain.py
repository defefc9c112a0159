"""The modularity of the best partition that the Louvain method finds (Blondel et al. 2008)."""

import numpy as np

from swarmscope.stats.arrays import Floats, Ints, Keys, read_only
from swarmscope.stats.kernels import compiled, compiled_after
from swarmscope.stats.random import shuffle

# Stop once at most 1 node in 200 moves: the last few moves would each cost a pass over all edges.
_SETTLED = 200


def modularities(
    sender: Ints, targets: Ints, weight: Ints, period: Ints, agents: int, stream: Keys
) -> Floats:
    """Newman's modularity Q for each row of `targets` and each period (NaN for an empty one).

    The graph is undirected, and message m adds `weight[m]` to its edge; period k is
    `period[k]:period[k + 1]`. One greedy search in a random order gives a lower bound on the best
    Q. Random graphs score well above zero, so compare Q with that of a null model under the same
    search. Gains are exact integers, which holds up to a total weight of a billion. The periods are
    split evenly among the keys of `stream`.
    """
    result, most = np.full((len(targets), len(period) - 1), np.nan), int(np.diff(period).max())
    # An edge is its two ends and then its weight. A neighbour is a node and then that weight.
    ends, neighbour = np.empty((3, most), np.int64), np.empty((2, 2 * most), np.uint32)
    space = np.zeros((7, agents + 1), np.int64)
    # Numba would compile the search once for arrays that can be written, and once for others.
    sender, weight = read_only(sender), read_only(weight)
    _search_all(sender, targets, weight, period, ends, neighbour, space, stream, result)
    return result


@compiled_after(30_000, lambda _, targets, *__: targets.size)
def _search_all(
    sender: Ints,
    targets: Ints,
    weight: Ints,
    period: Ints,
    ends: Ints,
    neighbour: Ints,
    space: Ints,
    streams: Keys,
    result: Floats,
) -> None:
    periods = len(period) - 1
    for row in range(len(targets)):
        for index in range(periods):
            first, edges = period[index], period[index + 1] - period[index]
            is_a_star = True
            for edge in range(edges):
                ends[0, edge], ends[1, edge] = sender[first + edge], targets[row, first + edge]
                ends[2, edge] = weight[first + edge]
                is_a_star &= ends[0, edge] == ends[0, 0]
            if edges and is_a_star:
                # One agent sent everything, as a supervisor does. No split beats a single group.
                result[row, index] = 0.0
            elif edges:
                stream = streams[index * len(streams) // periods :]
                result[row, index] = _search(ends, edges, neighbour, space, stream)


@compiled
def _search(ends: Ints, edges: int, neighbour: Ints, space: Ints, stream: Keys) -> float:
    """Move nodes, merge each community into one node, and repeat. Overwrites `ends`."""
    degree, total, community, number = space[0], space[1], space[2], space[3]
    nodes, volume = len(degree) - 1, 0
    for node in range(nodes):
        degree[node] = 0
    for edge in range(edges):
        degree[ends[0, edge]] += ends[2, edge]
        degree[ends[1, edge]] += ends[2, edge]
        volume += 2 * ends[2, edge]
    while _move_nodes(ends, edges, nodes, volume, neighbour, space, stream):
        merged = between = 0
        for node in range(nodes):
            if total[node]:
                number[node], degree[merged] = merged, total[node]
                merged += 1
        for edge in range(edges):
            one, other = number[community[ends[0, edge]]], number[community[ends[1, edge]]]
            ends[0, between], ends[1, between], ends[2, between] = one, other, ends[2, edge]
            between += one != other
        nodes, edges = merged, between
    expected, crossing = 0.0, 0
    for node in range(nodes):
        share = degree[node] / volume
        expected += share * share
    for edge in range(edges):
        crossing += 2 * ends[2, edge]
    return float(1 - crossing / volume - expected)


@compiled
def _move_nodes(
    ends: Ints, edges: int, nodes: int, volume: int, neighbour: Ints, space: Ints, stream: Keys
) -> bool:
    """Put each node in the neighbouring community that gains most, until almost none gains."""
    degree, total, community, order = space[0], space[1], space[2], space[3, :nodes]
    start, links, met = space[4], space[5], space[6]
    for node in range(nodes + 1):
        start[node] = 0
    for edge in range(edges):
        start[ends[0, edge]] += 1
        start[ends[1, edge]] += 1
    for node in range(nodes):
        start[node + 1] += start[node]
        order[node], community[node], total[node] = node, node, degree[node]
    for edge in range(edges):
        for side in range(2):
            start[ends[side, edge]] -= 1
            slot = np.uint64(start[ends[side, edge]])
            neighbour[0, slot], neighbour[1, slot] = ends[1 - side, edge], ends[2, edge]
    shuffle(stream, order)
    improved, moved = False, nodes
    while moved > nodes // _SETTLED:
        moved = 0
        for node in order:
            count, own = 0, community[node]
            for at in range(start[node], start[node + 1]):
                group = np.uint32(community[neighbour[0, np.uint64(at)]])
                met[count] = group
                count += links[group] == 0
                links[group] += neighbour[1, np.uint64(at)]
            total[own] -= degree[node]
            best, most = own, links[own] * volume - total[own] * degree[node]
            for at in range(count):
                gain = links[met[at]] * volume - total[met[at]] * degree[node]
                if gain > most:
                    best, most = met[at], gain
                links[met[at]] = 0
            total[best] += degree[node]
            community[node] = best
            moved += best != own
        improved |= moved > 0
    return improved
