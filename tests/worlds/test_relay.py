import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from benchmarks import plain_relay
from swarmscope import InputError
from swarmscope.worlds.relay.scenario import bundled
from tests.support.studies import findings, relay


def assert_plays_like_the_oracle(result, scenarios, local):
    """`scenarios` are each run's hands and expected facts. The walk is taken from the log."""
    events, edges = result.log.with_text(), result.log.table("edges")
    for metrics, (hands, expected) in zip(result.run_metrics.to_dicts(), scenarios, strict=True):
        own = events.filter(run=metrics["run"])
        walk = own.select("agent", "target").rows()
        assert [speaker for speaker, _ in walk] == [0] + [to for _, to in walk[:-1]]
        said, plain = plain_relay.play(
            hands, expected, edges.filter(run=metrics["run"]), walk, local
        )
        assert own["content"].to_list() == said
        assert {name: metrics[name] for name in plain} == pytest.approx(plain)


@pytest.mark.parametrize("visibility", ["shared", "local"])
@pytest.mark.parametrize("agents", [3, 8, 20])
def test_every_message_and_metric_matches_the_plain_loop(run, visibility, agents):
    result = run(relay(20, agents=agents, visibility=visibility, messages=70))
    scenarios = [(s.dealt(agents), s.expected) for s in bundled()] * 2
    assert_plays_like_the_oracle(result, scenarios, visibility == "local")


@pytest.mark.parametrize("visibility", ["shared", "local"])
def test_the_articles_scenarios_match_the_plain_loop(run, shared, visibility):
    folder = shared / "data/density"
    files = [json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))]
    scenarios = [(list(f["per_agent_knowledge"].values()), f["expected_facts"]) for f in files]
    result = run(relay(30, scenarios=folder, visibility=visibility))
    assert_plays_like_the_oracle(result, scenarios * 3, visibility == "local")


@pytest.mark.simulation
def test_the_density_study_matches_the_articles_engine_and_shows_the_dip(run, shared):
    scenarios = {"scenarios": shared / "data/density"}
    result = run("density", runs=2000, set=scenarios, nulls=None, report=True).to_dict()
    expected = json.loads((shared / "expected/density.json").read_text())["by_density"]
    assert [str(cell["factors"]["density"]) for cell in result["cells"]] == list(expected)
    for cell, reference in zip(result["cells"], expected.values(), strict=True):
        for name, theirs in reference.items():
            ours = cell["metrics"][name]
            tolerance = 4 * math.sqrt((ours["sd"] ** 2 + theirs["sd"] ** 2) / 2000)
            assert ours["mean"] == pytest.approx(theirs["mean"], abs=tolerance)
    recovery = next(f for f in result["findings"] if f["id"] == "factor_effect")
    assert (recovery["metric"], recovery["dip_at"]) == ("recovery", 0.4)
    assert "It dips at 40%" in Path(result["report"]).read_text()


def test_ten_runs_say_what_they_cannot_rule_out(run, shared):
    scenarios = {"scenarios": shared / "data/density"}
    results = [run("density", runs=10, seed=seed, set=scenarios) for seed in range(1, 9)]
    assert all(any("cannot rule out" in f.text for f in result.findings) for result in results)
    dips = [findings(result, "hypothesis")[0] for result in results]
    missed = [dip for dip in dips if dip["verdict"] == "inconclusive"]
    assert len(missed) >= 5
    for dip in missed:
        assert f"cannot rule out a fall as large as {-100 * dip['low']:.1f} points" in dip["text"]


def test_graphs_and_walks_are_distributed_like_the_plain_loops(run):
    scenarios = [(s.hands, s.expected) for s in bundled()]
    ours = run("density", runs=300, set={"density": [0.2, 0.4]}).run_metrics
    for density, runs in plain_relay.sweep(scenarios, [0.2, 0.4], 300).items():
        for name in ("recovery", "edge_utilization", "effective_density"):
            theirs = [one[name] for one in runs]
            assert stats.ttest_ind(ours.filter(density=density)[name], theirs).pvalue > 0.001


def test_the_random_walk_null_is_the_exact_expectation(run):
    # A walk on a star leaves the hub 5 times, and each trip uses both edges of one of 7 spokes.
    result = run(relay(4, topology="star", messages=10), nulls=2000)
    assert result.cells.filter(metric="edge_utilization")["null"][0] == pytest.approx(
        1 - (6 / 7) ** 5, abs=0.005
    )
    assert findings(result, "unused_edges")[0]["verdict"] == "not_measurable"


def test_only_local_visibility_lets_the_topology_hold_facts_back(run):
    islands = {"edges": [[0, 1], [1, 0], [2, 3], [3, 2]]}
    Path("s.json").write_text(
        json.dumps({"per_agent_knowledge": [["ant"], ["bee"], ["cat"], ["dog"]]})
    )
    study = relay(
        1, {"visibility": ["shared", "local"]}, topology=islands, scenarios="s.json", messages=4
    )
    metrics = run(study).run_metrics
    assert metrics["recovery"].to_list() == [2 / 4, (2 + 2 + 1 + 1) / 16]
    assert metrics["efficiency"].to_list() == [0.5, 0.5]


def test_what_was_shown_is_logged_apart_from_what_was_chosen(run):
    log = run(relay(1)).log
    shown, stated = log.table("shown"), log.events["text"].to_list()
    for round, (facts, heard) in enumerate(
        np.array(shown["items"].to_list(), object).reshape(-1, 2)
    ):
        assert stated[round] in facts and heard == list(dict.fromkeys(stated[:round]))


def test_no_bundled_fact_can_be_recovered_without_being_stated():
    assert len({scenario.name for scenario in bundled()}) == 10
    for scenario in bundled():
        assert (len(scenario.hands), len(scenario.facts)) == (8, 17)
        for fact in scenario.facts:
            assert plain_relay.recovery([fact], set(scenario.facts) - {fact}) == 0, fact


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"per_agent_knowledge": {\n"0": [}', "s.json, line 2: not valid JSON"),
        ('{"expected_facts": ["one"]}', "needs 'per_agent_knowledge'"),
        ('{"per_agent_knowledge": {"0": "one"}}', "per_agent_knowledge.0 must be a list"),
        ('{"per_agent_knowledge": {"0": ["one"], "0": ["two"]}}', "'0' appears twice"),
        ('{"per_agent_knowledge": {"0": []}}', "at least one fact"),
        ('{"per_agent_knowledge": [["one"]], "expected_fact": []}', "mean 'expected_facts'"),
        ('{"per_agent_knowledge": {"0": ["it is"]}}', "has no keyword"),
    ],
)
def test_a_bad_scenario_is_refused_by_name(run, content, message):
    Path("s.json").write_text(content)
    with pytest.raises(InputError, match=re.escape(message)):
        run(relay(scenarios="s.json"))
