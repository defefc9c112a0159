"""Checks to call from a test: of your own world or agent, and of your system's logs."""

import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swarmscope.api.audit import audit
from swarmscope.engine.inputs import Inputs
from swarmscope.engine.services import Services
from swarmscope.errors import InputError
from swarmscope.log import Log, Recorder
from swarmscope.log.compare import differences
from swarmscope.log.log import joined
from swarmscope.models.messages import CallKey, Prompt
from swarmscope.results.ci_gate import Gate
from swarmscope.results.gate.sides import Side
from swarmscope.results.result import LogResult, Result
from swarmscope.study.execution.batches import batch_of, pieces, play_batch, play_plainly
from swarmscope.study.execution.pilots import calibrate
from swarmscope.study.plan import Plan
from swarmscope.study.reading import to_jsonable
from swarmscope.study.spec import Study, validated

__all__ = ["assert_gate", "check_world"]


def assert_gate(source: Any, *rules: str, **options: Any) -> None:
    """Fail a test if a system breaks a rule, or is worse than its baseline.

    Parameters
    ----------
    source : path, Monitor or result
        A log to audit, or a result that has already been measured.
    *rules : str
        Each is a finding's id, or a limit such as "top_share>0.4", as for `--fail-on`.
    **options
        Arguments of `audit`. With a result, only `baseline`, `pair_by` and `margin`.

    Raises
    ------
    AssertionError
        If the gate fails. The message gives the evidence.
    InputError
        If there is neither a rule nor a baseline, if the log cannot measure a rule, or if the study
        is paused.

    Notes
    -----
    A finding that is inconclusive passes, so a very small log passes most rules on findings.

    Examples
    --------
    >>> assert_gate("traces/", "delegation_loop", "tokens_per_run>20000")
    """
    __tracebackhide__ = True
    if not (rules or options.get("baseline")):
        raise InputError("assert_gate needs a rule or a baseline.")
    if isinstance(source, Result):
        if (summary := source.to_dict()).get("status") == "paused":
            raise InputError("the study is paused, so no gate can pass.")
        gate = Gate(rules, **options)
        gate.open_baseline(source.kind, None)
        is_compared = options.get("baseline") and isinstance(source, LogResult)
        outcome = gate.judge(
            Side.stored(summary, Path(summary["out"]) if is_compared else None, None)
        )
    else:
        with tempfile.TemporaryDirectory() as out:
            given: dict[str, Any] = {"out": out, "report": False} | options
            outcome = audit(source, fail_on=rules, **given).gate
    for warning in outcome.warnings if outcome else ():
        warnings.warn(warning, stacklevel=2)
    if outcome and not outcome.passed:
        raise AssertionError("\n".join(f"{c.rule}: {c.text}" for c in outcome.checks if c.failed))


def check_world(
    world: Any,
    *,
    settings: Mapping[str, Any] | None = None,
    policy: Any = "scripted",
    runs: int = 4,
) -> None:
    """Check that a world of your own gives the same log each time that it is played.

    The runs are played twice, then one at a time, and then from the study as it would be stored.

    Parameters
    ----------
    world : class or str
        A subclass of `PlainWorld`, or its name as a study gives it, such as "naming:NamingGame".
    settings : mapping, optional
        The world's settings.
    policy : function or str
        The agent that plays, or its name. By default, the world's `scripted` method.
    runs : int
        How many runs to compare.

    Raises
    ------
    AssertionError
        If two logs differ. The message gives the likely cause and the first difference.

    Notes
    -----
    No model is called: a judge answers None to every question.

    Examples
    --------
    >>> check_world(Gossip, settings={"agents": 6})
    """
    content = {"world": world, "runs": runs, "settings": settings or {}}
    study = validated(Study, to_jsonable(content | {"population": [{"policy": policy}]}))
    plan = Plan(study, Inputs(Path()))
    if any(kind.kind == "model" for kind in plan.cells[0].types):
        raise InputError("check_world calls no model. Give it a function as the policy.")
    first = _play(plan, runs)
    stored = Plan(
        Study.model_validate_json(study.model_dump_json()), Inputs(Path(), (), plan.inputs.kept)
    )
    checks = [
        (plan, runs, "is not deterministic. Draw only from the rng that you are given"),
        (plan, 1, "depends on the batch size. Keep all that changes in the state"),
        (stored, runs, "does not replay from its stored study. Use no value but its settings"),
    ]
    for again, size, fault in checks:
        if found := differences(first, _play(again, size)):
            raise AssertionError(f"{plan.world.name} {fault}.\n{found[0]}")


class _SilentJudge(Services):
    """Gives no verdict, and logs each question, since one that varies would not replay."""

    @property
    def has_judge(self) -> bool:
        return True

    def judge(self, log: Recorder, questions: Mapping[CallKey, Prompt]) -> list[Any]:
        for key, prompt in questions.items():
            log.add("facts", [key.run], text=log.text(prompt.user))
        return [None] * len(questions)


def _play(plan: Plan, size: int) -> Log:
    calibrate(plan, lambda batches: (play_plainly(*batch) for batch in batches))
    (cell,) = plan.cells
    batches = pieces(batch_of(plan, cell, 0, plan.study.runs), size)
    services = _SilentJudge() if cell.world.wants_judge else None
    return joined([play_batch(cell, batch, services=services).tables for batch in batches])
