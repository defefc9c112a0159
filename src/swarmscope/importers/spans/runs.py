"""The rows of one run, in the order in which things happened."""

from collections.abc import Iterator, Sequence
from itertools import islice

from swarmscope.importers import asides
from swarmscope.importers.rows import MISSING, Row
from swarmscope.importers.spans.calls import calls_in
from swarmscope.importers.spans.conventions import Span
from swarmscope.importers.spans.descriptions import MAX_ATTRIBUTES
from swarmscope.importers.spans.handoffs import handoffs_in
from swarmscope.importers.spans.passages import Script, task_of
from swarmscope.importers.spans.tree import Tree
from swarmscope.io.faults import Faults


class TracedRun:
    """`notes` are the scores and records that describe its traces."""

    def __init__(self, tree: Tree, notes: Sequence[Span], faults: Faults) -> None:
        self.tree, self.name, self._notes = tree, tree.spans[0].trace, notes
        self._faults, self._where = faults, (where := f"trace {self.name}")
        if missing := sum(span.missing for span in tree.spans):
            faults.add(MISSING, where, times=missing)
        if tree.orphans:
            what = "Spans whose parent is missing were taken as roots"
            faults.add(what, where, times=tree.orphans)
        self.calls = calls_in(tree, where, faults)

    def is_empty(self) -> bool:
        """Whether no agent acts and no model is paid, as in the trace of a health check."""
        paid = any(call.usage and not call.is_a_copy for call in self.calls.values())
        return not (self.tree.turns or paid or any(span.transfer for span in self.tree.spans))

    def members(self) -> list[str]:
        return [name for span in self.tree.spans for name in span.members]

    def rows(self) -> list[Row]:
        tree = self.tree
        calls = {at: call for at, call in self.calls.items() if not call.is_a_copy}
        whole = {note.trace: note.words for note in self._notes if any(note.words)}
        task = task_of(tree, whole)
        handoffs = handoffs_in(tree, calls, task, self._where, self._faults)
        script = Script(tree, calls, whole)
        rows = asides.passage("task", None, task)
        for at, opens in tree.in_time():
            if not opens:
                rows += script.closing(at)
                continue
            if at in handoffs:
                rows += handoffs[at]
            if at in tree.turns:
                rows.append(Row(tree.turns[at], None, script.replies[at], "turn"))
            if (call := calls.get(at)) and call.usage:
                rows.append(call.usage.as_row(call.agent))
            rows += script.opening(at)
        return [*rows, *self._description()]

    def _description(self) -> Iterator[Row]:
        spans = self.tree.spans
        roots = [spans[at] for at in self.tree.roots]
        roots = [root for root in roots if not root.parent] or roots
        # A server's span, or a tracer's own, may be wrapped around the one that the user started.
        only = (self.tree.children[at] for at in self.tree.roots)
        wrapped = [spans[children[0]] for children in only if len(children) == 1]
        heads = [one.description for one in (*wrapped, *roots, *self._notes)]
        # Of several values the last counts, so those of the whole run come after the others.
        everything = [*filter(any, [span.description for span in spans]), *heads]
        own = dict(pair for one in heads for pair in one.own)
        stated = dict(islice(own.items(), MAX_ATTRIBUTES))
        if session := next((one.session for one in (*spans, *self._notes) if one.session), None):
            stated["session.id"] = session
        stated |= dict(pair for one in everything for pair in one.wanted)
        # The first score is the outcome, so there the whole run's come first.
        scores = dict(pair for one in heads for pair in one.scores)
        inner = dict(pair for one in everything for pair in one.scores)
        if timed := [span for span in spans if span.start]:
            lasted = max(span.end for span in timed) - min(span.start for span in timed)
            yield from asides.duration(lasted / 1e9)
        yield asides.status(any(root.description.failed for root in roots))
        yield from (asides.attribute(name, value) for name, value in stated.items())
        yield from (asides.score(name, value) for name, value in (scores | inner).items())
