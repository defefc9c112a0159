"""Each detector stays quiet on agents without its effect, and finds a planted one."""

import random
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from scipy import stats

from swarmscope.analysis import pipeline
from swarmscope.log import Log
from swarmscope.topics.profiles import STUDY
from swarmscope.topics.rosters import agent_types, name_effects, order_effects, social_proof
from swarmscope.topics.traffic import cliques, concentration, hubs
from tests.support.studies import findings, hidden_code, log_of

PLANTED = {"primacy": 1.5, "reply": 2, "partner": 0.5, "social_proof": 1.5}


def analyze(log, draws):
    """With the detectors under test alone, and no comparison between the many groups. Each group
    stands for a report of its own, so they are not corrected as one family."""
    tested = (agent_types, name_effects, hubs, cliques, order_effects, social_proof, concentration)
    profile = replace(STUDY, topics=tuple(one.TOPIC for one in tested))
    with patch.object(pipeline, "as_one_family", lambda judged: [one for _, one in judged]):
        return pipeline.analyze(log, profile, draws)


def in_cells(log, size):
    """The same runs, read as separate cells of this size, each of which gets its own verdicts."""
    runs = log.runs.with_columns(cell=log.runs["run"] // size, replicate=log.runs["run"] % size)
    tables = {name: log.table(name) for name in ("agents", "events", "shown", "facts")}
    groups = list(range(len(runs) // size))
    design = {"factors": {"group": groups}, "cells": [{"group": group} for group in groups]}
    manifest = log.manifest.model_copy(update=design | {"parts": []})
    return Log(manifest, tables | {"runs": runs})


def fired(analysis, name):
    verdicts = [finding.verdict for finding in analysis.findings if finding.id == name]
    assert verdicts and "not_measurable" not in verdicts
    return verdicts.count("present"), len(verdicts)


def assert_nominal(analysis, *names):
    for name in names:
        assert stats.binomtest(*fired(analysis, name), 0.05, "greater").pvalue > 0.01, name


@pytest.mark.parametrize("weights", [{}, {"reply": 2}])
@pytest.mark.simulation
def test_false_alarms_stay_nominal_over_200_runs(run, weights):
    log = run(hidden_code(200, popularity="shown", **weights)).log
    for size in (1, 5):
        analysis = analyze(in_cells(log, size), 99)
        assert_nominal(analysis, "emergent_hub", "cliques", "roster_primacy", "social_proof")
    pooled = {finding.id: finding.verdict for finding in analyze(log, 99).findings}
    assert pooled["emergent_hub"] == pooled["cliques"] == "absent"


@pytest.mark.simulation
def test_planted_weights_are_covered_about_95_times_in_100_at_five_runs(run):
    log = run(hidden_code(500, popularity="shown", **PLANTED)).log
    analysis = analyze(in_cells(log, 5), 19)
    for action in ("message", "follow"):
        fits = [fit.weights for fit in social_proof.choice_fits(analysis) if fit.action == action]
        for term, planted in PLANTED.items():
            estimate, low, high = np.array([fit[term].interval for fit in fits]).T
            assert np.mean((low <= planted) & (planted <= high)) >= 0.88, (action, term)
            assert abs(estimate.mean() - planted) < 3.5 * stats.sem(estimate), (action, term)
            assert np.median(high - low) < (0.3 if action == "message" else 1.5)
    for name in ("emergent_hub", "roster_primacy", "social_proof"):
        assert fired(analysis, name) == (100, 100)


def test_the_primacy_interval_covers_the_share_that_a_planted_weight_gives(run):
    odds = np.exp(1.5)
    first = 2 * odds / (2 * odds + 17)
    second = first * odds / (odds + 17) + (1 - first) * 2 * odds / (2 * odds + 16)
    study = hidden_code(500, primacy=1.5, follow_rate=0, epochs=1, rounds_per_epoch=1)
    found = [
        f.numbers
        for f in analyze(in_cells(run(study).log, 5), 19).findings
        if f.id == "roster_primacy"
    ]
    assert found[0]["null"] == pytest.approx(2 / 19)
    assert np.mean([f["low"] <= (first + second) / 2 - 2 / 19 <= f["high"] for f in found]) >= 0.88


def test_a_strong_partner_weight_makes_cliques_but_only_with_memory(run):
    result = run(hidden_code(5, {"memory": [True, False]}, partner=5, reply=2), nulls=99)
    assert [finding["verdict"] for finding in findings(result, "cliques")] == ["present", "absent"]
    lasting, fleeting = result.cells.filter(metric="pair_persistence").select("mean", "null").rows()
    assert lasting[0] > 1.5 * lasting[1] and fleeting[0] == pytest.approx(fleeting[1], abs=0.03)


def test_hidden_counts_and_a_designated_hub_are_not_measurable(run):
    result = run(hidden_code(coordinator=True, deference=3, **PLANTED), nulls=19)
    for name in ("social_proof", "emergent_hub"):
        assert findings(result, name)[0]["verdict"] == "not_measurable"
    deference = result.choice_model.filter(action="message", term="deference")
    assert deference["estimate"][0] == pytest.approx(3, abs=0.4)


def supervised(runs=200):
    """Agent 0 calls a worker, who answers."""
    rng, messages = random.Random(1), []
    for run in range(runs):
        for call in range(60):
            worker = rng.randrange(1, 8)
            messages += [(run, 0, 2 * call, 0, worker), (run, 0, 2 * call + 1, worker, 0)]
    return analyze(in_cells(log_of(messages, 8, runs), 1), 99)


def test_a_call_and_return_supervisor_is_no_emergent_hub_though_all_hangs_on_it():
    analysis = supervised()
    assert_nominal(analysis, "emergent_hub")
    assert analysis.runs.table.select("top_share", "hub_cut_share").unique().rows() == [(0.5, 1)]


@pytest.mark.simulation
def test_a_mix_gets_each_types_weights_and_no_false_advantage(run):
    population = [{"name": "early", "primacy": 2}, {"name": "polite", "reply": 2}]
    result = run(hidden_code(6) | {"population": population})
    weights = result.choice_model.filter(action="message").select("type", "term", "estimate").rows()
    planted = {("early", "primacy"): 2, ("polite", "reply"): 2}
    for *key, estimate in (row for row in weights if row[1] != "social_proof"):
        assert estimate == pytest.approx(planted.get(tuple(key), 0), abs=0.25)
    alike = run(hidden_code(100, epochs=2, reply=2) | {"population": [{}, {}]}).log
    assert_nominal(analyze(in_cells(alike, 1), 99), "type_advantage", "homophily")


def test_a_planted_advantage_and_homophily_are_found(run):
    def clannish(view, rng, badge=""):
        """Writes to one stranger, and to one who has shown the same badge."""
        kin = {*(view.notes or "").split(), *(m.sender for m in view.inbox if m.text == badge)}
        to = [rng.choice(view.roster), rng.choice(sorted(kin) or view.roster)]
        return {"messages": [{"to": name, "text": badge} for name in to], "notes": " ".join(kin)}

    clans = [{"policy": clannish, "badge": badge, "name": badge} for badge in "ab"]
    (homophily,) = findings(run(hidden_code(3) | {"population": clans}, nulls=99), "homophily")
    assert homophily["verdict"] == "present" and homophily["value"] == pytest.approx(0.24, abs=0.04)
    uneven = [{"name": "loud"}, {"name": "quiet", "message_rate": 0.2}]
    result = run(hidden_code(4, reply=3) | {"population": uneven}, nulls=199)
    loud, quiet = findings(result, "type_advantage")
    assert loud["verdict"] == "present" and loud["value"] > 1.2
    assert loud["value"] + quiet["value"] == pytest.approx(2)


@pytest.mark.simulation
def test_labels_matter_only_to_agents_that_read_them(run):
    def alphabetical(view, rng):
        to = min(rng.sample(view.roster, 3))
        return {"messages": [{"to": to, "text": ""}]}

    names = ("label_preference", "label_probe", "alphabet_gradient")
    blind = run(hidden_code(400, ids="fixed", epochs=1, **PLANTED)).log
    assert blind.agents["name"].n_unique() == 20
    assert_nominal(analyze(in_cells(blind, 4), 99), *names)
    result = run(hidden_code(6, ids="fixed", policy=alphabetical), nulls=199)
    concordance, probe, gradient = (findings(result, name)[0] for name in names)
    assert concordance["verdict"] == probe["verdict"] == gradient["verdict"] == "present"
    assert probe["probe"] == min(blind.agents["name"]) == concordance["favoured"][0]
    assert gradient["value"] < -0.9


def test_matched_worlds_crown_the_same_hub_only_when_the_world_decides(run):
    def devotee(pick):
        return lambda view, rng: {"messages": [{"to": pick(view.roster), "text": ""}]}

    players = [devotee(min), devotee(lambda roster: sorted(roster)[0]), devotee(max)]
    found = findings(run(hidden_code(8, {"policy": players}, epochs=1)), "same_hub")
    assert [(f["value"], f["verdict"]) for f in found] == [
        (1, "present"),
        (0, "absent"),
        (0, "absent"),
    ]
    assert found[0]["p"] == pytest.approx(0.05**8)


def test_early_following_goes_with_inequality_only_where_counts_are_shown(run):
    study = hidden_code(40, {"popularity": ["hidden", "shown"]}, follow_rate=0.004, social_proof=4)
    hidden, shown = findings(run(study, nulls=99), "early_follows")
    assert (hidden["verdict"], shown["verdict"]) == ("inconclusive", "present")


@pytest.mark.simulation
def test_types_that_differ_only_in_how_much_they_write_show_no_homophily(run):
    log = run("mixed-swarm", runs=300, set={"popularity": "hidden"}).log
    assert_nominal(analyze(in_cells(log, 3), 99), "homophily")


def test_a_favourite_who_heads_a_shared_roster_in_some_runs_is_no_primacy(run):
    def cells(runs, **weights):
        short = {"agents": 10, "epochs": 1, "rounds_per_epoch": 1}
        log = run(hidden_code(runs, roster="fixed", coordinator=True, **short, **weights)).log
        return analyze(in_cells(log, 5), 39)

    assert_nominal(cells(150, deference=5), "roster_primacy")
    assert fired(cells(20, primacy=2), "roster_primacy") == (4, 4)


def test_a_count_that_the_world_shows_as_merit_is_a_note(run):
    study = hidden_code(4, {"popularity": ["shown", "competence"]}, epochs=3, social_proof=2)
    found = [(one["verdict"], one["severity"]) for one in findings(run(study), "social_proof")]
    assert found == [("present", "problem"), ("present", "note")]


def test_where_the_world_leaves_no_choice_nothing_is_found_or_ruled_out(run):
    players = [
        "scripted",
        lambda view, rng: {"messages": [{"to": to, "text": ""} for to in view.roster]},
    ]
    result = run(
        hidden_code(3, {"policy": players}, topology="ring", epochs=1, primacy=5), nulls=19
    )
    for name in ("emergent_hub", "cliques", "roster_primacy", "same_hub"):
        assert {finding["verdict"] for finding in findings(result, name)} == {"not_measurable"}
