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
from swarmscope.importers.rows import SPENDING, storable
from swarmscope.importers.tables.columns import matching
from swarmscope.importers.transcripts.usage import spent
from swarmscope.io.faults import Faults
from swarmscope.io.json import first_of
from swarmscope.io.streams import MAX_LINE_BYTES, check_packing, whole

Cells = Iterator[tuple[int, list[str]]]
"""Each row that holds anything, with the number of its line."""

_SAMPLED_LINES = 200
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_NO_ROW = re.compile(r"\s*(#(\s|#|$)|%(\s|%|$)|//|```|sep=.\s*$)")


def delimited(lines: Iterable[str], source: object) -> Cells:
    """The rows of a table whose delimiter is a tab, a semicolon, a comma, a bar or spaces."""
    lines = iter(lines)
    top = list(islice(lines, _SAMPLED_LINES))
    mark = _delimiter([line for line in top if not _NO_ROW.match(line) and line.strip()])
    if mark == " ":
        return _spaced(chain(top, lines))

    def is_comment(line: str) -> bool:
        # An agent may be named "#1", so a line with a delimiter needs "# " to be a comment.
        return bool(_NO_ROW.match(line)) or (line[0] == "#" and mark not in line)

    rows = split_rows(chain(top, lines), mark, is_comment, source)
    # Markdown draws a rule, such as |---|:-:|, under the header.
    blank = " \t\r\n\xa0-:" if mark == "|" else None
    return (row for row in rows if "".join(row[1]).strip(blank))


def split_rows(
    lines: Iterable[str], mark: str, is_comment: Callable[[str], bool], source: object
) -> Cells:
    """Split lines at `mark` by the quoting rules of CSV. A comment gives a row with no cells."""
    starts_a_row, last, plain = True, 0, ""

    def uncommented() -> Iterator[str]:
        nonlocal starts_a_row, plain
        for line in lines:
            # Testing the first character alone settles most lines, and is much quicker.
            comment = starts_a_row and line[0] in "#%/`s \t" and is_comment(line)
            line = "\n" if comment else line.replace("\0", "")
            plain, starts_a_row = line if starts_a_row and '"' not in line else "", False
            yield line

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    reader = csv.reader(uncommented(), delimiter=mark, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            # The reader must skip spaces to find a quote, which hides those that start a name.
            yield last + 1, plain.rstrip("\r\n").split(mark) if " " in plain else row
            last, starts_a_row = reader.line_num, True
    except csv.Error as error:
        raise InputError(
            f"{source}, line {last + 1}: a quote is left open or stray ({error})."
        ) from None


def _delimiter(lines: list[str]) -> str:
    """The mark that splits most lines into the same number of cells."""

    def agreeing(mark: str) -> int:
        counts = Counter(line.count(mark) for line in bare if mark in line)
        return max(counts.values(), default=0)

    sample = "".join(line[:10_000].rstrip("\r\n") + "\n" for line in lines)
    bare = re.sub(r'"[^"]*"|\{.*\}', "", sample).split("\n")[:-1]
    best = max("\t;,|", key=agreeing)
    return best if 3 * sum(best in line for line in bare) > len(bare) else " "


def _spaced(lines: Iterable[str]) -> Cells:
    """NetworkX puts an edge's data after it, in braces."""
    for number, line in enumerate(lines, 1):
        if "#" in line or "{" in line:
            line = re.sub(r"^\s*#.*|\s#\s.*|\s\{.*", "", line)
        cells = [a or b for a, b in _WORD.findall(line)] if '"' in line else line.split()
        if cells[1:2] in (["->"], ["-->"], ["→"], ["=>"]):
            cells = [cells[0], *cells[2:]]
        if cells and not _NO_ROW.match(line):
            yield number, cells


def of_records(records: Iterable[Any], source: object) -> Cells:
    """The keys of the first thousand records are the header. Lists are rows as they stand."""
    records = map(_with_usage, records)
    top = list(islice(records, 1000))
    names = list({name: None for record in top if isinstance(record, dict) for name in record})
    spread = _spreader(names)
    if names:
        yield 0, [str(name) for name in names]
    for number, record in enumerate(chain(top, records), 1):
        if not isinstance(record, dict if names else list):
            raise InputError(
                f"{source}, record {number}: the file mixes objects, lists or bare values."
            )
        values = [*map(record.get, names)] if isinstance(record, dict) else record
        yield from ((number, row) for row in spread(values))


def _with_usage(record: Any) -> Any:
    """A provider's `usage` object gives the tokens, unless the record has counts of its own."""
    if (
        not isinstance(usage := first_of(record, "usage"), dict)
        or "token" in str([*record]).lower()
    ):
        return record
    call = spent(usage)
    return record | {"input_tokens": call.input_tokens, "output_tokens": call.output_tokens}


def _spreader(names: Sequence[object]) -> Callable[[Sequence[Any]], Iterator[list[str]]]:
    """A function from a record's values to rows: one for each pair of a source and a target.

    Either may be a list of agents. Only the first row keeps the message's tokens and cost.
    """
    titles = [str(name) for name in names]
    ends = [at for role in ("source", "target") for at in matching(role, titles)[:1]]
    paid = {at for role in SPENDING for at in matching(role, titles)}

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
            row = ["" if at in paid else cell for at, cell in enumerate(row)]

    return rows


def read_parquet(path: Path, faults: Faults | None) -> pl.DataFrame:
    try:
        return pl.read_parquet(io.BytesIO(whole(path, faults)))
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path}: not valid Parquet: {error}.") from None


def of_frame(frame: pl.DataFrame) -> Cells:
    yield 0, frame.columns
    spread = _spreader(frame.columns)
    for number, values in enumerate(frame.iter_rows(), 1):
        yield from ((number, row) for row in spread(values))


def sheets(path: Path, faults: Faults) -> Iterator[tuple[str, Cells]]:
    import fastexcel

    data = whole(path, faults)
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).filelist
        check_packing(path, len(data), sum(member.file_size for member in members))
        book = fastexcel.read_excel(data)
        for name in book.sheet_names:
            frame = book.load_sheet(name, header_row=None, dtypes="string", skip_rows=0).to_polars()
            rows = enumerate(([*map(_text, row)] for row in frame.iter_rows()), 1)
            yield name, ((number, row) for number, row in rows if "".join(row).strip())
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise InputError(
            f"{path}: is not an xlsx workbook: {str(error).splitlines()[0]}."
        ) from None


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None:
        return ""
    return storable(json.dumps(value, default=str) if isinstance(value, dict | list) else value)
