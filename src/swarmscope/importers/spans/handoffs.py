"""How work came to each turn of a run, and what each agent's model calls used."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from swarmscope.importers.rows import Row
from swarmscope.importers.spans.tree import Tree
from swarmscope.importers.transfers import UNKNOWN_TARGET, Resolver
from swarmscope.io.faults import Faults


def rows_of(tree: Tree, where: str, faults: Faults) -> Iterator[Row]:
    """The rows of one run. A turn gets its sender from the best evidence alone: a stated transfer,
    then nesting, then order. A call that shows in two of these ways is therefore one edge.

    Tokens count on the innermost span that has any, since outer ones repeat or sum them.
    """
    stated, order = _stated(tree, where, faults), _Order(tree)
    own = [bool(span.usage and not span.usage.source) for span in tree.spans]
    totals, modelled = tree.above(own), any(own)
    for at in tree.in_time():
        span, name = tree.spans[at], tree.turns.get(at)
        for row in stated.get(at) or (_implied(tree, at, order, where, faults) if name else []):
            row.label = "reentrant" if name and _is_waiting(tree, at) else None
            yield row
        if name:
            yield Row(name, kind="turn")
        if (usage := span.usage) and at not in totals and not (usage.source and modelled):
            agent = usage.source or name or tree.agent_around(at)
            yield Row(**usage._replace(source=agent)._asdict(), kind="usage")


def _stated(tree: Tree, where: str, faults: Faults) -> dict[int, list[Row]]:
    """The transfers that spans state, keyed by the target's next turn, or else by their own span.

    If no tool span shows a transfer, the transfers that models asked for are used instead.
    """
    turns = defaultdict(list)
    for at in sorted(tree.turns):
        turns[tree.turns[at]].append(at)
    resolve, found = Resolver(turns), dict[int, list[Row]]()
    transfers = [span.transfer for span in tree.spans]
    transfers = transfers if any(transfers) else [span.request for span in tree.spans]
    for at, (span, transfer) in enumerate(zip(tree.spans, transfers, strict=True)):
        # Two instrumentations may each give one call a span, the one inside the other.
        if not transfer or any(transfers[child] == transfer for child in tree.children[at]):
            continue
        source = span.sender or tree.agent_around(at)
        if not source or not (target := resolve(transfer)):
            what = UNKNOWN_TARGET if source else "Transfers outside any agent's turn were left out"
            faults.add(what, where)
            continue
        later = turns.get(target, [])
        first = bisect_left(later, span.start, key=lambda turn: tree.spans[turn].start)
        free = (later[k] for k in range(first, len(later)) if later[k] not in found)
        turn = next(free, at) if target != source else at
        turn = turn if tree.spans[turn].sender in (None, source) else at
        found[turn] = [Row(source, target, transfer.text, "handoff")]
    return found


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


def _is_waiting(tree: Tree, at: int, depth: int = 100) -> bool:
    """Whether this turn is nested inside an unfinished turn of the same agent."""
    outer = tree.within[at]
    while outer is not None and tree.turns[outer] != tree.turns[at] and (depth := depth - 1):
        outer = tree.within[outer]
    return outer is not None and depth > 0


class _Order:
    """What ran before a turn: a graph's previous step, or else the last outermost turn to end."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._steps: dict[int | None, dict[int, list[int]]] = defaultdict(dict)
        for at in sorted(tree.turns):
            if (step := tree.spans[at].step) is not None:
                self._steps[tree.parent[at]].setdefault(step, []).append(at)
        outermost = (at for at in tree.turns if tree.within[at] is None)
        self._ended = sorted((tree.spans[at].end, at) for at in outermost)

    def before(self, at: int) -> list[int] | None:
        """None if this step and the last both have several nodes, so that the sender is unknown."""
        span = self._tree.spans[at]
        if span.step is not None:
            steps = self._steps[self._tree.parent[at]]
            earlier = steps.get(span.step - 1, [])
            return None if len(earlier) > 1 and len(steps[span.step]) > 1 else earlier
        last = bisect_right(self._ended, (span.start, at - 1))
        return [self._ended[last - 1][1]] if last else []
