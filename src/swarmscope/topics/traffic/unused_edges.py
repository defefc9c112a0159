"""Configured edges that carry nothing."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from swarmscope.analysis.contracts import Analysis, Detector, Judgement, Scope, Topic, shared
from swarmscope.analysis.needs import CHOSEN_TRAFFIC, CLAIMS, EDGES, Need
from swarmscope.analysis.run_arrays import RunArrays
from swarmscope.document import Metric, phrases, verdict_of
from swarmscope.stats.arrays import Floats, Ints
from swarmscope.stats.ranks import monte_carlo_p
from swarmscope.topics.traffic.graph import PAIR, graph_of
from swarmscope.topics.traffic.structure import audit_draws


def _judge(scope: Scope) -> Iterator[Judgement]:
    """Configured edges that no message took, against the same messages sent at random.

    In an audit, a random message takes any configured edge. A study's world decides how much each
    agent sends, so there a random message keeps its sender, and takes one of that sender's edges.
    """
    analysis, graph = scope.analysis, graph_of(scope)
    if analysis.is_study and not scope.count(CHOSEN_TRAFFIC):
        return
    if analysis.is_study and scope.cell in _rewired_cells(analysis):
        yield Judgement("not_measurable", "The world rewires the topology each round.")
        return
    edges = graph.configured.join(graph.edges, on=PAIR, how="left", maintain_order="left")
    unused = edges.filter(pl.col("count").is_null()).select("source", "target")
    senders = ["team", "source"] if analysis.is_study else ["team"]
    by_sender = edges.group_by(senders, maintain_order=True).agg(pl.len(), pl.col("count").sum())
    options, sent = by_sender.drop(senders).to_numpy().T
    draws = audit_draws(graph.messages, analysis.asked_draws)
    expected = float(options @ (1 - 1 / options) ** sent)
    p = monte_carlo_p(_unused_by_chance(options, sent, draws), len(unused)) if draws else math.nan
    verdict = verdict_of(p, unused.is_empty()) if draws or unused.is_empty() else "not_measurable"
    total = phrases.counted(len(edges), "configured edge")
    total += f" in {graph.teams:,} runs" if graph.teams > 1 else ""
    text = f"All {total} carried traffic."
    if len(unused):
        listed = ", ".join(f"{phrases.name(a)} → {phrases.name(b)}" for a, b in unused[:4].rows())
        text = (
            f"{len(unused):,} of {total} carried no message, where "
            f"{phrases.counted(int(sent.sum()), 'message')} sent at random would leave "
            f"{expected:,.1f} unused (p = {phrases.p_value(p)}): "
            f"{listed}{', and more' if len(unused) > 4 else ''}."
        )
    if verdict == "present" and not analysis.is_study:
        text += " Try removing them, or find out why agents do not use them."
    if stray := len(graph.edges.join(graph.configured, on=PAIR, how="anti")):
        text += f" Traffic also took {phrases.counted(stray, 'edge')} that the topology lacks."
    numbers = {"value": 1 - len(unused) / len(edges), "null": 1 - expected / len(edges), "p": p}
    yield Judgement(verdict, text, numbers | {"edges": unused[:1000].rows()})


def _unused_by_chance(options: Ints, sent: Ints, draws: int) -> Floats:
    """Each sender spreads its `sent` messages evenly at random over its `options` edges."""
    rng, unused = np.random.default_rng(0), np.zeros(draws)
    for size in np.unique(options).tolist():
        own, even = sent[options == size], np.full(size, 1 / size)
        unused += [(rng.multinomial(own, even) == 0).sum() for _ in range(draws)]
    return unused


@shared
def _rewired_cells(analysis: Analysis) -> set[int]:
    changing = (
        part.log.runs.join(part.log.table("edges").drop_nulls("round"), on="run", how="semi")
        for part in analysis.sample()
    )
    return {cell for runs in changing for cell in runs["cell"]}


def _runs_without_claims(part: RunArrays) -> pl.DataFrame:
    return part.log.runs.join(CLAIMS.rows(part), on="run", how="anti")


_MESSAGING = Need(
    "Agents read claims along their edges, so an edge without a message may still be in use.",
    _runs_without_claims,
)
_USED = Metric.of_share("edge_utilization", "Edge utilization", "Share of configured edges used.")
_QUESTION = "Do configured edges go unused?"
_UNUSED = Detector(
    "unused_edges", _QUESTION, _judge, (EDGES,), (_MESSAGING,), is_problem=True, gated_as=(_USED,)
)
TOPIC = Topic(detectors=(_UNUSED,))
