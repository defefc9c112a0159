"""`fit`: heavy-tail models for counts."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from swarmscope.api.arguments import publish_report, whole_numbers
from swarmscope.errors import InputError
from swarmscope.importers.counts import read_counts, sample_of
from swarmscope.io.progress import resamples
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
    """Test whether counts have a heavy tail.

    A power law, a truncated power law, a log-normal and an exponential are fitted to the values
    from `xmin` up, and compared. The method is that of Clauset, Shalizi and Newman (2009).

    Parameters
    ----------
    counts : path or iterable of numbers
        Whole numbers from 0. A file has one on each line, or is a table.
    column : str, optional
        The table's column of counts.
    run_column : str, optional
        The table's column of runs. Intervals then resample whole runs, instead of single values.
    xmin : int, optional
        The smallest value that belongs to the tail. By default, the one at which the power law fits
        best.
    bootstrap : int
        The number of resamples for the intervals. 0 skips them.
    gof : int
        The number of simulated samples for the goodness-of-fit test. 0 skips it.
    seed : int
        The seed of the resampling.
    out : path, optional
        A folder for a report that draws the tail and the fits. By default nothing is written.

    Returns
    -------
    FitResult
        With the verdict `heavy_tail`, the exponent `alpha` and the `best` model.

    Raises
    ------
    InputError
        If a value is not a whole number from 0, or the tail has under two distinct values.

    Notes
    -----
    With under 50 values in the tail, or under 10 distinct ones, `heavy_tail` is None. The
    comparisons and the goodness-of-fit test take values as independent, even if runs are known.

    Examples
    --------
    >>> swarmscope.fit("sizes.csv", column="size", run_column="run").heavy_tail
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
    found = fit_tail(sample, xmin, bootstrap, gof, seed, resamples)
    if found is None:
        where = f"from --xmin {xmin} up" if xmin else "above zero"
        raise InputError(f"{source}: a tail needs two distinct values {where}, but has fewer.")
    resampled = f"{found.runs:,} runs" if found.runs else "single values"
    method = f"{bootstrap:,} resamples of {resampled}; {gof:,} for the fit test; seed {seed}."
    result = fit_result(found, source, method)
    publish_report(result, out)
    return result
