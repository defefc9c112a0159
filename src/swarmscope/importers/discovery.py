"""Finding the logs among files and folders."""

from collections.abc import Sequence
from pathlib import Path

from swarmscope.errors import InputError, suggest
from swarmscope.importers import claim_traces
from swarmscope.importers.faults import Faults

FORMATS = {
    "claim-traces": "A folder for each run, with events.jsonl (or .gz) and its two JSON files."
}


def find_claim_traces(paths: Sequence[Path], format: str | None, faults: Faults) -> list[Path]:
    """Each run's events file, once, however often it was named."""
    if format is not None and format not in FORMATS:
        raise InputError(f"unknown format '{format}'. {suggest(format, FORMATS)}")
    found: dict[object, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder.")
        files = (
            sorted(f for f in path.rglob("events.jsonl*") if f.name in claim_traces.FILES)
            if path.is_dir()
            else [path]
        )
        if not files:
            raise InputError(f"{path}: holds no events.jsonl. Audit reads: {', '.join(FORMATS)}.")
        for file in files:
            folder = file.parent.stat()
            run = (
                folder.st_dev,
                folder.st_ino or file.parent.resolve(),
                file.name.removesuffix(".gz"),
            )
            if found.setdefault(run, file).name != file.name:
                faults.add("Packed copies of an unpacked file were skipped", file)
    return list(found.values())
