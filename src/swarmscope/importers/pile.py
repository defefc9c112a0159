"""The rows of many files, gathered until there are enough for a part of a log."""

from collections.abc import Sequence
from itertools import chain

import polars as pl

from swarmscope.errors import InputError
from swarmscope.importers.rows import MISSING, Row, frame_of, spelled, storable, trimmed
from swarmscope.io.faults import Faults

MAX_MESSAGES = 50_000_000
ROWS_A_PART, _CHARACTERS_A_PART = 200_000, 60_000_000
_SOURCE = pl.Schema({"file": pl.String, "format": pl.String, "rows": pl.Int64})


class Pile:
    """Rows become a frame for many files at once, since each frame has a fixed cost."""

    def __init__(self) -> None:
        self._frames: list[pl.DataFrame] = []
        self._loose: list[Row] = []
        self._sources: list[tuple[str, str, int]] = []
        self._rows = self._characters = 0

    def __len__(self) -> int:
        return self._rows

    @property
    def is_full(self) -> bool:
        return self._rows >= ROWS_A_PART or self._characters >= _CHARACTERS_A_PART

    def add(self, rows: Sequence[Row] | pl.DataFrame, file: object, format: str) -> None:
        """Whole runs from one file."""
        if isinstance(rows, pl.DataFrame):
            if rows["weight"].sum() > MAX_MESSAGES:
                limit = f"the limit of {MAX_MESSAGES:,} messages"
                raise InputError(f"{file}: its weights add up past {limit}.")
            self.pack()
            self._frames.append(rows)
        else:
            self._loose += rows
            self._characters += sum(map(len, chain.from_iterable([row.words for row in rows])))
        self._sources.append((storable(file), format, len(rows)))
        self._rows += len(rows)

    def extend(self, other: "Pile") -> None:
        self._frames, self._sources = self.pack() + other.pack(), self._sources + other._sources
        self._rows += other._rows
        self._characters += other._characters

    def pack(self) -> list[pl.DataFrame]:
        """Turn the loose rows into a frame, which is also far quicker to send to a process."""
        if self._loose:
            self._frames.append(frame_of(self._loose))
            self._loose = []
        return self._frames

    def tidied(self, faults: Faults) -> pl.DataFrame:
        """All the rows, with agents' names in one spelling, and their `file` and `format`."""
        sources = pl.DataFrame(self._sources, _SOURCE, orient="row")
        places = sources.select(pl.int_range(pl.len()).repeat_by("rows").explode().drop_nulls())
        rows = pl.concat(self.pack()).hstack(sources.drop("rows")[places.to_series()])
        _note(faults, MISSING, rows, pl.col("missing"))
        names = pl.concat([rows["source"], rows["target"]]).drop_nulls().unique().sort()
        for name in names:
            trimmed(name, faults)
        spellings = pl.select(spelled(pl.lit(names)).replace("", None)).to_series()
        if not spellings.equals(names):
            rows = rows.with_columns(pl.col("source", "target").replace(names, spellings))
        to_oneself = pl.col("source") == pl.col("target")
        _note(faults, "Messages and transfers to oneself are not traffic", rows, to_oneself)
        return rows


def _note(faults: Faults, what: str, rows: pl.DataFrame, times: pl.Expr) -> None:
    faulty = rows.select("file", times=times.cast(pl.Int64)).filter(pl.col("times") > 0)
    for file, count in faulty.group_by("file", maintain_order=True).sum().iter_rows():
        faults.add(what, file, times=count)
