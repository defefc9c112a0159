"""Finding the logs among files and folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from swarmscope.errors import InputError
from swarmscope.importers import claim_traces
from swarmscope.io.faults import Faults
from swarmscope.io.files import natural_order, suffix_of

_SUFFIXES = {".json", ".jsonl", ".ndjson", ".log", ".pb", ".binpb", ".bin", ".otlp", ".txt"}
_SUFFIXES |= {".csv", ".tsv", ".edges", ".edgelist", ".parquet", ".xlsx"}


def is_a_result(folder: Path) -> bool:
    return (folder / "log/manifest.json").is_file()


def find_logs(paths: Sequence[Path], faults: Faults, any_suffix: bool = False) -> list[Path]:
    """Each file, or result folder, once, however often it was named."""
    found: dict[object, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder.")
        files = (
            list(_walk(path, faults, any_suffix))
            if path.is_dir() and not is_a_result(path)
            else [path]
        )
        if not files:
            raise InputError(f"{path}: holds no log. `swarmscope list` gives the formats.")
        for file in files:
            folder = file.parent.stat()
            place = (
                folder.st_dev,
                folder.st_ino or file.parent.resolve(),
                file.name.removesuffix(".gz"),
            )
            if found.setdefault(place, file).name != file.name:
                faults.add("Packed copies of an unpacked file were skipped", file)
    return list(found.values())


def _walk(top: Path, faults: Faults, any_suffix: bool) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}.")

    for folder, inner, names in os.walk(top, onerror=refuse):
        # An earlier audit's output is not more of the log.
        if ".lock" in names or ("summary.json" in names and is_a_result(Path(folder))):
            inner.clear()
            continue
        inner[:] = sorted(
            (name for name in inner if not name.startswith((".", "__MACOSX"))), key=natural_order
        )
        traced = any(
            claim_traces.is_a_run(Path(folder, name))
            for name in names
            if name in claim_traces.FILES
        )
        for name in sorted(names, key=natural_order):
            if name.startswith((".", "~$")) or (traced and name not in claim_traces.FILES):
                continue
            if any_suffix or suffix_of(Path(name)) in _SUFFIXES:
                yield Path(folder, name)
            else:
                faults.add("Files whose names are no log's were skipped", Path(folder, name))
