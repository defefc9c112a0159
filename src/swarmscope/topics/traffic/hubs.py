"""Whether traffic gathers on one agent, or in cliques, beyond the reply null."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import networkx as nx
import polars as pl

from swarmscope.analysis.cells import CellSummary
from swarmscope.analysis.run_arrays import RunArrays, integers
from swarmscope.analysis.run_metrics import RunMetrics
from swarmscope.document import phrases
from swarmscope.document.finding import Finding
from swarmscope.log import Log
from swarmscope.stats.reply_null import initiating
from swarmscope.topics.traffic import cliques as detectors
from swarmscope.topics.traffic.graph import NO_TRAFFIC, TrafficGraph, named

_CELL = CellSummary(0, {}, 0, {})
_DISTINCT = 0.1


def hub_finding(
    log: Log, measured: RunMetrics, flows: TrafficGraph, expected: Sequence[str]
) -> Finding:
    """`log` and `measured` are of the contenders."""
    finding = detectors.emergent_hub(_CELL, measured, in_rounds=_in_rounds(log))
    finding = _qualified(finding, log, measured, flows)
    text, hub = finding.text, _most_sought(log)
    if finding.verdict == "present":
        text = (
            f"{phrases.name(hub)} is the hub. {text} Try routing by skill or load, shuffling any "
            "list of agents in the prompts, or capping its inbox."
        )
    if finding.verdict == "not_measurable" and flows.messages and hub is None and expected:
        finding, text = replace(finding, verdict="absent"), "No other traffic is left."
    if expected:
        text = f"Leaving out {phrases.names(expected)}, as designed: {text}"
    return replace(finding, text=text, numbers=finding.numbers | {"agent": hub})


def clique_finding(log: Log, measured: RunMetrics, flows: TrafficGraph) -> Finding:
    finding = _qualified(detectors.cliques(_CELL, measured), log, measured, flows)
    if finding.verdict != "present":
        return finding
    if flows.is_a_group_chat:
        text = "This is a group chat, in which all hear every message."
        return replace(finding, verdict="not_measurable", text=text)
    graph = _graph(flows)
    if graph.number_of_edges() <= len(graph) and nx.is_connected(graph):
        text = "Traffic follows one chain, tree or ring, which has no room for a clique."
        return replace(finding, verdict="absent", text=text)
    if finding.numbers["excess"] < _DISTINCT:
        text = f"{finding.text} An excess under {_DISTINCT} may come from passing work on."
        return replace(finding, verdict="inconclusive", text=text)
    groups = sorted(
        map(sorted, nx.community.louvain_communities(graph, seed=0)),
        key=lambda group: (-len(group), group),
    )
    listed = "; ".join(phrases.names(group, 4) for group in groups[:4])
    if len(groups) > 4:
        listed += "; and more"
    text = (
        f"{finding.text} Over all runs the groups are: {listed}. Unless they are meant to work "
        "apart, try an agent or a summary that bridges them."
    )
    return replace(
        finding, text=text, numbers=finding.numbers | {"groups": [g[:100] for g in groups[:100]]}
    )


def is_totalled(log: Log) -> bool:
    """Whether rows stand for several messages each, in no known order."""
    unordered = (pl.col("weight") > 1) & pl.col("round").is_null()
    return any(part.events.select(unordered.any()).item() for part in log.parts())


def _qualified(finding: Finding, log: Log, measured: RunMetrics, flows: TrafficGraph) -> Finding:
    finding = replace(finding, factors=None)
    if not flows.messages:
        return replace(finding, verdict="not_measurable", text=NO_TRAFFIC)
    if flows.too_small:
        return replace(finding, verdict="inconclusive", text=flows.too_small)
    if detectors.leaves_no_choice(_CELL, measured):
        text = "Too few agents could have been written to for any choice to show."
        return replace(finding, verdict="inconclusive", text=text)
    if is_totalled(log):
        text = (
            "The rows are totals, and the reply null needs the order of the messages, or their "
            "rounds."
        )
        return replace(finding, verdict="not_measurable", text=text)
    return finding


def _in_rounds(log: Log) -> bool:
    return any(part.events["round"].is_not_null().any() for part in log.parts())


def _most_sought(log: Log) -> str | None:
    """Who received most messages or, without rounds, most that return no call."""
    received = Counter[str]()
    for part in log.parts():
        sent = RunArrays(part, 0).chosen
        run = integers(sent, "run") << 32
        starts = initiating(run + integers(sent, "agent"), run + integers(sent, "target"))
        sought = named(sent.filter(pl.Series(starts) | pl.col("round").is_not_null()), part)
        received.update(dict(sought["target"].value_counts().rows()))
    return min(received, key=lambda name: (-received[name], name), default=None)


def _graph(flows: TrafficGraph) -> nx.Graph:
    graph = nx.Graph()
    busiest = flows.edges.top_k(20_000, by=["count", "source", "target"]).sort("source", "target")
    for source, target, count in busiest.select("source", "target", "count").rows():
        back = graph.get_edge_data(source, target, {}).get("weight", 0)
        graph.add_edge(source, target, weight=count + back)
    return graph
