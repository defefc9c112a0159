"""`fit`: heavy-tail models for counts."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from swarmscope.api.arguments import publish_report, whole_numbers
from swarmscope.errors import InputError
from swarmscope.importers.counts import read_counts, sample_of
from swarmscope.results.fit import FitResult, fit_result
from swarmscope.stats.tails.fit import fit_tail


def fit(
    counts: str | os.PathLike[str] | Iterable[float],
    *,
    column: str | None = None,
    run_column: str | None = None,
    xmin: int | None = None,
    bootstrap: int = 500,
    gof: int = 500,
    seed: int = 1,
    out: str | os.PathLike[str] | None = None,
) -> FitResult:
    """Fit four models to the tail of a file's counts, or of numbers given directly.

    With `run_column`, intervals resample whole runs. With `out`, a report and a CCDF are written.
    """
    whole_numbers(0, 1_000_000, bootstrap=bootstrap, gof=gof)
    whole_numbers(1, 10**15, xmin=xmin)
    whole_numbers(0, 2**63 - 1, seed=seed)
    if isinstance(counts, str | os.PathLike):
        source, sample = Path(counts).name, read_counts(Path(counts), column, run_column)
    elif isinstance(counts, Mapping):
        raise InputError("fit takes the values themselves, such as Counter.elements().")
    else:
        entries = ((place, str(count), "") for place, count in enumerate(counts, 1))
        source, sample = "the counts", sample_of(entries, "value")
    found = fit_tail(sample, xmin, bootstrap, gof, seed)
    if found is None:
        where = f"from --xmin {xmin} up" if xmin else "above zero"
        raise InputError(f"{source}: a tail needs two distinct values {where}, but has fewer.")
    resampled = f"{found.runs:,} runs" if found.runs else "single values"
    method = f"{bootstrap:,} resamples of {resampled}; {gof:,} for the fit test; seed {seed}."
    result = fit_result(found, source, method)
    publish_report(result, out)
    return result
