"""How unequally attention and effort are spread, and what hangs on the busiest agent."""

import numpy as np

from swarmscope.analysis.contracts import Topic
from swarmscope.analysis.curves import Curve, curve_figures
from swarmscope.analysis.needs import CHOSEN_TRAFFIC
from swarmscope.analysis.run_arrays import ByRun, RunArrays, Values, integers
from swarmscope.analysis.run_metrics import Measure
from swarmscope.document import Metric
from swarmscope.stats import concentration as amounts
from swarmscope.stats.arrays import Floats, Ints, tally
from swarmscope.stats.graphs import cut_shares
from swarmscope.stats.intervals import Extent


def _effort(part: RunArrays) -> Values:
    efforts, sizes = ByRun(part, part.effort, "agent", "weight"), part.agents.copy()
    # A user's world may log the events of more agents than it has.
    np.maximum.at(sizes, part.rows(part.effort), integers(part.effort, "agent") + 1)

    def measure(rows: Ints) -> Values:
        (run, agent, weight), agents = efforts.of(rows), int(sizes[rows[0]])
        effort = np.bincount(run * agents + agent, weight, len(rows) * agents).reshape(-1, agents)
        return {
            "top10_share": amounts.top_percent_share(effort, 10),
            "top10_share_active": amounts.top_percent_share(effort, 10, active_only=True),
        }

    return part.together(part.batches(sizes, sizes), measure)


def _attention(part: RunArrays) -> Values:
    """The busiest agent is the one that most traffic touches. Losing another may cut more pairs."""
    traffic = ByRun(part, part.chosen, "epoch", "agent", "target", "weight")

    def measure(rows: Ints) -> Values:
        (run, epoch, sender, target, weight), agents = traffic.of(rows), int(part.agents[rows[0]])
        periods, period = np.unique(run * (epoch.max() + 1) + epoch, return_inverse=True)
        by_epoch, run_of = tally(period, target, agents, weight), periods // (epoch.max() + 1)

        def mean(of_epochs: Floats) -> Floats:
            return np.bincount(run_of, of_epochs) / np.bincount(run_of)

        received, messages = tally(run, target, agents, weight), np.bincount(run, weight)
        touching = received + tally(run, sender, agents, weight)
        effective = mean(amounts.effective_number(by_epoch))
        return {
            "hub": received.argmax(axis=1),
            "hub_share": received.max(axis=1) / messages,
            "effective_agents": effective,
            "effective_share": effective / agents,
            "top10_received": mean(amounts.top_percent_share(by_epoch, 10)),
            "top10_received_active": mean(amounts.top_percent_share(by_epoch, 10, True)),
            "lorenz_received": amounts.lorenz(received),
            "hub_traffic_share": touching.max(axis=1) / messages,
            "hub_cut_share": cut_shares(run, sender, target, agents, touching.argmax(axis=1)),
        }

    return part.together(part.batches(part.epochs * part.agents, part.agents), measure)


_OF_EFFORT = (
    Metric.of_share(
        "top10_share", "Top 10% by effort", "Share of a run's events made by the top ⌈N/10⌉ agents."
    ),
    Metric.of_share(
        "top10_share_active",
        "Top 10% of active agents by effort",
        "Share of a run's events made by the top tenth of the agents that made any.",
    ),
)
_OF_ATTENTION = (
    Metric.of_share(
        "hub_share",
        "Hub's share of the run",
        "The most-messaged agent's share of all messages in the whole run.",
    ),
    Metric(
        "effective_agents",
        "Effective agents",
        "1 / Σ share² of messages received, averaged over epochs.",
        extent=Extent(1),
        at_most="agents",
    ),
    Metric.of_share(
        "effective_share", "Effective share of agents", "Effective agents over all agents."
    ),
    Metric.of_share(
        "top10_received",
        "Top 10% of recipients",
        "Share of messages received by the top ⌈N/10⌉ agents, averaged over epochs.",
    ),
    Metric.of_share(
        "top10_received_active",
        "Top 10% of active recipients",
        "Share of messages received by the top tenth of the agents that received any.",
    ),
    Metric.of_share(
        "hub_traffic_share",
        "Traffic touching the busiest agent",
        "Share of messages that the busiest agent sent or received.",
    ),
    Metric.of_share(
        "hub_cut_share",
        "Pairs cut without the busiest agent",
        "Share of connected ordered pairs of other agents that losing the busiest agent "
        "disconnects.",
    ),
)
ATTENTION = Measure(_attention, _OF_ATTENTION, (CHOSEN_TRAFFIC,))
_SHARES = Metric.of_share("lorenz_received", "Cumulative share of messages", "", "equal shares")
_CURVE = Curve(
    "Who receives the messages", "agents, from the least written to", _SHARES, lorenz=True
)
TOPIC = Topic(
    (ATTENTION, Measure(_effort, _OF_EFFORT)),
    report=lambda analysis: curve_figures(analysis, _CURVE),
)
