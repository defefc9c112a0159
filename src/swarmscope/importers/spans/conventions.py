"""What a span means in OpenTelemetry GenAI, OpenInference, OpenLLMetry, Monocle and LangGraph."""

import re
import sys
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import msgspec

from swarmscope.importers.rows import count
from swarmscope.importers.spans import content
from swarmscope.importers.spans.attributes import Fields, Names, names_of, nested
from swarmscope.importers.spans.content import NO_WORDS, Words
from swarmscope.importers.spans.descriptions import Description, described
from swarmscope.importers.spans.shapes import Form, RawSpan
from swarmscope.importers.spans.usage import DELIVERY, SpanUsage, is_own, response_id, usage_of
from swarmscope.importers.transfers import Transfer, instruction_in, takes_a_target, transfer
from swarmscope.io.json import embedded, field, first_of

_SESSIONS = (
    "session.id",
    "gen_ai.conversation.id",
    "scope.agentic.session",
    "vendor.session",
    "langfuse.session.id",
)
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
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "tool_name")
_TITLED = re.compile(r"agent_run \[(.+)\]|invoke_agent (.+)")
_CLAUDE = re.compile(
    r"ClaudeAgentSDK\.(query|ClaudeSDKClient\..+)|claude\.conversation|claude_code\.interaction"
)
_ROSTERS = ("crew_agents", "smolagents.managed_agents", "gen_ai.agent.handoffs", "agent.handoffs")
_MARKS = (
    *(*_KINDS, *_HANDING_OFF, *_MODEL_MARKS, *_TOOL_NAMES, "gen_ai.agent.", "gen_ai.transfer."),
    *("agent.name", "agent_name", "graph.node.", "entity.1.name", "traceloop.entity.name"),
    *("ioa_observe.span.kind", "ioa_observe.entity.name", "vendor.scope"),
)
"""The attributes that tell which part a span plays."""
PREBUILT = re.compile(
    r"agent|model|model_request|call_model|tools|(pre|post)_model_hook"
    r"|generate_structured_response|.+\.(before|after)_(agent|model)"
)
"""The nodes inside LangGraph's own agents."""

SpanKind = Literal["model", "tool", "other", "note"]


class Span(msgspec.Struct, gc=False):
    """What an audit needs of a span.

    `agent` is the agent that it names, `step` is set if it is a LangGraph node's span, and `sender`
    is the agent that it says handed the work over.
    """

    start: int
    end: int
    trace: str
    id: str
    parent: str
    name: str
    kind: SpanKind
    links: tuple[str, ...]
    session: str | None
    agent: str | None
    titled: bool
    """Whether `agent` is only the span's own name, so that it may be a workflow's."""
    owner: str | None
    """The agent that made a model or tool call, or wrote a message, by the span's own word."""
    members: tuple[str, ...]
    step: int | None
    triggers: str
    """What started a LangGraph node. It may name the nodes that did."""
    sender: str | None
    tool: str | None
    transfer: Transfer | None
    """Its target is blank if it cannot be read."""
    requests: tuple[Transfer, ...]
    """The transfers that a model asked for."""
    usage: SpanUsage | None
    scope: Literal["own", "all", None]
    """Whose calls the usage of an agent's span covers, where the convention says."""
    hides_usage: bool
    """Whether it is a tool whose result says that a sub-agent used tokens."""
    missing: int
    """How many of its tokens and costs were logged as no number."""
    response: str | None
    maker: str
    """Differs between two instrumentors' spans of one call."""
    words: Words
    description: Description
    half: tuple[RawSpan, tuple[str, ...]] | None
    """What it was read from, if the rest of it is in another record."""


class _SpanPart(NamedTuple):
    """The part that a span plays. Its fields are those of `Span`."""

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


