"""A table's rows as text, from delimited lines, JSON records, Parquet or a workbook."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, product
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.errors import InputError
from swarmscope.importers.documents import first_of
from swarmscope.importers.faults import Faults
from swarmscope.importers.lines import MAX_LINE_BYTES, check_packing, whole
from swarmscope.importers.rows import storable
from swarmscope.importers.tables.columns import SPENDING, matching

Cells = Iterator[tuple[int, list[str]]]
"""Each row that holds anything, with the number of its line."""

_SAMPLED_LINES = 200
_NO_ROW = re.compile(r"\s*(#(\s|#|$)|%(\s|%|$)|//|```|sep=.\s*$)")


def delimited(lines: Iterable[str], source: object) -> Cells:
    """A name may start with #, so a comment is "# ", or a line with # that has no delimiter."""
    lines = iter(lines)
    top = list(islice(lines, _SAMPLED_LINES))
    mark = _delimiter([line for line in top if not _NO_ROW.match(line) and line.strip()])
    if mark == " ":
        yield from _spaced(chain(top, lines))
        return
    fresh = True

    def uncommented() -> Iterator[str]:
        nonlocal fresh
        for line in chain(top, lines):
            comment = (
                fresh
                and line[:1] in "#%/`s \t"
                and (_NO_ROW.match(line) or (line[0] == "#" and mark not in line))
            )
            fresh = False
            yield "\n" if comment else line.replace("\0", "")

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    reader, last = csv.reader(uncommented(), delimiter=mark, skipinitialspace=True, strict=True), 0
    try:
        for row in reader:
            if "".join(row).strip(" \t\r\n\xa0-:" if mark == "|" else None):
                yield last + 1, row
            last, fresh = reader.line_num, True
    except csv.Error as error:
        raise InputError(
            f"{source}, line {last + 1}: a quote is left open or stray ({error})."
        ) from None


def _delimiter(lines: list[str]) -> str:
    """The mark that splits most lines into the same number of cells."""

    def agreeing(mark: str) -> int:
        counts = Counter(line.count(mark) for line in bare if mark in line)
        return max(counts.values(), default=0)

    bare = re.sub(
        r'"[^"]*"|\{.*\}', "", "".join(line[:10_000].rstrip("\r\n") + "\n" for line in lines)
    ).split("\n")[:-1]
    best = max("\t;,|", key=agreeing)
    return best if 3 * sum(best in line for line in bare) > len(bare) else " "


def _spaced(lines: Iterable[str]) -> Cells:
    """NetworkX puts an edge's data after it, in braces."""
    for number, line in enumerate(lines, 1):
        if "#" in line or "{" in line:
            line = re.sub(r"^\s*#.*|\s#\s.*|\s\{.*", "", line)
        cells = (
            [a or b for a, b in re.findall(r'"([^"]*)"|(\S+)', line)]
            if '"' in line
            else line.split()
        )
        if cells[1:2] in (["->"], ["-->"], ["→"], ["=>"]):
            cells = [cells[0], *cells[2:]]
        if cells and not _NO_ROW.match(line):
            yield number, cells


def of_records(records: Iterable[Any], source: object) -> Cells:
    """The keys of the first thousand records are the header. Lists are rows as they stand."""
    records = iter(records)
    top = list(islice(records, 1000))
    names = list({name: None for record in top if isinstance(record, dict) for name in record})
    spread = _spreader(names)
    if names:
        yield 0, [str(name) for name in names]
    for number, record in enumerate(chain(top, records), 1):
        if not isinstance(record, dict if names else list):
            raise InputError(f"{source}, record {number}: is not like the others.")
        values = [*map(record.get, names)] if isinstance(record, dict) else record
        yield from ((number, row) for row in spread(values))


def _spreader(names: Sequence[object]) -> Callable[[Sequence[Any]], Iterator[list[str]]]:
    """An end may be an object with a name, or a list, which gives a row for each of its agents.

    What the message cost stays with the first.
    """
    titles = [str(name) for name in names]
    ends = [at for role in ("source", "target") for at in matching(role, titles)[:1]]
    spent = {at for role in SPENDING for at in matching(role, titles)}

    def rows(values: Sequence[Any]) -> Iterator[list[str]]:
        row = [*map(_text, values)]
        if len(ends) < 2 or not any(isinstance(values[at], dict | list) for at in ends):
            yield row
            return
        listed = (values[at] if isinstance(values[at], list) else [values[at]] for at in ends)
        for pair in product(*(agents or [None] for agents in listed)):
            for at, end in zip(ends, pair, strict=True):
                row[at] = _text(first_of(end, "name", "id") if isinstance(end, dict) else end)
            yield row
            row = ["" if at in spent else cell for at, cell in enumerate(row)]

    return rows


def of_parquet(path: Path, faults: Faults) -> Cells:
    try:
        frame = pl.read_parquet(io.BytesIO(whole(path, faults, text=False)))
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path}: not valid Parquet: {error}.") from None
    yield 0, frame.columns
    spread = _spreader(frame.columns)
    for number, values in enumerate(frame.iter_rows(), 1):
        yield from ((number, row) for row in spread(values))


def sheets(path: Path, faults: Faults) -> Iterator[tuple[str, Cells]]:
    import fastexcel

    data = whole(path, faults, text=False)
    try:
        check_packing(
            path,
            len(data),
            sum(one.file_size for one in zipfile.ZipFile(io.BytesIO(data)).filelist),
        )
        book = fastexcel.read_excel(data)
        for name in book.sheet_names:
            frame = book.load_sheet(name, header_row=None, dtypes="string", skip_rows=0).to_polars()
            rows = enumerate(([*map(_text, row)] for row in frame.iter_rows()), 1)
            yield name, ((number, row) for number, row in rows if "".join(row).strip())
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise InputError(f"{path}: is no xlsx workbook: {str(error).splitlines()[0]}.") from None


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None:
        return ""
    return storable(json.dumps(value, default=str) if isinstance(value, dict | list) else value)
