"""Which traces belong to one run, and which were started inside another's tool call."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from swarmscope.importers.spans.conventions import Span
from swarmscope.importers.spans.tree import Key
from swarmscope.importers.transfers import slug
from swarmscope.io.faults import Faults

_TRIED = 200


def joined(
    spans: Sequence[Span], notes: Iterable[Span], faults: Faults
) -> tuple[list[list[Span]], dict[Key, Key]]:
    """The spans of each run, and the span that each hosted span was started in.

    Traces that share a session, or link to one another, are one run. `spans` is sorted by start.
    """
    linked = (span for span in (*spans, *notes) if span.session or span.links)
    ties = {(s.trace, *s.links, *([f"session {s.session}"] if s.session else [])) for s in linked}
    traces = {span.trace for span in spans}
    has_tools = any(span.kind == "tool" for span in spans)
    hosts = _Hosts(spans, _groups(traces, ties)).found if has_tools else {}
    hosts = _strays(spans, faults) | hosts | _twins(spans)
    ties |= {(trace, host) for (trace, _), (host, _) in hosts.items()}
    runs, run_of = defaultdict(list), _groups(traces, ties)
    for span in spans:
        runs[run_of[span.trace]].append(span)
    return list(runs.values()), hosts


def _groups(traces: set[str], ties: set[tuple[str, ...]]) -> dict[str, str]:
    """For each trace, a name for all that is tied to it, directly or through others."""
    if len(traces) == 1 or not ties:
        return {trace: trace for trace in traces}
    import networkx as nx

    groups = nx.utils.UnionFind()
    for tie in ties:
        groups.union(*tie)
    return {trace: groups[trace] for trace in traces}


class _Hosts:
    """Finds the tool call that started an agent, where the spans' parents do not show it."""

    def __init__(self, spans: Sequence[Span], run_of: dict[str, str]) -> None:
        self._run_of, self._by_key = run_of, {(span.trace, span.id): span for span in spans}
        self._first_agent = {span.trace: span.agent for span in reversed(spans) if span.agent}
        self._in_a_session = {span.trace for span in spans if span.session}
        self._tools = [span for span in spans if span.kind == "tool"]
        self._starts = [tool.start for tool in self._tools]
        self.found: dict[Key, Key] = {}
        taken = set[Key]()
        for span in spans:
            tools = self._of_agent(span) if span.parent else self._of_root(span)
            if keys := [(tool.trace, tool.id) for tool in tools]:
                # Parallel calls of one tool each ran an agent of their own.
                host = next((key for key in keys if key not in taken), keys[-1])
                taken.add(self.found.setdefault((span.trace, span.id), host))

    def _of_root(self, root: Span) -> list[Span]:
        """A trace that lies within a tool call of its own run was started by it.

        Unrelated requests overlap too. So a call in another run, or in a trace that starts with the
        same agent, must name the trace's agent. In another run, it must be the only one that does.
        """
        if not (agent := self._first_agent.get(root.trace)):
            return []
        around = [tool for tool in self._around(root) if tool.trace != root.trace]
        others = [tool for tool in around if self._first_agent.get(tool.trace) != agent]
        run, apart = self._run_of[root.trace], root.trace in self._in_a_session
        far = [
            t for t in others if _names(t, agent) and not (apart and t.trace in self._in_a_session)
        ]
        return (
            [tool for tool in around if self._run_of[tool.trace] == run and _names(tool, agent)]
            or [tool for tool in others if self._run_of[tool.trace] == run][-1:]
            or (far if len(far) == 1 else [])
        )

    def _of_agent(self, span: Span) -> list[Span]:
        """Some tracers put an agent beside its caller. Then the tool call must name it."""
        if not span.agent or span.step is not None:
            return []
        tools = [t for t in self._around(span) if t.trace == span.trace and _names(t, span.agent)]
        # A call that the agent makes itself, or is known to be in, says nothing new.
        tools = [tool for tool in tools if not any(one is span for one in self._above(tool))]
        return [] if any(one is tool for tool in tools for one in self._above(span)) else tools

    def _around(self, span: Span) -> list[Span]:
        end = bisect_right(self._starts, span.start)
        recent = self._tools[max(0, end - _TRIED) : end]
        return [tool for tool in recent if span.start < tool.end >= span.end]

    def _above(self, span: Span) -> Iterator[Span]:
        for _ in range(_TRIED):
            if not (parent := self._by_key.get((span.trace, span.parent))):
                return
            yield (span := parent)


def _twins(spans: Sequence[Span]) -> dict[Key, Key]:
    """Two instrumentors may give one turn two spans side by side. The later goes in the earlier."""
    found, latest = {}, dict[tuple[str, str, str], Span]()
    for span in (span for span in spans if span.parent and span.kind == "other"):
        first = latest.get(key := (span.trace, span.parent, span.agent or span.name))
        if first and first.maker != span.maker and span.start < first.end:
            found[span.trace, span.id] = first.trace, first.id
        elif span.agent:
            latest[key] = span
    return found


def _strays(spans: Sequence[Span], faults: Faults) -> dict[Key, Key]:
    """A streaming agent's calls may lie beside its span, or in traces of their own.

    They are its own if they ran in its time and their tokens add up to its own.
    """
    if not any(span.agent and span.usage for span in spans):
        return {}
    parents = {(span.trace, span.parent) for span in spans}
    running: dict[Key | None, list[Span]] = defaultdict(list)
    beside: dict[Key, tuple[tuple[int, int], list[Span]]] = {}
    suspects: list[Span] = []
    for span in spans:
        key, place = (span.trace, span.id), (span.trace, span.parent) if span.parent else None
        if span.agent and span.usage and key not in parents:
            running[place].append(span)
            beside[key] = span.usage.sides, []
        elif span.kind != "other" and place in running:
            running[place] = [one for one in running[place][-_TRIED:] if one.end >= span.start]
            around = [one for one in running[place] if one.end >= span.end]
            if len(around) == 1:
                beside[around[0].trace, around[0].id][1].append(span)
            if around and span.usage:
                suspects.append(span)
    found = {
        (call.trace, call.id): agent
        for agent, (sides, calls) in beside.items()
        if sides == tuple(map(sum, zip(*(c.usage.sides for c in calls if c.usage), strict=True)))
        for call in calls
    }
    for call in suspects:
        if (call.trace, call.id) not in found:
            what = "Model calls beside an agent that has its own counts may count twice"
            faults.add(what, f"trace {call.trace}")
    return found


def _names(tool: Span, agent: str) -> bool:
    target = tool.transfer.target if tool.transfer else tool.tool or ""
    return f"_{slug(agent)}_" in f"_{slug(target)}_"