def interpret(raw: RawSpan, wanted: tuple[str, ...] = ()) -> Span:
    """`wanted` names attributes that describe the run, whichever span has them."""
    given, names = raw.attributes, names_of(raw.attributes)
    metadata, part = given["metadata"], _part_of(raw, names)
    tool, words, passed, owner = None, NO_WORDS, part.transfer, part.owner
    requests: tuple[Transfer, ...] = ()
    if part.kind == "tool":
        words, arguments = content.of_tool(raw, tool := _tool_name(raw))
        # Claude Code logs no arguments, but has the sub-agent's type among the attributes.
        passed = _by_tool(
            tool, given if arguments is None and "subagent_type" in given else arguments, passed
        )
    elif part.kind == "model" or (part.kind == "note" and raw.events):
        words, asked = content.of_model(raw, names)
        requests = tuple(filter(None, [_by_tool(*request, None) for request in asked]))
    elif raw.name.startswith(DELIVERY):
        words, author = content.of_delivery(raw)
        owner = _name(author)
    elif not part.is_plumbing and content.has_words(raw, names):
        words = content.of_work(raw, part.step is not None)
    session = first_of(given, *_SESSIONS)
    if metadata and not session:
        session = first_of(metadata, "thread_id", "session_id", "conversation_id")
    usage, missing = usage_of(raw, names, part.kind == "model")
    return Span(
        start=raw.start,
        end=raw.end,
        trace=sys.intern(raw.trace),
        id=raw.id,
        parent=raw.parent,
        name=part.name,
        kind=part.kind,
        links=raw.links,
        session=_name(session),
        agent=part.agent,
        titled=part.titled,
        owner=owner,
        members=_members(given, names),
        step=part.step,
        triggers="" if part.step is None else str(metadata.get("langgraph_triggers") or ""),
        sender=part.sender,
        tool=tool,
        transfer=passed,
        requests=requests,
        usage=usage,
        scope=_scope(raw) if usage and part.kind != "model" else None,
        hides_usage=bool(passed and field(given, "output.value", "totalTokens")),
        missing=missing,
        response=response_id(given),
        maker=part.maker,
        words=words,
        description=described(raw, names, wanted, part.may_be_root),
        half=(raw, wanted) if raw.form in ("post", "patch") else None,
    )


def _part_of(raw: RawSpan, names: Names) -> _SpanPart:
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
def _marked_part(name: str, form: Form, parent: str, names: Names, *values: Any) -> _SpanPart:
    """Of a span that has only these marks. A log has few kinds of span, and many of each."""
    marks = dict(zip(_marks(names), values, strict=True))
    return _part(RawSpan("", "", parent, name, 0, 0, marks | {"metadata": {}}, form=form), names)


def _part(raw: RawSpan, names: Names) -> _SpanPart:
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
    return _SpanPart(
        sys.intern(str(titles[1] or raw.name)),
        kind,
        _name(agent),
        titled,
        _name(given.get("gen_ai.agent.name")) if kind != "other" else None,
        step,
        _name(first_of(given, *_SENDERS)) if hands_off else None,
        _handoff(raw) if hands_off else None,
        sys.intern(f"{given.get('vendor.scope')} {raw.name.partition(' ')[0]}"),
        bool(is_inside),
        not raw.parent or not (node or kind != "other"),
    )


def _scope(raw: RawSpan) -> Literal["own", "all", None]:
    if is_own(raw.attributes):
        return "own"
    # LangSmith gives each run the sum of all the calls below it.
    return "all" if any("run_type" in place for place in raw.around) else None


def _name(given: Any) -> str | None:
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
    if first_of(given, *_TOOL_NAMES):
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


def _members(given: Fields, known: Names) -> tuple[str, ...]:
    """The agents that a span creates, or lists as its team."""
    created = given.get("gen_ai.operation.name") == "create_agent"
    if not (created or known.starting(_ROSTERS) or "gen_ai.workflow.nodes" in given):
        return ()
    names = [given.get("gen_ai.agent.name")] if created else []
    for listed in (embedded(nested(given, key)) for key in known.holding(_ROSTERS)):
        for one in listed if isinstance(listed, list) else []:
            names.append(one if isinstance(one, str) else first_of(one, "role", "name"))
    nodes = embedded(given.get("gen_ai.workflow.nodes"))
    names += [n for n in nodes if not PREBUILT.fullmatch(str(n))] if isinstance(nodes, list) else []
    return tuple(name.strip() for name in map(_name, names) if name and name[:2] != "__")


def _tool_name(raw: RawSpan) -> str:
    name = first_of(raw.attributes, *_TOOL_NAMES, "entity.1.name", "traceloop.entity.name")
    return sys.intern(str(name or raw.name.removeprefix("execute_tool ")))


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


def _by_tool(tool: str, arguments: Any, stated: Transfer | None) -> Transfer | None:
    called = transfer(tool, arguments)
    if stated and (stated.target or not called):
        return stated._replace(text=called.text if called else instruction_in(arguments))
    return called or (Transfer("", True) if takes_a_target(tool) else None)
