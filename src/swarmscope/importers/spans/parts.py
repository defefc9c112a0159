"""The part that a span plays: a model call, a tool call, an agent's turn, or none of those."""

import re
import sys
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from swarmscope.importers.rows import count
from swarmscope.importers.spans.attributes import Names
from swarmscope.importers.spans.shapes import Form, RawSpan
from swarmscope.importers.transfers import Transfer
from swarmscope.io.json import field, first_of

_HANDOFF_PREFIXES = ("entity.1.", "", "gen_ai.handoff.", "gen_ai.agent.handoff.")
_SENDERS = [f"{prefix}from_agent" for prefix in _HANDOFF_PREFIXES]
_TARGETS = ["gen_ai.transfer.target.name", *(f"{prefix}to_agent" for prefix in _HANDOFF_PREFIXES)]
_HANDING_OFF = (*_SENDERS, *_TARGETS, "gen_ai.transfer.mode")
_KINDS = (
    *("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "span.type"),
    *("vendor.type", "llm.request.type", "gen_ai.span.kind"),
)
_MODEL_KINDS = {"llm", "chat", "chat_model", "generation", "generate_content", "call_llm"}
_MODEL_KINDS |= {"completion", "text_completion", "inference", "llm_request"}
_MODEL_MARKS = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "ai.model.id")
TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "tool_name")
_TITLED = re.compile(r"agent_run \[(.+)\]|invoke_agent (.+)")
_CLAUDE = re.compile(
    r"ClaudeAgentSDK\.(query|ClaudeSDKClient\..+)|claude\.conversation|claude_code\.interaction"
)
_MARKS = (
    *(*_KINDS, *_HANDING_OFF, *_MODEL_MARKS, *TOOL_NAMES, "gen_ai.agent.", "gen_ai.transfer."),
    *("agent.name", "agent_name", "graph.node.", "entity.1.name", "traceloop.entity.name"),
    *("ioa_observe.span.kind", "ioa_observe.entity.name", "vendor.scope"),
)
"""The attributes that tell which part a span plays."""

SpanKind = Literal["model", "tool", "other", "note"]


class SpanPart(NamedTuple):
    """Most of its fields go into a `Span`, which describes them."""

    name: str
    kind: SpanKind
    agent: str | None
    titled: bool
    owner: str | None
    step: int | None
    sender: str | None
    transfer: Transfer | None
    maker: str
    is_plumbing: bool
    """Whether it is a step inside a node. Each logs the whole state again, and is slow to read."""
    may_be_root: bool


def part_of(raw: RawSpan, names: Names) -> SpanPart:
    given = raw.attributes
    if given["metadata"] or raw.name.endswith("._execute_core"):
        return _part(raw, names)
    try:
        return _marked_part(
            raw.name, raw.form, raw.parent and "any", names, *map(given.get, _marks(names))
        )
    except TypeError:  # A mark is a list or an object, and so no key to a cache.
        return _part(raw, names)


@lru_cache(maxsize=1024)
def _marks(names: Names) -> list[str]:
    return names.starting(_MARKS)


@lru_cache(maxsize=4096, typed=True)
def _marked_part(name: str, form: Form, parent: str, names: Names, *values: Any) -> SpanPart:
    """Of a span that has only these marks. A log has few kinds of span, and many of each."""
    marks = dict(zip(_marks(names), values, strict=True))
    return _part(RawSpan("", "", parent, name, 0, 0, marks | {"metadata": {}}, form=form), names)


def _part(raw: RawSpan, names: Names) -> SpanPart:
    given, metadata = raw.attributes, raw.attributes["metadata"]
    node, step = metadata.get("langgraph_node"), None
    agent, titled = _agent(raw, names)
    kind = _kind(raw, names, agent is not None and not titled)
    titles = raw.name, given.get("traceloop.entity.name")
    if node and node in titles and not str(node).startswith("__") and kind == "other":
        agent, titled, step = node, False, count(metadata.get("langgraph_step")) or 0
    elif titled and (node or "langgraph_step" in metadata or kind != "other"):
        # LangChain's tracers call any step an agent that has the word in its name.
        agent = None
    is_inside = node and raw.parent and not agent and metadata.get("lc_agent_name") not in titles
    hands_off = names.holding(_HANDING_OFF) or raw.name.startswith("handoff to ")
    return SpanPart(
        sys.intern(str(titles[1] or raw.name)),
        kind,
        as_name(agent),
        titled,
        as_name(given.get("gen_ai.agent.name")) if kind != "other" else None,
        step,
        as_name(first_of(given, *_SENDERS)) if hands_off else None,
        _handoff(raw) if hands_off else None,
        sys.intern(f"{given.get('vendor.scope')} {raw.name.partition(' ')[0]}"),
        bool(is_inside),
        not raw.parent or not (node or kind != "other"),
    )


