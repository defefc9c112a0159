"""The weights with which each type of agent would be scripted, from what it was seen to do."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from swarmscope.analysis.run_arrays import RunArrays
from swarmscope.errors import InputError
from swarmscope.log import Log, Manifest, Origin
from swarmscope.stats.arrays import ratio
from swarmscope.stats.choice import Choices, Weight, fit_logit, joined
from swarmscope.stats.intervals import UNKNOWN, Interval, t_interval
from swarmscope.topics.cascades.attachment import citations
from swarmscope.topics.cascades.graph import EventGraph
from swarmscope.topics.rosters.choices import FOLLOW, MESSAGE, TERMS, Rosters

LEAST_CHOICES, LOOSE = 30, 2.0
_ALONE = "only one replicate informs it"
_MOVES = {
    "propose": "propose",
    "revise": "revise",
    "merge": "merge",
    "endorse": "endorse",
    "delegate": "delegation",
}


class FittedWeight(NamedTuple):
    """`note` says why a weight is not identified. One with no estimate keeps the agent's
    default."""

    type: str
    name: str
    interval: Interval
    note: str = ""


def fit_traits(log: Log) -> list[FittedWeight]:
    """Each type's runs are pooled over cells. A log with too few choices is refused.

    Cells share their seeds, so intervals are over replicates.
    """
    fit = _hidden_code if log.manifest.world == "hidden_code" else _claims
    traits = [trait for kind in log.agents["type"].unique().sort() for trait in fit(log, kind)]
    if log.runs["replicate"].n_unique() > 1 or len(log.runs) == 1:
        return traits
    return [
        one._replace(
            interval=UNKNOWN._replace(estimate=one.interval.estimate), note=one.note or _ALONE
        )
        for one in traits
    ]


def _hidden_code(log: Log, kind: str) -> Iterator[FittedWeight]:
    """Follows share the messages' weights, unless the two clearly differ."""
    part = RunArrays(log, 0)
    rosters, types = Rosters(part), part.of_agents("type")
    samples: dict[object, dict[int, Choices]] = defaultdict(dict)
    made = np.zeros((2, len(part)))
    for row in range(len(part)):
        if picks := rosters.picks(row, with_options=True):
            own = (types[row] == kind).to_numpy()[picks.agent]
            for action, chosen in (
                (MESSAGE, own & (picks.kind == MESSAGE)),
                (FOLLOW, own & (picks.kind == FOLLOW)),
                ("both", own),
            ):
                if chosen.any():
                    samples[action][int(part.run[row])] = picks.choices(chosen)
            made[:, row] = np.bincount(picks.kind[own], minlength=2)
    _enough(int(made[MESSAGE].sum()), kind, "a recipient")
    messages = _fit(log, samples[MESSAGE])
    follows = _fit(log, samples[FOLLOW]) if made[FOLLOW].sum() >= LEAST_CHOICES else []
    apart = any(map(_differ, messages, follows))
    terms = [
        term for term in TERMS if term != "deference" or log.runs["coordinator"].is_not_null().any()
    ]
    fits = {"": messages, "follow_": follows} if apart else {"": _fit(log, samples["both"])}
    for prefix, weights in fits.items():
        yield from (
            _weight(kind, prefix + t, w) for t, w in zip(TERMS, weights, strict=True) if t in terms
        )
    chances = _chances(log, kind)
    for action, name in ((MESSAGE, "message_rate"), (FOLLOW, "follow_rate")):
        yield FittedWeight(
            kind,
            name,
            _rate(log, made[action], part.total(part.rows(chances), chances[name].to_numpy())),
        )


def _chances(log: Log, kind: str) -> pl.DataFrame:
    """Each turn's message slots, and whether anyone was left to follow."""
    who, listed = ["run", "agent"], pl.col("items").list.len()
    turns = (
        log.table("shown")
        .join(log.agents.filter(type=kind), on=who, how="semi")
        .join(log.runs, on="run")
    )
    followed = log.events.filter(kind="follow").select(*who, "round", follows=1)
    turns = turns.join(followed, on=[*who, "round"], how="left").fill_null(0).sort("run", "round")
    leads = pl.col("agent") == pl.col("run").replace_strict(
        dict(log.runs.select("run", "coordinator").rows()), return_dtype=pl.Int64
    )
    limit = pl.when(leads).then("coordinator_messages").otherwise("max_messages")
    sampled = (
        bool(log.manifest.settings.get("roster_size")) or "roster_size" in log.manifest.factors
    )
    so_far = pl.col("follows").cum_sum().over(who) - pl.col("follows")
    left = so_far < (pl.col("agents") - 1 if sampled else listed)
    return turns.select(
        "run", message_rate=pl.min_horizontal(limit, listed), follow_rate=left.cast(pl.Int64)
    )


