"""How merges keep up with a cascade's growth in a baseline: DTI's three constants."""

import numpy as np
import polars as pl

from swarmscope.analysis.run_arrays import RunArrays
from swarmscope.errors import InputError
from swarmscope.log import Log, Origin
from swarmscope.log.schema import CASCADE
from swarmscope.topics.cascades.graph import EventGraph


def fit_deficit(log: Log, beta_c: float | None = None) -> tuple[float, float, float]:
    """(a, β_c, δ), over owned cascades, whose t counts the root.

    β_c is the slope of log contradictions so far on log t. The contradictions at t are the mean
    over all cascades that got that far, since leaving out those with none would flatten the slope,
    and each t is weighted by their total. a is the geometric mean of M/t^β_c at merges. δ is the
    mean plus one standard deviation of a·t^β_c − M at the ends of all cascades.
    """
    pieces = [_courses(piece) for piece in log.parts() if len(piece.events)]
    if not pieces or not (courses := pl.concat(pieces))["merge"].any():
        raise InputError("the baseline has no merge, so it cannot give DTI's a.")
    beta_c = beta_c or _contradiction_exponent(courses)
    t, merges = courses.filter("merge").select("t", "M").to_numpy().T
    a = float(np.exp(np.mean(np.log(merges) - beta_c * np.log(t))))
    t, merges = courses.filter("end").select("t", "M").to_numpy().T
    if len(t) < 2:
        raise InputError("the baseline has only one cascade, so it cannot give DTI's delta.")
    deficit = a * t**beta_c - merges
    return a, beta_c, float(deficit.mean() + deficit.std(ddof=1))


def _contradiction_exponent(courses: pl.DataFrame) -> float:
    by_size = courses.group_by("t").agg(mean=pl.col("C").mean(), total=pl.col("C").sum()).sort("t")
    t, mean, total = by_size.filter(pl.col("total") > 0).to_numpy().T
    enough = courses.filter("end")["C"].sum() >= 2 and len(t) >= 2
    slope = float(np.polyfit(np.log(t), np.log(mean), 1, w=np.sqrt(total))[0]) if enough else 0
    if slope < 1e-6:
        why = "do not grow with its cascades" if enough else "are too few"
        raise InputError(
            f"the baseline's contradictions {why}, so it cannot give DTI's beta_c. Set beta_c; "
            "the paper's authors use 0.6."
        )
    return slope


def _courses(log: Log) -> pl.DataFrame:
    """For each event of a cascade: t, M and C so far, and whether it is a merge, or the last."""
    if (log.events["origin"] == Origin.INTERVENTION).any():
        raise InputError("an intervention acted in this log, so it is no baseline for DTI.")
    graph = EventGraph(RunArrays(log, 0))
    kinds = {"merge": graph.is_a("merge"), "contradict": graph.is_a("contradict")}
    events = pl.DataFrame({"owner": graph.owner, **kinds}).filter(graph.is_a(*CASCADE)[graph.owner])
    place = pl.int_range(1, pl.len() + 1).over("owner")
    return events.select(
        "merge",
        t=place,
        M=pl.col("merge").cum_sum().over("owner").cast(pl.Int64),
        C=pl.col("contradict").cum_sum().over("owner").cast(pl.Int64),
        end=place == pl.len().over("owner"),
    )
