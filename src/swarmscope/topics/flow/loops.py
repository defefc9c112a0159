"""Laps without progress, whether they show in the text or only in the route."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

from swarmscope.analysis.contracts import (
    Analysis,
    Detector,
    Incidents,
    Judgement,
    Scope,
    Topic,
    shared,
)
from swarmscope.analysis.needs import CHOSEN_TRAFFIC, EVENTS
from swarmscope.document import Cited, Exhibit, Verdict, phrases
from swarmscope.topics.flow.costs import cost_of_events
from swarmscope.topics.flow.evidence import quoting
from swarmscope.topics.flow.progress import Step, choices_of, is_thin, stalls, steps_of
from swarmscope.topics.flow.routes import SEVERAL_LAPS, Route, Routes
from swarmscope.topics.flow.transcripts import transcripts_of
from swarmscope.topics.traffic.graph import LEAST_MESSAGES, graph_of


class _Loop(NamedTuple):
    """`agents` starts with the one that repeats itself most, where the text shows that."""

    run: int
    agents: list[str]
    laps: int
    events: list[int]
    in_text: bool
    cited: Callable[[], list[Cited]]


@dataclass
class _Laps:
    """A cell's loops, the routes that may be loops, and the runs that were searched."""

    loops: list[_Loop] = field(default_factory=list)
    doubtful: list[Route] = field(default_factory=list)
    searched: set[int] = field(default_factory=set)
    steps: int = 0


def looped_runs(scope: Scope) -> set[int]:
    return {loop.run for loop in _laps(scope.analysis)[scope.cell].loops}


def _judge(scope: Scope) -> Judgement:
    """A loop is laps without progress, among any number of agents.

    With text, it is a stall: see `progress.stalls`. Without, it is a route that is repeated too
    often: see `Routes.overlong`. A route whose text keeps saying new things is no loop, and nor is
    a cycle that `--expect-cycle` names, unless its text shows a stall.
    """
    found, graph = _laps(scope.analysis)[scope.cell], graph_of(scope)
    incidents = Incidents(found.searched)
    if found.loops:
        return _present(scope, sorted(found.loops, key=lambda loop: -loop.laps), incidents)
    verdict: Verdict = "inconclusive"
    if found.doubtful:
        worst = max(found.doubtful, key=lambda route: route.laps)
        text = (
            f"Work went round {_circle(worst.agents)} {worst.laps:,} times running. Without the "
            "agents' text, the log cannot show whether those laps made progress. If the cycle is "
            "designed, name it with --expect-cycle."
        )
    elif max(found.steps, graph.messages) < LEAST_MESSAGES:
        text = f"The log is too small: a verdict needs {LEAST_MESSAGES} messages or replies."
    elif found.steps:
        verdict, text = (
            "absent",
            "No agents went round three times while saying almost nothing new.",
        )
    elif graph.messages == graph.broadcasts:
        verdict, text = "not_measurable", "The log shows only a group chat's order of speakers."
    else:
        verdict, text = "absent", f"No route is taken {SEVERAL_LAPS} times running."
        text += " That leaves out --expect-cycle." * bool(
            scope.analysis.log.manifest.expected_cycles
        )
    return Judgement(verdict, text, {"agents": []}, incidents=incidents)


def _present(scope: Scope, loops: list[_Loop], incidents: Incidents) -> Judgement:
    for loop in loops:
        incidents.add(loop.run, *loop.events)
    worst, counts = loops[0], Counter(agent for loop in loops for agent in loop.agents)
    leading = [agent for agent, _ in Counter(loop.agents[0] for loop in loops).most_common()]
    # A turn's calls are charged to the handoff just before it.
    cost = cost_of_events(
        scope,
        (
            (one.run, [*one.events, *(at - one.in_text for at in one.events)], one.agents)
            for one in loops
        ),
    )
    text = f"Work went round {_circle(worst.agents)} {worst.laps:,} times"
    if worst.in_text:
        text += f", and {phrases.name(worst.agents[0])} said almost nothing new."
    else:
        text += " running."
    if len(incidents.judged) > 1:
        text += f" {len(incidents.events):,} of {len(incidents.judged):,} runs have a loop."
    text += cost.sentence("The laps used")
    advice = (
        "" if scope.analysis.is_study else "Try a limit on laps, or a way for the agent to give up."
    )
    blamed = list(dict.fromkeys([*leading, *counts]))
    numbers = {"agents": blamed, "laps": worst.laps, "run": worst.run, "event": worst.events[-1]}
    return Judgement(
        "present",
        text,
        numbers | cost._asdict(),
        lambda: (Exhibit(loop.cited()) for loop in loops),
        incidents=incidents,
        advice=advice,
    )


