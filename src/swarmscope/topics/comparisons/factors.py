"""Findings that no hypothesis asked for: what each factor did, and which edges went unused."""

import math

import numpy as np

from swarmscope.analysis.cells import CellSummary
from swarmscope.analysis.design import Design
from swarmscope.analysis.effects import Effect
from swarmscope.document import phrases
from swarmscope.document.finding import ALPHA, Finding, Verdict
from swarmscope.document.metric import Metric
from swarmscope.stats.arrays import Floats
from swarmscope.stats.intervals import pairwise_intervals
from swarmscope.topics.catalog import METRICS


def factor_effect(effect: Effect, design: Design) -> Finding:
    """An overall test in words. Where it finds nothing, it says how large an effect could hide."""
    metric, test = design.describe(effect.metric), effect.test
    table = design.by([effect.factor])[..., design.metrics.index(effect.metric)].mean(axis=1)
    table = table[~np.isnan(table).any(axis=1)]
    numbers = {
        "metric": effect.metric,
        "factor": effect.factor,
        "estimate": test.estimate,
        "low": test.low,
        "high": test.high,
        "p": test.p,
        "p_adjusted": effect.p_adjusted,
        "runs": test.replicates,
    }
    verdict, text = _judge(effect, metric, design.averaging([effect.factor], metric.label), table)
    if verdict == "present" and (turn := _turning_point(effect.levels, table)):
        shape, at = turn
        numbers[f"{shape}_at"] = at
        text += f" It {shape}s at {phrases.level(effect.factor, at)}, "
        text += f"{'below' if shape == 'dip' else 'above'} levels on both sides."
    question = (
        f"Does {'the fork' if effect.factor == 'fork' else effect.factor} change "
        f"{phrases.lower(metric.label)}?"
    )
    return Finding("factor_effect", verdict, question, text, numbers)


def _judge(effect: Effect, metric: Metric, subject: str, table: Floats) -> tuple[Verdict, str]:
    test, runs = effect.test, phrases.counted(effect.test.replicates, "matched run")
    if test.replicates < 2:
        return "not_measurable", "A comparison takes two replicates with a value in every cell."
    if test.identical:
        return "inconclusive", f"{metric.label} was the same at every level in all {runs}."
    means, two = table.mean(axis=0), len(effect.levels) == 2
    first, second = (
        f"{phrases.amount(metric, means[at])} at {phrases.cell({effect.factor: effect.levels[at]})}"
        for at in ((0, 1) if two else (means.argmin(), means.argmax()))
    )
    sign = "+" if two else ""
    text = (
        f"{subject} {'goes' if two else 'ranges'} from {first} to {second}: "
        f"{'a change' if two else 'a spread'} of {phrases.change(metric, test.estimate, sign)} "
        f"(95% interval {phrases.span(metric, test.low, test.high, sign)}; adjusted p = "
        f"{phrases.p_value(effect.p_adjusted)}; {runs})."
    )
    if effect.p_adjusted <= ALPHA:
        least = test.low if test.estimate > 0 else -test.high
        return "present", text + phrases.imprecision(metric, "difference", test.estimate, least)
    largest = max(abs(test.low), abs(test.high)) if test.high - test.low > 1e-12 else math.inf
    text += (
        f" This sample cannot rule out chance, nor a difference {phrases.up_to(metric, largest)}."
    )
    if test.low > 0 or test.high < 0:
        text += " The interval is not adjusted for the number of tests."
    if (least := test.least_p * effect.family_size) > ALPHA:
        text += (
            f" Among {phrases.counted(effect.family_size, 'exploratory test')}, so few runs cannot "
            f"give an adjusted p below {phrases.p_value(min(least, 1))}."
        )
    return "inconclusive", text


def _turning_point(levels: list[float], table: Floats) -> tuple[str, float] | None:
    """An extreme level that differs from some level on each side, by simultaneous intervals."""
    if len(levels) < 3 or not all(isinstance(level, int | float) for level in levels):
        return None
    order = np.argsort(levels)
    for shape, sign in (("dip", 1), ("peak", -1)):
        signed = sign * table[:, order]
        at, pairs = int(signed.mean(axis=0).argmin()), pairwise_intervals(signed)
        falls = any(pairs[before, at].high < 0 for before in range(at))
        if falls and any(pairs[at, after].low > 0 for after in range(at + 1, len(levels))):
            return shape, levels[order[at]]
    return None


def routed_edges(cells: list[CellSummary]) -> list[Finding]:
    """Edge use where the world drew every recipient. It says nothing about the agents."""
    metric = METRICS["edge_utilization"]
    use = [(cell, cell.metrics[metric.name]) for cell in cells if metric.name in cell.metrics]
    use = sorted((u for u in use if not math.isnan(u[1].null.estimate)), key=lambda u: -u[1].mean)
    if not use:
        return []
    extremes = " and ".join(
        f"{phrases.amount(metric, used.mean)} of the edges"
        + (f" at {phrases.cell(cell.factors)}" if cell.factors else "")
        + f" (random walk: {phrases.amount(metric, used.null.estimate)})"
        for cell, used in ([use[0], use[-1]] if len(use) > 1 else use)
    )
    text = (
        f"Traffic crossed {extremes}. The world draws each recipient, "
        "so idle edges here follow from arithmetic and show no choice by the agents."
    )
    numbers = [
        {"factors": c.factors, "value": u.mean, "null": u.null.estimate, "runs": u.n}
        | {"excess": u.mean - u.null.estimate}
        for c, u in use
    ]
    question = "Do agents leave edges unused?"
    return [Finding("unused_edges", "not_measurable", question, text, {"cells": numbers})]
