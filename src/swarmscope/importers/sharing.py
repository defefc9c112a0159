"""Cutting the reading of files into shares of a few megabytes, which workers can take."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from swarmscope.errors import InputError
from swarmscope.importers.contents import Contents, Reader, Stamped, stamped
from swarmscope.io.faults import Faults
from swarmscope.io.json import Excerpt, excerpts
from swarmscope.io.progress import counted
from swarmscope.io.spread import HERE, Spread
from swarmscope.io.streams import unpacked_size

BYTES_A_SHARE, FILES_A_SHARE = 4_000_000, 250


def contents_of(paths: list[Path], reader: Reader, spread: Spread) -> Iterator[Contents]:
    """In the order of the files. The shares do not depend on who reads them."""
    shares = list(_shares([*map(stamped, paths)]))
    read = zip(shares, _read(shares, reader, spread), strict=True)
    for _, contents in counted(read, "Reading", len(paths), "files", lambda pair: len(pair[0])):
        yield contents


def _shares(files: list[Stamped]) -> Iterator[list[Stamped]]:
    """A long file is a share of its own."""
    share, total = list[Stamped](), 0
    for file in files:
        if share and (total + _size(file) > BYTES_A_SHARE or len(share) == FILES_A_SHARE):
            yield share
            share, total = [], 0
        share.append(file)
        total += _size(file)
    yield share


def _size(file: Stamped) -> int:
    return file[1][0] if file[1] else 0


def _read(shares: list[list[Stamped]], reader: Reader, spread: Spread) -> Iterator[Contents]:
    for is_long, alike in groupby(shares, lambda share: _is_a_long_export(share[0], reader)):
        if is_long:
            yield from (_in_excerpts(share[0][0], reader, spread) for share in alike)
        elif spread is HERE:
            yield from (reader.files(path for path, _ in share) for share in alike)
        else:
            some, folder = list(alike), str(Path.cwd())
            found = spread(Reader.files_in, ((reader, folder, share) for share in some))
            for share, contents in zip(some, found, strict=True):
                yield contents or reader.files(path for path, _ in share)


def _is_a_long_export(file: Stamped, reader: Reader) -> bool:
    """Whether it has spans on so many lines that they are worth sharing out."""
    if _size(file) > BYTES_A_SHARE and not reader.importer:
        # Reading a bad file in the usual way says what is wrong with it.
        with suppress(InputError):
            opened = reader.open(file[0], Faults())
            return bool(opened and opened.has_spans_by_line)
    return False


def _in_excerpts(path: Path, reader: Reader, spread: Spread) -> Contents:
    whole, of_the_file, unreadable = Contents(), Faults(), list[str]()

    def tasks() -> Iterator[tuple[Reader, Excerpt]]:
        """They end after an error, so that no worker has to be stopped."""
        try:
            for lines in excerpts(path, BYTES_A_SHARE, of_the_file):
                if whole.bad:
                    return
                yield reader, lines
        except InputError as error:
            unreadable.append(str(error))

    read, megabytes = spread(Reader.excerpt, tasks()), unpacked_size(path) / 1e6
    for part in counted(read, "This file", megabytes, "MB", lambda _: BYTES_A_SHARE / 1e6):
        whole.faults.merge(part.faults)
        whole.bad += part.bad
        whole.spans += part.spans
        whole.formats |= part.formats
    whole.faults.merge(of_the_file)
    bad = whole.bad + unreadable
    if bad or not any(spans for _, spans in whole.spans):
        return Contents(bad=bad[:1] or [f"{path}: holds no span."])
    return whole
