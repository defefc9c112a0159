"""How work came to each turn of a run."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict

from swarmscope.importers.rows import Row
from swarmscope.importers.spans.calls import Inference, copied_tools
from swarmscope.importers.spans.tree import Tree
from swarmscope.importers.transfers import UNKNOWN_TARGET, UNREADABLE_TARGET, Resolver, Transfer
from swarmscope.io.faults import Faults


def handoffs_in(
    tree: Tree, calls: dict[int, Inference], task: str | None, where: str, faults: Faults
) -> dict[int, list[Row]]:
    """The handoffs of one run, each under the turn that it led to, or else under its own span.

    A turn gets its sender from the best evidence alone: a stated transfer, then nesting, then
    order. A call that shows in two of these ways is therefore one edge.
    """
    found, given_up = _stated(tree, _transfers(tree, calls), where, faults)
    order = _Order(tree)
    outside = [at for at, turn in enumerate(tree.within) if turn is None and at not in tree.turns]
    from_user = {task, *(tree.spans[at].words.asked for at in outside)}
    for at in sorted(tree.turns):
        if at not in found:
            found[at] = _implied(tree, at, order, where, faults)
        for row in found[at]:
            if row.source != row.target and _is_waiting(tree, at, given_up):
                row.label = "reentrant"
            row.text = row.text or _instruction(tree, at, from_user)
    return found


def _instruction(tree: Tree, at: int, from_user: set[str | None]) -> str | None:
    """A turn's own input, or else the arguments of the tool that ran it.

    A node's input is the graph's state, and the user's words come with any shared history. Neither
    is the sender's instruction.
    """
    span, tool = tree.spans[at], tree.tool_around[at]
    if span.step is None and span.words.asked and span.words.asked not in from_user:
        return span.words.asked
    return None if tool is None else tree.spans[tool].words.asked


def _transfers(tree: Tree, calls: dict[int, Inference]) -> list[tuple[int, Transfer]]:
    """If no span shows a transfer and its target, those that models asked for are used instead."""
    copies = copied_tools(tree)
    shown = {at: s.transfer for at, s in enumerate(tree.spans) if s.transfer and at not in copies}
    asked = [(at, one) for at, call in sorted(calls.items()) for one in call.requests]
    if asked and not any(one.target for one in shown.values()):
        return asked
    # A handoff's own span may be inside that of the tool which made it.
    inner = {at: [shown[c].target for c in tree.children[at] if c in shown] for at in shown}
    return [
        (at, one)
        for at, one in shown.items()
        if at in tree.turns or not (one.target in inner[at] or (inner[at] and not one.target))
    ]


def _stated(
    tree: Tree, transfers: list[tuple[int, Transfer]], where: str, faults: Faults
) -> tuple[dict[int, list[Row]], set[int]]:
    """The transfers that spans state, and the turns whose sender gave up control to them."""
    if not transfers:
        return {}, set()
    turns, spawned = defaultdict(list), dict[int | None, int]()
    for at in sorted(tree.turns):
        turns[tree.turns[at]].append(at)
        spawned.setdefault(tree.tool_around[at], at)
    resolve = Resolver([*turns, *(name for span in tree.spans for name in span.members)])
    found, given_up = dict[int, list[Row]](), set[int]()
    for at, transfer in transfers:
        span, inside = tree.spans[at], spawned.get(at)
        source = span.sender or tree.agent_around(at) or span.owner
        target = resolve(transfer) if transfer.target else None
        if inside is not None and target not in turns:
            # The agent that ran inside the tool is the one that was meant, under another name.
            target = tree.turns[inside]
        if not source or not target:
            what = UNKNOWN_TARGET if transfer.target else UNREADABLE_TARGET
            faults.add(
                what if source else "Transfers outside any agent's turn were left out", where
            )
            continue
        later = turns.get(target, [])
        first = bisect_left(later, span.start, key=lambda turn: tree.spans[turn].start)
        free = (later[k] for k in range(first, len(later)) if later[k] not in found)
        if inside is not None and tree.turns[inside] == target:
            turn = inside
        else:
            turn = next(free, at) if target != source and tree.turns.get(at) != target else at
        turn = turn if tree.spans[turn].sender in (None, source) else at
        found.setdefault(turn, []).append(Row(source, target, transfer.text, "handoff"))
        if not transfer.returns:
            given_up.add(turn)
    return found, given_up


def _implied(tree: Tree, at: int, order: "_Order", where: str, faults: Faults) -> list[Row]:
    span, name, outer = tree.spans[at], tree.turns[at], tree.within[at]
    if span.sender:
        return [Row(span.sender, name, kind="handoff")] if span.sender != name else []
    before = order.before(at) if outer is None or span.step is not None else []
    if before is None:
        faults.add("Nodes that follow several others in parallel name no sender", where)
        return []
    if not before and outer is not None:
        return [Row(tree.turns[outer], name, kind="handoff", evidence="nested")]
    senders = (tree.turns[other] for other in before if tree.turns[other] != name)
    return [Row(sender, name, kind="handoff", evidence="order") for sender in senders]


def _is_waiting(tree: Tree, at: int, given_up: set[int]) -> bool:
    """Whether this turn is nested inside a turn of the same agent, which waits for its result."""
    inner = at
    for _ in range(100):
        if inner in given_up or (outer := tree.within[inner]) is None:
            break
        if tree.turns[inner := outer] == tree.turns[at]:
            return True
    return False


class _Order:
    """What ran before a turn: a graph's previous step, or else the last outermost turn to end."""

    def __init__(self, tree: Tree) -> None:
        self._tree, spans = tree, tree.spans
        self._steps: dict[int | None, dict[int, list[int]]] = defaultdict(dict)
        for at in sorted(tree.turns):
            if (step := spans[at].step) is not None:
                self._steps[tree.parent[at]].setdefault(step, []).append(at)
        outermost = [at for at in sorted(tree.turns) if tree.within[at] is None]
        self._ended = sorted((spans[at].end, at) for at in outermost)
        self._parallel, running = set[frozenset[str]](), dict[str, int]()
        for at in outermost:
            # A sender may outlast the start of its successor a little. A branch does so by more.
            middle, name = (spans[at].start + spans[at].end) // 2, tree.turns[at]
            running = {other: end for other, end in running.items() if end > spans[at].start}
            self._parallel |= {frozenset((name, one)) for one in running if running[one] > middle}
            running[name] = spans[at].end

    def before(self, at: int) -> list[int] | None:
        """None if this step and the last both have several nodes, so that the sender is unknown."""
        tree, span = self._tree, self._tree.spans[at]
        if span.step is not None:
            steps = self._steps[tree.parent[at]]
            earlier = steps.get(span.step - 1, [])
            triggers = set(re.split(r"""[:+,'"\[\]()]""", span.triggers)) - {span.agent}
            if named := [one for one in earlier if tree.turns[one] in triggers]:
                return named
            return None if len(earlier) > 1 and len(steps[span.step]) > 1 else earlier
        if not (last := bisect_right(self._ended, (span.start, at - 1))):
            return []
        other = self._ended[last - 1][1]
        return [] if frozenset((tree.turns[at], tree.turns[other])) in self._parallel else [other]
