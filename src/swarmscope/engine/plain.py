"""Worlds written as a few methods over plain Python state, and their adapter to the loop."""

import math
import random
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field

from swarmscope.engine.contracts import Actions, Batch, Game, Policy, Turns, World
from swarmscope.engine.inputs import Inputs
from swarmscope.engine.policies import FunctionPolicy
from swarmscope.engine.topologies import Topology, TopologySettings
from swarmscope.errors import IllegalAction, InputError
from swarmscope.log import NOTHING, TRAFFIC, Origin, Recorder
from swarmscope.models.messages import Prompt, schema_of
from swarmscope.plugins import blaming
from swarmscope.stats.arrays import Ints


class PlainWorld(TopologySettings):
    """Subclass this to write a world. Its annotated fields are the settings that a study can vary.

    Keep all that changes in the state that `start` returns, and draw only from `run.rng`.
    """

    version: ClassVar[int] = 1
    Action: ClassVar[type[BaseModel] | None] = None
    """What a model agent must reply. `apply` receives an instance of it."""

    rounds: int = Field(10, ge=1, le=1_000_000)

    def start(self, run: "Run") -> Any:
        """The state of a new run."""
        raise NotImplementedError("a world needs start(run)")

    def actors(self, state: Any, run: "Run") -> Iterable[int]:
        """Who acts in this round."""
        return range(run.agents)

    def view(self, state: Any, agent: int, run: "Run") -> Any:
        """What the agent sees. Every agent answers before any action is applied."""
        raise NotImplementedError("a world needs view(state, agent, run)")

    def apply(self, state: Any, agent: int, action: Any, run: "Run") -> None:
        """Change the state and `run.record` what happened, or first raise IllegalAction."""
        raise NotImplementedError("a world needs apply(state, agent, action, run)")

    def score(self, state: Any) -> Mapping[str, float | None]:
        """The run's metrics, by name."""
        return {}

    def scripted(self, view: Any, rng: random.Random) -> Any:
        """The agent that plays when the study names no other."""
        raise NotImplementedError("write scripted(view, rng), or name a policy in the population")

    def prompt(self, view: Any) -> str:
        """The view in words, for model agents."""
        raise NotImplementedError("model agents need prompt(view)")


class Run:
    """What a PlainWorld knows of the run in progress, and how it writes to the log."""

    def __init__(self, game: "_PlainGame", row: int, seed: int) -> None:
        self._game, self._row, self._number = game, row, int(game.batch.run[row])
        self.agents = game.topology.agents
        self.round = 0
        self.rng = random.Random(seed)

    def neighbours(self, agent: int) -> list[int]:
        """Those whom the agent may write to."""
        neighbours: list[int] = self._game.network.targets(self._row, agent).tolist()
        return neighbours

    def record(
        self,
        kind: str,
        agent: int,
        target: int | None = None,
        text: str | None = None,
        *,
        chosen: bool = True,
    ) -> None:
        """Log an event. Say `chosen=False` where the world picked the target and the agent did not.

        A message, delegation or handoff that does not follow an edge raises IllegalAction.
        """
        game = self._game
        if target is not None:
            if not isinstance(target, Integral) or not 0 <= target < self.agents:
                raise IllegalAction(f"there is no agent {target!r}")
            if kind in TRAFFIC and not self._may_write(agent, target):
                raise IllegalAction(f"agent {agent} has no edge to agent {target}")
            game.citations[self._row, target] += 1
        origin = Origin.AGENT if chosen else Origin.WORLD
        said = NOTHING if text is None else game.log.text(str(text))
        to = NOTHING if target is None else target
        game.events.append((self._number, self.round, agent, kind, to, origin, said))

    def _may_write(self, agent: int, target: int) -> bool:
        targets = self._game.network.targets(self._row, agent)
        return target in (targets.tolist() if len(targets) < 100 else targets)


