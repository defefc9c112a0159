"""Preferential attachment: β in P(choose claim i) ∝ xᵢ^β × f(ageᵢ), from the links agents chose.

A claim's activity x is 1 + the events that had cited it when the round began. Its age counts the
rounds or steps that made claims, and is 1 for the latest. ln f has a term in ln age and one in
1 / age. Several parents are successive draws without replacement.

The options are the claims shown or, where that is unknown, all earlier ones. They are cut into
groups of similar age, whatever was picked, and a pick is compared with its own group. That leaves
β as it is, and keeps claims that were too old to be seen from counting as passed over.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from swarmscope.analysis.run_arrays import integers
from swarmscope.log import NOTHING, Origin
from swarmscope.log.schema import CASCADE, CLAIMS
from swarmscope.stats.arrays import Bools, Floats, Ints
from swarmscope.stats.choice import Choices, Weight, expected_picks, fit_logit, joined
from swarmscope.stats.kernels import compiled
from swarmscope.topics.cascades.graph import KINDS, EventGraph

_GROUP, _CROWDED = 16, 3
# Ages are rounded on a log scale, so that options share few rows of features.
_AGES_AN_OCTAVE, _AGE_CODES = 16, 512


@dataclass(frozen=True)
class Citations:
    """One run's choices of a parent, by the kind of the event that chose."""

    by_kind: dict[str, Choices]
    shown_known: bool


@dataclass(frozen=True)
class Attachment:
    """The citations of each replicate's runs, and what is fitted to them."""

    replicates: list[list[Citations]]

    @property
    def runs(self) -> int:
        return sum(map(len, self.replicates))

    @property
    def choices(self) -> int:
        return sum(len(one.chosen) for one in self._pooled)

    @property
    def shown_known(self) -> bool:
        return all(run.shown_known for runs in self.replicates for run in runs)

    @cached_property
    def beta(self) -> Weight:
        return fit_logit(self._pooled)[0]

    @cached_property
    def by_kind(self) -> dict[str, Weight]:
        return {kind: fit_logit(own)[0] for kind in CASCADE if (own := self._made_by(kind))}

    @property
    def routing(self) -> pl.DataFrame:
        """Claims grouped by activity, with the picks of each group beside chance."""
        table = pl.concat(map(_picks_by_activity, self._pooled)).group_by("activity").sum()
        return table.sort("activity").with_columns(ratio=pl.col("picks") / pl.col("expected"))

    @cached_property
    def _pooled(self) -> list[Choices]:
        return self._made_by(*KINDS)

    def _made_by(self, *kinds: str) -> list[Choices]:
        own = (
            [one for run in runs for kind, one in run.by_kind.items() if kind in kinds]
            for runs in self.replicates
        )
        return [joined(some) for some in own if some]


def _picks_by_activity(run: Choices) -> pl.DataFrame:
    activity = 2 ** np.floor(np.log2(np.exp(run.features[:, 0]).round()))
    picks = np.bincount(run.chosen, minlength=len(run.features))
    return pl.DataFrame({"activity": activity, "picks": picks, "expected": expected_picks(run)})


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
    claim, scratch, found = graph.is_a(*CLAIMS), np.zeros((2, len(turn)), np.int64), {}
    for row in np.unique(graph.row[graph.child[chosen]]).tolist():
        events = np.arange(graph.first[row], graph.first[row + 1])
        events = events[np.argsort(graph.time[events], kind="stable")]
        links, options = (graph.start, graph.parent, chosen), (turn, lists, items.astype(np.int64))
        traced = _choices(events, graph.time, claim, *links, *options, *scratch)
        event, picked, start, offered = traced
        codes, sizes, by_kind = np.unique(offered), np.diff(start), {}
        for code in np.unique(graph.kind[event]).tolist():
            own = graph.kind[event] == code
            by_kind[KINDS[code]] = Choices(
                np.concatenate([[0], np.cumsum(sizes[own])]),
                np.searchsorted(codes, offered[np.repeat(own, sizes)]).astype(np.int32),
                np.searchsorted(codes, picked[own]),
                _features(codes),
            )
        if by_kind:
            found[int(part.run[row])] = Citations(by_kind, bool((turn[event] != NOTHING).all()))
    return found


