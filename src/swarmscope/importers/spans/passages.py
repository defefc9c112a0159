"""The words of one run: what each agent was shown and said, and what the user asked and got."""

from collections import defaultdict

from swarmscope.importers.asides import passage
from swarmscope.importers.rows import Row
from swarmscope.importers.spans.calls import Inference, copied_tools
from swarmscope.importers.spans.content import Words
from swarmscope.importers.spans.state import is_substantive
from swarmscope.importers.spans.tree import Tree
from swarmscope.importers.transfers import slug

_FINAL_TOOLS = ("final_answer", "final_output", "final_result")


def task_of(tree: Tree, whole: dict[str, Words]) -> str | None:
    """The run's input: that of its outermost span which has one, down to its first agent."""
    turn = min(tree.turns, default=0)
    first = tree.spans[turn]
    early = (
        span.words
        for at, span in enumerate(tree.spans)
        if tree.turn_of(at) in (None, turn)
        and (span.trace == first.trace or span.start < first.start)
        and not span.tool
    )
    return next((one.asked for one in (whole.get(first.trace, Words()), *early) if one.asked), None)


def _requests(agent: str | None, words: Words) -> list[Row]:
    rows = []
    for tool, arguments in words.requests:
        rows += passage("request", agent, arguments, tool=tool)
    return rows


class Script:
    """Gives the passages of each span as it starts and as it ends, which must be asked in order.

    `replies` has the final reply of each turn. `whole` has what a trace's own record says.
    """

    def __init__(self, tree: Tree, calls: dict[int, Inference], whole: dict[str, Words]) -> None:
        self._tree, self._whole, spans = tree, whole, tree.spans
        self._calls = {at: call for at, call in sorted(calls.items()) if any(call.words)}
        self._prompted = {call.agent for call in self._calls.values() if call.words.seen}
        self._modelled = {c.turn for c in self._calls.values() if c.words.said or c.words.requests}
        self.replies = {at: self._own_reply(at) for at in tree.turns}
        # A turn that hands over has only the transfer's receipt as its output.
        self.replies |= {c.turn: None for c in calls.values() if c.requests and c.turn is not None}
        for call in self._calls.values():
            said = call.words.said
            for tool, text in reversed(call.words.requests):
                said = text if tool in _FINAL_TOOLS else said
            if said and call.turn is not None:
                self.replies[call.turn] = said
        self._agents = set(map(slug, set(tree.turns.values())))
        self._speaking = tree.above([*tree.turns, *calls])
        self._passed_up = {(tree.within[at], said) for at, said in self.replies.items()}
        self._graphs = tree.above(tree.nodes, tree.tools)
        self._subgraphs = {tree.within[at] for at in tree.nodes if at in tree.turns} & self._graphs
        self._teams = tree.above(tree.turns)
        self._working = self._teams | tree.above(tree.tools)
        self._delegations = {tree.tool_around[at] for at in tree.turns}
        # A stray model call may have a trace of its own, and gives the user nothing.
        roots = [at for at in tree.roots if at in tree.turns or at in self._teams] or tree.roots
        by_end = sorted(roots, key=lambda at: (not spans[at].parent, spans[at].end))
        self._last_roots = {*{spans[at].trace: at for at in by_end}.values()}
        self._unanswered = defaultdict[tuple[str | None, str], int](int)
        self._copies = copied_tools(tree)

    def opening(self, at: int) -> list[Row]:
        tree, span = self._tree, self._tree.spans[at]
        if call := self._calls.get(at):
            rows = passage("prompt", call.agent, *call.words.seen)
            return rows + self._spoken(call) if at in self._working else rows
        if span.kind == "tool" and at not in self._copies:
            agent = tree.agent_around(at) or span.owner
            if not self._unanswered[key := (agent, slug(span.tool or ""))]:
                return _requests(agent, span.words)
            self._unanswered[key] -= 1
        elif at in tree.turns and not self._prompted:
            return passage("prompt", tree.turns[at], *span.words.seen)
        return []

    def closing(self, at: int) -> list[Row]:
        tree, span, call = self._tree, self._tree.spans[at], self._calls.get(at)
        rows = self._spoken(call) if call and at not in self._working else []
        if at in tree.turns and at not in self._modelled:
            said = self.replies[at]
            # A turn that only hands on what the agents inside it said has no reply of its own.
            if (at, said) not in self._passed_up and at not in self._subgraphs:
                rows += passage("reply", tree.turns[at], said)
        if span.kind == "tool" and at not in self._copies:
            agent = tree.agent_around(at) or span.owner
            to = span.transfer
            if not (at in self._delegations or (to and (to.certain or to.target in self._agents))):
                rows += passage("result", agent, span.words.said, tool=span.tool)
            elif agent not in self._prompted:
                rows += passage("prompt", agent, span.words.said)
        if at in self._last_roots:
            rows += passage("output", None, self._output(at))
        return rows

    def _spoken(self, call: Inference) -> list[Row]:
        for tool, _ in call.words.requests:
            self._unanswered[call.agent, slug(tool)] += 1
        return passage("reply", call.agent, call.words.said) + _requests(call.agent, call.words)

    def _own_reply(self, at: int) -> str | None:
        span, tool = self._tree.spans[at], self._tree.tool_around[at]
        if span.step is not None:
            return span.words.said
        # What a sub-agent returns is the result of the tool that ran it.
        returned = None if tool is None else self._tree.spans[tool]
        is_a_handover = returned and returned.transfer and not returned.transfer.returns
        result = returned.words.said if returned and not is_a_handover else None
        return span.words.answer or span.words.said or result

    def _output(self, root: int) -> str | None:
        """What the user got: never all of a graph's state, or every reply would seem delivered."""
        tree, at = self._tree, root
        for _ in tree.spans:
            words, children = tree.spans[at].words, tree.children[at]
            if nodes := [child for child in children if tree.spans[child].step is not None]:
                return self._left_by(nodes, words.answer)
            if at == root:
                words = words.filled(self._whole.get(tree.spans[at].trace, Words()))
            said = words.answer or (words.said if at not in self._graphs else None)
            if said and tree.spans[at].kind != "tool":
                return said
            if at in tree.turns and at not in self._teams:
                return self.replies[at]
            busy = [
                c for c in children if c in tree.turns or c in self._speaking or c in self._calls
            ]
            if not busy:
                break
            at = max(busy, key=lambda child: (tree.spans[child].end, child))
        turn = tree.turn_of(at)
        return None if turn is None else self.replies[turn]

    def _left_by(self, nodes: list[int], answer: str | None) -> str | None:
        """What a graph's last step added. If that only chose a route, the answer in its state."""
        spans = self._tree.spans
        for step in sorted({spans[at].step or 0 for at in nodes}, reverse=True):
            last = [at for at in nodes if spans[at].step == step]
            added = (spans[at].words.said or self.replies.get(at) for at in last)
            texts = [text for text in added if text and is_substantive(text)]
            if answer and (not texts or any(answer in text for text in texts)):
                return answer
            if texts:
                return "\n\n".join(texts)
        return None
