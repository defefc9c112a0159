"""Undirected graphs, as arrays of (one end, other end) pairs, each named as its topology is."""

import random

import numpy as np

from swarmscope.stats.arrays import Ints


def chain(agents: int) -> Ints:
    return _under(np.arange(agents - 1))


def ring(agents: int) -> Ints:
    return np.vstack([chain(agents), [agents - 1, 0]])


def star(agents: int) -> Ints:
    return _under(np.zeros(agents - 1, np.int64))


def tree(agents: int) -> Ints:
    """A binary tree, filled level by level from agent 0."""
    return _under(np.arange(agents - 1) // 2)


def hierarchical(agents: int, team_size: int) -> Ints:
    """Agent 0 is linked to the team leads. Teams are consecutive agents, led by their first."""
    position = np.arange(agents - 1)
    return _under(np.where(position % team_size, position - position % team_size + 1, 0))


def modular(agents: int, team_size: int) -> Ints:
    """Cliques of consecutive agents, each joined to the next. Three or more form a ring."""
    firsts = range(0, agents, team_size)
    cliques = [first + complete(min(team_size, agents - first)) for first in firsts]
    bridges = [[first - 1, first] for first in firsts[1:]]
    if len(firsts) > 2:
        bridges.append([agents - 1, 0])
    return np.vstack([*cliques, *bridges])


def complete(agents: int) -> Ints:
    return np.column_stack(np.triu_indices(agents, 1))


def sparse_mesh(agents: int, degree: int, seed: int) -> Ints:
    """A connected random regular graph, by Steger and Wormald's method: close to uniform."""
    import networkx as nx

    rng = random.Random(seed)
    # The method stalls on dense graphs, so draw those as the complement of a sparse one.
    drawn_degree = min(degree, agents - 1 - degree)
    while True:
        graph = nx.random_regular_graph(drawn_degree, agents, seed=rng)
        if drawn_degree != degree:
            graph = nx.complement(graph)
        if nx.is_connected(graph):
            return np.array(graph.edges)


def both_ways(pairs: Ints) -> Ints:
    return np.unique(np.vstack([pairs, pairs[:, ::-1]]), axis=0)


def _under(parent: Ints) -> Ints:
    """Links from agents 1, 2, … to their parents."""
    return np.column_stack([parent, np.arange(1, len(parent) + 1)])
