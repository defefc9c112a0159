"""The Hurwitz zeta function, scaled by its first term so that it cannot underflow."""

import math

from swarmscope.stats.kernels import compiled

# B(2j) / (2j)!, for the Euler-Maclaurin formula.
_BERNOULLI = (1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160, -691 / 1307674368000)


@compiled
def zeta_moments(alpha: float, start: float) -> tuple[float, float, float]:
    """Σ w, Σ w·L and Σ w·L² over x = start, start + 1, …, where L = ln(x / start), w = exp(−αL)."""
    total = first = second = log = 0.0
    x, weight = start, 1.0
    while x < alpha + 10:
        total, first, second = total + weight, first + weight * log, second + weight * log * log
        x += 1
        log = math.log1p((x - start) / start)
        weight = math.exp(-alpha * log)
        if weight < 1e-17 * first:
            return total, first, second
    # The rest is weight × T(α). Its moments need T's first two derivatives.
    inverse, step = 1 / (alpha - 1), 1 / x
    tail, slope, bend = x * inverse + 0.5, -x * inverse**2, 2 * x * inverse**3
    rising, rising_slope, rising_bend, factor = alpha * step, step, 0.0, alpha
    for coefficient in _BERNOULLI:
        tail += coefficient * rising
        slope += coefficient * rising_slope
        bend += coefficient * rising_bend
        if rising * abs(coefficient) < 1e-14 * tail:
            break
        pair, pair_slope = (factor + 1) * (factor + 2) * step**2, (2 * factor + 3) * step**2
        rising_bend = rising_bend * pair + 2 * rising_slope * pair_slope + 2 * rising * step**2
        rising, rising_slope = rising * pair, rising_slope * pair + rising * pair_slope
        factor += 2
    first += weight * (log * tail - slope)
    second += weight * (log * log * tail - 2 * log * slope + bend)
    return total + weight * tail, first, second
