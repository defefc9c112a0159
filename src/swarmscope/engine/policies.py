"""Policies that take one turn at a time: a user's function, and a language model."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from swarmscope.engine.contracts import Game, Turns, World
from swarmscope.engine.services import collect
from swarmscope.models.asker import Asker
from swarmscope.models.endpoint import Endpoint
from swarmscope.models.messages import CallKey
from swarmscope.plugins import blaming
from swarmscope.stats.arrays import Ints


@dataclass(frozen=True)
class FunctionPolicy:
    """An agent written as `(view, rng) -> action`."""

    name: str
    function: Callable[[Any, random.Random], Any]

    def act(self, game: Game[Any], turns: Turns, views: Any, own: Ints) -> Iterator[Any]:
        seeds = game.batch.keys(f"agent {turns.step}", turns.round, turns.agent, turns.row)
        with blaming(self.name):
            actions = [
                self.function(game.view(turns, views, turn), random.Random(int(seeds[turn])))
                for turn in own.tolist()
            ]
        return iter(actions)


@dataclass(frozen=True)
class ModelPolicy:
    """Renders each view as a prompt, and reads the reply as an action."""

    world: World
    endpoint: Endpoint
    asker: Asker

    def act(self, game: Game[Any], turns: Turns, views: Any, own: Ints) -> Iterator[Any]:
        prompts = {}
        for turn in own.tolist():
            run, agent = int(game.batch.run[turns.row[turn]]), int(turns.agent[turn])
            key = CallKey(run, turns.round, turns.step, agent)
            prompts[key] = self.world.prompt(game.view(turns, views, turn))
        pending = self.asker.ask(self.endpoint, {key: one for key, one in prompts.items() if one})

        def actions() -> Iterator[Any]:
            # A generator waits only when it is read, so all models are asked before any wait.
            answered = iter(collect(game.log, self.endpoint, pending))
            yield from (prompt and next(answered) for prompt in prompts.values())

        return actions()
