"""Streaming a file's bytes, lines or typed records, within stated limits."""

import codecs
import gzip
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from swarmscope.errors import InputError
from swarmscope.importers.faults import Faults
from swarmscope.io.files import UNREADABLE, open_binary, unreadable

MAX_LINE_BYTES, MAX_WHOLE_BYTES, MAX_UNPACKED_BYTES = 64 * 2**20, 2**30, 16 * 2**30
MAX_PACKING, _TRIAL_BYTES = 200, 256 * 2**20
_CHUNK = 2**20
TORN = "Torn last lines were dropped"
Record = TypeVar("Record")


def records(
    path: Path, decoder: msgspec.json.Decoder[Record], faults: Faults
) -> Iterator[tuple[int, Record]]:
    """Each record with its line number. A torn last line is dropped, and any other bad one
    refused."""
    torn: tuple[int, Exception] | None = None
    for number, line in enumerate(byte_lines(path, faults), 1):
        if not line or line.isspace():
            continue
        if torn:
            raise InputError(f"{path}, line {torn[0]}: not valid JSON: {torn[1]}.")
        try:
            yield number, decoder.decode(line)
        except (msgspec.ValidationError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}: is not a record of this format: {error}."
            ) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            torn = number, error
    if torn:
        faults.add(TORN, path, torn[0])


def decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def text_lines(path: Path, faults: Faults) -> Iterator[str]:
    return map(decoded, byte_lines(path, faults))


def byte_lines(path: Path, faults: Faults) -> Iterator[bytes]:
    """With their ends, of whichever kind."""
    rest, size, number = list[bytes](), 0, 1
    for chunk in chunks(path, faults):
        rest.append(chunk)
        size += len(chunk)
        if b"\n" in chunk or b"\r" in chunk:
            lines = b"".join(rest).splitlines(keepends=True)
            rest = [] if lines[-1].endswith(b"\n") else [lines.pop()]
            size, number = sum(map(len, rest)), number + len(lines)
            yield from lines
        if size > MAX_LINE_BYTES:
            raise InputError(
                f"{path}, line {number}: is past the limit of {MAX_LINE_BYTES >> 20} MB a line."
            )
    yield from filter(None, [b"".join(rest)])


def head(path: Path, size: int) -> bytes:
    data = bytearray()
    for chunk in chunks(path, Faults()):
        data += chunk
        if len(data) >= size:
            break
    return bytes(data[:size])


def whole(path: Path, faults: Faults, text: bool = True) -> bytes:
    """For the formats that cannot be streamed."""
    data = bytearray()
    for chunk in chunks(path, faults, text):
        data += chunk
        if len(data) > MAX_WHOLE_BYTES:
            raise InputError(
                f"{path}: is past the limit of {MAX_WHOLE_BYTES >> 30} GB for a file that is read "
                "whole. Split it, or save it as JSON Lines or CSV."
            )
    return bytes(data)


def chunks(path: Path, faults: Faults, text: bool = True) -> Iterator[bytes]:
    """Unpacked. Text loses its byte-order mark, and UTF-16 becomes UTF-8."""
    total, wide = 0, None
    try:
        with open_binary(path) as file:
            if isinstance(file, gzip.GzipFile):
                _refuse_a_bomb(path)
            # read1 hands over what a cut-off archive holds before it raises.
            while chunk := file.read1(_CHUNK):  # type: ignore[attr-defined]
                if (
                    text
                    and not total
                    and chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                ):
                    wide = codecs.getincrementaldecoder("utf-16")("replace")
                data = wide.decode(chunk).encode() if wide else chunk
                yield data.removeprefix(codecs.BOM_UTF8) if text and not total else data
                if (total := total + len(chunk)) > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{path}: is past the limit of {MAX_UNPACKED_BYTES >> 30} GB a file."
                    )
    except EOFError:
        faults.add("Archives that end early were read as far as they go", path)
    except UNREADABLE as error:
        raise unreadable(path, error) from None


def check_packing(path: Path, packed: int, unpacked: int) -> None:
    if unpacked >= _TRIAL_BYTES and unpacked > MAX_PACKING * packed:
        raise InputError(
            f"{path}: is past the limit for a packed file: it unpacks to over "
            f"{_TRIAL_BYTES >> 20} MB, and over {MAX_PACKING} times its size. Unpack it first."
        )


def _refuse_a_bomb(path: Path) -> None:
    """Unpacking is far quicker than parsing, so a trial finds one before any work is done."""
    # Deflate packs at most about a thousand to one.
    if path.stat().st_size * 1100 < _TRIAL_BYTES:
        return
    with path.open("rb") as raw, gzip.open(raw) as file, suppress(EOFError):
        unpacked = file.seek(_TRIAL_BYTES)
        check_packing(path, raw.tell(), unpacked)
