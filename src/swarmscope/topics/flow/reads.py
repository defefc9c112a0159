"""Who read whose output: a reply was read by each agent whose later prompt holds its words."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec

from swarmscope.analysis.contracts import Analysis, Topic, shared
from swarmscope.document import Block, Row, Table
from swarmscope.io.progress import counted
from swarmscope.topics.flow.transcripts import Passage, Transcript, transcripts

BY_WORDS = "Matching is by runs of four words, so it misses a paraphrase."
_LEAST_TRACED, _ENOUGH_SEEN, _MOST_LISTED = 5, 8, 200


class TracedReply(msgspec.Struct, eq=False, gc=False):
    """A reply with `size` shingles that no other agent could have had from elsewhere.

    `at` is its place among the run's passages. `shown` counts those shingles in each agent's
    prompts, and `used` in whatever another agent or the run's output (None) later held.
    """

    passage: Passage
    at: int
    size: int
    shown: dict[str | None, int] = msgspec.field(default_factory=dict)
    used: dict[str | None, int] = msgspec.field(default_factory=dict)

    @property
    def readers(self) -> list[str]:
        enough = self._enough
        return [agent for agent, count in self.shown.items() if agent and count >= enough]

    @property
    def reached_anyone(self) -> bool:
        enough, shown = self._enough, self.shown
        if shown and max(shown.values()) >= enough:
            return True
        return any(count + shown.get(agent, 0) >= enough for agent, count in self.used.items())

    @property
    def _enough(self) -> float:
        """A few shingles are enough, since a framework may pass on only the start of a text."""
        return min(_ENOUGH_SEEN, self.size / 2)


def trace(transcript: Transcript) -> list[TracedReply]:
    """The run's replies that are long and distinctive enough to trace, with where they went."""
    traced, origin = [], dict[int, TracedReply]()
    had, known = defaultdict[str | None, set[int]](set), set[int]()
    private, sizes = defaultdict[str | None, set[int]](set), transcript.sizes
    for at, (passage, words) in enumerate(transcript.own_words()):
        agent, role = passage.agent, passage.role
        is_given, is_counted = role in ("prompt", "task"), role not in ("task", "result")
        for fragment in words - had[agent]:
            if not (reply := origin.get(fragment)):
                continue
            if (writer := reply.passage.agent) != agent and is_counted:
                counts = reply.shown if is_given else reply.used
                counts[agent] = counts.get(agent, 0) + sizes[fragment]
            if is_given:
                # Once another agent has seen these words, a later copy cannot be told apart.
                private[writer].discard(fragment)
        if not is_given and role != "output":
            private[agent] |= words - known
        own = words & private[agent] if role == "reply" else None
        if own and (size := transcript.size(own)) >= _LEAST_TRACED:
            traced.append(reply := TracedReply(passage, at, size))
            for fragment in own:
                origin[fragment] = reply
        known |= words
        had[agent] |= words
    return traced


@shared
def traced_replies(analysis: Analysis) -> dict[int, list[TracedReply]]:
    """By run, for the runs whose prompts are in the log."""
    runs = [one for one in transcripts(analysis) if one.of_role("prompt")]
    return {one.run: trace(one) for one in counted(runs, "Tracing reads", len(runs), "runs")}


@shared
def read_rows(analysis: Analysis) -> list[Row]:
    """For each pair of agents, how many of the source's replies the target read."""
    replies = (reply for run in traced_replies(analysis).values() for reply in run)
    counts = Counter([(one.passage.agent, reader) for one in replies for reader in one.readers])
    pairs = sorted(pair for pair in counts if pair[0] is not None)
    return [{"source": one, "target": other, "count": counts[one, other]} for one, other in pairs]


def _report(analysis: Analysis) -> Iterator[Block]:
    if analysis.is_study:
        return
    written = Counter(one.passage.agent for run in traced_replies(analysis).values() for one in run)
    pairs = sorted(read_rows(analysis), key=lambda pair: -pair["count"])
    rows = [
        [source[:200], target[:200], f"{count:,}", f"{count / written[source]:.0%}"]
        for source, target, count in map(dict.values, pairs[:_MOST_LISTED])
    ]
    header = ["Writer", "Reader", "Replies read", "Share of the writer's replies"]
    note = (
        "An agent read a reply if its text is in one of that agent's later prompts. Replies that "
        f"are too short or too common to trace are left out. {BY_WORDS}"
    )
    more = f": the busiest {_MOST_LISTED} of {len(pairs):,}" if len(pairs) > _MOST_LISTED else ""
    yield Table(f"Who read whose output{more}", header, rows, note)


TOPIC = Topic(report=_report)