def _features(codes: Ints) -> Floats:
    """ln activity, ln age and 1 / age."""
    activity, step = np.divmod(codes, _AGE_CODES)
    age = 2 ** (step / _AGES_AN_OCTAVE)
    return np.column_stack([np.log(activity), np.log(age), 1 / age])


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
    place: Ints,
) -> tuple[Ints, Ints, Ints, Ints]:
    """For each choice: the event that chose, its pick, and its options, as codes of activity and
    age. A parent that was not on offer is not a choice. `activity` and `place` are scratch."""
    # The earlier claims in order, the wave (time with claims) of each, and where each wave starts.
    made, wave = np.empty(len(events), np.int64), np.empty(len(events), np.int64)
    waves, taken = [0], np.full(len(events), NOTHING)
    ages = np.rint(_AGES_AN_OCTAVE * np.log2(np.arange(1, len(events) + 1))).astype(np.int64)
    choosers, picks, ends, options = [0][:0], [0][:0], [0], [0][:0]
    settled = size = 0
    for position, event in enumerate(events):
        if time[event] != time[events[settled]]:
            for past in events[settled:position]:
                if claim[past]:
                    made[size], wave[size], place[past], activity[past] = past, len(waves), size, 1
                    size += 1
            for past in events[settled:position]:
                for cited in parent[start[past] : start[past + 1]]:
                    activity[cited] += activity[cited] > 0
            settled = position
            if size > waves[-1]:
                waves.append(size)
        if not chosen[start[event] : start[event + 1]].any():
            continue
        known = turn[event] != NOTHING
        seen = items[lists[turn[event]] : lists[turn[event] + 1]] if known else items[:0]
        seen = np.sort(place[seen[activity[seen] > 0]])
        for link in range(start[event], start[event + 1]):
            pick = place[parent[link]]
            if not activity[parent[link]] or (known and pick not in seen):
                continue
            if chosen[link]:
                for one in _shown_with(pick, seen) if known else _made_with(pick, wave, waves):
                    if taken[one] != event or one == pick:
                        options.append(
                            activity[made[one]] * _AGE_CODES + ages[len(waves) - 1 - wave[one]]
                        )
                        if one == pick:
                            picks.append(options[-1])
                choosers.append(event)
                ends.append(len(options))
            taken[pick] = event
    return np.array(choosers), np.array(picks), np.array(ends), np.array(options)


@compiled
def _shown_with(pick: int, seen: Ints) -> Ints:
    """The pick's group, where the claims shown are cut in order into groups of equal size."""
    groups = -(-len(seen) // _GROUP)
    width = -(-len(seen) // groups)
    first = np.searchsorted(seen, pick) // width * width
    return seen[first : first + width]


@compiled
def _made_with(pick: int, wave: Ints, waves: list[int]) -> Ints:
    """The pick's group among all earlier claims: those of its own round, if that made several, and
    else its neighbours in time. The younger they are the fewer, since age then matters most."""
    first, end = waves[wave[pick] - 1], waves[wave[pick]]
    if end - first >= _CROWDED:
        first += (pick - first) // _GROUP * _GROUP
        return np.arange(first, min(first + _GROUP, end))
    width, size = _GROUP, waves[-1]
    while width > 2 and size - (pick // width + 1) * width < 2 * width:
        width //= 2
    near = range(pick // width * width, min((pick // width + 1) * width, size))
    return np.array([one for one in near if waves[wave[one]] - waves[wave[one] - 1] < _CROWDED])


def fit_beta(runs: Iterable[Citations]) -> Weight:
    return fit_logit([joined(run.by_kind.values()) for run in runs])[0]
