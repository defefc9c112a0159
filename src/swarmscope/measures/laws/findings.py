"""What a log does and does not support, of the three laws and their mechanism."""

import math
from typing import cast

import numpy as np

from swarmscope.measures import phrases
from swarmscope.measures.finding import ALPHA, Finding, Verdict
from swarmscope.measures.laws import outcomes
from swarmscope.measures.laws.attachment import fit_attachment
from swarmscope.measures.laws.cascades import OBSERVABLES
from swarmscope.measures.laws.laws import Laws
from swarmscope.measures.laws.tails import Observable
from swarmscope.measures.nulls import monte_carlo_p
from swarmscope.stats.arrays import Floats
from swarmscope.stats.intervals import Interval
from swarmscope.stats.ranks import spearman
from swarmscope.stats.tails.fit import TailFit

BETA_OF_INTEREST, GROWTH_OF_INTEREST, GAP_OF_INTEREST = 0.1, 0.1, 0.05
_HARNESS = "The harness assigned the parents, so this describes the harness as much as the agents."


def law_findings(laws: Laws, draws: int) -> list[Finding]:
    assigned = (
        laws.evidence.runs["assigned"].drop_nulls() > 0.5
    ).all() and not laws.evidence.citations
    assigned = assigned and laws.evidence.runs["assigned"].null_count() < len(laws.evidence.runs)
    return [
        *(_heavy_tail(observable, assigned) for observable in laws.observables.values()),
        _attachment(laws, assigned),
        _elites(laws, assigned),
        _extremes(laws, assigned),
        _bottleneck(laws, assigned),
        _intensity(laws, draws),
        *_attachment_and_elites(laws, draws),
    ]


def tail_sentence(fit: TailFit) -> tuple[Verdict, str]:
    verdicts: dict[bool | None, Verdict] = {True: "present", False: "absent", None: "inconclusive"}
    bounds = "" if math.isnan(fit.low) else f" (95% interval {fit.low:.2f} to {fit.high:.2f})"
    text = (
        f"From {fit.xmin:,} up ({phrases.counted(fit.n_tail, 'value')}), a power law has "
        f"α = {fit.alpha:.2f}{bounds}. {fit.reason[0].upper()}{fit.reason[1:]}."
    )
    if fit.gof_p <= ALPHA or (fit.gof_draws + 1) * ALPHA >= 1:
        outcome = "rejects" if fit.gof_p <= ALPHA else "does not reject"
        text += f" The fit test {outcome} the pure power law (p = {phrases.p_value(fit.gof_p)})."
    return verdicts[fit.heavy_tail], text


def _heavy_tail(observable: Observable, assigned: bool) -> Finding:
    fit, verdict, text = observable.fit, "not_measurable", ""
    if fit is None:
        text = f"No tail is fitted: {observable.obstacle}."
    elif observable.artefact:
        text = f"{observable.obstacle.capitalize()}."
    else:
        verdict, text = tail_sentence(fit)
        text += f" {_HARNESS}" * (assigned and verdict == "present")
    numbers = {
        "observable": observable.name,
        "artefact": observable.artefact,
        "heavy_tail": fit and fit.heavy_tail,
    }
    question = f"Does {OBSERVABLES[observable.name].lower()} have a heavy tail?"
    return Finding("heavy_tail", cast(Verdict, verdict), question, text, numbers)


def _bounds(interval: Interval) -> str:
    estimate, low, high = (f"{x:.2f}".replace("-", "−") for x in interval)
    return estimate + ("" if math.isnan(interval.low) else f" (95% interval {low} to {high})")


def _attachment(laws: Laws, assigned: bool) -> Finding:
    question, found = "Do cited claims attract more citations?", laws.attachment
    if found is None or found.beta.fault:
        why = "the harness assigned every parent" if assigned else "no agent chose a parent"
        text = (
            f"There is no β: {found.beta.fault.replace('it ', 'activity ', 1) if found else why}."
        )
        return Finding("preferential_attachment", "not_measurable", question, text, {"beta": None})
    beta, low, high = found.beta.interval
    text = (
        f"β is {_bounds(found.beta.interval)}, from {found.choices:,} choices in "
        f"{phrases.counted(found.runs, 'run')}; 0 is chance."
    )
    text += " With one run, the interval assumes independent events." * (found.runs == 1)
    text += " What agents were shown is unknown, so all earlier claims count as options." * (
        not found.shown_known
    )
    verdict: Verdict = (
        "present"
        if found.beta.p <= ALPHA
        else "absent"
        if high < BETA_OF_INTEREST
        else "inconclusive"
    )
    numbers = {"beta": beta, "low": low, "high": high, "p": found.beta.p, "runs": found.runs}
    return Finding("preferential_attachment", verdict, question, text, numbers)


def _elites(laws: Laws, assigned: bool) -> Finding:
    """Descriptive: chance alone also gives unequal shares, and no null is drawn for effort."""
    share, low, high = laws.effort["top10_share"]
    question = "Does an elite do the work?"
    if math.isnan(share):
        return Finding("elites", "not_measurable", question, "No event names its agent.")
    bounds = "" if math.isnan(low) else f" (95% interval {low:.1%} to {high:.1%})"
    text = (
        f"The top tenth of agents made {share:.1%} of events{bounds}, where equal effort gives "
        f"{laws.equal_top10:.1%}. "
    )
    text += (
        "The harness set the structure of these runs, so that need show no choice by the agents."
        if assigned
        else "Chance alone also gives some excess."
    )
    numbers = {
        "value": share,
        "null": laws.equal_top10,
        "excess": share - laws.equal_top10,
        "low": low,
        "high": high,
    }
    return Finding(
        "elites", "not_measurable" if assigned else "inconclusive", question, text, numbers
    )


