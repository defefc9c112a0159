"""Reading other systems' logs as the flags say: what `audit` and `compare` share."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.errors import InputError, suggest
from swarmscope.importers.contents import Importer
from swarmscope.importers.outcomes import OutcomeTable
from swarmscope.importers.reading import Reading, read_topology
from swarmscope.importers.tables.edges import Hints
from swarmscope.io.files import suffix_of
from swarmscope.io.spread import HERE, Spread
from swarmscope.live.monitor import Monitor
from swarmscope.log import Log, Manifest
from swarmscope.log.manifest import cycles_in
from swarmscope.log.outcomes import as_numbers
from swarmscope.log.writer import LogWriter, encode

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class ReadingFlags:
    format: str | Importer | None = None
    columns: str | None = None
    dates: str | None = None
    skip_bad: bool = False
    topology: Any = None
    expect_hub: str | Sequence[str] = ()
    expect_cycle: str | Sequence[str] = ()
    outcome: Place | None = None
    pair_by: str | None = None
    by: str | Sequence[str] = ()
    xmin: int | None = None


class Sources:
    """Files, folders and monitors that make one log. Making it checks the flags."""

    def __init__(self, paths: Sequence[Place | Monitor], flags: ReadingFlags) -> None:
        self.files = [Path(path) for path in paths if not isinstance(path, Monitor)]
        self._monitors = [path for path in paths if isinstance(path, Monitor)]
        configured = None if flags.topology is None else read_topology(flags.topology)
        by, hubs, outcome = flags.by, flags.expect_hub, flags.outcome
        attributes = [name.strip() for name in (by.split(",") if isinstance(by, str) else by)]
        self._table = OutcomeTable(Path(outcome)) if outcome and _is_a_file(outcome) else None
        named = "" if self._table else str(outcome or "")
        wanted = tuple(dict.fromkeys(filter(None, [*attributes, named, flags.pair_by])))
        hints = Hints(flags.columns, flags.dates, wanted)
        self._reading = Reading(flags.format, hints, configured, flags.skip_bad)
        for monitor in self._monitors:
            monitor._feed(self._reading)
        unnamed = ["a monitor"] * len(self._monitors)
        names = [file.resolve().name for file in self.files] + unnamed
        self.manifest = Manifest(
            sources=[*map(_printable, self.files), *unnamed],
            title=_printable(", ".join(names[:3])) + (" and more" if len(names) > 3 else ""),
            by=list(dict.fromkeys(filter(None, attributes))),
            xmin=flags.xmin,
            expected_hubs=[hubs] if isinstance(hubs, str) else list(hubs),
            expected_cycles=cycles_in(flags.expect_cycle),
            outcome=self._table.name if self._table else named,
        )
        self._designed = {
            "hub": [*self.manifest.expected_hubs],
            "cycle": [*chain(*self.manifest.expected_cycles)],
        }

    def read(self, writer: LogWriter, spread: Spread = HERE) -> Log:
        """The log, as the writer holds it before it commits."""
        manifest, table = self.manifest, self._table
        for tables in self._reading.parts(self.files, spread):
            writer.add(encode([table.joined(tables) if table else tables]))
        # A monitor's expected hub may not have spoken yet.
        if awaited := [name for monitor in self._monitors for name in monitor._hubs]:
            seen = writer.preview(manifest).agents["name"]
            manifest.expected_hubs += [name for name in awaited if name in seen]
        manifest.expected_cycles += [cycle for one in self._monitors for cycle in one._cycles]
        manifest.warnings = self._reading.warnings()
        manifest.warnings += table.warnings(writer.preview(manifest).runs) if table else []
        _check_attributes(log := writer.preview(manifest))
        return log

    def check_designed(self, *logs: Log) -> None:
        """Each expected hub, and each member of an expected cycle, must be in one of the logs."""
        names = pl.concat(log.agents["name"] for log in logs).unique().sort()
        for flag, expected in self._designed.items():
            if unknown := [name for name in expected if name not in names]:
                hint = suggest(unknown[0], names[:50])
                raise InputError(f"--expect-{flag}: the log has no agent '{unknown[0]}'. {hint}")

    def check_topology(self, agents: pl.DataFrame) -> None:
        edges = self._reading.topology
        seen = agents.filter(pl.sum_horizontal("acted", "sent", "received") > 0)["name"]
        if edges is not None and len(seen) and not {*seen} & {*edges["source"], *edges["target"]}:
            raise InputError(f"--topology names none of the log's agents, such as '{seen[0]}'.")


def _is_a_file(outcome: Place) -> bool:
    tabular = suffix_of(Path(outcome)) in (".csv", ".tsv", ".jsonl", ".json", ".parquet", ".xlsx")
    return tabular or not isinstance(outcome, str) or Path(outcome).is_file()


def _check_attributes(log: Log) -> None:
    attributes = [name for name in log.runs.columns if name not in ("cell", "replicate", "rounds")]
    if by := [name for name in log.manifest.by if name not in attributes]:
        raise InputError(f"--by: runs have no attribute '{by[0]}'. {suggest(by[0], attributes)}")
    if log.manifest.outcome:
        _check_outcome(log, log.manifest.outcome, attributes)


def _check_outcome(log: Log, name: str, attributes: list[str]) -> None:
    known = [*attributes, *log.table("scores")["metric"].unique().sort()]
    if name not in known:
        raise InputError(
            f"--outcome: '{name}' is no file, and no attribute, score or column of the runs. "
            f"{suggest(name, known)}"
        )
    given = log.runs.get_column(name, default=pl.Series(dtype=pl.String)).drop_nulls()
    if len(given) and as_numbers(given).is_null().all():
        raise InputError(
            f"--outcome: '{name}' holds values such as {given[0]!r:.60}. An outcome is a number, "
            "or a word such as pass, fail, true or false."
        )


def _printable(name: object) -> str:
    """A file's name need not be valid Unicode."""
    return str(name).encode(errors="replace").decode()
