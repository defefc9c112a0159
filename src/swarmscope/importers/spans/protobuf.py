"""OTLP protobuf: one export request, or the Collector's file of length-prefixed ones."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from swarmscope.errors import InputError
from swarmscope.io.faults import Faults
from swarmscope.io.streams import whole


def is_protobuf(head: bytes) -> bool:
    """A request starts with field 1, and soon has a trace id of 16 bytes and a span id of 8."""
    ids = re.search(rb"\n\x10.{16}\x12\x08", head, re.DOTALL)
    return b"\n" in (head[:1], head[4:5]) and bool(ids)


def requests(path: Path, faults: Faults) -> Iterator[dict[str, Any]]:
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    data, at = whole(path, faults), 0
    framed = not data.startswith(b"\n")
    while at < len(data):
        size = int.from_bytes(data[at : at + 4]) if framed else len(data)
        at += 4 * framed + size
        if at > len(data) and at > size + 4:
            faults.add("Torn last records were dropped", path)
            return
        try:
            yield MessageToDict(TracesData.FromString(data[at - size : at]))
        except DecodeError as error:
            raise InputError(f"{path}: not valid OTLP protobuf: {error}.") from None
