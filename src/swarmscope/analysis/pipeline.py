"""`analyze`: measure every run, ask every question that the log can answer, and gather warnings."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial

from swarmscope.analysis.contracts import Analysis, Detector, Incidents, Judgement, Profile, Scope
from swarmscope.analysis.family import as_one_family
from swarmscope.analysis.needs import COMMON, Need
from swarmscope.analysis.null_test import against_null
from swarmscope.analysis.outcomes import costliest_first
from swarmscope.analysis.run_metrics import Measure, RunMetrics, measure_runs
from swarmscope.document import Finding, Row
from swarmscope.document.headline import in_plain_words
from swarmscope.document.rows import metric_row
from swarmscope.io.progress import counted
from swarmscope.io.spread import HERE, Spread
from swarmscope.log import Log
from swarmscope.stats.intervals import ANY, mean_interval

_NOTHING_TO_TEST = "The log has too little to test it on."
_Answer = tuple[Detector, Scope, Judgement]


def analyze(
    log: Log, profile: Profile, draws: int | None, also: Collection[str] = (), spread: Spread = HERE
) -> Analysis:
    """`draws` overrides the profile's number of null draws. `also` names further metrics."""
    listed = _listed(log, profile)
    tested = [one for topic in profile.topics if topic.detectors for one in topic.measures]
    measures = [*_giving(profile, [*listed, *also]), *tested]
    needs = [*COMMON, *(n for one in profile.detectors for n in (*one.needs, *one.study_needs))]
    described = listed, profile.catalog, profile.scores, needs
    runs = measure_runs(log, measures, profile.draws(log, draws), *described, spread)
    analysis = Analysis(log, profile, runs, draws)
    expected = {*profile.expected, *(n for one in _giving(profile, listed) for n in one.needs)}
    possible = expected | {need for need, counts in runs.met.items() if counts.total()}
    answers: list[_Answer] = []
    for detector in counted(profile.detectors, "Testing", len(profile.detectors), "questions"):
        lacking = [need for need in detector.needs if need not in possible]
        if log.manifest.is_fork and not detector.in_forks:
            reason = "A forked run changes its rules midway, so no null model describes it."
        elif lacking:
            reason = lacking[0].missing
        elif found := list(_answers(detector, analysis, possible)):
            answers += found
            continue
        else:
            reason = _NOTHING_TO_TEST
        analysis.unanswered[detector.id] = reason
    judgements = as_one_family([(detector.id, one) for detector, _, one in answers])
    for (detector, scope, _), judgement in zip(answers, judgements, strict=True):
        if judgement.restated:
            judgement = judgement.restated(judgement.numbers["p_adjusted"])
        analysis.findings.append(_finding(detector, scope, judgement))
    for finding in analysis.findings:
        analysis.unanswered.pop(finding.id, None)
    if not profile.is_study:
        analysis.findings = costliest_first(analysis)
    analysis.findings.sort(key=lambda finding: not finding.on_page)
    analysis.warnings += log.manifest.warnings
    analysis.warnings += [text for topic in profile.topics for text in topic.warnings(analysis)]
    return analysis


def measure(log: Log, profile: Profile, draws: int) -> RunMetrics:
    """Only each run's metrics, with no findings."""
    names = _listed(log, profile)
    return measure_runs(log, _giving(profile, names), draws, names, profile.catalog, profile.scores)


def scope_metrics(scope: Scope, skipped: Collection[str] = ()) -> dict[str, Row]:
    """Every metric that was measured: means over the scope's runs, and totals of all of them."""
    runs, profile, rows = scope.runs, scope.analysis.profile, {}
    for name in (name for name in runs.computed if name not in skipped):
        test = against_null(runs, scope.cell, name.removesuffix("_excess"))
        if name.endswith("_excess"):
            rows[name] = metric_row(test.excess.estimate, 0.0 if test.draws else None, test.p)
        else:
            extent = ANY if name in runs.own else runs.extent(name, scope.cell)
            _, low, high = mean_interval(runs.values(scope.cell, name), extent=extent)
            rows[name] = metric_row(test.value, test.null, test.p, low=low, high=high)
    for name in sorted(runs.own - rows.keys()):
        rows[name] = metric_row(runs.of_cell(scope.cell)[name].mean())
    for detector in profile.detectors:
        numbers = scope.analysis.values.get((detector, scope.cell), {})
        row = metric_row(*map(numbers.get, ("value", "null", "p")))
        rows |= {metric.name: row for metric in detector.gated_as}
    rows = {name: row for name, row in rows.items() if name not in skipped}
    # A total stands beside the mean of the same name, unless that is the user's own metric.
    for metric, total in (one for topic in profile.topics for one in topic.totals.items()):
        if metric.name not in skipped or metric.name not in runs.own:
            rows[metric.name] = metric_row(total(scope))
    return rows


def _listed(log: Log, profile: Profile) -> list[str]:
    catalog = profile.catalog
    names = (*profile.metrics, *log.manifest.metrics, *profile.added)
    return [name for name in names if name in catalog]


def _giving(profile: Profile, names: Collection[str]) -> list[Measure]:
    return [one for one in profile.measures if any(m.name in names for m in one.metrics)]


def _answers(detector: Detector, analysis: Analysis, possible: set[Need]) -> Iterator[_Answer]:
    needs = detector.needs + (detector.study_needs if analysis.is_study else ())

    def not_measurable(need: Need) -> Judgement:
        return Judgement("not_measurable", need.missing, detector.blank)

    def judge(scope: Scope) -> Iterable[Judgement]:
        for need in needs:
            if not (scope.count(need) if detector.per_cell else scope.runs.met[need].total()):
                return [not_measurable(need)]
        judged = detector.test(scope)
        return [judged] if isinstance(judged, Judgement) else judged

    if never := [need for need in needs if need not in possible]:
        yield detector, Scope(analysis), replace(not_measurable(never[0]), on_page=False)
        return
    for scope in analysis.scopes if detector.per_cell else [Scope(analysis)]:
        for judgement in judge(scope):
            analysis.values[detector, scope.cell] = judgement.numbers
            if judgement.incidents:
                analysis.incidents[detector.id, scope.cell] = judgement.incidents
            yield detector, scope, judgement


def _finding(detector: Detector, scope: Scope, one: Judgement) -> Finding:
    factors = scope.factors if one.factors is None else one.factors
    # A probe has one finding for each question, whichever cells it compares.
    factors = None if scope.analysis.log.manifest.probing else factors
    question, numbers = one.question or detector.question, dict(one.numbers)
    if (detector.is_problem or "agent" in numbers) and "agents" not in numbers:
        blamed = one.verdict == "present" and numbers.get("agent")
        numbers["agents"] = [blamed] if blamed else []
    if detector.per_run:
        numbers |= (one.incidents or Incidents()).numbers()
    sentences = (one.lead, one.text, one.advice) if one.verdict == "present" else (one.text,)
    text = " ".join(filter(None, sentences))
    severity = one.severity or ("problem" if detector.is_problem else "note")
    severity = "note" if detector.id in scope.analysis.profile.designed else severity
    page = one.evidence, one.heading, one.on_page
    finding = Finding(detector.id, one.verdict, question, text, numbers, factors, *page, severity)
    if one.verdict != "present":
        return finding
    return replace(
        finding,
        evidence=one.evidence or (detector.evidence and partial(detector.evidence, scope, finding)),
        headline=one.headline or f"{one.lead} {in_plain_words(one.text)}".strip(),
        advice=one.advice or detector.advice,
    )
