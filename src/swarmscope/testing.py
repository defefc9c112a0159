"""Checks for your own world or agent, to call from a test."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swarmscope.engine.inputs import Inputs
from swarmscope.log import Log
from swarmscope.log.compare import differences
from swarmscope.log.log import joined
from swarmscope.study.batches import play_batch, play_plainly, scripted_batches
from swarmscope.study.pilots import calibrate
from swarmscope.study.plan import Plan
from swarmscope.study.reading import plain
from swarmscope.study.spec import Study, validated

__all__ = ["check_world"]


def check_world(
    world: Any,
    *,
    settings: Mapping[str, Any] | None = None,
    policy: Any = "scripted",
    runs: int = 4,
) -> None:
    """Raise AssertionError unless the world is deterministic, batch-invariant and replayable.

    `world` and `policy` are a class and a function, or their names as a study gives them.
    """
    content = {"world": world, "runs": runs, "settings": settings or {}}
    study = validated(Study, plain(content | {"population": [{"policy": policy}]}))
    plan = Plan(study, Inputs(Path()))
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


def _play(plan: Plan, size: int) -> Log:
    calibrate(plan, lambda batches: (play_plainly(*batch) for batch in batches))
    return joined([play_batch(*batch).tables for batch in scripted_batches(plan, size, jobs=1)])
