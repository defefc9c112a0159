"""`--fail-on` rules: reading them, and judging a result's summary by them."""

import operator
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from swarmscope.document import Row, phrases
from swarmscope.errors import InputError, suggest
from swarmscope.results.gate.sides import Side
from swarmscope.topics.profiles import DETECTORS, PROBE, STUDY

MetricValues = dict[tuple[str, str], float | None]
"""By metric and cell."""
PER_RUN = {"tokens": "tokens_per_run", "cost_usd": "cost_per_run", "messages": "messages_per_run"}
"""Each total over runs, and the name of its mean."""
_FINDINGS = list(dict.fromkeys(detector.id for detector in DETECTORS))
_SIGNS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_RULE = re.compile(
    r"(\w+)(?:(>=|<=|>|<)(?:(baseline)(?=[-+]|$))?(?:([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(%?))?)?"
)


class GateRule(NamedTuple):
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


def read_rules(rules: str | Sequence[str]) -> list[GateRule]:
    given = [rules] if isinstance(rules, str) else rules
    return [_parsed(rule) for some in given for rule in re.split(r",(?!\d)", some)]


def check_rule_names(rules: Sequence[GateRule], own_metrics: Collection[str]) -> None:
    for rule in rules:
        kind, known = (
            ("metric", [*_metrics(), *own_metrics]) if rule.sign else ("finding", _FINDINGS)
        )
        if rule.name not in known:
            hint = suggest(rule.name, known)
            if rule.name in _metrics():
                hint = f"Give it a limit, such as {rule.name}>0.5."
            raise InputError(f"--fail-on: there is no {kind} '{rule.name}'. {hint}")


def values_of(side: Side) -> MetricValues:
    summary = side.summary
    values = {(name, ""): one["value"] for name, one in summary.get("metrics", {}).items()}
    for cell in summary.get("cells", []):
        means = {name: one["mean"] for name, one in cell["metrics"].items()}
        where = phrases.cell(cell["factors"])
        values |= {(name, where): value for name, value in (means | cell.get("totals", {})).items()}
    # A summary of format 1 may have only the totals.
    for (name, where), total in list(values.items()):
        if PER_RUN.get(name) in STUDY.catalog and total and (PER_RUN[name], where) not in values:
            by_run = side.numbers(name, where).values()
            values[PER_RUN[name], where] = fmean(by_run) if by_run else total / side.runs(where)
    return values


def on_metric(rule: GateRule, now: MetricValues, then: MetricValues) -> RuleCheck:
    cells = {where: value for (name, where), value in now.items() if name == rule.name}
    broken, seen = [], []
    for where, value in (cells or {"": None}).items():
        base = then.get((rule.name, where)) if rule.relative else 0
        place = f" with {where}" if where else ""
        if value is None or base is None:
            raise InputError(
                f"--fail-on {rule.text}: {'this log' if value is None else 'the baseline'} "
                f"cannot measure {rule.name}{place}."
            )
        seen.append(value)
        limit = base + rule.margin * (abs(base) if rule.relative and rule.percent else 1)
        if _SIGNS[rule.sign](round(value - limit, 12), 0):
            broken.append(
                f"{rule.name} is {phrases.number(value, digits=4)}{place}, and the limit is "
                f"{phrases.number(limit, digits=4)}."
            )
    span = " to ".join(dict.fromkeys(phrases.number(f(seen), digits=4) for f in (min, max)))
    return RuleCheck(rule.text, bool(broken), " ".join(broken[:5]) or f"{rule.name} is {span}.")


def on_finding(name: str, summary: Row) -> RuleCheck:
    found = [one for one in summary["findings"] if one["id"] == name]
    if present := [one for one in found if one["verdict"] == "present"]:
        return RuleCheck(name, True, present[0]["text"])
    if not (judged := [one for one in found if one["verdict"] != "not_measurable"]):
        if found and all(map(is_routed, found)):
            return RuleCheck(name, False, f"Not measurable. {found[0]['text']}")
        why = found[0]["text"] if found else "A log of this kind has no such finding. "
        why += summary.get("not_measurable", {}).get(name, "")
        raise InputError(f"--fail-on {name}: this log cannot measure it. {why}")
    open_ones = [one for one in judged if one["verdict"] == "inconclusive"]
    return RuleCheck(
        name, False, f"Inconclusive. {open_ones[0]['text']}" if open_ones else judged[0]["text"]
    )


def is_routed(finding: Row) -> bool:
    """Whether it is not measurable because of how the system routes its work. The log then lacks
    nothing, so a gate has no reason to refuse it."""
    return finding["verdict"] == "not_measurable" and bool(finding.get("routing"))


def unequal_totals(rule: GateRule, old: Side, new: Side) -> str:
    """A warning, if the rule sets a total beside that of another number of runs."""
    is_a_total = rule.relative and rule.name in PER_RUN
    for where in (where for where in new.cells if is_a_total and where in old.cells):
        if old.runs(where) != new.runs(where):
            mean = PER_RUN[rule.name]
            return (
                f"{rule.text} compares totals, but the run counts differ: the baseline has "
                f"{phrases.counted(old.runs(where), 'run')}, and this log has {new.runs(where):,}."
            ) + (f" To compare like with like, use {mean}." if mean in STUDY.catalog else "")
    return ""


def _parsed(rule: str) -> GateRule:
    found = _RULE.fullmatch("".join(rule.split()))
    if not found or (found[2] and not (found[3] or found[4])):
        raise InputError(
            f"--fail-on: {rule!r} is no rule that the gate knows. Give a finding's id, or a limit "
            "such as 'top_share>0.4' or 'top_share>baseline+0.05', in quotes."
        )
    name, sign, baseline, number, percent = found.groups()
    margin = float(number or 0) / (100 if percent else 1)
    return GateRule(found[0], name, sign or "", bool(baseline), margin, bool(percent))


def _metrics() -> list[str]:
    from swarmscope.worlds import WORLDS  # Slow to load, and no use to an audit without rules.

    scores = [metric.name for world in WORLDS.values() for metric in world.scores]
    return [*STUDY.catalog, *scores, *PROBE.catalog]
