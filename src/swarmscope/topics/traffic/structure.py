"""Hubs, cliques and lasting pairs, beside what mechanical habits of messaging would give."""

from collections.abc import Iterable

import numpy as np

from swarmscope.analysis.run_arrays import RunArrays, Values, beside_null
from swarmscope.stats.arrays import Floats, known_mean
from swarmscope.stats.concentration import gini, top_share
from swarmscope.stats.graphs import persistence, received
from swarmscope.stats.louvain import modularities
from swarmscope.stats.random import keys
from swarmscope.stats.reply_null import REPLY, reply_rate
from swarmscope.topics.traffic.null_input import Drawn, Traffic, traffic_by_run


def structure(part: RunArrays) -> Values:
    """Top share, Gini, modularity, pair persistence and reply rate, each with the reply null.

    `hub_test` is what `emergent_hub` judges: the top share or, in a log without rounds, that of the
    messages that return no call. `hub_guard` must be beyond its null as well. There is no null
    where the topology changes by round.
    """
    of_run = traffic_by_run(part)

    def measure(row: int) -> Values:
        if not (traffic := of_run(row)):
            return {}
        observed = _statistics(traffic, [traffic.observed()])
        values: Values = {name: found[0] for name, found in observed.items()}
        if not (part.draws and traffic.redrawable):
            return values
        null = _statistics(traffic, traffic.redrawn(part.draws))
        for name, draws in null.items():
            values |= beside_null(name, observed[name][0], draws)
        uniform = _statistics(traffic, traffic.redrawn(part.draws, replies=False), groups=False)
        values["top_share_uniform"] = uniform["top_share"]
        if traffic.in_rounds:
            values |= beside_null("hub_guard", observed["unprompted"][0], null["unprompted"])
        else:
            calls = traffic.calls()
            observed = _statistics(calls, [calls.observed()], groups=False)
            null = _statistics(calls, calls.redrawn(part.draws), groups=False)
            values |= beside_null("hub_guard", values["top_share"], values["top_share_null"])
        return values | beside_null("hub_test", observed["top_share"][0], null["top_share"])

    return part.each(measure)


def _statistics(
    traffic: Traffic, histories: Iterable[Drawn], groups: bool = True
) -> dict[str, Floats]:
    """For each history. `unprompted` is the most messages other than replies that one agent got,
    over all messages."""
    agents, sender, period = traffic.history.agents, traffic.history.sender, traffic.period
    stream, pieces = keys("search", under=traffic.key), []
    for targets, kinds in histories:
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
        pieces.append(means | {"reply_rate": reply_rate(kinds)})
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
