"""Hubs, cliques and lasting pairs, beside what mechanical habits of messaging would give."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from swarmscope.log import NOTHING
from swarmscope.measures.part import ByRun, Part, Values, beside_null, known_mean
from swarmscope.stats import reply_null
from swarmscope.stats.arrays import Floats, Ints, Keys, offsets
from swarmscope.stats.concentration import gini, top_share
from swarmscope.stats.graphs import persistence, received
from swarmscope.stats.louvain import modularities
from swarmscope.stats.random import keys
from swarmscope.stats.reply_null import REPLY, History

_NUMBERS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Traffic:
    """One run's messages. Epoch k is `period[k]:period[k + 1]`."""

    history: History
    target: Ints
    period: Ints
    key: Keys

    def observed(self) -> dict[str, float]:
        drawn = reply_null.classify(self.history, self.target)
        return {name: float(v[0]) for name, v in self._statistics(*drawn, self.key.copy()).items()}

    def null(self, reply_rate: float | None, draws: int, groups: bool = True) -> dict[str, Floats]:
        """The reply null, matched to that rate; or with none, the uniform null."""
        stream = keys("uniform" if reply_rate is None else "reply", under=self.key)
        matched = (
            0.0
            if reply_rate is None
            else reply_null.matching_probability(
                self.history, reply_rate, keys("fit", under=stream)
            )
        )
        size = max(len(self.target), len(self.period) * self.history.agents)
        step = max(1, _NUMBERS_AT_ONCE // size)
        pieces = []
        for first in range(0, draws, step):
            drawn = reply_null.simulate(self.history, matched, min(step, draws - first), stream)
            pieces.append(self._statistics(*drawn, stream, groups))
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}

    def _statistics(
        self, targets: Ints, kinds: Ints, stream: Keys, groups: bool = True
    ) -> dict[str, Floats]:
        agents, sender, period = self.history.agents, self.history.sender, self.period
        counts = received(targets, np.ones(targets.shape, np.bool_), period, agents)
        unprompted = received(targets, kinds != REPLY, period, agents).max(axis=-1)
        by_epoch = {
            "top_share": top_share(counts),
            "gini": gini(counts),
            "unprompted": unprompted / np.where(np.diff(period), np.diff(period), np.nan),
        }
        if groups:
            by_epoch["modularity"] = modularities(sender, targets, period, agents, stream)
            by_epoch["pair_persistence"] = persistence(sender, targets, period, agents)
        means = {name: known_mean(values) for name, values in by_epoch.items()}
        return means | {"reply_rate": reply_null.reply_rate(kinds)}


def structure(part: Part) -> Values:
    """Top share, Gini, modularity, pair persistence and reply rate, each with the reply null.

    `hub_test` is what `emergent_hub` judges: the top share or, in a log without rounds, that of the
    messages that return no call. There is no null where the topology changes by round.
    """
    dated = pl.col("round").is_not_null().all().over("run")
    chosen = part.chosen.with_columns(round=pl.when(dated).then("round"))
    messages = ByRun(part, chosen, "epoch", "round", "agent", "target")
    edges, key = (
        ByRun(part, part.log.table("edges"), "round", "source", "target"),
        part.keys("null"),
    )

    def measure(row: int) -> Values:
        columns, (opened, *ends), agents = messages[row], edges[row], int(part.agents[row])
        if not len(columns[0]):
            return {}
        traffic = traffic_of(agents, columns, ends, key[row : row + 1])
        observed = traffic.observed()
        if not part.draws or (opened != NOTHING).any():
            return observed
        values: Values = dict(observed)
        null = traffic.null(observed["reply_rate"], part.draws)
        for name, draws in null.items():
            values |= beside_null(name, observed[name], draws)
        uniform = traffic.null(None, part.draws, groups=False)
        values |= {f"{name}_uniform": uniform[name] for name in ("top_share", "gini")}
        if columns[1][0] == NOTHING:
            calls = reply_null.initiating(columns[2], columns[3])
            traffic = traffic_of(agents, [column[calls] for column in columns], ends, traffic.key)
            observed = traffic.observed()
            null = traffic.null(observed["reply_rate"], part.draws, groups=False)
            values.pop("unprompted_null")
        return values | beside_null("hub_test", observed["top_share"], null["top_share"])

    return part.each(measure)


def traffic_of(agents: int, messages: list[Ints], edges: list[Ints], key: Keys) -> Traffic:
    """From a run's epochs, rounds, senders and recipients, and the two ends of its edges."""
    epoch, round, sender, target = messages
    in_rounds = round[0] != NOTHING
    when: Ints = round * agents + sender if in_rounds else np.arange(len(sender))
    order = np.lexsort((when, epoch))
    epoch, round, sender, target, when = (c[order] for c in (epoch, round, sender, target, when))
    _, first, same = np.unique(when * agents + target, return_index=True, return_inverse=True)
    turn = np.append(np.flatnonzero(np.diff(when, prepend=-1)), len(when))
    pairs = edges[0] * agents + edges[1]
    source, allowed = np.divmod(
        np.union1d(pairs, sender * agents + target) if len(pairs) else pairs, agents
    )
    indices = (turn, first[same], offsets(source, agents), allowed)
    history = History(
        agents, sender.astype(np.uint32), round, *(i.astype(np.uint32) for i in indices)
    )
    return Traffic(history, target, offsets(epoch - epoch[0], 0), key)
