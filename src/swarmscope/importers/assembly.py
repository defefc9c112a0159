"""From importers' rows to the tables of a log."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from swarmscope.importers.rows import DETAILS
from swarmscope.io.faults import Faults
from swarmscope.log import Origin
from swarmscope.log.pieces import in_pieces
from swarmscope.log.schema import NOTHING, SCORED_BY, TABLES
from swarmscope.prices import list_prices

_SPELLINGS_NAMED = 6
_USAGE = ("model", "input_tokens", "output_tokens", "cost_usd")
_LABEL = pl.col("label")


def note_lookalikes(names: Iterable[str], faults: Faults) -> None:
    """Warn of agents that may be one agent, spelled in several ways."""
    spellings = defaultdict[str, list[str]](list)
    for name in sorted(names):
        spellings[name.strip().casefold()].append(f"{name!r:.80}")
    for alike in (alike for alike in spellings.values() if len(alike) > 1):
        what = "Names that differ only in case or surrounding spaces were taken as different agents"
        faults.name(what, " and ".join(alike[:_SPELLINGS_NAMED]))


def assemble(
    rows: pl.DataFrame, first_run: int, topology: pl.DataFrame | None = None
) -> dict[str, pl.DataFrame]:
    """`topology` has the configured `source` and `target` names. Its agents are in every run."""
    named = rows.select("file", "format", name=pl.col("run").fill_null(""))
    runs = named.unique(maintain_order=True).with_columns(run=pl.int_range(pl.len()) + first_run)
    run = named.join(runs, on=named.columns, maintain_order="left")["run"]
    rows = rows.drop("file", "format").with_columns(run)
    rows = rows if run.is_sorted() else rows.sort("run", maintain_order=True)
    runs = _described(runs, rows)
    edges = runs.select("run").join(
        rows.select("source", "target").clear() if topology is None else topology, how="cross"
    )
    agents = _agents(rows, edges)
    rows = _numbered(rows, agents).rename({"source": "agent"})
    is_event = (pl.col("kind") != "usage") & pl.col("role").is_null()
    rows = rows.with_columns(event=is_event.cum_sum().over("run").cast(pl.Int32) - 1)
    events = rows.filter(is_event)
    passages = rows.drop_nulls("words")
    pieces, texts = in_pieces(passages, events["text"])
    sizes = agents.group_by("run").len("agents")
    tables = {
        "runs": runs.join(sizes, on="run", how="left", maintain_order="left").with_columns(
            pl.col("agents").fill_null(0),
            name=pl.col("name").replace("", None).fill_null(pl.col("file")),
            cell=0,
            replicate="run",
        ),
        "agents": agents,
        "edges": _numbered(edges, agents).with_columns(origin=pl.lit(Origin.WORLD.value)),
        "events": _events(events, texts),
        "parents": _parents(events),
        "calls": _calls(rows),
        "passages": passages.select(
            "run",
            pl.col("event").replace(NOTHING, None),
            "agent",
            "role",
            tool="label",
            pieces=pieces,
        ),
        "texts": texts,
    }
    return {
        name: table.cast({c: kind for c, kind in TABLES[name].items() if c in table})
        for name, table in tables.items()
        if len(table)
    }


def _described(runs: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """With a column for each attribute, and with `scored_by` naming each run's first score."""
    files = rows.filter(role="file").unique("run", keep="first").select("run", file="text")
    runs = runs.update(files, on="run")
    stated = rows.filter(pl.col("role").is_in(["attribute", "score"])).drop_nulls("label")
    if stated.is_empty():
        return runs
    taken = pl.col("label").is_in([*TABLES["runs"], *runs.columns, SCORED_BY])
    stated = stated.with_columns(label=pl.when(taken).then("logged_" + _LABEL).otherwise(_LABEL))
    if len(scores := stated.filter(role="score").unique("run", keep="first")):
        runs = runs.join(scores.select("run", _LABEL.alias(SCORED_BY)), on="run", how="left")
    wide = stated.pivot("label", index="run", values="text", aggregate_function="last")
    return runs.join(wide, on="run", how="left").sort("run")


def _agents(*frames: pl.DataFrame) -> pl.DataFrame:
    named = [
        frame.select("run", name=end).unique() for frame in frames for end in ("source", "target")
    ]
    agents = pl.concat(named).drop_nulls().unique().sort("run", "name")
    return agents.with_columns(agent=pl.int_range(pl.len(), dtype=pl.Int32).over("run"))


def _numbered(frame: pl.DataFrame, agents: pl.DataFrame) -> pl.DataFrame:
    for end in ("source", "target"):
        named = frame.select("run", name=end)
        numbers = named.join(agents, on=["run", "name"], how="left", maintain_order="left")
        frame = frame.with_columns(numbers["agent"].alias(end))
    return frame


def _events(events: pl.DataFrame, texts: pl.DataFrame) -> pl.DataFrame:
    addressed, guessed = pl.col("target").is_not_null(), pl.col("evidence") == "order"
    return (
        events.rename({"text": "content"})
        .join(texts, on="content", how="left", maintain_order="left")
        .select(
            *("run", "event", "round", "agent", "kind", "target", "text", "label", "weight"),
            origin=pl.when(addressed & guessed)
            .then(pl.lit(Origin.INFERRED.value))
            # The program's code, and no agent, decides whose words go into a prompt.
            .when(evidence="read")
            .then(pl.lit(Origin.WORLD.value))
            .otherwise(pl.lit(Origin.AGENT.value)),
            evidence=pl.when(addressed).then("evidence"),
        )
    )


def _parents(events: pl.DataFrame) -> pl.DataFrame:
    """A parent is the first earlier event of the run with that id."""
    makers = (
        events.drop_nulls("id")
        .unique(["run", "id"], keep="first")
        .select("run", "id", parent="event")
    )
    named = events.drop_nulls("parents").select("run", "event", id="parents").explode("id")
    links = named.join(makers, on=["run", "id"], maintain_order="left")
    links = links.filter(pl.col("parent") < pl.col("event")).drop("id").unique(maintain_order=True)
    return links.with_columns(origin=pl.lit(Origin.AGENT.value))


def _calls(rows: pl.DataFrame) -> pl.DataFrame:
    """Charge each model call to the message it wrote, or else to the last its agent received."""
    calls = rows.filter(pl.any_horizontal(pl.col(_USAGE[1:]).is_not_null()))
    if calls.is_empty():
        return calls
    traffic = pl.col("target") != pl.col("agent")
    arrivals = rows.filter(traffic).select("run", "event", agent="target", came="event")
    calls = calls.join_asof(arrivals, on="event", by=["run", "agent"], check_sortedness=False)
    prices = [pl.DataFrame(schema={"row": pl.UInt32, "cost_usd": pl.Float64})]
    unpriced = calls.with_row_index("row").filter(
        pl.col("cost_usd").is_null(), pl.col("model") != ""
    )
    for (model,), own in unpriced.group_by("model"):
        counts = own.select(*_USAGE[1:3], *DETAILS[:2]).fill_null(0).to_numpy()
        listed = list_prices(str(model).rpartition("/")[2], counts)
        prices.append(own.select("row", cost_usd=pl.Series(listed, nan_to_null=True)))
    calls = calls.with_row_index("row").update(pl.concat(prices), on="row")
    charged = pl.when(traffic).then("event").otherwise("came")
    return calls.select("run", "agent", *_USAGE, "cached_tokens", "reasoning_tokens", event=charged)
