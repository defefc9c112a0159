"""Where two logs differ."""

import polars as pl

from swarmscope.log.log import Log
from swarmscope.log.schema import TABLES


def differences(logged: Log, rebuilt: Log) -> list[str]:
    """The first differing row of each table. Costs are left out, since prices change."""
    found = []
    for name in (name for name in TABLES if name != "texts"):
        one, other = _comparable(logged, name), _comparable(rebuilt, name)
        if not one.equals(other):
            at = _first_difference(one, other)
            rows = [
                frame.row(at, named=True) if at < len(frame) else "no row" for frame in (one, other)
            ]
            found.append(f"The {name} table differs.\n- logged:  {rows[0]}\n+ rebuilt: {rows[1]}")
    return found


def _comparable(log: Log, name: str) -> pl.DataFrame:
    frame = log.with_text(name) if "text" in TABLES[name] else log.table(name)
    columns = [c for c in frame.columns if c in TABLES[name] or frame[c].null_count() < len(frame)]
    return frame.select(
        *(c for c in columns if c in TABLES[name]), *sorted({*columns} - {*TABLES[name]})
    ).drop("cost_usd", strict=False)


def _first_difference(one: pl.DataFrame, other: pl.DataFrame) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high) // 2
        same = one[low : middle + 1].equals(other[low : middle + 1])
        low, high = (middle + 1, high) if same else (low, middle)
    return low
