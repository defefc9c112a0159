"""The traffic in which hubs and cliques are sought."""

from collections.abc import Sequence

import polars as pl

from swarmscope.analysis.run_arrays import RunArrays
from swarmscope.log import Log
from swarmscope.log.log import joined
from swarmscope.topics.traffic.graph import LEAST_MESSAGES, TrafficGraph, named

PERSONS = ("user", "human")
_LEAST_RUNS_AN_AGENT = 3


def pooled(log: Log, flows: TrafficGraph) -> Log:
    """Many short runs of the same agents, such as one for each request, as one run in their order.

    A run of two messages has a top share of a half or more, whatever its agents do.
    """
    runs, places = log.runs, int(log.runs["agents"].sum())
    short = 0 < flows.messages < LEAST_MESSAGES * len(runs)
    if not short or places < _LEAST_RUNS_AN_AGENT * len(flows.agents):
        return log
    agents = flows.agents.select(run=0, agent=pl.int_range(pl.len(), dtype=pl.Int32), name="name")
    agents = agents.cast({"run": runs["run"].dtype})
    numbers = {
        end: pl.col(name).replace_strict(agents["name"], agents["agent"])
        for end, name in (("agent", "source"), ("target", "target"))
    }
    sent = pl.concat(named(RunArrays(part, 0).chosen, part) for part in log.parts())
    first = pl.lit(0, runs["run"].dtype)
    events = sent.select(
        "kind",
        "label",
        "origin",
        run=first,
        event=pl.int_range(pl.len(), dtype=pl.Int32),
        **numbers,
    )
    edges = flows.configured.select(run=first, source=numbers["agent"], target=numbers["target"])
    run = runs[:1].with_columns(run=first, agents=pl.lit(len(agents), runs["agents"].dtype))
    return joined([{"runs": run, "agents": agents, "events": events, "edges": edges}])


def contenders(log: Log, expected: Sequence[str]) -> Log:
    """The log without expected hubs, and without whoever only set the task.

    No agent is meant to route work to the user, so a null that did would make hubs of the rest.
    """
    leaving = [_leaving(part, expected) for part in log.parts()]
    if not any(map(len, leaving)):
        return log
    parts = []
    for part, gone in zip(log.parts(), leaving, strict=True):
        kept = part.agents.join(gone, on=["run", "agent"], how="anti", maintain_order="left")
        kept = kept.with_columns(new=pl.int_range(pl.len(), dtype=pl.Int32).over("run"))
        tables = {"events": part.events, "edges": part.table("edges")}
        for table, end in (
            ("events", "agent"),
            ("events", "target"),
            ("edges", "source"),
            ("edges", "target"),
        ):
            numbers = kept.select("run", pl.col("agent").alias(end), "new")
            tables[table] = (
                tables[table]
                .join(numbers, on=["run", end], maintain_order="left")
                .drop(end)
                .rename({"new": end})
            )
        sizes = kept.group_by("run").len("agents")
        runs = (
            part.runs.drop("agents")
            .join(sizes, on="run", how="left", maintain_order="left")
            .fill_null(0)
        )
        parts.append(tables | {"runs": runs, "agents": kept.drop("agent").rename({"new": "agent"})})
    return joined(parts)


def _leaving(log: Log, expected: Sequence[str]) -> pl.DataFrame:
    sent, own = RunArrays(log, 0).traffic, ["run", "agent"]
    opens = pl.col("run").is_first_distinct() & pl.struct(own).is_unique()
    openers = sent.filter(opens, pl.len().over("run") >= LEAST_MESSAGES)
    openers = openers.join(sent.select("run", agent="target"), on=own, how="anti").filter(
        pl.col("round").is_null()
    )
    person = pl.col("name").str.to_lowercase().is_in(PERSONS)
    return pl.concat(
        [
            openers.select(own),
            log.agents.filter(person | pl.col("name").is_in(list(expected))).select(own),
        ]
    )
