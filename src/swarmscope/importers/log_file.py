"""Opening one file: telling its format from its content, and reading it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.errors import InputError
from swarmscope.importers.formats import (
    EDGES,
    FORMATS,
    INSPECT,
    RECORDS_TRIED,
    SPANS,
    STARTS_AS_JSON,
    Format,
    edges_in,
    format_of,
)
from swarmscope.importers.harnesses import inspect_archive
from swarmscope.importers.rows import Row
from swarmscope.importers.spans import files
from swarmscope.importers.spans.conventions import Span, interpret
from swarmscope.importers.spans.otlp import OtlpExport, typed
from swarmscope.importers.spans.shapes import RawSpan, has_spans, spans_in
from swarmscope.importers.tables import cells
from swarmscope.importers.tables.columns import names_both_ends
from swarmscope.importers.tables.edges import Hints, read_edges
from swarmscope.io.faults import Faults
from swarmscope.io.files import suffix_of
from swarmscope.io.json import documents, has_a_value_a_line, looks_like_json
from swarmscope.io.streams import head, text_lines
from swarmscope.io.text import decode

_PARQUET, _ZIP = b"PAR1", b"PK\x03\x04"
_HEAD_BYTES = 2**16
_WRONG_SHAPE = (TypeError, LookupError, AttributeError, ValueError, OverflowError, RecursionError)


class LogFile:
    """One file and its format, which is recognised from the content unless it is given."""

    def __init__(self, path: Path, format: Format | None, hints: Hints, faults: Faults) -> None:
        self.path, self._hints, self._faults = path, hints, faults
        self._head = head(path, _HEAD_BYTES, in_head := Faults())
        self._is_whole = len(self._head) < _HEAD_BYTES and not in_head.warnings()
        self._documents: Iterator[Any] | None = None
        self._is_binary = files.holds_spans(path, self._head)
        if self._is_binary:
            self.format = format or SPANS
        elif self._head.startswith(_ZIP) and (
            format is INSPECT or inspect_archive.is_an_archive(path, self._head)
        ):
            self.format, self._documents = format or INSPECT, inspect_archive.logs_in(path, faults)
        elif self._head.startswith((_PARQUET, _ZIP)):
            self.format = format or EDGES
        else:
            self.format = self._format_of_text(format)

    def spans(self) -> list[Span]:
        read = files.records if self._is_binary else documents
        found = self._documents or read(self.path, self._faults)
        return spans_of(found, self.path, self._hints, self._faults)

    @property
    def has_spans_by_line(self) -> bool:
        """Whether any of its lines can be read without the others."""
        return self.format is SPANS and not self._is_binary and has_a_value_a_line(self.path)

    def rows(self) -> list[Row] | pl.DataFrame:
        with _naming_bad_records(self.path):
            if not self.format.read:
                return read_edges(self.table(), self.path, self._hints, self._faults)
            return list(self._read())

    def pieces(self) -> list[Any]:
        """What the file holds of runs that may span several files."""
        with _naming_bad_records(self.path):
            return list(self._read())

    def table(self) -> cells.Cells:
        path, faults = self.path, self._faults
        if self._head.startswith(_PARQUET):
            return cells.of_frame(cells.read_parquet(path, faults))
        if self._head.startswith(_ZIP):
            return self._sheet()
        if self._documents is None:
            return cells.delimited(text_lines(path, faults), path)
        return cells.of_records(chain.from_iterable(map(edges_in, self._documents)), path)

    def _read(self) -> Iterable[Any]:
        path, faults, read = self.path, self._faults, self.format.read
        parse = text_lines if self.format.fits_text else documents
        return read(self._documents or parse(path, faults), path, faults) if read else ()

    def _format_of_text(self, given: Format | None) -> Format:
        try:
            text = "".join(decode([self._head], self.path))
        except InputError:
            # `--format spans` admits protobuf that its first bytes do not give away.
            if given is not SPANS:
                raise
            self._is_binary = True
            return SPANS
        if not text.strip():
            raise InputError(f"{self.path}: is empty.")
        if text.startswith("version https://git-lfs."):
            raise InputError(f"{self.path}: is a Git LFS pointer. Get the log with `git lfs pull`.")
        if text.count("\0") > len(text) // 50 + 1:
            raise InputError(
                f"{self.path}: is in no known format. If it is text, save it as UTF-8."
            )
        found = next((one for one in FORMATS if one.fits_text and one.fits_text(text)), None)
        if not found and _is_json(text) and not (given and given.fits_text):
            return self._format_of_json(given, text if self._is_whole else None)
        if not given and not found and suffix_of(self.path) == ".eval":
            raise InputError(f"{self.path}: is in no known format: it is no zip archive.")
        self._is_binary = not looks_like_json(text)
        return given or found or EDGES

    def _format_of_json(self, given: Format | None, text: str | None) -> Format:
        values = documents(self.path, self._faults, text)
        top = list(islice(values, RECORDS_TRIED))
        self._documents = chain(top, values)
        with _naming_bad_records(self.path):
            found = given or format_of(top, self.path)
        if not top and not (found and found.join):
            raise InputError(f"{self.path}: holds no record.")
        if found or self._hints.columns:
            return found or EDGES
        keys = ", ".join(map(str, top[0]))[:120] if isinstance(top[0], dict) else ""
        raise InputError(
            f"{self.path}: is JSON in no known format.{keys and f' Its keys are {keys}.'} "
            "`swarmscope list` gives the formats."
        )

    def _sheet(self) -> cells.Cells:
        """The first sheet with a source and a target column, or else the first with any data."""
        filled = [
            (name, rows)
            for name, some in cells.sheets(self.path, self._faults)
            if (rows := list(some))
        ]
        filled.sort(key=lambda sheet: not any(names_both_ends(row) for _, row in sheet[1][:30]))
        for name, _ in filled[1:]:
            self._faults.add("A workbook's other sheets were skipped", f"{self.path}, sheet {name}")
        return iter(filled[0][1] if filled else [])


def spans_of(found: Iterable[Any], path: Path, hints: Hints, faults: Faults) -> list[Span]:
    """The spans in a file's JSON values."""
    spans: list[Span] = []
    with _naming_bad_records(path):
        for document in map(typed, found):
            if isinstance(document, OtlpExport):
                own: Iterable[RawSpan] = document.spans(whole=bool(hints.wanted))
            else:
                own = spans_in(document)
                if not has_spans(document):
                    faults.add("Records that hold no span were skipped", path)
            spans += [interpret(raw, hints.wanted) for raw in own]
    return spans


@contextmanager
def _naming_bad_records(path: Path) -> Iterator[None]:
    """Readers do not check each field. A missing or mistyped one is reported from here."""
    try:
        yield
    except InputError:
        raise
    except _WRONG_SHAPE as error:
        what = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{path}: has a record that does not fit its format: {what}.") from None


def _is_json(text: str) -> bool:
    """JSON that starts further down may only be quoted in a cell of a table."""
    titles = re.split("[,;\t]", text[:300].partition("\n")[0])
    return bool(STARTS_AS_JSON.match(text)) or (
        looks_like_json(text) and not names_both_ends(titles)
    )