def _circle(agents: list[str]) -> str:
    return " → ".join(map(phrases.name, [*agents[:12], agents[0]]))


@shared
def _laps(analysis: Analysis) -> dict[int, _Laps]:
    routes = {scope.cell: Routes() for scope in analysis.scopes}
    found = {cell: _Laps() for cell in routes}
    for part in analysis.sample():
        for (cell,), runs in part.log.runs.group_by("cell"):
            routes[cell].add(part, runs["run"])
            found[cell].searched.update(runs["run"])
    designed = [{*cycle} for cycle in analysis.log.manifest.expected_cycles]
    for scope in analysis.scopes:
        laps, steps = found[scope.cell], {t.run: steps_of(t) for t in transcripts_of(scope)}
        laps.steps = sum(map(len, steps.values()))
        choices = choices_of(steps.values())
        laps.loops = [loop for run, own in steps.items() for loop in _stalled(run, own, choices)]
        stalled, overlong = (
            {loop.run for loop in laps.loops},
            {*map(id, routes[scope.cell].overlong())},
        )
        for route in routes[scope.cell].found:
            if route.run in stalled or any(cycle.issuperset(route.agents) for cycle in designed):
                continue
            said = _text_of(route, steps.get(route.run, []))
            if id(route) in overlong and (not said or is_thin(said)):
                laps.loops.append(_of_a_route(route))
            elif not said:
                laps.doubtful.append(route)
    return found


def _stalled(run: int, steps: list[Step], choices: Counter[str]) -> Iterator[_Loop]:
    for laps in stalls(steps, choices):
        repeated, within = defaultdict[str, int](int), [*chain(*laps)]
        for step in within:
            repeated[step.agent] += step.again
        order = list(dict.fromkeys(step.agent for step in laps[0]))
        first = order.index(max(order, key=repeated.__getitem__))
        events = sorted({step.event or 0 for step in within})
        cited = partial(_quoted_laps, run, laps)
        yield _Loop(run, order[first:] + order[:first], len(laps) + 1, events, True, cited)


def _quoted_laps(run: int, laps: list[list[Step]]) -> list[Cited]:
    return [
        quoting(f"Repeated lap {number}", run, [part for step in lap for part in step.parts])
        for number, lap in enumerate(laps, 1)
    ]


def _of_a_route(route: Route) -> _Loop:
    size = len(route.lap)
    laps = (route.events[first : first + size] for first in range(0, len(route.events), size))
    cited = [Cited(f"Lap {number}", route.run, lap) for number, lap in enumerate(laps, 1)]
    return _Loop(route.run, route.agents, route.laps, route.events, False, lambda: cited)


def _text_of(route: Route, steps: list[Step]) -> list[Step]:
    """The steps of the route's later laps, unless most of those laps have no text."""
    first, last = route.events[len(route.lap)], route.events[-1] + 1
    own = [one for one in steps if first <= (one.event or 0) <= last and one.agent in route.agents]
    return own if 2 * len(own) >= route.laps else []


_QUESTION = "Does work go round in a loop?"
_LOOP = Detector(
    "delegation_loop",
    _QUESTION,
    _judge,
    (EVENTS,),
    (CHOSEN_TRAFFIC,),
    is_problem=True,
    per_run=True,
)
TOPIC = Topic(detectors=(_LOOP,))
