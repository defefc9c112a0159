"""Published values beside the measured ones."""

from dataclasses import dataclass

import numpy as np

from swarmscope.analysis.design import Design
from swarmscope.document.finding import Finding
from swarmscope.log import Expectation
from swarmscope.stats.intervals import Interval, mean_interval

VALUED_FINDINGS = ("label_preference", "label_probe", "alphabet_gradient", "homophily")
"""Findings whose value is no metric's, and can be expected by the finding's id."""


@dataclass(frozen=True)
class PublishedValue:
    expected: Expectation
    measured: Interval


def compare_expected(
    expected: list[Expectation], design: Design, findings: list[Finding]
) -> list[PublishedValue]:
    """Factors that `where` leaves open are averaged over. A value for levels that the study did not
    run is left out."""
    comparisons = []
    for one in expected:
        where = design.among_factors(one.where)
        if any(level not in design.factors.get(name, []) for name, level in where.items()):
            continue
        if one.metric in design.metrics:
            means = design.by([], where)[..., design.metrics.index(one.metric)].mean(axis=1)
            comparisons.append(PublishedValue(one, mean_interval(means[~np.isnan(means)])))
            continue
        there = [
            f for f in findings if f.id == one.metric and where.items() <= (f.factors or {}).items()
        ]
        if len(there) == 1 and "value" in there[0].numbers:
            comparisons.append(
                PublishedValue(one, Interval(there[0].numbers["value"], np.nan, np.nan))
            )
    return comparisons
