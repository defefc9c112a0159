"""From files and folders to the parts of one log."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope import plugins
from swarmscope.errors import InputError, suggest
from swarmscope.importers.assembly import assemble, note_lookalikes
from swarmscope.importers.contents import Contents, Importer, Reader
from swarmscope.importers.discovery import find_logs
from swarmscope.importers.formats import CLAUDE_CODE, CLAUDE_TEAMS, EDGES, FORMATS
from swarmscope.importers.harnesses.companions import formats_beside
from swarmscope.importers.log_file import LogFile
from swarmscope.importers.pile import ROWS_A_PART, Pile
from swarmscope.importers.rows import Row
from swarmscope.importers.sharing import contents_of
from swarmscope.importers.spans.traces import WHERE, Traces
from swarmscope.importers.tables.edges import Hints, read_pairs
from swarmscope.io.faults import Faults
from swarmscope.io.spread import HERE, Spread
from swarmscope.log import Log
from swarmscope.log.log import Tables, merged
from swarmscope.log.schema import TABLES

_BAD_FILES_NAMED = 10


@dataclass
class Reading:
    """Reads logs in one `format`, or in the format that each file is recognised as.

    A file that is refused adds nothing. Where a run may span many files, as with spans and coding
    agents, the runs are made last.
    """

    format: str | Importer | None = None
    hints: Hints = field(default_factory=Hints)
    topology: pl.DataFrame | None = None
    skip_bad: bool = False

    def __post_init__(self) -> None:
        known, given = [format.name for format in FORMATS], self.format
        if isinstance(name := given, str) and name not in known:
            given = plugins.load(name, Path()) if plugins.is_plugin(name) else None
            if not callable(given):
                hint = suggest(name, [*known, "module:function"])
                raise InputError(f"unknown format '{name}'. {hint}")
        if callable(given):
            self._reader = Reader(plugins.name_of(given), given, self.hints)
        else:
            self._reader = Reader(given, None, self.hints)
        self.faults, self.rows, self.traces, self.runs = Faults(), Pile(), Traces(), 0
        self._bad, self._read_any = list[str](), False
        self._pieces: dict[str, list[Any]] = {}
        self._formats = set[str]()
        self._claims: list[Tables] = []

    def parts(self, paths: Sequence[Path], spread: Spread = HERE) -> Iterator[Tables]:
        """They are the same however the work is spread."""
        names = set[str]()
        for tables in self._parts(paths, spread):
            if "agents" in tables:
                names.update(tables["agents"]["name"].drop_nulls().unique())
            yield tables
        note_lookalikes(names, self.faults)

    def warnings(self) -> list[str]:
        return [f"Skipped {fault}" for fault in self._bad] + self.faults.warnings()

    def _parts(self, paths: Sequence[Path], spread: Spread) -> Iterator[Tables]:
        files = find_logs(paths, self.faults, bool(self._reader.importer))
        owners = {path: formats_beside(path) for path in files}
        yield from self._read([path for path in files if not owners[path]], spread)
        # A file such as `config.json` waits until it is known whose logs it lies among.
        waiting = [path for path in files if owners[path]]
        for path in (path for path in waiting if owners[path] & self._formats):
            self.faults.add("Files that only accompany a log were not read as logs", path)
        yield from self._read(
            [path for path in waiting if not owners[path] & self._formats], spread
        )
        self._refuse_bad(len(files))
        for gathered in (self._join_pieces, self._join_spans):
            yield from self._flush()
            for file, format, rows in gathered():
                self.rows.add(rows, file, format)
                yield from self._flush() if self.rows.is_full else ()
        yield from self._flush()
        if not self._read_any:
            source, why = next(iter(paths), "the monitor"), " ".join(self.warnings())
            raise InputError(f"{source}: holds no event that can be read. {why}")

    def _read(self, paths: list[Path], spread: Spread) -> Iterator[Tables]:
        for are_results, some in groupby(paths, Path.is_dir):
            if are_results:
                yield from (tables for path in some for tables in self._native(Log.open(path)))
                continue
            for contents in contents_of(list(some), self._reader, spread):
                self._take(contents)
                claimed = sum(len(tables.get("events", ())) for tables in self._claims)
                if (self.rows.is_full or claimed >= ROWS_A_PART) and (
                    self.skip_bad or not self._bad
                ):
                    yield from self._flush()

    def _take(self, contents: Contents) -> None:
        self.faults.merge(contents.faults)
        self.rows.extend(contents.rows)
        self._bad += contents.bad
        self._formats |= contents.formats
        for path, spans in contents.spans:
            self.traces.add(spans, path)
        for format, pieces in contents.pieces.items():
            self._pieces.setdefault(format, []).extend(pieces)
        if contents.claims:
            self._claims.append(_numbered_from(self.runs, contents.claims))
            self.runs += len(contents.claims["runs"])

    def _refuse_bad(self, files: int) -> None:
        if (bad := self._bad) and (not self.skip_bad or len(bad) == files):
            lines = bad[:_BAD_FILES_NAMED]
            if len(bad) > _BAD_FILES_NAMED:
                lines.append(f"…and {len(bad) - _BAD_FILES_NAMED:,} more.")
            if len(bad) < files:
                lines.append("Give --skip-bad to audit the other files.")
            raise InputError("\n".join(lines))

    def _join_pieces(self) -> Iterator[tuple[object, str, list[Row]]]:
        if {CLAUDE_CODE.name, CLAUDE_TEAMS.name} <= self._pieces.keys():
            what = "A team's messages count twice if both its inboxes and its sessions are read"
            self.faults.add(what, self._pieces[CLAUDE_TEAMS.name][0].team)
        for format in FORMATS:
            if format.join and (pieces := self._pieces.pop(format.name, None)):
                for file, rows in format.join(pieces, self.faults):
                    yield file, format.name, list(rows)

    def _join_spans(self) -> Iterator[tuple[object, str, list[Row]]]:
        traces, self.traces = self.traces, Traces()
        has_rows = has_turns = False
        for rows in traces.runs(self.faults):
            has_rows, has_turns = True, has_turns or any(row.kind == "turn" for row in rows)
            yield WHERE, "spans", rows
        if traces and not has_turns:
            self.faults.add("No span names an agent, so there is no graph", WHERE)
            yield WHERE, "spans", [] if has_rows else [Row(kind="usage")]

    def _flush(self) -> Iterator[Tables]:
        claims, rows, self._claims, self.rows = self._claims, self.rows, [], Pile()
        if claims:
            self._read_any |= any("events" in tables for tables in claims)
            yield merged(claims)
        if rows:
            tables = assemble(rows.tidied(self.faults), self.runs, self.topology)
            self.runs, self._read_any = self.runs + len(tables["runs"]), True
            yield tables

    def _native(self, log: Log) -> Iterator[Tables]:
        """Read one of our own result folders. Each factor becomes an attribute of the runs."""
        yield from self._flush()
        first, self._read_any = self.runs, self._read_any or bool(log.manifest.parts)
        for part in log.parts():
            tables = {name: table for name in TABLES if len(table := part.table(name))}
            levels = {
                factor: pl.Series([str(cell[factor]) for cell in log.manifest.cells]).gather(
                    part.runs["cell"]
                )
                for factor in log.manifest.factors
                if factor not in part.runs
            }
            tables["runs"] = part.runs.with_columns(cell=pl.lit(0, pl.Int32), **levels)
            self.runs = max(self.runs, first + part.runs["run"][-1] + 1)
            yield _numbered_from(first, tables)


def _numbered_from(first: int, tables: Tables) -> Tables:
    """The tables with their runs and replicates counted from `first`."""
    later = {
        name: table if name == "texts" else table.with_columns(pl.col("run") + first)
        for name, table in tables.items()
    }
    return later | {"runs": later["runs"].with_columns(pl.col("replicate") + first)}


def read_topology(topology: Any) -> pl.DataFrame:
    """Configured edges, from a file, a NetworkX graph or pairs of names."""
    if isinstance(topology, str | os.PathLike):
        pairs = read_pairs(LogFile(Path(topology), EDGES, Hints(), Faults()).table(), topology)
    else:
        import networkx as nx

        given = topology.to_directed().edges() if isinstance(topology, nx.Graph) else topology
        pairs = [(str(source), str(target)) for source, target in given]
    if not (pairs := [pair for pair in pairs if pair[0] != pair[1]]):
        raise InputError("--topology has no edge from one agent to another.")
    return pl.DataFrame(pairs, ["source", "target"], orient="row").unique(maintain_order=True)
