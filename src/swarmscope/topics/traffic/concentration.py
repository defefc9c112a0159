"""How unequally attention and effort are spread, and what hangs on the busiest agent."""

import numpy as np

from swarmscope.analysis.run_arrays import ByRun, RunArrays, Values
from swarmscope.stats import concentration as amounts
from swarmscope.stats.arrays import tally
from swarmscope.stats.graphs import cut_share


def concentration(part: RunArrays) -> Values:
    """Shares of messages received are means over epochs, except the hub's and the Lorenz curve.

    The busiest agent is the one that most traffic touches. Another may cut more pairs.
    """
    traffic = ByRun(part, part.chosen, "epoch", "agent", "target")
    efforts = ByRun(part, part.effort, "agent")

    def measure(row: int) -> Values:
        (epoch, sender, target), agents = traffic[row], int(part.agents[row])
        effort = np.bincount(efforts[row][0], minlength=agents)
        values = {
            "top10_share": float(amounts.top_percent_share(effort, 10)),
            "top10_share_active": float(amounts.top_percent_share(effort, 10, active_only=True)),
            "lorenz_effort": amounts.lorenz(effort),
        }
        if not len(target):
            return values
        by_epoch = tally(epoch, target, agents)
        received = by_epoch.sum(axis=0)
        touching = received + np.bincount(sender, minlength=agents)
        effective = amounts.effective_number(by_epoch).mean()
        return values | {
            "hub": received.argmax(),
            "hub_share": received.max() / len(target),
            "effective_agents": effective,
            "effective_share": effective / agents,
            "top10_received": amounts.top_percent_share(by_epoch, 10).mean(),
            "top10_received_active": amounts.top_percent_share(by_epoch, 10, True).mean(),
            "lorenz_received": amounts.lorenz(received),
            "hub_traffic_share": touching.max() / len(target),
            "hub_cut_share": cut_share(sender, target, agents, int(touching.argmax())),
        }

    return part.each(measure)
