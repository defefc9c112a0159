"""Whether agents keep to groups, beyond what chance gives."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from swarmscope.analysis.contracts import Detector, Judgement, Scope, Topic
from swarmscope.analysis.evidence import (
    IS_SENT,
    events_of,
    events_where,
    typical_runs,
)
from swarmscope.analysis.needs import CHOSEN_TRAFFIC, TRAFFIC
from swarmscope.analysis.null_test import NullTest, against_null, null_test
from swarmscope.analysis.run_arrays import integers
from swarmscope.document import Exhibit, Finding, Metric, phrases
from swarmscope.stats.arrays import Floats, offsets
from swarmscope.stats.graphs import is_connected
from swarmscope.stats.intervals import Interval, t_interval
from swarmscope.stats.louvain import modularities
from swarmscope.stats.random import keys
from swarmscope.topics.traffic import designed, structure
from swarmscope.topics.traffic.choices import (
    ENDS,
    PartnerChoices,
    all_choices,
    audit_obstacle,
    either_test,
    study_obstacle,
)
from swarmscope.topics.traffic.graph import busiest_links, groups_in, is_within, whole_graph

EXCESS_OF_INTEREST, _DISTINCT = 0.03, 0.1
_MODULARITY = Metric("modularity", "")


def _judge(scope: Scope) -> Judgement:
    """Modularity against a null model, whose draws get the same search for groups."""
    if not scope.analysis.is_study:
        return _in_an_audit(scope)
    test = against_null(scope.runs, scope.cell, "modularity")
    found = _judgement(test, "messages", "chance and replying alone")
    if blocked := study_obstacle(scope, test):
        return Judgement(*blocked, found.numbers)
    return found


def _judgement(test: NullTest, counted: str, null: str) -> Judgement:
    statement = (
        f"Modularity (how far {counted} stay within groups) is {phrases.number(test.value)}, where "
        f"{null} would give {phrases.number(test.null)}"
    )
    verdict, text = test.judge(statement, EXCESS_OF_INTEREST, _MODULARITY)
    return Judgement(verdict, text, test.numbers(), fine_p=test.fine_p)


def _in_an_audit(scope: Scope) -> Judgement:
    if blocked := audit_obstacle(scope):
        return Judgement(*blocked, _BLANK)
    if whole_graph(scope.analysis).is_a_group_chat:
        text = "This is a group chat, in which all agents hear every message."
        return Judgement("not_measurable", text, _BLANK)
    choices = all_choices(scope.analysis)
    by_run, test = either_test(_tests(choices, scope.runs.draws))
    found = _judgement(test, "each run's conversations" if by_run else "conversations", "chance")
    if test.forced:
        text = "Agents had too few possible partners for a choice to show."
        found = replace(found, verdict="inconclusive", text=text)
    return _beside_the_design(found, choices, by_run) if test.draws else found


def _tests(choices: PartnerChoices, draws: int) -> list[NullTest]:
    """Groups that last over all runs and, if there are several teams, groups within each."""
    made, (names, name_of), start = choices.made, choices.names, choices.messages.start
    sender, team, once = integers(made, "by"), integers(made, "team"), np.ones(len(made), np.int64)
    in_team = np.arange(start[-1]) - np.repeat(start[:-1], np.diff(start))
    views = [(name_of, np.array([0, len(made)]), len(names))]
    views += [(in_team, offsets(team, 1), int(np.diff(start).max()))] if len(start) > 2 else []
    found, stream = [list[Floats]() for _ in views], keys("search")
    for targets in chain([integers(made, "to")[None]], choices.redrawn(draws, choices.takes_part)):
        for own, (agent, period, agents) in zip(found, views, strict=True):
            ends = agent[sender].astype(np.uint32), agent[targets].astype(np.int32)
            own.append(modularities(*ends, once, period, agents, stream))
    tests = []
    for values, *null in map(np.concatenate, found):
        drawn = np.array(null)
        tests.append(
            null_test(values, values - drawn.mean(axis=0), drawn.mean(axis=1))
            if draws
            else NullTest(float(values.mean()), len(values))
        )
    return [_widened(test, made) for test in tests]


def _widened(test: NullTest, made: pl.DataFrame) -> NullTest:
    """Modularity varies as the share of conversations within groups does, which is more than the
    null draws of a large graph show."""
    excess, low, high = test.excess
    _, least, most = t_interval(excess, 0.5 / math.sqrt(len(made)), math.inf)
    bounds = max(min(low, least), -test.null), min(max(high, most), 1 - test.null)
    return replace(test, runs=made["run"].n_unique(), excess=Interval(excess, *bounds))


def _beside_the_design(found: Judgement, choices: PartnerChoices, by_run: bool) -> Judgement:
    """Any workflow keeps work among neighbours, which is more than chance does but is no clique."""
    links = busiest_links(choices.made.with_columns(count=1))
    names, ends = np.unique(links.select("source", "target").to_numpy(), return_inverse=True)
    is_one_piece = is_connected(ends.ravel()[::2], ends.ravel()[1::2], len(names))
    if len(links) <= len(names) and is_one_piece:
        text = "Traffic follows one chain, tree or ring, which has no room for a clique."
        return replace(found, verdict="absent", text=text)
    if found.verdict != "present":
        return found
    groups = groups_in(links)
    routed = 2 * designed.fixed_routes(choices)["source"].n_unique() >= len(names)
    if routed and _few_choose_within(choices, groups):
        text = "Work follows fixed routes, and few agents choose among the others in their group."
        return replace(found, verdict="absent", text=text)
    if found.numbers["excess"] < _DISTINCT:
        text = f"{found.text} Merely passing work along can give an excess under {_DISTINCT}."
        return replace(found, verdict="inconclusive", text=text)
    listed = "; ".join(phrases.names(group, 4) for group in groups[:4])
    advice = (
        f"Over all runs the groups are: {listed}{'; and more' if groups[4:] else ''}."
        f"{' They may differ from run to run.' if by_run else ''} Unless they are meant to work "
        "apart, try an agent or a summary that bridges them."
    )
    numbers = {**found.numbers, "groups": [one[:100] for one in groups[:100]]}
    if routed and is_one_piece:
        advice += " Most agents keep to fixed routes. If those are designed, give --topology."
        found = replace(found, severity="note")
    return replace(found, numbers=numbers, advice=advice)


def _few_choose_within(choices: PartnerChoices, groups: list[list[str]]) -> bool:
    """Whether under half of the agents choose two or more of their own group."""
    within = choices.made.filter(is_within(groups)).unique(ENDS)["source"].unique_counts()
    return 2 * (within > 1).sum() < sum(map(len, groups))


def _evidence(scope: Scope, finding: Finding) -> Iterator[Exhibit]:
    """The messages within the largest groups: an audit's, or those of a study's typical run."""
    if not (groups := finding.numbers.get("groups")):
        events = events_of(scope.analysis, typical_runs(scope, "modularity")[0]).filter(IS_SENT)
        groups = groups_in(
            busiest_links(events.select(source="sender", target="recipient", count=1))
        )
    within = {
        f"Among {phrases.names(group, 4)}": IS_SENT
        & pl.all_horizontal(pl.col("sender", "recipient").is_in(group))
        for group in groups[:3]
    }
    return events_where(scope, within, "modularity")


_QUESTION, _BLANK = "Do cliques form?", NullTest().numbers()
_CLIQUES = Detector(
    "cliques",
    _QUESTION,
    _judge,
    (TRAFFIC,),
    (CHOSEN_TRAFFIC,),
    is_problem=True,
    blank=_BLANK,
    evidence=_evidence,
    advice="Try links, or an agent, that bridge the groups.",
)
TOPIC = Topic((structure.MEASURE,), (_CLIQUES,))
