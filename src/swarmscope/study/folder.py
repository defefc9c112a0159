"""A result folder, which belongs to one study and to one process at a time."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from swarmscope.engine.inputs import Inputs
from swarmscope.errors import Diverged, InputError
from swarmscope.io.files import write_atomically
from swarmscope.log import Log
from swarmscope.log.schema import FORMAT_VERSION
from swarmscope.study.plan import Plan, content_hash
from swarmscope.study.spec import Study, validated

_OUTPUTS = (
    "log",
    "journal.jsonl",
    "report.html",
    "summary.json",
    "summary.md",
    "figures",
    "export",
    "predictions.jsonl",
    "twin.toml",
)


class ResultFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.log, self.journal = path / "log", path / "journal.jsonl"
        self._record = path / "study.lock.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: is a file, and --out must be a folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"{self.path}: is in use by another swarmscope process. Wait for it to end, or "
                "choose another --out."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def claim(self, plan: Plan) -> None:
        """Store the study and its hypotheses before the first run, unless another study is here."""
        identity = plan.identity()
        if not self._record.exists():
            self.refuse_strangers()
        elif (stored := self._read())["study_hash"] != content_hash(
            identity
        ) and self._holds_work():
            raise InputError(
                f"{self.path}: holds a different study ({_changes(stored['identity'], identity)}). "
                "Choose another --out, or run that study again to resume it."
            )
        if not self.journal.exists() and any(self.log.glob("calls/*.parquet")):
            raise InputError(
                f"{self.journal}: is missing, so every call would be paid for again and the log "
                "replaced. Restore it, or choose another --out."
            )
        manifest = plan.manifest()
        record = {
            "format_version": FORMAT_VERSION,
            "study_hash": manifest.study_hash,
            "hypotheses_hash": manifest.hypotheses_hash,
            "study": manifest.study,
            "identity": identity,
            "code_folder": _relative(plan.inputs.folder, self.path),
            "files": plan.inputs.kept,
        }
        write_atomically(self._record, json.dumps(record, indent=1))

    def claim_for_audit(self) -> None:
        """An audit may replace an earlier audit, even one that was cut short."""
        with suppress(InputError):
            if Log.open(self.path).manifest.sources:
                return
        self.refuse_strangers()

    def claim_for_report(self, key: str) -> None:
        """A result without a log may replace an earlier one of its kind, whose summary has
        `key`."""
        with suppress(OSError, ValueError, TypeError):
            if (
                key in json.loads((self.path / "summary.json").read_bytes())
                and not self.log.exists()
            ):
                return
        self.refuse_strangers()

    def refuse_strangers(self) -> None:
        for name in (name for name in _OUTPUTS if (self.path / name).exists()):
            raise InputError(
                f"{self.path}: already holds '{name}', which belongs to something else. "
                "Choose another --out."
            )

    def plan(self) -> Plan:
        """The stored study, with its files as they were. This imports the code that it names."""
        if not self._record.exists():
            raise InputError(f"{self.path}: has no {self._record.name}, so it cannot be rebuilt.")
        stored = self._read()
        plan = Plan(validated(Study, stored["study"]), self.inputs())
        if content_hash(plan.identity()) != stored["study_hash"]:
            changes = _changes(stored["identity"], plan.identity())
            raise Diverged(f"{self._record}: the study no longer matches its hash ({changes}).")
        return plan

    def inputs(self) -> Inputs:
        """The stored study's files, or none where only its log is left."""
        if not self._record.exists():
            return Inputs(self.path)
        stored = self._read()
        return Inputs(self.path / stored["code_folder"], kept=stored["files"])

    def logged_runs(self) -> int:
        try:
            return sum(part.runs for part in Log.open(self.path).manifest.parts)
        except InputError:
            return 0

    def _holds_work(self) -> bool:
        """False after a start that got nowhere, such as one with a mistyped model."""
        if self.logged_runs():
            return True
        if not self.journal.exists():
            return False
        with self.journal.open("rb") as lines:
            return any(not line.startswith((b'{"reserve"', b'{"release"')) for line in lines)

    def _read(self) -> dict[str, Any]:
        try:
            stored: dict[str, Any] = json.loads(self._record.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{self._record}: has format version {stored['format_version']}, and this "
                    f"swarmscope reads up to {FORMAT_VERSION}. Upgrade swarmscope to open it."
                )
            return {
                key: stored[key]
                for key in ("study_hash", "study", "identity", "code_folder", "files")
            }
        except InputError:
            raise
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{self._record}: is damaged. Restore it from a copy.") from None


def _relative(folder: Path, start: Path) -> str:
    try:
        return os.path.relpath(folder, start)
    except ValueError:  # On another drive.
        return str(folder.resolve())


def _changes(there: dict[str, Any], here: dict[str, Any]) -> str:
    def flat(identity: dict[str, Any]) -> dict[str, Any]:
        rest = {key: value for key, value in identity.items() if key not in ("settings", "factors")}
        return {**rest, **identity["settings"], **dict(identity["factors"])}

    old, new = flat(there), flat(here)
    changes = [
        f"{key} is {json.dumps(old.get(key, 'unset')):.80} there and "
        f"{json.dumps(new.get(key, 'unset')):.80} here"
        for key in old | new
        if old.get(key) != new.get(key)
    ]
    return "; ".join(changes[:3]) or "the order or form of its keys differs"
