"""Collecting a batch's tables as arrays, with no Python object for each event."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
import polars as pl

from swarmscope.log.schema import NOTHING, TABLES

Chunk = dict[str, Any]


class Recorder:
    def __init__(self) -> None:
        self._chunks: dict[str, list[Chunk]] = defaultdict(list)
        self._texts: dict[int, str] = {}
        self._counted = 0
        self._events: Any = 0

    def text(self, content: str) -> int:
        """Store a text, and give its id."""
        identity, self._texts[identity] = identify(content)
        return identity

    def content(self, text: int) -> str:
        return self._texts[text]

    def add(self, table: str, /, run: Any, **columns: Any) -> None:
        """Add a row for each entry of `run`.

        A column is an array or list as long as `run`, or one value for all rows. A list column is
        a matrix, padded on the right with NOTHING (or NaN). Arrays are kept, not copied.
        """
        if len(run):
            self._chunks[table].append({"run": run, **columns})

    def chunks(self, table: str) -> Sequence[Chunk]:
        """The columns of each `add` to a table so far, as they were given."""
        return self._chunks.get(table, ())

    def next_events(self, runs: Any) -> Any:
        """The number that each run's next event will get. `runs` is all the batch's, in order."""
        for chunk in self._chunks["events"][self._counted :]:
            self._events += np.bincount(np.searchsorted(runs, chunk["run"]), minlength=len(runs))
            self._counted += 1
        return self._events + np.zeros(len(runs), np.int64)

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {name: _frame(name, chunks) for name, chunks in self._chunks.items() if chunks}
        if "events" in tables:
            run = tables["events"]["run"].to_numpy()
            position = np.arange(len(run)) - np.searchsorted(run, run)
            tables["events"] = tables["events"].with_columns(event=position.astype(np.int32))
        if self._texts:
            content = {"text": list(self._texts), "content": list(self._texts.values())}
            tables["texts"] = pl.DataFrame(content, schema=TABLES["texts"])
        return tables


@lru_cache(maxsize=2**14)
def identify(content: str) -> tuple[int, str]:
    # A model can emit half of a surrogate pair, which no UTF-8 file can hold.
    data = content.encode(errors="replace")
    return text_id(data), data.decode()


def text_id(encoded: bytes) -> int:
    return int.from_bytes(blake2b(encoded, digest_size=8).digest()) >> 1


def _frame(table: str, chunks: list[Chunk]) -> pl.DataFrame:
    lengths = [len(chunk["run"]) for chunk in chunks]
    order = np.argsort(np.concatenate([chunk["run"] for chunk in chunks]), kind="stable")
    columns = {}
    for name in dict.fromkeys(name for chunk in chunks for name in chunk):
        kind, pieces = TABLES[table].get(name), [chunk.get(name) for chunk in chunks]
        if isinstance(kind, pl.List):
            columns[name] = _lists(pieces, lengths, kind, order)
        elif kind is not None and kind.is_integer():
            columns[name] = _integers(pieces, lengths, kind).gather(order)
        else:
            columns[name] = _values(pieces, lengths, kind, order)
    return pl.DataFrame(columns)


def _integers(pieces: list[Any], lengths: list[int], kind: pl.DataType) -> pl.Series:
    values, at = np.empty(sum(lengths), np.int64), 0
    for piece, length in zip(pieces, lengths, strict=True):
        values[at : at + length] = NOTHING if piece is None else piece
        at += length
    series = pl.Series(values).cast(kind)
    return series.set(series == NOTHING, None) if (values == NOTHING).any() else series


def _values(pieces: list[Any], lengths: list[int], kind: Any, order: Any) -> pl.Series:
    """A piece has a value for each of its rows, or is one value for all of them."""
    is_many = [isinstance(piece, list | np.ndarray) for piece in pieces]
    values: list[Any] = []
    for piece, many in zip(pieces, is_many, strict=True):
        values += piece.tolist() if isinstance(piece, np.ndarray) else piece if many else [piece]
    copies = np.repeat(np.where(is_many, 1, lengths), np.where(is_many, lengths, 1))
    return pl.Series(values, dtype=kind).gather(np.repeat(np.arange(len(values)), copies)[order])


def _lists(pieces: list[Any], lengths: list[int], kind: pl.List, order: Any) -> pl.Series:
    given = [piece for piece in pieces if piece is not None]
    width, floats = max([1, *(piece.shape[1] for piece in given)]), kind.inner.is_float()
    matrix = np.full((len(order), width), np.float32(np.nan) if floats else NOTHING)
    place, at = np.argsort(order), 0
    for piece, length in zip(pieces, lengths, strict=True):
        if piece is not None:
            matrix[place[at : at + length], : piece.shape[1]] = piece
        at += length
    size = np.count_nonzero(~np.isnan(matrix) if floats else matrix != NOTHING, axis=1)
    padded = pl.DataFrame({"row": matrix, "size": size})
    return padded.select(pl.col("row").arr.to_list().list.head(pl.col("size"))).to_series()
