"""The arguments and checks that several commands share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path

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


def publish_report(result: Result, out: str | os.PathLike[str] | None, html: bool = True) -> None:
    """For a result that has no log, and that is written only if the user names a folder."""
    if out is not None:
        folder = ResultFolder(Path(out).absolute())
        with folder.locked():
            folder.claim_for_report(result.kind)
            publish(result, folder.path, html)
