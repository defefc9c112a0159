"""A twin's runs against real ones that it was not fitted on."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from swarmscope.analysis.weights import FittedWeight
from swarmscope.document import phrases
from swarmscope.document.finding import ALPHA, Finding, Verdict
from swarmscope.document.metric import Metric
from swarmscope.stats.arrays import Floats
from swarmscope.stats.intervals import Interval, mean_interval, sample_sd, t_interval

CLOSE = 0.1


class TwinCheck(NamedTuple):
    """`gap` is the twin's mean minus the real one. The real runs are `held_out` if the twin was
    fitted without them."""

    factors: dict[str, Any]
    metric: Metric
    observed: Interval
    predicted: Interval
    gap: Interval
    p: float
    runs: int
    held_out: bool


def check(
    factors: dict[str, Any], metric: Metric, real: Floats, twin: Floats, held_out: bool
) -> TwinCheck:
    """Welch's test. A few real runs may look too alike, so they get at least the twin's spread.

    It leaves out the error of the fitted weights, so it finds fault a little too readily.
    """
    own, spread = sample_sd(real), sample_sd(twin)
    error = math.sqrt(np.fmax(own, spread) ** 2 / len(real) + spread**2 / len(twin))
    gap = float(twin.mean() - real.mean())
    freedom = len(real) - 1 if own > spread else len(twin) - 1
    p = 2 * float(stdtr(freedom, -abs(gap) / error)) if error else float(not gap)
    return TwinCheck(
        factors,
        metric,
        mean_interval(real),
        mean_interval(twin),
        t_interval(gap, error, freedom),
        p,
        len(real),
        held_out,
    )


def judge_check(one: TwinCheck) -> Finding:
    metric, (gap, low, high) = one.metric, one.gap
    margin = CLOSE * abs(one.observed.estimate)
    text = (
        f"The twin gives {phrases.amount(metric, one.predicted.estimate)}, and "
        f"{phrases.counted(one.runs, 'real run')} gave "
        f"{phrases.amount(metric, one.observed.estimate)}: a gap of "
        f"{phrases.change(metric, gap, '+')} (95% interval {phrases.span(metric, low, high)})."
    )
    verdict: Verdict = "inconclusive"
    if max(-low, high) <= margin and one.held_out:
        verdict, text = "absent", f"{text} That is within {CLOSE:.0%}."
    elif one.p <= ALPHA:
        verdict, text = "present", f"{text} Do not rely on the twin for this."
    if not one.held_out:
        text += " The twin was fitted on these same runs, so a match proves little."
    question = f"Does the twin miss {phrases.lower(metric.label)}?"
    means = {"observed": one.observed.estimate, "predicted": one.predicted.estimate}
    numbers = {"metric": metric.name, **means, **one.gap._asdict(), "p": one.p}
    return Finding("twin_misses", verdict, question, text, numbers, one.factors)


def judge_weights(weights: list[FittedWeight]) -> Finding:
    several, open_ones = (
        len({weight.type for weight in weights}) > 1,
        [t for t in weights if t.note],
    )
    text = " ".join(
        f"{t.name}{f' of {t.type}' if several else ''}: {t.note}, and the twin takes "
        f"{'the default' if math.isnan(t.interval.estimate) else 'the estimate'}."
        for t in open_ones
    )
    numbers = {"weights": [{"type": t.type, "name": t.name, "why": t.note} for t in open_ones]}
    verdict: Verdict = "present" if open_ones else "absent"
    return Finding(
        "unidentified",
        verdict,
        "Are there weights that the data could not identify?",
        text or "Every weight has an estimate and a usable interval.",
        numbers,
    )
