import numpy as np
import pytest
from scipy import optimize, stats

from swarmscope.stats.choice import Choices, fit_logit


def simulated(rng, weights, choices=150, options=6):
    features = rng.normal(size=(choices, options, len(weights)))
    picked = (features @ weights + rng.gumbel(size=(choices, options))).argmax(axis=1)
    start = options * np.arange(choices + 1)
    return Choices(
        start, np.arange(start[-1]), start[:-1] + picked, features.reshape(start[-1], -1)
    )


def plain_fit(runs):
    features = np.concatenate([run.features for run in runs])
    chosen = np.concatenate([run.features[run.chosen] for run in runs])

    def loss(weights):
        totals = np.exp(features @ weights).reshape(-1, 6).sum(axis=1)
        return np.log(totals).sum() - (chosen @ weights).sum()

    return optimize.minimize(loss, np.zeros(2), tol=1e-9).x


@pytest.mark.parametrize("count", [4, 14])
def test_weights_and_intervals_match_a_plain_fit_and_jackknife(count):
    rng = np.random.default_rng(1)
    runs = [simulated(rng, np.array([1.0, -0.5])) for _ in range(count)]
    left_out = np.array([plain_fit(runs[:out] + runs[out + 1 :]) for out in range(count)])
    half = stats.t.ppf(0.975, count - 1) * np.sqrt((count - 1) * left_out.var(axis=0))
    estimate, low, high = np.array([weight.interval for weight in fit_logit(runs)]).T
    assert estimate == pytest.approx(plain_fit(runs), abs=1e-4)
    assert (high - low) / 2 == pytest.approx(half, rel=0.01)


@pytest.mark.parametrize(("count", "spread"), [(5, 0.3), (1, 0)])
def test_intervals_cover_at_five_runs_that_differ_and_at_one(count, spread):
    rng, covered = np.random.default_rng(2), []
    for _ in range(400):
        runs = [simulated(rng, rng.normal([0.5], spread)) for _ in range(count)]
        _, low, high = fit_logit(runs)[0].interval
        covered.append(low <= 0.5 <= high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def test_a_constant_term_and_a_perfect_predictor_get_no_estimate():
    run = simulated(np.random.default_rng(3), np.zeros(3))
    run.features[:, 1:] = 1, 0
    run.features[run.chosen[::2], 2] = 1
    free, constant, perfect = fit_logit([run, run])
    assert not free.fault and "never differed" in constant.fault and "no bound" in perfect.fault
