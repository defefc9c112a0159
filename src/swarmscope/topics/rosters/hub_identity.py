"""What decides who becomes the hub: the world's random draws, or how early following starts?"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from scipy.special import bdtrc, stdtr

from swarmscope.analysis.contracts import Analysis, Detector, Judgement, Scope, Topic
from swarmscope.analysis.evidence import KIND, TO_THE_HUB, cite
from swarmscope.analysis.needs import CHOSEN_TRAFFIC
from swarmscope.document import Exhibit, Verdict, phrases, verdict_of
from swarmscope.stats.intervals import share_interval
from swarmscope.stats.random import keys
from swarmscope.stats.ranks import spearman, spearman_p
from swarmscope.topics.rosters import followers
from swarmscope.topics.traffic import concentration, structure

AGREEMENT_OF_INTEREST = 0.5
_LEAST_RUNS = 4


def _same_hub(scope: Scope) -> Iterator[Judgement]:
    """For cells that differ only in who plays: in how many replicates the same agent is the hub.

    The test and interval are exact binomial ones, against a chance of 1/N.
    """
    measured, manifest = scope.runs, scope.analysis.log.manifest
    for one, other in combinations((cell for cell in scope.analysis.cells if cell.runs), 2):
        differing = [name for name in one.factors if one.factors[name] != other.factors[name]]
        if differing not in (["model"], ["policy"]) or "hub" not in measured.table:
            continue
        hubs = [
            measured.of_cell(c.index).select("replicate", "hub").drop_nulls() for c in (one, other)
        ]
        both = hubs[0].join(hubs[1], on="replicate")
        runs, same = len(both), int((both["hub"] == both["hub_right"]).sum())
        world = manifest.settings_at(one.factors)
        if not runs:
            continue
        chance, players = 1 / world["agents"], [c.factors[differing[0]] for c in (one, other)]
        p = float(bdtrc(same - 1, runs, chance))
        _, low, high = share_interval(same, runs)
        text = (
            f"{players[0]} and {players[1]} had the same hub in {same} of "
            f"{phrases.counted(runs, 'matched run')}"
        )
        if _favours_some(world):
            verdict: Verdict = "not_measurable"
            chance = p = np.nan
            text += ". This world favours some agents by design, so chance is no fair baseline."
        else:
            verdict = verdict_of(p, high < AGREEMENT_OF_INTEREST)
            text += (
                f" (95% interval {low:.0%} to {high:.0%}), where chance is {chance:.1%} "
                f"(p = {phrases.p_value(p)})."
            )
        numbers = {"value": same / runs, "null": chance, "low": low, "high": high, "p": p}
        numbers |= {"runs": runs, "levels": players}
        rest = {name: level for name, level in one.factors.items() if name not in differing}
        agreed = both.filter(pl.col("hub") == pl.col("hub_right"))["replicate"]
        evidence = partial(_both_hubs, scope.analysis, (one.index, other.index), agreed)
        yield Judgement(verdict, text, numbers, evidence, factors=rest)


def _both_hubs(analysis: Analysis, cells: tuple[int, int], agreed: pl.Series) -> Iterator[Exhibit]:
    for replicate in agreed[:1]:
        runs = (analysis.runs.of_cell(cell).filter(replicate=replicate)["run"][0] for cell in cells)
        labels = (f"Sent to the hub, with {phrases.cell(analysis.cells[c].factors)}" for c in cells)
        yield Exhibit([cite(analysis, *one, TO_THE_HUB) for one in zip(runs, labels, strict=True)])


def _favours_some(world: dict[str, Any]) -> bool:
    uneven = world.get("topology", "complete") != "complete" or world.get("roster") == "fixed"
    return uneven or bool(world.get("coordinator") or world.get("fake_followers"))


def _early_follows(scope: Scope) -> Iterator[Judgement]:
    """Gini excess against the round of the first follow, where that round varies enough to tell."""
    table, columns = scope.runs.of_cell(scope.cell), ["first_follow_round", "gini_excess"]
    if not {*columns} <= {*table.columns}:
        return
    first, excess = table.select(columns).drop_nulls().to_numpy().T
    if len(first) < _LEAST_RUNS or len(set(first)) < 3 or np.isnan(rho := spearman(first, excess)):
        return
    key = keys(scope.analysis.log.manifest.seed, "shuffles", scope.cell)
    p = spearman_p(first, excess, scope.runs.draws, key, "negative")
    text = (
        "Across runs, the rank correlation between inequality beyond the null and the round of the "
        f"first follow is {phrases.number(rho, '+', 2)} (p = {phrases.p_value(p)}; {len(first):,} "
        "runs). A negative one means that earlier following goes with more inequality."
    )
    fine_p = p
    if p * (scope.runs.draws + 1) < 1.5 and scope.runs.draws:
        # No shuffle reached it, so go on with the usual t approximation.
        t = rho * np.sqrt((len(first) - 2) / max(1 - rho**2, 1e-12))
        fine_p = min(p, float(stdtr(len(first) - 2, t)))
    numbers = {"value": rho, "p": p, "runs": len(first)}
    headline = (
        "Runs in which agents began to follow sooner ended with their messages spread less evenly: "
        f"the rank correlation is {phrases.number(rho, '+', 2)}."
    )
    evidence = partial(_first_follows, scope)
    yield Judgement(verdict_of(p), text, numbers, evidence, headline=headline, fine_p=fine_p)


def _first_follows(scope: Scope) -> Iterator[Exhibit]:
    runs = scope.runs.of_cell(scope.cell).drop_nulls(["first_follow_round", "gini_excess"])
    ends = runs.sort("first_follow_round", "run")["run"].gather([0, -1])
    labels = (f"Follows in the run where they began {when}" for when in ("first", "last"))
    pairs = zip(ends, labels, strict=True)
    yield Exhibit([cite(scope.analysis, *pair, KIND == "follow") for pair in pairs])


_EARLY = "Is attention more unequal when following starts earlier?"
_SAME = "Does the same agent become the hub in matched runs, whoever plays?"
_DETECTORS = (
    Detector("early_follows", _EARLY, _early_follows, (followers.FOLLOWS,)),
    Detector("same_hub", _SAME, _same_hub, (CHOSEN_TRAFFIC,), per_cell=False),
)
TOPIC = Topic((followers.MEASURE, structure.MEASURE, concentration.ATTENTION), _DETECTORS)
