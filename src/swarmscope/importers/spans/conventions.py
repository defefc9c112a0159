"""What a span means in OpenTelemetry GenAI, OpenInference, OpenLLMetry, Monocle and LangGraph."""

import re
import sys
from functools import lru_cache
from typing import Any, Literal

import msgspec

from swarmscope.importers.spans import content
from swarmscope.importers.spans.attributes import Fields, Names, names_of, nested
from swarmscope.importers.spans.content import NO_WORDS, Words
from swarmscope.importers.spans.descriptions import Description, described
from swarmscope.importers.spans.parts import TOOL_NAMES, SpanKind, as_name, part_of
from swarmscope.importers.spans.shapes import RawSpan
from swarmscope.importers.spans.usage import DELIVERY, SpanUsage, is_own, may_have_usage, usage_of
from swarmscope.importers.transfers import Transfer, instruction_in, takes_a_target, transfer
from swarmscope.io.json import embedded, field, first_of

_SESSIONS = (
    "session.id",
    "gen_ai.conversation.id",
    "scope.agentic.session",
    "vendor.session",
    "langfuse.session.id",
)
_RESPONSES = ("gen_ai.response.id", "llm.response.id", "ai.response.id")
_ROSTERS = ("crew_agents", "smolagents.managed_agents", "gen_ai.agent.handoffs", "agent.handoffs")
PREBUILT = re.compile(
    r"agent|model|model_request|call_model|tools|(pre|post)_model_hook"
    r"|generate_structured_response|.+\.(before|after)_(agent|model)"
)
"""The nodes inside LangGraph's own agents."""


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


class _Possible(msgspec.Struct):
    """What the names of a span's attributes leave worth looking for. Most spans have little."""

    words: bool
    usage: bool
    members: bool
    sessions: list[str]
    responses: list[str]


@lru_cache(maxsize=1024)
def _possible(names: Names) -> _Possible:
    members = bool(names.starting(_ROSTERS)) or "gen_ai.workflow.nodes" in names.all
    words, usage = content.may_have_words(names), may_have_usage(names)
    return _Possible(words, usage, members, names.holding(_SESSIONS), names.holding(_RESPONSES))


def interpret(raw: RawSpan, wanted: tuple[str, ...] = ()) -> Span:
    """`wanted` names attributes that describe the run, whichever span has them."""
    given, names = raw.attributes, names_of(raw.attributes)
    metadata, part, possible = given["metadata"], part_of(raw, names), _possible(names)
    is_a_delivery = raw.name.startswith(DELIVERY)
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
        requests = tuple(filter(None, [_by_tool(*one, None) for one in asked])) if asked else ()
    elif is_a_delivery:
        words, author = content.of_delivery(raw)
        owner = as_name(author)
    elif not part.is_plumbing and (possible.words or raw.events):
        words = content.of_work(raw, part.step is not None)
    session = first_of(given, *possible.sessions) if possible.sessions else None
    if metadata and not session:
        session = first_of(metadata, "thread_id", "session_id", "conversation_id")
    usage, missing = None, 0
    if possible.usage or part.kind == "model" or metadata or is_a_delivery:
        usage, missing = usage_of(raw, names, part.kind == "model")
    response = possible.responses and first_of(given, *possible.responses)
    creates = given.get("gen_ai.operation.name") == "create_agent"
    # In the order of the fields: Python is slow to pass this many keywords.
    return Span(
        raw.start,
        raw.end,
        sys.intern(raw.trace),
        raw.id,
        raw.parent,
        part.name,
        part.kind,
        raw.links,
        None if session is None else as_name(session),
        part.agent,
        part.titled,
        owner,
        _members(given, names, creates) if creates or possible.members else (),
        part.step,
        "" if part.step is None else str(metadata.get("langgraph_triggers") or ""),
        part.sender,
        tool,
        passed,
        requests,
        usage,
        _scope(raw) if usage and part.kind != "model" else None,
        bool(passed and field(given, "output.value", "totalTokens")),
        missing,
        str(response) if response else None,
        part.maker,
        words,
        described(raw, names, wanted, part.may_be_root),
        (raw, wanted) if raw.form in ("post", "patch") else None,
    )


def _scope(raw: RawSpan) -> Literal["own", "all", None]:
    if is_own(raw.attributes):
        return "own"
    # LangSmith gives each run the sum of all the calls below it.
    return "all" if any("run_type" in place for place in raw.around) else None


def _members(given: Fields, known: Names, creates: bool) -> tuple[str, ...]:
    """The agents that a span creates, or lists as its team."""
    names = [given.get("gen_ai.agent.name")] if creates else []
    for listed in (embedded(nested(given, key)) for key in known.holding(_ROSTERS)):
        for one in listed if isinstance(listed, list) else []:
            names.append(one if isinstance(one, str) else first_of(one, "role", "name"))
    nodes = embedded(given.get("gen_ai.workflow.nodes"))
    names += [n for n in nodes if not PREBUILT.fullmatch(str(n))] if isinstance(nodes, list) else []
    return tuple(name.strip() for name in map(as_name, names) if name and name[:2] != "__")


def _tool_name(raw: RawSpan) -> str:
    name = first_of(raw.attributes, *TOOL_NAMES, "entity.1.name", "traceloop.entity.name")
    return sys.intern(str(name or raw.name.removeprefix("execute_tool ")))


def _by_tool(tool: str, arguments: Any, stated: Transfer | None) -> Transfer | None:
    called = transfer(tool, arguments)
    if stated and (stated.target or not called):
        return stated._replace(text=called.text if called else instruction_in(arguments))
    return called or (Transfer("", True) if takes_a_target(tool) else None)
