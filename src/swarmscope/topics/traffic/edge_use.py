"""How much of the configured network carries traffic."""

import numpy as np
import polars as pl

from swarmscope.analysis.run_arrays import RunArrays, Values, integers
from swarmscope.log import Origin
from swarmscope.stats.arrays import Floats, Ints, offsets, ratio
from swarmscope.stats.walks import edges_walked


def edge_use(part: RunArrays) -> Values:
    """Edge utilization, effective density and depth.

    Utilization falls with density by arithmetic alone, so where the world routed the traffic it
    comes with what random walks of the same length give. Where edges change by round, the
    configured ones are all pairs that were ever open, and there is no such walk.
    """
    traffic, edges = part.traffic, part.log.table("edges")
    agents = int(part.agents.max())

    def pairs(frame: pl.DataFrame, source: str) -> Ints:
        node = part.rows(frame) * agents + integers(frame, source)
        return node * agents + integers(frame, "target")

    used, count = np.unique(pairs(traffic, "agent"), return_counts=True)
    configured, _ = np.unique(pairs(edges, "source"), return_counts=True)
    row = used // agents**2
    sent, available = part.total(row, count.astype(np.float64)), part.total(configured // agents**2)
    share = count / sent[row]
    entropy = np.where(sent > 0, part.total(row, -share * np.log(share)), np.nan)
    values = {
        "depth": sent,
        "edge_utilization": ratio(part.total(row[np.isin(used, configured)]), available),
        "effective_density": ratio(np.exp(entropy), part.agents * (part.agents - 1)),
    }
    routed = part.total(part.rows(traffic.filter(pl.col("origin") == Origin.WORLD))) == sent
    routed &= (sent > 0) & (part.total(part.rows(edges.drop_nulls("round"))) == 0)
    if part.draws and routed.any():
        walked = _walked(part, configured, agents, np.where(routed, sent, 0).astype(np.int64))
        values["edge_utilization_null"] = ratio(walked, np.where(routed, available, 0)[:, None])
    return values


def _walked(part: RunArrays, configured: Ints, agents: int, steps: Ints) -> Floats:
    node, target = np.divmod(configured, agents)
    firsts = part.traffic.unique("run", keep="first")
    origin = np.arange(len(part)) * agents
    origin[part.rows(firsts)] += integers(firsts, "agent")
    start, target = offsets(node, len(part) * agents), node - node % agents + target
    walked = edges_walked(start, target, origin, steps, part.keys("walk"), part.draws)
    return walked.astype(np.float64)
