"""Messages in the shapes of OpenAI, Anthropic, Gemini, Bedrock, LangChain and OpenTelemetry.

One message must give the same text in every shape, so that a prompt's copy equals the reply.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import msgspec

from swarmscope.importers.spans.attributes import Fields, Names, nested
from swarmscope.io.json import embedded, field, first_of

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system"}
_ROLES |= {"function": "tool"} | {role: role for role in ("user", "assistant", "system", "tool")}
_SYSTEM = ("system", "system_instruction", "systemInstruction", "instructions")
_HOLDERS = ("messages", "generations", "choices", "candidates", "message", "new_message")
_BODIES = ("content", "contents", "parts")
_CALLS = ("tool_call", "tool_use", "function_call", "tool-call", "server_tool_use")
_CALL_KEYS = ("tool_call", "function", "function_call", "functionCall", "toolUse")
_ARGUMENTS = ("arguments", "args", "input", "tool.args")
_RESULTS = ("tool_call_response", "tool_result", "function_call_output", "tool-result")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")
_TEXTS = (None, "text", "input_text", "output_text")
_ENVELOPED = ("inputs", "outputs", "output", "input_str")
_SPEAKING = {role: role for role in ("user", "assistant", "system")}
_OF_A_TEXT = {"role", "name", "content", "parts", "finish_reason"}
_UNPARSED_ITEMS, _LONGEST_REMEMBERED = msgspec.json.Decoder(list[msgspec.Raw]), 50_000
_HIDDEN = ("reasoning", "thinking", "redacted_thinking")


class ToolRequest(NamedTuple):
    tool: str
    arguments: Any


class Utterance(msgspec.Struct, gc=False):
    """`role` is "system", "user", "assistant", "tool", or "" where the log does not say."""

    role: str
    text: str
    requests: tuple[ToolRequest, ...] = ()


class _TextPart(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    type: Literal["text"]
    content: str


class _TextMessage(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """OpenTelemetry's usual message."""

    role: Literal["system", "user", "assistant"]
    parts: tuple[_TextPart]
    name: str | None = None
    finish_reason: str | None = None


_TEXT_MESSAGES = msgspec.json.Decoder(list[_TextMessage])


def utterances(value: Any, role: str = "") -> list[Utterance]:
    """The messages in a request, a response or a list. Empty if it holds none of a known shape."""
    if isinstance(value, str) and value.startswith("[{") and (found := _of_history(value, role)):
        return found
    parsed = embedded(value)
    if isinstance(parsed, (list, tuple)):
        if len(parsed) == 2 and isinstance(parsed[0], str) and parsed[0] in _ROLES:
            return list(_split(_ROLES[parsed[0]], parsed[1]))
        found = []
        for item in parsed:
            if simple := _of_one_text(item):
                found.append(simple)
            else:
                found += utterances(item, role)
    else:
        found = list(_of_object(parsed, role)) if isinstance(parsed, dict) else []
    if not found and isinstance(value, str) and value.strip() and not _is_blank(parsed):
        return [Utterance(role, sys.intern(parsed if isinstance(parsed, str) else value))]
    return found


def flattened_utterances(given: Fields, names: Names, name: str, role: str) -> list[Utterance]:
    """The messages of a list that was flattened, as OpenInference does. Empty for anything else."""
    found = []
    try:
        for own, keys in names.items(name):
            found += _of_flattened(own, role, *map(given.get, keys))
    except TypeError:  # A value is a list or an object, and so no key to a cache.
        return []
    return found


@lru_cache(maxsize=256, typed=True)
def _of_flattened(names: tuple[str, ...], role: str, *values: Any) -> list[Utterance]:
    return utterances([nested(dict(zip(names, values, strict=True)), "item")], role)


def plain(value: Any) -> str:
    """Any value as text without JSON's escapes. An object has a line for each of its fields."""
    if isinstance(value, dict):
        lines = ((key, plain(inner)) for key, inner in value.items())
        return "\n".join(f"{key}: {text}" for key, text in lines if text)
    if isinstance(value, list | tuple):
        return "\n".join(filter(None, map(plain, value)))
    return "" if value is None else str(value)


