"""An audit's tables and graph, for other tools."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.errors import InputError, suggest
from swarmscope.topics.profiles import Audit
from swarmscope.topics.traffic.graph import named
from swarmscope.document.spreadsheet import write_csv

KINDS = ("csv", "parquet", "graphml")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def export_kinds(given: str | Sequence[str]) -> list[str]:
    kinds = [
        k.strip().lower()
        for some in ([given] if isinstance(given, str) else given)
        for k in some.split(",")
    ]
    for kind in (kind for kind in kinds if kind and kind not in KINDS):
        raise InputError(f"--export: there is no format '{kind}'. {suggest(kind, KINDS)}")
    return list(dict.fromkeys(filter(None, kinds)))


def export(audit: Audit, kinds: Sequence[str], folder: Path) -> None:
    import networkx as nx

    folder.mkdir(parents=True, exist_ok=True)
    if "graphml" in kinds:
        graph = nx.relabel_nodes(
            graph_of(audit), lambda name: _NOT_IN_XML.sub(lambda c: ascii(c[0])[1:-1], name)
        )
        nx.write_graphml(graph, folder / "graph.graphml")
    if {"csv", "parquet"} & set(kinds):
        tables = {
            "agents": audit.flows.agents,
            "edges": audit.flows.edges,
            "events": _events(audit),
        }
        for name, table in tables.items():
            if "csv" in kinds:
                write_csv(table, folder / f"{name}.csv")
            if "parquet" in kinds:
                table.write_parquet(folder / f"{name}.parquet")


def graph_of(audit: Audit) -> Any:
    import networkx as nx

    def known(row: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in row.items() if value is not None}

    graph = nx.DiGraph()
    graph.add_nodes_from((row.pop("name"), known(row)) for row in audit.flows.agents.to_dicts())
    edges = audit.flows.edges.with_columns(weight="count").to_dicts()
    graph.add_edges_from((row.pop("source"), row.pop("target"), known(row)) for row in edges)
    return graph


def _events(audit: Audit) -> pl.DataFrame:
    columns = ("run", "event", "round", "source", "target", "kind", "evidence", "weight", "content")
    parts = (named(part.with_text(), part).select(columns) for part in audit.log.parts())
    return pl.concat(parts).rename({"content": "text"})
