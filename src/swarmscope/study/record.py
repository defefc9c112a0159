"""The study that a result folder stores, so that it can be resumed, replayed and forked."""

import json
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from swarmscope.engine.inputs import Inputs
from swarmscope.errors import Diverged, InputError
from swarmscope.folder import ResultFolder
from swarmscope.io.files import write_atomically
from swarmscope.log import Hypothesis
from swarmscope.log.manifest import Reuse
from swarmscope.log.schema import FORMAT_VERSION
from swarmscope.log.swap import PART_FILES
from swarmscope.study.layout import Layout, content_hash
from swarmscope.study.plan import Plan
from swarmscope.study.reading import StudyFile
from swarmscope.study.spec import Study, validated

Planned = TypeVar("Planned", bound=Layout)


def store_study(folder: ResultFolder, plan: Layout) -> None:
    """Store the study and its hypotheses before the first run, unless another study is here."""
    identity = plan.identity()
    if not folder.record.exists():
        folder.refuse_strangers()
    elif (stored := _read(folder))["study_hash"] != content_hash(identity) and _holds_work(folder):
        where = shlex.quote(str(folder.path))
        raise InputError(
            f"{folder.path}: holds a different study ({_changes(stored['identity'], identity)}). "
            f"Choose another --out, and add --reuse {where} to keep the runs that both share. "
            f"To resume the study that is there, run: swarmscope run {where}"
        )
    if not folder.journal.exists() and any(folder.log.glob(f"calls/{PART_FILES}")):
        raise InputError(
            f"{folder.journal}: is missing, so every call would be paid for again and the log "
            "replaced. Restore it, or choose another --out."
        )
    manifest = plan.manifest()
    record = {
        "format_version": FORMAT_VERSION,
        "study_hash": manifest.study_hash,
        "hypotheses_hash": manifest.hypotheses_hash,
        "study": manifest.study,
        "identity": identity,
        "code_folder": _relative(plan.inputs.folder, folder.path),
        "files": plan.inputs.kept,
        "first_form": plan.first_form,
        "first_rules": plan.inputs.first_rules,
        **manifest.model_dump(mode="json", include={"reuse", "exploratory"}),
    }
    write_atomically(folder.record, json.dumps(record, indent=1))


def recall_history(folder: ResultFolder, plan: Layout) -> bool:
    """If the folder holds work of this very study, tell the plan how that was begun."""
    if not folder.record.exists():
        return False
    stored = _read(folder)
    if stored["study_hash"] != content_hash(plan.identity()) or not _holds_work(folder):
        return False
    if isinstance(plan, Plan):
        # A record of format 1 has no such list, since all its requests have that form.
        plan.keep_first_form(stored.get("first_form", [one.model for one in plan.endpoints]))
    if reuse := stored.get("reuse"):
        plan.reuse = validated(Reuse, reuse)
    plan.exploratory = [validated(Hypothesis, one) for one in stored.get("exploratory", [])]
    return True


def stored_study(folder: ResultFolder) -> StudyFile:
    """The stored study, as if it were read from its file."""
    if not folder.record.exists():
        raise InputError(f"{folder.path}: has no {folder.record.name}, so it cannot be rebuilt.")
    inputs = stored_inputs(folder)
    study = validated(Study, _read(folder)["study"])
    return StudyFile(study, str(folder.path), inputs.folder, inputs.kept)


def stored_plan(folder: ResultFolder, kind: Callable[[Study, Inputs], Planned]) -> Planned:
    """The stored study, with its files as they were. This imports the code that it names."""
    source, stored = stored_study(folder), _read(folder)
    plan = kind(source.study, stored_inputs(folder))
    if content_hash(plan.identity()) != stored["study_hash"]:
        changes = _changes(stored["identity"], plan.identity())
        raise Diverged(f"{folder.record}: the study no longer matches its hash ({changes}).")
    recall_history(folder, plan)
    return plan


def stored_inputs(folder: ResultFolder) -> Inputs:
    """The stored study's files, or none where only its log is left."""
    if not folder.record.exists():
        return Inputs(folder.path)
    stored = _read(folder)
    inputs = Inputs(folder.path / stored["code_folder"], kept=stored["files"])
    inputs.first_rules = has_first_rules(folder)
    return inputs


def has_first_rules(folder: ResultFolder) -> bool:
    """Whether the folder's work was begun by the first release: see `Inputs.first_rules`."""
    is_older = folder.record.is_file() and _read(folder).get("first_rules", True)
    return bool(is_older) and _holds_work(folder)


def as_begun(folder: ResultFolder, plan: Planned) -> Planned:
    """The plan, with the rules by which the work in the folder was begun."""
    if plan.inputs.first_rules or not has_first_rules(folder):
        return plan
    plan.inputs.first_rules = True
    return type(plan)(plan.study, plan.inputs)


def _holds_work(folder: ResultFolder) -> bool:
    """False after a start that got nowhere, such as one with a mistyped model."""
    if folder.logged_runs():
        return True
    if not folder.journal.exists():
        return False
    with folder.journal.open("rb") as lines:
        return any(not line.startswith((b'{"reserve"', b'{"release"')) for line in lines)


def _read(folder: ResultFolder) -> dict[str, Any]:
    try:
        stored: dict[str, Any] = json.loads(folder.record.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder.record}: has format version {stored['format_version']}, and this "
                f"swarmscope reads up to {FORMAT_VERSION}. Upgrade swarmscope to open it."
            )
        needed = ("study_hash", "study", "identity", "code_folder", "files")
        return stored | {key: stored[key] for key in needed}
    except InputError:
        raise
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{folder.record}: is damaged. Restore it from a copy.") from None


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
