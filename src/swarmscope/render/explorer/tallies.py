"""Counts by agent and by edge. They are made from the log, and never from what a page holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from swarmscope.analysis.run_arrays import WEIGHT, RunArrays
from swarmscope.document import Row
from swarmscope.document.rows import masked_table
from swarmscope.log import Log
from swarmscope.render.explorer.entries import by_name, citations

MOST_AGENTS, MOST_EDGES = 5_000, 2_000
_TOKENS = pl.when(pl.any_horizontal(pl.col("input_tokens", "output_tokens").is_not_null())).then(
    pl.sum_horizontal("input_tokens", "output_tokens")
)
_EDGE = ("source", "target", "built")


def _sums(*names: str) -> list[pl.Expr]:
    """Unknown, and not zero, where nothing is known."""
    return [pl.when(pl.col(name).count() > 0).then(pl.sum(name)).alias(name) for name in names]


@dataclass(frozen=True)
class Tallies:
    """`runs` has each run's `events`, `rounds`, `messages`, `tokens` and `cost`. `agents` has a
    row for each agent of each run. `links` has one for each message, and for each claim that is
    `built` on another agent's, with its `count`."""

    runs: pl.DataFrame
    agents: pl.DataFrame
    links: pl.DataFrame

    @classmethod
    def of(cls, log: Log) -> "Tallies":
        calls = log.table("calls").with_columns(tokens=_TOKENS, cost="cost_usd")
        spent, who = _sums("tokens", "cost"), ["run", "agent"]
        acted = log.events.group_by(who).agg(events=pl.len())
        agents = log.agents.join(acted, who, "left").join(
            calls.group_by(who).agg(spent), who, "left"
        )
        agents = by_name(agents.drop("name"), log, "agent").rename({"agent": "name"})

        sent = RunArrays(log, 0).traffic.select(
            "run", "event", "round", "target", source="agent", count=WEIGHT, built=False
        )
        sent = sent.join(calls.group_by("run", "event").agg(spent), ["run", "event"], "left")
        citers = log.events.select(
            "run", "event", "round", target="agent", count=WEIGHT, built=True
        )
        built = by_name(citations(log).join(citers, on=["run", "event"]), log, "target")
        links = pl.concat(
            [by_name(by_name(sent, log, "source"), log, "target"), built], how="diagonal_relaxed"
        )
        links = links.filter(pl.col("source") != pl.col("target"))

        rounds = pl.when(~pl.col("round").has_nulls()).then(pl.max("round") + 1)
        runs = log.runs.select("run")
        for frame in (
            log.events.group_by("run").agg(events=pl.len(), rounds=rounds),
            sent.group_by("run").agg(messages=pl.sum("count")),
            calls.group_by("run").agg(spent),
        ):
            runs = runs.join(frame, on="run", how="left", maintain_order="left")
        runs = runs.with_columns(pl.col("events", "messages", "rounds").fill_null(0))
        return cls(runs, agents, links.select("run", "round", *_EDGE, "count", "tokens", "cost"))

    @classmethod
    def joined(cls, parts: Sequence["Tallies"]) -> "Tallies":
        tables = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(pl.concat(frames, how="vertical_relaxed") for frames in tables))

    def of_runs(self, *runs: int) -> "Tallies":
        return Tallies(*(frame.filter(pl.col("run").is_in(runs)) for frame in vars(self).values()))

    def summed(self, *kept: str) -> "Tallies":
        """With one row for each name and each edge, whatever the run, unless "run" is `kept`."""
        agents = self.agents.group_by(*kept, "name").agg(
            *_sums("events", "tokens", "cost"),
            type=pl.when(pl.col("type").n_unique() == 1).then(pl.first("type")),
        )
        links = self.links.group_by(*kept, *_EDGE).agg(_sums("count", "tokens", "cost"))
        return Tallies(self.runs, agents, links)

    def ranking(self) -> Row:
        """Of all the runs together."""
        rounds = pl.when(pl.len() == 1).then(pl.first("rounds")).otherwise(0)
        whole = self.runs.select(pl.sum("events", "messages"), rounds)
        frames = (frame.with_columns(run=0) for frame in (whole, self.agents, self.links))
        return Tallies(*frames).rankings()[0]

    def rankings(self) -> dict[int, Row]:
        """Each run's busiest agents and edges, as rows whose columns script/tables.js names."""
        by_run = self.summed("run")
        agents, messages = by_run.agents, by_run.links.filter(~pl.col("built"))
        for name, links, end in (
            ("received", messages, "target"),
            ("sent", messages, "source"),
            ("cited", by_run.links.filter("built"), "source"),
        ):
            counts = links.group_by("run", name=end).agg(pl.sum("count").alias(name))
            agents = agents.join(counts, on=["run", "name"], how="left")
        counted = "received", "sent", "cited", "events"
        agents = agents.with_columns(pl.col(counted).fill_null(0))
        busy = pl.sum_horizontal(counted[:3])
        agents = agents.sort(-busy, -pl.col("events").cast(pl.Int64), "name")
        agents = agents.select("run", "name", "type", *counted, "tokens", "cost")
        totals = self.runs.select("run", "events", "messages", "rounds")
        found = totals.rows_by_key("run", named=True, unique=True)
        edges = by_run.links.sort(-pl.col("count"), *_EDGE)
        for what, table, most in (("agent", agents, MOST_AGENTS), ("edge", edges, MOST_EDGES)):
            first = masked_table(table.filter(pl.int_range(pl.len()).over("run") < most))
            rows, sizes = first.rows_by_key("run"), dict(table["run"].value_counts().rows())
            for run, ranking in found.items():
                ranking |= {f"{what}s": rows.get(run, []), f"{what}Count": sizes.get(run, 0)}
        return dict(found)


def busiest_edges(links: pl.DataFrame) -> list[tuple[object, ...]]:
    edges = links.group_by(_EDGE).agg(_sums("count", "tokens", "cost"))
    return edges.sort(-pl.col("count"), *_EDGE)[:MOST_EDGES].rows()
