"""Writing a log part by part, beside the old one, which stays whole until the new one is."""

import io
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from swarmscope.io.files import write_atomically
from swarmscope.log.log import Log, Tables, merged
from swarmscope.log.manifest import Manifest, PartInfo
from swarmscope.log.swap import swap


@dataclass(frozen=True)
class Encoded:
    """Whole runs as Parquet bytes, which a worker can make without a disk."""

    files: dict[str, bytes]
    runs: list[int]


def encode(batches: Sequence[Tables]) -> Encoded:
    files = {}
    for name, frame in merged(batches).items():
        buffer = io.BytesIO()
        frame.write_parquet(buffer, compression_level=1, statistics=False)
        files[name] = buffer.getvalue()
    return Encoded(files, [run for tables in batches for run in tables["runs"]["run"]])


class LogWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._draft = folder.with_name(f".{folder.name}.draft")
        self._parts: list[PartInfo] = []
        self.discard()

    @property
    def runs(self) -> int:
        return sum(part.runs for part in self._parts)

    def add(self, encoded: Encoded) -> None:
        name, runs = f"{len(self._parts):06}", encoded.runs
        for table, data in encoded.files.items():
            (self._draft / table).mkdir(parents=True, exist_ok=True)
            (self._draft / table / f"{name}.parquet").write_bytes(data)
        tables, first, last = sorted(encoded.files), min(runs), max(runs)
        part = PartInfo(name=name, tables=tables, first_run=first, last_run=last, runs=len(runs))
        self._parts.append(part)

    def preview(self, manifest: Manifest) -> Log:
        """The log as written so far, until `commit` moves it."""
        return Log(manifest.model_copy(update={"parts": self._parts}), folder=self._draft)

    def commit(self, manifest: Manifest) -> None:
        self._draft.mkdir(exist_ok=True)
        content = manifest.model_copy(update={"parts": self._parts}).model_dump_json(indent=1)
        (self._draft / "manifest.json").write_text(content, encoding="utf-8")
        swap(self._folder, self._draft)

    def amend(self, **changes: object) -> None:
        """Change the manifest of the log that is already there."""
        manifest = Log.open(self._folder).manifest.model_copy(update=changes)
        write_atomically(self._folder / "manifest.json", manifest.model_dump_json(indent=1))

    def discard(self) -> None:
        shutil.rmtree(self._draft, ignore_errors=True)