class _PlainGame(Game[list[Any]]):
    def __init__(self, rules: PlainWorld, topology: Topology, batch: Batch, log: Recorder) -> None:
        super().__init__(batch, log)
        self.rules, self.topology, self.name = rules, topology, type(rules).__name__
        self.citations = np.zeros((len(batch), topology.agents))
        self.network = topology.draw(batch, log)
        self.events: list[tuple[Any, ...]] = []
        self.runs = [Run(self, row, int(seed)) for row, seed in enumerate(batch.keys("world"))]
        with blaming(self.name):
            self.states = [rules.start(run) for run in self.runs]
        self._flush()

    def names(self) -> list[str]:
        return self.topology.names * len(self.batch)

    def begin_round(self, round: int) -> tuple[Ints, Ints]:
        self.network = self.topology.redraw(
            self.network, self.batch, self.log, round, self.citations
        ).without(self.gone)
        pairs = []
        with blaming(self.name):
            for row, run in enumerate(self.runs):
                run.round = round
                actors = set(self.rules.actors(self.states[row], run))
                if not actors <= set(range(run.agents)):
                    raise ValueError(f"actors() must give numbers from 0 to {run.agents - 1}")
                pairs += [(row, agent) for agent in sorted(actors)]
        rows, agents = np.array(pairs, np.int64).reshape(-1, 2).T
        return rows, agents

    def show(self, turns: Turns) -> list[Any]:
        pairs = zip(turns.row.tolist(), turns.agent.tolist(), strict=True)
        with blaming(self.name):
            return [self.rules.view(self.states[r], agent, self.runs[r]) for r, agent in pairs]

    def idle(self, turns: Turns, views: Any) -> Actions:
        return {"action": np.full(len(turns), None, object)}

    def view(self, turns: Turns, views: list[Any], turn: int) -> Any:
        return views[turn]

    def encode(self, turns: Turns, views: Any, turn: int, action: Any, into: Actions) -> None:
        into["action"][turn] = action

    def apply(self, turns: Turns, views: list[Any], actions: Actions) -> None:
        taken = zip(turns.row.tolist(), turns.agent.tolist(), actions["action"], strict=True)
        with blaming(self.name):
            for row, agent, action in taken:
                try:
                    if action is not None:
                        self.rules.apply(self.states[row], agent, action, self.runs[row])
                except IllegalAction as violation:
                    self.runs[row].record("violation", agent, text=str(violation))
        self._flush()

    def finish(self) -> None:
        with blaming(self.name):
            for run, state in zip(self.batch.run, self.states, strict=True):
                scores = self.rules.score(state)
                values = [as_score(name, value) for name, value in scores.items()]
                self.log.add("scores", run=[run] * len(scores), metric=list(scores), value=values)

    def _flush(self) -> None:
        if self.events:
            names = ("run", "round", "agent", "kind", "target", "origin", "text")
            columns = map(list, zip(*self.events, strict=True))
            self.log.add("events", epoch=0, **dict(zip(names, columns, strict=True)))
            self.events = []


def as_score(name: str, value: object) -> float | None:
    """A user's metric as a finite number, or None where it has none."""
    if value is not None and not isinstance(value, Real | np.bool_):
        raise TypeError(f"the metric '{name}' must be a number or None, and is {value!r}")
    return float(value) if value is not None and math.isfinite(value) else None


def adapt(plain: type[PlainWorld]) -> type[World]:
    class Adapted(World):
        name, version, settings_type = plain.__name__, plain.version, plain
        metrics = (
            *("top_share", "top_share_excess", "gini", "modularity", "modularity_excess"),
            *("reply_rate", "hub_traffic_share", "hub_cut_share", "top10_share", "depth"),
            *("edge_utilization", "effective_density", "violations"),
        )
        keeps_scores = True
        changeable = tuple(plain.model_fields.keys() - PlainWorld.model_fields.keys())

        def __init__(self, settings: PlainWorld, inputs: Inputs) -> None:
            self.topology = Topology(settings, inputs)
            self.rules = settings.model_copy(update={"agents": self.topology.agents})
            self.agents, self.rounds = self.topology.agents, settings.rounds
            self.footprint = 100 * self.agents * self.rounds + self.topology.footprint(self.rounds)
            self.warnings = self.topology.warnings

        def start(self, batch: Batch, log: Recorder) -> Game[Any]:
            return _PlainGame(self.rules, self.topology, batch, log)

        def take_over(self, game: _PlainGame) -> None:
            game.rules = self.rules

        def scripted(self, weights: Any) -> Policy:
            return FunctionPolicy(f"{self.name}.scripted", self.rules.scripted)

        def prompt(self, view: Any) -> Prompt:
            if plain.Action is None:
                raise InputError(f"{self.name} needs an Action class before models can play it.")
            with blaming(self.name):
                words = self.rules.prompt(view)
            return Prompt("", words, schema_of(plain.Action), plain.Action.model_validate)

    return Adapted
