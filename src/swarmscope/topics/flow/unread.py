"""Agents whose replies nobody reads."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

import msgspec
import polars as pl

from swarmscope.analysis.contracts import Detector, Incidents, Judgement, Scope, Topic
from swarmscope.document import Exhibit, Verdict, phrases
from swarmscope.stats.words.shingles import words_of
from swarmscope.topics.flow.costs import Waste, cost_of_agents
from swarmscope.topics.flow.evidence import quoting
from swarmscope.topics.flow.reads import BY_WORDS, TracedReply, traced_replies
from swarmscope.topics.flow.transcripts import PROMPTS, REPLIES, Passage, Transcript, transcripts_of

NEARLY_ALL, LEAST_REPLIES = 0.9, 5
_TELLING, _LEAST_ROUTED = 0.8, 3


class _Handed(msgspec.Struct, gc=False):
    """A reply that ended a turn. `following` is the agent that acted next, if any did."""

    run: int
    passage: Passage
    read: bool
    following: str | None


def _judge(scope: Scope) -> Judgement:
    """A reply is unread if it reaches no other agent's prompt, and not the run's output.

    Only a reply that ends its agent's turn counts, and not a routing decision that was acted on.
    An agent is blamed if 90% of five or more such replies are unread. There is no null.
    """
    traced, by_agent = traced_replies(scope.analysis), defaultdict[str, list[_Handed]](list)
    runs = [one for one in transcripts_of(scope) if one.run in traced]
    for transcript in runs:
        for agent, reply in _handed_on(transcript, traced[transcript.run]):
            by_agent[agent].append(reply)
    if not by_agent:
        text = "No reply can be traced: each is too short or too common, or nothing follows it."
        return Judgement("not_measurable", text, incidents=Incidents())
    unread = {agent: _unread(replies) for agent, replies in by_agent.items()}
    ranked = sorted(unread, key=lambda agent: -len(unread[agent]))
    suspects = [one for one in ranked if len(unread[one]) >= NEARLY_ALL * len(by_agent[one])]
    blamed = [one for one in suspects if len(by_agent[one]) >= LEAST_REPLIES]
    incidents = Incidents({one.run for one in runs})
    for reply in (reply for agent in dict.fromkeys(blamed + ranked) for reply in unread[agent]):
        incidents.add(reply.run, reply.passage.event)
    total, lost = sum(map(len, by_agent.values())), sum(map(len, unread.values()))
    verdict: Verdict = "present" if blamed else "absent"
    text = f"{total - lost:,} of the {total:,} replies that can be traced were read."
    cost = cost_of_agents(scope, blamed) if blamed else Waste()
    if named := blamed or suspects:
        count, of = (sum(len(some[one]) for one in named) for some in (unread, by_agent))
        text = (
            f"{count:,} of {of:,} replies by {phrases.names(named)} reached no other agent's "
            "prompt, and not the final output."
        )
    if blamed:
        text += f"{cost.sentence('That work used')}"
    elif suspects or total < LEAST_REPLIES:
        verdict, text = "inconclusive", f"{text} A verdict needs {LEAST_REPLIES} from one agent."
    numbers = {"agents": blamed, "value": lost / total, "replies": total} | cost._asdict()
    evidence = partial(_shown, [reply for agent in blamed for reply in unread[agent]])
    text, advice = f"{text} {BY_WORDS}", "Try passing those replies on, or removing the step."
    return Judgement(verdict, text, numbers, evidence, incidents=incidents, advice=advice)


def _shown(replies: list[_Handed]) -> Iterator[Exhibit]:
    for reply in replies:
        yield Exhibit([quoting("Nobody read this", reply.run, [reply.passage])])


def _handed_on(transcript: Transcript, traced: list[TracedReply]) -> Iterator[tuple[str, _Handed]]:
    """The replies that end a turn, and whose fate the log shows."""
    passages, by_place = transcript.passages, {reply.at: reply for reply in traced}
    unseen = transcript.billed - {passage.agent for passage in transcript.of_role("prompt")}
    has_output = bool(transcript.of_role("output"))
    later, following, blind = set[str | None](), None, False
    next_act: dict[str | None, tuple[str, int | None]] = {}
    for at in reversed(range(len(passages))):
        passage = passages[at]
        if (agent := passage.agent) and at in by_place:
            role, event = next_act.get(agent, (None, None))
            goes_on = not passage.target and (following == agent or event == passage.event)
            is_shown = read = by_place[at].reached_anyone
            # With no output in the log, the last reply may have been the answer.
            if not (read or blind) and (has_output or at != traced[-1].at):
                is_shown = passage.target in later if passage.target else bool(later - {agent})
            if is_shown and role != "request" and not goes_on:
                yield agent, _Handed(transcript.run, passage, read, following)
        if passage.role in ("prompt", "output"):
            later.add(agent)
        elif passage.role in ("reply", "request"):
            next_act[agent], following = (passage.role, passage.event), agent
            blind = blind or agent in unseen


def _unread(replies: list[_Handed]) -> list[_Handed]:
    unread = [reply for reply in replies if not reply.read]
    return [] if unread and _route(replies) else unread


def _route(replies: list[_Handed]) -> bool:
    """Whether these replies decide who acts next: they name that agent, or a word foretells it."""
    routes = Counter(reply.following for reply in replies)
    if len(routes) < 2:
        return False
    words = [{*own} for own in words_of(pl.Series([reply.passage.text for reply in replies]))]
    names = words_of(pl.Series([reply.following or "finish" for reply in replies]))
    named = sum(own.issuperset(name) for own, name in zip(words, names, strict=True))
    if 2 * named >= len(replies):
        return True
    everywhere = Counter(word for own in words for word in own)
    for route, taken in routes.items():
        if min(taken, len(replies) - taken) >= _LEAST_ROUTED:
            pairs = zip(words, replies, strict=True)
            here = Counter(word for own, one in pairs if one.following == route for word in own)
            gaps = (
                n / taken - (everywhere[w] - n) / (len(replies) - taken) for w, n in here.items()
            )
            if max(gaps) >= _TELLING:
                return True
    return False


_QUESTION = "Does an agent write what nobody reads?"
_UNREAD = Detector(
    "unread_output", _QUESTION, _judge, (REPLIES, PROMPTS), is_problem=True, per_run=True
)
TOPIC = Topic(detectors=(_UNREAD,))
