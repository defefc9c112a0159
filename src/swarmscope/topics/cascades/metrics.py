"""Each run's metrics of the claim graph, for comparing cells."""

import numpy as np
import polars as pl

from swarmscope.analysis.run_arrays import ByRun, RunArrays, Values
from swarmscope.log import NOTHING, Origin
from swarmscope.log.schema import CASCADE
from swarmscope.stats import concentration
from swarmscope.stats.arrays import Floats, Ints, ratio
from swarmscope.topics.cascades.attachment import citations, fit_beta
from swarmscope.topics.cascades.graph import EventGraph


def claim_graph(part: RunArrays) -> Values:
    """The merge ratio counts an intervention's merges too; `integrations` says how many they
    are."""
    graph, events = EventGraph(part), part.log.events
    count = {kind: part.total(graph.row[graph.is_a(kind)]) for kind in CASCADE}
    cited, efforts = citations(graph), ByRun(part, part.effort, "agent")
    citing, author = graph.agent[graph.child], graph.agent[graph.parent]
    others = (citing != author) & (author != NOTHING)
    links = pl.DataFrame({"run": part.run[graph.row[graph.child]], "author": author})
    authors = ByRun(part, links.filter(others), "author")

    def measure(row: int) -> Values:
        effort, received = (
            np.bincount(x[row][0], minlength=part.agents[row]) for x in (efforts, authors)
        )
        own = cited.get(int(part.run[row]))
        return {
            "attachment_beta": fit_beta([own]).interval.estimate if own else np.nan,
            "top10_cited": float(concentration.top_percent_share(received, 10)),
            "effort_gini": float(concentration.gini(effort)),
            "intensity": effort.mean(),
            "active_share": (effort > 0).mean(),
        }

    def largest(sizes: Ints) -> Floats:
        most = np.full(len(part), np.nan)
        np.fmax.at(most, graph.row[graph.roots], sizes)
        return most

    return part.each(measure) | {
        "tce_max": largest(graph.tce),
        "tce_owned_max": largest(graph.tce_owned),
        "merge_ratio": ratio(count["merge"], count["delegation"] + count["contradict"]),
        "contradiction_share": ratio(count["contradict"], sum(count.values())),
        "integrations": part.total(
            part.rows(events.filter(kind="merge", origin=Origin.INTERVENTION))
        ),
        "judged": part.total(part.rows(events.filter(label="model"))),
        "unjudged": part.total(part.rows(events.filter(label="unreadable"))),
        "agents_per_subtask": _agents_per_subtask(part),
    }


def _agents_per_subtask(part: RunArrays) -> Floats:
    given = part.log.table("subtasks").filter(pl.col("parent").is_null())
    working = part.effort.join(given, on=["run", "subtask"], how="semi").unique(
        ["run", "subtask", "agent"]
    )
    return ratio(part.total(part.rows(working)), part.total(part.rows(given)))
