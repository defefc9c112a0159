"""What `power` returns."""

from collections.abc import Iterator

import polars as pl

from swarmscope.document import Block, Document, Note, Row, Table, phrases
from swarmscope.log import Manifest
from swarmscope.planning.power import STUDIES, Cost, Power, judge_power, power_figures
from swarmscope.results.result import Result
from swarmscope.topics.comparisons.design import provenance

_METHOD = (
    f"{STUDIES:,} studies of each size are resampled from the simulated replicates, and get the "
    "study's one-sided tests with Holm's correction. For an effect of interest, the simulated "
    "differences are shifted to that mean. Real agents may vary more."
)
_COLUMNS = (
    "Power is for each hypothesis's smallest effect of interest and, in brackets, for the "
    "simulated effect."
)


class PowerResult(Result):
    """`runs_needed` is the number of runs in each cell that gives every hypothesis the `target`
    power, or None if no number does."""

    kind = "power"

    def __init__(self, summary: Row, document: Document) -> None:
        super().__init__(summary, document)
        self.target, self.runs_needed = summary["target"], summary["runs_needed"]

    @property
    def curves(self) -> pl.DataFrame:
        """A row for each hypothesis, counted from 1, and each number of runs in a cell."""
        hypotheses = enumerate(self._summary["hypotheses"], 1)
        rows = [{"hypothesis": at} | row for at, one in hypotheses for row in one["curve"]]
        return pl.DataFrame(rows, schema_overrides={"cost_usd": pl.Float64})

    def __repr__(self) -> str:
        return f"<PowerResult: {self.runs_needed} runs a cell for {self.target:.0%} power>"


def power_result(
    manifest: Manifest, powers: list[Power], cost: Cost | None, warnings: list[str]
) -> PowerResult:
    def dollars(runs: int | None) -> float | None:
        return cost.of(runs) if cost and runs else None

    def row(one: Power) -> Row:
        curve = [
            {"runs": n, "power": p, "power_as_simulated": q, "cost_usd": dollars(n)}
            for n, p, q in zip(one.sizes, one.power, one.as_simulated, strict=True)
        ]
        return (
            one.hypothesis.model_dump(mode="json")
            | {"simulated": one.simulated._asdict(), "sd": one.sd, "runs_needed": one.runs}
            | {"runs_needed_as_simulated": one.runs_as_simulated}
            | {"cost_usd": dollars(one.runs), "curve": curve}
        )

    def blocks() -> Iterator[Block]:
        yield from power_figures(powers)
        yield from (table, Note("Power", _METHOD))
        yield Note("Cost", "As a dry run estimates it, for all cells, at list prices or --price.")

    needed = max(one.runs or 0 for one in powers) if all(one.runs for one in powers) else None
    findings, table = [judge_power(one, cost) for one in powers], _table(powers, needed, cost)
    summary = {
        "target": powers[0].target,
        "runs_needed": needed,
        "cost_usd": dollars(needed),
        "model": cost and cost.model,
        "simulations": manifest.runs_per_cell,
        "extrapolation": "twin_of" in manifest.study,
        "hypotheses": [row(one) for one in powers],
        "findings": [finding.to_dict() for finding in findings],
        "warnings": warnings,
    }
    size = f"From {manifest.runs_per_cell:,} simulated runs in each cell."
    lead = [size, provenance(manifest), _COLUMNS]
    title = f"Power: {manifest.title or manifest.world}"
    return PowerResult(summary, Document(title, lead, findings, warnings, lambda: [table], blocks))


def _table(powers: list[Power], needed: int | None, cost: Cost | None) -> Table:
    def cell(one: Power, at: int) -> str:
        return f"{one.power[at]:.0%}" + (
            f" ({one.as_simulated[at]:.0%})" if one.hypothesis.effect else ""
        )

    planned, rows = powers[0].planned, []
    for at, runs in enumerate(powers[0].sizes):
        is_round = runs <= 2 * max(needed or 5_000, planned) and str(runs).rstrip("0") in (
            "1",
            "2",
            "5",
        )
        if is_round or runs == planned:
            dollars = [phrases.dollars(cost.of(runs))] if cost else []
            rows.append([f"{runs:,}", *(cell(one, at) for one in powers), *dollars])
    header = ["Runs in each cell", *(f"Hypothesis {at + 1}" for at in range(len(powers)))]
    return Table("Power by number of runs", header + (["Cost"] if cost else []), rows)