def _extremes(laws: Laws, assigned: bool) -> Finding:
    (gamma, low, high), tce = laws.growth["tce"], laws.observables["tce"]
    question = "Does the largest cascade grow with the number of agents?"
    if math.isnan(gamma):
        return Finding(
            "extreme_scaling",
            "not_measurable",
            question,
            "That takes cascades at two numbers of agents.",
        )
    text = (
        "The mean maximum of total cognitive effort grows as N^γ with γ = "
        f"{_bounds(laws.growth['tce'])}."
    )
    predicted = 1 / (tce.fit.alpha - 1) if tce.fit and tce.fit.heavy_tail else math.nan
    if not math.isnan(predicted):
        text += (
            f" A power law would give 1/(α−1) = {predicted:.2f}, if the number of "
            "cascades grows as N."
        )
    verdict: Verdict = (
        "present" if low > 0 else "absent" if high < GROWTH_OF_INTEREST else "inconclusive"
    )
    numbers = {"gamma": gamma, "low": low, "high": high, "predicted": predicted}
    return Finding("extreme_scaling", verdict, question, text + f" {_HARNESS}" * assigned, numbers)


def _bottleneck(laws: Laws, assigned: bool) -> Finding:
    top, rest, gap, p = outcomes.integration_gap(laws.evidence)
    verdict: Verdict = (
        "present" if p <= ALPHA else "absent" if gap.low > -GAP_OF_INTEREST else "inconclusive"
    )
    text = (
        f"Merges are {top:.1%} of merges, delegations and contradictions in the largest tenth of "
        f"cascades, and {rest:.1%} in the rest: a difference of {_bounds(gap)}."
    )
    if top == rest and top in (0, 1):
        verdict, text = (
            "not_measurable",
            "Cascades have either no merges, or no delegations and contradictions.",
        )
    elif math.isnan(top):
        verdict, text = (
            "not_measurable",
            "That takes two runs, and such events in large cascades and in small ones.",
        )
    elif assigned:
        verdict, text = (
            "not_measurable",
            f"{text} The harness assigned the parents, so this is no choice of the agents.",
        )
    numbers = gap._asdict() | {"p": p, "merge_ratio": laws.merge_ratio}
    return Finding(
        "integration_bottleneck", verdict, "Are large cascades short of merges?", text, numbers
    )


def _correlation(one: Floats, other: Floats, draws: int) -> tuple[float, float]:
    """Spearman's ρ, with a two-sided permutation p-value."""
    rho, rng = spearman(one, other), np.random.default_rng(0)
    null = np.abs([spearman(rng.permutation(one), other) for _ in range(draws)])
    return rho, monte_carlo_p(null, abs(rho)) if draws and not math.isnan(rho) else math.nan


def _intensity(laws: Laws, draws: int) -> Finding:
    runs, question = (
        outcomes.scored(laws.evidence),
        "Does success depend on how much the agents interact?",
    )
    unscored, succeeded = len(laws.evidence.runs) - len(runs), int((runs["success"] >= 0.5).sum())
    text = f"{succeeded:,} of {phrases.counted(len(runs), 'scored run')} succeeded."
    text += (
        f" {phrases.counted(unscored, 'run')} had no score: those are left out, and are "
        "not failures." * bool(unscored)
    )
    rho, p = _correlation(runs["intensity"].to_numpy(), runs["success"].to_numpy(), draws)
    numbers = {
        "scored": len(runs),
        "unscored": unscored,
        "succeeded": succeeded,
        "value": rho,
        "p": p,
    }
    if math.isnan(rho):
        return Finding(
            "intensity",
            "not_measurable",
            question,
            f"{text} It takes runs that differ in both.",
            numbers,
        )
    text += (
        " The rank correlation of success with events for each agent is "
        f"{phrases.number(rho, '+', 2)} (p = {phrases.p_value(p)}). Conditions are pooled, so "
        "that shows no cause."
    )
    return Finding(
        "intensity", "present" if p <= ALPHA else "inconclusive", question, text, numbers
    )


def _attachment_and_elites(laws: Laws, draws: int) -> list[Finding]:
    pairs = []
    for _, group in laws.evidence.split(laws.evidence.design) if laws.attachment else []:
        found = fit_attachment(list(group.citations.values()), by_kind=False)
        if found and not found.beta.fault:
            pairs.append((found.beta.interval.estimate, group.runs["top10_share"].mean()))
    if len(pairs) < 4:
        return []
    beta, share = np.array(pairs).T
    rho, p = _correlation(beta, share, draws)
    text = (
        f"Over {len(pairs)} conditions, the rank correlation of β with the top tenth's share is "
        f"{phrases.number(rho, '+', 2)} (p = {phrases.p_value(p)})."
    )
    verdict: Verdict = "present" if p <= ALPHA else "inconclusive"
    return [
        Finding(
            "attachment_and_elites",
            verdict,
            "Does attachment go with concentration?",
            text,
            {"value": rho, "p": p},
        )
    ]
