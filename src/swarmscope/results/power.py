"""What `power` returns."""

from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from swarmscope.log import Manifest
from swarmscope.document import phrases
from swarmscope.document.finding import Finding
from swarmscope.planning.power import STUDIES, Power
from swarmscope.topics.comparisons import tables as digest
from swarmscope.results.rows import finding_row, finite
from swarmscope.document.model import Sheet, Shown


class Cost(NamedTuple):
    """Dollars for the whole study: `fixed`, and `each` for every run a cell."""

    model: str
    fixed: float
    each: float


class PowerResult(Shown):
    """`runs_needed` is the runs a cell at which every hypothesis has the target power, if any."""

    def __init__(
        self,
        manifest: Manifest,
        powers: list[Power],
        target: float,
        planned: int,
        cost: Cost | None,
        warnings: list[str],
    ) -> None:
        self._manifest, self._powers, self._cost = manifest, powers, cost
        self._planned = max(2, planned)
        self.target, self.warnings = target, warnings
        self.runs_needed = (
            None
            if any(one.runs is None for one in powers)
            else max(one.runs or 0 for one in powers)
        )
        self.findings = [self._finding(one) for one in powers]
        self.report: Path | None = None

    @property
    def curves(self) -> pl.DataFrame:
        """A row for each hypothesis, counted from 1, and number of runs a cell."""
        rows = [
            {"hypothesis": at} | row
            for at, one in enumerate(self._powers, 1)
            for row in self._curve(one)
        ]
        return pl.DataFrame(rows, schema_overrides={"cost_usd": pl.Float64})

    def to_dict(self) -> dict[str, Any]:
        hypotheses = [
            one.hypothesis.model_dump(mode="json")
            | {"simulated": one.simulated._asdict(), "sd": one.sd, "runs_needed": one.runs}
            | {
                "runs_needed_as_simulated": one.runs_as_simulated,
                "cost_usd": self._dollars(one.runs),
                "curve": self._curve(one),
            }
            for one in self._powers
        ]
        content = {
            "target": self.target,
            "runs_needed": self.runs_needed,
            "cost_usd": self._dollars(self.runs_needed),
            "model": self._cost and self._cost.model,
            "simulations": self._manifest.runs_per_cell,
            "extrapolation": "twin_of" in self._manifest.study,
            "hypotheses": hypotheses,
            "findings": [finding_row(finding) for finding in self.findings],
            "warnings": self.warnings,
        }
        return dict(finite(content))

    def _dollars(self, runs: int | None) -> float | None:
        return self._cost.fixed + self._cost.each * runs if self._cost and runs else None

    def _curve(self, one: Power) -> list[dict[str, Any]]:
        points = zip(one.sizes, one.power, one.as_simulated, strict=True)
        return [
            {"runs": n, "power": p, "power_as_simulated": q, "cost_usd": self._dollars(n)}
            for n, p, q in points
        ]

    def _needs(self, runs: int | None) -> str:
        if runs is None:
            return f"is not reached by {self._powers[0].sizes[-1]:,} runs a cell"
        cost = (
            f", or about {phrases.dollars(self._dollars(runs))} on {self._cost.model}"
            if self._cost
            else ""
        )
        return f"takes {phrases.counted(runs, 'run')} a cell{cost}"

    def _finding(self, one: Power) -> Finding:
        (gap, low, high), effect, metric = one.simulated, one.hypothesis.effect, one.metric
        text = (
            f"The simulated change is {phrases.change(metric, gap, '+')} (95% interval "
            f"{phrases.span(metric, low, high)}), "
        )
        if low < 0 < high:
            text += "which may be none at all."
        else:
            text += f"and {self.target:.0%} power for it {self._needs(one.runs_as_simulated)}."
        if effect:
            text += (
                f" For the smallest change of interest, {phrases.change(metric, effect)}, "
                f"{self.target:.0%} power {self._needs(one.runs)}."
            )
        planned = one.power[one.sizes.index(self._planned)]
        text += f" The study's {self._planned:,} runs give {planned:.0%}."
        question = f"Are {self._planned:,} runs a cell too few? {one.statement}"
        return Finding(
            "underpowered",
            "present" if planned < self.target else "absent",
            question,
            text,
            {"runs_needed": one.runs, "power": planned},
        )

    def _sheet(self) -> Sheet:
        def cell(one: Power, at: int) -> str:
            simulated = f" ({one.as_simulated[at]:.0%})" if one.hypothesis.effect else ""
            return f"{one.power[at]:.0%}{simulated}"

        sizes, last = self._powers[0].sizes, 2 * max(self.runs_needed or 5_000, self._planned)
        shown = [
            at
            for at, n in enumerate(sizes)
            if n == self._planned or (n <= last and str(n).rstrip("0") in ("1", "2", "5"))
        ]
        header = ["Runs a cell", *(f"Hypothesis {at + 1}" for at in range(len(self._powers)))]
        rows = [[f"{sizes[at]:,}", *(cell(one, at) for one in self._powers)] for at in shown]
        if self._cost:
            header.append("Cost")
            for row, at in zip(rows, shown, strict=True):
                row.append(phrases.dollars(self._dollars(sizes[at])))
        manifest = self._manifest
        return Sheet(
            title=f"Power: {manifest.title or manifest.world}",
            lead=(
                f"From {manifest.runs_per_cell:,} simulated runs a cell. "
                f"{digest.provenance(manifest)} Power is at each "
                "hypothesis's smallest effect of interest and, in brackets, at the simulated one."
            ),
            warnings=self.warnings,
            findings=self.findings,
            tables={"Power against runs a cell": (header, rows)},
            method={
                "Power": (
                    f"{STUDIES:,} studies of each size are resampled from the simulated "
                    "replicates, and get the study's one-sided tests with Holm's correction. For "
                    "an effect of interest, the simulated differences are shifted to that mean. "
                    "Real agents may vary more."
                ),
                "Cost": "That of a dry run, for all cells, at list prices or --price.",
            },
        )

    def __repr__(self) -> str:
        return f"<PowerResult: {self.runs_needed} runs a cell for {self.target:.0%} power>"
