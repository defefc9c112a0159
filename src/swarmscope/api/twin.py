"""`twin`: fit scripted agents to a log, check them, and write their study."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from swarmscope.api.arguments import whole_numbers
from swarmscope.engine.inputs import Files
from swarmscope.errors import InputError
from swarmscope.io.files import write_atomically
from swarmscope.log import Log, Manifest
from swarmscope.planning.twins.checks import CHECKED
from swarmscope.planning.twins.fit import fit_traits
from swarmscope.planning.twins.study import cross_check, fitted_runs, twin_study
from swarmscope.results.publish import write_summary
from swarmscope.results.twin import TwinResult
from swarmscope.study.folder import ResultFolder

_HEADER = "# Scripted agents fitted to a log. Whatever they give is an extrapolation.\n"


def twin(
    folder: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    report: bool = True,
    progress: bool = True,
) -> TwinResult:
    """Write `twin.toml` in `out`, which defaults to a folder beside the original."""
    whole_numbers(1, 4096, jobs=jobs)
    whole = Log.open(Path(folder))
    assert whole.folder
    original, manifest = ResultFolder(whole.folder.parent.resolve()), whole.manifest
    if what := _untwinnable(manifest):
        raise InputError(
            f"{folder}: is {what}. A twin takes complete runs of hidden_code or claims."
        )
    default = original.path.with_name(f"{original.path.name}-twin")
    target = ResultFolder(default if out is None else Path(out).absolute())
    log, inputs = fitted_runs(whole), original.inputs()
    try:
        traits = fit_traits(log)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    source = f"{', '.join(manifest.agent_types)} in {original.path.name}"
    with target.locked():
        target.claim_for_report("held_out")
        checks, held_out = cross_check(log, inputs, jobs, progress)
        study = twin_study(log, traits, source)
        dropped = manifest.factors.keys() - {"model", "policy", *study["factors"]}
        warnings = [
            f"One twin stands for every level of '{name}', which is no setting of the world."
            for name in sorted(dropped)
        ]
        result = TwinResult(
            target.path / "twin.toml", source, len(log.runs), traits, checks, held_out, warnings
        )
        write_atomically(
            result.study, _HEADER + tomli_w.dumps(_with_files(study, inputs.kept, target.path))
        )
        if report:
            from swarmscope.planning.twins.figures import twin_figures
            from swarmscope.render.html import write_sheet

            result.report = target.path / "report.html"
            write_sheet(result._sheet(), lambda: twin_figures(traits, checks), result.report)
        write_summary(target.path, result.to_dict())
    return result


def _untwinnable(manifest: Manifest) -> str | None:
    """What the log is, if no twin can be fitted to it."""
    if manifest.world in CHECKED and "fork" not in manifest.factors and manifest.parts:
        return None
    if manifest.sources:
        return "an audit"
    if "fork" in manifest.factors:
        return "a fork"
    return f"a study of '{manifest.world}'" if manifest.parts else "without a complete run"


def _with_files(value: Any, kept: dict[str, Files], folder: Path) -> Any:
    """The study with copies of the files that it names, so that it stands alone."""
    if isinstance(value, dict):
        return {
            key: _with_files(item, kept, folder) for key, item in value.items() if item is not None
        }
    if isinstance(value, list):
        return [_with_files(item, kept, folder) for item in value]
    if not isinstance(value, str) or value not in kept:
        return value
    ((name, text),) = kept[value].items()
    copy = Path("inputs", f"{list(kept).index(value)}-{Path(name).name}")
    (folder / "inputs").mkdir(exist_ok=True)
    write_atomically(folder / copy, text)
    return copy.as_posix()
