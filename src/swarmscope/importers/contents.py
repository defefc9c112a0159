"""What some files hold. They are read apart from all others, and so may be read by a worker."""

import threading
from collections.abc import Callable, Iterable
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope import plugins
from swarmscope.errors import InputError
from swarmscope.importers import claim_traces
from swarmscope.importers.formats import CLAIM_TRACES, FORMATS, SPANS, Format
from swarmscope.importers.log_file import LogFile, spans_of
from swarmscope.importers.pile import Pile
from swarmscope.importers.rows import Row, checked, frame_of
from swarmscope.importers.spans import otlp
from swarmscope.importers.spans.conventions import Span
from swarmscope.importers.tables.edges import Hints
from swarmscope.io.faults import Faults
from swarmscope.io.json import Excerpt
from swarmscope.log import Recorder
from swarmscope.log.log import Tables

Importer = Callable[[Path], Iterable[Any]]
Stamped = tuple[Path, tuple[int, int] | None]
"""A file, with its size and time of change."""
_IN_FOLDER = threading.Lock()


@dataclass
class Contents:
    """`bad` has the error of each file that was refused, which adds nothing else. `formats` names
    those that were met. `pieces` are by format, and the runs of `claims` are numbered from 0."""

    faults: Faults = field(default_factory=Faults)
    bad: list[str] = field(default_factory=list)
    formats: set[str] = field(default_factory=set)
    rows: Pile = field(default_factory=Pile)
    spans: list[tuple[Path, list[Span]]] = field(default_factory=list)
    pieces: dict[str, list[Any]] = field(default_factory=dict)
    claims: Tables = field(default_factory=dict)


@dataclass(frozen=True)
class Reader:
    """`format` names the given format, or else the user's `importer`, or is None."""

    format: str | None
    importer: Importer | None
    hints: Hints

    def open(self, path: Path, faults: Faults) -> LogFile | None:
        """None for a run of claim traces, which has a reader of its own."""
        given: Format | None = next((one for one in FORMATS if one.name == self.format), None)
        if given is CLAIM_TRACES or (not given and claim_traces.is_a_run(path)):
            return None
        file = LogFile(path, given, self.hints, faults)
        return None if file.format is CLAIM_TRACES else file

    def files(self, paths: Iterable[Path]) -> Contents:
        found, claims = Contents(), Recorder()
        for path in paths:
            try:
                self._read(path, found, claims, faults := Faults())
                found.faults.merge(faults)
            except InputError as error:
                found.bad.append(str(error))
        found.rows.pack()
        found.claims = claims.tables()
        return found

    def files_in(self, folder: str, files: list[Stamped]) -> Contents | None:
        """For a worker, which has another working directory. None if it lacks these very files."""
        if not Path(folder).is_dir():
            return None
        with _IN_FOLDER, chdir(folder):
            is_same = all(stamped(path) == (path, stamp) for path, stamp in files)
            return self.files(path for path, _ in files) if is_same else None

    def excerpt(self, lines: Excerpt) -> Contents:
        """Of a file of spans."""
        found = Contents(formats={SPANS.name})
        documents = lines.documents(otlp.parse_line, found.faults)
        try:
            spans = spans_of(documents, lines.path, self.hints, found.faults)
            found.spans.append((lines.path, spans))
        except InputError as error:
            found.bad.append(str(error))
        return found

    def _read(self, path: Path, found: Contents, claims: Recorder, faults: Faults) -> None:
        if self.importer:
            name = str(self.format)
            try:
                with plugins.blaming(name):
                    records = frame_of(map(checked, self.importer(path)))
            except InputError as error:
                raise InputError(f"{path}: {error}") from error.__cause__
            found.rows.add(records, path, name)
            return
        if not (file := self.open(path, faults)):
            claim_traces.read_run(path, len(claims.chunks("runs")), claims, faults)
            return
        name = file.format.name
        if file.format is SPANS:
            if not (spans := file.spans()):
                raise InputError(f"{path}: holds no span.")
            found.spans.append((path, spans))
        elif file.format.join:
            if pieces := file.pieces():
                found.pieces.setdefault(name, []).extend(pieces)
            else:
                faults.add(f"Files with no message in the format '{name}' were skipped", path)
        elif _tells_of_a_run(rows := file.rows()):
            found.rows.add(rows, path, name)
        else:
            raise InputError(f"{path}: holds no message in the format '{name}'.")
        found.formats.add(name)


def stamped(path: Path) -> Stamped:
    try:
        status = path.stat()
    except OSError:
        return path, None
    return path, (status.st_size, int(status.st_mtime))


def _tells_of_a_run(rows: list[Row] | pl.DataFrame) -> bool:
    """Whether the rows hold more than a description: an event, a model call or a task."""
    roles = rows["role"].unique() if isinstance(rows, pl.DataFrame) else (r.role for r in rows)
    return any(role in (None, "task") for role in roles)
