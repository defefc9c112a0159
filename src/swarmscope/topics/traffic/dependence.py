"""What breaks without one agent."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from swarmscope.document import phrases
from swarmscope.document.finding import Finding, Verdict
from swarmscope.stats.arrays import Ints
from swarmscope.stats.graphs import cut_share
from swarmscope.topics.traffic.candidates import PERSONS
from swarmscope.topics.traffic.graph import NO_TRAFFIC, TrafficGraph

CRITICAL = 0.5
_ALL_TRIED, _SUSPECTS = 200, 12


def single_point_of_failure(flows: TrafficGraph, expected: Sequence[str]) -> Finding:
    """An agent without whom over half of the connected ordered pairs of others have no path.

    This is a fact about the graph of all runs together, and has no null. Paths ignore time.
    """

    def finding(verdict: Verdict, text: str, **numbers: object) -> Finding:
        question = "Is one agent a single point of failure?"
        return Finding("single_point_of_failure", verdict, question, text, numbers)

    if not flows.messages:
        return finding("not_measurable", NO_TRAFFIC)
    cuts = _cuts(flows)
    designed = [name for name in expected if cuts.get(name, 0) > CRITICAL]
    others = {
        name: cut
        for name, cut in cuts.items()
        if name not in expected and name.lower() not in PERSONS
    }
    agent = max(others, key=lambda name: others[name], default=None)
    touching = (
        flows.edges.filter((pl.col("source") == agent) | (pl.col("target") == agent))["count"].sum()
        if agent
        else 0
    )
    cut, share = others.get(agent or "", 0.0), touching / flows.messages
    numbers = {"agent": agent, "value": cut, "traffic_share": share, "designed": designed}
    if cut:
        text = (
            f"Losing {phrases.name(agent)} would disconnect {cut:.0%} of the connected pairs of "
            f"other agents, and {share:.0%} of traffic touches it."
        )
    else:
        text = f"No {'other agent' if designed else 'agent'}'s loss would disconnect any pair."
    if designed:
        text += f" {phrases.names(designed)} would cut over half, as designed."
    if flows.too_small:
        return finding("inconclusive", f"{flows.too_small} {text}", **numbers)
    if flows.is_a_group_chat:
        return finding(
            "not_measurable",
            "This is a group chat, in which all hear every message, so the order of speakers "
            "shows no dependence.",
        )
    if cut > CRITICAL + 1e-9:
        return finding(
            "present",
            f"{text} Try a standby or direct links, or mark it as designed with --expect-hub.",
            **numbers,
        )
    return finding("absent", text, **numbers)


def _cuts(flows: TrafficGraph) -> dict[str, float]:
    """For every agent of a small system, and for the likeliest of a large one. Busiest first."""
    agents = flows.agents.with_row_index("agent").filter(pl.col("sent") + pl.col("received") > 0)
    agents = agents.sort(pl.col("sent") + pl.col("received"), descending=True, maintain_order=True)
    names = flows.agents["name"]
    # A nested call returns, though no span says so. Where nobody passes anything on, as in a log
    # of calls alone, all must.
    relayed = len(flows.agents.filter(pl.col("sent") > 0, pl.col("received") > 0))
    returns = flows.edges.filter(evidence="nested") if relayed else flows.edges
    source, target = (
        names.search_sorted(pl.concat([flows.edges[a], returns[b]])).to_numpy().astype(np.int64)
        for a, b in (("source", "target"), ("target", "source"))
    )
    tried = agents["agent"].to_list()
    if len(tried) > _ALL_TRIED:
        tried = [*dict.fromkeys([*tried[:_SUSPECTS], *_bridges(source, target, len(names), tried)])]
    return {
        names[at]: float(np.nan_to_num(cut_share(source, target, len(names), at))) for at in tried
    }


def _bridges(source: Ints, target: Ints, agents: int, origins: list[int]) -> list[int]:
    """Those that most shortest paths from a few agents pass through, however quiet they are."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order

    from swarmscope.stats.cascades import subtree_sizes

    graph = csr_array((np.ones(len(source)), (source, target)), (agents, agents))
    through = np.zeros(agents)
    for origin in origins[:: len(origins) // 32]:
        order, parent = breadth_first_order(graph, origin)
        below = subtree_sizes(order.astype(np.int64), parent.astype(np.int64)) - 1
        below[origin] = 0
        through += below
    return list(np.argsort(-through, kind="stable")[:_SUSPECTS].tolist())
