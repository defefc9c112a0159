"""`twin`: fit scripted agents to a log, check them, and write their study."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

from swarmscope.api.arguments import whole_numbers
from swarmscope.engine.inputs import Files
from swarmscope.errors import InputError
from swarmscope.folder import ResultFolder
from swarmscope.io.files import write_atomically
from swarmscope.log import Log, Manifest
from swarmscope.log.manifest import CELL
from swarmscope.planning.twins.study import cross_check, fit_weights, fitted_runs, twin_study
from swarmscope.results.publish import publish
from swarmscope.results.twin import TwinResult, twin_result
from swarmscope.study.record import stored_inputs
from swarmscope.worlds import WORLDS

_HEADER = "# Scripted agents fitted to a log. Whatever they give is an extrapolation.\n"


def twin(
    folder: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    report: bool = True,
    progress: bool = True,
) -> TwinResult:
    """Fit scripted agents to a study's log, and check them against runs that they did not see.

    The fitted agents, called a twin, can then play sizes that would cost too much on a model.

    Parameters
    ----------
    folder : path
        The result folder of a study of the world "hidden_code" or "claims".
    out : path, optional
        The folder for the report and for twin.toml, which is the same study played by the twin. By
        default it is beside the original.
    jobs : int
        The number of processes that play scripted runs.
    report : bool
        Whether to write report.html and its figures.
    progress : bool
        Whether to show progress on standard error.

    Returns
    -------
    TwinResult
        With the fitted `weights`, and the path of twin.toml as `study`.

    Raises
    ------
    InputError
        If the folder holds an audit, a fork or another world, or too few choices to fit.

    Notes
    -----
    A twin copies who talks to whom, and not how well a model reasons. Whatever it gives is an
    extrapolation.

    Examples
    --------
    >>> swarmscope.run(swarmscope.twin("results/pilot").study, set={"agents": 200})
    """
    whole_numbers(1, 4096, jobs=jobs)
    whole = Log.open(Path(folder))
    assert whole.folder
    original, manifest = ResultFolder(whole.folder.parent.resolve()), whole.manifest
    specs = {name: world.twin for name, world in WORLDS.items() if world.twin}
    if not (spec := specs.get(manifest.world)) or manifest.is_fork or not manifest.parts:
        worlds = " or ".join(specs)
        raise InputError(
            f"{folder}: is {_described(manifest)}. A twin takes complete runs of {worlds}."
        )
    default = original.path.with_name(f"{original.path.name}-twin")
    target = ResultFolder(default if out is None else Path(out).absolute())
    log, inputs = fitted_runs(whole), stored_inputs(original)
    try:
        weights = fit_weights(log, spec)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    source = f"{', '.join(manifest.agent_types)} in {original.path.name}"
    with target.locked():
        target.claim_for_report("twin")
        checks = cross_check(log, spec, inputs, jobs, progress)
        study = twin_study(log, spec, weights, source)
        dropped = manifest.factors.keys() - {"model", "policy", CELL, *study["factors"]}
        warnings = [
            f"One twin stands for every level of '{name}', which is no setting of the world."
            for name in sorted(dropped)
        ]
        result = twin_result(target.path, source, len(log.runs), weights, checks, warnings)
        publish(result, target.path, report, write_more=partial(_write_study, study, inputs.kept))
    return result


def _write_study(study: dict[str, Any], kept: dict[str, Files], folder: Path) -> None:
    text = tomli_w.dumps(_with_files(study, kept, folder))
    write_atomically(folder / "twin.toml", _HEADER + text)


def _described(manifest: Manifest) -> str:
    if manifest.is_audit or manifest.is_fork:
        return "an audit" if manifest.is_audit else "a fork"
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
