"""Where each convention keeps a span's text."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from swarmscope.importers.spans import state
from swarmscope.importers.spans.attributes import Fields, Names, names_of, nested, objects
from swarmscope.importers.spans.messages import (
    ToolRequest,
    Utterance,
    flattened_utterances,
    plain,
    result_of,
    spelled_out,
    utterances,
)
from swarmscope.importers.spans.shapes import RawSpan
from swarmscope.importers.transfers import instruction_in
from swarmscope.io.json import embedded, field, first_of

_INPUTS = ("input.value", "traceloop.entity.input", "vendor.input", "user_prompt")
_OUTPUTS = ("output.value", "traceloop.entity.output", "vendor.output", "gen_ai.output")
_PROMPTS = (
    *("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "ai.prompt.messages"),
    *("gcp.vertex.agent.llm_request", "llm.prompts"),
)
_REPLIES = (
    *("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion"),
    *("gcp.vertex.agent.llm_response", "ai.response.text", "ai.response.toolCalls"),
)
_TO_A_MODEL = (*_PROMPTS, "events.input", *_INPUTS)
_FROM_A_MODEL = (*_REPLIES, "events.output", *_OUTPUTS)
_WHOLE_CHATS = ("pydantic_ai.all_messages", "all_messages_events")
_OF_WORK = (*_TO_A_MODEL, *_FROM_A_MODEL, *_WHOLE_CHATS, "events", "final_result", "crew_tasks")
_ARGUMENTS = ["gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args"]
_ARGUMENTS += ["tool_arguments", "ai.toolCall.args", "gen_ai.tool.arguments", "gen_ai.tool.input"]
_RESULTS = ["gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response"]
_RESULTS += ["ai.toolCall.result", "gen_ai.tool.output"]
_SPEAKERS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_WITHHELD = {"__REDACTED__", "[redacted]", "[REDACTED]", "<REDACTED>", "<not specified>"}
_WITHHELD |= {"{}", "null", "None"}
_NO_VALUE: tuple[Any, ...] = (None, "", {}, [], *_WITHHELD)


class Words(NamedTuple):
    """A span's text.

    `seen` is each message of its input, and `asked` the instruction among them. `said` is what it
    added, and `answer` the part of its output that is meant for the caller.
    """

    seen: tuple[str, ...] = ()
    asked: str | None = None
    said: str | None = None
    answer: str | None = None
    requests: tuple[tuple[str, str], ...] = ()
    """Each tool that it called, with the arguments as text."""

    def filled(self, other: "Words") -> "Words":
        return Words._make(own or theirs for own, theirs in zip(self, other, strict=True))


NO_WORDS = Words()


def may_have_words(names: Names) -> bool:
    """Whether `of_work` could find any in a span without events."""
    return bool(names.holding(_OF_WORK))


def of_model(raw: RawSpan, names: Names) -> tuple[Words, list[ToolRequest]]:
    """A model call's words, and its requests with their arguments as they were logged."""
    given = _stated(raw)
    names = names if given is raw.attributes else names_of(given)
    prompt = _messages(given, names, _TO_A_MODEL, "")
    if "gen_ai.system_instructions" in given and not (prompt and prompt[0].role == "system"):
        prompt = utterances(given["gen_ai.system_instructions"], "system") + prompt
    texts, asked = [], None
    requests: list[ToolRequest] = []
    for one in prompt:
        asked = one.text if one.role == "user" else asked
    for one in _messages(given, names, _FROM_A_MODEL, "assistant"):
        if one.role != "tool":
            texts.append(one.text)
            requests += one.requests
    said = "\n".join(filter(None, texts)) or None
    spelled = tuple([(tool, spelled_out(how)) for tool, how in requests]) if requests else ()
    return Words(_texts(prompt), asked, said, said, spelled), requests


def of_tool(raw: RawSpan, tool: str) -> tuple[Words, Any]:
    """A tool call's words, and its arguments as they were logged."""
    given = _stated(raw)
    arguments = _value(given, *_ARGUMENTS, *_INPUTS)
    if arguments is None and (messages := _value(given, "events.input", _PROMPTS[0])):
        found = utterances(messages)
        calls = [request.arguments for one in found for request in one.requests]
        # Strands logs the arguments as a tool's message.
        arguments = (
            calls[0] if calls else next((one.get("content") for one in objects(messages)), None)
        )
    result = _value(given, *_RESULTS, *_OUTPUTS)
    if result is None:
        logged = _messages(given, names_of(given), ("events.output", _REPLIES[0]), "tool")
        result = "\n".join(one.text for one in logged)
    requests = () if arguments is None else ((tool, spelled_out(arguments)),)
    return Words(
        (), instruction_in(arguments), result_of(result) or None, None, requests
    ), arguments


