"""What each factor did to each main metric, where no hypothesis asked."""

import math
from collections.abc import Iterator

import numpy as np

from swarmscope.analysis.contracts import Analysis, Detector, Judgement, Scope, Topic, shared
from swarmscope.analysis.design import Design
from swarmscope.analysis.effects import Effect, compare_cells
from swarmscope.document import ALPHA, Focus, Metric, Table, Verdict, phrases
from swarmscope.stats.arrays import Floats
from swarmscope.stats.intervals import pairwise_intervals


@shared
def effects_of(analysis: Analysis) -> list[Effect]:
    return compare_cells(analysis.design, analysis.headline)


def _judge_all(scope: Scope) -> Iterator[Judgement]:
    analysis = scope.analysis
    overall = [effect for effect in effects_of(analysis) if effect.kind == "overall"]
    for name in analysis.headline:
        yield from (_judgement(one, analysis.design) for one in overall if one.metric == name)


def _judgement(effect: Effect, design: Design) -> Judgement:
    """An overall test in words. Where it finds nothing, it says how large an effect could hide."""
    metric = design.describe(effect.metric)
    table = design.by([effect.factor])[..., design.metrics.index(effect.metric)].mean(axis=1)
    table = table[~np.isnan(table).any(axis=1)]
    keys = ("metric", "factor", "estimate", "low", "high", "p", "p_adjusted", "runs")
    numbers = {key: value for key, value in effect.to_dict().items() if key in keys}
    verdict, text = _judge(effect, metric, design.averaging([effect.factor], metric.label), table)
    if verdict == "present" and (turn := _turning_point(effect.levels, table)):
        shape, at = turn
        numbers[f"{shape}_at"] = at
        text += f" It {shape}s at {phrases.level(effect.factor, at)}, "
        text += f"{'below' if shape == 'dip' else 'above'} levels on both sides."
    forked = effect.factor == "fork"
    factor, focus = (
        ("the fork", Focus(levels={"fork": "changed"})) if forked else (effect.factor, None)
    )
    question = f"Does {factor} change {phrases.lower(metric.label)}?"
    heading = f"Which of the main metrics does {factor} change?"
    return Judgement(verdict, text, numbers, focus, question, heading=heading)


def _judge(effect: Effect, metric: Metric, subject: str, table: Floats) -> tuple[Verdict, str]:
    test, runs = effect.test, phrases.counted(effect.test.replicates, "matched run")
    if test.replicates < 2:
        return "not_measurable", "A comparison needs at least two runs with a value in every cell."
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
        f" This sample cannot rule out chance, or a difference {phrases.up_to(metric, largest)}."
    )
    if test.low > 0 or test.high < 0:
        text += " The interval is not adjusted for the number of tests."
    if (least := test.least_p * effect.family_size) > ALPHA:
        text += (
            f" With so few runs and {phrases.counted(effect.family_size, 'exploratory test')}, the "
            f"adjusted p cannot fall below {phrases.p_value(min(least, 1))}."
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


def _table(analysis: Analysis) -> Iterator[Table]:
    rows = []
    for effect in (effect for effect in effects_of(analysis) if not effect.test.identical):
        metric, test = analysis.runs.describe(effect.metric), effect.test
        if effect.kind == "interaction":
            compared = " × ".join(
                f"({phrases.level('', b)} − {phrases.level('', a)})" for a, b in effect.levels
            )
        elif len(effect.levels) == 2:
            compared = " − ".join(phrases.level(effect.factor, x) for x in reversed(effect.levels))
        else:
            compared = "largest − smallest"
        size = phrases.change(metric, test.estimate, "+"), phrases.span(metric, test.low, test.high)
        p_values = map(phrases.p_value, (test.p, effect.p_adjusted, test.least_p))
        rows.append([metric.label, effect.factor, compared, *size, *p_values])
    header = ["Metric", "Factor", "Comparison", "Estimate", "95% interval", "p", "Holm p"]
    yield Table("Every comparison", [*header, "Smallest possible p"], rows)


_EFFECT = Detector("factor_effect", "", _judge_all, per_cell=False, in_forks=True)
TOPIC = Topic(detectors=(_EFFECT,), report=_table)
