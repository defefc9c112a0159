"""What a fault cost, in tokens and dollars."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import polars as pl

from swarmscope.analysis.contracts import Analysis, Scope, shared
from swarmscope.document import phrases
from swarmscope.prices import list_price


class Waste(NamedTuple):
    """Either is None where the log does not give it."""

    tokens: int | None = None
    cost_usd: float | None = None

    def sentence(self, opening: str) -> str:
        """Such as " The laps used 900 tokens ($0.02).", or nothing if the cost is unknown."""
        dollars = "" if self.cost_usd is None else f" ({phrases.dollars(self.cost_usd)})"
        return f" {opening} {self.tokens:,} tokens{dollars}." if self.tokens else ""


def cost_of_agents(scope: Scope, agents: Collection[str]) -> Waste:
    return _total(_calls(scope.analysis).filter(pl.col("name").is_in(agents), cell=scope.cell))


def cost_of_events(scope: Scope, stretches: Iterable[tuple[int, list[int], list[str]]]) -> Waste:
    """The calls made in some stretches, each given as a run, its events, and the agents in it."""
    schema = pl.Schema({"run": pl.Int64(), "event": pl.List(pl.Int32), "name": pl.List(pl.String)})
    wanted = pl.DataFrame(list(stretches), schema, orient="row").with_row_index("stretch")
    calls, key = _calls(scope.analysis), ["run", "event", "name"]
    made = wanted.drop("name").explode("event").join(calls.select(key), on=key[:2])
    own = made.join(wanted.select("stretch", "name").explode("name"), ["stretch", "name"], "semi")
    return _total(calls.join(own, on=key, how="semi"))


def cost_of_writing(scope: Scope, tokens: dict[str, int]) -> Waste:
    """So many output tokens from each agent, at the list price of its usual model."""
    calls, prices = _calls(scope.analysis).drop_nulls("model"), []
    for agent, count in tokens.items():
        models = calls.filter(name=agent)["model"].mode().sort()[:1]
        prices += [list_price(one.rpartition("/")[2], output_tokens=count) for one in models]
    known = [price for price in prices if price is not None]
    return Waste(sum(tokens.values()), sum(known) if len(known) == len(tokens) else None)


@shared
def _calls(analysis: Analysis) -> pl.DataFrame:
    log = analysis.log
    calls = log.table("calls").join(log.agents, on=["run", "agent"])
    return calls.join(log.runs.select("run", "cell"), on="run")


def _total(calls: pl.DataFrame) -> Waste:
    tokens = int(calls["input_tokens"].sum()) + int(calls["output_tokens"].sum())
    priced = len(calls) and not calls["cost_usd"].has_nulls()
    return Waste(tokens or None, round(float(calls["cost_usd"].sum()), 10) if priced else None)
