"""Everything that another system's log shows."""

from dataclasses import dataclass

import polars as pl

from swarmscope.errors import InputError, suggest
from swarmscope.log import Log
from swarmscope.measures.finding import Finding
from swarmscope.measures.laws.evidence import gather
from swarmscope.measures.laws.findings import law_findings
from swarmscope.measures.laws.laws import DRAWS, Survey
from swarmscope.measures.part import Part


@dataclass(frozen=True)
class Audit:
    """`agents` and `edges` are summed over runs, by name."""

    log: Log
    draws: int
    agents: pl.DataFrame
    edges: pl.DataFrame
    laws: Survey
    findings: list[Finding]


def audit_log(log: Log, draws: int | None) -> Audit:
    draws, by = DRAWS if draws is None else draws, log.manifest.by
    attributes = [name for name in log.runs.columns if name not in ("cell", "replicate", "rounds")]
    for name in set(by) - set(attributes):
        raise InputError(f"--by: runs have no attribute '{name}'. {suggest(name, attributes)}")
    laws = Survey(log, gather(log, draws), draws)
    return Audit(log, draws, *_traffic(log), laws, law_findings(laws.whole, draws))


def _traffic(log: Log) -> tuple[pl.DataFrame, pl.DataFrame]:
    acts, pairs = [], []
    for piece in log.parts():
        names = piece.agents.select("run", "agent", "name")
        acted = piece.events.group_by("run", "agent").len("acted")
        acts.append(names.join(acted, on=["run", "agent"], how="left").select("name", "acted"))
        sent = Part(piece, 0).traffic.join(names.rename({"name": "source"}), on=["run", "agent"])
        sent = sent.join(names.rename({"agent": "target", "name": "to"}), on=["run", "target"])
        pairs.append(sent.group_by("source", target="to").len("count"))
    edges = pl.concat(pairs).group_by("source", "target").sum().sort("source", "target")
    agents = pl.concat(acts).group_by("name").sum().sort("name")
    for end, total in (("source", "sent"), ("target", "received")):
        counts = edges.group_by(name=end).agg(pl.col("count").sum().alias(total))
        agents = agents.join(counts, on="name", how="left", maintain_order="left")
    return agents.fill_null(0), edges.with_columns(evidence=pl.lit("stated"))
