"""Why agents chose whom they chose: a conditional logit for each cell, type and action."""

from dataclasses import dataclass

import numpy as np

from swarmscope.analysis.run_metrics import RunMetrics
from swarmscope.stats.choice import Weight, expected_picks, fit_logit
from swarmscope.topics.rosters.choices import TERMS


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
            offered = np.sum([expected_picks(run) @ run.features for run in runs], axis=0)
            if not offered[TERMS.index("deference")]:
                del weights["deference"]
            choices = sum(len(run.chosen) for run in runs)
            fits.append(ChoiceFit(cell, kind, action, weights, choices, len(runs)))
    return fits
