"""The files in which spans are not JSON text: protobuf, the Collector's frames, and Parquet."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.errors import InputError
from swarmscope.importers.spans.shapes import has_spans
from swarmscope.importers.tables.cells import read_parquet
from swarmscope.importers.tables.columns import names_both_ends
from swarmscope.io.faults import Faults
from swarmscope.io.json import embedded
from swarmscope.io.streams import ZSTD, check_packing, head, unpacked_frame, whole

_PARQUET, _ROWS_AT_ONCE = b"PAR1", 1000


def holds_spans(path: Path, head: bytes) -> bool:
    if head.startswith(_PARQUET):
        return _is_an_export(path)
    return head[4:8] == ZSTD or _is_protobuf(head)


def records(path: Path, faults: Faults) -> Iterator[Any]:
    """What the same export would hold as JSON."""
    if head(path, 4, Faults()) == _PARQUET:
        table = read_parquet(path, faults).cast({pl.Binary: pl.String}, strict=False)
        return table.iter_rows(named=True, buffer_size=_ROWS_AT_ONCE)
    return (_request(data, path) for data in _frames(path, faults))


def _is_an_export(path: Path) -> bool:
    """Whether a Parquet file has spans. If it is broken, the reader of tables says how."""
    try:
        with path.open("rb") as file:
            source = file if file.peek(4)[:4] == _PARQUET else io.BytesIO(whole(path, Faults()))
            first = pl.read_parquet(source, n_rows=1)
        return not names_both_ends(first.columns) and has_spans(first.to_dicts())
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return False


def _frames(path: Path, faults: Faults) -> Iterator[bytes]:
    """One request, or the Collector's file of them, each after its length and perhaps packed."""
    data, at, unpacked = whole(path, faults), 0, 0
    framed = not data.startswith(b"\n")
    while at < len(data):
        size = int.from_bytes(data[at : at + 4]) if framed else len(data)
        at += 4 * framed + size
        if at > len(data):
            if at == size + 4:
                raise InputError(f"{path}: not valid OTLP protobuf: its first record is cut short.")
            faults.add("Torn last records were dropped", path)
            return
        frame = data[at - size : at]
        frame = unpacked_frame(frame, path) if frame.startswith(ZSTD) else frame
        check_packing(path, at, unpacked := unpacked + len(frame))
        yield frame


def _request(data: bytes, path: Path) -> Any:
    if not data.startswith(b"{"):
        return _of_protobuf(data, path)
    if isinstance(request := embedded(data.decode(errors="replace")), str):
        raise InputError(f"{path}: has a frame that is not valid JSON.")
    return request


def _is_protobuf(head: bytes) -> bool:
    """A request starts with field 1, and soon has a trace id of 16 bytes and a span id of 8.

    In the Collector's file it follows its length, and logs or metrics may come first.
    """
    ids = re.search(rb"\n\x10.{16}\x12\x08", head, re.DOTALL)
    framed = re.match(rb"\0...\n[\x80-\xff]{0,3}[\x01-\x7f][\n\x12]", head, re.DOTALL)
    return bool(framed) or (b"\n" in (head[:1], head[4:5]) and bool(ids))


def _of_protobuf(data: bytes, path: Path) -> Any:
    """The request as JSON would have it. Nothing in it says which of the three kinds it is."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
    from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    with suppress(DecodeError):
        traces = TracesData.FromString(data)
        scopes = (scope for batch in traces.resource_spans for scope in batch.scope_spans)
        if all(len(span.span_id) == 8 for scope in scopes for span in scope.spans):
            return MessageToDict(traces)
    with suppress(DecodeError):
        return MessageToDict(LogsData.FromString(data))
    try:
        return MessageToDict(MetricsData.FromString(data))
    except DecodeError:
        raise InputError(f"{path}: not valid OTLP protobuf: a record cannot be parsed.") from None
