from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmscope.stats.graphs import cut_share, is_connected, persistence
from swarmscope.stats.louvain import modularities
from swarmscope.stats.random import keys


def messages(seed, agents, count):
    rng = np.random.default_rng(seed)
    sender = rng.integers(agents, size=count)
    return sender, (sender + rng.integers(1, agents, size=count)) % agents


def modularity(sender, target, agents):
    weight, period = np.ones_like(sender), np.array([0, len(sender)])
    return modularities(sender, target[None], weight, period, agents, keys(1))[0, 0]


@pytest.mark.parametrize("seed", range(20))
def test_a_graph_is_connected_where_networkx_says_so(seed):
    graph = nx.gnm_random_graph(12, 14, seed)
    assert is_connected(*np.array(graph.edges).T, 12) == nx.is_connected(graph)


def test_planted_cliques_get_their_exact_modularity():
    graph = nx.connected_caveman_graph(6, 5)
    planted = nx.community.modularity(graph, [range(first, first + 5) for first in range(0, 30, 5)])
    assert modularity(*np.array(graph.edges).T.copy(), 31) == pytest.approx(planted)


@pytest.mark.parametrize(("agents", "count"), [(20, 240), (120, 300)])
def test_the_search_is_as_good_as_networkxs_louvain(agents, count):
    gaps = []
    for seed in range(40):
        sender, target = messages(seed, agents, count)
        graph = nx.MultiGraph(zip(sender.tolist(), target.tolist(), strict=True))
        theirs = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=seed))
        gaps.append(modularity(sender, target, agents) - theirs)
    assert abs(np.mean(gaps)) < 0.005 and np.abs(gaps).max() < 0.04


@given(st.integers(0, 10**6), st.sampled_from([4, 9, 70]))
def test_persistence_is_the_jaccard_index_of_reciprocal_pairs(seed, agents):
    size = agents**2 // 2
    sender, target = messages(seed, agents, 4 * size)
    sent = [
        set(zip(sender[at : at + size], target[at : at + size], strict=True))
        for at in range(0, 4 * size, size)
    ]
    pairs = [{(a, b) for a, b in epoch if (b, a) in epoch} for epoch in sent]
    expected = [len(a & b) / len(a | b) if a | b else np.nan for a, b in pairwise(pairs)]
    ours = persistence(sender, np.array([target, target]), size * np.arange(5), agents)[:, 1:]
    assert ours == pytest.approx(np.array([expected] * 2), nan_ok=True)


@given(st.integers(0, 10**6), st.sampled_from([3, 8, 140]))
def test_the_cut_share_counts_pairs_that_lose_their_path(seed, agents):
    def joined(graph):
        return sum(len(nx.descendants(graph, agent) - {0}) for agent in graph if agent)

    sender, target = messages(seed, agents, 2 * agents)
    graph = nx.DiGraph(zip(sender.tolist(), target.tolist(), strict=True))
    before, after = joined(graph), joined(graph.subgraph(set(graph) - {0}))
    assert cut_share(sender, target, agents, 0) == pytest.approx(
        1 - after / before if before else np.nan, nan_ok=True
    )
