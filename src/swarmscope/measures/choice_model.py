"""Why agents chose whom they chose: a conditional logit for each cell, type and action."""

from dataclasses import dataclass

from swarmscope.measures.choices import TERMS
from swarmscope.measures.runs import RunMetrics
from swarmscope.stats.choice import Weight, fit_logit


@dataclass(frozen=True)
class ChoiceFit:
    """`deference` is among the weights only where there was a coordinator."""

    cell: int
    type: str
    action: str
    weights: dict[str, Weight]
    choices: int
    runs: int


def fit_choices(measured: RunMetrics) -> list[ChoiceFit]:
    fits = []
    for cell, samples in sorted(measured.samples.get("choices", {}).items()):
        groups = {group for sample in samples for group in sample}
        for kind, action in sorted(groups, key=lambda group: (group[0], group[1] != "message")):
            runs = [sample[kind, action] for sample in samples if (kind, action) in sample]
            weights = dict(zip(TERMS, fit_logit(runs), strict=True))
            if not any(run.features[:, TERMS.index("deference")].any() for run in runs):
                del weights["deference"]
            choices = sum(len(run.chosen) for run in runs)
            fits.append(ChoiceFit(cell, kind, action, weights, choices, len(runs)))
    return fits
