"""An edge table's rows, in the order of their rounds and times."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import polars as pl

from swarmscope.errors import InputError
from swarmscope.importers.rows import MAX_COUNT, MISSING, PLACEHOLDER, SCHEMA, SPENDING, spelled
from swarmscope.importers.tables.cells import Cells
from swarmscope.importers.tables.columns import layout, likely_run
from swarmscope.importers.tables.moments import ORDERS, moments
from swarmscope.io.faults import Faults

_WHOLE = ("round", "weight", "input_tokens", "output_tokens", "total_tokens")
_ENDS, _WANTED = ("source", "target"), "wanted "
_EVERYONE = ["all", "everyone", "broadcast", "*"]
_LACKS_AN_END = pl.any_horizontal(pl.col(_ENDS).str.strip_chars() == "")


@dataclass(frozen=True)
class Hints:
    """The values of `--columns` and `--dates`, which say how to read an ambiguous table, and
    the attributes of runs that `--by` and `--outcome` ask for."""

    columns: str | None = None
    dates: str | None = None
    wanted: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.dates not in (None, *ORDERS):
            raise InputError(f"--dates must be {' or '.join(ORDERS)}, not {self.dates!r}.")


def read_edges(cells: Cells, source: object, hints: Hints, faults: Faults) -> pl.DataFrame:
    table = _table(cells, source, hints, faults)

    def where(row: int) -> str:
        return f"{source}, line {table['line'][row]}"

    def drop(what: str, dropped: pl.Expr) -> pl.DataFrame:
        if len(lines := table.filter(dropped)["line"]):
            faults.add(what, source, lines[0], len(lines))
        return table.filter(~dropped.fill_null(False))

    table = drop("Rows without a source or a target were dropped", _LACKS_AN_END)
    everyone = pl.col("target").str.to_lowercase().is_in(_EVERYONE)
    for name in {*table.filter(everyone)["target"].unique()} - {*table["source"].unique()}:
        faults.name("Recipients that may mean everyone were each taken as one agent", repr(name))
    for role in (role for role in (*SPENDING, "total_tokens") if role in table):
        missing = pl.col(role).str.normalize("NFKC").str.strip_chars("$ ").str.contains(PLACEHOLDER)
        if len(lines := table.filter(missing)["line"]):
            faults.add(MISSING, source, lines[0], len(lines))
            table = table.with_columns(pl.when(~missing).then(role).alias(role))
    for role in (role for role in (*_WHOLE, "cost_usd") if role in table):
        numbers = _numbers(table[role], where)
        if role == "weight" and (numbers % 1 != 0).any():
            faults.add("Fractional weights were ignored, so each row counts once", source)
            numbers = numbers.clear(len(table))
        elif role in _WHOLE and (numbers % 1 != 0).any():
            row = int((numbers % 1 != 0).arg_true()[0])
            raise InputError(
                f"{where(row)}: the {role} {table[role][row]!r} is not a whole number."
            )
        table = table.with_columns(numbers.cast(SCHEMA.get(role, pl.Int64)))
    if "total_tokens" in table:
        written = table["output_tokens"].fill_null(0) if "output_tokens" in table else 0
        table = table.with_columns(input_tokens=(table["total_tokens"] - written).clip(0))
    if "weight" in table:
        table = drop("Rows of weight 0 were dropped", pl.col("weight") == 0)
    if "time" in table:
        stamps = table["date"] + " " + table["time"] if "date" in table else table["time"]
        table = table.with_columns(time=moments(stamps, hints.dates, where))
    for role in (role for role in ("round", "time", "run") if role in table):
        column = table[role].replace("", None) if role == "run" else table[role]
        if 0 < column.null_count() < len(table):
            line = table["line"][int(column.is_null().arg_true()[0])]
            what = f"Rows without a {role} were given the {role} of the row before"
            faults.add(what, source, line, column.null_count())
        table = table.with_columns(column.forward_fill().backward_fill())
    if order := [role for role in ("round", "time") if role in table]:
        table = table.sort(order, maintain_order=True)
    fixed = {"kind": pl.lit("message"), "evidence": pl.lit("stated")}
    absent = {name: pl.lit(None, kind) for name, kind in SCHEMA.items() if name not in table}
    table = table.with_columns(**absent | fixed)
    edges = table.with_columns(pl.col("text", "model").replace("", None)).select(SCHEMA.names())
    return pl.concat([edges, *_durations(table), *_attributes(table, hints.wanted)], how="diagonal")


def _durations(table: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """From each run's first time to its last: in seconds for dates, or in the table's unit."""
    if "time" in table:
        lasted = (pl.max("time") - pl.min("time")).cast(pl.Float64).round(6)
        runs = table.group_by("run", maintain_order=True).agg(text=lasted)
        if (runs["text"] > 0).any():
            stated = runs.cast({"text": pl.String})
            yield stated.with_columns(role=pl.lit("attribute"), label=pl.lit("duration"))


def _attributes(table: pl.DataFrame, wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Each run's last value in the columns that `--by` and `--outcome` name."""
    for name in (name for name in wanted if _WANTED + name in table):
        stated = table.select("run", text=_WANTED + name).filter(pl.col("text") != "")
        last = stated.unique("run", keep="last", maintain_order=True)
        yield last.with_columns(role=pl.lit("attribute"), label=pl.lit(name))


