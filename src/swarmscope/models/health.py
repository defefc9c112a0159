"""Pausing a study whose model mostly gives no usable reply, before much is paid for that."""

import threading
from collections import Counter, defaultdict, deque
from typing import Any, Literal

from swarmscope.log.schema import REFUSALS
from swarmscope.models.endpoint import Endpoint
from swarmscope.models.failures import NeedsChange
from swarmscope.models.messages import TOO_LONG, Reply
from swarmscope.models.options import ModelOptions

Outcome = Literal["usable", "cut off", "refused", "refused as too long", "unreadable"]
FEWEST_CALLS, LATEST_CALLS = 40, 200
_ROOM_TO_THINK = 8192


def outcome_of(reply: Reply, readable: bool) -> Outcome:
    if readable:
        return "usable"
    if reply.finish in REFUSALS:
        return "refused as too long" if reply.finish == TOO_LONG else "refused"
    return "cut off" if reply.finish == "length" else "unreadable"


class Health:
    """How each model's latest calls turned out. Safe to share between threads."""

    def __init__(self) -> None:
        self._latest: dict[str, deque[Outcome]] = defaultdict(lambda: deque(maxlen=LATEST_CALLS))
        self._lock = threading.Lock()

    def note(self, endpoint: Endpoint, outcome: Outcome) -> None:
        if endpoint.options.on_unreadable == "pause":
            with self._lock:
                self._latest[endpoint.model].append(outcome)

    def check(self, endpoint: Endpoint) -> None:
        """Raise NeedsChange if more than half of the model's latest calls were of no use."""
        with self._lock:
            latest = list(self._latest[endpoint.model])
        if len(latest) < FEWEST_CALLS or 2 * latest.count("usable") >= len(latest):
            return
        failed = Counter(outcome for outcome in latest if outcome != "usable")
        causes = ", ".join(f"{calls} {outcome}" for outcome, calls in failed.most_common())
        advice, changes = _remedy(failed.most_common(1)[0][0], endpoint.options)
        raise NeedsChange(
            f"{failed.total()} of the last {len(latest)} calls to {endpoint.model} gave no usable "
            f"reply ({causes}). {advice} To go on here and log such turns as violations, add "
            "--set on_unreadable=continue.",
            changes,
        )


def _remedy(cause: Outcome, options: ModelOptions) -> tuple[str, dict[str, Any]]:
    if cause == "cut off":
        more = max(_ROOM_TO_THINK, 4 * options.max_tokens)
        return (
            f"The replies need more than {options.max_tokens:,} tokens, as when a model thinks "
            f"before it answers. Start again in a new folder with --set max_tokens={more}, or turn "
            "thinking off with --set reasoning_effort=none.",
            {"max_tokens": more},
        )
    if cause == "refused as too long":
        return "Give the server a larger context, and start again in a new folder.", {}
    if cause == "refused":
        return "Change the wording or the model, and start again in a new folder.", {}
    if options.response_format == "json_schema":
        return (
            "The server seems to ignore the JSON schema. Start again in a new folder with "
            "--set response_format=json_object, which puts the schema in the prompt.",
            {"response_format": "json_object"},
        )
    return "The model does not follow the schema. Try a stronger one in a new folder.", {}
