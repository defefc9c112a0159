import json

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import swarmscope
from swarmscope.stats.tails import power_law, resampling
from swarmscope.stats.tails.fit import EXPONENTIAL, LOGNORMAL, PURE, TRUNCATED, Sample, fit_tail
from swarmscope.stats.tails.mixture import fit_mixture
from swarmscope.stats.tails.zeta import zeta_moments

seeds = st.integers(0, 10**6)


def sample_of(data, run=None):
    return Sample(np.asarray(data, float), np.ones(len(data)), run)


def assert_as_expected(fit, expected):
    assert (fit.xmin, fit.n_tail) == (expected["xmin"], expected["n_tail"])
    assert fit.alpha == pytest.approx(expected[PURE]["alpha"], rel=1e-6)
    assert fit.ks == pytest.approx(expected[PURE]["ks"], abs=1e-6)
    for model in expected.keys() & fit.loglik.keys():
        assert fit.loglik[model] == pytest.approx(expected[model]["loglik"], abs=1e-4), model
    if TRUNCATED in expected:
        assert fit.truncated.alpha == pytest.approx(expected[TRUNCATED]["alpha"], abs=1e-4)
        assert fit.truncated.rate == pytest.approx(expected[TRUNCATED]["lambda"], rel=1e-2, abs=0)
        assert (fit.lognormal.bend == 0) == expected[LOGNORMAL]["boundary"]
        assert fit.rate == pytest.approx(expected[EXPONENTIAL]["lambda"])
    assert fit.heavy_tail is not expected.get("heavy_tail_must_not_be", ...)


def test_every_reference_case(shared):
    for case in json.loads((shared / "expected/tails.json").read_text())["cases"]:
        print(case["name"])
        fit = fit_tail(Sample(*np.array(case["histogram"], float).T), case["fixed_xmin"], 5, 5)
        if case["expect"].get("refuse"):
            assert fit is None
        else:
            assert_as_expected(fit, case["expect"])
            assert fit.loglik[TRUNCATED] >= max(fit.loglik[PURE], fit.loglik[EXPONENTIAL]) - 1e-6


@pytest.mark.parametrize("name", ["words.txt", "terrorism.txt"])
def test_the_published_data(shared, name):
    fit = fit_tail(sample_of(np.loadtxt(shared / "data/tails" / name)), gof=1000)
    assert_as_expected(fit, json.loads((shared / "expected/tails.json").read_text())["files"][name])
    assert fit.heavy_tail and fit.gof_p == pytest.approx(0.68, abs=0.06)


@given(st.floats(1.01, 40), st.sampled_from([1.0, 2.0, 9.0, 30.0, 1e3, 1e9]))
def test_zeta_is_mpmaths(alpha, start):
    # mpmath's precision is absolute, and the sum is about start ** -alpha.
    with mpmath.workdps(40 + int(alpha * np.log10(start))):
        exact = [float(mpmath.zeta(alpha, start, n) * mpmath.mpf(start) ** alpha) for n in (0, 1)]
    total, first, _ = zeta_moments(alpha, start)
    assert total == pytest.approx(exact[0], rel=1e-10)
    assert first + total * np.log(start) == pytest.approx(-exact[1], rel=1e-9)


def plain_scan(data):
    def candidate(xmin):
        tail = data[data >= xmin]
        loss = lambda a: a * np.log(tail).mean() + np.log(special.zeta(a, xmin))  # noqa: E731
        alpha = optimize.minimize_scalar(loss, bounds=(1.001, 90), options={"xatol": 1e-9}).x
        x = np.arange(xmin, tail.max() + 2)
        empirical = 1 - np.searchsorted(np.sort(tail), x) / len(tail)
        return (
            abs(empirical - special.zeta(alpha, x) / special.zeta(alpha, xmin)).max(),
            xmin,
            alpha,
        )

    return min(map(candidate, np.unique(data)[:-1]))


@given(seeds, st.floats(1, 4))
def test_the_scan_and_its_shortcuts_agree_with_a_plain_one(seed, centre):
    data = np.ceil(np.random.default_rng(seed).lognormal(centre, 0.8, 150))
    distance, xmin, alpha = plain_scan(data)
    ours = power_law.scan(*sample_of(data).histogram(), 0.0)
    assert ours == pytest.approx((xmin, alpha, distance), rel=1e-4)


@given(seeds, st.floats(1.2, 6))
@pytest.mark.simulation
def test_alpha_is_recovered(seed, alpha):
    data = np.random.default_rng(seed).zipf(alpha, 20_000)
    fit = fit_tail(sample_of(data), xmin=1)
    zeta, slope, bend = (float(mpmath.zeta(alpha, 1, n)) for n in range(3))
    error = (20_000 * (bend / zeta - (slope / zeta) ** 2)) ** -0.5
    assert fit.alpha == pytest.approx(alpha, abs=4 * error)
    assert fit_tail(sample_of(data)).alpha == pytest.approx(alpha, rel=0.1)
    assert fit.loglik[TRUNCATED] >= fit.loglik[PURE] and (alpha > 3 or fit.heavy_tail)


@given(seeds, st.floats(1.5, 200), st.sampled_from([300, 20_000]))
def test_geometric_and_poisson_samples_are_not_heavy(seed, mean, size):
    rng = np.random.default_rng(seed)
    for data in (rng.geometric(1 / mean, size), rng.poisson(mean, size)):
        assert fit_tail(sample_of(data)).heavy_tail is not True


