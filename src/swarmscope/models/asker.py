"""From a turn's prompt to its action, wherever the replies come from."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any, NamedTuple

from swarmscope.models.endpoint import Endpoint
from swarmscope.models.health import Outcome, outcome_of
from swarmscope.models.messages import BLOCKED, TOO_LONG, CallKey, Prompt, Reply, read_reply

_REMINDER = "\n\nYour last reply could not be read. Reply with the JSON object and nothing else."


class Answer(NamedTuple):
    """The calls made for one turn, and the action. `fault` says why no action could be read."""

    calls: list[tuple[CallKey, Reply]]
    action: Any = None
    fault: str = ""


Awaited = Callable[[], list[Answer]]
"""Waits for some answers, and gives them in the order in which they were asked."""


class Asker(ABC):
    """Asks models for actions, on up to `concurrency` threads. Subclasses supply the replies."""

    def __init__(self, concurrency: int) -> None:
        self.counts = Counter(live=0, replayed=0, invalid=0)
        self.warnings: set[str] = set()
        self._concurrency = concurrency
        self._pool = ThreadPoolExecutor(concurrency, "swarmscope-call")
        self._unfinished: set[Future[Any]] = set()
        self._lock = threading.Lock()

    @property
    def busy(self) -> bool:
        return bool(self._unfinished)

    @abstractmethod
    def reply(self, key: CallKey, endpoint: Endpoint, request: bytes) -> Reply:
        """The reply to one request. Raises Paused if it cannot be had now."""

    @abstractmethod
    def recall(self, key: CallKey, request: bytes) -> str | None:
        """The journaled result of a tool call, or None if the tool has yet to run."""

    @abstractmethod
    def remember(self, key: CallKey, request: bytes, text: str) -> None: ...

    @abstractmethod
    def note(self, key: CallKey, endpoint: Endpoint, outcome: Outcome) -> None:
        """Say how a reply turned out, so that a study that gets no usable ones can pause."""

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        self._unfinished.add(future := self._pool.submit(work, *arguments))
        future.add_done_callback(self._unfinished.discard)
        return future

    def ask(self, key: CallKey, endpoint: Endpoint, prompt: Prompt) -> Future[Answer]:
        return self.submit(self._answer, key, endpoint, prompt)

    def ask_all(self, endpoint: Endpoint, prompts: Mapping[CallKey, Prompt]) -> Awaited:
        """Threads work through the prompts, which costs less than a future for each.
        Every prompt has its turn, so that a reply in the journal is served even after a pause."""
        waiting, answers = iter([*prompts.items()]), dict[CallKey, Answer]()
        errors: dict[CallKey, BaseException] = {}

        def work() -> None:
            for key, prompt in waiting:
                try:
                    answers[key] = self._answer(key, endpoint, prompt)
                except BaseException as error:
                    errors[key] = error

        def awaited() -> list[Answer]:
            wait(threads)
            if errors:
                raise next(errors[key] for key in prompts if key in errors)
            return [answers[key] for key in prompts]

        threads = [self.submit(work) for _ in range(min(len(prompts), self._concurrency))]
        return awaited

    def once(self, key: CallKey, request: bytes, work: Callable[[], str]) -> str:
        """Run a tool and journal its result like a reply, so that a resume does not rerun it."""
        if (text := self.recall(key, request)) is None:
            self.remember(key, request, text := work())
        return text

    def count(self, kind: str, times: int = 1) -> None:
        with self._lock:
            self.counts[kind] += times

    def close(self) -> None:
        # Calls are still in flight only if the user has chosen to abandon them.
        self._pool.shutdown(wait=False)

    def _answer(self, key: CallKey, endpoint: Endpoint, prompt: Prompt) -> Answer:
        calls, fault = [], ""
        for attempt in range(2):
            if attempt:
                key, prompt = key._replace(attempt=1), replace(prompt, user=prompt.user + _REMINDER)
            reply = self.reply(key, endpoint, endpoint.request(prompt))
            calls.append((key, reply))
            if warning := endpoint.warning(prompt, reply):
                self.warnings.add(warning)
            try:
                action, fault = read_reply(reply, prompt), ""
            except ValueError as error:
                action, fault = None, str(error) or "it is no valid action"
            self.note(key, endpoint, outcome_of(reply, readable=not fault))
            if not fault:
                return Answer(calls, action)
            if reply.finish in (BLOCKED, TOO_LONG):
                break
            if reply.finish == "length":
                self.warnings.add(f"Replies of {endpoint.model} were cut off. Raise max_tokens.")
        self.count("invalid")
        return Answer(calls, fault=fault)
