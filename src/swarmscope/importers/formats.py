"""Telling a file's format from its content, and reading it."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.errors import InputError
from swarmscope.importers import claim_traces
from swarmscope.importers.documents import documents, looks_like_json
from swarmscope.importers.faults import Faults
from swarmscope.importers.lines import decoded, head, text_lines
from swarmscope.importers.rows import Row, frame_of
from swarmscope.importers.spans import protobuf
from swarmscope.importers.spans.conventions import Span, interpret
from swarmscope.importers.spans.shapes import has_spans, spans_in
from swarmscope.importers.tables import cells
from swarmscope.importers.tables.columns import names_both_ends
from swarmscope.importers.tables.edges import Hints, read_edges
from swarmscope.importers.transcripts import adk, ag2_log, chatdev, messages, moltbook

FORMATS = {
    "spans": (
        "OTLP JSON and protobuf, SDK console output, Jaeger, Tempo, Langfuse, MLflow, LangSmith."
    ),
    "messages": "Message lists: OpenAI-style, LangChain, AutoGen and AG2 chats, Who&When.",
    "autogen-state": "AutoGen's saved team state.",
    "ag2-log": "AG2's runtime.log.",
    "chatdev": "ChatDev's logs.",
    "adk": "Google ADK sessions.",
    "moltbook": "Moltbook threads.",
    "edges": "A table of sources and targets: CSV, TSV, spaces, JSON Lines, Parquet or xlsx.",
    "claim-traces": "A folder for each run, with events.jsonl (or .gz) and its two JSON files.",
    "swarmscope": "A result folder of swarmscope's own.",
}
_RECORDS_TRIED = 5
_OF_LINES = {"ag2-log": ag2_log.read_runtime_log, "chatdev": chatdev.read_chatdev_log}
_OF_DOCUMENTS: dict[str, Callable[[Iterable[Any], Path, Faults], Iterator[Row]]] = {
    "messages": messages.read_chats,
    "autogen-state": messages.read_team_states,
    "adk": adk.read_sessions,
    "moltbook": moltbook.read_threads,
}
_SHAPES: dict[str, Callable[[Any], bool]] = {
    "claim-traces": claim_traces.is_an_event,
    "spans": has_spans,
    "autogen-state": messages.is_team_state,
    "adk": adk.is_a_session,
    "moltbook": moltbook.is_a_thread,
    "edges": lambda document: _is_an_edge(document),
    "messages": messages.is_a_chat,
}


class Source:
    """A file, parsed once however it is asked about."""

    def __init__(self, path: Path, format: str | None, hints: Hints, faults: Faults) -> None:
        self.path, self._hints, self._faults = path, hints, faults
        self._head = head(path, 2**16)
        text = decoded(self._head)
        self._documents: Iterator[Any] | None = None
        if not self._head.strip():
            raise InputError(f"{path}: is empty.")
        if self._head.startswith((b"PAR1", b"PK\x03\x04")):
            found = "edges"
        elif protobuf.is_protobuf(self._head):
            found = "spans"
        elif self._head.count(0) > len(self._head) // 50 + 1:
            raise InputError(f"{path}: is in no known format. If it is text, save it as UTF-8.")
        elif ag2_log.is_a_runtime_log(text):
            found = "ag2-log"
        elif _is_json(text) and format not in _OF_LINES:
            found = self._shape(format)
        else:
            found = "chatdev" if chatdev.is_a_chatdev_log(text) else "edges"
        self.format = format or found

    def spans(self) -> list[Span]:
        with self._as_expected():
            binary = self._documents is None and (
                protobuf.is_protobuf(self._head) or not looks_like_json(decoded(self._head))
            )
            found = protobuf.requests(self.path, self._faults) if binary else self._all_documents()
            spans: list[Span] = []
            for document in found:
                if not has_spans(document):
                    self._faults.add("Records that hold no span were skipped", self.path)
                spans += map(interpret, spans_in(document))
            return spans

    def rows(self) -> pl.DataFrame:
        path, faults = self.path, self._faults
        with self._as_expected():
            if self.format in _OF_LINES:
                return frame_of(_OF_LINES[self.format](path, faults))
            if self.format in _OF_DOCUMENTS:
                return frame_of(_OF_DOCUMENTS[self.format](self._all_documents(), path, faults))
            return read_edges(self.table(), path, self._hints, faults)

    def table(self) -> cells.Cells:
        path, faults = self.path, self._faults
        if self._head.startswith(b"PAR1"):
            return cells.of_parquet(path, faults)
        if self._head.startswith(b"PK\x03\x04"):
            return self._sheet()
        if self._documents is None:
            return cells.delimited(text_lines(path, faults), path)
        return cells.of_records(chain.from_iterable(map(_edges_in, self._documents)), path)

    def _all_documents(self) -> Iterator[Any]:
        return self._documents or documents(self.path, self._faults)

    def _shape(self, format: str | None) -> str:
        found = documents(self.path, self._faults)
        if not (top := list(islice(found, _RECORDS_TRIED))):
            raise InputError(f"{self.path}: holds no record.")
        self._documents, first = chain(top, found), top[0]
        with self._as_expected():
            fitting = (name for one in top for name, fits in _SHAPES.items() if fits(one))
            shape = format or next(fitting, None)
        if not shape and not self._hints.columns:
            keys = (
                f" Its keys are {', '.join(map(str, first))[:120]}."
                if isinstance(first, dict)
                else ""
            )
            raise InputError(
                f"{self.path}: is JSON in no known format.{keys} `swarmscope list` gives the "
                "formats."
            )
        return shape or "edges"

    def _sheet(self) -> cells.Cells:
        """The first that names a source and a target, or else the first that holds anything."""
        filled = [
            (name, rows)
            for name, some in cells.sheets(self.path, self._faults)
            if (rows := list(some))
        ]
        filled.sort(key=lambda sheet: not any(names_both_ends(row) for _, row in sheet[1][:30]))
        for name, _ in filled[1:]:
            self._faults.add("A workbook's other sheets were skipped", f"{self.path}, sheet {name}")
        return iter(filled[0][1] if filled else [])

    @contextmanager
    def _as_expected(self) -> Iterator[None]:
        """Readers take a format at its word, so a field of the wrong type surfaces here."""
        try:
            yield
        except InputError:
            raise
        except (
            TypeError,
            LookupError,
            AttributeError,
            ValueError,
            OverflowError,
            RecursionError,
        ) as error:
            what = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
            raise InputError(
                f"{self.path}: has a record that does not fit its format: {what}."
            ) from None


def _is_json(head: str) -> bool:
    """Unless it starts as JSON, a log or a table may only be quoting some."""
    if re.match(r"\s*(\{|\[\s*[\[\]{])", head):
        return True
    titles = re.split("[,;\t]", head[:300].partition("\n")[0])
    return looks_like_json(head) and not (names_both_ends(titles) or chatdev.is_a_chatdev_log(head))


def _edges_in(document: Any) -> list[Any]:
    """A graph in node-link form has its edges in a list."""
    listed = document.get("edges") or document.get("links") if isinstance(document, dict) else None
    return listed if isinstance(listed, list) and listed else [document]


def _is_an_edge(document: Any) -> bool:
    first = _edges_in(document)[0]
    if isinstance(first, list):
        return 2 <= len(first) <= 6 and all(isinstance(cell, str | int | float) for cell in first)
    if not isinstance(first, dict) or not names_both_ends([str(key) for key in first]):
        return False
    unaddressed = any(first.get(key, "") is None for key in ("to", "target", "recipient"))
    return not (
        messages.is_a_chat(first) and (unaddressed or "role" in first or "models_usage" in first)
    )
