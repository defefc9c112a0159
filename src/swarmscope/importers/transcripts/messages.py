"""Message lists: OpenAI's and LangChain's, AutoGen's and AG2's chats and team state, Who&When."""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from swarmscope.errors import InputError
from swarmscope.importers.asides import member
from swarmscope.importers.rows import Row, trimmed
from swarmscope.importers.transcripts.content import (
    RunNames,
    attributes,
    in_run,
    name_in,
    scores,
    text_of,
)
from swarmscope.importers.transcripts.speakers import addressed
from swarmscope.importers.transcripts.tools import ToolTraffic, calls_in, results_in
from swarmscope.importers.transcripts.usage import spent, tokens
from swarmscope.importers.transfers import (
    UNKNOWN_TARGET,
    UNREADABLE_TARGET,
    Resolver,
    takes_a_target,
    transfer,
)
from swarmscope.io.faults import Faults
from swarmscope.io.json import field, first_of

_LISTS = ("history", "messages", "chat_history", "conversation", "message_thread", "transcript")
_SENDERS = ("name", "source", "sender", "from", "author", "speaker", "agent")
_TEXTS = ("content", "text", "message", "parts")
_RUNS = ("run", "run_id", "session_id", "conversation_id", "thread_id")
_TASKS = ("instance_id", "question_ID", "sample_id", "task_id")
_TOKENS = re.compile(r"(?i)((input|output|prompt|completion|total)_?)?tokens?(_?(count|in|out))?")
_PLAIN = {"role", "content", "name"}
_CLASSES = {"human": "human", "ai": "ai", "HumanMessage": "human", "AIMessage": "ai"}
_ROLE = re.compile(r"(.*\S)\s+\((?:(?:->|→)\s*(.+)|[^()]*)\)", re.DOTALL)
_NO_AGENT = {
    *("system", "developer", "tool", "function", "StopMessage", "SystemMessage", "ToolMessage"),
    *("function_call_output", "reasoning"),
}


def is_a_chat(document: Any) -> bool:
    messages = _messages_in(document)
    first = _unwrapped(document if messages is None else next(iter(messages), None))
    worded = isinstance(first, dict) and first.keys() & {*_TEXTS, "tool_calls"}
    return bool(worded and first_of(first, *_SENDERS, "role", "type"))


def is_plain(message: Any) -> bool:
    """Whether it has a role, a text and perhaps a name, and so no tools or tokens to look for."""
    if not (isinstance(message, dict) and message.keys() <= _PLAIN):
        return False
    role, text, name = message.get("role"), message.get("content"), message.get("name", "")
    return role in ("user", "assistant") and isinstance(text, str) and isinstance(name, str)


def messages_of(documents: Iterable[Any]) -> Iterator[Any]:
    for document in documents:
        listed = _messages_in(document)
        yield from map(_unwrapped, [document] if listed is None else listed)


def is_attributed(message: Any) -> bool:
    """Whether a message says who wrote it, or that no agent did."""
    named = first_of(message, *_SENDERS, "role") is not None
    return named or str(first_of(message, "type")) in {*_CLASSES, *_NO_AGENT}


def read_chats(documents: Iterable[Any], path: Path, faults: Faults) -> Iterator[Row]:
    """Each list of messages is a run. Messages outside any list are grouped by their run id."""
    loose: dict[str | None, list[Any]] = {}
    names = RunNames()
    for number, document in enumerate(documents, 1):
        if (messages := _messages_in(document)) is None:
            loose.setdefault(name_in(document, *_RUNS), []).append(document)
        elif rows := _counted(_chat(messages, path, faults), document, path, faults):
            run = names(name_in(document, *_TASKS, *_RUNS, "id") or f"{path.name} #{number}")
            yield from in_run(run, [*rows, *_description(document)])
    for name, messages in loose.items():
        yield from in_run(name, _counted(_chat(messages, path, faults), messages, path, faults))


def is_team_state(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("agent_states"), dict)


def read_team_states(documents: Iterable[Any], path: Path, faults: Faults) -> Iterator[Row]:
    """Only the manager's thread counts. The agents' own lists are copies of it."""
    numbers = count(1)
    for document in documents:
        states = field(document, "agent_states") or {}
        # Older versions put the team's id after a slash. A team may also hold another team.
        members = [
            member(name.partition("/")[0])
            for name, state in states.items()
            if field(state, "type") == "ChatAgentContainerState"
            and not field(state, "agent_state", "agent_states")
        ]
        for thread in filter(None, (field(state, "message_thread") for state in states.values())):
            rows = [*_chat(thread, path, faults), *members]
            yield from in_run(f"{path.name} #{next(numbers)}", rows)


def _counted(chat: Iterable[Row], document: Any, path: Path, faults: Faults) -> list[Row]:
    """The chat's rows. Tokens that are logged only for the whole chat are no agent's."""
    rows = list(chat)
    if rows and not any(tokens(row) or row.missing for row in rows):
        if tokens(total := spent(first_of(document, "usage"), first_of(document, "model"))):
            rows.append(total)
        elif _has_token_counts(document):
            faults.add("Token counts in a form that is not known were left out", path)
    return rows


