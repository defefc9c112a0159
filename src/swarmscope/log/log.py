"""A log, in memory or on disk."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl
from pydantic import ValidationError

from swarmscope.errors import InputError, suggest
from swarmscope.io.files import parse_json, read_text
from swarmscope.log.manifest import Manifest, PartInfo
from swarmscope.log.schema import FORMAT_VERSION, TABLES, conform

Tables = Mapping[str, pl.DataFrame]

_PARTS_KEPT = 3


class Log:
    """The runs, agents and events of a study or an audit, as Polars frames.

    Get one from `Log.open`, or as a result's `log`. A log on disk reads each table when it is first
    asked for.

    Parameters
    ----------
    manifest : Manifest
        What the log is of, and which files hold it.
    tables : mapping, optional
        The tables of a log in memory, by name.
    folder : Path, optional
        The folder of a log on disk.

    Notes
    -----
    A table is read whole. Go through a large log with `parts`.

    Examples
    --------
    >>> log = swarmscope.Log.open("results/pilot")
    >>> log.with_text().select("run", "agent", "target", "content")
    """

    def __init__(
        self, manifest: Manifest, tables: Tables | None = None, folder: Path | None = None
    ) -> None:
        self.manifest = manifest
        self._tables = {name: conform(name, frame) for name, frame in (tables or {}).items()}
        self.folder = folder
        self._tables_by_part: dict[str, dict[str, pl.DataFrame]] = {}

    @classmethod
    def open(cls, path: str | Path) -> "Log":
        """Open a log on disk.

        Parameters
        ----------
        path : path
            A result folder, or the `log` folder in it.

        Returns
        -------
        Log
            None of its tables has been read yet.

        Raises
        ------
        InputError
            If there is no log, or it is damaged, or a newer swarmscope is needed to read it.
        """
        folder = _log_folder(Path(path))
        file = folder / "manifest.json"
        if not file.is_file():
            raise InputError(f"{path}: holds no log. Give the --out folder of a run.")
        content = parse_json(read_text(file), file)
        version = content.get("format_version") if isinstance(content, dict) else None
        if not isinstance(version, int):
            raise InputError(f"{file}: is not a swarmscope manifest.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{file}: has format version {version}, and this swarmscope reads up to "
                f"{FORMAT_VERSION}. Upgrade swarmscope to open it."
            )
        try:
            return cls(Manifest.model_validate(content), folder=folder.absolute())
        except ValidationError as error:
            fault = error.errors()[0]
            where = fault["loc"][0]
            raise InputError(f"{file}: is damaged at '{where}': {fault['msg']}.") from None

    @property
    def runs(self) -> pl.DataFrame:
        """The table with a row for each run."""
        return self.table("runs")

    @property
    def agents(self) -> pl.DataFrame:
        """The table with a row for each agent of each run."""
        return self.table("agents")

    @property
    def events(self) -> pl.DataFrame:
        """The table with a row for each event, such as a message or a claim."""
        return self.table("events")

    def table(self, name: str) -> pl.DataFrame:
        """Return a whole table, sorted by run.

        Parameters
        ----------
        name : str
            A table of the log format, such as "events" or "calls".
        """
        if name not in TABLES:
            raise InputError(f"A log has no table '{name}'. {suggest(name, TABLES)}")
        if name not in self._tables:
            parts = [part for part in self.manifest.parts if name in part.tables]
            self._tables[name] = concatenate(name, [self._read(name, part) for part in parts])
        return self._tables[name]

    def _scan(self, name: str) -> pl.LazyFrame:
        """A table that is read from disk only as far as a query needs, and in no set order."""
        parts = [part for part in self.manifest.parts if name in part.tables]
        if not (self.folder and parts):
            return self.table(name).lazy()
        return pl.scan_parquet(
            [self.folder / name / f"{part.name}.parquet" for part in parts], glob=False
        )

    def with_text(self, name: str = "events") -> pl.DataFrame:
        """Return a table with its words in the further column `content`.

        Parameters
        ----------
        name : str
            A table with a `text` column, which holds only the id of each text.
        """
        table, texts = self.table(name), self.table("texts")
        return table.join(texts, on="text", how="left", maintain_order="left")

    def parts(self) -> Iterator["Log"]:
        """The log in pieces of whole runs, so that a large one need not fit in memory."""
        if self.folder is None:
            yield self
        for part in self.manifest.parts:
            piece = self._of([part])
            # An analysis goes through the parts a dozen times, and a few fit in memory.
            if len(self.manifest.parts) <= _PARTS_KEPT:
                piece._tables = self._tables_by_part.setdefault(part.name, {})
            yield piece

    def _in_memory(self) -> "Log":
        """All its tables, for a worker that may not see this disk."""
        tables = {name: self.table(name) for name in TABLES}
        return Log(self.manifest.model_copy(update={"parts": []}), tables)

    def select(self, runs: Sequence[int]) -> "Log":
        """Return a log of some runs alone, in memory.

        Parameters
        ----------
        runs : list of int
            The numbers of one or more runs.
        """
        first, last = min(runs), max(runs)
        near = [p for p in self.manifest.parts if p.first_run <= last and first <= p.last_run]
        source = self._of(near) if self.folder else self
        tables = {name: source.table(name) for name in TABLES}
        for name in tables.keys() - {"texts"}:
            tables[name] = tables[name].filter(pl.col("run").is_in(list(runs)))
        return Log(self.manifest.model_copy(update={"parts": []}), tables)

    def _of(self, parts: list[PartInfo]) -> "Log":
        return Log(self.manifest.model_copy(update={"parts": parts}), folder=self.folder)

    def _read(self, name: str, part: PartInfo) -> pl.DataFrame:
        assert self.folder
        file = self.folder / name / f"{part.name}.parquet"
        try:
            return pl.read_parquet(file.read_bytes())
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise InputError(
                f"{file}: is missing or damaged ({error}). Run the study again to rebuild the log."
            ) from None


def _log_folder(path: Path) -> Path:
    """The user may keep a manifest.json of their own beside the log, or a log inside it."""
    places = [path, path / "log"] if "log" in path.name.split(".") else [path / "log", path]
    return next((place for place in places if (place / "manifest.json").is_file()), path)


def concatenate(name: str, frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Pieces of one table as one frame, sorted by run."""
    whole = conform(name, pl.concat(frames, how="diagonal_relaxed") if frames else pl.DataFrame())
    if name == "texts":
        return whole.sort("text").filter(pl.col("text").is_first_distinct())
    return whole if whole["run"].is_sorted() else whole.sort("run", maintain_order=True)


def merged(pieces: Sequence[Tables]) -> Tables:
    """Batches of whole runs as one batch."""
    names = dict.fromkeys(name for piece in pieces for name in piece)
    return {name: concatenate(name, [p[name] for p in pieces if name in p]) for name in names}


def joined(pieces: Sequence[Tables]) -> Log:
    """Batches of whole runs as one log in memory."""
    return Log(Manifest(), merged(pieces))
