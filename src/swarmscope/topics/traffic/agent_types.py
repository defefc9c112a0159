"""Mixed populations: what each type of agent gets, and whether types keep to their own."""

from dataclasses import replace

import numpy as np

from swarmscope.analysis.cells import CellSummary
from swarmscope.analysis.null_test import against_null
from swarmscope.analysis.run_arrays import ByRun, RunArrays, Values, beside_null
from swarmscope.analysis.run_metrics import RunMetrics
from swarmscope.document import phrases
from swarmscope.document.finding import Finding, verdict_of
from swarmscope.document.metric import Metric
from swarmscope.stats.arrays import Floats, Ints
from swarmscope.topics.rosters.followers import first_solves, hub_credit
from swarmscope.topics.traffic.null_input import traffic_by_run

GOODS = ("messages", "hub_epochs", "followers", "solves")
ADVANTAGE_OF_INTEREST, HOMOPHILY_OF_INTEREST = 0.25, 0.05


def mixtures(part: RunArrays) -> Values:
    """Each type's share of a good over its share of the agents, and homophily, with the same under
    shuffles of the type labels.

    Homophily is the share of messages within a type, less what the types' sending and receiving
    totals alone would give: a type that is merely active and popular does not count as clannish.
    """
    if part.log.agents["type"].n_unique() < 2:
        return {}
    types = part.of_agents("type")
    messages = ByRun(part, part.chosen, "epoch", "agent", "target")
    follows = ByRun(part, part.of_kind("follow"), "target")
    solves = ByRun(part, first_solves(part), "agent")
    key, of_run = part.keys("types"), traffic_by_run(part)

    def measure(row: int) -> Values:
        names, kind = np.unique(types[row].to_numpy(), return_inverse=True)
        kind = kind.astype(np.int16)
        (epoch, sender, target), agents = messages[row], len(kind)
        if len(names) < 2 or not len(target):
            return {}
        rng = np.random.default_rng(key[row])
        labels = np.vstack([kind, rng.permuted(np.tile(kind, (part.draws, 1)), axis=1)])
        goods = [
            np.bincount(target, minlength=agents),
            np.sum([hub_credit(target[epoch == e], agents) for e in np.unique(epoch)], axis=0),
            np.bincount(follows[row][0], minlength=agents),
            np.bincount(solves[row][0], minlength=agents),
        ]
        pieces = min(len(labels), 1 + len(labels) * len(target) // 4_000_000)
        statistics = {
            "homophily": np.concatenate(
                [
                    _homophily(some[:, sender], some[:, target])
                    for some in np.array_split(labels, pieces)
                ]
            )
        }
        for good, amounts in zip(GOODS, goods, strict=True):
            for index, name in enumerate(names if amounts.any() else []):
                share = (labels == index) @ amounts / amounts.sum()
                statistics[f"{good} of {name}"] = share / np.mean(kind == index)
        values: Values = {name: found[0] for name, found in statistics.items()}
        for name, found in statistics.items() if part.draws else []:
            values |= beside_null(name, found[0], found[1:])
        if part.draws and (traffic := of_run(row)) and traffic.redrawable:
            own = kind[traffic.history.sender]
            replied = [_homophily(own, kind[targets]) for targets, _ in traffic.redrawn(part.draws)]
            values["homophily_replies"] = np.concatenate(replied)
        return values

    return part.each(measure)


def _homophily(sender: Ints, target: Ints) -> Floats:
    """From the types at the two ends of each message, a row for each history."""
    kinds = range(max(sender.max(), target.max()) + 1)
    expected = sum(
        (sender == kind).mean(axis=-1) * (target == kind).mean(axis=-1) for kind in kinds
    )
    return np.asarray((sender == target).mean(axis=-1) - expected)


def mixture_findings(cell: CellSummary, measured: RunMetrics, types: list[str]) -> list[Finding]:
    present = [name for name in types if len(measured.values(cell.index, f"messages of {name}"))]
    if len(present) < 2:
        return []
    found = [_advantage(cell, measured, name, len(present)) for name in present]
    test = against_null(measured, cell.index, "homophily")
    # Busy agents answer one another more, which a shuffle of labels would take for preference.
    replies = against_null(measured, cell.index, "homophily", "replies")
    test = replace(test, p=max(test.p, replies.p)) if replies.draws else test
    sentence = "Homophily is {value}, where shuffled types give {null}"
    verdict, text = test.judge(sentence, HOMOPHILY_OF_INTEREST, Metric("homophily", "", ""))
    question = "Do agents prefer their own type?"
    return [*found, Finding("homophily", verdict, question, text, test.numbers(), cell.factors)]


def _advantage(cell: CellSummary, measured: RunMetrics, name: str, types: int) -> Finding:
    """Two-sided. The verdict rests on messages, with Bonferroni's correction over the types."""
    tests = {good: against_null(measured, cell.index, f"{good} of {name}") for good in GOODS}
    main = tests["messages"]
    p = min(1.0, main.p_two_sided * types) if main.draws else np.nan
    ratios = ", ".join(
        f"{test.value:.2f} of {good.replace('_', ' ')}"
        + (f" (p = {phrases.p_value(test.p_two_sided)})" if test.draws else "")
        for good, test in tests.items()
        if test.runs
    )
    text = f"As multiples of a fair share, {name} agents got {ratios}."
    widest = max(abs(main.excess.low), abs(main.excess.high))
    verdict = verdict_of(p, widest < ADVANTAGE_OF_INTEREST)
    if not main.draws:
        verdict, text = "not_measurable", f"{text} Label shuffles were skipped."
    elif verdict != "present":
        text += f" Its messages are within {widest:.2f} of fair, with 95% confidence."
    numbers = main.numbers() | {"type": name, "p": main.p_two_sided, "p_adjusted": p}
    numbers["ratios"] = {good: {"value": t.value, "p": t.p_two_sided} for good, t in tests.items()}
    question = "Does a type of agent get more or less than its share?"
    return Finding("type_advantage", verdict, question, text, numbers, cell.factors)
