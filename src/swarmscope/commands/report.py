"""`report`: measure and draw again, from the log alone."""

import json
import os
import shutil
from pathlib import Path

from swarmscope.commands.arguments import whole_numbers
from swarmscope.errors import InputError
from swarmscope.files import write_atomically
from swarmscope.log import Log
from swarmscope.measures.analysis import analyze
from swarmscope.reporting.result import Calls, RunResult
from swarmscope.study.folder import ResultFolder


def report(
    folder: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    nulls: int | None = None,
) -> RunResult:
    """Measure a result folder's log again, and write the report there or in `out`.

    It imports no code that the study names, and calls no model.
    """
    whole_numbers(0, 100_000, nulls=nulls)
    source = Log.open(Path(folder)).folder
    assert source
    target = ResultFolder(source.parent if out is None else Path(out))
    with target.locked():
        if target.log.exists() and not target.log.samefile(source):
            raise InputError(f"{target.path}: holds another log. Choose another --out.")
        if not (target.log.exists() or _holds_a_summary(target.path)):
            target.refuse_strangers()
        return publish(source, nulls, True, Calls(), out=target.path.absolute())


def publish(
    folder: Path,
    nulls: int | None,
    drawn: bool,
    calls: Calls,
    pause: str = "",
    out: Path | None = None,
) -> RunResult:
    """Measure the log in a folder, and write the summary and, if `drawn`, the report."""
    out = out or folder
    analysis = analyze(Log.open(folder), nulls)
    page = out / "report.html"
    if drawn:
        from swarmscope.reporting.page import write_page

        write_page(analysis, page)
    elif page.exists():
        # An earlier report would no longer describe the log beside it.
        page.unlink()
        shutil.rmtree(out / "figures", ignore_errors=True)
    result = RunResult(analysis, out, page if drawn else None, calls, pause)
    write_atomically(out / "summary.json", json.dumps(result.to_dict(), indent=1, allow_nan=False))
    return result


def _holds_a_summary(folder: Path) -> bool:
    try:
        return "findings" in json.loads((folder / "summary.json").read_bytes())
    except (OSError, ValueError, TypeError):
        return False
