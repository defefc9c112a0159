"""The discretised log-normal, with mass [S(x − ½) − S(x + ½)] / S(x_min − ½).

In t = ln(x / (x_min − ½)) its density is ∝ exp(−slope·t − bend·t²/2). That keeps the limit
σ → ∞, μ → −∞ at a finite place, bend = 0, where the law is a rounded continuous power law.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, log_ndtr

from swarmscope.stats.arrays import Floats


class LogNormal(NamedTuple):
    slope: float
    bend: float

    def parameters(self, xmin: float) -> tuple[float, float]:
        """μ and σ, which are not finite at the boundary."""
        if not self.bend:
            return -math.inf, math.inf
        return math.log(xmin - 0.5) - self.slope / self.bend, self.bend**-0.5

    def log_mass(self, values: Floats, xmin: float) -> Floats:
        low, width = np.log1p((values - xmin) / (xmin - 0.5)), np.log1p(1 / (values - 0.5))
        # Across a very narrow step, rounding would swamp the fall. Scale a wider step's instead.
        wide = np.maximum(width, 1e-6 / (abs(self.slope) + self.bend**0.5))
        with np.errstate(divide="ignore", invalid="ignore"):
            step = np.log(-np.expm1(self._fall(low, wide) * width / wide))
        return np.asarray(self._fall(0 * low, low) + step)

    def survival(self, values: Floats, xmin: float) -> Floats:
        return np.asarray(np.exp(self._fall(0 * values, np.log1p((values - xmin) / (xmin - 0.5)))))

    def _fall(self, start: Floats, width: Floats) -> Floats:
        """ln S(start + width) − ln S(start)."""
        if not self.bend:
            return np.asarray(-self.slope * width)
        root = self.bend**0.5
        z = self.slope / root + root * start
        end, past = z + root * width, np.maximum(z, 0)
        scaled = np.log(erfcx((past + root * width) / 2**0.5) / erfcx(past / 2**0.5))
        beyond_peak = scaled - root * width * (z + end) / 2
        return np.asarray(np.where(z > 0, beyond_peak, log_ndtr(-end) - log_ndtr(-z)))


def fit_lognormal(values: Floats, counts: Floats, xmin: float) -> LogNormal:
    """The maximum or, where the likelihood only rises towards the boundary, its supremum there."""
    from scipy.optimize import minimize, minimize_scalar

    share, t = counts / counts.sum(), np.log1p((values - xmin + 0.5) / (xmin - 0.5))
    mean = share @ t

    def loss(model: LogNormal) -> float:
        return float(np.nan_to_num(-share @ model.log_mass(values, xmin), nan=1e300, posinf=1e300))

    def inner(point: Floats) -> LogNormal:
        bend = math.exp(min(point[1], 60)) / mean**2
        return LogNormal(point[0] / mean - bend * mean, bend)

    line = minimize_scalar(lambda x: loss(LogNormal(math.exp(x) / mean, 0)), (-0.1, 0.1), tol=1e-10)
    boundary = LogNormal(math.exp(line.x) / mean, 0.0)
    start = [0.5, math.log(mean**2 / (share @ (t - mean) ** 2)) - 1]
    simplex = start + np.array([[0, 0], [0.3, 0], [0, 0.5]])
    options = {"initial_simplex": simplex, "xatol": 1e-5, "fatol": 1e-13}
    if loss(LogNormal(boundary.slope, 1e-6 / mean**2)) >= loss(boundary):
        return boundary
    found = minimize(lambda point: loss(inner(point)), start, method="Nelder-Mead", options=options)
    return min(boundary, inner(found.x), key=loss)
