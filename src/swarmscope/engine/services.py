"""Journaled work that a game asks for: a judge's labels, and tools' results."""

import asyncio
import inspect
import json
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from swarmscope.errors import IllegalAction
from swarmscope.log import NOTHING, Recorder
from swarmscope.models.asker import Answer, Asker
from swarmscope.models.endpoint import Endpoint
from swarmscope.models.messages import CallKey, Prompt

MAX_RESULT_CHARACTERS = 8_000


@dataclass
class Services:
    asker: Asker | None = None
    endpoint: Endpoint | None = None

    @property
    def has_judge(self) -> bool:
        return self.endpoint is not None

    def judge(self, log: Recorder, questions: Mapping[CallKey, Prompt]) -> list[Any]:
        """An answer to each, or an IllegalAction where none could be read."""
        if not questions:
            return []
        assert self.asker and self.endpoint
        pending = [self.asker.ask(key, self.endpoint, prompt) for key, prompt in questions.items()]
        return [collect(log, self.endpoint, future) for future in pending]

    def tool(self, key: CallKey, name: str, function: Callable[[str], object], text: str) -> str:
        """An exception is the agent's to read, since its own input may have caused it."""

        def work() -> str:
            try:
                given = function(text)
                result = str(asyncio.run(given) if inspect.iscoroutine(given) else given)
            except (Exception, SystemExit) as error:
                result = f"{type(error).__name__}: {error}"
            cut = " (cut here)" * (len(result) > MAX_RESULT_CHARACTERS)
            return (result[:MAX_RESULT_CHARACTERS] + cut).encode(errors="replace").decode()

        request = json.dumps({"tool": name, "input": text}).encode()
        return self.asker.once(key, request, work) if self.asker else work()


def collect(log: Recorder, endpoint: Endpoint, future: Future[Answer]) -> Any:
    """Wait for an answer, and log its calls."""
    answer = future.result()
    keys, replies = zip(*answer.calls, strict=True)
    log.add(
        "calls",
        **{name: [getattr(key, name) for key in keys] for name in CallKey._fields},
        model=endpoint.model,
        served_by=[reply.served_by for reply in replies],
        input_tokens=[_count(reply.usage and reply.usage.input_tokens) for reply in replies],
        output_tokens=[_count(reply.usage and reply.usage.output_tokens) for reply in replies],
        cost_usd=[reply.cost_usd for reply in replies],
        readable=[False] * (len(replies) - 1) + [not answer.fault],
    )
    return IllegalAction(f"invalid reply: {answer.fault}") if answer.fault else answer.action


def _count(tokens: int | None) -> int:
    return NOTHING if tokens is None else tokens
