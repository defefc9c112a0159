"""What a log does and does not support, of the three laws and their mechanism."""

import math
from collections.abc import Callable
from itertools import islice

import numpy as np
import polars as pl

from swarmscope.document import phrases
from swarmscope.document.finding import ALPHA, Finding, Verdict, verdict_of
from swarmscope.stats.intervals import Interval, t_test
from swarmscope.stats.ranks import spearman, spearman_p
from swarmscope.stats.tails.fit import TailFit
from swarmscope.topics.cascades import outcomes
from swarmscope.topics.cascades.graph import OBSERVABLES
from swarmscope.topics.cascades.samples import Evidence
from swarmscope.topics.cascades.summary import Laws
from swarmscope.topics.cascades.tails import Observable

BETA_OF_INTEREST, GROWTH_OF_INTEREST, GAP_OF_INTEREST = 0.1, 0.1, 0.05
ELITE_OF_INTEREST, _MOST_REPLICATES = 0.02, 50
_HARNESS = "The harness assigned the parents, so this describes the harness as much as the agents."


def law_findings(laws: Laws, draws: int) -> list[Finding]:
    shares = laws.evidence.runs["assigned"].drop_nulls()
    assigned = len(shares) > 0 and (shares > 0.5).all() and not laws.evidence.citations
    return [
        *(
            _heavy_tail(one, assigned, bool(laws.evidence.design))
            for one in laws.observables.values()
        ),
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


def _heavy_tail(observable: Observable, assigned: bool, pooled: bool) -> Finding:
    fit = observable.fit
    verdict: Verdict = "not_measurable"
    if fit is None:
        text = f"No tail is fitted: {observable.obstacle}."
    elif observable.artefact:
        text = f"{observable.obstacle.capitalize()}."
    else:
        verdict, text = tail_sentence(fit)
        if verdict == "present" and assigned:
            text += f" {_HARNESS}"
        if verdict == "present" and pooled:
            text += " Conditions are pooled, which can itself fatten a tail."
    numbers = {
        "observable": observable.name,
        "artefact": observable.artefact,
        "heavy_tail": fit and fit.heavy_tail,
    }
    question = f"Does {OBSERVABLES[observable.name].lower()} have a heavy tail?"
    return Finding("heavy_tail", verdict, question, text, numbers)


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
    if found.runs == 1:
        text += " With one run, the interval assumes independent events."
    if not found.shown_known:
        text += " What agents were shown is unknown, so all earlier claims count as options."
    verdict = verdict_of(found.beta.p, high < BETA_OF_INTEREST)
    numbers = {"beta": beta, "low": low, "high": high, "p": found.beta.p, "runs": found.runs}
    return Finding("preferential_attachment", verdict, question, text, numbers)


def _elites(laws: Laws, assigned: bool) -> Finding:
    question, test = "Does an elite do the work?", outcomes.elite_test(laws.evidence)
    if not test.runs:
        return Finding("elites", "not_measurable", question, "The log has no agent at work.")
    sentence = "The top tenth of agents made {value} of events, where chance gives {null}"
    verdict, text = test.judge(sentence, ELITE_OF_INTEREST)
    if not test.draws:
        text = f"The top tenth of agents made {test.value:.1%} of events. {text}"
    text += f" Equal effort gives {laws.equal_top10:.1%}."
    if assigned:
        verdict = "not_measurable"
        text += (
            " The harness set the structure of these runs, so that need show no choice by the "
            "agents."
        )
    return Finding("elites", verdict, question, text, test.numbers() | {"equal": laws.equal_top10})


def _extremes(laws: Laws, assigned: bool) -> Finding:
    (gamma, low, high), tce = laws.growth["tce"], laws.observables["tce"]
    question = "Does the largest cascade grow with the number of agents?"
    if math.isnan(gamma):
        text = "That takes cascades at two numbers of agents."
        return Finding("extreme_scaling", "not_measurable", question, text)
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
    if assigned:
        text += f" {_HARNESS}"
    verdict: Verdict = (
        "present" if low > 0 else "absent" if high < GROWTH_OF_INTEREST else "inconclusive"
    )
    numbers = {"gamma": gamma, "low": low, "high": high, "predicted": predicted}
    return Finding("extreme_scaling", verdict, question, text, numbers)


def _bottleneck(laws: Laws, assigned: bool) -> Finding:
    top, rest, gap, p = outcomes.integration_gap(laws.evidence)
    verdict = verdict_of(p, gap.low > -GAP_OF_INTEREST)
    text = (
        f"Merges are {top:.1%} of merges, delegations and contradictions in the largest tenth of "
        f"cascades, and {rest:.1%} in the rest: a difference of {_bounds(gap)}."
    )
    if top == rest and top in (0, 1):
        verdict = "not_measurable"
        text = "Cascades have either no merges, or no delegations and contradictions."
    elif math.isnan(top):
        verdict = "not_measurable"
        text = "That takes two runs, and such events in large cascades and in small ones."
    elif assigned:
        verdict = "not_measurable"
        text += " The harness assigned the parents, so this is no choice of the agents."
    numbers = gap._asdict() | {"p": p, "merge_ratio": laws.merge_ratio}
    return Finding(
        "integration_bottleneck", verdict, "Are large cascades short of merges?", text, numbers
    )


def _correlation(
    evidence: Evidence, pairs: Callable[[Evidence], pl.DataFrame], draws: int
) -> tuple[float, float]:
    """Spearman's ρ of two columns, and its two-sided p: by permutation or, where runs are matched,
    by a t test of the ρ within each replicate."""
    one, other = pairs(evidence).to_numpy().T
    if math.isnan(rho := spearman(one, other)) or not draws:
        return rho, math.nan
    if evidence.matched:
        groups = islice(evidence.split(["replicate"]), _MOST_REPLICATES)
        within = np.array([spearman(*pairs(group).to_numpy().T) for _, group in groups])
        one_sided = t_test(np.sign(rho) * within[~np.isnan(within)])
        return rho, float(np.minimum(1, 2 * one_sided))
    return rho, spearman_p(one, other, draws, 0, "either")


def _intensity(laws: Laws, draws: int) -> Finding:
    question = "Does success depend on how much the agents interact?"
    runs = outcomes.scored(laws.evidence)
    unscored, succeeded = len(laws.evidence.runs) - len(runs), int((runs["success"] >= 0.5).sum())
    text = f"{succeeded:,} of {phrases.counted(len(runs), 'scored run')} succeeded"
    text += "." if runs["success"].is_in([0.0, 1.0]).all() else ", by scoring at least half."
    if unscored:
        text += (
            f" {phrases.counted(unscored, 'run')} had no score: those are left out, and are "
            "not failures."
        )
    rho, p = _correlation(
        laws.evidence, lambda e: outcomes.scored(e).select("intensity", "success"), draws
    )
    numbers = {
        "scored": len(runs),
        "unscored": unscored,
        "succeeded": succeeded,
        "value": rho,
        "p": p,
    }
    if math.isnan(rho):
        text += " It takes runs that differ in both."
        return Finding("intensity", "not_measurable", question, text, numbers)
    text += (
        " The rank correlation of success with events for each agent is "
        f"{phrases.number(rho, '+', 2)} (p = {phrases.p_value(p)}). Conditions are pooled, so "
        "that shows no cause."
    )
    return Finding("intensity", verdict_of(p), question, text, numbers)


def _attachment_and_elites(laws: Laws, draws: int) -> list[Finding]:
    if len(pairs := laws.evidence.conditions) < 4:
        return []
    rho, p = _correlation(
        laws.evidence, lambda e: e.conditions.select("beta", "top10_excess"), draws
    )
    text = (
        f"Over {len(pairs)} conditions, the rank correlation of β with the top tenth's excess "
        f"share is {phrases.number(rho, '+', 2)} (p = {phrases.p_value(p)})."
    )
    question = "Does attachment go with concentration?"
    return [Finding("attachment_and_elites", verdict_of(p), question, text, {"value": rho, "p": p})]
