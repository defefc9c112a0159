"""Verdicts on the predictions that a study declared before it ran."""

import math

import numpy as np

from swarmscope.log import Hypothesis
from swarmscope.measures import phrases
from swarmscope.measures.catalog import describe
from swarmscope.measures.design import Design
from swarmscope.measures.effects import Test, compare_levels
from swarmscope.measures.finding import ALPHA, Finding, Verdict
from swarmscope.stats.permutation import holm


def judge_hypotheses(hypotheses: list[Hypothesis], design: Design) -> list[Finding]:
    """One-sided tests, Holm-adjusted among themselves.

    A hypothesis is `absent` where the 95% interval excludes its smallest effect of interest or,
    lacking one, lies wholly on the other side of zero.
    """
    obstacles = [obstacle(hypothesis, design.factors, design.metrics) for hypothesis in hypotheses]
    tests = [
        Test() if why else _test(h, design) for h, why in zip(hypotheses, obstacles, strict=True)
    ]
    p = np.array([getattr(t, f"p_{h.direction}") for h, t in zip(hypotheses, tests, strict=True)])
    family = int(np.count_nonzero(~np.isnan(p)))
    judged = zip(hypotheses, obstacles, tests, p.tolist(), holm(p).tolist(), strict=True)
    return [_finding(*one, family) for one in judged]


def obstacle(hypothesis: Hypothesis, factors: dict[str, list[object]], metrics: list[str]) -> str:
    """Why this design cannot test the hypothesis, or nothing."""
    if hypothesis.metric not in metrics:
        return f"the study has no metric '{hypothesis.metric}'"
    named = [(hypothesis.factor, level) for level in hypothesis.levels]
    for factor, level in [*named, *hypothesis.where.items(), *hypothesis.versus.items()]:
        if factor not in factors:
            return f"the study does not vary '{factor}'"
        if level not in factors[factor]:
            return f"'{factor}' has no level {level!r}"
    return ""


def _test(hypothesis: Hypothesis, design: Design) -> Test:
    factor, metric = hypothesis.factor, design.metrics.index(hypothesis.metric)
    levels = [design.factors[factor].index(level) for level in hypothesis.levels]
    values = design.by([factor], hypothesis.where)[:, :, levels]
    if hypothesis.versus:
        other = design.by([factor], hypothesis.versus)[:, :, levels]
        values = values.mean(axis=1, keepdims=True) - other.mean(axis=1, keepdims=True)
    return compare_levels(values[..., [metric]], design.key)[0]


def _finding(
    hypothesis: Hypothesis, why_not: str, test: Test, p: float, p_adjusted: float, family: int
) -> Finding:
    verdict, text = _judge(hypothesis, why_not, test, p_adjusted, family)
    numbers = hypothesis.model_dump(mode="json") | {
        "estimate": test.estimate,
        "low": test.low,
        "high": test.high,
        "p": p,
        "p_adjusted": p_adjusted,
        "least_p": test.least_one_sided_p,
        "runs": test.replicates,
    }
    return Finding("hypothesis", verdict, _statement(hypothesis), text, numbers)


def _judge(
    hypothesis: Hypothesis, why_not: str, test: Test, p: float, family: int
) -> tuple[Verdict, str]:
    if why_not or test.replicates < 2:
        why_not = why_not or "it takes two replicates with a value in every cell compared"
        return "not_measurable", f"This cannot be tested: {why_not}."
    metric, effect = describe(hypothesis.metric), hypothesis.effect
    runs = phrases.counted(test.replicates, "matched run")
    if test.identical:
        return "inconclusive", f"Nothing differed in any of the {runs}, so there is no interval."
    sign, move = (1, "rise") if hypothesis.direction == "increase" else (-1, "fall")
    subject = "The two changes differ by" if hypothesis.versus else f"{metric.label} changes by"
    text = (
        f"{subject} {phrases.change(metric, test.estimate, '+')} (95% interval "
        f"{phrases.span(metric, test.low, test.high)}; adjusted one-sided p = "
        f"{phrases.p_value(p)}; {runs})."
    )
    most = max(sign * test.low, sign * test.high)
    interest = f"the smallest {move} of interest, {phrases.change(metric, effect or math.nan)}"
    if p <= ALPHA and most < (effect or 0):
        return "present", f"{text} That is less than {interest}."
    if p <= ALPHA:
        smallest = min(sign * test.low, sign * test.high)
        return "present", text + phrases.imprecision(metric, move, test.estimate, smallest)
    if most < (effect or 0):
        return "absent", f"{text} That rules out {interest if effect else f'a {move}'}."
    text += f" This sample cannot rule out a {move} as large as {phrases.change(metric, most)}."
    if (least := test.least_one_sided_p * family) > ALPHA:
        text += f" So few runs cannot give a p below {phrases.p_value(min(least, 1))}."
    return "inconclusive", text


def _statement(hypothesis: Hypothesis) -> str:
    factor, label = hypothesis.factor, describe(hypothesis.metric).label
    before, after = (phrases.level(factor, level) for level in hypothesis.levels)
    moves = "rises" if hypothesis.direction == "increase" else "falls"
    text = f"{label} {moves} from {factor} {before} to {after}"
    if hypothesis.versus:
        text += ", by more"
    if hypothesis.where:
        text += f" with {phrases.cell(hypothesis.where)}"
    if hypothesis.versus:
        text += f" than with {phrases.cell(hypothesis.versus)}"
    return text