def spelled_out(arguments: Any) -> str:
    return sys.intern(plain(unwrapped(arguments)) or "{}")


def unwrapped(value: Any) -> Any:
    """Without the envelope that OpenLLMetry puts around a value, or LangGraph around an update."""
    while isinstance(parsed := embedded(value), dict):
        if "kwargs" in parsed and parsed.keys() <= {*_ENVELOPED, "kwargs", "tags", "metadata"}:
            value = first_of(parsed, *_ENVELOPED)
        else:
            value = parsed.get("update") if "goto" in parsed else None
        if value is None:
            break
    return parsed


def result_of(value: Any) -> str:
    """A tool's result, without the message or the content blocks that it was put in."""
    if (inner := unwrapped(parsed := embedded(value))) is not parsed:
        return result_of(inner)
    if isinstance(parsed, dict) and parsed.keys() in ({"output"}, {"result"}, {"json"}):
        return result_of(*parsed.values())
    if _is_packaged(parsed) and (found := utterances(parsed, "tool")):
        return sys.intern("\n".join(one.text for one in found))
    if isinstance(value, str) and parsed is not value:
        # An amount such as 40.50 must stay as it was written.
        with suppress(ValueError):
            parsed = embedded(json.loads(value, parse_float=str))
    return sys.intern(plain(parsed))


def role_of(message: Fields) -> str:
    """Empty if the object is no message."""
    stated = first_of(message, "role", "message.role", "type")
    if "lc" in message and isinstance(path := message.get("id"), list) and path:
        stated = str(path[-1]).partition("Message")[0]
    return _ROLES.get(str(stated).lower().rpartition(".")[2].removesuffix("messagechunk"), "")


def _is_blank(value: Any) -> bool:
    """Whether a value that gave no text is a message all the same, and so no text in itself."""
    if isinstance(value, list):
        return all(map(_is_blank, value))
    marks = {*_ROLES, *_HOLDERS, *_BODIES, "role", "lc"}
    return isinstance(value, dict) and not marks.isdisjoint(value)


def _is_packaged(value: Any) -> bool:
    """A result's own fields may be called `content` or `text` too."""
    if isinstance(value, list):
        return bool(value) and all(map(_is_packaged, value))
    if not isinstance(value, dict):
        return False
    is_block = "text" in value and value.keys() <= {"type", "text", "annotations", "id"}
    blocks = isinstance(value.get("content"), list) and _is_packaged(value["content"])
    return is_block or blocks or role_of(value) == "tool" or _is_a_result(value)


def _is_a_result(part: Fields) -> bool:
    return part.get("type") in _RESULTS or bool(first_of(part, *_RESULT_KEYS))


def _of_history(text: str, role: str) -> list[Utterance]:
    """The messages of a JSON list, which are most of a large log. Empty if it is not valid JSON."""
    try:
        return _of_texts(text) or _of_items(text, role)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return []


def _of_texts(text: str) -> list[Utterance]:
    """Empty unless every message is a plain text."""
    try:
        messages = _TEXT_MESSAGES.decode(text)
    except msgspec.ValidationError:
        return []
    found = []
    for message in messages:
        if (said := message.parts[0].content)[:2] in ("", "[{"):
            return []
        found.append(Utterance(message.role, sys.intern(said)))
    return found


def _of_items(text: str, role: str) -> list[Utterance]:
    """Each call repeats the messages before it, so a message is read once and then remembered."""
    found = []
    for item in _UNPARSED_ITEMS.decode(text):
        read = _remembered if len(item) <= _LONGEST_REMEMBERED else _remembered.__wrapped__
        found += read(bytes(item), role)
    return found


@lru_cache(maxsize=2048)
def _remembered(item: bytes, role: str) -> list[Utterance]:
    return utterances([msgspec.json.decode(item)], role)


def _of_one_text(message: Any) -> Utterance | None:
    """What `_of_object` gives for the usual message, which is a role and a text and no more."""
    try:
        message = message["message"] if len(message) == 1 else message
        if (text := message.get("content")) is None:
            (part,) = message["parts"]
            text = len(part) == 2 and part["type"] == "text" and part.get("content")
        if message.keys() <= _OF_A_TEXT and text and not text.startswith("[{"):
            return Utterance(_SPEAKING[message["role"]], sys.intern(text))
    except (AttributeError, LookupError, TypeError, ValueError):
        pass
    return None


