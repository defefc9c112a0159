"""Across runs: is the hub a matter of luck, of timing, or of its label?"""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import bdtrc, betaincinv

from swarmscope.analysis.cells import CellSummary
from swarmscope.analysis.run_metrics import RunMetrics
from swarmscope.document import phrases
from swarmscope.document.finding import Finding, Verdict, verdict_of
from swarmscope.stats.arrays import Keys
from swarmscope.stats.ranks import spearman, spearman_p

AGREEMENT_OF_INTEREST = 0.5
_LEAST_RUNS = 4


def same_hub(
    cells: list[CellSummary], measured: RunMetrics, settings: dict[str, Any]
) -> list[Finding]:
    """For cells that differ only in who plays: in how many replicates the same agent is the hub.

    The test and interval are exact binomial ones, against a chance of 1/N.
    """
    found = []
    for one, other in combinations(cells, 2):
        differing = [name for name in one.factors if one.factors[name] != other.factors[name]]
        if differing not in (["model"], ["policy"]) or "hub" not in measured.table:
            continue
        hubs = [
            measured.of_cell(c.index).select("replicate", "hub").drop_nulls() for c in (one, other)
        ]
        both = hubs[0].join(hubs[1], on="replicate")
        runs, same = len(both), int((both["hub"] == both["hub_right"]).sum())
        world = settings | one.factors
        if not runs:
            continue
        chance, players = 1 / world["agents"], [c.factors[differing[0]] for c in (one, other)]
        p = float(bdtrc(same - 1, runs, chance))
        low = float(betaincinv(same, runs - same + 1, 0.025)) if same else 0.0
        high = float(betaincinv(same + 1, runs - same, 0.975)) if same < runs else 1.0
        text = (
            f"{players[0]} and {players[1]} crowned the same agent in {same} of "
            f"{phrases.counted(runs, 'matched run')}"
        )
        if _favours_some(world):
            verdict: Verdict = "not_measurable"
            chance = p = np.nan
            text += ". This world favours some agents, so chance is not 1/N."
        else:
            verdict = verdict_of(p, high < AGREEMENT_OF_INTEREST)
            text += (
                f" (95% interval {low:.0%} to {high:.0%}), where chance is {chance:.1%} "
                f"(p = {phrases.p_value(p)})."
            )
        numbers = {"value": same / runs, "null": chance, "low": low, "high": high, "p": p}
        numbers |= {"runs": runs, "levels": players}
        rest = {name: level for name, level in one.factors.items() if name not in differing}
        question = "Do matched worlds crown the same hub, whoever plays?"
        found.append(Finding("same_hub", verdict, question, text, numbers, rest))
    return found


def _favours_some(world: dict[str, Any]) -> bool:
    uneven = world.get("topology", "complete") != "complete" or world.get("roster") == "fixed"
    return uneven or bool(world.get("coordinator") or world.get("fake_followers"))


def early_follows(cell: CellSummary, measured: RunMetrics, key: Keys) -> list[Finding]:
    """Gini excess against the round of the first follow, where that round varies enough to tell."""
    runs = measured.of_cell(cell.index).select("first_follow_round", "gini_excess").drop_nulls()
    first, excess = runs.to_numpy().T
    if len(runs) < _LEAST_RUNS or len(set(first)) < 3 or np.isnan(rho := spearman(first, excess)):
        return []
    p = spearman_p(first, excess, measured.draws, key, "negative")
    text = (
        f"The rank correlation of Gini excess with the round of the first follow is "
        f"{phrases.number(rho, '+', 2)} (p = {phrases.p_value(p)}; {len(runs):,} runs)."
    )
    question = "Is attention more unequal when following starts earlier?"
    numbers = {"value": rho, "p": p, "runs": len(runs)}
    return [Finding("early_follows", verdict_of(p), question, text, numbers, cell.factors)]
