"""How concentrated and how clustered traffic is, beside what mere habits of replying would give."""

from collections.abc import Iterable, Iterator

import numpy as np

from swarmscope.analysis.contracts import Analysis, Topic
from swarmscope.analysis.needs import CHOSEN_TRAFFIC, TRAFFIC
from swarmscope.analysis.run_arrays import RunArrays, Values, beside_null
from swarmscope.analysis.run_metrics import Measure
from swarmscope.document import Metric, Note, phrases
from swarmscope.stats.arrays import Floats, Ints, known_mean, ratio
from swarmscope.stats.concentration import gini, top_share
from swarmscope.stats.graphs import persistence, received
from swarmscope.stats.intervals import UNIT, Extent
from swarmscope.stats.louvain import modularities
from swarmscope.stats.random import keys
from swarmscope.stats.reply_null import REPLY, Drawn
from swarmscope.topics.traffic.null_input import Traffic, TrafficByRun

_DRAWS, _MESSAGES_DRAWN = (199, 99, 39, 19), 4_000_000


def audit_draws(messages: int, asked: int | None) -> int:
    """The null draws for this much traffic: those asked for, or else fewer for more messages."""
    fitting = (draws for draws in _DRAWS if draws * messages <= _MESSAGES_DRAWN)
    return next(fitting, _DRAWS[-1]) if asked is None else asked


def _measure(part: RunArrays) -> Values:
    """Top share, Gini, modularity, pair persistence and reply rate, each with the reply null.

    `hub_guard` is the top share of the messages that are not replies. There is no null where the
    topology changes from round to round. A row counts as `weight` messages, and the null moves
    them together, as it does any messages of one turn that had the same recipient.
    """
    by_run = TrafficByRun(part)

    def measure(rows: Ints) -> Values:
        traffic = by_run.of(rows)
        values: Values = {
            name: found[:, 0] for name, found in _statistics(traffic, [traffic.observed]).items()
        }
        if not (part.draws and traffic.redrawable):
            return values
        null = _statistics(traffic, traffic.redrawn(part.draws))
        for name, draws in null.items():
            values |= beside_null(name, values[name], draws)
        uniform = _statistics(traffic, traffic.redrawn(part.draws, replies=False), groups=False)
        values["top_share_uniform"] = uniform["top_share"]
        return values | beside_null("hub_guard", values["unprompted"], null["unprompted"])

    return part.together(by_run.batches(), measure)


def _statistics(
    traffic: Traffic, histories: Iterable[Drawn], groups: bool = True
) -> dict[str, Floats]:
    """`[run, history]` for each statistic, or without `groups` for the top share alone.
    `unprompted` is the most non-replies that one agent received, as a share of all messages."""
    agents, sender, period = traffic.history.agents, traffic.history.sender, traffic.period
    weight, stream, pieces = traffic.history.weight, keys("search", under=traffic.key), []
    for drawn in histories:
        targets, shape = drawn.targets, (len(drawn.targets), len(stream), -1)
        counts = received(targets, weight, period, agents)
        by_epoch = {"top_share": top_share(counts)}
        if groups:
            unprompted = received(targets, weight * (drawn.kinds != REPLY), period, agents)
            by_epoch |= {
                "gini": gini(counts),
                "unprompted": ratio(unprompted.max(axis=-1), counts.sum(axis=-1)),
                "modularity": modularities(sender, targets, weight, period, agents, stream),
                "pair_persistence": persistence(sender, targets, period, agents, len(stream)),
            }
        means = {name: known_mean(values.reshape(shape)) for name, values in by_epoch.items()}
        pieces.append(means | {"reply_rate": drawn.reply_rate})
    # With each run's row in one stretch of memory, its sum does not depend on the other runs.
    return {name: np.vstack([piece[name] for piece in pieces]).T.copy() for name in pieces[0]}


def _note(analysis: Analysis) -> Iterator[Note]:
    if "top_share" in analysis.runs.computed:
        draws = f"{phrases.counted(analysis.runs.draws, 'draw')} for each run."
        yield Note("Null models", f"{draws} {_NULL}{'' if analysis.is_study else _PARTNERS}")


_NULL = (
    "The reply null keeps who sends how much and when, and draws the recipients again at random, "
    "with agents replying as often as they really did."
)
_PARTNERS = (
    " It is shown beside the metrics. The verdicts on hubs, cliques and unused edges use the "
    "partner null instead, in which a whole conversation is one choice among the agents present."
)
_METRICS = (
    Metric.of_share(
        "top_share",
        "Top share",
        "The most-messaged agent's share of all messages, averaged over epochs.",
        null="reply null",
    ),
    Metric.of_share(
        "top_share_excess",
        "Top share beyond the null",
        "Top share minus its mean under the reply null.",
    ),
    Metric(
        "gini",
        "Gini of messages received",
        "Inequality of messages received, from 0 (equal) towards 1, averaged over epochs.",
        null="reply null",
        extent=UNIT,
    ),
    Metric("gini_excess", "Gini beyond the null", "Gini minus its mean under the reply null."),
    Metric(
        "modularity",
        "Modularity",
        "How far messages stay within the groups that a Louvain search finds, averaged over "
        "epochs.",
        null="reply null",
        extent=Extent(-0.5, 1),
    ),
    Metric(
        "modularity_excess",
        "Modularity beyond the null",
        "Modularity minus its mean under the reply null.",
    ),
    Metric(
        "pair_persistence",
        "Pair persistence",
        "Overlap (Jaccard) between consecutive epochs of the pairs who write both ways.",
        null="reply null",
        extent=UNIT,
    ),
    Metric.of_share(
        "reply_rate",
        "Reply rate",
        "Share of messages that answer last round's writers, among senders who had any.",
    ),
)
MEASURE = Measure(_measure, _METRICS, (TRAFFIC, CHOSEN_TRAFFIC))
TOPIC = Topic((MEASURE,), report=_note)
