"""What `twin` returns."""

import math
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.document import phrases
from swarmscope.topics.catalog import METRICS
from swarmscope.planning.twins.checks import TwinCheck, check_finding, unidentified_finding
from swarmscope.planning.twins.fit import FittedWeight
from swarmscope.results.rows import finding_row, finite
from swarmscope.document.model import Sheet, Shown


class TwinResult(Shown):
    """`study` is the path of twin.toml. `held_out` says whether the checks were of unseen runs."""

    def __init__(
        self,
        study: Path,
        source: str,
        runs: int,
        traits: list[FittedWeight],
        checks: list[TwinCheck],
        held_out: bool,
        warnings: list[str],
    ) -> None:
        self.study, self.out, self.runs, self.held_out = study, study.parent, runs, held_out
        self._source, self._traits, self._checks = source, traits, checks
        found = sorted(checks, key=lambda one: [c.metric for c in checks].index(one.metric))
        self.findings = [
            *(check_finding(one, held_out) for one in found),
            unidentified_finding(traits),
        ]
        self.warnings = list(warnings)
        if not held_out:
            self.warnings.append(
                "There are too few runs to hold any out, so the twin is unchecked."
            )
        self.report: Path | None = None

    @property
    def weights(self) -> pl.DataFrame:
        return pl.DataFrame(self.to_dict()["weights"], infer_schema_length=None)

    def to_dict(self) -> dict[str, Any]:
        weights = [
            {
                "type": t.type,
                "name": t.name,
                **t.interval._asdict(),
                "identified": not t.note,
                "note": t.note or None,
            }
            for t in self._traits
        ]
        content = {
            "study": str(self.study),
            "report": self.report and str(self.report),
            "runs": self.runs,
            "held_out": self.held_out,
            "weights": weights,
            "findings": [finding_row(finding) for finding in self.findings],
            "warnings": self.warnings,
        }
        return dict(finite(content))

    def _sheet(self) -> Sheet:
        weights = [
            [
                t.type,
                t.name,
                phrases.number(t.interval.estimate),
                ""
                if math.isnan(t.interval.low)
                else " to ".join(map(phrases.number, t.interval[1:])),
                t.note,
            ]
            for t in self._traits
        ]
        checks = [
            [
                phrases.cell(c.factors),
                METRICS[c.metric].label,
                *(phrases.amount(METRICS[c.metric], x.estimate) for x in (c.observed, c.predicted)),
                phrases.p_value(c.p),
            ]
            for c in self._checks
        ]
        return Sheet(
            title=f"A twin of {self._source}",
            lead=(
                f"Scripted agents fitted to {phrases.counted(self.runs, 'run')}, in "
                f"{self.out.name}/twin.toml. "
                "Whatever they give is an extrapolation."
            ),
            warnings=self.warnings,
            findings=self.findings,
            tables={
                "Weights": (
                    ["Type", "Weight", "Estimate", "95% interval", "Not identified because"],
                    weights,
                ),
                "The twin against real runs": (["Cell", "Metric", "Real", "Twin", "p"], checks),
            },
            method={
                "Fit": (
                    "Conditional logits over what each agent was shown, pooled over cells, with "
                    "intervals by replicate. Rates are moves made over chances to make them."
                ),
                "Check": (
                    "A twin is fitted on each half of the replicates and played on new seeds, "
                    "and set against the other half. The twin that is written is fitted on all. "
                    "Tests are two-sided at 5%, with no correction for their number."
                ),
            },
        )

    def __repr__(self) -> str:
        return f"<TwinResult: {self.study}>"
