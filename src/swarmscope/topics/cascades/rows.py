"""The laws as plain rows, for JSON."""

from typing import Any

from swarmscope.results.fit import fit_row
from swarmscope.results.rows import metric_row
from swarmscope.topics.cascades import outcomes
from swarmscope.topics.cascades.summary import Laws


def laws_row(laws: Laws) -> dict[str, Any]:
    evidence, found = laws.evidence, laws.attachment
    metrics = {
        name: metric_row(mean, low=low, high=high, sd=laws.effort_sd[name])
        for name, (mean, low, high) in laws.effort.items()
    }
    elite = outcomes.elite_test(evidence)
    metrics["top10_share"] |= {"null": elite.null, "excess": elite.excess.estimate, "p": elite.p}
    metrics["top10_share"]["equal"] = laws.equal_top10
    metrics["merge_ratio"] = metric_row(laws.merge_ratio)
    metrics["attachment_beta"] = metric_row(None)
    if found:
        beta, low, high = found.beta.interval
        by_kind = {kind: weight.interval._asdict() for kind, weight in found.by_kind.items()}
        metrics["attachment_beta"] = metric_row(
            beta, 0, p=found.beta.p, low=low, high=high, by_kind=by_kind
        )
    observables = {
        name: {"n": one.n, "sum": one.sum, "max": one.max, "fit": one.fit and fit_row(one.fit)}
        | {
            "artefact": one.artefact,
            "note": one.obstacle or None,
            "gamma": laws.growth[name]._asdict(),
        }
        for name, one in laws.observables.items()
    }
    return {
        "runs": len(evidence.runs),
        "events": int(evidence.runs["events"].sum()),
        "metrics": metrics,
        "observables": observables,
        "continuation": laws.continuation,
        "composition": outcomes.composition(evidence).to_dicts(),
        "success_by_intensity": outcomes.success_by_intensity(evidence).to_dicts(),
        "elite_mix": outcomes.elite_mix(evidence).to_dicts(),
    }
