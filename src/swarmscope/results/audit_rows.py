"""An audit as plain rows, for JSON and for the gate."""

from typing import Any

import polars as pl

from swarmscope.io.files import natural_order
from swarmscope.topics.profiles import RUN_METRICS, Audit
from swarmscope.topics.cascades.summary import EFFORT
from swarmscope.analysis.null_test import against_null
from swarmscope.topics.cascades.rows import laws_row
from swarmscope.results.rows import finding_row, finite, metric_row
from swarmscope.stats.intervals import mean_interval

_OF_FINDINGS = {
    "edge_utilization": "unused_edges",
    "redundancy": "redundancy",
    "cut_share": "single_point_of_failure",
    "idle_agents": "idle_agents",
}
_WITH_NULLS = ("top_share", "gini", "modularity")
AUDIT_METRICS = (
    *RUN_METRICS,
    *(f"{name}_excess" for name in _WITH_NULLS),
    *_OF_FINDINGS,
    *("overall_top_share", "messages", "tokens", "cost_usd"),
    *EFFORT,
    *("merge_ratio", "attachment_beta"),
)


def audit_row(audit: Audit, with_graph: bool = True) -> dict[str, Any]:
    flows, laws = audit.flows, laws_row(audit.laws.whole) if audit.laws else {}
    content = laws | {
        "runs": len(audit.runs.table),
        "events": flows.events,
        "observables": laws.get("observables", {}),
        "metrics": metric_rows(audit) | laws.get("metrics", {}),
        "groups": _groups(audit),
        "findings": [finding_row(finding) for finding in audit.findings],
        "warnings": audit.log.manifest.warnings,
    }
    if not with_graph:
        return dict(finite(content))
    agents, edges = (_without_empty(table).to_dicts() for table in (flows.agents, flows.edges))
    return dict(finite(content)) | {
        "agents": {row.pop("name"): row for row in agents},
        "edges": edges,
    }


def metric_rows(audit: Audit) -> dict[str, dict[str, Any]]:
    """Those of a run are means over runs. The others are of all runs together."""
    rows, spend = {}, audit.flows.spend
    for name in RUN_METRICS:
        test = against_null(audit.runs, 0, name)
        _, low, high = mean_interval(audit.runs.values(0, name))
        rows[name] = metric_row(test.value, test.null, test.p, low=low, high=high)
        if name in _WITH_NULLS:
            rows[f"{name}_excess"] = metric_row(
                test.excess.estimate, 0.0 if test.draws else None, test.p
            )
    numbers = {finding.id: finding.numbers for finding in audit.findings}
    for name, finding in _OF_FINDINGS.items():
        rows[name] = metric_row(*(numbers[finding].get(key) for key in ("value", "null", "p")))
    tokens = [spend[side] for side in ("input_tokens", "output_tokens") if spend[side] is not None]
    # A total that leaves out unpriced calls would slip under a gate's limit.
    cost = spend["cost_usd"] if spend["priced"] == spend["calls"] else None
    most = max(audit.flows.agents["received"], default=0)
    totals = {
        "overall_top_share": most / audit.flows.messages if most else None,
        "messages": audit.flows.messages,
        "tokens": sum(filter(None, tokens)) if tokens else None,
        "cost_usd": cost,
    }
    return rows | {name: metric_row(value) for name, value in totals.items()}


def traffic_groups(audit: Audit) -> list[dict[str, Any]]:
    """With `--by`: each group's means over its runs."""
    by = audit.log.manifest.by
    table = audit.runs.table.select("run", *RUN_METRICS).join(
        audit.log.runs.select({"run", *by}), on="run"
    )
    groups = table.partition_by(by, as_dict=True) if by else {}
    return [
        {"by": dict(zip(by, levels, strict=True)), "runs": len(groups[levels])}
        | {"metrics": {name: metric_row(groups[levels][name].mean()) for name in RUN_METRICS}}
        for levels in sorted(groups, key=lambda levels: natural_order(str(levels)))
    ]


def _groups(audit: Audit) -> list[dict[str, Any]]:
    groups = traffic_groups(audit)
    if not (groups and audit.laws):
        return groups
    pairs = zip(groups, map(laws_row, audit.laws.by(audit.log.manifest.by)), strict=True)
    return [group | laws | {"metrics": group["metrics"] | laws["metrics"]} for group, laws in pairs]


def _without_empty(table: pl.DataFrame) -> pl.DataFrame:
    return table.select(column.name for column in table if column.null_count() < max(1, len(table)))
