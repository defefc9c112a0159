"""What every importer gives: a row for each thing that an agent did."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Annotated, Any, Literal, get_args

import msgspec
import numpy as np
import polars as pl

from swarmscope.errors import InputError, suggest
from swarmscope.io.faults import Faults
from swarmscope.log.schema import Role

MAX_COUNT = 10**9
SPENDING = ("input_tokens", "output_tokens", "cost_usd")
DETAILS = ("cached_tokens", "cache_write_tokens", "reasoning_tokens")
PLACEHOLDER = r"(?i)^(-?nan|#?n/?a|n\.a\.?|<na>|null|\\n|none|nil|undefined|unknown|[-–—−?]+)$"
"""What people and programs write in place of a number that they do not have."""
MISSING = "Token counts and costs that are no number were taken as missing"

Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_COUNT)]
Name = str | int | None


class Row(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """One thing that an agent did.

    `kind` "handoff" passes work on: it counts as traffic, but not as an action of its source.
    `kind` "usage" only carries token counts. `label` is "broadcast" for a message that everyone
    heard, and "reentrant" for a call to an agent that is itself waiting for a result.
    `input_tokens` includes `cached_tokens` (read from the cache) and `cache_write_tokens`, and
    `output_tokens` includes `reasoning_tokens`. `missing` is set by readers alone: how many of its
    tokens and cost were logged as no number. A row with a `role` is no event: see `asides.py`.
    """

    source: Name = None
    target: Name = None
    text: str | None = None
    kind: str = "message"
    evidence: Literal["stated", "nested", "read", "order"] = "stated"
    label: str | None = None
    run: Name = None
    round: Count | None = None
    weight: Annotated[int, msgspec.Meta(ge=1, le=MAX_COUNT)] | None = None
    id: Name = None
    parents: tuple[str | int, ...] = ()
    model: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost_usd: Annotated[float, msgspec.Meta(ge=0, le=MAX_COUNT)] | None = None
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    role: Literal[Role, "member", "attribute", "score", "file"] | None = None
    words: tuple[str, ...] = ()
    missing: int = 0

    def charge(self, read: Any, written: Any, cost: Any) -> None:
        """Take tokens and dollars as they were logged, which may be as text or as no number."""
        self.input_tokens, self.output_tokens = count(read), count(written)
        self.cost_usd, self.missing = amount(cost), unreadable(read, written, cost)


_NUMBERS = dict.fromkeys(["round", "weight", *SPENDING[:2], *DETAILS, "missing"], pl.Int64())
SCHEMA = pl.Schema(
    {name: pl.String() for name in Row.__struct_fields__}
    | _NUMBERS
    | {"parents": pl.List(pl.String()), "words": pl.List(pl.String()), "cost_usd": pl.Float64()}
)
_KEYS = [name for name in SCHEMA if name not in ("missing", "words")]


def checked(values: Any) -> Row:
    """Validate a record from a user's importer or monitor, and make it a Row."""
    if not isinstance(values, Mapping):
        raise InputError(f"a record must be a dict with 'source' and 'target', not {values!r:.60}.")
    if unknown := [key for key in values if key not in _KEYS]:
        raise InputError(f"unknown key '{unknown[0]}' in a record. {suggest(unknown[0], _KEYS)}")
    stated = {key: str(values[key]).strip() for key in SPENDING if values.get(key) is not None}
    missing = {key: None for key, text in stated.items() if re.match(PLACEHOLDER, text)}
    try:
        row = msgspec.convert({**values, **missing, "missing": len(missing)}, Row, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"the record {values!r:.80} is wrong: {error}.") from None
    if row.role in get_args(Role) and row.text:
        row.words = (row.text,)
    return row


def frame_of(rows: Iterable[Row]) -> pl.DataFrame:
    rows, frames = iter(rows), []
    while some := list(islice(rows, 50_000)):
        cells = [*chain.from_iterable(map(msgspec.structs.astuple, some))]
        columns = (
            _column(cells[at :: len(SCHEMA)], kind) for at, kind in enumerate(SCHEMA.dtypes())
        )
        frames.append(pl.DataFrame(dict(zip(SCHEMA, columns, strict=True))))
    return pl.concat(frames) if frames else SCHEMA.to_frame()


def _column(values: list[Any], kind: pl.DataType) -> pl.Series:
    if values == [() if isinstance(kind, pl.List) else None] * len(values):
        return pl.Series(dtype=kind).extend_constant(None, len(values))
    if isinstance(kind, pl.List):
        return _lists(values)
    if kind != pl.String:
        return pl.Series(values, dtype=kind, strict=False)
    try:
        return pl.Series(values, dtype=kind)
    except (TypeError, UnicodeError):
        return pl.Series([one if one is None else storable(one) for one in values], dtype=kind)


def _lists(values: list[tuple[Any, ...]]) -> pl.Series:
    """Polars is many times slower at making a list of each row's own. Prompts repeat their
    messages, so each is copied once."""
    items = [*chain.from_iterable(values)]
    place = dict(zip(distinct := [*dict.fromkeys(items)], range(len(distinct)), strict=True))
    column = _column(distinct, pl.String()).gather(np.fromiter(map(place.get, items), np.int64))
    row = np.repeat(np.arange(len(values)), [*map(len, values)])
    lists = pl.DataFrame({"row": row, "item": column}).group_by("row").agg("item")
    every = pl.DataFrame({"row": np.arange(len(values))})
    return every.join(lists, on="row", how="left", maintain_order="left")["item"]


def spelled(names: pl.Expr) -> pl.Expr:
    """Agents' names in one spelling, so that a log and a topology agree on them."""
    return names.str.replace_all("\xa0", " ").str.strip_chars().str.normalize("NFC")


def trimmed(name: str, faults: Faults) -> str:
    """The name without surrounding spaces. That may join two agents, so it is noted."""
    if (bare := name.strip()) and bare != name:
        faults.name("Spaces around agents' names were ignored", f"{name!r:.80} is {bare!r:.80}")
    return bare


def count(value: Any) -> int | None:
    """A logged number of tokens, which may be a string. None where it is no such number."""
    return None if value is None or (number := amount(value)) is None else int(number)


def amount(value: Any) -> float | None:
    try:
        return number if value is not None and 0 <= (number := float(value)) <= MAX_COUNT else None
    except (TypeError, ValueError, OverflowError):
        return None


def unreadable(*values: Any) -> int:
    """How many of these were logged as no amount, such as NaN or "n/a". A blank is not logged."""
    return len([value for value in values if value not in (None, "") and amount(value) is None])


def storable(value: object) -> str:
    """The value as text, with "?" for half of a surrogate pair, which UTF-8 cannot store."""
    text = str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()
