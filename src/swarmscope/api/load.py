"""`load`: a stored result, as it was written."""

import os
from pathlib import Path

from swarmscope.document import Document, Finding
from swarmscope.errors import InputError
from swarmscope.folder import read_summary
from swarmscope.results.audit import AuditResult
from swarmscope.results.compare import CompareResult
from swarmscope.results.fit import FitResult
from swarmscope.results.power import PowerResult
from swarmscope.results.probe import ProbeResult
from swarmscope.results.run import RunResult
from swarmscope.results.twin import TwinResult

Loaded = (
    RunResult | ProbeResult | AuditResult | CompareResult | FitResult | PowerResult | TwinResult
)


def load(folder: str | os.PathLike[str]) -> Loaded:
    """Read a result folder. Nothing is measured, written or locked, and no user's code is run.

    Parameters
    ----------
    folder : path
        The `out` folder of any command that writes a result.

    Returns
    -------
    Result
        The kind of result that the command returned, with the findings and numbers that it stored.

    Raises
    ------
    InputError
        If the folder has no summary.json, or that is damaged.

    Notes
    -----
    To measure the log again by today's rules, use `report`.

    Examples
    --------
    >>> swarmscope.load("results/pilot").cells.filter(metric="top_share")
    """
    summary, given = read_summary(Path(folder)), Path(folder).absolute()
    out = given if given.is_dir() else given.parent
    try:
        findings = [Finding.from_dict(row) for row in summary.get("findings", [])]
        document = Document(out.name, [], findings, summary["warnings"])
        result: Loaded
        match summary["kind"]:
            case "study":
                result = RunResult(summary, document, out)
            case "probe":
                result = ProbeResult(summary, document, out)
            case "audit":
                result = AuditResult(summary, document, out)
            case "twin":
                result = TwinResult(summary, document, out)
            case "compare":
                result = CompareResult(summary, document)
            case "power":
                result = PowerResult(summary, document)
            case _:
                result = FitResult(summary, document)
    except (LookupError, TypeError) as error:
        raise InputError(f"{out / 'summary.json'}: is damaged ({error!r}).") from None
    result.report = page if (page := out / "report.html").exists() else None
    return result
