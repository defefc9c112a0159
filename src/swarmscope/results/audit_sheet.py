"""An audit's tables, in words."""

import math
from typing import Any

import polars as pl

from swarmscope.document import phrases
from swarmscope.topics.profiles import RUN_METRICS, Audit
from swarmscope.topics.catalog import METRICS
from swarmscope.results.audit_rows import metric_rows, traffic_groups
from swarmscope.topics.comparisons.tables import Table
from swarmscope.topics.cascades.tables import law_method, law_tables
from swarmscope.document.model import Sheet
from swarmscope.version import __version__

_MOST_LISTED = 200
_TITLES = {
    "name": "Agent",
    "input_tokens": "Tokens in",
    "output_tokens": "Tokens out",
    "cost_usd": "Cost",
}


def audit_sheet(audit: Audit) -> Sheet:
    flows, manifest, runs, laws = audit.flows, audit.log.manifest, audit.log.runs, audit.laws
    tables = (law_tables(laws) if laws else {}) | {
        _titled("Agents", flows.agents): _listed(
            flows.agents, pl.sum_horizontal("acted", "sent", "received")
        ),
        _titled("Edges", flows.edges): _listed(flows.edges, pl.col("count")),
        "Traffic": _metrics(audit),
        f"Traffic by {' and '.join(manifest.by)}": _groups(audit),
    }
    models = {*runs.get_column("model", default=pl.Series())} | {
        *audit.log.table("calls")["model"].unique()
    }
    kinds = sorted({*models, *audit.log.agents["type"].unique()} - {None})
    counts = zip(
        (len(runs), len(flows.agents), flows.events, flows.messages),
        ("run", "agent", "event", "message"),
        strict=True,
    )
    formats = ", ".join(runs.get_column("format", default=pl.Series()).drop_nulls().unique().sort())
    return Sheet(
        title=f"Audit of {manifest.title}",
        lead=(
            f"{' · '.join(phrases.counted(*count) for count in counts)}. Played by "
            f"{', '.join(kinds[:8]) or 'agents of an unstated kind'}."
        ),
        warnings=manifest.warnings,
        findings=audit.findings,
        tables={title: table for title, table in tables.items() if table[1]},
        method={
            "Read from": ", ".join(manifest.sources) + (f" (as {formats})" if formats else ""),
            "Evidence": (
                "An edge is stated by the log, nested in its spans, or inferred from the order "
                "of turns. It shows the best that any of its messages has."
            ),
            "Null models": (
                f"{phrases.counted(audit.runs.draws, 'draw')} for each run. The reply null keeps "
                "who sends when, and redraws recipients at the observed reply rate. Verdicts are "
                "one-sided at 5%, with no correction across findings."
            ),
            "Cost": (
                "As logged, or else at list prices with no discount for caching. A call is "
                "charged to the message that it wrote, or else to the edge by which work last "
                "reached its agent."
            ),
            **(law_method(laws) if laws else {}),
            "Versions": f"swarmscope {__version__}, log format {manifest.format_version}",
        },
    )


def _titled(title: str, table: pl.DataFrame) -> str:
    if len(table) > _MOST_LISTED:
        return f"{title}: the busiest {_MOST_LISTED} of {len(table):,}"
    return title


def _listed(table: pl.DataFrame, busy: pl.Expr) -> Table:
    def cell(name: str, value: Any) -> str:
        if value is None or isinstance(value, str):
            return (value or "")[:200]
        return phrases.dollars(value) if name == "cost_usd" else f"{value:,}"

    names = [column.name for column in table if column.null_count() < len(table)]
    rows = table.sort(busy, descending=True, maintain_order=True).head(_MOST_LISTED).to_dicts()
    header = [_TITLES.get(name, name.capitalize()) for name in names]
    return header, [[cell(name, row[name]) for name in names] for row in rows]


def _metrics(audit: Audit) -> Table:
    rows = [
        [
            METRICS[name].label,
            *(
                "" if math.isnan(row[k]) else phrases.amount(METRICS[name], row[k])
                for k in ("value", "low", "high", "null")
            ),
            "" if math.isnan(row["p"]) else phrases.p_value(row["p"]),
        ]
        for name, row in metric_rows(audit).items()
        if name in RUN_METRICS and not math.isnan(row["value"])
    ]
    return ["Measure", "Mean over runs", "95% from", "to", "Reply null", "p"], rows


def _groups(audit: Audit) -> Table:
    names = RUN_METRICS[:4]
    rows = [
        [*map(str, group["by"].values()), f"{group['runs']:,}"]
        + [
            phrases.amount(
                METRICS[n], math.nan if (v := group["metrics"][n]["value"]) is None else v
            )
            for n in names
        ]
        for group in traffic_groups(audit)[:_MOST_LISTED]
    ]
    return [*audit.log.manifest.by, "Runs", *(METRICS[name].label for name in names)], rows