@given(seeds, st.sampled_from([3, 40, 900]), st.floats(0.3, 300))
def test_the_truncated_fit_is_the_maximum_of_a_plain_sum(seed, mean, shape):
    data = 1 + np.random.default_rng(seed).poisson(
        np.random.default_rng(seed).gamma(shape, mean / shape, 500)
    )
    x, fit = np.arange(1.0, 60 * data.max()), fit_tail(sample_of(data), xmin=1)
    mass = np.exp(fit.truncated.log_mass(x, 1.0))
    assert mass.sum() == pytest.approx(1, abs=1e-7)
    assert (mass @ x, mass @ np.log(x)) == pytest.approx(
        (data.mean(), np.log(data).mean()), rel=1e-6
    )
    assert fit.survival(x[[0, mean]])[TRUNCATED] == pytest.approx([1, mass[mean:].sum()], abs=2e-3)


@given(seeds, st.floats(1.5, 4), st.floats(6, 20))
@settings(max_examples=10)
def test_the_mixture_reaches_a_plain_optimisers_likelihood(seed, mean, times):
    rng = np.random.default_rng(seed)
    data = rng.geometric(1 / rng.choice([mean, mean * times], 1000, p=[0.8, 0.2]))
    values, counts = sample_of(data).histogram()

    def loglik(weights, means):
        return counts @ np.log(stats.geom.pmf(values[:, None], 1 / (1 + means)) @ weights)

    plain = optimize.minimize(
        lambda x: -loglik(special.softmax([x[0], 0]), np.exp(x[1:])),
        np.log([4, mean - 1, mean * times]),
    )
    fit = fit_mixture(values, counts, 1.0)
    assert fit.loglik == pytest.approx(loglik(fit.weights, fit.means), abs=0.01)
    assert fit.aic <= 6 + 2 * plain.fun + 0.02


def test_a_mixture_that_beats_the_exponential_is_undecided_and_says_why():
    rng = np.random.default_rng(1)
    data = rng.geometric(1 / rng.choice([2, 20], 2000, p=[0.9, 0.1]))
    result = swarmscope.fit(data, bootstrap=0, gof=0).to_dict()
    (finding,), mixture = result["findings"], result["geometric_mixture"]
    assert result["heavy_tail"] is None and result["best"] != PURE
    assert finding["verdict"] == "inconclusive" and "beats the exponential" in finding["text"]
    assert "mixture of 2 geometrics" in result["warnings"][0] and mixture["aic_lead"] > 0
    assert mixture["means"] == pytest.approx([2, 20], rel=0.2)


def test_the_interval_of_alpha_stays_above_one_for_two_unlike_runs():
    rng = np.random.default_rng(1)
    data = np.append(rng.zipf(1.3, 200), rng.zipf(4, 200))
    fit = fit_tail(sample_of(data, np.repeat([0, 1], 200)), xmin=1, bootstrap=50)
    assert 1 < fit.low < 1.3 and fit.high > 4


def test_a_planted_lognormal_is_recovered_and_named():
    data = np.round(np.random.default_rng(1).lognormal(3, 1.2, 20_000))
    fit = fit_tail(sample_of(data), xmin=1, bootstrap=39)
    assert (
        fit.lognormal.parameters(1) == pytest.approx((3, 1.2), abs=0.03) and fit.best == LOGNORMAL
    )


@pytest.mark.parametrize(("xmin", "alpha"), [(1.0, 1.3), (5.0, 2.5), (500.0, 40.0)])
def test_the_sampler_is_exact(xmin, alpha):
    values, counts = power_law.Sampler(xmin, alpha, 3).draw(400_000, np.random.default_rng(1))
    edges = xmin + np.array([0, 1, 2, 5, 31, 32, 33, 40, 60])
    expected = -np.diff([*special.zeta(alpha, edges) / special.zeta(alpha, xmin), 0])
    observed = np.bincount(np.searchsorted(edges, values, "right") - 1, counts)
    assert stats.chisquare(observed, 400_000 * expected).pvalue > 0.001


@pytest.mark.simulation
def test_the_fit_test_and_the_nested_test_hold_their_level_and_have_power():
    rng = np.random.default_rng(1)

    def rejections(draw, times):
        fits = [fit_tail(sample_of(draw()), 1, 39, 39, seed) for seed in range(times)]
        return np.mean([(fit.gof_p <= 0.05, fit.comparisons[0].p <= 0.05) for fit in fits], axis=0)

    assert rejections(lambda: rng.zipf(2.2, 400), 200) == pytest.approx([0.05, 0.05], abs=0.04)
    assert rejections(lambda: rng.logseries(0.95, 1000), 10).tolist() == [1, 1]


def test_resampling_runs_covers_where_resampling_values_does_not():
    rng, covered = np.random.default_rng(2), []
    run, spread = np.repeat(np.arange(5), 400), np.linspace(2.2, 2.8, 200)
    truth = fit_tail(sample_of(rng.zipf(np.repeat(spread, 5000))), xmin=1).alpha
    for _ in range(200):
        data = 1.0 * rng.zipf(rng.choice(spread, 5)[run])
        (values, owner), counts = np.unique([data, run], axis=1, return_counts=True)
        both = [
            resampling.alpha_interval(values, 1.0 * counts, by, 1.0, 200, rng)
            for by in (owner, None)
        ]
        covered.append([low <= truth <= high for low, high, _ in both])
    by_run, by_value = np.mean(covered, axis=0)
    assert by_run >= 0.89 and by_value < 0.8
