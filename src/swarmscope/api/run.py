"""`run`: play a study, measure it, and write its report."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

from swarmscope.api.arguments import Output, Resources
from swarmscope.api.execute import execute
from swarmscope.engine.inputs import Files, Inputs
from swarmscope.engine.tasks.files import warnings_of_keys
from swarmscope.errors import InputError
from swarmscope.folder import ResultFolder
from swarmscope.log.manifest import PROGRAM
from swarmscope.models.journal import Journal
from swarmscope.planning.dry_run import Estimate, calls_held, estimate
from swarmscope.planning.reuse import Donor
from swarmscope.programs.dry_run import ProgramEstimate
from swarmscope.programs.plan import ProgramPlan
from swarmscope.results.ci_gate import Gate
from swarmscope.results.gate.margins import GivenMargins
from swarmscope.results.probe import ProbeResult
from swarmscope.results.run import RunResult
from swarmscope.study.checks import check_endpoints, check_hypotheses, check_plan
from swarmscope.study.entries import replacement_warnings
from swarmscope.study.layout import content_hash
from swarmscope.study.overrides import overridden, strings_in, with_models
from swarmscope.study.plan import Plan
from swarmscope.study.reading import BUNDLED, StudyFile, read_study, to_jsonable
from swarmscope.study.record import (
    Planned,
    as_begun,
    has_first_rules,
    recall_history,
    stored_study,
)
from swarmscope.topics.experiments.scores import SCORES

Given = str | os.PathLike[str] | Mapping[str, Any]


@overload
def run(study: Given, *, dry_run: Literal[True], **flags: Any) -> Estimate: ...
@overload
def run(study: Given, *, dry_run: Literal[False] = False, **flags: Any) -> RunResult: ...
@overload
def run(study: Given, *, dry_run: bool, **flags: Any) -> RunResult | Estimate: ...
def run(  # type: ignore[misc]
    study: Given,
    *,
    out: str | os.PathLike[str] | None = None,
    reuse: str | os.PathLike[str] | None = None,
    repair: bool = False,
    seed: int | None = None,
    runs: int | None = None,
    set: Mapping[str, Any] | None = None,
    model: str | Sequence[str] | None = None,
    base_url: str | None = None,
    budget: float | None = None,
    price: tuple[float, float] | None = None,
    concurrency: int = 8,
    jobs: int = 1,
    cluster: str | None = None,
    batch_size: int | None = None,
    nulls: int | None = None,
    xmin: int | None = None,
    fail_on: str | Sequence[str] = (),
    baseline: str | os.PathLike[str] | None = None,
    pair_by: str | None = None,
    margin: GivenMargins = None,
    include: Sequence[int] = (),
    redact: bool = False,
    dry_run: bool = False,
    report: bool = True,
    progress: bool = True,
) -> RunResult | ProbeResult | Estimate | ProgramEstimate:
    """Play a study, measure it, and write its report.

    A study names a world, fixes some settings and varies others. Each combination of the varied
    settings is a cell, and is played `runs` times.

    Parameters
    ----------
    study : path, name or mapping
        A study file, a bundled study, or a mapping with a study file's keys. A result folder stands
        for the study that it stores, and is then the default `out`.
    out : path, optional
        The result folder, by default under results/. With the folder of an earlier call, the study
        resumes.
    reuse : path, optional
        An earlier result folder, which is only read. Its replies are used wherever they fit, and
        are not paid for again.
    repair : bool
        Go on past damaged or lost lines of the journal of replies, by making those calls again.
    seed : int, optional
        The seed of every random draw, in place of the study's.
    runs : int, optional
        The number of runs in each cell, in place of the study's.
    set : mapping, optional
        Settings to change. A list of values makes its key a factor, which varies between cells.
    model : str or list of str, optional
        The model that plays, such as "openai/gpt-4o-mini". Several models make a mixed population.
    base_url : str, optional
        The address of a compatible server, in place of the provider's.
    budget : float, optional
        A cap in dollars, over all resumes. The study pauses when the next call might not fit.
    price : (float, float), optional
        Dollars per million input and output tokens. By default, the model's list price.
    concurrency : int
        The most model calls to have in flight at once.
    jobs : int
        The number of processes that play scripted runs.
    cluster : str, optional
        The address of a Dask scheduler, whose workers then play the runs.
    batch_size : int, optional
        How many scripted runs to play at once. It changes no result.
    nulls : int, optional
        How many draws of the null model estimate what chance would give. The default is 1,000, and
        fewer for a large log. 0 skips them.
    xmin : int, optional
        The smallest value that belongs to a tail, in fits of cascade sizes. By default it is
        estimated.
    fail_on : str or list of str, optional
        Rules for the result's `gate`: a finding's id, or a limit such as "top_share>0.4".
    baseline : path, optional
        An earlier result folder. The gate fails if the new result is worse.
    pair_by : str, optional
        An attribute of the runs, such as "replicate". A run is then compared only with the
        baseline's runs that have the same value.
    margin : float, str, list of str or mapping, optional
        The change from the baseline that is too small to count, as in `compare`.
    include : list of int, optional
        The numbers of runs to put in the report whole, beyond its limit on size.
    redact : bool
        Leave message text out of the report, the summaries and any exports. The log and the journal
        still hold it.
    dry_run : bool
        Only estimate the calls, tokens and cost. Nothing is spent or written.
    report : bool
        Whether to write report.html and its figures.
    progress : bool
        Whether to show progress on standard error.

    Returns
    -------
    RunResult
        It is also written to `out`. With `dry_run`, an estimate is returned instead, with `calls`,
        `cost_usd`, `cost_usd_at_most` and `sample_prompt`.

    Raises
    ------
    InputError
        If the study or an argument is wrong, or `out` belongs to another study.
    Diverged
        If a resumed study's requests no longer match those in its journal.

    Notes
    -----
    A study that pauses raises nothing: the result's `status` is "paused". Nor does a gate that
    fails: read `gate.passed`. Scripted agents follow a planted rule, and are not evidence about
    language models.

    Examples
    --------
    >>> swarmscope.run("density", runs=50, set={"agents": [8, 16]}).findings[0].text
    """
    resources = Resources(concurrency, jobs, batch_size, progress, cluster)
    gate = Gate(fail_on, baseline, pair_by, margin)
    output = Output(nulls, report, include, redact, xmin, gate)
    if not isinstance(set or {}, Mapping):
        raise InputError("'set' takes a mapping, such as {'agents': 16}.")
    stored = _result_folder(study)
    source = stored_study(stored) if stored else read_study(study)
    if resumed := ResultFolder(Path(out)) if out else stored if reuse is None else None:
        source = replace(source, first_rules=has_first_rules(resumed))
    models = [model] if isinstance(model, str) else list(model or [])
    flags = {"model": models[0] if len(models) == 1 else None, "base_url": base_url, "price": price}
    changes = {**(set or {}), **{key: value for key, value in flags.items() if value is not None}}
    top = {"seed": seed, "runs": runs, "budget": budget}
    if source.study.world == PROGRAM:
        # Imported here, so that other studies do not wait for an HTTP server's code to load.
        from swarmscope.api.programs import run_program

        changes |= {"model": models} if models else {}
        program = _laid_out(ProgramPlan, source, changes, [], top)
        out = stored.path if stored and out is None and reuse is None else out
        name = Path(source.name).stem
        return run_program(program, name, out, reuse, resources, output, repair, dry_run)
    plan = planned(source, changes, models, top)
    if not plan.world.keeps_scores:
        gate.check_names(plan.cells[0].metrics)
    if out is None:
        out = stored.path if stored and reuse is None else _default_out(source, plan)
    folder = ResultFolder(Path(out))
    plan = as_begun(folder, plan)
    plan.warnings += warnings_of_keys(plan.inputs)
    resuming = recall_history(folder, plan)
    donor = None if reuse is None else _donor(Path(reuse), plan, folder)
    check_endpoints(plan)
    gate.open_baseline("study", nulls, folder.path)
    if dry_run:
        return estimate(plan, calls_held(folder if resuming else None, donor))
    if plan.world.template and any(c.endpoints and c.settings.get("prompt") for c in plan.cells):
        # A fault in a template may lie in a branch that only some turn of some cell reaches.
        estimate(planned(source, changes, models, top))

    def prepare() -> None:
        if donor:
            donor.give(Journal(folder.journal, repair=repair))

    return execute(plan, folder, resources, output, prepare, repair)


def planned(
    source: StudyFile, changes: dict[str, Any], models: list[str], top: dict[str, Any]
) -> Plan:
    return _laid_out(Plan, source, changes, models, top)


def _laid_out(
    kind: type[Planned],
    source: StudyFile,
    changes: dict[str, Any],
    models: list[str],
    top: dict[str, Any],
) -> Planned:
    try:
        changes = to_jsonable(changes)
        study = overridden(source.study, changes, **to_jsonable(top))
        study = with_models(study, models) if len(models) > 1 else study
        inputs = Inputs(source.folder, strings_in(changes), _unchanged(source, changes))
        inputs.first_rules = source.first_rules
        plan = kind(study, inputs)
        if isinstance(plan, Plan):
            plan.warnings += replacement_warnings(source.study.population) if models[1:] else []
            check_plan(plan, source.study)
        else:
            check_hypotheses(plan, source.study, [metric.name for metric in SCORES])
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error.__cause__
    return plan


def _unchanged(source: StudyFile, changes: dict[str, Any]) -> dict[str, Files]:
    """A stored study's files. One that a flag names is read afresh."""
    typed = strings_in(changes)
    return {name: files for name, files in source.kept.items() if name not in typed}


def _result_folder(study: Given) -> ResultFolder | None:
    if isinstance(study, Mapping) or str(study) in BUNDLED:
        return None
    folder = ResultFolder(Path(study))
    return folder if folder.record.is_file() else None


def _donor(earlier: Path, plan: Plan, target: ResultFolder) -> Donor:
    if target.path.resolve().is_relative_to(earlier.resolve()):
        raise InputError(
            f"{target.path}: is in the folder that --reuse leaves untouched. Choose another --out."
        )
    return Donor.joined_to(plan, ResultFolder(earlier))


def _default_out(source: StudyFile, plan: Plan) -> Path:
    # Two study files can be alike to the letter and still name different code.
    code = str(source.folder.resolve()) if plan.inputs.has_code else None
    return Path("results") / f"{Path(source.name).stem}-{content_hash([plan.identity(), code])[:8]}"
