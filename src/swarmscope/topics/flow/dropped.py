"""Ids and amounts that an agent gets from a tool and never passes on."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from swarmscope.analysis.contracts import Detector, Incidents, Judgement, Scope, Topic
from swarmscope.analysis.outcomes import outcomes_of
from swarmscope.document import ALPHA, Exhibit, Verdict, phrases
from swarmscope.stats.gaps import Gap, gap_between
from swarmscope.topics.flow.evidence import quoting
from swarmscope.topics.flow.loops import looped_runs
from swarmscope.topics.flow.transcripts import (
    REPLIES,
    TOOL_RESULTS,
    Passage,
    Transcript,
    transcripts_of,
)

MOST_VALUES, LEAST_RUNS, SMALLEST_GAP = 20, 3, 0.2
_SOMETIMES = 0.2
_TIMES = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?(?:[t ]\d\d?:[\d:.]+z?)?|\d\d?:\d\d[\d:.]*|\\+u\w{4}")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)|\\+[nrt]")
_FROM_A_DIGIT = re.compile(r"[0-9]\S*")
_PART = re.compile(r"[a-z0-9]+(?:\.[0-9]+)?")
_VALUE = re.compile(
    r"""(?:\b(?P<key>[a-z][a-z_]{0,30})\\*["']?\s?[:=]\s?\\*["']?)?(?P<sign>[$€£¥#]?)"""
    r"(?<![a-z0-9])(?P<value>(?:[a-z]{1,30}[-_])?[a-z]{0,30}\d[a-z0-9]*(?:[-_.][a-z0-9]+)*)"
)


class _Field(NamedTuple):
    """Values that one tool gives to one agent under one key, or in one form."""

    agent: str
    tool: str | None
    key: str

    def __str__(self) -> str:
        what = phrases.name(self.key) if self.key else "a value"
        return f"{what} from {phrases.name(self.tool) if self.tool else 'a tool'}"


class _Got(NamedTuple):
    """`kept` is whether this field was passed on, and `any_kept` whether any beside it was.
    `said` has the agent's next replies."""

    result: Passage
    said: list[Passage]
    kept: bool
    any_kept: bool


def _judge(scope: Scope) -> Judgement:
    """A field of a tool's result is dropped if none of its values is in anything that the agent
    later writes, or that anyone else is later shown.

    Most fields are of no use to anyone, so a drop counts only if the agent passes that field on in
    a fifth of its runs, or passes on nothing from the result. It is `present` if such runs have a
    worse outcome, with Bonferroni's correction over the fields. Runs with a loop are left out of
    that test, since a stalled agent passes nothing on.
    """
    runs, got = transcripts_of(scope), defaultdict[_Field, dict[int, _Got]](dict)
    for transcript in runs:
        for field, one in _received(transcript):
            if not (known := got[field].get(transcript.run)) or not known.kept:
                got[field][transcript.run] = one
    if not got:
        text = "No tool gave an agent a distinctive value, such as an id or an amount."
        return Judgement("not_measurable", text, incidents=Incidents())
    drops = {field: lost for field, by_run in got.items() if (lost := _dropped(by_run))}
    gaps = _gaps(scope, got, drops)
    tests = len(gaps)
    harmful = [field for field, gap in gaps.items() if gap.gap < 0 and gap.p * tests <= ALPHA]
    ranked = sorted(harmful or drops, key=lambda field: -len(drops[field]))
    incidents = Incidents({one.run for one in runs}, tests=tests if harmful else 1)
    for field in ranked:
        for run in drops[field]:
            incidents.add(run, got[field][run].result.event)
    blamed = list(dict.fromkeys(field.agent for field in ranked))
    numbers = {"agents": blamed if harmful else [], "fields": [
        field._asdict() | {"runs": len(drops[field])} for field in ranked[:MOST_VALUES]
    ]}  # fmt: skip
    if not ranked:
        text = "Every tool result with an id or an amount had a value that was passed on."
        return Judgement("absent", text, numbers, incidents=incidents)
    worst = ranked[0]
    text = (
        f"{phrases.name(worst.agent)} got {worst} and never passed it on, in "
        f"{len(drops[worst]):,} of the {phrases.counted(len(got[worst]), 'run')} that had it."
    )
    verdict: Verdict = "inconclusive"
    worse = [min(1, gap.p * tests) if gap.gap < 0 else 1 for gap in gaps.values()]
    tested = {"p": min(worse)} if worse else {}
    if harmful:
        verdict = "present"
    elif not gaps:
        text += " Telling whether that matters needs --outcome, and runs with and without the drop."
    else:
        verdict = "absent" if all(gap.low > -SMALLEST_GAP for gap in gaps.values()) else verdict
        text += " Such runs do not clearly fail more often."
    advice = "Try telling the agent to quote that value."
    evidence = partial(_shown, [(one, run, got[one][run]) for one in ranked for run in drops[one]])
    return Judgement(verdict, text, numbers | tested, evidence, incidents=incidents, advice=advice)


def _shown(drops: list[tuple[_Field, int, _Got]]) -> Iterator[Exhibit]:
    for field, run, got in drops:
        given = quoting(f"{phrases.name(field.agent)} got {field}", run, [got.result])
        yield Exhibit([given, quoting("What it wrote next, without that value", run, got.said)])


def _dropped(by_run: dict[int, _Got]) -> list[int]:
    matters = sum(one.kept for one in by_run.values()) >= _SOMETIMES * len(by_run)
    return [run for run, one in by_run.items() if not one.kept and (matters or not one.any_kept)]


def _gaps(
    scope: Scope, got: dict[_Field, dict[int, _Got]], drops: dict[_Field, list[int]]
) -> dict[_Field, Gap]:
    """Each drop's runs against those that passed the field on, or else against all the rest."""
    outcomes, gaps = outcomes_of(scope.analysis), {}
    judged = {one.run for one in transcripts_of(scope)} - looped_runs(scope)
    judged &= outcomes.values.keys() if outcomes else set()
    for field, lost in drops.items() if outcomes else ():
        kept = judged.intersection(run for run, one in got[field].items() if one.kept)
        sides = judged & {*lost}, kept if len(kept) >= LEAST_RUNS else judged - {*lost}
        if outcomes and min(map(len, sides)) >= LEAST_RUNS:
            values = (np.array([outcomes.values[run] for run in sorted(side)]) for side in sides)
            gaps[field] = gap_between(*values)
    return gaps


def _received(transcript: Transcript) -> Iterator[tuple[_Field, _Got]]:
    """The fields of each result that hold a value which is new to the run."""
    if not transcript.of_role("result"):
        return
    first, last_reply, parts_in = dict[str, int](), dict[str | None, int](), cache(_parts_in)
    # An agent that is only shown a value holds it alone. One that is written down is anyone's.
    holders = defaultdict[str, set[str | None]](set)
    for at, passage in enumerate(transcript.passages):
        for part in chain.from_iterable(map(parts_in, passage.pieces)):
            first.setdefault(part, at)
            if passage.role != "result":
                holders[part].add(passage.agent if passage.role == "prompt" else None)
        if passage.role == "reply":
            last_reply[passage.agent] = at
    for at, result in enumerate(transcript.passages):
        if result.role != "result" or not result.agent or last_reply.get(result.agent, 0) <= at:
            continue
        if all(first[part] < at for piece in result.pieces for part in parts_in(piece)):
            continue
        new = (pair for pair in _values(_near_digits(result.text)) if first.get(pair[1]) == at)
        values = list(islice(new, MOST_VALUES + 1))
        kept = defaultdict[str, bool](bool)
        for key, value in values if len(values) <= MOST_VALUES else ():
            kept[key] |= any(who != result.agent for who in holders[value])
        later = transcript.passages[at:] if kept else []
        said = [one for one in later if one.role == "reply" and one.agent == result.agent][:2]
        for key, is_kept in kept.items():
            got = _Got(result, said, is_kept, any(kept.values()))
            yield _Field(result.agent, result.tool, key), got


def _near_digits(text: str) -> str:
    """The words that have a digit, each with the two before it, which may be its key. The patterns
    are slow, and can find no value anywhere else."""
    kept, end = [], 0
    for found in _FROM_A_DIGIT.finditer(text):
        start = found.start()
        for _ in range(3):
            start = max(end, text.rfind(" ", end, start))
        kept += ["  " * (start > end), text[start : (end := found.end())]]
    return _THOUSANDS.sub(_gap, "".join(kept).lower())


def _parts_in(text: str) -> set[str]:
    """The parts of words, among which is every one that can be a value."""
    return {*map(_plain, _PART.findall(_near_digits(text)))}


def _values(text: str) -> Iterator[tuple[str, str]]:
    """Each id or amount, as its key or prefix and its longest part with a digit. Dates, times,
    years and short numbers are not distinctive."""
    for found in _VALUE.finditer(_TIMES.sub(" ", text)):
        part = max((one for one in _PART.findall(found["value"]) if not one.isalpha()), key=len)
        prefix = re.match(r"[a-z]+(?=[-_])|", found["value"])
        mark = found["sign"] or (prefix and prefix[0]) or ""
        if len(part) >= (3 if mark else 4) and not re.fullmatch(r"(19|20)\d\d", found["value"]):
            yield found["key"] or mark, _plain(part)


def _gap(found: re.Match[str]) -> str:
    return "" if found[0] == "," else " "


def _plain(part: str) -> str:
    """So that 120.50 is 120.5, and 120.00 is 120."""
    return part.rstrip("0").rstrip(".") if "." in part else part


_QUESTION = "Does an agent drop a value that the run needs?"
_DROPPED = Detector(
    "dropped_fact", _QUESTION, _judge, (REPLIES, TOOL_RESULTS), is_problem=True, per_run=True
)
TOPIC = Topic(detectors=(_DROPPED,))
