"""A Markov chain over strongly connected digraphs, for those too sparse to find by rejection.

Each move is proposed as often as its reverse and is kept only if the graph stays simple and
strongly connected, so the uniform distribution is stationary. The moves are: give an edge a new
end; swap the targets of two edges; lift an agent out of a path and set it into another edge.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmscope.stats.arrays import Ints, Keys
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_below, shuffle


class _LinkedGraph(NamedTuple):
    """`ends[0, e]` is edge e's source and `ends[1, e]` its target. Each side has linked lists."""

    ends: Ints
    first: Ints
    following: Ints
    seen: Ints
    queue: Ints
    searches: Ints


def by_rewiring(agents: int, edges: int, stream: Keys) -> Ints:
    """Start from a random cycle with random chords, and try about 12 ln(edges) moves an edge."""
    cycle = np.arange(agents)
    shuffle(stream, cycle)
    pairs = dict.fromkeys(zip(cycle.tolist(), np.roll(cycle, -1).tolist(), strict=True))
    while len(pairs) < edges:
        source, target = next_below(stream, agents), next_below(stream, agents)
        if source != target:
            pairs[source, target] = None
    graph = _LinkedGraph(
        ends=np.array(list(pairs)).T.copy(),
        first=np.full((2, agents), -1),
        following=np.full((2, edges), -1),
        seen=np.zeros((2, agents), np.int64),
        queue=np.zeros((2, agents), np.int64),
        searches=np.zeros(1, np.int64),
    )
    # With one edge an agent, the graphs are just the cycles, and the start is already uniform.
    moves = 0 if edges == agents else int(edges * (30 + 12 * math.log(edges)))
    _walk(graph, moves, stream)
    return graph.ends.T


@compiled
def _walk(graph: _LinkedGraph, moves: int, stream: Keys) -> None:
    agents, edges = graph.first.shape[1], graph.ends.shape[1]
    for side in range(2):
        for edge in range(edges):
            graph.following[side, edge] = graph.first[side, graph.ends[side, edge]]
            graph.first[side, graph.ends[side, edge]] = edge
    for _ in range(moves):
        edge, move = next_below(stream, edges), next_below(stream, 4)
        if move < 2:
            _move_end(graph, edge, move, next_below(stream, agents))
        elif move == 2:
            _swap_targets(graph, edge, next_below(stream, edges))
        else:
            _reinsert(graph, edge, next_below(stream, agents))


@compiled
def _move_end(graph: _LinkedGraph, edge: int, side: int, agent: int) -> None:
    source, target = graph.ends[0, edge], graph.ends[1, edge]
    if _is_free(graph, source if side else agent, agent if side else target):
        _set_end(graph, edge, side, agent)
        if not _reaches(graph, source, target):
            _set_end(graph, edge, side, target if side else source)


@compiled
def _swap_targets(graph: _LinkedGraph, one: int, other: int) -> None:
    a, b, c, d = graph.ends[0, one], graph.ends[1, one], graph.ends[0, other], graph.ends[1, other]
    if _is_free(graph, a, d) and _is_free(graph, c, b):
        _set_end(graph, one, 1, d)
        _set_end(graph, other, 1, b)
        if not (_reaches(graph, a, b) and _reaches(graph, c, d)):
            _set_end(graph, one, 1, b)
            _set_end(graph, other, 1, d)


@compiled
def _reinsert(graph: _LinkedGraph, edge: int, agent: int) -> None:
    """Turn a → agent → b and c → d into a → b and c → agent → d."""
    outward, inward = graph.first[0, agent], graph.first[1, agent]
    if graph.following[0, outward] >= 0 or graph.following[1, inward] >= 0:
        return
    a, b, d = graph.ends[0, inward], graph.ends[1, outward], graph.ends[1, edge]
    if edge != outward and edge != inward and _is_free(graph, a, b):
        _set_end(graph, inward, 1, b)
        _set_end(graph, outward, 1, d)
        _set_end(graph, edge, 1, agent)


@compiled
def _is_free(graph: _LinkedGraph, source: int, target: int) -> bool:
    edge = graph.first[0, source]
    while edge >= 0 and graph.ends[1, edge] != target:
        edge = graph.following[0, edge]
    return bool(edge < 0 and source != target)


@compiled
def _set_end(graph: _LinkedGraph, edge: int, side: int, agent: int) -> None:
    first, following, old = graph.first, graph.following, graph.ends[side, edge]
    if first[side, old] == edge:
        first[side, old] = following[side, edge]
    else:
        before = first[side, old]
        while following[side, before] != edge:
            before = following[side, before]
        following[side, before] = following[side, edge]
    graph.ends[side, edge] = agent
    following[side, edge] = first[side, agent]
    first[side, agent] = edge


@compiled
def _reaches(graph: _LinkedGraph, source: int, target: int) -> bool:
    """Search from both ends in turn, which in a random graph meets after about √N agents."""
    ends, first, following, seen, queue, searches = graph
    searches[0] += 1
    search = searches[0]
    seen[0, source] = seen[1, target] = search
    queue[0, 0], queue[1, 0] = source, target
    side, head, tail, other_head, other_tail = 0, 0, 1, 0, 1
    while head < tail:
        edge = first[side, queue[side, head]]
        while edge >= 0:
            agent = ends[1 - side, edge]
            if seen[1 - side, agent] == search:
                return True
            if seen[side, agent] != search:
                seen[side, agent] = search
                queue[side, tail] = agent
                tail += 1
            edge = following[side, edge]
        side, head, tail, other_head, other_tail = 1 - side, other_head, other_tail, head + 1, tail
    return False
