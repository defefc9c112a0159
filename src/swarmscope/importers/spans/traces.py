"""Gathering spans into runs. They may come from many files, in any order, and more than once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import astuple, replace

from swarmscope.importers import asides
from swarmscope.importers.rows import Row, trimmed
from swarmscope.importers.spans.calls import mark_copies
from swarmscope.importers.spans.content import Words
from swarmscope.importers.spans.conventions import Span, interpret
from swarmscope.importers.spans.joining import joined
from swarmscope.importers.spans.runs import TracedRun
from swarmscope.importers.spans.tree import Key, Tree
from swarmscope.io.faults import Faults
from swarmscope.io.progress import counted

WHERE = "spans"


class Traces:
    def __init__(self) -> None:
        self._spans: dict[Key, Span] = {}
        self._notes: list[Span] = []
        self._files: dict[Key, object] = {}
        self._repeats = 0

    def __len__(self) -> int:
        return len(self._spans)

    def add(self, spans: Iterable[Span], file: object = WHERE) -> None:
        """Of two exports of a span, the one that ends later is kept, and then the fuller one."""
        for span in spans:
            if span.kind == "note":
                self._notes.append(span)
                continue
            self._files.setdefault(key := (span.trace, span.id), file)
            if (known := self._spans.setdefault(key, span)) is span:
                continue
            if whole := _completed(known, span):
                self._spans[key] = whole
            else:
                self._repeats += 1
                self._spans[key] = max(known, span, key=_fullness)

    def runs(self, faults: Faults) -> Iterator[list[Row]]:
        """The rows of each run."""
        if self._repeats:
            faults.add("Spans that were exported again count once", WHERE, times=self._repeats)
        runs = self._runs(faults) if self._spans else []
        mark_copies(call for run in runs for call in run.calls.values())
        members: list[str] = []
        for run in counted(runs, "Putting spans in order", len(runs), "runs"):
            # Agents may be created in traces of their own, before the run that uses them.
            members += run.members()
            if not run.is_empty():
                first = run.tree.spans[0]
                file = asides.first_file(self._files[first.trace, first.id])
                rows = [file, *run.rows(), *map(asides.member, dict.fromkeys(members))]
                for row in rows:
                    row.run = run.name
                yield rows
                members = []

    def _runs(self, faults: Faults) -> list[TracedRun]:
        spans, notes = self._annotated(faults)
        spans.sort(key=lambda s: (s.start, -s.end, s.trace, s.id))
        runs, hosts = joined(spans, (note for own in notes.values() for note in own), faults)
        names = {span.agent for span in spans} | {span.sender for span in spans}
        if any(name and name != name.strip() for name in names):
            runs = [[_tidied(span, faults) for span in run] for run in runs]
        found = []
        for run in counted(runs, "Linking spans", len(runs), "runs"):
            own = [note for trace in dict.fromkeys([s.trace for s in run]) for note in notes[trace]]
            found.append(TracedRun(Tree(run, hosts), own, faults))
        return found

    def _annotated(self, faults: Faults) -> tuple[list[Span], dict[str, list[Span]]]:
        """The spans with the text that log records hold for them, and each trace's other notes."""
        spans, notes = dict(self._spans), defaultdict[str, list[Span]](list)
        traces, logged = {trace for trace, _ in spans}, dict[Key, Words]()
        seen = set[tuple[Key, int, Words]]()
        for note in sorted(self._notes, key=lambda note: note.start):
            key, about = (note.trace, note.id), note.description
            if key in spans and any(note.words):
                if (key, note.start, note.words) not in seen:
                    seen.add((key, note.start, note.words))
                    earlier = logged.get(key, Words())
                    logged[key] = note.words.filled(earlier)._replace(
                        seen=earlier.seen + note.words.seen
                    )
            elif note.trace in traces and (not note.id or about.scores or about.wanted):
                notes[note.trace].append(note)
            else:
                faults.add(
                    "Logs, metrics and scores that add nothing to a span were skipped", WHERE
                )
        for key, words in logged.items():
            spans[key] = replace(spans[key], words=spans[key].words.filled(words))
        return list(spans.values()), notes


def _completed(one: Span, other: Span) -> Span | None:
    """A LangSmith run from its post and its patch, if that is what these are."""
    if not one.half or not other.half or one.half[0].form == other.half[0].form == "post":
        return None
    post, patch = sorted(
        (one.half[0], other.half[0]), key=lambda raw: (raw.form != "post", raw.end)
    )
    metadata = post.attributes["metadata"] | patch.attributes["metadata"]
    whole = replace(
        post,
        end=max(post.end, patch.end),
        attributes=post.attributes | patch.attributes | {"metadata": metadata},
        around=(*patch.around, *post.around),
    )
    return interpret(whole, one.half[1])


def _tidied(span: Span, faults: Faults) -> Span:
    agent, sender = span.agent, span.sender
    agent, sender = agent and trimmed(agent, faults), sender and trimmed(sender, faults)
    return replace(span, agent=agent, sender=sender)


def _fullness(span: Span) -> tuple[int, int, str]:
    fields = (*astuple(replace(span, missing=0)), *span.words)
    return span.end, sum(map(bool, fields)), repr(span)
