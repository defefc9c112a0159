"""Preferential attachment: β in P(choose claim i) ∝ xᵢ^β, from the links that agents chose.

A claim's activity x is 1 + the events that had cited it when the round began. The options are the
claims shown or, where that is unknown, all earlier ones. Several parents are successive draws
without replacement.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from swarmscope.analysis.run_arrays import integers
from swarmscope.log import NOTHING, Origin
from swarmscope.log.schema import CASCADE, CLAIMS
from swarmscope.stats.arrays import Bools, Ints, compiled
from swarmscope.stats.choice import Choices, Weight, expected_picks, fit_logit, joined
from swarmscope.topics.cascades.graph import KINDS, EventGraph


@dataclass(frozen=True)
class Citations:
    """One run's choices of a parent, by the kind of the event that chose."""

    by_kind: dict[str, Choices]
    shown_known: bool


@dataclass(frozen=True)
class Attachment:
    """`routing` groups claims by activity, and has the picks of each group beside chance."""

    beta: Weight
    by_kind: dict[str, Weight]
    choices: int
    runs: int
    shown_known: bool
    routing: pl.DataFrame


def citations(graph: EventGraph) -> dict[int, Citations]:
    """For each run in which an agent chose a parent."""
    part = graph.part
    origin = part.log.table("parents")["origin"]
    chosen = origin.eq_missing(Origin.AGENT).to_numpy(writable=True)
    if not chosen.any():
        return {}
    whose = ["run", "round", "agent"]
    shown = part.log.table("shown").filter(kind="claims")
    shown = shown.unique(whose, keep="last", maintain_order=True).with_row_index("turn")
    turns = part.log.events.join(shown, on=whose, how="left", maintain_order="left")
    lengths = integers(shown.select(n=pl.col("items").list.len()), "n")
    items = shown["items"].filter(lengths > 0).explode().to_numpy() + np.repeat(
        graph.first[part.rows(shown)], lengths
    )
    lists, turn = np.concatenate([[0], np.cumsum(lengths)]), integers(turns, "turn")
    claim, activity, found = graph.is_a(*CLAIMS), np.zeros(len(turn), np.int64), {}
    for row in np.unique(graph.row[graph.child[chosen]]).tolist():
        events = np.arange(graph.first[row], graph.first[row + 1])
        events = events[np.argsort(graph.time[events], kind="stable")]
        links, options = (graph.start, graph.parent, chosen), (turn, lists, items.astype(np.int64))
        traced = _choices(events, graph.time, claim, *links, *options, activity)
        event, picked, start, level, copies = traced
        levels, sizes, by_kind = np.unique(level), np.diff(start), {}
        for code in np.unique(graph.kind[event]).tolist():
            own = graph.kind[event] == code
            entries = np.repeat(own, sizes)
            by_kind[KINDS[code]] = Choices(
                np.concatenate([[0], np.cumsum(sizes[own])]),
                np.searchsorted(levels, level[entries]).astype(np.int32),
                np.searchsorted(levels, picked[own]),
                np.log(levels)[:, None],
                copies[entries].astype(np.float64),
            )
        if by_kind:
            found[int(part.run[row])] = Citations(by_kind, bool((turn[event] != NOTHING).all()))
    return found


@compiled
def _choices(
    events: Ints,
    time: Ints,
    claim: Bools,
    start: Ints,
    parent: Ints,
    chosen: Bools,
    turn: Ints,
    lists: Ints,
    items: Ints,
    activity: Ints,
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """For each choice: the event that chose, the activity that it picked, and its options, as
    activities with how many claims had each. A parent that was not on offer is not a choice."""
    # How many claims have each activity: of all the earlier ones, and of one turn's options.
    earlier, offered = np.zeros(len(events) + 2, np.int64), np.zeros(len(events) + 2, np.int64)
    choosers, picks, ends, levels, copies = [0][:0], [0][:0], [0], [0][:0], [0][:0]
    settled, present = 0, [1]
    for position, event in enumerate(events):
        if time[event] != time[events[settled]]:
            for past in events[settled:position]:
                activity[past], earlier[1] = claim[past], earlier[1] + claim[past]
            for past in events[settled:position]:
                for cited in parent[start[past] : start[past + 1]]:
                    if activity[cited]:
                        earlier[activity[cited]] -= 1
                        activity[cited] += 1
                        earlier[activity[cited]] += 1
                        present.append(activity[cited])
            settled, present = position, [x for x in set(present) if x == 1 or earlier[x]]
        if not chosen[start[event] : start[event + 1]].any():
            continue
        seen = (
            items[lists[turn[event]] : lists[turn[event] + 1]]
            if turn[event] != NOTHING
            else items[:0]
        )
        options = present if turn[event] == NOTHING else list(set(activity[seen]))
        for x in options:
            offered[x] = earlier[x] if turn[event] == NOTHING else 0
        for item in seen:
            offered[activity[item]] += 1
        for link in range(start[event], start[event + 1]):
            picked = activity[parent[link]]
            if picked and (turn[event] == NOTHING or parent[link] in seen):
                for x in options:
                    if chosen[link] and x and offered[x]:
                        levels.append(x)
                        copies.append(offered[x])
                if chosen[link]:
                    choosers.append(event)
                    picks.append(picked)
                    ends.append(len(levels))
                offered[picked] -= 1
    return np.array(choosers), np.array(picks), np.array(ends), np.array(levels), np.array(copies)


def fit_beta(runs: Iterable[Citations]) -> Weight:
    return fit_logit([joined(run.by_kind.values()) for run in runs])[0]


def fit_attachment(replicates: list[list[Citations]]) -> Attachment | None:
    if not (runs := [run for replicate in replicates for run in replicate]):
        return None

    def choices(*kinds: str) -> list[Choices]:
        own = (
            [c for run in one for k, c in run.by_kind.items() if k in kinds] for one in replicates
        )
        return [joined(some) for some in own if some]

    pooled, kinds = choices(*KINDS), [k for k in CASCADE if any(k in run.by_kind for run in runs)]

    def picks_by_activity(run: Choices) -> pl.DataFrame:
        activity = 2 ** np.floor(np.log2(np.exp(run.features[:, 0]).round()))
        picks = np.bincount(run.chosen, minlength=len(run.features))
        return pl.DataFrame({"activity": activity, "picks": picks, "expected": expected_picks(run)})

    routing = pl.concat(map(picks_by_activity, pooled)).group_by("activity").sum().sort("activity")
    return Attachment(
        beta=fit_logit(pooled)[0],
        by_kind={kind: fit_logit(choices(kind))[0] for kind in kinds},
        choices=sum(len(run.chosen) for run in pooled),
        runs=len(runs),
        shown_known=all(run.shown_known for run in runs),
        routing=routing.with_columns(ratio=pl.col("picks") / pl.col("expected")),
    )
