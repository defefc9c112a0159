"""`Run`: what a world in plain Python can ask of the run in progress, and log in it."""

import random
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral, Real
from typing import Any, TypeVar

from pydantic import BaseModel

from swarmscope.engine.plain.ledger import BatchState, PlainEvent, RunLedger
from swarmscope.engine.plain.tasks import RunTask
from swarmscope.errors import IllegalAction
from swarmscope.log import NOTHING, TRAFFIC, Origin
from swarmscope.log.outcomes import as_score
from swarmscope.models.messages import JUDGE_STEP, CallKey, Prompt
from swarmscope.models.schemas import schema_of

Verdict = TypeVar("Verdict", bound=BaseModel)
_NONE = ()


class Run:
    """The run in progress, as a `PlainWorld` sees it. The engine creates it and passes it in.

    Attributes
    ----------
    agents : int
        The number of agents. They are numbered from 0.
    round : int
        The current round, counted from 0.
    replicate : int
        The run's number in its cell, from 0. It has the same seed and task in every cell.
    rng : random.Random
        The run's seeded generator. A world that draws from any other will not replay.

    Examples
    --------
    >>> def apply(self, state, agent, action, run):
    ...     run.record("message", agent, run.rng.choice(run.neighbours(agent)), chosen=False)
    """

    # A world may keep attributes of its own on a Run, under any name. So nothing here is a
    # read-only property, and the engine reads back no public name but `agents` and `round`.

    def __init__(self, shared: BatchState, ledger: RunLedger, replicate: int, seed: int) -> None:
        self._shared, self._ledger, self._row = shared, ledger, ledger.row
        self.agents = shared.network.agents
        self.round = 0
        self.replicate = replicate
        self.rng = random.Random(seed)

    @cached_property
    def task(self) -> RunTask:
        """This run's question, with its `id`, `question`, `choices`, `answer` and `check`."""
        if not self._shared.tasks:
            raise AttributeError(
                "run.task needs a file. Give the class the field `tasks: swarmscope.TaskFile`, "
                "and set it in the study"
            )
        return RunTask(*self._shared.tasks[self._row])

    @cached_property
    def has_judge(self) -> bool:
        """Whether there is a model for `judge` to ask."""
        return self._shared.wants_judge and self._shared.services.has_judge

    def neighbours(self, agent: int) -> list[int]:
        """Return the agents that an agent may write to in this round.

        Parameters
        ----------
        agent : int
            The sender.
        """
        neighbours: list[int] = self._shared.network.targets(self._row, agent).tolist()
        return neighbours

    def record(
        self,
        kind: str,
        agent: int,
        target: int | None = None,
        text: str | None = None,
        *,
        chosen: bool = True,
        parents: Iterable[int] = _NONE,
    ) -> int:
        """Log an event of the current round.

        Parameters
        ----------
        kind : str
            Any name. A "message", "delegation" or "handoff" must follow an edge of the topology.
            Cascades are made of "propose", "revise", "contradict", "merge" and "endorse".
        agent, target : int
            Who acted, and optionally on whom. A target that is not allowed raises IllegalAction.
        text : str, optional
            What was said.
        chosen : bool
            Pass False if the world picked the target or the parents, so that they are not measured
            as a choice.
        parents : list of int
            The earlier events of this run that this one builds on, as `record` returned them.

        Returns
        -------
        int
            The event's number, for `parents` and `show`. A run's first is 0.
        """
        shared, authors = self._shared, self._ledger.authors
        cited = [] if parents is _NONE else self._events(parents, "parents")
        if isinstance(kind, int):
            raise TypeError(f"run.record takes the event's kind first, and was given {kind}")
        is_traffic = target is not None and kind in TRAFFIC
        # Any other event may be put down to no agent, or to a moderator with a spare number.
        if cited or is_traffic or not (isinstance(agent, int | Real) and agent >= NOTHING):
            self._check_agent(agent)
        if target is not None:
            if not isinstance(target, Integral) or not 0 <= target < self.agents:
                raise IllegalAction(f"there is no agent {target!r}")
            if is_traffic and not self._may_write(agent, target):
                raise IllegalAction(f"agent {agent} has no edge to agent {target}")
            shared.citations[self._row, target] += 1
        for author in (int(authors[parent]) for parent in cited):
            if 0 <= author < self.agents and author not in (agent, target):
                shared.citations[self._row, author] += 1
        origin = Origin.AGENT if chosen else Origin.WORLD
        said = NOTHING if text is None else shared.log.text(str(text))
        to = NOTHING if target is None else target
        self._ledger.events.append(PlainEvent(self.round, agent, kind, to, origin, said, cited))
        authors.append(agent)
        return len(authors) - 1

    def show(
        self,
        agent: int,
        *,
        agents: Iterable[int] | None = None,
        events: Iterable[int] | None = None,
    ) -> None:
        """Log the options that an agent has in this round. Call it from `view`.

        Null models then draw from these options, so that what the world put before an agent is
        not taken for its preference. Several calls in a round add up.

        Parameters
        ----------
        agent : int
            Who sees them.
        agents : list of int, optional
            The neighbours that it can choose to write to, in the order shown.
        events : list of int, optional
            The events that it can choose to build on, as `record` returned them.
        """
        if not self._shared.is_showing:
            raise ValueError("call run.show from view(), before the agent has chosen")
        self._check_agent(agent)
        if agents is None and events is None:
            raise TypeError("run.show needs agents= or events=")
        if agents is not None:
            roster = _listed(agents, "agents")
            neighbours = set(self._shared.network.targets(self._row, agent).tolist())
            for other in roster:
                self._check_agent(other)
                if other not in neighbours:
                    raise ValueError(f"agent {agent} has no edge to agent {other}, to choose it by")
            self._ledger.rosters.setdefault(agent, {}).update(dict.fromkeys(roster))
        if events is not None:
            seen = dict.fromkeys(self._events(events, "events"))
            self._ledger.seen.setdefault(agent, {}).update(seen)

    def measure(self, name: str, value: float | None) -> None:
        """Log a number for this round. The report draws it by round, with a curve for each cell.

        Parameters
        ----------
        name : str
            A word such as "agreement". The run's last value is also a metric of that name, unless
            `score` gives one.
        value : float or None
            None and NaN mean no value. If a name is measured twice in a round, the second value
            counts.
        """
        if not isinstance(name, str) or not name.isidentifier():
            raise ValueError(
                f"a measure's name is a word such as 'share_right', and cannot be {name!r}"
            )
        ledger = self._ledger
        ledger.measured[name, self.round] = ledger.last[name] = as_score(name, value)

    def judge(self, question: str, verdict: type[Verdict]) -> Verdict | None:
        """Ask the judge model, and wait for its reply. The call is journaled and budgeted.

        Parameters
        ----------
        question : str
            The whole prompt.
        verdict : type
            A Pydantic class, which gives the form of the reply.

        Returns
        -------
        verdict or None
            None if two replies could not be read, and always in a dry run and in `check_world`.

        Examples
        --------
        >>> class Grade(BaseModel):
        ...     polite: bool
        >>> grade = run.judge(f"Is this message polite? {text!r}", Grade)
        """
        shared, ledger = self._shared, self._ledger
        if not isinstance(question, str) or not question.strip():
            raise TypeError(f"the judge's question must be text, and is {question!r:.60}")
        if not (isinstance(verdict, type) and issubclass(verdict, BaseModel)):
            raise TypeError(f"the form of a verdict must be a Pydantic class, and is {verdict!r}")
        if not shared.wants_judge:
            raise ValueError("run.judge needs the field `judge: swarmscope.JudgeModel = None`")
        if not shared.services.has_judge:
            raise ValueError(
                "there is no model to act as judge. Name one in the study's settings, or have "
                "the world check run.has_judge first"
            )
        key = CallKey(ledger.run, self.round, JUDGE_STEP + ledger.asked[self.round], NOTHING)
        ledger.asked[self.round] += 1
        read = verdict.model_validate
        prompt = Prompt("", question, schema_of(verdict), read, action_type=verdict)
        (answer,) = shared.services.judge(shared.log, {key: prompt})
        return answer if isinstance(answer, verdict) else None

    def _check_agent(self, agent: Any) -> None:
        if not isinstance(agent, int | Integral) or not 0 <= int(agent) < self.agents:
            raise ValueError(f"there is no agent {agent!r}. They are 0 to {self.agents - 1}")

    def _events(self, given: Iterable[int], argument: str) -> list[int]:
        events, count = _listed(given, argument), len(self._ledger.authors)
        for event in events:
            is_number = isinstance(event, int | Integral) and not isinstance(event, bool)
            if not is_number or not 0 <= int(event) < count:
                raise ValueError(
                    f"{argument}= holds {event!r:.60}, which run.record has not returned in this "
                    "run. If an agent made it up, raise IllegalAction instead"
                )
        return [*dict.fromkeys(map(int, events))]

    def _may_write(self, agent: int, target: int) -> bool:
        targets = self._shared.network.targets(self._row, agent)
        return target in (targets.tolist() if len(targets) < 100 else targets)


def _listed(given: Any, argument: str) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(f"{argument}= takes a list of numbers, and is {given!r:.60}")
    return list(given)