def _of_object(value: Fields, role: str) -> Iterator[Utterance]:
    if any(key.startswith("message.") for key in value):
        value = {key.removeprefix("message."): inner for key, inner in value.items()}
    own = role_of(value)
    if isinstance(inner := value.get("kwargs" if "lc" in value else own and "data"), dict):
        yield from _of_object(inner, own or role)
    elif len(value) == 1 and (key := next(iter(value))) in _ROLES:
        yield from _split(_ROLES[key], value[key])
    elif value.get("type") in _HIDDEN:
        return
    elif not own and (held := _held(value)):
        for system in (first_of(value, *_SYSTEM), first_of(value.get("config"), *_SYSTEM)):
            # A response repeats the instructions of its request.
            yield from utterances(system, "system") if role != "assistant" else ()
        yield from utterances(held, role)
    elif not own and (_request(value) or _is_a_result(value)):
        yield from _split(role, [value])
    elif isinstance(body := first_of(value, *_BODIES), dict) and first_of(body, *_BODIES):
        yield from _of_object(body, own or role)
    elif own or body or "tool_calls" in value:
        calls = embedded(first_of(value, "tool_calls", "toolCalls", "function_call"))
        calls = calls or field(value, "additional_kwargs", "tool_calls")
        yield from _split(own or role, first_of(value, *_BODIES, "message"), calls)
    elif isinstance(value.get("text"), str):
        yield from _split(role, [value])


def _held(value: Fields) -> Any:
    """The messages inside a request or a response."""
    if first_of(value, "content", "parts"):
        return None
    listed = (value.get(key) for key in ("contents", "input", "output", "prompts"))
    return first_of(value, *_HOLDERS) or next((x for x in listed if isinstance(x, list)), None)


def _split(role: str, content: Any, calls: Any = None) -> Iterator[Utterance]:
    """A message, after a message of its own for each tool's result that it carries."""
    texts, requests = [], []
    for part in _parts(content):
        if not isinstance(part, dict):
            texts.append(plain(part))
        elif request := _request(part):
            requests.append(request)
        elif _is_a_result(part):
            result = first_of(part, *_RESULT_KEYS) or part
            given = first_of(result, "response", "result", "content", "output")
            yield Utterance("tool", result_of(given))
        elif part.get("type") in _TEXTS and not part.get("thought"):
            text = first_of(part, "text", "content")
            texts.append(plain(part if text is None and role == "tool" else text))
    # LangChain lists a call among the content and again beside it.
    listed = calls if isinstance(calls, list) else [calls]
    beside = [_request({"type": "tool_call", "call": one}) for one in listed if one]
    requests = [one for one in beside if one] or requests
    text = "\n".join(filter(None, texts))
    if text or requests:
        text = result_of(text) if role == "tool" else text
        yield Utterance(role, sys.intern(text), tuple(requests))


def _parts(content: Any) -> list[Any]:
    if isinstance(content, str) and content.startswith("[{"):
        # Blocks that were logged as JSON text, unless it is an answer in JSON.
        blocks = embedded(content)
        known = {"text", "function", "thinking", "reasoning", *_CALLS, *_RESULTS}
        keys = {"text", "reasoningContent", *_CALL_KEYS, *_RESULT_KEYS}
        if isinstance(blocks, list) and all(
            isinstance(one, dict) and (str(one.get("type")) in known or one.keys() <= keys)
            for one in blocks
        ):
            content = blocks
    parts = content if isinstance(content, list) else [content]
    return [first_of(part, "message_content") or part for part in parts]


def _request(part: Fields) -> ToolRequest | None:
    call, marked = part.get("call", part), part.get("type") in _CALLS
    while isinstance(inner := first_of(call, *_CALL_KEYS), dict):
        call, marked = inner, True
    name = first_of(call, "name", "toolName", "tool.name", "tool_call.function.name")
    if name and (marked or "args" in call or "arguments" in call or "tool.args" in call):
        return ToolRequest(str(name), first_of(call, *_ARGUMENTS, "tool_call.function.arguments"))
    return None
