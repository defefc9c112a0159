"""Mixed populations: what each type of agent gets, and whether types keep to their own."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from swarmscope.analysis.contracts import Detector, Judgement, Scope, Topic
from swarmscope.analysis.evidence import IS_SENT, events_where
from swarmscope.analysis.needs import CHOSEN_TRAFFIC, Need
from swarmscope.analysis.null_test import against_null
from swarmscope.analysis.run_arrays import ByRun, RunArrays, Values, beside_null
from swarmscope.analysis.run_metrics import Measure
from swarmscope.document import Exhibit, Finding, Metric, phrases, verdict_of
from swarmscope.stats.arrays import Floats, Ints
from swarmscope.stats.intervals import POSITIVE, Extent
from swarmscope.topics.rosters.followers import first_solves, hub_credit
from swarmscope.topics.traffic.null_input import TrafficByRun

GOODS = ("messages", "hub_epochs", "followers", "solves")
ADVANTAGE_OF_INTEREST, HOMOPHILY_OF_INTEREST = 0.25, 0.05
_HOMOPHILY = Extent(-1, 1)


def _measure(part: RunArrays) -> Values:
    """What each type gets of each of the GOODS, as a multiple of its fair share; and homophily.
    The null for both shuffles which agent has which type.

    Homophily is the share of messages within a type, less what the types' sending and receiving
    totals alone would give: a type that is merely active and popular does not count as clannish.
    """
    types = part.of_agents("type")
    messages = ByRun(part, part.chosen, "epoch", "agent", "target")
    follows = ByRun(part, part.of_kind("follow"), "target")
    solves = ByRun(part, first_solves(part), "agent")
    key, by_run = part.keys("types"), TrafficByRun(part)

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
        within = [_homophily(x[:, sender], x[:, target]) for x in np.array_split(labels, pieces)]
        statistics = {"homophily": np.concatenate(within)}
        for good, amounts in zip(GOODS, goods, strict=True):
            for index, name in enumerate(names if amounts.any() else []):
                share = (labels == index) @ amounts / amounts.sum()
                statistics[f"{good} of {name}"] = share / np.mean(kind == index)
        values: Values = {name: found[0] for name, found in statistics.items()}
        for name, found in statistics.items() if part.draws else []:
            values |= beside_null(name, found[0], found[1:])
        if part.draws and (traffic := by_run.of(np.array([row]))).redrawable:
            own = kind[traffic.history.sender]
            replied = [_homophily(own, kind[one.targets]) for one in traffic.redrawn(part.draws)]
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


def _mixed_runs(part: RunArrays) -> pl.DataFrame:
    return part.log.agents.filter(pl.col("type").n_unique().over("run") > 1)


def _judge_homophily(scope: Scope) -> Judgement:
    test = against_null(scope.runs, scope.cell, "homophily", extent=_HOMOPHILY)
    # Busy agents answer one another more, which a shuffle of types would take for preference.
    replies = against_null(scope.runs, scope.cell, "homophily", "replies")
    if replies.draws:
        fine_p = max(test.fine_p or 0, replies.fine_p or 0)
        test = replace(test, p=max(test.p, replies.p), fine_p=fine_p)
    statement = (
        f"Homophily (the extra share of messages within a type) is {phrases.number(test.value)}, "
        f"where shuffled types give {phrases.number(test.null)}"
    )
    verdict, text = test.judge(statement, HOMOPHILY_OF_INTEREST, Metric("homophily", ""))
    return Judgement(verdict, text, test.numbers(), fine_p=test.fine_p)


def _within_types(scope: Scope, finding: Finding) -> Iterator[Exhibit]:
    alike = pl.col("sender_type") == pl.col("recipient_type")
    columns = {"Within a type": IS_SENT & alike, "Between types": IS_SENT & ~alike}
    return events_where(scope, columns, "homophily")


def _to_the_type(scope: Scope, finding: Finding) -> Iterator[Exhibit]:
    own = pl.col("recipient_type") == (name := finding.numbers["type"])
    columns = {f"Sent to {name} agents": IS_SENT & own, "Sent to the others": IS_SENT & ~own}
    return events_where(scope, columns, f"messages of {name}")


def _judge_advantages(scope: Scope) -> Iterator[Judgement]:
    log = scope.analysis.log
    types = log.manifest.agent_types or log.agents["type"].unique().sort()
    present = [name for name in types if len(scope.runs.values(scope.cell, f"messages of {name}"))]
    return (_advantage(scope, name, len(present)) for name in present)


def _advantage(scope: Scope, name: str, types: int) -> Judgement:
    """Two-sided. The verdict rests on messages, with Bonferroni's correction over the types."""
    tests = {
        good: against_null(scope.runs, scope.cell, f"{good} of {name}", extent=POSITIVE)
        for good in GOODS
    }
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
        verdict, text = "not_measurable", f"{text} Null draws were skipped."
    elif verdict != "present":
        text += f" With 95% confidence, the multiple for messages is within {widest:.2f} of 1."
    numbers = main.numbers() | {"type": name, "p": main.p_two_sided, "p_adjusted": p}
    numbers["ratios"] = {good: {"value": t.value, "p": t.p_two_sided} for good, t in tests.items()}
    return Judgement(verdict, text, numbers, fine_p=main.fine_p_two_sided)


_NEEDS = (Need("No run mixes agents of several types.", _mixed_runs), CHOSEN_TRAFFIC)
_ADVANTAGE = "Does a type of agent get more or less than its share?"
HOMOPHILY = Detector(
    "homophily",
    "Do agents prefer their own type?",
    _judge_homophily,
    _NEEDS,
    evidence=_within_types,
)
TOPIC = Topic(
    (Measure(_measure, needs=_NEEDS),),
    (
        Detector("type_advantage", _ADVANTAGE, _judge_advantages, _NEEDS, evidence=_to_the_type),
        HOMOPHILY,
    ),
)
