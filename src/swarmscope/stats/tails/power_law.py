"""The discrete power law x^−α / ζ(α, x_min): its fit, the scan for x_min, and sampling."""

import math

import numpy as np

from swarmscope.stats.arrays import Floats, Ints
from swarmscope.stats.kernels import compiled
from swarmscope.stats.tails.zeta import zeta_moments

Histogram = tuple[Floats, Floats]
_LARGEST = 1e250


@compiled
def scan(values: Floats, counts: Floats, fixed: float) -> tuple[float, float, float]:
    """x_min, α and the Kolmogorov-Smirnov distance, from a histogram of positive values.

    x_min is `fixed` if that is above zero. Otherwise it minimises the distance over every value but
    the largest, the smaller on a tie. All are NaN where the tail has fewer than two values.
    """
    size = len(values)
    above, logs = np.zeros(size + 1), np.zeros(size + 1)
    for at in range(size - 1, -1, -1):
        above[at] = above[at + 1] + counts[at]
        if at < size - 1:
            gap = math.log1p((values[at + 1] - values[at]) / values[at])
            logs[at] = logs[at + 1] + above[at + 1] * gap
    best, stack = (np.nan, np.nan, np.inf), np.empty((128, 4))
    # A coarse pass first finds a good distance, which lets most candidates be dropped early.
    for stride in (int(math.sqrt(size)) + 1, 1):
        for at in range(0, size - 1, 1 if fixed > 0 else stride):
            if values[at] < fixed:
                continue
            xmin = fixed if fixed > 0 else values[at]
            mean_log = logs[at] / above[at] + math.log(values[at] / xmin)
            alpha = _exponent(mean_log, xmin)
            distance = _distance(values[at:], above[at:], xmin, alpha, best[2], stack)
            if fixed > 0:
                return xmin, alpha, distance
            if distance < best[2] or (distance == best[2] and xmin < best[0]):
                best = xmin, alpha, distance
    return best[0], best[1], best[2] if best[2] < np.inf else np.nan


@compiled
def _exponent(mean_log: float, xmin: float) -> float:
    """The α at which E ln(x / x_min) is the sample's, by Newton's method on ln(α − 1)."""
    excess = 1 / (mean_log - math.log1p(-0.5 / xmin))
    for _ in range(200):
        total, first, second = zeta_moments(1 + excess, xmin)
        mean = first / total
        step = math.log(mean / mean_log) * mean / (excess * (second / total - mean**2))
        excess *= math.exp(max(-1.0, min(step, 0.5)))
        if abs(step) < 1e-6:
            break
    return 1 + excess


@compiled
def _distance(
    values: Floats, above: Floats, xmin: float, alpha: float, limit: float, stack: Floats
) -> float:
    """The supremum over all integers, so both sides of each step. It stops once past `limit`.

    Both curves fall, so the ends of a range of values bound the distance inside it. Ranges are
    halved only while that bound is above the greatest distance yet.
    """
    total, size, distance, depth = zeta_moments(alpha, xmin)[0], above[0], 0.0, 1
    stack[0] = 0.0, float(len(values)), 1.0, 0.0
    while depth and distance <= limit:
        depth -= 1
        low, high = int(stack[depth, 0]), int(stack[depth, 1])
        top, bottom = stack[depth, 2], stack[depth, 3]
        if low < high and max(above[low] / size - bottom, top - above[high] / size) > distance:
            at = low + (high - low) // 4
            mass = math.exp(-alpha * math.log1p((values[at] - xmin) / xmin)) / total
            model = mass * zeta_moments(alpha, values[at])[0]
            before, after = above[at] / size - model, above[at + 1] / size - model + mass
            distance = max(distance, abs(before), abs(after))
            stack[depth] = at + 1.0, float(high), model - mass, bottom
            stack[depth + 1] = float(low), float(at), top, model
            depth += 2
    return distance


def log_mass(values: Floats, xmin: float, alpha: float) -> Floats:
    return -alpha * np.log1p((values - xmin) / xmin) - math.log(zeta_moments(alpha, xmin)[0])


def survival(values: Floats, xmin: float, alpha: float) -> Floats:
    """P(X ≥ x)."""
    return np.exp(log_mass(values, xmin, alpha)) * [zeta_moments(alpha, x)[0] for x in values]


class Sampler:
    """Exact samples as histograms: the common values by one multinomial, the rest by rejection."""

    def __init__(self, xmin: float, alpha: float, size: float) -> None:
        common = xmin * (2 * size / zeta_moments(alpha, xmin)[0]) ** (1 / alpha) - xmin
        self._alpha, self._values = alpha, xmin + np.arange(int(np.clip(common, 32, 1e6)))
        mass = np.exp(log_mass(self._values, xmin, alpha))
        self._mass = np.append(mass, max(0, 1 - mass.sum())) / max(1, mass.sum())

    def draw(self, size: int, rng: np.random.Generator) -> Histogram:
        counts = rng.multinomial(size, self._mass)
        rare = _rare(self._values[-1] + 0.5, self._alpha, counts[-1], rng)
        return _joined(self._values, counts[:-1], np.sort(rare))


@compiled
def _rare(edge: float, alpha: float, size: int, rng: np.random.Generator) -> Floats:
    """Sample values above `edge`: round a continuous power law, and correct it by rejection."""
    drawn, made = np.empty(size), 0
    while made < size:
        x = np.floor(min(edge * (1 - rng.random()) ** (-1 / (alpha - 1)), _LARGEST) + 0.5)
        below, above = (1 - alpha) * math.log1p(-0.5 / x), (1 - alpha) * math.log1p(0.5 / x)
        rounded = math.expm1(below) - math.expm1(above)
        drawn[made] = x
        made += rng.random() * rounded * x <= alpha - 1
    return drawn


@compiled
def _joined(values: Floats, counts: Ints, rare: Floats) -> Histogram:
    room = len(values) + len(rare)
    distinct, times, size = np.empty(room), np.zeros(room), 0
    for at in range(room):
        value = values[at] if at < len(values) else rare[at - len(values)]
        count = counts[at] if at < len(values) else 1
        if count:
            size += size == 0 or value != distinct[size - 1]
            distinct[size - 1] = value
            times[size - 1] += count
    return distinct[:size], times[:size]
