"""`publish`: write any result to its folder."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from swarmscope.io.files import write_atomically
from swarmscope.render.markdown import markdown
from swarmscope.results.result import LogResult, Result

_MOST_EDGES_INDENTED = 10_000


def publish(
    result: Result,
    folder: Path,
    html: bool = True,
    include: Sequence[int] = (),
    redact: bool = False,
) -> None:
    """Write summary.json, summary.md and, with `html`, the page and its figures. The page's
    explorer holds the runs in `include` whole, and with `redact` holds no text."""
    page, document = folder / "report.html", result._document
    if html:
        from swarmscope.render.explorer import Explorer
        from swarmscope.render.html import write_page

        log = result.log if isinstance(result, LogResult) else None
        explorer = Explorer(log, result.findings, include, redact) if log else None
        write_page(document, page, explorer)
        result.report = page
    elif page.exists():
        # An earlier report would no longer describe what is beside it.
        page.unlink()
        shutil.rmtree(folder / "figures", ignore_errors=True)
    result._write_more(folder)
    summary, gate = result.to_dict(), result.gate
    indent = 1 if len(summary.get("edges", ())) < _MOST_EDGES_INDENTED else None
    write_atomically(folder / "summary.json", json.dumps(summary, indent=indent, allow_nan=False))
    heading = f"swarmscope: gate {'passed' if gate.passed else 'failed'}" if gate else "swarmscope"
    checks = gate.tables() if gate else ()
    write_atomically(folder / "summary.md", markdown(document, heading, checks))
