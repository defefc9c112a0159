"""What is asked of a model and what comes back, in no provider's terms."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import msgspec
from pydantic import BaseModel, ValidationError

Schema = dict[str, Any]
CHARACTERS_A_TOKEN = 3.5
TOOL_STEP, JUDGE_STEP = 100, 101
"""The steps under which a turn's tool call and its label are journaled."""
_MAX_OBJECTS_TRIED = 200
_COMPACT = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))
_LENIENT, _OPENING = json.JSONDecoder(strict=False), re.compile(r'\{\s*["}]')


class CallKey(NamedTuple):
    """A call's place in a study. Never the prompt: equal prompts must each get their own sample."""

    run: int
    round: int
    step: int
    agent: int
    attempt: int = 0

    def __str__(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self._asdict().items())


@dataclass(frozen=True)
class Prompt:
    """`read` turns the reply's JSON object into an action, or raises ValueError.

    `stable_schema` is a looser one that holds for a whole run, for providers that compile each new
    schema. `reply_tokens` is a guess at a reply's length, for estimates.
    """

    system: str
    user: str
    schema: Schema
    read: Callable[[dict[str, Any]], Any]
    stable_schema: Schema | None = None
    reply_tokens: int = 50


class Usage(msgspec.Struct, frozen=True, omit_defaults=True):
    """`input_tokens` counts the whole prompt, cached or not."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class Reply(msgspec.Struct, frozen=True):
    text: str
    finish: str = "stop"
    usage: Usage | None = None
    served_by: str | None = None
    cost_usd: float | None = None
    billed: bool = False
    """Whether the provider stated the cost, which is otherwise worked out from the usage."""


def request_bytes(body: Any) -> bytes:
    """Journals are checked byte for byte, so this is left to the standard library."""
    return _COMPACT.encode(body).encode(errors="replace")


def read_reply(reply: Reply, prompt: Prompt) -> Any:
    """The action in a reply. Of several JSON objects amid prose or fences, the last that reads."""
    if reply.finish == "refusal":
        raise ValueError("the model refused")
    answer = reply.text.rpartition("</think>")[2]
    fault = "it holds no JSON object"
    for candidate in reversed([] if "<think>" in answer else _objects(answer)):
        try:
            return prompt.read(candidate)
        except ValidationError as error:
            first = error.errors()[0]
            fault = f"'{'.'.join(map(str, first['loc']))}' is wrong ({first['type']})"
        except ValueError as error:
            fault = str(error)
    raise ValueError("it was cut off at max_tokens" if reply.finish == "length" else fault)


def _objects(text: str) -> list[dict[str, Any]]:
    found, end = [], 0
    for _ in range(_MAX_OBJECTS_TRIED):
        if not (opening := _OPENING.search(text, end)):
            break
        try:
            value, end = _LENIENT.raw_decode(text, opening.start())
            found.append(value)
        except (ValueError, RecursionError):
            end = opening.start() + 1
    return found


def quoted(text: str) -> str:
    """On one line and in quotes, so that no agent's text can pass for the world's."""
    return json.dumps(text, ensure_ascii=False)


def object_schema(**properties: Schema) -> Schema:
    """An object as strict structured output wants it: every field required, and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def map_schema(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Apply `change` to a schema and to every schema inside it."""
    inner = dict(schema)
    for key in inner.keys() & {"properties", "$defs"}:
        inner[key] = {name: map_schema(value, change) for name, value in inner[key].items()}
    for key in inner.keys() & {"anyOf", "oneOf", "allOf"}:
        inner[key] = [map_schema(value, change) for value in inner[key]]
    if isinstance(inner.get("items"), dict):
        inner["items"] = map_schema(inner["items"], change)
    return change(inner)


@cache
def schema_of(model: type[BaseModel]) -> Schema:
    def strict(schema: Schema) -> Schema:
        kept = {key: value for key, value in schema.items() if key not in ("title", "default")}
        return kept | object_schema(**kept["properties"]) if "properties" in kept else kept

    return map_schema(model.model_json_schema(), strict)
