"""Estimate the weights with which scripted agents would behave like the agents of a log."""

from swarmscope.analysis.weights import ONE_REPLICATE, FittedWeight
from swarmscope.engine.contracts import TwinSpec
from swarmscope.log import Log
from swarmscope.stats.intervals import UNKNOWN


def fit_weights(log: Log, twin: TwinSpec) -> list[FittedWeight]:
    """Fit each agent type, pooling all cells. Raises InputError if a type made too few choices."""
    types = log.agents["type"].unique().sort()
    weights = [weight for agent_type in types for weight in twin.fit(log, agent_type)]
    if log.runs["replicate"].n_unique() > 1 or len(log.runs) == 1:
        return weights
    # Several runs of a single replicate share their seed, so they give no interval.
    return [
        one._replace(
            interval=UNKNOWN._replace(estimate=one.interval.estimate),
            note=one.note or ONE_REPLICATE,
        )
        for one in weights
    ]
