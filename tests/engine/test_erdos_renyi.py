import json
from collections import Counter
from functools import cache
from itertools import combinations, permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import swarmscope
from benchmarks.plain_relay import strongly_connected
from swarmscope.engine.topologies.erdos_renyi import by_rejection, erdos_renyi
from swarmscope.engine.topologies.large_sparse import any_graph, by_matching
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


def matched(agents, edges, stream):
    return by_matching(agents, edges, np.random.default_rng(stream))


def test_any_graph_is_equally_likely_before_rejection():
    rng, possible = np.random.default_rng(0), [*combinations(permutations(range(3), 2), 3)]
    seen = Counter(tuple(map(tuple, any_graph(3, 3, rng).tolist())) for _ in range(2000))
    assert seen.keys() == set(possible)
    assert stats.chisquare([*seen.values()]).pvalue > 0.001


@pytest.mark.parametrize("edges", [203, 230, 400])
def test_matching_agrees_with_the_chain(edges):
    def shape(pairs):
        graph, degrees = nx.DiGraph(pairs.tolist()), [np.bincount(side) for side in pairs.T]
        far = np.mean([*nx.single_source_shortest_path_length(graph, 0).values()])
        return far, (degrees[0] + degrees[1] == 2).sum(), (degrees[0] ** 2).sum()

    ours, chain = ([shape(g) for g in draw(s, 200, edges, 150)] for s in (matched, by_rewiring))
    assert np.nanmin(stats.ttest_ind(ours, chain).pvalue) > 0.001


@pytest.mark.parametrize("edges", [2001, 2002, 2300, 6000, 18_000, 30_000])
def test_a_large_graph_is_simple_connected_and_of_the_size_asked(edges):
    pairs, again = erdos_renyi(2001, edges, np.repeat(keys(edges), 2))
    graph = nx.DiGraph(pairs.tolist())
    assert (len(graph), graph.number_of_edges()) == (2001, edges)
    assert nx.is_strongly_connected(graph) and not nx.number_of_selfloops(graph)
    assert (pairs == again).all()


@pytest.mark.large
def test_a_released_folder_with_a_large_graph_replays_by_the_method_that_drew_it(run, monkeypatch):
    settings = {"agents": 2001, "topology": "erdos_renyi", "density": 0.006, "rounds": 1}
    study = {"world": "claims", "runs": 1, "settings": settings}
    with monkeypatch.context() as released:
        released.setattr("swarmscope.api.run.has_first_rules", lambda folder: True)
        before = run(study, out="old").log.table("edges")
    record = json.loads(Path("old/study.lock.json").read_text())
    del record["first_rules"]
    Path("old/study.lock.json").write_text(json.dumps(record))
    assert swarmscope.replay("old", progress=False).status == "identical"
    assert not run(study).log.table("edges").equals(before)
