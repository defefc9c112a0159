"""A user's metrics of a finished log. Only the flag names their code, and never a folder."""

from collections.abc import Callable, Sequence
from pathlib import Path

from swarmscope.afterwards.runs import EVERY_TABLE, each_run, fingerprints
from swarmscope.afterwards.store import AddedMetric
from swarmscope.engine.inputs import Inputs
from swarmscope.errors import InputError
from swarmscope.log import Log
from swarmscope.log.outcomes import as_score
from swarmscope.plugins import bare_name, blaming, is_plugin, name_of
from swarmscope.study.profile import profile_of

MetricFunction = Callable[[Log], object]
GivenMetrics = str | MetricFunction | Sequence[str | MetricFunction]
MODEL_LABELLED = "model_labelled_"
"""How the name of every metric starts that is made from a judge's labels."""
_COLUMNS = ("run", "cell", "replicate", "name", "outcome", "messages", "tokens", "cost_usd")


def load_metrics(given: GivenMetrics) -> dict[str, MetricFunction]:
    """By `module:function`."""
    inputs, functions = Inputs(Path()), {}
    for one in [given] if isinstance(given, str) or callable(given) else given:
        name = name_of(one) if callable(one) else one
        if not (callable(one) or is_plugin(name)) or not callable(function := inputs.load(name)):
            raise InputError(f"--metric takes your own function as module:function, not {one!r}.")
        functions[name] = function
    if len({*map(bare_name, functions)}) < len(functions):
        raise InputError(f"two of the metrics {[*functions]} have the same name. Rename one.")
    return functions


def taken_names(log: Log) -> set[str]:
    """A metric that came later must not replace one that the study was planned and judged on."""
    profile = profile_of(log.manifest)
    scores = {name for part in log.parts() for name in part.table("scores")["metric"].unique()}
    findings = (detector.id for detector in profile.detectors if detector.per_run)
    described = (*log.manifest.factors, *log.manifest.by)
    return {*_COLUMNS, *described, *profile.catalog, *scores, *findings}


def measure_with(functions: dict[str, MetricFunction], log: Log) -> list[AddedMetric]:
    taken = taken_names(log)
    for name in map(bare_name, functions):
        if name in taken or name.startswith(MODEL_LABELLED) or name.endswith(("_excess", "_null")):
            raise InputError(
                f"the name '{name}' is taken, so no metric that is added afterwards can have it. "
                "Rename the function."
            )
    values: dict[str, dict[int, float]] = {source: {} for source in functions}
    for run, one in each_run(log):
        for source, function in functions.items():
            with blaming(source):
                if (value := as_score(bare_name(source), function(one))) is not None:
                    values[source][run] = value
    hashes = fingerprints(log, EVERY_TABLE)
    return [
        AddedMetric(name=bare_name(source), function=source, values=own, fingerprints=hashes)
        for source, own in values.items()
    ]
