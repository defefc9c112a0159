from collections import Counter
from functools import cache
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from benchmarks.plain_relay import strongly_connected
from swarmscope.engine.topologies.erdos_renyi import by_rejection, erdos_renyi
from swarmscope.engine.topologies.rewiring import by_rewiring
from swarmscope.stats.random import keys


def rejected(agents, edges, stream):
    graph = np.empty((edges, 2), np.int64)
    assert by_rejection(agents, graph, 10**8, stream)
    return graph


def draw(sampler, agents, edges, count):
    streams = keys("test", np.arange(count)).reshape(count, 1)
    return [sampler(agents, edges, stream) for stream in streams]


@cache
def every_connected_graph(agents, edges):
    every = combinations(permutations(range(agents), 2), edges)
    return [frozenset(graph) for graph in every if strongly_connected(agents, graph)]


@pytest.mark.parametrize("sampler", [rejected, by_rewiring])
@pytest.mark.parametrize(("agents", "edges"), [(4, 4), (4, 5), (4, 7), (5, 6)])
def test_every_strongly_connected_graph_is_equally_likely(sampler, agents, edges):
    possible = every_connected_graph(agents, edges)
    graphs = draw(sampler, agents, edges, 15 * len(possible))
    seen = Counter(frozenset(map(tuple, graph.tolist())) for graph in graphs)
    assert seen.keys() <= set(possible)
    assert stats.chisquare([seen[graph] for graph in possible]).pvalue > 0.001


def test_the_chain_agrees_with_rejection_where_both_work():
    def shape(edges):
        graph = nx.DiGraph(edges.tolist())
        single = sum(degree == 1 for _, degree in graph.in_degree)
        return nx.average_shortest_path_length(graph), nx.reciprocity(graph), single

    exact, chain = ([shape(g) for g in draw(s, 14, 22, 500)] for s in (rejected, by_rewiring))
    assert stats.ttest_ind(exact, chain).pvalue.min() > 0.001


@pytest.mark.parametrize("edges", [1100, 2000])
def test_a_large_sparse_graph_forgets_the_cycle_it_started_from(edges):
    # Degrees tend to a Poisson law without its zero. A cycle with chords has 1 + Poisson.
    rate = optimize.brentq(lambda x: x / -np.expm1(-x) - edges / 1000, 1e-6, 9)
    graphs = erdos_renyi(1000, edges, keys(np.arange(4)))
    single = np.mean([np.bincount(graph[:, side]) == 1 for graph in graphs for side in (0, 1)])
    assert single == pytest.approx(rate / np.expm1(rate), abs=0.012)


@given(st.integers(2, 40), st.floats(0, 1), st.integers(0, 999))
def test_a_graph_is_simple_connected_and_of_the_size_asked(agents, fullness, seed):
    edges = agents + int(fullness**3 * (agents * (agents - 2)))
    graph = nx.DiGraph(erdos_renyi(agents, edges, keys(seed))[0].tolist())
    assert (len(graph), graph.number_of_edges()) == (agents, edges)
    assert nx.is_strongly_connected(graph) and not nx.number_of_selfloops(graph)