def read_pairs(cells: Cells, source: object) -> list[tuple[str, str]]:
    """A configured topology, in which every row must be an edge."""
    table = _table(cells, source, Hints(), Faults())
    if len(lines := table.filter(_LACKS_AN_END)["line"]):
        raise InputError(f"{source}, line {lines[0]}: an edge needs a source and a target.")
    return table.select(spelled(pl.col(_ENDS))).rows()


def _table(cells: Cells, source: object, hints: Hints, faults: Faults) -> pl.DataFrame:
    if not (top := list(islice(cells, 200))):
        raise InputError(f"{source}: is empty.")
    bare = [(line, [cell.strip() for cell in row]) for line, row in top]
    roles, skipped = layout(bare, hints.columns, source)
    header = [cell.lower() for cell in bare[skipped - 1][1]] if skipped else []
    wanted = (name for name in hints.wanted if name.lower() in header and name != "run")
    roles |= {_WANTED + name: header.index(name.lower()) for name in wanted}
    width, rows = len(header or top[0][1]), chain(top[skipped:], cells)
    if skipped > 1:
        faults.add("Lines above the header were skipped", source, top[0][0], skipped - 1)
    unused = any(cell for at, cell in enumerate(bare[0][1]) if at not in roles.values())
    if unused and not skipped and not hints.columns:
        faults.add("Columns without a name were ignored; --columns gives them roles", source)
    if skipped and "run" not in roles and (name := likely_run(bare[skipped - 1 :], roles)):
        what = f"A table was read as one run. If '{name}' tells its runs apart, add --columns"
        faults.add(f"{what} run={name}", source)
    schema = {"line": pl.Int64()} | dict.fromkeys(roles, pl.String())
    frames = [pl.DataFrame(schema=schema)]
    while some := list(islice(rows, 50_000)):
        for line, row in (one for one in some if len(one[1]) != width):
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{source}, line {line}: has {len(row)} cells, where the table has {width}."
                )
            row += [""] * (width - len(row))
        columns = {role: [row[at] for _, row in some] for role, at in roles.items()}
        frames.append(pl.DataFrame({"line": [line for line, _ in some]} | columns, schema))
    # Names keep their spaces for `tidied` to warn of, unless spaces are how the table is laid out.
    spaced = all(cell.startswith(" ") for cell in top[max(skipped - 1, 0)][1][1:] if cell)
    padded = pl.col(pl.String) if spaced else pl.col(pl.String).exclude(_ENDS)
    table = pl.concat(frames).with_columns(padded.str.strip_chars())
    if header:
        again = pl.all_horizontal(
            pl.col(end).str.strip_chars().str.to_lowercase() == header[roles[end]] for end in _ENDS
        )
        if len(repeated := table.filter(again)) and len(header[roles["source"]]) > 1:
            faults.add("Repeated headers were skipped", source, repeated["line"][0], len(repeated))
            table = table.filter(~again)
    return table


def _numbers(column: pl.Series, where: Callable[[int], str]) -> pl.Series:
    """A blank cell becomes null. Any other cell must be a plain number, 0 or more."""
    text = column.str.normalize("NFKC").replace("", None)
    money = column.name == "cost_usd"
    plain = text.str.strip_chars("$ ") if money else text
    numbers = plain.str.replace(r"^(\d+),(\d+)$", "${1}.${2}").cast(pl.Float64, strict=False)
    marked = plain.str.contains(rf"^[1-9]\d{{0,2}}[{',' if money else '.,'}]\d{{3}}$")
    # Beside 0.5 or 1.25, the point in 1.200 can only be a decimal point.
    doubtful = marked & (not (~marked & (numbers % 1 != 0)).any())
    wrong = text.is_not_null() & (doubtful | ~numbers.is_between(0, MAX_COUNT).fill_null(False))
    if wrong.any():
        row = int(wrong.arg_true()[0])
        why = "could be thousands or a fraction" if doubtful[row] else "is no plain number from 0"
        raise InputError(
            f"{where(row)}: the {column.name} {column[row]!r:.40} {why}. Write plain digits, or "
            f"ignore the column with --columns {column.name}="
        )
    return numbers
