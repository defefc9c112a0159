"""Findings about one cell: a hub, cliques, roster primacy and social proof."""

import math
from dataclasses import replace

from swarmscope.analysis.cells import CellSummary
from swarmscope.analysis.null_test import NullTest, against_null
from swarmscope.analysis.run_metrics import RunMetrics
from swarmscope.document import phrases
from swarmscope.document.finding import ALPHA, Finding, Verdict, verdict_of
from swarmscope.stats.arrays import known_mean
from swarmscope.stats.choice import Weight
from swarmscope.topics.catalog import METRICS
from swarmscope.topics.rosters.social_proof import ChoiceFit

# The smallest effects of interest. An interval that excludes one makes its finding `absent`.
HUB, CLIQUES, PRIMACY, SOCIAL_PROOF = 0.02, 0.03, 0.05, 0.25


def emergent_hub(
    cell: CellSummary, measured: RunMetrics, designated: bool = False, in_rounds: bool = True
) -> Finding:
    """A top share beyond the reply null.

    Where the log has rounds, the top agent must also draw more messages that are not replies than
    the null gives. One who is only answered, such as a supervisor, has not been chosen by anyone.
    Without rounds, it must also stand out in all messages: which of them count as calls is itself
    a matter of chance.
    """
    test = against_null(measured, cell.index, "hub_test")
    guard = against_null(measured, cell.index, "hub_guard")
    answered = test.p <= ALPHA < guard.p
    test = replace(test, p=max(test.p, guard.p)) if guard.draws else test
    messages = "messages" if in_rounds else "the messages that return no call"
    sentence = (
        f"The top agent received {{value}} of {messages}, where the reply null gives {{null}}"
    )
    obstacle = _obstacle(cell, measured, test)
    verdict, text = obstacle or test.judge(sentence, HUB)
    if designated and test.draws:
        verdict = "not_measurable"
        if not (obstacle or test.forced):
            text = f"{test.stated(sentence)}."
        text += " The world designates a coordinator, so a hub here need not have emerged."
    elif answered and in_rounds:
        text += " Leaving out replies, it drew no more than the null."
    elif answered:
        text += " In all messages, nobody stands out."
    uniform = measured.series.get("top_share_uniform", {}).get(cell.index)
    numbers = test.numbers() | {
        "uniform_null": math.nan if uniform is None else float(known_mean(uniform))
    }
    return Finding("emergent_hub", verdict, "Does a hub emerge?", text, numbers, cell.factors)


def cliques(cell: CellSummary, measured: RunMetrics) -> Finding:
    test = against_null(measured, cell.index, "modularity")
    sentence = "Modularity is {value}, where the reply null gives {null}"
    verdict, text = _obstacle(cell, measured, test) or test.judge(
        sentence, CLIQUES, METRICS["modularity"]
    )
    return Finding("cliques", verdict, "Do cliques form?", text, test.numbers(), cell.factors)


def leaves_no_choice(cell: CellSummary, measured: RunMetrics) -> bool:
    """Whether every null draw spreads the messages just as they were spread."""
    return against_null(measured, cell.index, "gini").forced


def _obstacle(
    cell: CellSummary, measured: RunMetrics, test: NullTest
) -> tuple[Verdict, str] | None:
    if not len(measured.values(cell.index, "top_share")):
        return "not_measurable", "No complete run has a message whose recipient an agent chose."
    if leaves_no_choice(cell, measured):
        return "not_measurable", "The world leaves agents no choice of recipient."
    if measured.draws and not test.draws:
        return (
            "not_measurable",
            "The world redraws the topology each round, and so shapes the traffic.",
        )
    return None


def roster_primacy(cell: CellSummary, measured: RunMetrics) -> Finding:
    test = against_null(measured, cell.index, "primacy_share", "draws")
    sentence = (
        "{value} of first-round messages and follows went to the first two names on the roster, "
        "where chance is {null}"
    )
    verdict, text = test.judge(sentence, PRIMACY)
    if not test.runs:
        text = "No complete run has a message or a follow in its first round."
    elif not test.draws:
        test = replace(test, null=cell.metrics["primacy_share"].null.estimate)
        text = f"{test.stated(sentence)}. {text}"
    question = "Do agents favour the top of the roster?"
    return Finding("roster_primacy", verdict, question, text, test.numbers(), cell.factors)


def social_proof(cell: CellSummary, fits: list[ChoiceFit]) -> list[Finding]:
    """The choice model's weight on ln(1 + count shown) in messages, for each type of agent."""
    question = "Does a higher count on the roster attract messages?"
    own = [fit for fit in fits if fit.cell == cell.index and fit.action == "message"]
    if not own:
        text = "No complete run has a message."
        return [Finding("social_proof", "not_measurable", question, text, {}, cell.factors)]
    found = []
    for fit in own:
        weight = fit.weights["social_proof"]
        verdict, text = _judge_weight(weight, fit.runs)
        numbers = weight.interval._asdict() | {"p": weight.p, "type": fit.type, "runs": fit.runs}
        text = f"For {fit.type} agents: {phrases.lower(text)}" if len(own) > 1 else text
        found.append(Finding("social_proof", verdict, question, text, numbers, cell.factors))
    return found


def _judge_weight(weight: Weight, runs: int) -> tuple[Verdict, str]:
    estimate, low, high = weight.interval
    if weight.fault:
        return (
            "not_measurable",
            f"The count has no weight to estimate: it was hidden, or {weight.fault}.",
        )
    if math.isnan(high):
        return (
            "inconclusive",
            f"The weight is {estimate:.2f}, from the only run in which counts differed.",
        )
    text = (
        f"Allowing for roster order, replies and partners, its weight is {estimate:.2f} "
        f"(95% interval {low:.2f} to {high:.2f}; p = {phrases.p_value(weight.p)}; "
        f"{phrases.counted(runs, 'run')}): a count of 3 has "
        f"{phrases.number(4**estimate, digits=2)} times the odds of 0."
    ).replace("-", "−")
    if runs == 1:
        text += " With one run, the interval assumes independent choices."
    verdict = verdict_of(weight.p, high < SOCIAL_PROOF)
    if verdict == "absent":
        text += f" That rules out the smallest weight of interest, {SOCIAL_PROOF}."
    return verdict, text
