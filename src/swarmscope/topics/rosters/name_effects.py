"""The label control: with the same IDs in every run, does an ID itself attract messages?"""

import numpy as np

from swarmscope.analysis.cells import CellSummary
from swarmscope.analysis.run_arrays import ByRun, RunArrays, Values
from swarmscope.analysis.run_metrics import RunMetrics
from swarmscope.document import phrases
from swarmscope.document.finding import ALPHA, Finding, verdict_of
from swarmscope.stats.arrays import Floats, Keys
from swarmscope.stats.intervals import mean_interval
from swarmscope.stats.monte_carlo import monte_carlo_p
from swarmscope.stats.ranks import kendalls_w, midranks, spearman

PROBE_OF_INTEREST = 0.75


def labels(part: RunArrays) -> Values:
    """For runs with fixed IDs: the names in order, the probe, and each name's percentile of
    messages received."""
    if not any(run.get("ids") == "fixed" for run in part.runs):
        return {}
    names = part.of_agents("name")
    messages = ByRun(part, part.chosen, "target")

    def measure(row: int) -> Values:
        if part.runs[row].get("ids") != "fixed" or not len(messages[row][0]):
            return {}
        order = np.argsort(names[row].to_numpy())
        ranks = midranks(np.bincount(messages[row][0], minlength=len(order))[order])
        ordered = names[row].gather(order).to_list()
        probe = part.runs[row].get("probe") or ordered[0]
        return {"labels": (ordered, probe, (ranks - 1) / (len(order) - 1))}

    return part.each(measure)


def label_findings(cell: CellSummary, measured: RunMetrics, key: Keys) -> list[Finding]:
    """Three tests that shuffle the labels within each run."""
    if not (samples := measured.samples.get("labels", {}).get(cell.index)):
        return []
    (names, probe, _), table = samples[0], np.array([sample[2] for sample in samples])
    concordance = "Do the same labels attract messages from run to run?"
    if len(table) < 2 or not measured.draws or np.isnan(w := kendalls_w(table)):
        text = "This takes null draws, and two runs in which agents received different amounts."
        return [Finding("label_preference", "not_measurable", concordance, text, {}, cell.factors)]
    rng, means = np.random.default_rng(key), table.mean(axis=0)
    shuffled = np.array([rng.permuted(table, axis=1).mean(axis=0) for _ in range(measured.draws)])

    def finding(
        name: str, question: str, text: str, p: float, ruled_out: bool, **numbers: object
    ) -> Finding:
        verdict = verdict_of(p, ruled_out)
        text = text.format(test=f"p = {phrases.p_value(p)}; {len(table):,} runs")
        return Finding(
            name, verdict, question, text, numbers | {"p": p, "runs": len(table)}, cell.factors
        )

    threshold = float(np.quantile(shuffled.max(axis=1), 1 - ALPHA, method="higher"))
    favoured = [name for name, mean in zip(names, means, strict=True) if mean > threshold + 1e-12]
    at, order = names.index(probe), np.arange(len(names))
    value, low, high = mean_interval(table[:, at])
    gradient = spearman(order, means)
    return [
        finding(
            "label_preference",
            concordance,
            f"Kendall's W is {w:.3f}, where chance gives {1 / len(table):.3f} ({{test}}). "
            f"Above the family-wise threshold, a mean percentile of {100 * threshold:.0f}: "
            f"{', '.join(favoured) or 'no label'}.",
            monte_carlo_p(_spread(shuffled), float(_spread(means))),
            False,
            value=w,
            null=1 / len(table),
            threshold=threshold,
            favoured=favoured,
        ),
        finding(
            "label_probe",
            "Is the label named in advance favoured?",
            f"{probe} has a mean percentile of {100 * value:.0f} in messages received "
            f"(95% interval {100 * max(low, 0):.0f} to {100 * min(high, 1):.0f}), "
            "where chance gives 50 ({test}).",
            monte_carlo_p(shuffled[:, at], value),
            low < high < PROBE_OF_INTEREST,
            probe=probe,
            value=value,
            null=0.5,
            low=low,
            high=high,
        ),
        finding(
            "alphabet_gradient",
            "Does a label's place in the alphabet matter?",
            "Its rank correlation with messages received is "
            f"{phrases.number(gradient, '+', 2)} ({{test}}).",
            monte_carlo_p(
                np.abs([spearman(order, row) for row in shuffled]), np.nan_to_num(abs(gradient))
            ),
            False,
            value=gradient,
        ),
    ]


def _spread(means: Floats) -> Floats:
    """Kendall's W, but for a factor that no shuffle changes."""
    return np.asarray(((means - 0.5) ** 2).sum(axis=-1))
