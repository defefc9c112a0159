"""Laps in which the same agents add almost nothing new to a run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import filterfalse
from operator import attrgetter
from statistics import median

import msgspec

from swarmscope.stats.words.shingles import WIDTH
from swarmscope.topics.flow.boilerplate import in_nearly_all
from swarmscope.topics.flow.routes import LEAST_LAPS
from swarmscope.topics.flow.transcripts import Passage, Transcript

LITTLE_NEW = 0.35
_WITHIN, _LONGEST_LAP, _KEEPS = 20, 200, 0.9
_LONG_REPLY, _LONGEST_REQUEST = 50, 100
_ONE_CHANGED_WORD = WIDTH


class Step(msgspec.Struct, eq=False):
    """What an agent said at one go, with the tools that it called and their results.

    `fresh` counts the shingles that are new to the run, and `again` those that only this agent had
    said. Quoting others is neither. It `repeats_content` if it is thin even without the header that
    its agent always writes. `before` is the step that passed the work on to this one.
    """

    agent: str
    target: str | None
    event: int | None
    before: "Step | None"
    fresh: int = 0
    again: int = 0
    words: int = 0
    repeats_content: bool = False
    parts: list[Passage] = msgspec.field(default_factory=list)


def is_thin(steps: Collection[Step]) -> bool:
    """Whether under 35% of these steps is new."""
    return _is_little(sum(step.fresh for step in steps), sum(step.again for step in steps))


def _is_little(fresh: int, again: int) -> bool:
    return not fresh or fresh < LITTLE_NEW * (fresh + again)


def steps_of(transcript: Transcript) -> list[Step]:
    steps, latest, holding = list[Step](), dict[str, Step](), dict[str | None, Step]()
    for passage in transcript.of_role("reply", "request", "result"):
        if not (agent := passage.agent):
            continue
        role = latest[agent].parts[-1].role if agent in latest else None
        goes_on = passage.role == "result" or (passage.role == "request" and role != "result")
        if not (role and goes_on):
            before = holding.pop(agent, steps[-1] if steps else None)
            target = None if passage.broadcast else passage.target
            latest[agent] = holding[target] = Step(agent, target, passage.event, before)
            steps.append(latest[agent])
        latest[agent].parts.append(passage)
    _count_new_words(steps, transcript.size)
    return steps


def _count_new_words(steps: list[Step], size: Callable[[Iterable[int]], int]) -> None:
    every = [one for step in steps for part in step.parts for one in part.fragments]
    if len(every) == len({*every}):
        # Nothing is said twice, as in most healthy runs.
        for step in steps:
            for part in step.parts:
                step.words = step.fresh = step.fresh + size(part.fragments)
        return
    said, alone = set[int](), dict[int, str | None]()
    previous, growing = dict[str, tuple[set[int], int]](), dict[str, bool]()
    headers = {
        agent: in_nearly_all([step.parts[0].fragments for step in own])
        for agent, own in _by_agent(steps).items()
    }
    for step in steps:
        agent, words = step.agent, {one for part in step.parts for one in part.fragments}
        step.words = step.fresh = size(words)
        grew = agent not in previous and step.words > WIDTH
        if old := words & said:
            own = {one for one in old if alone[one] == agent}
            alone |= dict.fromkeys(old - own)
            if agent in previous:
                # A draft that keeps adding to its last version is progress, however long it is.
                last, length = previous[agent]
                grew = size(words & last) >= _KEEPS * length and step.words > length + WIDTH
            own = set() if grew and growing.get(agent) else own
            step.fresh, step.again = step.words - size(old), size(own)
            step.repeats_content = _is_little(step.fresh, size(own - headers[agent]))
        alone |= dict.fromkeys(words - old, agent)
        said |= words
        previous[agent], growing[agent] = (words, step.words), grew


def _by_agent(steps: list[Step]) -> dict[str, list[Step]]:
    by_agent = defaultdict[str, list[Step]](list)
    for step in steps:
        by_agent[step.agent].append(step)
    return by_agent


def choices_of(runs: Iterable[list[Step]]) -> Counter[str]:
    """To how many different agents each agent passes the work."""
    steps = (step for own in runs for step in own)
    links = {(step.before.agent, step.agent) for step in steps if step.before}
    return Counter(source for source, target in links if source != target)


def stalls(steps: list[Step], choices: Counter[str]) -> Iterator[list[list[Step]]]:
    """Each stall, as its laps. A lap is the steps that brought the work back to an agent.

    A stall is three stale laps by the same agents. They must be in a row, unless each repeats a
    long reply: then they may lie within 20 of that agent's turns. A lap is stale if under 35% of
    it is new, and its last step changes one word at most, or adds less than that agent's good
    later steps add. So steady revisions of a draft are no stall.
    """
    if all(step.fresh and not step.again for step in steps):
        return
    for own in _by_agent(steps).values():
        if sum(_is_little(step.fresh, step.again) for step in own) < LEAST_LAPS:
            continue
        usual = median([step.fresh for step in own[1:] if not step.repeats_content] or [0])
        stale = defaultdict[frozenset[str], list[tuple[int, list[Step]]]](list)
        for at, step in enumerate(own):
            lap = _thin_lap(step, choices)
            slowed = len(lap) > 1 and step.repeats_content and step.fresh < usual
            if slowed or (lap and step.fresh <= _ONE_CHANGED_WORD):
                stale[frozenset([one.agent for one in lap])].append((at, lap))
        yield from filter(None, map(_bunched, stale.values()))


def _thin_lap(step: Step, choices: Counter[str]) -> list[Step]:
    """The lap that ends with this step, or nothing if either has enough that is new."""
    if not _is_little(step.fresh, step.again):
        return []
    lap, earlier, agent = [step], step.before, step.agent
    for _ in range(_LONGEST_LAP - 1):
        if earlier is None or earlier.agent == agent:
            break
        lap.append(earlier)
        earlier = earlier.before
    if (
        not earlier
        or earlier.agent != step.agent
        or (len(lap) == 1 and earlier.target != step.target)
    ):
        return []

    def only_asks_again(other: Step) -> bool:
        """A supervisor finds new words for each request, and that is no progress."""
        supervises = choices[other.agent] >= 2 * max(1, choices[step.agent])
        worked = other.fresh > _LONGEST_REQUEST or other.parts[-1].role == "result"
        return supervises and step.words > WIDTH and not worked

    if any(map(attrgetter("fresh"), lap)) and not is_thin([*filterfalse(only_asks_again, lap)]):
        return []
    return lap[::-1]


def _bunched(stale: Sequence[tuple[int, list[Step]]]) -> list[list[Step]]:
    """Those of these laps, each with its turn's number, that lie close to two others."""
    kept = dict[int, list[Step]]()
    is_long = [len(lap) > 1 and lap[-1].words >= _LONG_REPLY for _, lap in stale]
    for first in range(len(stale) - LEAST_LAPS + 1):
        some, long = stale[first : first + LEAST_LAPS], all(is_long[first : first + LEAST_LAPS])
        if some[-1][0] - some[0][0] < (_WITHIN if long else LEAST_LAPS):
            kept.update(some)
    return list(kept.values())
