"""The truncated power law, with mass ∝ x^−α e^−λx for any real α and λ ≥ 0.

Its infinite sums are taken over fixed nodes: the first integers one by one, and the rest as an
integral with an Euler-Maclaurin correction.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmscope.stats.arrays import Floats
from swarmscope.stats.kernels import compiled
from swarmscope.stats.tails import power_law

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(10)
# f'/24 − 7f'''/5760 at the seam, from the two integers on each side of it.
_SEAM = np.array([17, -291, 291, -17]) / 5760
_NARROWEST = 3e-5
_FAINTEST_CUTOFF = 1e-10
"""A λ × (largest value) below this changes no likelihood, and counts as the boundary."""


class Truncated(NamedTuple):
    """`rate` is λ. `log_total` normalises (x / x_min)^−α e^−λ(x − x_min)."""

    alpha: float
    rate: float
    log_total: float

    @property
    def found(self) -> bool:
        return not math.isnan(self.alpha)

    def log_mass(self, values: Floats, xmin: float) -> Floats:
        beyond = values - xmin
        return -self.alpha * np.log1p(beyond / xmin) - self.rate * beyond - self.log_total

    def survival(self, values: Floats, xmin: float) -> Floats:
        if not self.found:
            return np.full(len(values), np.nan)
        if not self.rate:
            return power_law.survival(values, xmin, self.alpha)
        nodes = (_nodes(x, x + 1, x + 60 / self.rate + values[-1], np.empty(0)) for x in values)
        return np.array([weight @ np.exp(self.log_mass(x, xmin)) for x, weight in nodes])


class _Tail(NamedTuple):
    """x − x_min, ln(x / x_min) and the weight at each node, and the sample's means of the two."""

    beyond: Floats
    log: Floats
    weight: Floats
    mean: float
    mean_log: float


def fit_truncated(values: Floats, counts: Floats, xmin: float, pure_alpha: float) -> Truncated:
    """All NaN for a tail so narrow beside x_min that x and ln x cannot be told apart in floats."""
    if values[-1] - xmin < _NARROWEST * xmin:
        return Truncated(math.nan, math.nan, math.nan)
    share, beyond = counts / counts.sum(), values - xmin
    mean, mean_log = share @ beyond, share @ np.log1p(beyond / xmin)
    spread = mean * math.sqrt(share @ np.minimum(beyond / mean - 1, 1e100) ** 2)
    # A narrow peak needs panels of its own.
    peak = xmin + mean + spread * np.arange(-12, 13, 1.5)
    least = _FAINTEST_CUTOFF / values[-1]
    x, weight = _nodes(xmin, values[-1], 60 / least, peak)
    tail = _Tail(x - xmin, np.log1p((x - xmin) / xmin), weight, mean, mean_log)
    fit = Truncated(*_solve(tail, pure_alpha, least, 60 * values[-1]))
    log_total = -float(power_law.log_mass(np.array([xmin]), xmin, pure_alpha)[0])
    pure = Truncated(pure_alpha, 0.0, log_total)
    gain = share @ (fit.log_mass(values, xmin) - pure.log_mass(values, xmin))
    return fit if fit.rate > least and gain > 0 else pure


def _nodes(first: float, largest: float, end: float, breaks: Floats) -> tuple[Floats, Floats]:
    count = int(largest - first) + 96 if largest - first < 400 else 192
    weight = np.concatenate([np.ones(count), np.zeros(2)])
    weight[-4:] += _SEAM
    seam = first + count - 0.5
    panels = np.arange(math.log(seam), math.log(max(end, seam)) + 1, 0.75)
    edges = np.sort(np.concatenate([panels, np.log(breaks[breaks > seam])]))
    half = np.diff(edges)[:, None] / 2
    x = np.exp(edges[:-1, None] + half * (1 + _POINTS))
    return np.append(first + np.arange(count + 2), x), np.append(weight, x * half * _WEIGHTS)


@compiled
def _solve(tail: _Tail, alpha: float, least: float, most: float) -> tuple[float, float, float]:
    """Match both sufficient statistics, by bracketed Newton steps: α for each λ, and then ln λ."""
    floor, mean = math.log(least), tail.mean
    low, high, position = floor - 1, math.log(most), math.log(max(0.1 / mean, least))
    rate = log_total = 0.0
    for _ in range(100):
        rate, lower, upper, reach = math.exp(position), -np.inf, np.inf, 1 + abs(alpha)
        for _ in range(200):
            log_total, e_log, e_x, v_log, v_x, covariance = _moments(tail, alpha, rate)
            step = e_log / v_log if v_log > 0 else math.copysign(reach, e_log)
            if abs(e_log) < 1e-11 * tail.mean_log:
                break
            lower, upper = (alpha, upper) if e_log > 0 else (lower, alpha)
            alpha, reach = alpha + max(-reach, min(step, reach)), 2 * reach
            alpha = alpha if lower < alpha < upper else (lower + upper) / 2
        gap = math.log1p(e_x)
        if abs(gap) < 1e-10 or high - low < 1e-9 or (position <= floor and gap < 0):
            break
        low, high = (position, high) if gap > 0 else (low, position)
        slope = rate * mean * (v_x - covariance**2 / v_log) / (1 + e_x)
        position += max(-30.0, min(gap / slope, 2.0)) if slope > 0 else math.copysign(2, gap)
        position = max(position, floor)
        position = position if low < position < high else max((low + high) / 2, floor)
        alpha -= (math.exp(position) - rate) * mean * covariance / v_log if rate * mean > 1 else 0
    return alpha, least if position <= floor else rate, log_total


@compiled
def _moments(tail: _Tail, alpha: float, rate: float) -> tuple[float, ...]:
    """Return ln(normaliser), E u, E v, Var u, Var v and Cov(u, v) under the model, where u = ln(x /
    x_min) − `mean_log` and v = (x − x_min) / `mean` − 1."""
    beyond, log, weight, mean, mean_log = tail
    top = -np.inf
    for at in range(len(log)):
        top = max(top, -alpha * log[at] - rate * beyond[at])
    total = a = b = aa = bb = ab = 0.0
    for at in range(len(log)):
        exponent = -alpha * log[at] - rate * beyond[at] - top
        if exponent > -700 and (exponent > -50 or rate * beyond[at] < 60):
            mass, u, v = weight[at] * math.exp(exponent), log[at] - mean_log, beyond[at] / mean - 1
            total, a, b = total + mass, a + mass * u, b + mass * v
            aa, bb, ab = aa + mass * u * u, bb + mass * v * v, ab + mass * u * v
    a, b = a / total, b / total
    return top + math.log(total), a, b, aa / total - a * a, bb / total - b * b, ab / total - a * b
