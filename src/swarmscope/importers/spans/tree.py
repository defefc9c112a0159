"""One run's spans as a forest, and which of them are an agent's turn."""

import re
from collections import defaultdict
from collections.abc import Sequence

from swarmscope.importers.spans.conventions import Span

_PREBUILT = re.compile(
    r"agent|model|call_model|tools|(pre|post)_model_hook|generate_structured_response|.+\.(before|after)_(agent|model)"
)
"""The nodes inside LangGraph's own agents."""


class Tree:
    """Spans are known by their place in `spans`, which is sorted by start.

    `turns` names the agent of each span that is a turn. `within` is the nearest turn above a span.
    """

    def __init__(self, spans: Sequence[Span]) -> None:
        self.spans, place = spans, {(span.trace, span.id): at for at, span in enumerate(spans)}
        self.parent = [place.get((span.trace, span.parent)) for span in spans]
        self.orphans = sum(bool(s.parent) and (s.trace, s.parent) not in place for s in spans)
        self.children: dict[int | None, list[int]] = defaultdict(list)
        for at, parent in enumerate(self.parent):
            self.children[parent].append(at)
        self.downwards = self._parents_first()
        self.turns: dict[int, str] = {}
        self.within: list[int | None] = [None] * len(spans)
        graphs = self.above([s.step is not None and not self._is_prebuilt(s) for s in spans])
        for at in self.downwards:
            parent = self.parent[at]
            if parent is not None:
                self.within[at] = parent if parent in self.turns else self.within[parent]
            if name := self._agent(at, at in graphs):
                self.turns[at] = name

    def agent_around(self, at: int) -> str | None:
        return None if (outer := self.within[at]) is None else self.turns[outer]

    def in_time(self) -> list[int]:
        """The spans by start time, but each after its parent, whose clock may run ahead."""
        when: dict[int | None, tuple[int, int]] = {None: (0, 0)}
        for at in self.downwards:
            start, depth = when[self.parent[at]]
            own = self.spans[at].start
            when[at] = (start, depth + 1) if own <= start else (own, 0)
        return sorted(range(len(self.spans)), key=when.__getitem__)

    def above(self, marked: Sequence[bool]) -> set[int]:
        """The spans with a marked one somewhere below them."""
        found: set[int] = set()
        for at in reversed(self.downwards):
            if (marked[at] or at in found) and (parent := self.parent[at]) is not None:
                found.add(parent)
        return found

    def _parents_first(self) -> list[int]:
        """The spans, each after its parent. If parents form a cycle, one of them becomes a root."""
        order, seen = [], set[int]()
        for root in [*self.children[None], *range(len(self.spans))]:
            if root not in seen:
                self.orphans += self.parent[root] is not None
                self.parent[root], waiting = None, [root]
                while waiting:
                    order.append(at := waiting.pop())
                    seen.add(at)
                    waiting += [child for child in self.children[at] if child not in seen]
        return order

    def _agent(self, at: int, holds_a_graph: bool) -> str | None:
        span, outer = self.spans[at], self.agent_around(at)
        name = span.agent
        if span.step is None and (holds_a_graph or name in ("LangGraph", "Agent workflow")):
            # It only runs a graph or a workflow, and the agents are below it.
            return None
        if not name and not outer and span.name != "LangGraph":
            # A prebuilt LangGraph agent that runs on its own is named only by its graph's span.
            nodes = [self.spans[child] for child in self.children[at]]
            name = span.name if any(map(self._is_prebuilt, nodes)) else None
        inner = outer and self._is_prebuilt(span)
        return None if inner or name == outer else name

    @staticmethod
    def _is_prebuilt(span: Span) -> bool:
        return span.step is not None and bool(_PREBUILT.fullmatch(span.agent or ""))
