"""The arguments and checks that several commands share."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

from swarmscope.afterwards.profile import profile_with_additions
from swarmscope.analysis.contracts import Analysis
from swarmscope.analysis.pipeline import analyze
from swarmscope.errors import InputError
from swarmscope.folder import ResultFolder
from swarmscope.io.spread import HERE, Spread
from swarmscope.log import Log
from swarmscope.results.ci_gate import Gate
from swarmscope.results.gate.sides import Side
from swarmscope.results.publish import publish
from swarmscope.results.result import LogResult, Result

if TYPE_CHECKING:
    from swarmscope.study.execution.workers.local import Workers


def whole_numbers(least: int, most: int, **arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
            flag = f"--{name.replace('_', '-')}"
            raise InputError(
                f"{flag} must be a whole number from {least} to {most:,}, not {value!r}."
            )


def listed(given: str | Sequence[str]) -> list[str]:
    """From a list, from words between commas, or from a list of those."""
    texts = [given] if isinstance(given, str) else given
    return [word.strip() for text in texts for word in text.split(",") if word.strip()]


def agent_patterns(given: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    if isinstance(given, Mapping):
        return dict(given)
    pairs = [text.partition("=") for text in ([given] if isinstance(given, str) else given)]
    if wrong := next(("".join(pair) for pair in pairs if not all(pair)), None):
        raise InputError(
            f"--agents takes NAME=PATTERN, such as 'critic=You review', not '{wrong}'."
        )
    return {name.strip(): pattern for name, _, pattern in pairs}


@dataclass(frozen=True)
class Output:
    """How a log is to be measured and shown."""

    nulls: int | None = None
    html: bool = True
    include: Sequence[int] = ()
    redact: bool = False
    xmin: int | None = None
    gate: Gate = field(default_factory=Gate)

    def __post_init__(self) -> None:
        whole_numbers(0, 100_000, nulls=self.nulls)
        whole_numbers(1, 10**15, xmin=self.xmin)
        if not isinstance(self.include, Sequence):
            object.__setattr__(self, "include", [self.include])

    def check_runs(self, runs: int) -> None:
        for run in self.include:
            whole_numbers(0, runs - 1, include=run)

    def analyze(self, log: Log, spread: Spread = HERE) -> Analysis:
        return analyze(log, profile_with_additions(log), self.nulls, self.gate.metrics, spread)

    def judge(self, result: LogResult, analysis: Analysis) -> None:
        result.gate = self.gate.judge(Side(result.to_dict(), analysis))
        result.warnings += result.gate.warnings if result.gate else []

    def publish(self, result: Result, folder: Path, exports: Sequence[str] | None = None) -> None:
        publish(result, folder, self.html, self.include, self.redact, exports)


@dataclass(frozen=True)
class Resources:
    """How much of this machine, or of a cluster, a command may use."""

    concurrency: int = 8
    jobs: int = 1
    batch_size: int | None = None
    progress: bool = True
    cluster: str | None = None

    def __post_init__(self) -> None:
        whole_numbers(1, 4096, concurrency=self.concurrency, jobs=self.jobs)
        whole_numbers(1, 1_000_000, batch_size=self.batch_size)
        if self.cluster is not None and (not isinstance(self.cluster, str) or not self.cluster):
            raise InputError("--cluster takes a scheduler's address, such as tcp://head:8786.")
        if self.cluster and self.jobs > 1:
            raise InputError("--cluster and --jobs both say where the work is done. Give one.")

    def workers(self) -> "Workers":
        from swarmscope.study.execution.workers.local import Workers

        if not self.cluster:
            return Workers(self.jobs)
        if not find_spec("distributed"):
            raise InputError("--cluster needs Dask: pip install 'swarmscope[cluster]'.")
        from swarmscope.study.execution.workers.cluster import Cluster

        return Cluster(self.cluster, self.concurrency)

    @contextmanager
    def spreading(self) -> Iterator[Spread]:
        """For work that needs no model. In one process, it loads nothing that plays a study."""
        if self.jobs == 1 and not self.cluster:
            yield HERE
            return
        with closing(self.workers()) as workers:
            yield workers.map


def publish_report(result: Result, out: str | os.PathLike[str] | None, html: bool = True) -> None:
    """For a result that has no log, and that is written only if the user names a folder."""
    if out is not None:
        folder = ResultFolder(Path(out).absolute())
        with folder.locked():
            folder.claim_for_report(result.kind)
            publish(result, folder.path, html)
