"""The x_min scan against `powerlaw`, and the fit test against igraph, on a sample the paper's
size."""

import contextlib
import io
import json
import sys
import warnings
from pathlib import Path

import numpy as np

from benchmarks.timing import compare
from swarmscope.stats.tails.power_law import scan
from swarmscope.stats.tails.resampling import fit_test

CASES = Path(__file__).parents[2] / "shared/expected/tails.json"
OUR_REPLICATES, PRECISION = 500, 0.1
THEIR_REPLICATES = round(0.25 / PRECISION**2)


def benchmarks():
    if not CASES.exists():
        print("The tail benchmarks need the reference data in ../shared.", file=sys.stderr)
        return
    import igraph
    import powerlaw

    case = next(c for c in json.loads(CASES.read_text())["cases"] if c["name"] == "paper_size")
    values, counts = np.array(case["histogram"]).T
    data = np.random.default_rng(1).permutation(np.repeat(values, counts))
    listed, histogram = data.tolist(), (1.0 * values, 1.0 * counts)

    def our_scan():
        """From the raw values, as the peer starts."""
        for _ in range(20):
            tally = np.bincount(data)
            scan(1.0 * np.flatnonzero(tally), 1.0 * tally[tally > 0], 0.0)

    def their_scan():
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            return powerlaw.Fit(data, discrete=True, verbose=0).power_law.alpha

    def our_test():
        return fit_test(histogram, 0.0, OUR_REPLICATES, np.random.default_rng(1))

    def their_test():
        return igraph.power_law_fit(listed, method="discrete", p_precision=PRECISION).p

    yield compare(
        "x_min scan of 411,300 values, against `powerlaw`",
        "scan",
        our_scan,
        20,
        their_scan,
        1,
        1000,
    )
    # igraph also fits the data themselves once.
    work = "Fit test on the same, against igraph"
    yield compare(
        work, "replicate", our_test, OUR_REPLICATES, their_test, THEIR_REPLICATES + 1, 100
    )
