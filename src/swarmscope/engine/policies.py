"""Policies that take one turn at a time: a user's function, and a language model."""

import random
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from swarmscope.engine.contracts import Game, IllegalAction, Turns, World
from swarmscope.log import NOTHING
from swarmscope.models.caller import Answer, Caller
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
    caller: Caller

    def act(self, game: Game[Any], turns: Turns, views: Any, own: Ints) -> Iterator[Any]:
        pending = []
        for turn in own.tolist():
            run, agent = int(game.batch.run[turns.row[turn]]), int(turns.agent[turn])
            prompt = self.world.prompt(game.view(turns, views, turn))
            key = CallKey(run, turns.round, turns.step, agent)
            pending.append(prompt and self.caller.ask(key, self.endpoint, prompt))
        return (future and self._action(game, future) for future in pending)

    def _action(self, game: Game[Any], future: Future[Answer]) -> Any:
        answer = future.result()
        keys, replies = zip(*answer.calls, strict=True)
        game.log.add(
            "calls",
            **{name: [getattr(key, name) for key in keys] for name in CallKey._fields},
            model=self.endpoint.model,
            served_by=[reply.served_by for reply in replies],
            input_tokens=[_count(reply.usage and reply.usage.input_tokens) for reply in replies],
            output_tokens=[_count(reply.usage and reply.usage.output_tokens) for reply in replies],
            cost_usd=[reply.cost_usd for reply in replies],
            readable=[False] * (len(replies) - 1) + [not answer.fault],
        )
        return IllegalAction(f"invalid reply: {answer.fault}") if answer.fault else answer.action


def _count(tokens: int | None) -> int:
    return NOTHING if tokens is None else tokens
