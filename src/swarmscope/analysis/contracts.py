"""What a topic declares, and what it is given to work with."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps
from itertools import islice
from typing import Any, TypeVar

from swarmscope.analysis.cells import CellSummary, summarize_cells
from swarmscope.analysis.design import Design
from swarmscope.analysis.needs import Need
from swarmscope.analysis.run_arrays import RunArrays, first_replicates, parts_of
from swarmscope.analysis.run_metrics import Measure, RunMetrics
from swarmscope.analysis.tasks import Tasks
from swarmscope.document import Block, Evidence, Exhibit, Finding, Metric, Severity, Verdict
from swarmscope.io.progress import counted
from swarmscope.log import Log

Value = TypeVar("Value")
_REPLICATES_SAMPLED, _TURNS_SAMPLED = 100, 1_000_000
_RUNS_CITED, _EVENTS_CITED = 100, 100


@dataclass(frozen=True)
class Incidents:
    """Which of the `judged` runs have a fault, the worst first, and the `events` that show it.

    `tests` is how many ways of marking runs were set against the outcome, to choose this one.
    """

    judged: set[int] = field(default_factory=set)
    events: dict[int, set[int]] = field(default_factory=dict)
    tests: int = 1

    def add(self, run: int, *events: int | None) -> None:
        self.events.setdefault(run, set()).update(one for one in events if one is not None)

    def numbers(self) -> dict[str, Any]:
        cited = islice(self.events.items(), _RUNS_CITED)
        return {
            "runs_affected": len(self.events),
            "rate": len(self.events) / len(self.judged) if self.judged else None,
            "evidence": [{"run": run, "events": sorted(own)[:_EVENTS_CITED]} for run, own in cited],
        }


@dataclass(frozen=True)
class Judgement:
    """A detector's answer. The pipeline makes a Finding of it, which takes the detector's
    question and severity and the scope's factors, unless they are given here.

    One whose numbers have a `p` is corrected for the report's other tests, and may then lose its
    verdict of `present`. So what holds only with that verdict is kept apart from the `text`:
    `lead` goes before it, and `advice` after. `fine_p` replaces a `p` that is as small as its null
    draws allow, which no correction could leave significant: see `stats.ranks.tail_p`. One whose
    words give the adjusted p has `restated`, which makes it again from the final one.

    A page leads with the `lead` and the first sentence of the text, or with a plainer `headline`.
    """

    verdict: Verdict
    text: str
    numbers: Mapping[str, Any] = field(default_factory=dict)
    evidence: Evidence | None = None
    question: str = ""
    factors: dict[str, Any] | None = None
    heading: str = ""
    on_page: bool = True
    incidents: Incidents | None = None
    severity: Severity | None = None
    lead: str = ""
    advice: str = ""
    headline: str = ""
    fine_p: float | None = None
    restated: Callable[[float], "Judgement"] | None = None


@dataclass(frozen=True, eq=False)
class Detector:
    """One question to ask of a log. `test` is called only where the needs are met."""

    id: str
    question: str
    test: Callable[["Scope"], Judgement | Iterable[Judgement]]
    needs: tuple[Need, ...] = ()
    study_needs: tuple[Need, ...] = ()
    """Further needs in a study, so that what its world fixed is never put down to the agents."""
    per_cell: bool = True
    """Whether it is asked of each cell of a study, or once of the whole log."""
    in_forks: bool = False
    """A forked run changes its rules midway, and no null model describes both halves."""
    is_problem: bool = False
    """Whether it is a fault, and not only a description. `--baseline` watches the faults."""
    per_run: bool = False
    """Whether single runs can have it. Its judgement then lists them as `incidents`."""
    gated_as: tuple[Metric, ...] = ()
    """The names under which `--fail-on` can set a limit on the finding's `value`."""
    blank: Mapping[str, Any] = field(default_factory=dict)
    """The numbers of a finding whose needs are not met."""
    evidence: Callable[["Scope", Finding], Iterable[Exhibit]] | None = None
    """The events behind a finding that is present, unless its judgement brings its own."""
    advice: str = ""
    """What a page suggests trying next, where the judgement has no advice."""


