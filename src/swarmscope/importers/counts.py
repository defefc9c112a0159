"""Counts to fit: one on each line, or a column of a table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from swarmscope.errors import InputError, suggest
from swarmscope.files import UNREADABLE, open_binary, parse_json, read_text, unreadable
from swarmscope.stats.tails.fit import Sample

LARGEST_COUNT = 10**15
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_NOT_A_HEADER = re.compile(r"[-+−]?([\d.,].*|nan|na|n/a|inf|infinity|null|none)", re.IGNORECASE)
_COMMENT = re.compile(r"(#|^\s*%|(^|\s)//).*")
_TITLE_LINES = 20

Entry = tuple[int, str, str]
"""A line's number, its count as written, and its run."""


def read_counts(path: Path, column: str | None = None, run_column: str | None = None) -> Sample:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".jsonl", ".ndjson"):
        rows = _parquet(path) if suffix == ".parquet" else _json_lines(path)
    else:
        rows = _delimited(read_text(path), column)
    return sample_of(_entries(path, list(rows), column, run_column), f"{path}, line")


def sample_of(entries: Iterable[Entry], where: str) -> Sample:
    tally, parsed, runs = Counter[tuple[int, int]](), dict[str, int](), dict[str, int]()
    for number, text, run in entries:
        if text not in parsed:
            parsed[text] = _count(text, f"{where} {number}")
        tally[parsed[text], runs.setdefault(run, len(runs))] += 1
    value, run_number = np.array(sorted(tally), np.int64).reshape(-1, 2).T
    count = np.array([tally[key] for key in sorted(tally)], np.float64)
    return Sample(value.astype(np.float64), count, run_number if len(runs) > 1 else None)


def _count(text: str, where: str) -> int:
    if re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})", text):
        raise InputError(f"{where}: {text!r} could be thousands or a fraction. Write plain digits.")
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{where}: {text!r:.60} is not a number. Counts are whole numbers from 0.")
    value = float(text.replace(",", ".").replace("−", "-"))
    if value < 0 or value > LARGEST_COUNT or value % 1:
        fault = (
            "negative"
            if value < 0
            else "past the limit of 1e15"
            if value > LARGEST_COUNT
            else "fractional"
        )
        raise InputError(f"{where}: {text:.60} is {fault}. Counts are whole numbers from 0.")
    return int(value)


def _entries(
    path: Path, rows: list[tuple[int, list[str]]], column: str | None, run_column: str | None
) -> Iterator[Entry]:
    if not rows:
        raise InputError(f"{path}: holds no counts.")
    if column is None:
        header = not _NOT_A_HEADER.fullmatch(rows[0][1][0])
        if len(rows) > 1 and any(rows[0][1][1:]) and "," in rows[1][1][0]:
            raise InputError(f"{path}: has several columns. Name one with --column.")
        for number, cells in rows[header:]:
            if any(cells[1:]) or run_column:
                raise InputError(
                    f"{path}, line {number}: has several columns. Name one with --column."
                )
            yield number, cells[0], ""
        return
    top = [[cell.lower() for cell in cells] for _, cells in rows[:_TITLE_LINES]]
    first = next((at for at, names in enumerate(top) if column.lower() in names), 0)
    for name in filter(None, (column, run_column)):
        if top[first].count(name.lower()) != 1:
            raise InputError(
                f"{path}: has no single column '{name}'. {suggest(name, rows[first][1])}"
            )
    at, run_at = (top[first].index((name or column).lower()) for name in (column, run_column))
    for number, cells in rows[first + 1 :]:
        if any(cells[len(top[first]) :]):
            raise InputError(f"{path}, line {number}: has more cells than the header.")
        padded = cells + [""] * len(top[first])
        yield number, padded[at], padded[run_at] if run_column else ""


def _delimited(text: str, column: str | None) -> Iterator[tuple[int, list[str]]]:
    lines = text.split("\n")
    heading = next(
        (
            x
            for x in lines[:_TITLE_LINES]
            if column and column.lower() in x.lower() and x[:1] != "#"
        ),
        "",
    )
    if column is None or not (marks := [mark for mark in "\t;,|" if mark in heading]):
        # One value a line keeps its commas, so that "1,234" is not read as 1.
        for number, line in enumerate(lines, 1):
            if bare := _COMMENT.sub("", line).strip().rstrip(",;").strip('"').strip():
                whole = bare.lower() == (column or "").lower() or _NUMBER.fullmatch(bare)
                yield number, [bare] if whole else re.split(r"\s*[;,]\s*|\s+", bare)
        return
    reader = csv.reader(
        ("\n" if x.lstrip()[:1] == "#" else x + "\n" for x in lines),
        delimiter=max(marks, key=heading.count),
        skipinitialspace=True,
    )
    try:
        for row in reader:
            if any(cells := [re.sub(r"\s+#.*", "", cell).strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} of the table cannot be read: {error}.") from None


def _parquet(path: Path) -> Iterator[tuple[int, list[str]]]:
    try:
        with open_binary(path) as file:
            frame = pl.read_parquet(io.BytesIO(file.read()))
    except (*UNREADABLE, pl.exceptions.PolarsError) as error:
        raise unreadable(path, error) from None
    yield 0, frame.columns
    yield from ((number, list(map(str, row))) for number, row in enumerate(frame.iter_rows(), 1))


def _json_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    lines = enumerate(read_text(path).split("\n"), 1)
    records = [(n, parse_json(line, f"{path}, record {n}")) for n, line in lines if line.strip()]
    names = list({name: None for _, one in records if isinstance(one, dict) for name in one})
    yield 0, names or ["count"]
    for number, one in records:
        yield (
            number,
            [str(one.get(name)) for name in names] if isinstance(one, dict) else [str(one)],
        )
