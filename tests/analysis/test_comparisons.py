"""Planted effects, from a table of scores through to the verdicts."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats

from swarmscope.analysis.pipeline import analyze
from swarmscope.document import phrases
from swarmscope.log import Hypothesis, Log, Manifest
from swarmscope.stats.permutation import holm
from swarmscope.topics.comparisons.factors import effects_of
from swarmscope.topics.profiles import STUDY
from tests.support.studies import findings, hidden_code, relay


def analysis_of(factors, hypotheses=(), **scores):
    """Each score is `[replicate, level of each factor…]`, with NaN for no value."""
    cells = [dict(zip(factors, levels, strict=True)) for levels in product(*factors.values())]
    replicate, cell = np.divmod(np.arange(next(iter(scores.values())).size), len(cells))
    run = np.arange(len(cell))
    rows = [
        pl.DataFrame({"run": run, "metric": name, "value": v.ravel()}) for name, v in scores.items()
    ]
    tables = {"runs": pl.DataFrame({"run": run, "cell": cell, "replicate": replicate})}
    tables["scores"] = pl.concat(rows).fill_nan(None)
    return analyze(
        Log(Manifest(factors=factors, cells=cells, hypotheses=list(hypotheses)), tables), STUDY, 0
    )


def noisy(means, replicates=30, seed=0):
    rng, shape = np.random.default_rng(seed), np.shape(means)
    common = rng.normal(0, 20, (replicates,) + (1,) * len(shape))
    return np.array(means) + common + rng.normal(size=(replicates, *shape))


def rises(**more):
    return Hypothesis(metric="y", factor="a", levels=(0, 1), direction="increase", **more)


def test_two_levels_give_the_paired_interval():
    y = noisy([0, 1])
    y = np.vstack([y, y[:, ::-1] + [0, 2]])  # Mirrored, so that it has no skew.
    (effect,) = effects_of(analysis_of({"a": [0, 1]}, y=y))
    paired = stats.ttest_rel(y[:, 1], y[:, 0])
    assert (effect.test.low, effect.test.high) == pytest.approx(tuple(paired.confidence_interval()))
    assert effect.test.f == pytest.approx(paired.statistic**2)


def test_main_effects_come_first_and_each_planted_effect_is_found():
    y = noisy([[0, 0], [2, 2], [1, 5]], replicates=100)
    effects = effects_of(analysis_of({"a": [0, 1, 2], "b": ["x", "y"]}, y=y))
    planted = [
        ("overall", "a", 3),
        ("overall", "b", 4 / 3),
        ("contrast", "a", 2),
        ("contrast", "a", 3),
        ("interaction", "a × b", 0),
        ("interaction", "a × b", 4),
    ]
    for effect, (kind, factor, size) in zip(effects, planted, strict=True):
        assert (effect.kind, effect.factor) == (kind, factor)
        assert effect.test.estimate == pytest.approx(size, abs=0.5)
        assert (effect.p_adjusted <= 0.05) == (size > 0)


@pytest.mark.simulation
def test_twenty_null_metrics_give_a_false_finding_in_about_one_study_of_twenty():
    def false_alarm(seed):
        scores = {f"y{n}": noisy([0, 0], 11, 100 * seed + n) for n in range(20)}
        return any(f.verdict == "present" for f in analysis_of({"a": [0, 1]}, **scores).findings)

    assert sum(map(false_alarm, range(100))) <= 11


@pytest.mark.parametrize(
    ("means", "hypothesis", "verdict", "words"),
    [
        ([0, 2], rises(), "present", "changes by +"),
        ([0, 2], rises(effect=9), "absent", "There is a smaller rise"),
        ([0, 0], rises(effect=2), "absent", "rules out the smallest rise of interest, 2"),
        ([2, 0], rises(), "absent", "rules out a rise"),
        ([0, 0], rises(), "inconclusive", "cannot rule out a rise as large as"),
        ([0, 0], rises(where={"b": 1}), "not_measurable", "does not vary 'b'"),
    ],
)
def test_a_hypothesis_gets_its_verdict(means, hypothesis, verdict, words):
    finding = analysis_of({"a": [0, 1]}, [hypothesis], y=noisy(means)).findings[0]
    assert finding.verdict == verdict and words in finding.text


def test_where_picks_cells_and_versus_tests_an_interaction():
    hypotheses = [
        rises(where={"b": 0}),
        rises(where={"b": 1}),
        rises(where={"b": 1}, versus={"b": 0}),
    ]
    found = analysis_of({"a": [0, 1], "b": [0, 1]}, hypotheses, y=noisy([[0, 9], [1, 14]], 200))
    assert [f.numbers["estimate"] for f in found.findings[:3]] == pytest.approx([1, 5, 4], abs=0.4)


def test_too_few_runs_say_so():
    declared, explored = analysis_of({"a": [0, 1]}, [rises()], y=noisy([0, 50], 3)).findings
    assert declared.verdict == explored.verdict == "inconclusive"
    assert "below 0.12" in declared.text and "below 0.25" in explored.text


def test_equal_runs_do_not_rule_an_effect_out():
    found = analysis_of({"a": [0, 1]}, [rises(effect=0.1)], y=np.ones((3, 2))).findings
    assert {finding.verdict for finding in found} == {"inconclusive"}


@pytest.mark.parametrize(
    ("means", "shape"),
    [([2, 0, 3, 4], {"dip_at": 2}), ([0, 1, 4, 1], {"peak_at": 3}), ([0, 0, 3, 3], {})],
)
def test_a_dip_or_peak_is_named_only_where_there_is_one(means, shape):
    numbers = analysis_of({"a": [1, 2, 3, 4]}, y=noisy(means, seed=3)).findings[0].numbers
    assert {key: value for key, value in numbers.items() if key.endswith("_at")} == shape


def test_a_run_without_a_value_takes_its_replicate_out_of_the_test_with_a_warning():
    y = noisy([0, 1])
    y[0, 1] = np.nan
    analysis = analysis_of({"a": [0, 1]}, y=y)
    assert [cell.metrics["y"].n for cell in analysis.cells] == [30, 29]
    assert effects_of(analysis)[0].test.estimate == pytest.approx(np.mean(y[1:, 1] - y[1:, 0]))
    assert "no value for y (1)" in analysis.warnings[0]


def test_equal_differences_in_a_score_without_a_range_rule_nothing_out():
    finding = analysis_of(
        {"a": [0, 1]}, [rises(effect=2)], y=np.array([[0.0, 1], [5, 6]])
    ).findings[0]
    assert finding.verdict == "inconclusive" and "rules nothing out" in finding.text


def test_every_interval_of_a_score_of_0_or_1_stays_in_range_and_has_a_width():
    y = np.random.default_rng(4).random((3, 4, 2)) < [[0.0, 0.2], [0.5, 0.5], [1, 1], [0.9, 0.1]]
    analysis = analysis_of({"a": [0, 1, 2, 3], "b": [0, 1]}, y=1.0 * y)
    assert all(0 <= c.metrics["y"].low < c.metrics["y"].high <= 1 for c in analysis.cells)
    ends = {"overall": 1, "contrast": 1, "interaction": 2}
    for one in effects_of(analysis):
        least = 0 if len(one.levels) > 2 else -ends[one.kind]
        assert least <= one.test.low < one.test.high <= ends[one.kind]


def test_a_factors_words_and_row_give_the_p_that_the_whole_family_leaves(run):
    study = hidden_code(8, {"popularity": ["hidden", "shown"]}, epochs=1, social_proof=1.2)
    summary = run(study, nulls=99).to_dict()
    rows = {row["metric"]: row for row in summary["effects"]}
    tested = [one for one in summary["findings"] if one.get("p") is not None]
    own = [one for one in tested if one["id"] == "factor_effect" and one["p"] < 1]
    for one in own:
        assert f"adjusted p = {phrases.p_value(one['p_adjusted'])};" in one["text"]
        assert rows[one["metric"]]["p_adjusted"] == one["p_adjusted"]
        assert (one["verdict"] == "present") == (one["p_adjusted"] <= 0.05)
    apart = holm(np.array([one["p"] for one in own]))
    assert (np.array([one["p_adjusted"] for one in own]) > apart).any()


def test_a_score_that_never_differs_costs_the_others_no_power():
    y = noisy([0, 0.6], seed=1)
    alone = analysis_of({"a": [0, 1]}, y=y).findings[0]
    beside = analysis_of({"a": [0, 1]}, y=y, z=np.ones(y.shape)).findings[0]
    assert beside.numbers["p_adjusted"] == alone.numbers["p_adjusted"] < 1


def test_what_the_relays_rules_bring_about_is_a_note(run):
    (repeats,) = findings(run(relay(3)), "redundancy")
    assert (repeats["verdict"], repeats["severity"]) == ("present", "note")


def test_an_interaction_claims_no_direction_for_the_changes_themselves():
    hypothesis = rises(where={"b": 1}, versus={"b": 0})
    finding = analysis_of(
        {"a": [0, 1], "b": [0, 1]}, [hypothesis], y=noisy([[9, 9], [0, 6]])
    ).findings[0]
    assert finding.verdict == "present" and "rises" not in finding.question
    assert finding.text.count("by −") == 2
