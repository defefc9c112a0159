"""Policies that take one turn at a time: a user's function, and a language model."""

import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmscope.engine.contracts import Game, Turns, World
from swarmscope.engine.services import collect
from swarmscope.log import NOTHING
from swarmscope.log.pieces import pieces_of
from swarmscope.models.asker import Asker
from swarmscope.models.endpoint import Endpoint
from swarmscope.models.messages import CallKey, Prompt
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
    persona: str = ""

    def act(self, game: Game[Any], turns: Turns, views: Any, own: Ints) -> Iterator[Any]:
        prompts = {}
        for turn in own.tolist():
            run, agent = int(game.batch.run[turns.row[turn]]), int(turns.agent[turn])
            key = CallKey(run, turns.round, turns.step, agent)
            prompt = self.world.prompt(game.view(turns, views, turn))
            prompts[key] = prompt and prompt.after(self.persona)
        asked = {key: one for key, one in prompts.items() if one}
        _record(game, asked)
        pending = self.asker.ask_all(self.endpoint, asked)

        def actions() -> Iterator[Any]:
            # A generator waits only when it is read, so all models are asked before any wait.
            answered = iter(collect(game.log, self.endpoint, pending))
            yield from (prompt and next(answered) for prompt in prompts.values())

        return actions()


def _record(game: Game[Any], prompts: Mapping[CallKey, Prompt]) -> None:
    """Log what each agent was shown, from which the analysis works out who read whom."""
    if not prompts:
        return
    last = dict(zip(game.batch.run, game.log.next_events(game.batch.run) - 1, strict=True))
    lines = [pieces_of([prompt.system, prompt.user]) for prompt in prompts.values()]
    pieces = np.full((len(lines), max(map(len, lines))), NOTHING)
    for row, own in zip(pieces, lines, strict=True):
        row[: len(own)] = [*map(game.log.text, own)]
    run, agent, event = np.array([(key.run, key.agent, last[key.run]) for key in prompts]).T
    game.log.add("passages", run, event=event, agent=agent, role="prompt", pieces=pieces)
