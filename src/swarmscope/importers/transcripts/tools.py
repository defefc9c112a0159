"""Tool calls and their results in a chat's messages, in each provider's form."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from swarmscope.importers.asides import passage
from swarmscope.importers.rows import Name, Row
from swarmscope.importers.transcripts.content import as_text, name_in
from swarmscope.importers.transfers import transfer
from swarmscope.io.json import embedded, first_of

_CALLING = ("tool_calls", "function_call", "parts")
_RESULTS = {"tool", "function", "ToolMessage", "function_call_output"}


class ChatCall(NamedTuple):
    id: str | None
    tool: str
    arguments: Any


def calls_in(message: dict[str, Any]) -> Iterator[ChatCall]:
    if isinstance(message.get("content"), str) and message.keys().isdisjoint(_CALLING):
        return
    is_a_request = message.get("type") == "ToolCallRequestEvent"
    listed = [*(embedded(message.get("tool_calls")) or []), message.get("function_call")]
    calls: list[Any] = [call for call in listed if isinstance(call, dict)]
    for part in _parts(message):
        is_a_call = is_a_request or part.get("type") == "tool_use"
        calls.append(part if is_a_call else first_of(part, "function_call", "functionCall"))
    for call in filter(None, calls):
        inner = call.get("function") or call
        named = inner if isinstance(inner, dict) else call | {"name": inner}
        arguments = first_of(named, "arguments", "args", "input")
        yield ChatCall(name_in(call, "call_id", "id"), str(named.get("name")), arguments)


def results_in(message: dict[str, Any]) -> list[Any]:
    if {str(message.get("role")), str(message.get("type"))} & _RESULTS:
        return message.get("tool_responses") or [message]
    if message.get("type") == "ToolCallExecutionEvent":
        return _parts(message)
    results = (
        part
        if part.get("type") == "tool_result"
        else first_of(part, "function_response", "functionResponse")
        for part in _parts(message)
    )
    return list(filter(None, results))


class ToolTraffic:
    """Gives each result to the agent that made its call, or else that made the last call."""

    def __init__(self) -> None:
        self._calls: dict[str | None, tuple[Name, ChatCall]] = {}

    def passages(self, agent: Name, message: dict[str, Any]) -> Iterator[Row]:
        for call in calls_in(message) if agent is not None else ():
            self._calls[call.id] = self._calls[None] = agent, call
            yield from passage("request", agent, as_text(call.arguments), tool=call.tool)
        for result in results_in(message):
            id = name_in(result, "tool_call_id", "tool_use_id", "call_id", "id")
            caller, asked = self._calls.get(id) or self._calls.get(None) or (agent, None)
            # What answers a transfer is the framework's receipt, or another agent's work.
            if not (asked and (one := transfer(asked.tool, asked.arguments)) and one.certain):
                text = as_text(first_of(result, "content", "output", "response"))
                tool = asked.tool if asked and asked.id == id else name_in(result, "name")
                yield from passage("result", caller, text, tool=tool)


def _parts(message: dict[str, Any]) -> list[Any]:
    parts = first_of(message, "content", "parts")
    return [part for part in parts if isinstance(part, dict)] if isinstance(parts, list) else []