def as_name(given: Any) -> str | None:
    return sys.intern(str(given)) if given is not None and str(given).strip() else None


def _kind(raw: RawSpan, names: Names, is_an_agent: bool) -> SpanKind:
    if raw.form == "note":
        return "note"
    if is_an_agent:
        return "other"
    given = raw.attributes
    kinds = {str(given[key]).lower() for key in names.holding(_KINDS) if given.get(key)}
    if raw.name.startswith("handoff to "):
        return "other"
    if raw.name.startswith("execute_tool ") or "tool" in " ".join(kinds):
        # Claude Code has further spans for the phases of one call.
        return "other" if raw.name.startswith("claude_code.tool.") else "tool"
    if kinds & {"agent", "invoke_agent", "create_agent", "embedding", "embeddings"}:
        return "other"
    if kinds & _MODEL_KINDS or any(kind.partition(".")[0] in _MODEL_KINDS for kind in kinds):
        return "model"
    if kinds - {"span", "unknown"}:
        return "other"
    if first_of(given, *TOOL_NAMES):
        return "tool"
    is_a_call = first_of(given, *_MODEL_MARKS) or raw.name == "claude_code.llm_request"
    return "model" if is_a_call else "other"


def _agent(raw: RawSpan, names: Names) -> tuple[Any, bool]:
    """The agent that a span names, and whether that is only the span's own name."""
    given = raw.attributes
    if given.get("span.type") == "agentic.invocation":
        return given.get("entity.1.name"), False
    if given.get("gen_ai.operation.name") == "create_agent":
        return None, False
    if _CLAUDE.fullmatch(raw.name):
        return "main", False
    operation = given.get("gen_ai.operation.name")
    invoked = operation == "invoke_agent" if operation else raw.name.startswith("invoke_agent ")
    if invoked or "AGENT" in (given.get("openinference.span.kind"), given.get("gen_ai.span.kind")):
        titled = _TITLED.fullmatch(raw.name)
        # Agno's `graph.node.id` is a random number.
        is_agno = names.starting("agno")
        name = first_of(given, "gen_ai.agent.name", "agent.name", "graph.node.name")
        name = name or (titled and (titled[1] or titled[2]))
        if is_agno:
            return name or re.sub(r"\.a?run$", "", raw.name), False
        name = first_of(given, "gen_ai.agent.name", "agent.name", "graph.node.id") or name
        name = name or given.get("gen_ai.agent.id")
        if not name and raw.name.endswith("._execute_core"):
            name = field(given, "output.value", "agent")
        return (name, False) if name else (raw.name, True)
    if given.get("traceloop.span.kind") == "agent":
        name = first_of(given, "gen_ai.agent.name", "traceloop.entity.name")
        return name or raw.name.removesuffix(".agent"), False
    if given.get("ioa_observe.span.kind") == "agent" and "langgraph_node" not in given["metadata"]:
        # AGNTCY's SDK. In a graph, the node has a span of its own.
        return given.get("ioa_observe.entity.name") or raw.name.removesuffix(".agent"), False
    if "agent_name" in given and raw.name.endswith(" run"):
        # Pydantic AI, before it took up `invoke_agent`.
        return given["agent_name"], False
    if str(given.get("vendor.type")).upper() == "AGENT":
        in_a_graph = "langgraph_node" in given["metadata"]
        return given.get("gen_ai.agent.name") or raw.name.removeprefix("invoke_agent "), in_a_graph
    return None, False


def _handoff(raw: RawSpan) -> Transfer | None:
    """A transfer that the span states in its attributes or its name."""
    given = raw.attributes
    if given.get("gen_ai.transfer.target.type") not in (None, "agent"):
        return None
    returns = given.get("gen_ai.transfer.mode") == "return_to_caller"
    if (target := first_of(given, *_TARGETS)) or "gen_ai.transfer.mode" in given:
        return Transfer(str(target or ""), True, None, returns)
    if raw.name.startswith("handoff to "):
        return Transfer(raw.name.removeprefix("handoff to "), True)
    return None
