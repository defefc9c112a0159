"""Who wrote to whom and what it cost, by name and over all runs."""

from dataclasses import dataclass

import polars as pl

from swarmscope.analysis.run_arrays import RunArrays
from swarmscope.log import Log
from swarmscope.log.schema import EVIDENCE

LEAST_MESSAGES = 10
NO_TRAFFIC = "The log shows no message from one agent to another."
_EVIDENCE = pl.Enum(EVIDENCE)
_SPEND = ("input_tokens", "output_tokens", "cost_usd")
# Rounded, so that the order of adding cannot show.
_SUMS = [
    pl.when(pl.col(name).is_not_null().any()).then(pl.col(name).sum().round(10)) for name in _SPEND
]


@dataclass(frozen=True)
class TrafficGraph:
    """`agents` has `name`, `acted`, `sent` and `received`. `edges` has `source`, `target`, `count`
    and the best `evidence`. Both have tokens and dollars, which are null where unknown.

    `configured` has the topology's edges. `spend` totals all calls, an agent's or not.
    """

    agents: pl.DataFrame
    edges: pl.DataFrame
    configured: pl.DataFrame
    spend: dict[str, float | None]
    events: int
    broadcasts: int

    @property
    def messages(self) -> int:
        return int(self.edges["count"].sum())

    @property
    def is_a_group_chat(self) -> bool:
        return 2 * self.broadcasts > self.messages

    @property
    def too_small(self) -> str:
        """Why the traffic is too little for a verdict, if it is."""
        talking = int((self.agents["sent"] + self.agents["received"] > 0).sum())
        if self.messages >= LEAST_MESSAGES and talking >= 3:
            return ""
        return (
            f"The log is too small: a verdict takes {LEAST_MESSAGES} messages among 3 agents, and "
            f"it has {self.messages:,} among {talking:,}."
        )


def named(frame: pl.DataFrame, log: Log, sender: str = "agent") -> pl.DataFrame:
    """With `source` and `target` as names."""
    for column, end in ((sender, "source"), ("target", "target")):
        names = log.agents.select("run", pl.col("agent").alias(column), "name")
        frame = frame.join(names, on=["run", column], how="left", maintain_order="left")
        frame = frame.drop(column).rename({"name": end})
    return frame


def flows_of(log: Log) -> TrafficGraph:
    agents, edges, configured, calls = [], [], [], []
    events = broadcasts = 0
    for piece in log.parts():
        traffic, own = RunArrays(piece, 0).traffic, piece.table("calls")
        acted = (
            piece.events.filter(pl.col("kind") != "handoff").group_by("run", "agent").len("acted")
        )
        spent = own.group_by("run", "agent").agg(_SUMS)
        both = piece.agents.join(acted, on=["run", "agent"], how="left").join(
            spent, on=["run", "agent"], how="left"
        )
        agents.append(both.group_by("name").agg(pl.col("acted").sum().cast(pl.Int64), *_SUMS))
        sent = traffic.group_by("run", "event", "agent", "target", "evidence").len("count")
        sent = sent.join(own.group_by("run", "event").agg(_SUMS), on=["run", "event"], how="left")
        evidence = pl.col("evidence").fill_null("stated").cast(_EVIDENCE)
        edges.append(_by_pair(named(sent, piece).with_columns(evidence)))
        configured.append(
            named(piece.table("edges"), piece, "source").select("source", "target").unique()
        )
        calls.append(own.select(*_SUMS, calls=pl.len(), priced=pl.col("cost_usd").count()))
        events += len(piece.events)
        broadcasts += int((traffic["label"] == "broadcast").sum())
    pairs = _by_pair(pl.concat(edges)).sort("source", "target").cast({"evidence": pl.String})
    table = pl.concat(agents).group_by("name").agg(pl.col("acted").sum(), *_SUMS).sort("name")
    for end, total in (("source", "sent"), ("target", "received")):
        counts = pairs.group_by(name=end).agg(pl.col("count").sum().alias(total))
        table = table.join(counts, on="name", how="left", maintain_order="left")
    table = table.select("name", pl.col("acted", "sent", "received").fill_null(0), *_SPEND)
    spend = pl.concat(calls).select(*_SUMS, pl.col("calls", "priced").sum()).row(0, named=True)
    return TrafficGraph(
        table,
        pairs,
        pl.concat(configured).unique().sort("source", "target"),
        spend,
        events,
        broadcasts,
    )


def _by_pair(sent: pl.DataFrame) -> pl.DataFrame:
    total = pl.col("count").cast(pl.Int64).sum()
    return sent.group_by("source", "target").agg(total, pl.col("evidence").min(), *_SUMS)
