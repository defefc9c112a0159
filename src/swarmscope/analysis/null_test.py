"""A cell's statistic against its null draws."""

import math
from dataclasses import dataclass, field

import numpy as np

from swarmscope.analysis.run_metrics import RunMetrics
from swarmscope.document import phrases
from swarmscope.document.finding import ALPHA, Verdict, verdict_of
from swarmscope.document.metric import Metric
from swarmscope.stats.arrays import Floats
from swarmscope.stats.intervals import UNKNOWN, Interval, mean_interval
from swarmscope.stats.monte_carlo import monte_carlo_p

_SHARE = Metric("share", "", "", share=True)


@dataclass(frozen=True)
class NullTest:
    """The mean over a cell's runs, and the same mean in each null draw. `p` is for an excess."""

    value: float = math.nan
    runs: int = 0
    draws: int = 0
    null: float = math.nan
    excess: Interval = field(default=UNKNOWN)
    p: float = math.nan
    p_two_sided: float = math.nan
    forced: bool = False
    """Whether every draw gave the observed value, as where agents have no choice."""

    def numbers(self) -> dict[str, float]:
        excess, low, high = self.excess
        interval = {"excess": excess, "low": low, "high": high}
        return {"value": self.value, "null": self.null, **interval, "p": self.p, "runs": self.runs}

    def stated(self, sentence: str, metric: Metric = _SHARE) -> str:
        """The sentence with its fields, {value} and {null}, filled in."""
        return sentence.format(
            value=phrases.amount(metric, self.value), null=phrases.amount(metric, self.null)
        )

    def judge(self, sentence: str, interest: float, metric: Metric = _SHARE) -> tuple[Verdict, str]:
        """`sentence` is as for `stated`. `interest` is the least excess that matters."""
        if not self.draws:
            return "not_measurable", "Null draws were skipped. Run `report` with --nulls above 0."
        if self.forced:
            return "not_measurable", f"{self.stated(sentence, metric)}. No draw gave another value."
        excess, low, high = self.excess
        text = (
            f"{self.stated(sentence, metric)}: an excess of {phrases.change(metric, excess, '+')} "
            f"(95% interval {phrases.span(metric, low, high)}; p = {phrases.p_value(self.p)}; "
            f"{phrases.counted(self.runs, 'run')})."
        )
        if (self.draws + 1) * ALPHA < 1:
            text += f" So few null draws cannot give a p below {1 / (self.draws + 1):.2g}."
        if self.runs == 1:
            text += (
                " With one run, the interval is the null's width, and assumes independent events."
            )
        verdict = verdict_of(self.p, high < interest)
        least = f"the smallest excess of interest, {phrases.change(metric, interest)}"
        if verdict == "absent":
            text += f" That rules out {least}."
        elif verdict == "inconclusive":
            text += f" This cannot rule out an excess {phrases.up_to(metric, high)}."
        elif high < interest:
            text += f" That is less than {least}."
        return verdict, text


def against_null(measured: RunMetrics, cell: int, name: str, series: str = "null") -> NullTest:
    values = measured.values(cell, name)
    draws = measured.series.get(f"{name}_{series}", {}).get(cell)
    if not len(values):
        return NullTest()
    if draws is None:
        return NullTest(float(values.mean()), len(values))
    return null_test(values, measured.values(cell, f"{name}_excess"), draws)


def null_test(values: Floats, excesses: Floats, draws: Floats) -> NullTest:
    """From each run's value and excess, and each draw's mean over the runs."""
    value, excess = float(values.mean()), mean_interval(excesses)
    if (not np.ptp(values) and len(set(draws)) > 1) or len(values) == 1:
        # Runs that do not differ give no width, so take the null's.
        low, high = np.nanquantile(draws, [0.025, 0.975])
        excess = Interval(excess.estimate, value - high, value - low)
    above, below = monte_carlo_p(draws, value), monte_carlo_p(-draws, -value)
    null = value - excess.estimate
    forced = len(draws) > 2 and bool(np.allclose(draws, value, rtol=0, atol=1e-12))
    either = min(1, 2 * above, 2 * below)
    return NullTest(value, len(values), len(draws), null, excess, above, either, forced)
