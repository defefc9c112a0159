"""Everything that another system's log shows."""

from dataclasses import dataclass

import polars as pl

from swarmscope.analysis.run_metrics import RunMetrics, measure_runs
from swarmscope.document.finding import Finding
from swarmscope.errors import InputError, suggest
from swarmscope.log import Log
from swarmscope.log.schema import CLAIMS
from swarmscope.topics.cascades.findings import law_findings
from swarmscope.topics.cascades.samples import gather
from swarmscope.topics.cascades.summary import DRAWS, CascadeAnalysis
from swarmscope.topics.traffic import hubs
from swarmscope.topics.traffic import unused_edges as waste
from swarmscope.topics.traffic.candidates import contenders, pooled
from swarmscope.topics.traffic.concentration import concentration
from swarmscope.topics.traffic.dependence import single_point_of_failure
from swarmscope.topics.traffic.edge_use import edge_use
from swarmscope.topics.traffic.graph import TrafficGraph, flows_of
from swarmscope.topics.traffic.loops import delegation_loop
from swarmscope.topics.traffic.structure import structure

RUN_METRICS = (
    *("top_share", "gini", "modularity", "reply_rate", "effective_agents", "effective_share"),
    *("top10_received", "effective_density", "hub_traffic_share", "hub_cut_share"),
)
_FEWER_DRAWS, _MESSAGES_DRAWN = (DRAWS, 99, 39, 19), 4_000_000


@dataclass(frozen=True)
class Audit:
    """`laws` is None for a log without claims."""

    log: Log
    flows: TrafficGraph
    runs: RunMetrics
    laws: CascadeAnalysis | None
    findings: list[Finding]


def audit_log(log: Log, draws: int | None) -> Audit:
    """Unless `draws` is given, a log with more traffic gets fewer."""
    flows, expected = flows_of(log), log.manifest.expected_hubs
    _check(log, flows)
    fitting = (n for n in _FEWER_DRAWS if n * flows.messages <= _MESSAGES_DRAWN)
    traffic_draws = next(fitting, _FEWER_DRAWS[-1]) if draws is None else draws
    totalled = hubs.is_totalled(log)
    drawn = 0 if totalled else traffic_draws
    runs = measure_runs(log, [structure, concentration, edge_use], list(RUN_METRICS), drawn)
    whole = log if totalled else pooled(log, flows)
    rest = contenders(whole, expected)
    of_whole = runs if whole is log else measure_runs(whole, [structure], [], drawn)
    of_rest = of_whole if rest is whole else measure_runs(rest, [structure], [], drawn)
    findings = [
        hubs.hub_finding(rest, of_rest, flows, expected),
        single_point_of_failure(flows, expected),
        hubs.clique_finding(whole, of_whole, flows),
        waste.idle_agents(flows),
        waste.unused_edges(flows, traffic_draws),
        waste.redundancy(log),
        delegation_loop(log, flows),
        waste.token_use(flows),
    ]
    laws = None
    if any(
        part.events["kind"].is_in(CLAIMS).any() or len(part.table("subtasks"))
        for part in log.parts()
    ):
        draws = DRAWS if draws is None else draws
        laws = CascadeAnalysis(log, gather(log, draws), draws)
        findings = law_findings(laws.whole, draws) + findings
    return Audit(log, flows, runs, laws, findings)


def _check(log: Log, flows: TrafficGraph) -> None:
    attributes = [name for name in log.runs.columns if name not in ("cell", "replicate", "rounds")]
    for name in set(log.manifest.by) - set(attributes):
        raise InputError(f"--by: runs have no attribute '{name}'. {suggest(name, attributes)}")
    names = flows.agents["name"].to_list()
    for name in set(log.manifest.expected_hubs) - set(names):
        raise InputError(
            f"--expect-hub: the log has no agent '{name}'. {suggest(name, names[:50])}"
        )
    seen = flows.agents.filter(pl.sum_horizontal("acted", "sent", "received") > 0)["name"]
    if (
        len(flows.configured)
        and len(seen)
        and not {*seen} & {*flows.configured["source"], *flows.configured["target"]}
    ):
        raise InputError(f"--topology names none of the log's agents, such as '{seen[0]}'.")
