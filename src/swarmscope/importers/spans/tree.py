"""One run's spans as a forest, and which of them are an agent's turn."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property

from swarmscope.importers.spans.conventions import PREBUILT, Span

_WORKFLOWS = ("LangGraph", "Agent workflow")
_NO_AGENT = re.compile(
    r"(?i)(\b|_)workflow$|kickoff|^Runnable|Parser$|^agent\.\w+\.|^invoke_(agent|swarm|graph)$"
)

Key = tuple[str, str]
"""A span's trace and id."""


class Tree:
    """Spans are known by their place in `spans`, which is sorted by start.

    `turns` names the agent of each span that is a turn. `within` is the nearest turn above a span,
    and `tool_around` the nearest tool call above it in that turn. `nodes` are LangGraph's. `hosts`
    gives the span in which a span was started, in place of its parent.
    """

    def __init__(self, spans: Sequence[Span], hosts: Mapping[Key, Key]) -> None:
        self.spans, place = spans, {(span.trace, span.id): at for at, span in enumerate(spans)}
        above = [hosts.get((span.trace, span.id), (span.trace, span.parent)) for span in spans]
        self.parent = [place.get(key) for key in above]
        self.orphans = len([key for key in above if key[1] and key not in place])
        self.children: dict[int | None, list[int]] = defaultdict(list)
        for at, parent in enumerate(self.parent):
            self.children[parent].append(at)
        self.downwards = self._parents_first()
        self.roots = [at for at, parent in enumerate(self.parent) if parent is None]
        self.tools = {at for at, span in enumerate(spans) if span.kind == "tool"}
        self.nodes = {at for at, span in enumerate(spans) if span.step is not None}
        self.turns: dict[int, str] = {}
        self.within: list[int | None] = [None] * len(spans)
        self.tool_around: list[int | None] = [None] * len(spans)
        holdings = _Holdings(self)
        for at in self.downwards:
            if (parent := self.parent[at]) in self.turns:
                self.within[at] = parent
            elif parent is not None:
                self.within[at] = self.within[parent]
                self.tool_around[at] = parent if parent in self.tools else self.tool_around[parent]
            if name := self._agent(at, holdings):
                self.turns[at] = name

    def turn_of(self, at: int) -> int | None:
        """The turn that a span is, or is in."""
        return at if at in self.turns else self.within[at]

    def agent_of(self, at: int) -> str | None:
        return self.turns.get(at) or self.agent_around(at)

    def agent_around(self, at: int) -> str | None:
        return None if (outer := self.within[at]) is None else self.turns[outer]

    def in_time(self) -> list[tuple[int, bool]]:
        """Each span as it starts (True) and as it ends (False).

        Clocks differ, so a span is taken to start after its parent, and to end before it. Where
        times are equal, what ends comes before what starts after it.
        """
        moments = [(span.start, at, True) for at, span in enumerate(self.spans)]
        moments += [(span.end, at, False) for at, span in enumerate(self.spans)]
        if len({moment[0] for moment in moments}) == len(moments) and self._is_nested():
            return [moment[1:] for moment in sorted(moments)]
        return self._in_corrected_time()

    def _is_nested(self) -> bool:
        """Whether each span has a length, and lies inside its parent."""
        for span, parent in zip(self.spans, self.parent, strict=True):
            outer = span if parent is None else self.spans[parent]
            if not 0 < outer.start <= span.start < span.end <= outer.end:
                return False
        return True

    def _in_corrected_time(self) -> list[tuple[int, bool]]:
        start: dict[int | None, tuple[int, int]] = {None: (0, 0)}
        for at in self.downwards:
            time, depth = start[self.parent[at]]
            own = self.spans[at].start
            start[at] = (time, depth + 1) if own <= time else (own, 0)
        starts = sorted(range(len(self.spans)), key=start.__getitem__)
        rank = {at: place for place, at in enumerate(starts)}
        times = [start[at][0] for at in starts]
        # For each span, the last start that comes before its end.
        end = [
            (max(rank[at], bisect_left(times, span.end) - 1), span.end, 0)
            for at, span in enumerate(self.spans)
        ]
        for at in reversed(self.downwards):
            if (parent := self.parent[at]) is not None:
                end[parent] = max(end[parent], (*end[at][:2], end[at][2] + 1))
        moments = [((rank[at], -1, 0), at, True) for at in starts]
        moments += [(when, at, False) for at, when in enumerate(end)]
        return [(at, opens) for _, at, opens in sorted(moments)]

    def above(self, marked: Iterable[int], walls: Container[int] = ()) -> set[int]:
        """The spans with a marked one somewhere below them, and not in or behind a wall."""
        found: set[int] = set()
        for at in marked:
            while at not in walls and (parent := self.parent[at]) is not None:
                if parent in found:
                    break
                found.add(at := parent)
        return found

    def _parents_first(self) -> list[int]:
        """The spans, each after its parent. If parents form a cycle, one of them becomes a root."""
        order, seen = list[int](), set[int]()
        for root in [*self.children[None], *range(len(self.spans))]:
            if len(order) == len(self.spans):
                break
            if root not in seen:
                self.orphans += self.parent[root] is not None
                self.parent[root], waiting = None, [root]
                while waiting:
                    if (at := waiting.pop()) not in seen:
                        order.append(at)
                        seen.add(at)
                        waiting += self.children[at]
        return order

    def _agent(self, at: int, holds: "_Holdings") -> str | None:
        span, outer = self.spans[at], self.agent_around(at)
        if span.kind == "model":
            return None if outer else span.owner
        call = None if (tool := self.tool_around[at]) is None else self.spans[tool]
        spawned = call.transfer.target if call and call.transfer and call.transfer.returns else None
        if span.kind == "tool":
            # A sub-agent may have no span but that of the tool which spawned it.
            spawns = span.transfer and span.transfer.returns and span.transfer.certain
            is_all = spawns and at in holds.calls and at not in holds.agents
            return span.transfer.target or None if is_all and span.transfer else None
        name = span.agent
        is_prebuilt = at in holds.prebuilt and not self._has_nodes_of_its_own(at)
        if is_prebuilt and not (name and not span.titled) and (call or not outer):
            # A prebuilt LangGraph agent is named only by its graph's span, or by its tool.
            if span.name != "LangGraph":
                return span.name
            return spawned or (call.tool if call else self._unnamed(at))
        if span.step is None and (at in holds.graphs or name in _WORKFLOWS):
            # It only runs a graph or a workflow, and the agents are below it.
            return None
        if name and call and spawned and (span.titled or name == call.tool):
            return spawned
        if name and span.titled:
            is_a_method = outer and not call and outer.split(".")[0] == name.split(".")[0]
            only_wraps = not outer and at in holds.named and at not in holds.own_calls
            if is_a_method or only_wraps or _NO_AGENT.search(name):
                return None
        if outer and _is_prebuilt(span):
            return None
        # Two spans of one agent are one turn, unless it called itself through a tool.
        return None if name == outer and not call else name

    def _has_nodes_of_its_own(self, at: int) -> bool:
        """Whether it is a graph without a name, and not every node is a prebuilt agent's."""
        nodes = (self.spans[child] for child in self.children[at] if child in self.nodes)
        return self.spans[at].name == "LangGraph" and not all(map(_is_prebuilt, nodes))

    def _unnamed(self, at: int) -> str | None:
        """A prebuilt agent with no name is known by its `agent` node, or else by its graph."""
        nodes = {self.spans[child].agent for child in self.children[at]}
        return None if "agent" in nodes else self.spans[at].name


def _is_prebuilt(span: Span) -> bool:
    return span.step is not None and bool(PREBUILT.fullmatch(span.agent or ""))


class _Holdings:
    """The spans that have each kind of span below them. Most runs need few of these."""

    def __init__(self, tree: Tree) -> None:
        self._tree, inner = tree, {at for at in tree.nodes if _is_prebuilt(tree.spans[at])}
        self.graphs = tree.above(tree.nodes - inner, tree.tools)
        self.prebuilt = {tree.parent[at] for at in inner}
        """Only directly below them."""

    @cached_property
    def agents(self) -> set[int]:
        return self._tree.above(self._agents)

    @cached_property
    def named(self) -> set[int]:
        return self._tree.above(at for at in self._agents if not self._tree.spans[at].titled)

    @cached_property
    def calls(self) -> set[int]:
        return self._tree.above(self._models)

    @cached_property
    def own_calls(self) -> set[int]:
        return self._tree.above(self._models | self._tree.tools, self._agents)

    @property
    def _agents(self) -> set[int]:
        return {at for at, span in enumerate(self._tree.spans) if span.agent}

    @property
    def _models(self) -> set[int]:
        return {at for at, span in enumerate(self._tree.spans) if span.kind == "model"}
