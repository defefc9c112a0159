"""`power`: how many runs a study needs, and what they would cost."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from swarmscope.analysis.design import Design
from swarmscope.api.arguments import publish_report, whole_numbers
from swarmscope.api.run import Given, planned
from swarmscope.errors import InputError
from swarmscope.planning.dry_run import estimate
from swarmscope.planning.power import Cost, power_of
from swarmscope.planning.simulate import simulate
from swarmscope.results.power import PowerResult, power_result
from swarmscope.study.entries import has_a_part, part_of
from swarmscope.study.plan import Plan
from swarmscope.study.reading import StudyFile, read_study
from swarmscope.study.spec import Member, Study
from swarmscope.topics.comparisons.hypotheses import obstacle

_TURNS, _NULL_DRAWS = 2_000_000, 39


def power(
    study: Given,
    *,
    target: float = 0.8,
    twin: str | os.PathLike[str] | None = None,
    set: Mapping[str, Any] | None = None,
    model: str | None = None,
    price: tuple[float, float] | None = None,
    simulations: int | None = None,
    seed: int | None = None,
    jobs: int = 1,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> PowerResult:
    """Find by simulation how many runs a study needs in each cell, and what they would cost.

    Power is the chance that the study supports a hypothesis, if the true change is that
    hypothesis's `effect`. Scripted agents play, and no model is called.

    Parameters
    ----------
    study : path, name or mapping
        A study with at least one hypothesis, as in `run`.
    target : float
        The power to reach, from 0.1 to below 1.
    twin : path, optional
        A twin.toml that `twin` wrote, or its folder. Those agents then play.
    set : mapping, optional
        Settings to change, as in `run`.
    model : str, optional
        The model at whose prices the cost is given.
    price : (float, float), optional
        Dollars per million input and output tokens. By default, the model's list price.
    simulations : int, optional
        The runs to simulate in each cell, at least 20. The default is from 30 to 10,000, and is
        smaller for longer runs.
    seed : int, optional
        The seed of the simulation, in place of the study's.
    jobs : int
        The number of processes that play scripted runs.
    out : path, optional
        A folder for a report. By default nothing is written.
    progress : bool
        Whether to show progress on standard error.

    Returns
    -------
    PowerResult
        With `runs_needed`, and the power at each size as `curves`.

    Raises
    ------
    InputError
        If the study has no hypothesis that scripted agents can test.

    Notes
    -----
    Real agents may vary more than scripted ones, and then need more runs. A twin of a pilot study
    is a better guide.

    Examples
    --------
    >>> swarmscope.power("density", model="openai/gpt-4o-mini").runs_needed
    """
    whole_numbers(1, 4096, jobs=jobs)
    whole_numbers(20, 1_000_000, simulations=simulations)
    if not isinstance(target, int | float) or not 0.1 <= target < 1:
        raise InputError(f"--target is a power from 0.1 to below 1, such as 0.8, not {target!r}.")
    source, changes = read_study(study), dict(set or {})
    given = planned(source, changes, [], {"seed": seed})
    hypotheses = [
        h.model_copy(update={"where": _varied(h.where, given)}) for h in given.study.hypotheses
    ]
    hypotheses = [h for h in hypotheses if not obstacle(h, given.factors, [h.metric])]
    if not hypotheses:
        raise InputError(
            f"{source.name}: has no hypothesis that it can test, and power is the chance of "
            "supporting one. Add a [[hypotheses]] entry."
        )
    cost = _cost(source, changes | {k: v for k, v in (("model", model), ("price", price)) if v})
    metrics = [h.metric for h in hypotheses]
    draws = _NULL_DRAWS if any(name.endswith("_excess") for name in metrics) else 0
    turns = sum(cell.world.turns for cell in given.cells)
    simulations = simulations or min(10_000, max(30, _TURNS // turns // (4 if draws else 1)))
    scripted, warnings = _scripted(given, twin, changes)
    plan = Plan(scripted.model_copy(update={"runs": simulations}), given.inputs)
    if plan.endpoints or any(obstacle(h, plan.factors, metrics) for h in hypotheses):
        raise InputError(
            f"{source.name}: varies or needs a model, which cannot be simulated. Give the "
            "twin.toml of a pilot as the study."
        )
    measured = simulate(plan, metrics, draws, jobs, progress)
    if unknown := [name for name in metrics if name not in measured.names]:
        raise InputError(f"{source.name}: the study has no metric '{unknown[0]}'.")
    powers = power_of(hypotheses, Design(plan.manifest(), measured), target, given.study.runs)
    result = power_result(plan.manifest(), powers, cost, warnings)
    publish_report(result, out)
    return result


def _varied(where: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """The conditions of `where`, without those that a fixed setting already meets."""
    return {
        k: v for k, v in where.items() if k in plan.factors or plan.cells[0].settings.get(k) != v
    }


def _cost(source: StudyFile, changes: dict[str, Any]) -> Cost | None:
    """From dry runs of one and of two runs a cell, since calibration is paid for once."""
    plans = [planned(source, changes, [], {"runs": runs}) for runs in (1, 2)]
    if not plans[0].endpoints:
        if "price" in changes:
            raise InputError("--price is a model's, and the study has none. Give --model too.")
        return None
    one, two = (estimate(plan).cost_usd for plan in plans)
    models = ", ".join(dict.fromkeys(endpoint.model for endpoint in plans[0].endpoints))
    if one is None or two is None:
        raise InputError(
            f"the price of {models} is unknown. Give --price IN,OUT in dollars per million tokens."
        )
    return Cost(models, 2 * one - two, two - one)


def _stand_ins(study: Study) -> list[Member]:
    """Entries that have seats or parts of their own keep them."""
    keys = [*study.settings, *study.factors, *(k for c in study.cells or [] for k in c.settings)]
    if not (any(map(has_a_part, study.population)) or any("." in key for key in keys)):
        return [Member()]
    return [
        Member(name=one.title, count=one.count, **part_of(one)) if one.model else one
        for one in study.population
    ]


def _scripted(
    plan: Plan, twin: str | os.PathLike[str] | None, asked: Iterable[str]
) -> tuple[Study, list[str]]:
    """The study with scripted agents in place of its models, and any warning about that. Its
    weights are dropped, except those that --set `asked` for."""
    study = plan.study
    if twin is None and not plan.endpoints:
        return study, []
    own = {*plan.world.settings_type.model_fields} - {*plan.world.model_settings}
    own |= {*plan.world.weights_type.model_fields} & {*asked}
    changes: dict[str, Any] = {
        "settings": {
            key: value for key, value in study.settings.items() if key in own or "." in key
        }
    }
    if twin is None:
        warning = (
            "Scripted agents stood in for the models. A twin of a "
            "pilot is a better guide: give --twin."
        )
        return study.model_copy(update=changes | {"population": _stand_ins(study)}), [warning]
    fitted = read_study(Path(twin) / "twin.toml" if Path(twin).is_dir() else twin).study
    if fitted.world != study.world:
        raise InputError(
            f"--twin is of the world '{fitted.world}', and the study of '{study.world}'."
        )
    changes |= {"population": fitted.population, "twin_of": fitted.twin_of}
    return study.model_copy(update=changes), []
