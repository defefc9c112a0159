"""Counts to fit: one on each line, or a column of a table."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from swarmscope.errors import InputError, suggest
from swarmscope.importers.tables.cells import Cells, read_parquet, split_rows
from swarmscope.io.files import read_text, suffix_of, unique_keys
from swarmscope.io.json import json_lines
from swarmscope.stats.tails.fit import Sample

LARGEST_COUNT = 10**15
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_NOT_A_HEADER = re.compile(r"[-+−]?([\d.,].*|nan|na|n/a|inf|infinity|null|none)", re.IGNORECASE)
# A spreadsheet's error, such as #N/A or #DIV/0!, is a bad value rather than a comment.
_COMMENT = re.compile(r"(#(?!N/A\b|[A-Z/0]+[!?])|^\s*%|(^|\s)//).*")
_TRAILING_COMMENT = re.compile(r"(?<=\d)\s+#.*|\s+#\s.*")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_TITLE_LINES = 20
_SEVERAL_COLUMNS = "has several columns. Name one with --column."

Entry = tuple[int, str, str]
"""A line's number, its count as written, and its run."""


def read_counts(path: Path, column: str | None = None, run_column: str | None = None) -> Sample:
    suffix = suffix_of(path)
    named = suffix in (".parquet", ".jsonl", ".ndjson")
    if named:
        rows = _parquet(path) if suffix == ".parquet" else _records(path)
    else:
        rows = _delimited(path, column)
    return sample_of(_entries(path, rows, column, run_column, named), f"{path}, line")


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
    if value < 0:
        fault = "negative"
    elif value > LARGEST_COUNT:
        fault = "past the limit of 1e15"
    elif value % 1:
        fault = "fractional"
    else:
        return int(value)
    raise InputError(f"{where}: {text:.60} is {fault}. Counts are whole numbers from 0.")


def _entries(
    path: Path, table: Cells, column: str | None, run_column: str | None, named: bool
) -> Iterator[Entry]:
    if not (rows := list(table)):
        raise InputError(f"{path}: holds no counts.")
    if column is None:
        header = named or not _NOT_A_HEADER.fullmatch(rows[0][1][0])
        if len(rows) > 1 and any(rows[0][1][1:]) and "," in rows[1][1][0]:
            raise InputError(f"{path}: {_SEVERAL_COLUMNS}")
        for number, cells in rows[header:]:
            if any(cells[1:]) or run_column:
                raise InputError(f"{path}, line {number}: {_SEVERAL_COLUMNS}")
            yield number, cells[0], ""
        return
    top = [[cell.lower() for cell in cells] for _, cells in rows[:_TITLE_LINES]]
    first = next((at for at, names in enumerate(top) if column.lower() in names), 0)
    for name in filter(None, (column, run_column)):
        if top[first].count(name.lower()) != 1:
            hint = suggest(name, rows[first][1])
            raise InputError(f"{path}: has no single column '{name}'. {hint}")
    at, run_at = (top[first].index((name or column).lower()) for name in (column, run_column))
    for number, cells in rows[first + 1 :]:
        if any(cells[len(top[first]) :]):
            raise InputError(f"{path}, line {number}: has more cells than the header.")
        padded = cells + [""] * len(top[first])
        if number == rows[-1][0] and any(_TOTAL.fullmatch(cell) for cell in cells):
            raise InputError(f"{path}, line {number}: looks like a row of totals. Remove it.")
        if run_column and not padded[run_at]:
            raise InputError(f"{path}, line {number}: has no '{run_column}'. Fill in every run.")
        yield number, padded[at], padded[run_at] if run_column else ""


def _delimited(path: Path, column: str | None) -> Cells:
    lines, name = read_text(path).split("\n"), (column or "").lower()
    headers = (
        (mark, len(cells))
        for line in lines[: _TITLE_LINES if column else 0]
        for mark in "\t;,|"
        if len(cells := line.lower().split(mark)) > 1 and name in (c.strip(' "') for c in cells)
    )
    if header := next(headers, None):
        yield from _table(path, lines, *header)
        return
    # One value a line keeps its commas, so that "1,234" is not read as 1.
    for number, line in enumerate(lines, 1):
        if bare := _COMMENT.sub("", line).strip().rstrip(",;").strip('"').strip():
            whole = bare.lower() == name or _NUMBER.fullmatch(bare)
            yield number, [bare] if whole else re.split(r"\s*[;,]\s*|\s+", bare)


def _table(path: Path, lines: list[str], mark: str, width: int) -> Cells:
    def is_comment(line: str) -> bool:
        # A row may start with "#1", so a line as wide as the table needs "# " to be a comment.
        line = line.lstrip()
        return line.startswith("# ") or (line.startswith("#") and line.count(mark) + 1 != width)

    for number, row in split_rows((line + "\n" for line in lines), mark, is_comment, path):
        if any(cells := [_TRAILING_COMMENT.sub("", cell).strip() for cell in row]):
            yield number, cells


def _parquet(path: Path) -> Cells:
    frame = read_parquet(path, faults=None)
    yield 0, frame.columns
    yield from ((number, list(map(str, row))) for number, row in enumerate(frame.iter_rows(), 1))


def _records(path: Path) -> Cells:
    parse = json.JSONDecoder(object_pairs_hook=unique_keys).decode
    records = list(json_lines(read_text(path).split("\n"), parse, path, faults=None))
    names = list({name: None for _, one in records if isinstance(one, dict) for name in one})
    yield 0, names or ["count"]
    for number, record in records:
        values = map(record.get, names) if isinstance(record, dict) else [record]
        yield number, list(map(str, values))
