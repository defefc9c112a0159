"""The CI gate: `--fail-on` rules over a result's summary, and its comparison with a baseline."""

import operator
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from swarmscope.analysis.needs import CLAIMS
from swarmscope.document import Table, phrases
from swarmscope.errors import InputError, suggest
from swarmscope.folder import read_summary
from swarmscope.topics.profiles import STUDY
from swarmscope.worlds import WORLDS

Summary = dict[str, Any]
_FINDINGS = [detector.id for detector in STUDY.detectors]
_PROBLEMS = {detector.id for detector in STUDY.detectors if detector.is_problem}
_METRICS = [*STUDY.catalog, *(metric.name for world in WORLDS.values() for metric in world.scores)]
_SIGNS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_RULE = re.compile(
    r"(\w+)(?:(>=|<=|>|<)(?:(baseline)(?=[-+]|$))?(?:([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(%?))?)?"
)


class _Rule(NamedTuple):
    """A rule without a `sign` names a finding. A `relative` limit is the baseline's value plus
    `margin`. With `percent`, the margin is a share of the baseline's value."""

    text: str
    name: str
    sign: str
    relative: bool
    margin: float
    percent: bool


@dataclass(frozen=True)
class RuleCheck:
    rule: str
    failed: bool
    text: str


@dataclass(frozen=True)
class GateOutcome:
    """What a gate decided. `changes` has a row for each metric that the baseline also has, with
    the keys `metric`, `where`, `baseline` and `value`."""

    checks: list[RuleCheck]
    changes: list[dict[str, Any]]

    @property
    def passed(self) -> bool:
        return not any(check.failed for check in self.checks)

    @classmethod
    def from_dict(cls, kept: Summary) -> "GateOutcome":
        return cls([RuleCheck(**check) for check in kept["checks"]], kept["changes"])

    def tables(self) -> Iterator[Table]:
        checks = [[c.rule, "failed" if c.failed else "passed", c.text] for c in self.checks]
        moved = []
        for one in (one for one in self.changes if one["value"] != one["baseline"]):
            then, now = (phrases.number(one[key], digits=4) for key in ("baseline", "value"))
            moved.append([f"{one['metric']} {one['where']}", then, now])
        yield Table("Rules", ["Rule", "Result", "Why"], checks)
        yield Table("Changes", ["Metric", "Baseline", "Now"], moved)

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed} | asdict(self)


class Gate:
    """Make it before any work is done. Then a mistyped rule costs nothing, and the baseline is
    read before the new result can replace it."""

    def __init__(self, rules: str | Sequence[str], baseline: str | os.PathLike[str] | None) -> None:
        given = [rules] if isinstance(rules, str) else rules
        self._rules = [_parsed(rule) for some in given for rule in re.split(r",(?!\d)", some)]
        self._baseline = None if baseline is None else _baseline(Path(baseline))
        for rule in self._rules:
            if rule.relative and not self._baseline:
                raise InputError(f"--fail-on {rule.text} needs --baseline DIR.")

    @property
    def metrics(self) -> list[str]:
        """The metrics that the rules set limits on, which the analysis must measure."""
        return [rule.name for rule in self._rules if rule.sign]

    def check_names(self, own_metrics: Collection[str] = ()) -> None:
        """Studies and audits take the same names. A study may have metrics of its own too."""
        metrics = [*_METRICS, *own_metrics]
        for rule in self._rules:
            kind, known = ("metric", metrics) if rule.sign else ("finding", _FINDINGS)
            if rule.name not in known:
                hint = suggest(rule.name, known)
                if rule.name in metrics:
                    hint = f"Give it a limit, such as {rule.name}>0.5."
                raise InputError(f"--fail-on: there is no {kind} '{rule.name}'. {hint}")

    def judge(self, summary: Summary) -> GateOutcome | None:
        """A rule on something that the log cannot measure is an error, and never a pass."""
        if not (self._rules or self._baseline):
            return None
        now, then = _values(summary), _values(self._baseline or {})
        if self._baseline and not now.keys() & then.keys():
            raise InputError(
                "--baseline is a result of another kind, or has no cell in common with this one."
            )
        checks = [
            _on_metric(rule, now, then) if rule.sign else _on_finding(rule.name, summary)
            for rule in self._rules
        ]
        if self._baseline:
            checks.append(_no_new_problem(summary, self._baseline))
        changes = [
            {"metric": name, "where": where, "baseline": then[name, where], "value": value}
            for (name, where), value in now.items()
            if None not in (value, then.get((name, where)))
        ]
        return GateOutcome(checks, changes)


