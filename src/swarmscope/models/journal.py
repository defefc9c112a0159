"""The call journal: every reply, with its exact request, appended as it arrives.

One JSON object a line. A call is `reserve`d before it is sent, and then either answered (`call`)
or known to have failed unbilled (`release`). A reservation with neither counts as spent.
"""

import difflib
import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from swarmscope.errors import Diverged
from swarmscope.models.messages import CallKey, Reply, Usage, request_bytes

_REQUEST, _REPLY = b',"request":', b',"reply":'
_SYNC_SECONDS = 1.0


class Charge(msgspec.Struct, frozen=True):
    """What a call cost. If `assumed`, the cost is not known, and this is its worst case."""

    model: str
    usage: Usage
    usd: float | None
    assumed: bool = True
    billed: bool = False
    bound: Usage | None = None
    """The usage that was reserved for a call that has since been answered."""

    def settled(self, reply: Reply) -> "Charge":
        if reply.usage is None and reply.cost_usd is None:
            return self
        return Charge(
            self.model, reply.usage or self.usage, reply.cost_usd, False, reply.billed, self.usage
        )


class Journal:
    """Safe to share between threads. The file is not created or changed until a write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.charges: list[Charge] = []
        """What was spent before this journal was opened."""
        self.unserved: dict[CallKey, tuple[int, int]] = {}
        """The line number and byte offset of each reply that has not been asked for yet."""
        self._size, self._synced = 0, 0.0
        self._file: BinaryIO | None = None
        self._closed = False
        self._lock = threading.Lock()
        if path.exists():
            self._index()

    def serve(self, key: CallKey, request: bytes) -> Reply | None:
        """The journaled reply, if there is one, after checking its request byte for byte."""
        if not (place := self.unserved.pop(key, None)):
            return None
        with self.path.open("rb") as file:
            file.seek(place[1])
            _, journaled, reply = _split(file.readline())
        if journaled != request:
            raise Diverged(
                f"{self.path}, line {place[0]}: the request for {key} differs from the one "
                f"rebuilt from the study.\n{_diff(journaled, request)}"
            )
        return reply

    def entries(self, wanted: Callable[[CallKey], bool]) -> Iterator[tuple[CallKey, bytes, Reply]]:
        """The requests and replies that have not been served, in the order of their keys."""
        if keys := sorted(filter(wanted, self.unserved)):
            with self.path.open("rb") as file:
                for key in keys:
                    file.seek(self.unserved[key][1])
                    yield _split(file.readline())

    def reserve(self, key: CallKey, worst: Charge) -> None:
        self._append(
            _dump({"reserve": key, "model": worst.model, "usage": worst.usage, "usd": worst.usd})
        )

    def release(self, key: CallKey) -> None:
        self._append(_dump({"release": key}))

    def record(self, key: CallKey, request: bytes, reply: Reply) -> None:
        answer = _dump(reply)
        self._append(b'{"call":' + _dump(key) + _REQUEST + request + _REPLY + answer + b"}")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._file:
                with self._file, suppress(OSError):
                    os.fsync(self._file.fileno())
                self._file = None

    def _append(self, record: bytes) -> None:
        line = record + b"\n"
        with self._lock:
            if self._closed:
                raise ValueError("the journal is closed, and another process may be using it")
            if self._file is None:
                self._file = self.path.open("ab", buffering=0)
                self._file.truncate(self._size)
            try:
                written = 0
                while written < len(line):
                    written += self._file.write(line[written:])
            except OSError:
                # A later record must not be joined to the torn end of this one.
                self._file.close()
                self._file = None
                raise
            self._size += len(line)
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()

    def _index(self) -> None:
        reserved: dict[CallKey, list[Charge]] = defaultdict(list)
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                try:
                    if line.strip():
                        self._take(line, number, reserved)
                except (ValueError, LookupError, TypeError, msgspec.ValidationError):
                    raise Diverged(
                        f"{self.path}, line {number}: is damaged: {line[:120]!r}. "
                        "Restore it, or delete the line to have its call made again."
                    ) from None
                self._size += len(line)
        self.charges += [charge for charges in reserved.values() for charge in charges]

    def _take(self, line: bytes, number: int, reserved: dict[CallKey, list[Charge]]) -> None:
        if line.startswith(b'{"reserve"'):
            record = json.loads(line)
            charge = Charge(record["model"], msgspec.convert(record["usage"], Usage), record["usd"])
            reserved[CallKey(*record["reserve"])].append(charge)
        elif line.startswith(b'{"release"'):
            del reserved[CallKey(*json.loads(line)["release"])][-1:]
        else:
            key, _, reply = _split(line)
            self.unserved[key] = number, self._size
            unknown = Charge("", Usage(input_tokens=0, output_tokens=0), None)
            self.charges.append((reserved[key].pop() if reserved[key] else unknown).settled(reply))


def _dump(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        # A model can emit half of a surrogate pair, which only an escape can hold.
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def _split(line: bytes) -> tuple[CallKey, bytes, Reply]:
    """A call's key, request and reply. The request stays bytes, so that any edit to it shows."""
    head, _, rest = line.partition(_REQUEST)
    request, found, tail = rest.rpartition(_REPLY)
    record = json.loads(head + _REPLY + tail if found else line)
    if not found:
        request = request_bytes(record["request"])
    return CallKey(*record["call"]), request, msgspec.convert(record["reply"], Reply)


def _diff(journaled: bytes, rebuilt: bytes) -> str:
    def lines(request: bytes) -> list[str]:
        text = request.decode(errors="backslashreplace")
        return text.replace("\\n", "\\n\n").replace(',"', ',\n"').split("\n")

    changes = difflib.unified_diff(
        lines(journaled), lines(rebuilt), "journal", "rebuilt", lineterm="", n=1
    )
    return "\n".join(list(changes)[:40])
