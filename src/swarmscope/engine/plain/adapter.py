"""Adapts a `PlainWorld` to the array contracts that the round loop uses."""

from typing import Any

import numpy as np

from swarmscope.engine.contracts import Actions, Batch, Game, Policy, Turns, World
from swarmscope.engine.inputs import Inputs
from swarmscope.engine.plain.hook import has_hook
from swarmscope.engine.plain.ledger import (
    BatchState,
    RunLedger,
    write_curves,
    write_events,
    write_shown,
)
from swarmscope.engine.plain.run import Run
from swarmscope.engine.plain.tasks import run_tasks
from swarmscope.engine.plain.world import JudgeModel, PlainWorld, TaskFile, setting_of_type
from swarmscope.engine.policies import FunctionPolicy
from swarmscope.engine.tasks.problem import Problem
from swarmscope.engine.topologies import Topology
from swarmscope.errors import IllegalAction, InputError
from swarmscope.log import Recorder
from swarmscope.log.outcomes import as_score
from swarmscope.models.messages import Prompt
from swarmscope.models.schemas import schema_of
from swarmscope.plugins import blaming
from swarmscope.stats.arrays import Ints


class _AdaptedWorld(World):
    rules: PlainWorld
    topology: Topology
    tasks: list[tuple[str, Problem]]
    ends_rounds: bool


class _PlainGame(Game[list[Any]]):
    def __init__(self, world: _AdaptedWorld, batch: Batch, log: Recorder) -> None:
        super().__init__(batch, log)
        self.rules, self.topology, self.name = world.rules, world.topology, world.name
        self.ends_rounds = world.ends_rounds
        self.citations = np.zeros((len(batch), world.agents))
        replicates, tasks = batch.replicate.tolist(), []
        if world.tasks:
            tasks = [world.tasks[replicate % len(world.tasks)] for replicate in replicates]
            self.attributes = {"task_id": [id for id, _ in tasks], "file_tasks": len(world.tasks)}
        self.network = self.topology.draw(batch, log)
        self.shared = BatchState(log, self.network, self.citations, tasks, world.wants_judge)
        self.ledgers = [RunLedger(row, number) for row, number in enumerate(batch.run.tolist())]
        runs = zip(self.ledgers, replicates, batch.keys("world").tolist(), strict=True)
        self.runs = [Run(self.shared, *own) for own in runs]

    def begin(self) -> None:
        self.shared.services = self.services
        with blaming(self.name):
            self.states = [self.rules.start(run) for run in self.runs]
        write_events(self.log, self.ledgers)

    def names(self) -> list[str]:
        return self.topology.names * len(self.batch)

    def begin_round(self, round: int) -> tuple[Ints, Ints]:
        network = self.topology.redraw(self.shared.network, self, round)
        self.shared.network = network.without(self.gone)
        self.shared.is_showing, pairs = True, []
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
        self.shared.is_showing = False
        with blaming(self.name):
            for row, agent, action in taken:
                try:
                    if action is not None:
                        self.rules.apply(self.states[row], agent, action, self.runs[row])
                except IllegalAction as violation:
                    self.runs[row].record("violation", agent, text=str(violation))
            for state, run in zip(self.states, self.runs, strict=True) if self.ends_rounds else ():
                self.rules.end_round(state, run)  # type: ignore[attr-defined]
        write_events(self.log, self.ledgers)
        write_shown(self.shared, self.ledgers, turns.round)

    def finish(self) -> None:
        with blaming(self.name):
            for ledger, state in zip(self.ledgers, self.states, strict=True):
                own = {name: as_score(name, x) for name, x in self.rules.score(state).items()}
                scores = ledger.last | own
                run = [ledger.run] * len(scores)
                self.log.add("scores", run=run, metric=[*scores], value=[*scores.values()])
        write_curves(self.log, self.ledgers)


def adapt(plain: type[PlainWorld]) -> type[World]:
    """Build the `World` class that plays a user's `PlainWorld`."""
    task_key, judge_key = (setting_of_type(plain, kind) for kind in (TaskFile, JudgeModel))
    is_hooked, cautions = has_hook(plain)
    if judge_key and plain.model_fields[judge_key].default is not None:
        # Or else a study of scripted agents, or a power analysis, would make paid calls.
        raise InputError(
            f"{plain.__name__}.{judge_key} needs the default None. Name the model in the study."
        )

    class Adapted(_AdaptedWorld):
        name, version, settings_type = plain.__name__, plain.version, plain
        metrics = (
            *("top_share", "top_share_excess", "gini", "modularity", "modularity_excess"),
            *("reply_rate", "hub_traffic_share", "hub_cut_share", "top10_share", "depth"),
            *("edge_utilization", "effective_density", "violations"),
        )
        keeps_scores = True
        changeable = tuple(
            plain.model_fields.keys() - {*PlainWorld.model_fields, task_key, judge_key}
        )
        ends_rounds, wants_judge = is_hooked, bool(judge_key)
        model_settings = (judge_key,) if judge_key else ()

        def __init__(self, settings: PlainWorld, inputs: Inputs) -> None:
            self.topology = Topology(settings, inputs)
            self.rules = settings.model_copy(update={"agents": self.topology.agents})
            self.agents, self.rounds = self.topology.agents, settings.rounds
            self.footprint = 100 * self.agents * self.rounds + self.topology.footprint(self.rounds)
            self.warnings = [*self.topology.warnings, *cautions]
            self.judge = getattr(settings, judge_key) if judge_key else None
            file = getattr(settings, task_key) if task_key else None
            self.tasks = [] if file is None else run_tasks(file, inputs, self.name)

        def start(self, batch: Batch, log: Recorder) -> Game[Any]:
            return _PlainGame(self, batch, log)

        def take_over(self, game: _PlainGame) -> None:
            game.rules = self.rules

        def scripted(self, weights: Any) -> Policy:
            return FunctionPolicy(f"{self.name}.scripted", self.rules.scripted)

        def prompt(self, view: Any) -> Prompt:
            if plain.Action is None:
                raise InputError(f"{self.name} needs an Action class before models can play it.")
            with blaming(self.name):
                words = self.rules.prompt(view)
            action = plain.Action
            return Prompt("", words, schema_of(action), action.model_validate, action_type=action)

    return Adapted
