"""The gate: rules over a result's summary, and its comparison with an earlier one."""

import operator
import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from swarmscope.errors import InputError, suggest
from swarmscope.io.files import parse_json, read_text
from swarmscope.document import phrases

Summary = dict[str, Any]
PROBLEMS = (
    *("emergent_hub", "single_point_of_failure", "cliques", "idle_agents", "unused_edges"),
    *("redundancy", "delegation_loop", "token_use", "roster_primacy", "social_proof"),
    *("heavy_tail", "preferential_attachment", "elites", "integration_bottleneck"),
)
"""The findings that must not be new since a baseline."""
FINDINGS = (
    *PROBLEMS,
    *("extreme_scaling", "intensity", "attachment_and_elites", "hypothesis", "factor_effect"),
    *("label_preference", "label_probe", "alphabet_gradient", "type_advantage", "homophily"),
    *("same_hub", "early_follows"),
)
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
    """Without a `sign` it names a finding. A `relative` limit is the baseline's value plus
    `margin`, which is a share of that value if `percent`."""

    text: str
    name: str
    sign: str
    relative: bool
    margin: float
    percent: bool


@dataclass(frozen=True)
class Check:
    rule: str
    failed: bool
    text: str


@dataclass(frozen=True)
class Outcome:
    """`changes` has each metric that the baseline has too: `metric`, `where`, `baseline`,
    `value`."""

    checks: list[Check]
    changes: list[dict[str, Any]]

    @property
    def passed(self) -> bool:
        return not any(check.failed for check in self.checks)

    @classmethod
    def kept_in(cls, folder: Path) -> "Outcome | None":
        """What a gate said of the log in this folder."""
        try:
            kept = _summary(folder)["gate"]
            return cls([Check(**check) for check in kept["checks"]], kept["changes"])
        except (InputError, LookupError, TypeError):
            return None

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed} | asdict(self)


class Gate:
    """Made before any work, so that a mistyped rule costs nothing and the baseline may be
    replaced."""

    def __init__(self, rules: str | Sequence[str], baseline: str | os.PathLike[str] | None) -> None:
        given = [rules] if isinstance(rules, str) else rules
        self._rules = [_parsed(rule) for some in given for rule in re.split(r",(?!\d)", some)]
        self._baseline = None if baseline is None else _summary(Path(baseline))
        for rule in self._rules:
            if rule.relative and not self._baseline:
                raise InputError(f"--fail-on {rule.text} needs --baseline DIR.")

    def check_names(self, metrics: Collection[str]) -> None:
        for rule in self._rules:
            kind, known = ("metric", metrics) if rule.sign else ("finding", FINDINGS)
            if rule.name not in known:
                hint = (
                    f"Give it a limit, such as {rule.name}>0.5."
                    if rule.name in metrics
                    else suggest(rule.name, known)
                )
                raise InputError(f"--fail-on: there is no {kind} '{rule.name}'. {hint}")

    def judge(self, summary: Summary) -> Outcome | None:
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
        return Outcome(checks, changes)


def _parsed(rule: str) -> _Rule:
    found = _RULE.fullmatch("".join(rule.split()))
    if not found or (found[2] and not (found[3] or found[4])):
        raise InputError(
            f"--fail-on: {rule!r} is no rule. Give a finding's id, or a limit such as "
            "'top_share>0.4' or 'top_share>baseline+0.05', in quotes."
        )
    name, sign, baseline, number, percent = found.groups()
    margin = float(number or 0) / (100 if percent else 1)
    return _Rule(found[0], name, sign or "", bool(baseline), margin, bool(percent))


def _summary(folder: Path) -> Summary:
    file = folder / "summary.json" if folder.is_dir() else folder
    content = parse_json(read_text(file), file) if file.is_file() else None
    if not isinstance(content, dict) or "findings" not in content:
        raise InputError(
            f"--baseline: {folder} holds no result. Give the --out folder of an earlier one."
        )
    return content


def _values(summary: Summary) -> dict[tuple[str, str], float | None]:
    """By metric and cell. An audit has one nameless cell."""
    if "cells" in summary:
        cells = ((phrases.cell(cell["factors"]), cell["metrics"]) for cell in summary["cells"])
        return {
            (name, where): one["mean"] for where, metrics in cells for name, one in metrics.items()
        }
    return {(name, ""): one["value"] for name, one in summary.get("metrics", {}).items()}


def _on_metric(
    rule: _Rule, now: dict[tuple[str, str], Any], then: dict[tuple[str, str], Any]
) -> Check:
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
    return Check(rule.text, bool(broken), " ".join(broken[:5]) or f"{rule.name} is {span}.")


def _on_finding(name: str, summary: Summary) -> Check:
    found = [one for one in summary["findings"] if one["id"] == name]
    if present := [one for one in found if one["verdict"] == "present"]:
        return Check(name, True, present[0]["text"])
    if not (judged := [one for one in found if one["verdict"] != "not_measurable"]):
        why = found[0]["text"] if found else "A log of this kind has no such finding."
        raise InputError(f"--fail-on {name}: this log cannot measure it. {why}")
    open_ones = [one for one in judged if one["verdict"] == "inconclusive"]
    return Check(
        name, False, f"Inconclusive. {open_ones[0]['text']}" if open_ones else judged[0]["text"]
    )


def _no_new_problem(summary: Summary, baseline: Summary) -> Check:
    """A problem that has moved to another agent is new."""

    def problems(result: Summary) -> dict[str, dict[str, Any]]:
        return {
            str([one.get(key) for key in ("id", "factors", "observable", "type")]): one
            for one in result["findings"]
            if one["id"] in PROBLEMS
        }

    def blamed(one: dict[str, Any]) -> set[str]:
        named = [one.get("agent"), *(one.get("agents") or [])] if "cells" not in summary else []
        return {name for name in named if name is not None}

    known, new = problems(baseline), []
    for key, one in problems(summary).items():
        then = known.get(key, {"verdict": "not_measurable"})
        if one["verdict"] == "not_measurable" != then["verdict"]:
            raise InputError(f"--baseline measured {one['id']}, and this log cannot. {one['text']}")
        if one["verdict"] == "present" and (
            then["verdict"] != "present" or blamed(one) - blamed(then)
        ):
            new.append(f"{one['id']}: {one['text']}")
    return Check(
        "no new finding", bool(new), " ".join(new[:5]) or "No finding is new since the baseline."
    )
