"""Every metric: its name, its words, and the function that computes it."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from swarmscope.measures.edges import edge_use
from swarmscope.measures.information import information
from swarmscope.measures.part import Part, Values


@dataclass(frozen=True)
class Metric:
    """`share` marks a fraction of 1, shown as a percentage. `null` names its null model."""

    name: str
    measure: Callable[[Part], Values] | None
    label: str
    definition: str
    share: bool = False
    null: str = ""


def violations(part: Part) -> Values:
    broken = part.log.events.filter(pl.col("kind") == "violation")
    return {"violations": part.total(part.rows(broken))}


_METRICS = [
    Metric(
        "recovery",
        information,
        "Recovery",
        "Share of expected facts with at least 85% of their keywords among the stated facts. "
        "With local visibility, among the facts that an agent knows, averaged over agents.",
        share=True,
    ),
    Metric(
        "efficiency",
        information,
        "Efficiency",
        "Share of messages that carried a new fact: one not yet stated or, with local "
        "visibility, not known to the recipient.",
        share=True,
    ),
    Metric(
        "information_gain",
        information,
        "Information gain",
        "New facts over all facts contributed, repeats included. It equals efficiency unless "
        "some messages carry no fact.",
        share=True,
    ),
    Metric(
        "redundancy",
        information,
        "Redundancy",
        "Mean, over new facts, of the greatest TF-IDF cosine to an earlier fact.",
    ),
    Metric(
        "redundancy_all",
        information,
        "Redundancy with repeats",
        "Redundancy over every fact contributed, where a repeat scores 1.",
    ),
    Metric(
        "messages_to_threshold",
        information,
        "Messages to 70% recovery",
        "Messages until recovery first reaches 0.7, in the runs where it does.",
    ),
    Metric(
        "reached_threshold",
        information,
        "Share of runs at 70% recovery",
        "1 for a run whose recovery reaches 0.7, and else 0.",
        share=True,
    ),
    Metric(
        "edge_utilization",
        edge_use,
        "Edge utilization",
        "Edges that carried traffic over edges configured.",
        share=True,
        null="random walk",
    ),
    Metric(
        "effective_density",
        edge_use,
        "Effective density",
        "The exponential of the entropy of traffic over ordered pairs, over all N(N−1) pairs.",
        share=True,
    ),
    Metric("depth", edge_use, "Messages sent", "Messages, delegations and handoffs in a run."),
    Metric("violations", violations, "Violations", "Illegal or unreadable actions in a run."),
]
METRICS = {metric.name: metric for metric in _METRICS}


def describe(name: str) -> Metric:
    """A built-in metric, or a plain stand-in for one that a user's code scored."""
    return METRICS.get(name) or Metric(name, None, name, "Scored by the study's own code.")
