"""Reading a file's bytes or lines within stated limits. Gzip and zstd are unpacked on the way."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from swarmscope.errors import InputError
from swarmscope.io.faults import Faults
from swarmscope.io.text import decode

MAX_LINE_BYTES, MAX_WHOLE_BYTES, MAX_UNPACKED_BYTES = 64 * 2**20, 2**30, 16 * 2**30
MAX_PACKING, _TRIAL_BYTES = 200, 256 * 2**20
_BLOCK_BYTES = 2**20
ZSTD = b"\x28\xb5\x2f\xfd"


def text_lines(path: Path, faults: Faults) -> Iterator[str]:
    """Each line with its ending, which may be LF, CRLF or CR."""
    unfinished, length, number = list[bytes](), 0, 1
    # Split as UTF-8, because str.splitlines would also split at characters such as U+2028.
    for block in map(str.encode, decode(blocks(path, faults), path)):
        unfinished.append(block)
        length += len(block)
        if b"\n" in block or b"\r" in block:
            data = b"".join(unfinished)
            # readlines is the quicker of the two, but knows only LF.
            lines = data.splitlines(True) if b"\r" in data else io.BytesIO(data).readlines()
            unfinished = [] if lines[-1].endswith(b"\n") else [lines.pop()]
            length, number = sum(map(len, unfinished)), number + len(lines)
            yield from map(bytes.decode, lines)
        if length > MAX_LINE_BYTES:
            raise InputError(
                f"{path}, line {number}: is past the limit of {MAX_LINE_BYTES >> 20} MB a line."
            )
    if length:
        yield b"".join(unfinished).decode()


def head(path: Path, size: int, faults: Faults | None) -> bytes:
    """The first `size` bytes, or all of a shorter file."""
    data = bytearray()
    for block in blocks(path, faults):
        data += block
        if len(data) >= size:
            del data[size:]
            break
    return bytes(data)


def text_head(path: Path, size: int) -> str:
    return "".join(decode([head(path, size, Faults())], path))


def whole(path: Path, faults: Faults | None) -> bytes:
    """All the bytes, for the formats that cannot be streamed."""
    if len(data := head(path, MAX_WHOLE_BYTES + 1, faults)) > MAX_WHOLE_BYTES:
        raise InputError(
            f"{path}: is past the limit of {MAX_WHOLE_BYTES >> 30} GB for a file that is read "
            "whole. Split it, or save it as JSON Lines or CSV."
        )
    return data


def blocks(path: Path, faults: Faults | None) -> Iterator[bytes]:
    """An archive that ends early is noted in `faults`. With no `faults`, it is an error."""
    total = 0
    try:
        with path.open("rb") as raw:
            for block in _unpacked(raw, path):
                yield block
                if (total := total + len(block)) > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{path}: is past the limit of {MAX_UNPACKED_BYTES >> 30} GB a file."
                    )
    except (OSError, EOFError, zlib.error) as error:
        if faults is None or not isinstance(error, EOFError):
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{path}: cannot be read: {cause}.") from None
        faults.add("Archives that end early were read as far as they go", path)


def unpacked_size(path: Path) -> float:
    """The file's size. That of a packed file is estimated from how tightly its start is packed."""
    with path.open("rb") as raw, suppress(EOFError, zlib.error, gzip.BadGzipFile, InputError):
        unpacked = 0
        for block in _unpacked(raw, path):
            if (unpacked := unpacked + len(block)) >= 8 * _BLOCK_BYTES:
                break
        return path.stat().st_size * unpacked / max(1, raw.tell())
    return path.stat().st_size


def check_packing(path: Path, packed: int, unpacked: int) -> None:
    if unpacked >= _TRIAL_BYTES and unpacked > MAX_PACKING * packed:
        raise InputError(
            f"{path}: is past the limit for a packed file: it unpacks to over "
            f"{_TRIAL_BYTES >> 20} MB, and over {MAX_PACKING} times its size. Unpack it first."
        )


def unpacked_frame(frame: bytes, path: Path) -> bytes:
    """The content of a zstd frame inside a file, within the limits for a file."""
    data = bytearray()
    try:
        for block in _from_zstd(io.BytesIO(frame), path):
            data += block
            if len(data) > MAX_WHOLE_BYTES:
                raise InputError(
                    f"{path}: has a frame past the limit of {MAX_WHOLE_BYTES >> 30} GB."
                )
    except EOFError:
        raise InputError(f"{path}: has a zstd frame that is cut short.") from None
    return bytes(data)


def _unpacked(raw: io.BufferedReader, path: Path) -> Iterator[bytes]:
    if (start := raw.peek(4)).startswith(ZSTD):
        _try_unpacking_zstd(path)
        return _from_zstd(raw, path)
    if packed := start.startswith(b"\x1f\x8b"):
        _try_unpacking(path)
    file = gzip.GzipFile(fileobj=raw) if packed else raw
    # Unlike read, read1 hands over what a cut-off archive holds before it raises.
    return iter(lambda: file.read1(_BLOCK_BYTES), b"")


def _from_zstd(raw: BinaryIO, path: Path) -> Iterator[bytes]:
    """The content of zstd frames in a row. Raises EOFError if the last is cut short."""
    import zstandard

    decompressor, frame, size, rest = zstandard.ZstdDecompressor(), None, 0, b""
    # A kilobyte may unpack to 32 MB, so no more is given at once.
    while data := rest or raw.read(1024):
        frame = frame or decompressor.decompressobj()
        try:
            block = frame.decompress(data)
        except zstandard.ZstdError as error:
            raise InputError(f"{path}: cannot be read: {error}.") from None
        rest, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
        check_packing(path, raw.tell(), size := size + len(block))
        if block:
            yield block
    if frame:
        raise EOFError("the archive ends early")


def _try_unpacking_zstd(path: Path) -> None:
    with path.open("rb") as raw, suppress(EOFError):
        for _ in _from_zstd(raw, path):
            # Past this point, the first bytes were not packed tightly enough to be refused.
            if raw.tell() * MAX_PACKING > _TRIAL_BYTES:
                return


def _try_unpacking(path: Path) -> None:
    """Refuse a decompression bomb before parsing any of it, which is far slower than unpacking."""
    # Deflate packs at most about a thousand to one.
    if path.stat().st_size * 1100 < _TRIAL_BYTES:
        return
    with path.open("rb") as raw, gzip.open(raw) as file, suppress(EOFError):
        unpacked = file.seek(_TRIAL_BYTES)
        check_packing(path, raw.tell(), unpacked)