def of_work(raw: RawSpan, is_a_node: bool) -> Words:
    """The words of an agent's turn, a graph's node or a whole workflow."""
    given = _stated(raw)
    before = _value(given, _PROMPTS[0], *_INPUTS) or _first(given, "events.input", *_PROMPTS)
    after = _value(given, "final_result", _REPLIES[0], *_OUTPUTS)
    after = after or _first(given, "events.output", *_REPLIES)
    if before is None and isinstance(tasks := embedded(given.get("crew_tasks")), list):
        before = [field(task, "description") for task in tasks]
    seen, returned = state.pieces(before, is_a_node), state.pieces(after, is_a_node)
    if not seen:
        seen = utterances(_value(given, *_WHOLE_CHATS))
        seen = seen[: max((at + 1 for at, one in enumerate(seen) if one.role == "user"), default=0)]
    asked, said = state.instruction(before, seen), state.added(seen, returned)
    return Words(_texts(seen), asked, said, state.answer(after, returned))


def of_delivery(raw: RawSpan) -> tuple[Words, str | None]:
    """AutoGen's agent spans have no text, but its runtime logs each message, with its author."""
    if isinstance(first := field(raw.attributes, "message", "messages"), list):
        return Words(asked=plain([field(one, "content") for one in first]) or None), None
    message = field(raw.attributes, "message", "message")
    is_text = field(message, "type") == "TextMessage" and field(message, "source") != "user"
    return Words(said=plain(field(message, "content")) if is_text else None), field(
        message, "source"
    )


def _texts(messages: Iterable[Utterance]) -> tuple[str, ...]:
    texts = []
    for message in messages:
        if message.text:
            texts.append(message.text)
        for request in message.requests:
            texts.append(spelled_out(request.arguments))
    return tuple(texts)


def _value(given: Fields, *keys: str) -> Any:
    for key in keys:
        if key in given and given[key] not in _NO_VALUE:
            return given[key]
    return None


def _first(given: Fields, *keys: str) -> Any:
    return next(filter(None, (nested(given, key) for key in names_of(given).holding(keys))), None)


def _messages(given: Fields, names: Names, keys: tuple[str, ...], role: str) -> list[Utterance]:
    """The messages under the first of these keys that has any."""
    for key in names.holding(keys):
        value = given.get(key)
        if names.starting(f"{key}."):
            found = flattened_utterances(given, names, key, role)
            value = found or nested(given, key, names)
        else:
            found = []
        if not found and value and value not in _NO_VALUE:
            found = utterances(value, role)
            if not found and role and key == "vendor.output" and _is_structured(value):
                found = [Utterance(role, plain(value))]
        if found := [one for one in found if one.text not in _WITHHELD or one.requests]:
            return found
    return []


def _is_structured(output: Any) -> bool:
    """Whether it is an answer in fields of the user's own, and not a response without text."""
    marks = ("generations", "choices", "candidates", "content", "role", "usage", "output")
    return isinstance(output, dict) and output.keys().isdisjoint(marks)


def _stated(raw: RawSpan) -> Fields:
    """The attributes, with those of the events. Older conventions have an event for a message."""
    given, inputs, outputs = raw.attributes, [], []
    if not raw.events and "events" not in given:
        return given
    events = list(raw.events)
    events += [(str(one.get("event.name")), one) for one in objects(given.get("events"))]
    for name, stated in events:
        body = embedded(stated.get("gen_ai.event.content"))
        body = body if isinstance(body, dict) else stated
        if name in _SPEAKERS:
            inputs.append({"role": _SPEAKERS[name]} | body)
        elif name == "gen_ai.choice":
            message = body.get("message", body)
            is_whole = isinstance(message, dict)
            outputs.append({"role": "assistant"} | (message if is_whole else {"content": message}))
        elif name.startswith(("gen_ai.client.inference", "gen_ai.content.")):
            given = stated | given
        else:
            # AWS moves a span's messages into the body of a log record.
            inputs += map(_moved, objects(field(body, "input", "messages")))
            outputs += map(_moved, objects(field(body, "output", "messages")))
    return given | {"events.input": inputs, "events.output": outputs} if events else given


def _moved(message: Any) -> Any:
    inner = first_of(first_of(message, "content"), "content", "message")
    return message if inner is None else message | {"content": inner}