def _parsed(rule: str) -> _Rule:
    found = _RULE.fullmatch("".join(rule.split()))
    if not found or (found[2] and not (found[3] or found[4])):
        raise InputError(
            f"--fail-on: {rule!r} is no rule that the gate knows. Give a finding's id, or a limit "
            "such as "
            "'top_share>0.4' or 'top_share>baseline+0.05', in quotes."
        )
    name, sign, baseline, number, percent = found.groups()
    margin = float(number or 0) / (100 if percent else 1)
    return _Rule(found[0], name, sign or "", bool(baseline), margin, bool(percent))


def _baseline(folder: Path) -> Summary:
    try:
        summary = read_summary(folder)
    except InputError as error:
        raise InputError(f"--baseline: {error}") from None
    # A summary of format 1 may not list what it could not measure. Its audits did look for claims.
    laws = [one.id for one in STUDY.detectors if CLAIMS in one.needs and summary["kind"] == "audit"]
    return {"not_measurable": laws, "findings": []} | summary


def _values(summary: Summary) -> dict[tuple[str, str], float | None]:
    """By metric and cell. An audit has one nameless cell."""
    values = {(name, ""): one["value"] for name, one in summary.get("metrics", {}).items()}
    for cell in summary.get("cells", []):
        means = {name: one["mean"] for name, one in cell["metrics"].items()}
        where = phrases.cell(cell["factors"])
        values |= {(name, where): value for name, value in (means | cell.get("totals", {})).items()}
    return values


def _on_metric(
    rule: _Rule, now: dict[tuple[str, str], Any], then: dict[tuple[str, str], Any]
) -> RuleCheck:
    cells = {where: value for (name, where), value in now.items() if name == rule.name}
    broken = []
    for where, value in (cells or {"": None}).items():
        base = then.get((rule.name, where)) if rule.relative else 0
        place = f" with {where}" if where else ""
        if value is None or base is None:
            raise InputError(
                f"--fail-on {rule.text}: {'this log' if value is None else 'the baseline'} "
                f"cannot measure {rule.name}{place}."
            )
        limit = base + rule.margin * (abs(base) if rule.relative and rule.percent else 1)
        if _SIGNS[rule.sign](round(value - limit, 12), 0):
            broken.append(
                f"{rule.name} is {phrases.number(value, digits=4)}{place}, and the limit is "
                f"{phrases.number(limit, digits=4)}."
            )
    span = " to ".join(
        dict.fromkeys(phrases.number(f(cells.values()), digits=4) for f in (min, max))
    )
    return RuleCheck(rule.text, bool(broken), " ".join(broken[:5]) or f"{rule.name} is {span}.")


def _on_finding(name: str, summary: Summary) -> RuleCheck:
    found = [one for one in summary["findings"] if one["id"] == name]
    if present := [one for one in found if one["verdict"] == "present"]:
        return RuleCheck(name, True, present[0]["text"])
    if not (judged := [one for one in found if one["verdict"] != "not_measurable"]):
        why = found[0]["text"] if found else "A log of this kind has no such finding. "
        why += summary.get("not_measurable", {}).get(name, "")
        raise InputError(f"--fail-on {name}: this log cannot measure it. {why}")
    open_ones = [one for one in judged if one["verdict"] == "inconclusive"]
    return RuleCheck(
        name, False, f"Inconclusive. {open_ones[0]['text']}" if open_ones else judged[0]["text"]
    )


def _no_new_problem(summary: Summary, baseline: Summary) -> RuleCheck:
    """A problem that has moved to another agent is new. One that the baseline's version of
    swarmscope did not look for may have been there all along, and is only mentioned."""

    def problems(result: Summary) -> dict[str, dict[str, Any]]:
        return {
            str([one.get(key) for key in ("id", "factors", "observable", "type")]): one
            for one in result["findings"]
            if one["id"] in _PROBLEMS
        }

    def blamed(one: dict[str, Any]) -> set[str]:
        named = [one.get("agent"), *(one.get("agents") or [])] if summary["kind"] == "audit" else []
        return {name for name in named if name is not None}

    known, new, untested = problems(baseline), [], set()
    tested = {*baseline["not_measurable"], *(one["id"] for one in baseline["findings"])}
    for key, one in problems(summary).items():
        then = known.get(key, {"verdict": "not_measurable"})
        if one["verdict"] == "not_measurable" != then["verdict"]:
            raise InputError(f"--baseline measured {one['id']}, and this log cannot. {one['text']}")
        if one["verdict"] == "present" and one["id"] not in tested:
            untested.add(one["id"])
        elif one["verdict"] == "present" and (
            then["verdict"] != "present" or blamed(one) - blamed(then)
        ):
            new.append(f"{one['id']}: {one['text']}")
    text = " ".join(new[:5]) or "No finding is new since the baseline."
    if untested:
        text += f" The baseline was not tested for {', '.join(sorted(untested))}, which is present."
    return RuleCheck("no new finding", bool(new), text)
