"""Who wrote to whom and what it cost, by name."""

from dataclasses import dataclass

import polars as pl

from swarmscope.analysis.contracts import Analysis, Scope, shared
from swarmscope.analysis.run_arrays import WEIGHT
from swarmscope.log import Log
from swarmscope.log.schema import EVIDENCE

LEAST_MESSAGES, _EDGES_SEARCHED = 10, 20_000
SPEND = ("input_tokens", "output_tokens", "cost_usd")
# Rounded, so that the order of adding cannot show.
SUMS = [
    pl.when(pl.col(name).is_not_null().any()).then(pl.col(name).sum().round(10)) for name in SPEND
]
PAIR = ["team", "source", "target"]
_EVIDENCE = pl.Enum(EVIDENCE)


@dataclass(frozen=True)
class TrafficGraph:
    """Every row has a `team`. An audit is one team over all its runs. In a study, each run is one.

    `agents` has `name`, `acted`, `sent` and `received`. `edges` has `source`, `target`, `count`,
    `broadcasts` and the best `evidence`. Both have tokens and dollars, which are null where
    unknown. `configured` has the topology's edges.
    """

    agents: pl.DataFrame
    edges: pl.DataFrame
    configured: pl.DataFrame

    @property
    def teams(self) -> int:
        return self.agents["team"].n_unique()

    @property
    def messages(self) -> int:
        return int(self.edges["count"].sum())

    @property
    def broadcasts(self) -> int:
        return int(self.edges["broadcasts"].sum())

    @property
    def is_a_group_chat(self) -> bool:
        return 2 * self.broadcasts > self.messages

    @property
    def too_small(self) -> str:
        """Why the traffic is too little for a verdict, or "" if it is enough."""
        talking = self.agents.filter(pl.col("sent") + pl.col("received") > 0)["team"]
        most = max(talking.unique_counts(), default=0)
        if self.messages >= LEAST_MESSAGES and most >= 3:
            return ""
        return (
            f"The log is too small: a verdict needs {LEAST_MESSAGES} messages among 3 agents, and "
            f"it has {self.messages:,} among {most:,}."
        )


def named(frame: pl.DataFrame, log: Log, sender: str = "agent") -> pl.DataFrame:
    """The frame with agents' names as `source` and `target`, in place of their numbers."""
    for column, end in ((sender, "source"), ("target", "target")):
        names = log.agents.select("run", pl.col("agent").alias(column), "name")
        frame = frame.join(names, on=["run", column], how="left", maintain_order="left")
        frame = frame.drop(column).rename({"name": end})
    return frame


def busiest_links(edges: pl.DataFrame) -> pl.DataFrame:
    """The busiest pairs, whichever way they write, as `source`, `target` and `count`."""
    ends = pl.min_horizontal("source", "target"), pl.max_horizontal("target", "source")
    pairs = edges.group_by(*ends).agg(pl.sum("count"))
    return pairs.top_k(_EDGES_SEARCHED, by=["count", "source", "target"]).sort("source", "target")


def groups_in(links: pl.DataFrame) -> list[list[str]]:
    """The groups that a Louvain search finds, the largest first."""
    import networkx as nx

    (graph := nx.Graph()).add_weighted_edges_from(links.rows())
    groups = map(sorted, nx.community.louvain_communities(graph, seed=0))
    return sorted(groups, key=lambda group: (-len(group), group))


def is_within(groups: list[list[str]]) -> pl.Expr:
    """Whether a row's `source` and `target` are in one group. Null if either is in none."""
    group_of = {name: at for at, group in enumerate(groups) for name in group}
    source, target = (
        pl.col(end).replace_strict(group_of, default=None, return_dtype=pl.Int64)
        for end in ("source", "target")
    )
    return source == target


def graph_of(scope: Scope) -> TrafficGraph:
    graph = whole_graph(scope.analysis)
    if not scope.analysis.is_study:
        return graph
    own = pl.col("team").is_in(scope.runs.of_cell(scope.cell)["run"].implode())
    return TrafficGraph(*(frame.filter(own) for frame in vars(graph).values()))


@shared
def whole_graph(analysis: Analysis) -> TrafficGraph:
    team = (pl.col("run") if analysis.is_study else pl.col("run") * 0).alias("team")
    agents, edges, configured, who = [], [], [], ["run", "agent"]
    for part in analysis.sample():
        log, calls = part.log, part.log.table("calls")
        acted = log.events.filter(pl.col("kind") != "handoff").group_by(who).agg(acted=WEIGHT.sum())
        spent = calls.group_by(who).agg(SUMS)
        both = log.agents.join(acted, on=who, how="left").join(spent, on=who, how="left")
        agents.append(both.group_by(team, "name").agg(pl.col("acted").sum().cast(pl.Int64), *SUMS))
        sent = part.traffic.group_by(*who, "event", "target", "evidence").agg(
            count=WEIGHT.sum(), broadcasts=(WEIGHT * (pl.col("label") == "broadcast")).sum()
        )
        sent = sent.join(calls.group_by("run", "event").agg(SUMS), on=["run", "event"], how="left")
        evidence = pl.col("evidence").fill_null("stated").cast(_EVIDENCE)
        edges.append(_by_pair(named(sent, log).with_columns(team, evidence)))
        linked = log.table("edges").select("run", "source", "target").unique()
        configured.append(named(linked, log, "source").with_columns(team).select(PAIR).unique())
    pairs = _by_pair(pl.concat(edges)).sort(PAIR).cast({"evidence": pl.String})
    member = ["team", "name"]
    table = pl.concat(agents).group_by(member).agg(pl.col("acted").sum(), *SUMS).sort(member)
    for end, total in (("source", "sent"), ("target", "received")):
        counts = pairs.group_by("team", name=end).agg(pl.col("count").sum().alias(total))
        table = table.join(counts, on=member, how="left", maintain_order="left")
    table = table.select(*member, pl.col("acted", "sent", "received").fill_null(0), *SPEND)
    return TrafficGraph(table, pairs, pl.concat(configured).unique().sort(PAIR))


def _by_pair(sent: pl.DataFrame) -> pl.DataFrame:
    totals = pl.col("count", "broadcasts").cast(pl.Int64).sum()
    return sent.group_by(PAIR).agg(totals, pl.col("evidence").min(), *SUMS)
