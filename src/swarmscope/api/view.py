"""`view`: the explorer of a report, over the whole log."""

import os
from pathlib import Path

import polars as pl

from swarmscope.api.arguments import whole_numbers
from swarmscope.api.load import load
from swarmscope.document import Document
from swarmscope.errors import InputError
from swarmscope.log import Log
from swarmscope.render.explorer import Explorer
from swarmscope.render.explorer.queries import LogQueries
from swarmscope.render.explorer.server import Viewer
from swarmscope.render.html import bare_page, is_redacted, served


def view(folder: str | os.PathLike[str], *, port: int = 0) -> Viewer:
    """Serve a result's report on loopback, with every event of its log within reach.

    Nothing is measured or written, and none of your code is run.

    Parameters
    ----------
    folder : path
        The `out` folder of a study, an audit, a recording or a probe.
    port : int
        The port on 127.0.0.1. By default, any free one.

    Returns
    -------
    Viewer
        A running server, with its address as `url`. It stops at `close()`, or when Python ends.

    Examples
    --------
    >>> with swarmscope.view("results/audit") as viewer:
    ...     input(f"Open {viewer.url}, and press Enter to stop.")
    """
    whole_numbers(0, 65_535, port=port)
    log = Log.open(Path(folder))
    if log.runs.is_empty():
        raise InputError(f"{folder}: has no complete run to explore.")
    assert log.folder
    place = log.folder.parent
    file, table = _inside(place, "report.html"), _inside(place, "runs.csv")
    stored = file.read_text(encoding="utf-8", errors="replace") if file else ""
    measured = pl.read_csv(table.read_bytes(), infer_schema_length=None) if table else None
    redact = is_redacted(stored)
    if not (page := served(stored)):
        document = (
            load(place)._document
            if _inside(place, "summary.json")
            else Document(place.name, [], [], [])
        )
        page = bare_page(document, Explorer(log, document.findings, measured, redact=redact))
    return Viewer(page, LogQueries(log, measured, redact), port)


def _inside(folder: Path, name: str) -> Path | None:
    """A folder from someone else may hold a link to any file of yours."""
    file = folder / name
    return file if file.is_file() and not file.is_symlink() else None
