"""What a fork's change did in each of the original study's cells."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from swarmscope.analysis.contracts import Analysis, Topic
from swarmscope.document import Row, Table, phrases
from swarmscope.stats.intervals import mean_interval


def fork_rows(analysis: Analysis) -> Iterator[Row]:
    """For each cell and metric: the changed runs minus their unchanged twins."""
    design = analysis.design
    others = {name: levels for name, levels in design.factors.items() if name != "fork"}
    for cell, levels in enumerate(product(*others.values()) if "fork" in design.factors else ()):
        for at, metric in enumerate(design.metrics):
            pairs = design.by(["fork"])[:, cell, :, at]
            if len(pairs := pairs[~np.isnan(pairs).any(axis=1)]):
                means = dict(zip(("unchanged", "changed"), pairs.mean(axis=0), strict=True))
                gap = mean_interval(pairs[:, 1] - pairs[:, 0])._asdict()
                where = {"factors": dict(zip(others, levels, strict=True)), "metric": metric}
                yield where | means | {"runs": len(pairs)} | gap


def _table(analysis: Analysis) -> Iterator[Table]:
    rows = []
    for one in (one for one in fork_rows(analysis) if one["metric"] in analysis.headline):
        metric = analysis.runs.describe(one["metric"])
        means = (phrases.amount(metric, one[arm]) for arm in ("unchanged", "changed"))
        gap = phrases.change(metric, one["estimate"], "+")
        span = "" if math.isnan(one["low"]) else phrases.span(metric, one["low"], one["high"])
        rows.append([phrases.cell(one["factors"]), metric.label, *means, gap, span])
    header = ["Cell", "Metric", "Unchanged", "Changed", "Paired difference", "95% interval"]
    yield Table("What the fork changed", header, rows)


TOPIC = Topic(report=_table)
