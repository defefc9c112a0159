"""Each model call once, however many spans report it: nested, side by side, or as a sum."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

import msgspec

from swarmscope.importers.spans.content import Words
from swarmscope.importers.spans.conventions import Span
from swarmscope.importers.spans.tree import Tree
from swarmscope.importers.spans.usage import DELIVERY, SpanUsage
from swarmscope.importers.transfers import Transfer, slug
from swarmscope.io.faults import Faults

_COPIES_TRIED = 64


class Inference(msgspec.Struct, gc=False):
    """A model call, or an agent's own sum of the calls that have no span."""

    span: Span
    turn: int | None
    agent: str | None
    usage: SpanUsage | None
    words: Words
    requests: tuple[Transfer, ...] = ()
    is_a_copy: bool = False

    def take(self, usage: SpanUsage | None, words: Words, requests: tuple[Transfer, ...]) -> None:
        """Add what another report of this call has. Its words come first."""
        self.usage = self.usage.filled(usage) if self.usage and usage else self.usage or usage
        self.words, self.requests = words.filled(self.words), self.requests or requests


def calls_in(tree: Tree, where: str, faults: Faults) -> dict[int, Inference]:
    """The calls of a run, each under the innermost span that reports it."""
    calls = _model_calls(tree)
    if any(span.hides_usage or (span.usage and span.kind != "model") for span in tree.spans):
        _add_sums(tree, calls, where, faults)
    if not any(span.owner and span.name.startswith(DELIVERY) for span in tree.spans):
        return calls
    paid, worded = any(c.usage for c in calls.values()), any(c.words.said for c in calls.values())
    latest: dict[str | None, int] = {}
    for at, span in enumerate(tree.spans):
        latest[tree.turns.get(at)] = at
        # AutoGen's messages stand in for model calls where those have no spans.
        if span.owner and span.name.startswith(DELIVERY):
            usage, words = None if paid else span.usage, Words() if worded else span.words
            calls[at] = Inference(span, latest.get(span.owner), span.owner, usage, words)
    return calls


def mark_copies(calls: Iterable[Inference]) -> None:
    """Mark the calls that another instrumentor reported too, in the same trace or in another."""
    alike: dict[object, list[Inference]] = defaultdict(list)
    makers: dict[int, set[str]] = {}
    for call in _overlapping(sorted(calls, key=lambda call: call.span.start)):
        span = call.span
        keys = [span.response, call.usage and call.usage.sides, call.words.said]
        keys = [key for key in keys if key and span.kind == "model"]
        earlier = (one for key in keys for one in alike[key][-_COPIES_TRIED:] if not one.is_a_copy)
        copies = (one for one in earlier if _are_one(one, call, makers[id(one)]))
        makers[id(call)] = {span.maker}
        if first := next(copies, None):
            kept, copy = (call, first) if call.agent and not first.agent else (first, call)
            kept.take(copy.usage, kept.words.filled(copy.words), copy.requests)
            makers[id(kept)] |= makers[id(copy)]
            copy.is_a_copy = True
        for key in keys:
            alike[key].append(call)


def _overlapping(calls: list[Inference]) -> Iterator[Inference]:
    """Those that share a moment with another call, as a copy must."""
    busy_until = -1
    for call, following in pairwise([*calls, None]):
        assert call
        start, end = call.span.start, max(call.span.end, call.span.start + 1)
        if start < busy_until or (following and following.span.start < end):
            yield call
        busy_until = max(busy_until, end)


def copied_tools(tree: Tree) -> set[int]:
    """The tool spans that repeat another instrumentor's, inside it or beside it."""
    copies, latest = set(), dict[tuple[int | None, str], int]()
    for at in sorted(tree.tools):
        span = tree.spans[at]
        first = latest.setdefault(key := (tree.within[at], slug(span.tool or "")), at)
        other = tree.spans[first]
        beside = other.maker != span.maker and span.start < other.end
        if not (beside or tree.tool_around[at] == first):
            latest[key] = at
        elif _worth(span) > _worth(other) or at in tree.turns:
            copies.add(first)
            latest[key] = at
        else:
            copies.add(at)
    return copies


