"""Journaled work that a game asks for: a judge's labels, and tools' results."""

import asyncio
import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmscope.errors import IllegalAction
from swarmscope.log import NOTHING, Recorder
from swarmscope.models.asker import Asker, Awaited
from swarmscope.models.endpoint import Endpoint
from swarmscope.models.messages import CallKey, Prompt, Reply

MAX_RESULT_CHARACTERS = 8_000


@dataclass
class Services:
    asker: Asker | None = None
    endpoint: Endpoint | None = None

    @property
    def has_judge(self) -> bool:
        return self.endpoint is not None

    def judge(self, log: Recorder, questions: Mapping[CallKey, Prompt]) -> list[Any]:
        """The judge model's answer to each question, or an IllegalAction if it is unreadable."""
        if not questions:
            return []
        assert self.asker and self.endpoint
        return collect(log, self.endpoint, self.asker.ask_all(self.endpoint, questions))

    def tool(self, key: CallKey, name: str, function: Callable[[str], object], text: str) -> str:
        """Run a tool. An exception is shown to the agent, whose input may have caused it."""

        def work() -> str:
            try:
                given = function(text)
                result = str(asyncio.run(given) if inspect.iscoroutine(given) else given)
            except (Exception, SystemExit) as error:
                result = f"{type(error).__name__}: {error}"
            if len(result) > MAX_RESULT_CHARACTERS:
                result = f"{result[:MAX_RESULT_CHARACTERS]} (cut here)"
            return result.encode(errors="replace").decode()

        request = json.dumps({"tool": name, "input": text}).encode()
        return self.asker.once(key, request, work) if self.asker else work()


def collect(log: Recorder, endpoint: Endpoint, pending: Awaited) -> list[Any]:
    """Wait for the answers, and log their calls. Gives actions, or IllegalActions."""
    if not (answers := pending()):
        return []
    keys, replies = zip(*(call for answer in answers for call in answer.calls), strict=True)
    log.add(
        "calls",
        **dict(zip(CallKey._fields, np.array(keys).T, strict=True)),
        model=endpoint.model,
        served_by=[reply.served_by for reply in replies],
        input_tokens=_tokens(replies, "input_tokens"),
        output_tokens=_tokens(replies, "output_tokens"),
        cached_tokens=_tokens(replies, "cache_read_tokens"),
        reasoning_tokens=_tokens(replies, "reasoning_tokens"),
        finish=[reply.finish for reply in replies],
        text=[log.text(reply.reasoning) if reply.reasoning else NOTHING for reply in replies],
        cost_usd=[reply.cost_usd for reply in replies],
        readable=[call is one.calls[-1] and not one.fault for one in answers for call in one.calls],
    )
    return [IllegalAction(f"invalid reply: {a.fault}") if a.fault else a.action for a in answers]


def _tokens(replies: Iterable[Reply], kind: str) -> list[int]:
    return [getattr(reply.usage, kind) if reply.usage else NOTHING for reply in replies]