def _has_token_counts(value: Any, depth: int = 5) -> bool:
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, inner in items:
        if inner and not isinstance(inner, str):
            if isinstance(inner, int | dict) and _TOKENS.fullmatch(str(key)):
                return True
            if depth and isinstance(inner, dict | list) and _has_token_counts(inner, depth - 1):
                return True
    return False


def _description(document: Any) -> Iterator[Row]:
    metadata = first_of(document, "metadata", "meta", "info")
    yield from attributes(document, metadata)
    yield from scores(document, metadata)
    # Who&When lists a group's members by their system prompts.
    if isinstance(prompts := first_of(document, "system_prompt"), dict) and "history" in document:
        yield from map(member, prompts)


def _messages_in(document: Any) -> list[Any] | None:
    found = document if isinstance(document, list) else first_of(document, *_LISTS)
    return found if isinstance(found, list) else None


def _unwrapped(message: Any) -> Any:
    """LangChain saves a message's fields one level down, and its class in `id`. The Responses API
    makes a tool call an item of its own."""
    inner = first_of(message, "data", "kwargs")
    if isinstance(inner, dict) and "content" in inner:
        named = {"type": message["id"][-1]} if isinstance(message.get("id"), list) else {}
        return message | named | inner
    if field(message, "type") == "function_call":
        return {"role": "assistant", "tool_calls": [message]}
    return message


def _is_not_from_an_agent(message: dict[str, Any]) -> bool:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    results = {field(part, "type") == "tool_result" for part in parts} == {True}
    return results or bool({str(message.get("role")), str(message.get("type"))} & _NO_AGENT)


def _chat(messages: list[Any], path: Path, faults: Faults) -> Iterator[Row]:
    kept: list[tuple[Any, Any]] = []
    for number, message in enumerate(messages, 1):
        if not isinstance(message, dict):
            raise InputError(f"{path}: message {number} is not an object.")
        if is_plain(message):
            name = trimmed(message.get("name") or message["role"], faults)
            kept.append((Row(name, text=message["content"] or None), None))
        elif _is_not_from_an_agent(message := _unwrapped(message)):
            kept.append((None, message))
            if not results_in(message):
                faults.add("System prompts, reasoning and stop signals were left out", path)
        elif row := _row(message, faults):
            kept.append((row, message))
        else:
            faults.add("Messages that name no sender were dropped", path)
    resolve = Resolver(str(row.source) for row, _ in kept if row)
    chat, tools = list[Row](), ToolTraffic()
    for row, message in kept:
        if message is None:
            chat.append(row)
            continue
        if row:
            chat += _sent(row, message, resolve, path, faults)
        chat += tools.passages(row.source if row else None, message)
    return addressed(chat)


def _sent(row: Row, message: Any, resolve: Resolver, path: Path, faults: Faults) -> Iterator[Row]:
    """The message, and a handoff for each of its recipients after the first."""
    named = first_of(message, "recipient", "recipients", "target", "to", "receiver") or []
    listed = named if isinstance(named, list) else [named]
    targets = [one for one in listed if isinstance(one, str | int)]
    # AutoGen follows the event of a transfer's call with a message that states it.
    for call in calls_in(message) if row.kind != "note" or message.get("tool_calls") else ():
        if asked := transfer(call.tool, call.arguments):
            row.label = "transfer"
            if target := resolve(asked):
                targets.append(target)
            else:
                faults.add(UNKNOWN_TARGET, path)
        elif takes_a_target(call.tool):
            faults.add(UNREADABLE_TARGET, path)
    row.target = row.target or next(map(str, targets), None)
    yield row
    for other in targets[1:]:
        yield Row(row.source, str(other), row.text, "handoff", label=row.label)


def _row(message: dict[str, Any], faults: Faults) -> Row | None:
    sender = first_of(message, *_SENDERS)
    sender, kind = first_of(sender, "name", "role") or sender, str(message.get("type", ""))
    row = spent(
        first_of(message, "models_usage", "usage", "usage_metadata")
        or first_of(message.get("response_metadata"), "token_usage", "usage"),
        first_of(message, "model") or field(message, "response_metadata", "model_name"),
        first_of(message, "cost_usd", "cost"),
    )
    row.kind, row.text = "message", text_of(first_of(message, *_TEXTS))
    if not isinstance(sender, str | int):
        sender = message.get("role") or _CLASSES.get(kind)
        if not isinstance(sender, str):
            return None
        if len(sender) < 500 and (role := _ROLE.fullmatch(sender)):
            sender, row.target, row.kind = role[1], role[2], "message" if role[2] else "note"
    row.source = trimmed(str(sender), faults)
    if kind.endswith("Event"):
        row.kind = "note"
    row.label = "transfer" if kind == "HandoffMessage" else None
    return row
