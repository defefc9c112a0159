"""Replies that mostly copy what their readers already had."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from operator import is_not
from typing import NamedTuple

from swarmscope.analysis.contracts import Detector, Incidents, Judgement, Scope, Topic
from swarmscope.document import Exhibit, Verdict, phrases
from swarmscope.topics.flow.costs import Waste, cost_of_writing
from swarmscope.topics.flow.evidence import quoting
from swarmscope.topics.flow.reads import BY_WORDS
from swarmscope.topics.flow.transcripts import REPLIES, Passage, Transcript, transcripts_of

LONG, OFTEN, LEAST_ECHOES = 40, 0.2, 3
_LEAST_REPLIES, _CHARACTERS_A_TOKEN = 10, 4


class _Copy(NamedTuple):
    """A reply, its fragments less boilerplate, and those of them that had been said before."""

    reply: Passage
    words: set[int]
    copied: set[int]


def _judge(scope: Scope) -> Judgement:
    """A reply of 40 words or more is an echo if over half of it is copied from messages that its
    reader already had, and a quarter from other agents' messages. So a revised draft is none, and
    nor is a text that is passed to someone new.

    An agent is blamed for three or more echoes that make up a fifth of its replies. Tokens are
    estimated at four characters each, and leave out the prompts that then carry the copy.
    """
    runs = transcripts_of(scope)
    replies = Counter(reply.agent for one in runs for reply in one.of_role("reply"))
    echoes = [(one.run, *echo) for one in runs for echo in _echoes(one)]
    counts = Counter(reply.agent for _, reply, _ in echoes if reply.agent)
    suspects = [agent for agent, count in counts.most_common() if count >= OFTEN * replies[agent]]
    blamed = [agent for agent in suspects if counts[agent] >= LEAST_ECHOES]
    incidents, wasted = Incidents({one.run for one in runs}), Counter[str]()
    for run, reply, share in sorted(echoes, key=lambda echo: echo[1].agent not in blamed):
        incidents.add(run, reply.event)
        if reply.agent in blamed:
            wasted[reply.agent] += round(share * len(reply.text) / _CHARACTERS_A_TOKEN)
    named = blamed or suspects
    count = sum(counts[one] for one in named) if named else len(echoes)
    of = sum(replies[one] for one in named) if named else replies.total()
    text = (
        f"{count:,} of {of:,} replies{f' by {phrases.names(named)}' if named else ''} were mostly "
        "copied from messages that their readers already had."
    )
    verdict: Verdict = "present" if blamed else "absent"
    cost = cost_of_writing(scope, wasted) if blamed else Waste()
    if blamed:
        text += f"{cost.sentence('Writing the copies took about')}"
    elif suspects or replies.total() < _LEAST_REPLIES:
        verdict, text = "inconclusive", f"{text} The log is too small for a verdict."
    numbers = {"agents": blamed, "value": len(echoes) / max(1, replies.total())} | cost._asdict()
    evidence = partial(_shown, runs, [(run, one) for run, one, _ in echoes if one.agent in blamed])
    text, advice = f"{text} {BY_WORDS}", "Try asking for only what is new."
    return Judgement(verdict, text, numbers, evidence, incidents=incidents, advice=advice)


def _shown(runs: list[Transcript], echoes: list[tuple[int, Passage]]) -> Iterator[Exhibit]:
    """Each echo, after the earlier reply of another agent that it has most in common with."""
    by_run = {one.run: one for one in runs}
    for run, echo in echoes:
        before = takewhile(partial(is_not, echo), by_run[run].of_role("reply"))
        others = [one for one in before if one.agent != echo.agent]
        shared = [by_run[run].size({*echo.fragments} & {*one.fragments}) for one in others]
        source = [others[shared.index(max(shared))]] if others else []
        yield Exhibit([quoting("Said before", run, source), quoting("Mostly a copy", run, [echo])])


def _echoes(transcript: Transcript) -> Iterator[tuple[Passage, float]]:
    """Each echo, and the share of it that its reader had. The reader is a message's recipient, or
    else the first other agent to be shown the reply."""
    spoken = [one for reply in transcript.of_role("reply") for one in reply.fragments]
    if len(spoken) == len({*spoken}):
        return
    had, said = defaultdict[str | None, set[int]](set), set[int]()
    wrote, heard_by_all = defaultdict[str | None, set[int]](set), set[int]()
    waiting, size = dict[str | None, _Copy](), transcript.size
    for passage, words in transcript.own_words():
        agent = passage.agent
        for writer, copy in list(waiting.items()) if passage.role == "prompt" else ():
            if writer != agent and 2 * size(copy.words & words) > size(copy.words):
                del waiting[writer]
                # The reader may be shown the original and its copy in one prompt.
                counts = Counter(passage.fragments)
                held = {one for one in copy.copied if one in had[agent] or counts[one] > 1}
                if (share := size(held) / size(copy.words)) > 0.5:
                    yield copy.reply, share
        if passage.role == "reply":
            copied = words & said
            if copied and LONG <= size(words) <= 4 * size(copied - wrote[agent]):
                if not (passage.target or passage.broadcast):
                    waiting[agent] = _Copy(passage, words, copied)
                else:
                    held = copied & heard_by_all | copied & had[passage.target]
                    if (share := size(held) / size(words)) > 0.5:
                        yield passage, share
            wrote[agent] |= words - said
            said |= words
            if passage.broadcast:
                heard_by_all |= words
            elif passage.target:
                had[passage.target] |= words
        if agent:
            had[agent] |= words


_QUESTION = "Does an agent copy what its readers already have?"
_ECHO = Detector("echoed_text", _QUESTION, _judge, (REPLIES,), is_problem=True, per_run=True)
TOPIC = Topic(detectors=(_ECHO,))
