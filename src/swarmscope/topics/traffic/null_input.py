"""Runs' messages, in the form that the null models redraw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from swarmscope.analysis.run_arrays import ByRun, RunArrays
from swarmscope.io.progress import counted
from swarmscope.log import NOTHING
from swarmscope.log.schema import OFFERED
from swarmscope.stats import reply_null
from swarmscope.stats.arrays import Floats, Ints, Keys, distinct, offsets, read_only
from swarmscope.stats.random import keys
from swarmscope.stats.reply_null import Drawn, History

_NUMBERS_AT_ONCE, _MANY_RUNS, _LEAST_HISTORIES = 4_000_000, 200, 100


@dataclass(frozen=True)
class Traffic:
    """Some runs with equally many agents and epochs, and a random `key` for each.

    Period k holds the messages `period[k]:period[k + 1]`, and is one epoch of one run. Traffic is
    not `redrawable` where the topology changes from round to round, or where it is a walk.
    """

    history: History
    target: Ints
    period: Ints
    key: Keys
    redrawable: bool = True
    most_histories: int | None = None
    """For each step of fitting the reply probability."""

    @cached_property
    def observed(self) -> Drawn:
        return reply_null.classify(self.history, self.target)

    def redrawn(self, draws: int, replies: bool = True) -> Iterator[Drawn]:
        """Draws of the reply null, or without `replies` of the uniform null, a few at a time."""
        stream = keys("reply" if replies else "uniform", under=self.key)
        probability: float | Floats = 0.0
        if replies:
            rate, fit = self.observed.reply_rate[0], keys("fit", under=stream)
            probability = reply_null.matching_probability(
                self.history, rate, fit, self.most_histories
            )
        size = max(len(self.target), len(self.period) * self.history.agents)
        step = max(1, _NUMBERS_AT_ONCE // size)
        counts = [min(step, draws - first) for first in range(0, draws, step)]
        for count in counted(counts, "Null model", draws, "draws", int):
            yield reply_null.simulate(self.history, probability, count, stream)


def walks(runs: pl.DataFrame) -> pl.Series:
    """Whether each run's recipients speak next. A null that keeps the senders cannot redraw it."""
    if runs.schema.get("walk") != pl.Boolean:
        return pl.repeat(False, len(runs), eager=True)
    return runs["walk"].fill_null(False)


class TrafficByRun:
    """The messages of a part whose recipients the agents chose."""

    def __init__(self, part: RunArrays) -> None:
        dated = pl.col("round").is_not_null().all().over("run")
        chosen = part.chosen.with_columns(round=pl.when(dated).then("round"))
        edges = part.log.table("edges")
        offered = part.log.table("shown").filter(pl.col("items").list.len() > 0, kind=OFFERED)
        self._messages = ByRun(part, chosen, "epoch", "round", "agent", "target", "weight")
        self._edges = ByRun(part, edges, "source", "target")
        self._offers = ByRun(part, offered.explode("items"), "round", "agent", "items")
        changing = part.total(part.rows(edges.drop_nulls("round"))) > 0
        self._fixed = ~changing & ~walks(part.log.runs).to_numpy()
        self._part, self._key = part, part.keys("null")

    def batches(self) -> list[Ints]:
        """The positions of the runs with any traffic, in groups that can be redrawn together."""
        part, sizes = self._part, self._messages.sizes
        work = np.maximum(sizes, part.epochs * part.agents) * max(1, part.draws) * (sizes > 0)
        work += self._edges.sizes * (sizes > 0)
        return part.batches(work, part.agents, part.epochs, self._edges.sizes > 0, self._fixed)

    def of(self, rows: Ints) -> Traffic:
        """The traffic of one such group."""
        agents, fixed = int(self._part.agents[rows[0]]), bool(self._fixed[rows[0]])
        messages, edges, offers = (
            by.of(rows) for by in (self._messages, self._edges, self._offers)
        )
        traffic = traffic_of(agents, messages, edges, self._key[rows], fixed, offers)
        # Over hundreds of runs the errors of the fits cancel, and each is below that of its draws.
        if self._part.log.manifest.is_audit and len(self._part) >= _MANY_RUNS:
            return replace(traffic, most_histories=max(_LEAST_HISTORIES, 3 * self._part.draws))
        return traffic


def traffic_of(
    agents: int,
    messages: Sequence[Ints],
    edges: Sequence[Ints],
    key: Keys,
    redrawable: bool = True,
    offers: Sequence[Ints] = (),
) -> Traffic:
    """Each table starts with a column that numbers the runs from 0. `messages` goes on with the
    epoch, round, sender, recipient and weight, and `edges` with the two ends.

    `offers` has the round, the agent and the option, for turns with fewer options than edges.
    """
    run, epoch, round, sender, target, weight = messages
    # Without rounds, a burst of messages along one edge is one choice.
    bursts = np.cumsum(np.diff(sender * agents + target, prepend=-1) != 0)
    when = np.where(round == NOTHING, bursts, round * agents + sender)
    order = np.lexsort((when, epoch, run))
    run, epoch, round, sender, target, weight, when = (c[order] for c in (*messages, when))
    opens = (np.diff(when, prepend=-1) != 0) | (np.diff(run, prepend=-1) != 0)
    turn, turn_of = np.append(np.flatnonzero(opens), len(opens)), np.cumsum(opens) - 1
    _, first, same = np.unique(turn_of * agents + target, return_index=True, return_inverse=True)
    pairs = (edges[0] * agents + edges[1]) * agents + edges[2]
    offer, lists = (run * agents + sender)[opens], len(key) * agents
    if len(pairs) and offers and len(offers[0]):
        # A turn with options of its own gets a list of its own, after the agents' lists.
        offered = (offers[1] * len(key) + offers[0]) * agents + offers[2]
        special, own = np.unique(offered, return_inverse=True)
        turns = ((round * len(key) + run) * agents + sender)[opens]
        offer = np.where(np.isin(turns, special), lists + np.searchsorted(special, turns), offer)
        pairs, lists = np.append(pairs, (lists + own) * agents + offers[3]), lists + len(special)
    taken = offer[turn_of] * agents + target
    source, allowed = np.divmod(distinct(np.append(pairs, taken)) if len(pairs) else pairs, agents)
    indices = (sender, turn, first[same], offsets(source, lists), allowed, offer)
    sender, turn, repeats, start, allowed, offer = (index.astype(np.uint32) for index in indices)
    turns_of = offsets(run[opens], len(key)).astype(np.uint32)
    columns = sender, round, turn, repeats, start, allowed, weight, offer, turns_of
    history = History(agents, *map(read_only, columns))
    epoch -= epoch[turn[turns_of[:-1]]][run]
    period = offsets(run * (int(epoch.max()) + 1) + epoch, 0)
    return Traffic(history, target, period, key, redrawable)