def _worth(tool: Span) -> tuple[bool, bool]:
    return bool(tool.transfer and tool.transfer.target), bool(tool.words.said)


def _are_one(first: Inference, second: Inference, makers: set[str]) -> bool:
    """Calls must overlap in time, since a cache or a test server may give one id many times."""
    a, b = first.span, second.span
    if b.start >= a.end and b.start > a.start:
        return False
    if first.agent and second.agent and (first.agent, a.trace) != (second.agent, b.trace):
        return False
    if a.response and b.response:
        return a.response == b.response and (b.maker not in makers or first.words == second.words)
    said = first.words.said, second.words.said
    differ = all(said) and said[0] != said[1]
    if first.usage and second.usage:
        models = sorted((one.model or "" for one in (first.usage, second.usage)), key=len)
        differ = (
            first.usage.sides != second.usage.sides or models[0].split("/")[-1] not in models[1]
        )
    return b.maker not in makers and not differ


def _model_calls(tree: Tree) -> dict[int, Inference]:
    """A model span around one other is the same call. Around several, it is their sum."""
    calls: dict[int, Inference] = {}
    below: dict[int | None, list[int]] = defaultdict(list)
    for at in reversed(tree.downwards):
        span, inner = tree.spans[at], below.pop(at, [])
        if span.kind == "model":
            if len(inner) == 1:
                # The outer span has the messages as the framework keeps them.
                calls[inner[0]].take(span.usage, span.words, span.requests)
            else:
                usage = None if inner and any(calls[one].usage for one in inner) else span.usage
                is_worded = inner and any(any(calls[one].words) for one in inner)
                words = Words() if is_worded else span.words
                if usage or any(words):
                    asked = span.requests if span.requests and any(words) else ()
                    turn, agent = tree.turn_of(at), tree.agent_of(at)
                    calls[at] = Inference(span, turn, agent, usage, words, asked)
                    inner.append(at)
        # ADK runs tools and sub-agents inside the span of the call that asked for them.
        if inner and span.kind != "tool" and at not in tree.turns:
            below[tree.parent[at]] += inner
    return calls


def _add_sums(tree: Tree, calls: dict[int, Inference], where: str, faults: Faults) -> None:
    """Count the usage on a span that is no model call, unless spans below it report the same."""
    below: dict[int | None, tuple[int, int]] = {}
    has_own = set[int | None]()
    for at in reversed(tree.downwards):
        span = tree.spans[at]
        usage = span.usage if span.kind != "model" and not span.name.startswith(DELIVERY) else None
        if usage and at in below:
            sides, inner = usage.sides, below[at]
            may_be_a_sum = sides[0] >= inner[0] and sides[1] >= inner[1] and span.scope != "own"
            is_a_sum = may_be_a_sum and (sides == inner or span.scope == "all")
            if at in has_own or at not in tree.turns or is_a_sum:
                usage = None
            elif may_be_a_sum:
                faults.add("Agents' token counts were taken to leave out their sub-agents'", where)
        if span.hides_usage and at not in below:
            faults.add(
                "Sub-agents whose model calls have no spans add no tokens to the total", where
            )
        if usage:
            calls[at] = Inference(span, tree.turn_of(at), tree.agent_of(at), usage, Words())
        counted = calls[at].usage if at in calls else None
        if counted or at in below:
            parts = counted.sides if counted else (0, 0), below.get(at, (0, 0))
            parent = tree.parent[at]
            read, written = map(sum, zip(*parts, below.get(parent, (0, 0)), strict=True))
            below[parent] = read, written
            if at not in tree.turns and (counted or at in has_own):
                has_own.add(parent)
