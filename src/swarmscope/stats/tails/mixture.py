"""A mixture of geometrics: a light tail that looks heavy, as when unlike tasks are pooled."""

import math
from typing import NamedTuple

import numpy as np

from swarmscope.stats.arrays import Floats
from swarmscope.stats.kernels import compiled
from swarmscope.stats.tails.power_law import Histogram

_MOST_PARTS, _MOST_STEPS, _BODY_RANGES = 3, 2000, 6


class Mixture(NamedTuple):
    """Part k has `weights[k]` of the tail, and its mean is `means[k]` above x_min."""

    weights: Floats
    means: Floats
    loglik: float

    @property
    def aic(self) -> float:
        return 2 * (2 * len(self.weights) - 1) - 2 * self.loglik

    def log_mass(self, beyond: Floats, width: Floats) -> Floats:
        """Of the `width` whole numbers from x_min + `beyond` up."""
        rate = np.log1p(1 / self.means)[:, None]
        parts = np.log(-self.weights[:, None] * np.expm1(-rate * width)) - rate * beyond
        return np.asarray(np.logaddexp.reduce(parts))


class Rival(NamedTuple):
    """A mixture of the values from `xmin` up, whose AIC is `lead` below the power law's."""

    mixture: Mixture
    xmin: int
    lead: float


def strongest_rival(whole: Histogram, xmin: float, loglik: float, scanned: bool) -> Rival:
    """The mixture that does best against a power law which has `loglik` on its tail.

    One is fitted to the tail. A scan picks the tail that suits the power law best, so another is
    then fitted to all values. Its opponent is the power law with x_min as one more parameter, and a
    free share for each of a few ranges below x_min. Both are scored on those ranges and the tail.
    """
    values, counts = whole
    body = values < xmin
    of_tail = fit_mixture(values[~body], counts[~body], xmin)
    rivals = [Rival(of_tail, int(xmin), 2 - 2 * loglik - of_tail.aic)]
    if scanned and body.any():
        least = values[0]
        of_all = fit_mixture(values, counts, least)
        starts = np.unique(np.linspace(0, body.sum(), _BODY_RANGES + 1).astype(int))
        ranges, edges = np.add.reduceat(counts, starts), np.append(values[starts[:-1]], xmin)
        aic = 2 * (len(ranges) + 1) - 2 * (loglik + ranges @ np.log(ranges / ranges.sum()))
        coarse = ranges[:-1] @ of_all.log_mass(edges[:-1] - least, np.diff(edges))
        exact = counts[body] @ of_all.log_mass(values[body] - least, np.ones(body.sum()))
        rivals.append(Rival(of_all, int(least), float(aic - of_all.aic + 2 * (coarse - exact))))
    return max(rivals, key=lambda rival: rival.lead)


def fit_mixture(values: Floats, counts: Floats, xmin: float) -> Mixture:
    """The best by AIC of two and three geometrics.

    More are not tried, since enough geometrics can imitate any power law. The likelihood has local
    maxima, so each fit starts from several sets of means.
    """
    beyond = values - xmin
    mean, fits = counts @ beyond / counts.sum(), []
    for parts in range(2, _MOST_PARTS + 1):
        for least, most in ((mean / 2, 2 * mean), (mean / 20, 2 * mean), (mean / 2, beyond[-1])):
            fits.append(Mixture(*_climb(beyond, counts, np.geomspace(least, most, parts))))
    return min(fits, key=lambda fit: fit.aic)


@compiled
def _climb(beyond: Floats, counts: Floats, means: Floats) -> tuple[Floats, Floats, float]:
    """Expectation-maximisation, from equal weights."""
    parts, loglik = len(means), -np.inf
    weights, mass = np.full(parts, 1 / parts), np.empty(parts)
    for _ in range(_MOST_STEPS):
        level, rate = np.log(weights) - np.log1p(means), np.log1p(1 / means)
        members, sums, before, loglik = np.zeros(parts), np.zeros(parts), loglik, 0.0
        for at in range(len(beyond)):
            top, total = -np.inf, 0.0
            for part in range(parts):
                top = max(top, level[part] - rate[part] * beyond[at])
            for part in range(parts):
                mass[part] = math.exp(level[part] - rate[part] * beyond[at] - top)
                total += mass[part]
            loglik += counts[at] * (top + math.log(total))
            for part in range(parts):
                members[part] += counts[at] * mass[part] / total
                sums[part] += counts[at] * mass[part] / total * beyond[at]
        if loglik - before < 1e-5 - 1e-9 * loglik:
            break
        members = np.maximum(members, 1e-12)
        weights, means = members / members.sum(), np.maximum(sums / members, 1e-12)
    return weights, means, loglik