@dataclass(frozen=True, eq=False)
class Topic:
    """One subject's metrics, findings and share of the report.

    A measure is computed where one of its metrics is asked for, or where its topic has a
    detector. `totals` are metrics of a scope's runs taken together. `report` makes the tables,
    figures and notes, and is called only when a page is drawn.
    """

    measures: tuple[Measure, ...] = ()
    detectors: tuple[Detector, ...] = ()
    report: Callable[["Analysis"], Iterable[Block]] = lambda analysis: ()
    warnings: Callable[["Analysis"], Iterable[str]] = lambda analysis: ()
    totals: Mapping[Metric, Callable[["Scope"], float | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    """How a kind of log is analysed.

    In a study, each run is a society of its own, and cells are judged apart. In an audit, agents
    with the same name are the same agent in every run. `metrics` are always measured, and
    `scores` describe those that a world computes itself. A finding whose needs are all `expected`
    is listed even where it is not measurable. `draws` gives the number of null draws for a log,
    from the number that the user asked for, if any.
    """

    is_study: bool
    topics: tuple[Topic, ...]
    draws: Callable[[Log, int | None], int]
    metrics: tuple[str, ...] = ()
    scores: tuple[Metric, ...] = ()
    expected: tuple[Need, ...] = ()
    designed: tuple[str, ...] = ()
    """The ids of the findings that a world's rules bring about, which are therefore notes."""
    added: tuple[str, ...] = ()
    """The metrics that were added after the runs. A study compares them like its main ones."""

    @property
    def detectors(self) -> list[Detector]:
        return [detector for topic in self.topics for detector in topic.detectors]

    @property
    def measures(self) -> list[Measure]:
        return list(dict.fromkeys(one for topic in self.topics for one in topic.measures))

    @property
    def catalog(self) -> dict[str, Metric]:
        """Every metric by name. Where two share a name, the one that each run has."""
        totals = [metric for topic in self.topics for metric in topic.totals]
        values = [metric for detector in self.detectors for metric in detector.gated_as]
        of_runs = [metric for measure in self.measures for metric in measure.metrics]
        return {metric.name: metric for metric in [*totals, *values, *of_runs, *self.scores]}


@dataclass(eq=False)
class Analysis:
    """A measured log. `asked_draws` is the user's `--nulls`. `unanswered` has the reason for each
    detector that gave no finding, `values` has each detector's numbers by cell, and `incidents`
    has the runs at fault by finding and cell."""

    log: Log
    profile: Profile
    runs: RunMetrics
    asked_draws: int | None
    findings: list[Finding] = field(default_factory=list)
    unanswered: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    values: dict[tuple[Detector, int], Mapping[str, Any]] = field(default_factory=dict)
    incidents: dict[tuple[str, int], Incidents] = field(default_factory=dict)
    _shared: dict[object, Any] = field(default_factory=dict)

    @property
    def is_study(self) -> bool:
        return self.profile.is_study

    @cached_property
    def cells(self) -> list[CellSummary]:
        return summarize_cells(self.log.manifest, self.runs, self.tasks)

    @cached_property
    def design(self) -> Design:
        return Design(self.log.manifest, self.runs, self.tasks)

    @cached_property
    def tasks(self) -> Tasks:
        return Tasks(self.log.runs if self.is_study else self.log.runs.clear())

    @cached_property
    def headline(self) -> list[str]:
        """The metrics that a study leads with: its world's main ones, and then the user's own."""
        names, main = self.runs.names, self.log.manifest.headline_metrics
        leading = [*(n for n in names if n in main), *(n for n in names if n in self.runs.own)]
        return list(dict.fromkeys([*(leading or names), *self.profile.added]))

    @cached_property
    def scopes(self) -> list["Scope"]:
        """One for each cell that has a complete run. An audit is a single cell."""
        cells = self.log.manifest.cells
        return [
            Scope(self, cell, cells[cell] if self.is_study else None)
            for cell in self.runs.table["cell"].unique().sort()
        ]

    def sample(self, turns: int = _TURNS_SAMPLED) -> Iterator[RunArrays]:
        """The runs for findings that go through events one by one: all of an audit's, and a
        study's first replicates."""
        kept = None
        if self.is_study:
            kept = min(_REPLICATES_SAMPLED, first_replicates(self.log, turns))
        return (RunArrays(piece, 0) for piece in parts_of(self.log, kept))

    def blocks(self) -> Iterator[Block]:
        topics = counted(
            self.profile.topics, "Writing the report", len(self.profile.topics), "topics"
        )
        return (block for topic in topics for block in topic.report(self))


@dataclass(frozen=True, eq=False)
class Scope:
    """The runs that one finding is about: a cell of a study, or the whole log."""

    analysis: Analysis
    cell: int = 0
    factors: dict[str, Any] | None = None

    @property
    def runs(self) -> RunMetrics:
        return self.analysis.runs

    @property
    def settings(self) -> dict[str, Any]:
        """The world's settings in this cell of a study."""
        return self.analysis.log.manifest.settings_at(self.factors or {})

    def count(self, need: Need) -> int:
        """How many rows in this cell meet a common need, or one that the topic declares."""
        return self.runs.met[need][self.cell]


def shared(compute: Callable[[Analysis], Value]) -> Callable[[Analysis], Value]:
    """Compute this once for an analysis, however many findings and figures use it."""

    @wraps(compute)
    def once(analysis: Analysis) -> Value:
        if compute not in analysis._shared:
            analysis._shared[compute] = compute(analysis)
        value: Value = analysis._shared[compute]
        return value

    return once