def _claims(log: Log, kind: str) -> Iterator[FittedWeight]:
    """The mix is of turns that had two claims to choose from, in which every move was open."""
    part, own, turn = RunArrays(log, 0), log.agents.filter(type=kind), ["run", "round", "agent"]
    moves = log.events.filter(origin=Origin.AGENT).join(own, on=["run", "agent"], how="semi")
    links = log.table("parents").join(
        moves.select("run", "event", own=True),
        on=["run", "event"],
        how="left",
        maintain_order="left",
    )
    tables = {name: log.table(name) for name in ("runs", "events", "shown")}
    theirs = Log(
        Manifest(), tables | {"parents": links.with_columns(origin=pl.when("own").then("origin"))}
    )
    _enough(int(links["own"].sum()), kind, "a claim to build on")
    cited = citations(EventGraph(RunArrays(theirs, 0)))
    (beta,) = _fit(log, {run: joined(one.by_kind.values()) for run, one in cited.items()})
    yield _weight(kind, "beta", beta)
    open_turns = (
        log.table("shown")
        .filter(pl.col("items").list.len() > 1, kind="claims")
        .join(own, on=["run", "agent"], how="semi")
    )
    open_turns = open_turns.join(log.runs, on="run").filter(pl.col("round") < pl.col("rounds"))
    moves, turns = moves.join(open_turns, on=turn, how="semi"), part.total(part.rows(open_turns))
    counts = {
        name: part.total(part.rows(moves.filter(kind=logged))) for name, logged in _MOVES.items()
    }
    # The scripted agent contradicts in place of revising or endorsing.
    disputes = part.total(part.rows(moves.filter(pl.col("kind").is_in(["contradict", "claim"]))))
    revising = np.nan_to_num(
        ratio(counts["revise"].sum(), counts["revise"].sum() + counts["endorse"].sum()), nan=1
    )
    counts |= {
        "revise": counts["revise"] + revising * disputes,
        "endorse": counts["endorse"] + (1 - revising) * disputes,
    }
    for name, count in (counts | {"pass": turns - sum(counts.values())}).items():
        yield FittedWeight(
            kind,
            f"{name}_rate",
            _rate(log, count, turns),
            "" if turns.any() else "no turn showed two claims",
        )
    yield FittedWeight(
        kind, "error_rate", UNKNOWN, "a log does not say which statements were miscopied"
    )


def _enough(choices: int, kind: str, what: str) -> None:
    if choices < LEAST_CHOICES:
        raise InputError(
            f"the log has too little for a twin: its '{kind}' agents chose {what} {choices} times, "
            f"and a fit takes {LEAST_CHOICES}. Run more rounds, runs or agents."
        )


def _fit(log: Log, by_run: dict[int, Choices]) -> list[Weight]:
    replicates = log.runs.filter(pl.col("run").is_in(by_run)).group_by("replicate").agg("run")
    return fit_logit(
        [joined(map(by_run.__getitem__, runs)) for runs in replicates.sort("replicate")["run"]]
    )


def _weight(kind: str, name: str, weight: Weight) -> FittedWeight:
    _, low, high = weight.interval
    if high - low <= LOOSE:
        loose = ""
    elif math.isnan(low):
        loose = _ALONE
    else:
        loose = f"its interval is wider than {LOOSE:g}"
    return FittedWeight(kind, name, weight.interval, weight.fault or loose)


def _differ(one: Weight, other: Weight) -> bool:
    """By more than the two 95% margins together, which allows for looking at several weights."""
    return one.interval.low > other.interval.high or other.interval.low > one.interval.high


def _rate(log: Log, made: Any, chances: Any) -> Interval:
    """A ratio of the runs' totals, with its error over replicates."""
    made, chances = (np.bincount(log.runs["replicate"], by_run) for by_run in (made, chances))
    made, chances = made[chances > 0], chances[chances > 0]
    if not len(made):
        return UNKNOWN
    if len(made) == 1:
        return Interval(min(1.0, float(made[0] / chances[0])), math.nan, math.nan)
    rate = float(made.sum() / chances.sum())
    error = float((made - rate * chances).std(ddof=1) * math.sqrt(len(made)) / chances.sum())
    return Interval(*np.clip(t_interval(rate, error, len(made) - 1), 0, 1).tolist())
