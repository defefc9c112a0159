"""CSV that a spreadsheet opens as text, never as a formula."""

from pathlib import Path

import polars as pl

_FORMULA_START = r"^([\t\r]|\s*[=+\-@])"


def write_csv(table: pl.DataFrame, path: Path) -> None:
    safe = table.with_columns(pl.col(pl.String).str.replace(_FORMULA_START, "'$1"))
    safe.columns = pl.Series(table.columns).str.replace(_FORMULA_START, "'$1").to_list()
    path.write_text(safe.write_csv(), encoding="utf-8", newline="")
