"""Studies and audits go through one pipeline, which takes any topic."""

import re
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from swarmscope import InputError
from swarmscope.topics import profiles
from tests.support.logs import table
from tests.support.studies import claims, findings, hidden_code, relay


def verdicts(result, name):
    return [one["verdict"] for one in findings(result, name)]


def measured(result):
    return {one.id for one in result.findings if one.verdict != "not_measurable"}


def test_a_study_and_an_audit_of_its_log_answer_the_same_questions(run, audit, provider):
    study = hidden_code(3, agents=6, epochs=1, popularity="shown", topology="ring")
    ran = run(study, nulls=19, model="openai/x", base_url=provider.url, price=(1, 2))
    audited = audit(ran.out, nulls=19)
    assert measured(ran) == measured(audited)
    assert measured(ran) >= {"emergent_hub", "single_point_of_failure", "idle_agents"}
    assert measured(ran) >= {"unused_edges", "redundancy", "delegation_loop", "token_use"}
    totals, metrics = ran.to_dict()["cells"][0]["totals"], audited.to_dict()["metrics"]
    for name in ("tokens", "cost_usd", "messages", "repeat_share"):
        assert totals[name] == pytest.approx(metrics[name]["value"]), name
    assert totals["tokens"] == 210 * len(provider.requests)


def test_every_question_is_answered_or_has_its_reason(run, audit):
    ids = {one.id for one in profiles.STUDY.detectors}
    for result in (run(relay()), run(claims(agents=6)), audit(table(["ab", "bc"]))):
        summary = result.to_dict()
        assert sorted({one.id for one in result.findings} | {*summary["not_measurable"]}) == sorted(
            ids
        )
        assert not {one.id for one in result.findings} & {*summary["not_measurable"]}
    assert "roster" in summary["not_measurable"]["roster_primacy"]


def test_fail_on_takes_the_same_names_for_both(run, audit):
    star = run(relay(topology="star"), fail_on="single_point_of_failure,cut_share>0.5,messages>200")
    assert [check.failed for check in star.gate.checks] == [True, True, False]
    assert run(relay(topology="complete"), fail_on="single_point_of_failure").gate.passed
    ran = run(claims(agents=6))
    (limit,) = ran.cells.filter(metric="tce_max")["mean"]
    rules = [f"tce_max>={limit}", f"tce_max>{limit}", "success>1"]
    assert [c.failed for c in audit(ran.out, fail_on=rules).gate.checks] == [True, False, False]
    with pytest.raises(InputError, match=r"cannot measure it.*counts no tokens"):
        run(relay(), fail_on="token_use")


def test_what_the_world_decides_is_not_put_down_to_the_agents(run):
    result = run(relay(messages=4), report=True, nulls=9)
    page = result.report.read_text("utf-8")
    for name in ("idle_agents", "emergent_hub", "delegation_loop", "unused_edges"):
        (one,) = findings(result, name)
        assert one["verdict"] == "not_measurable" and one["question"] not in page


def test_a_studys_cut_share_is_the_mean_over_runs_that_networkx_gives(run):
    def worst(edges):
        graph, cuts = nx.DiGraph(edges.select("source", "target").rows()), []
        for lost in graph:
            rest = graph.subgraph({*graph} - {lost})
            joined = [sum(len(nx.descendants(g, a) - {lost}) for a in rest) for g in (graph, rest)]
            cuts.append(1 - joined[1] / joined[0])
        return max(cuts)

    result = run(relay(6, density=0.25))
    by_run = result.log.table("edges").partition_by("run")
    (found,) = findings(result, "single_point_of_failure")
    assert found["value"] == pytest.approx(np.mean([worst(edges) for edges in by_run]))


def test_agents_with_new_names_in_every_run_can_still_be_a_single_point_of_failure(run):
    def loyal(view, rng):
        first = min([*view.roster, view.agent])
        return {
            "messages": [
                {"to": rng.choice(view.roster) if first == view.agent else first, "text": ""}
            ]
        }

    study = hidden_code(5, {"policy": ["scripted", loyal]}, agents=8, epochs=2)
    assert verdicts(run(study), "single_point_of_failure") == ["absent", "present"]


@pytest.mark.parametrize("topology", ["ring", "star", "sparse_mesh"])
@pytest.mark.simulation
def test_a_topology_alone_makes_no_loop_or_unused_edge(run, topology):
    settings = {"agents": 6, "epochs": 1, "rounds_per_epoch": 6, "topology": topology}
    results = [run(hidden_code(2, **settings), seed=seed, nulls=39) for seed in range(30)]
    for name in ("delegation_loop", "unused_edges"):
        found = [verdict for result in results for verdict in verdicts(result, name)]
        assert stats.binomtest(found.count("present"), 30, 0.05, "greater").pvalue > 0.01, name


def test_a_planted_loop_and_unused_edges_are_found_in_a_study(run):
    def onwards(view, rng):
        ring = sorted([*view.roster, view.agent])
        to = ring[(ring.index(view.agent) + 1) % len(ring)]
        to = to if rng.random() < 0.9 else rng.choice(view.roster)
        return {"messages": [{"to": to, "text": "This is not mine, so please pass it on."}]}

    def favourite(view, rng):
        return {"messages": [{"to": min(view.roster), "text": ""}]}

    looped = run(hidden_code(3, agents=4, policy=onwards))
    assert verdicts(looped, "delegation_loop") == ["present"]
    narrow = run(hidden_code(3, agents=6, topology="ring", policy=favourite), nulls=39)
    (unused,) = findings(narrow, "unused_edges")
    assert (unused["verdict"], unused["value"]) == ("present", 0.5)


def test_the_manuals_new_topic_needs_only_to_be_registered(run, audit, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
    exec(re.search("(?s)```py\n(.*?)```", page)[1], module := {})
    for name in ("STUDY", "AUDIT"):
        profile = getattr(profiles, name)
        with_it = replace(profile, topics=(*profile.topics, module["TOPIC"]))
        monkeypatch.setattr(f"swarmscope.study.profile.{name}", with_it)
    audited = audit(table(["ab", "ac", "ab", "ba"]), report=True)
    ran = run(hidden_code(agents=4, epochs=1), report=True)
    assert audited.to_dict()["metrics"]["top_sender_share"]["value"] == 0.75
    assert verdicts(audited, "monologue") == ["present"] and verdicts(ran, "monologue") == [
        "absent"
    ]
    assert 0.25 <= ran.to_dict()["cells"][0]["totals"]["top_sender_share"] < 0.5
    for result in (audited, ran):
        assert "Does one agent do most of the talking?" in result.report.read_text("utf-8")
        assert (result.out / "figures/top_sender_share.svg").exists()
    assert "monologue" in run(relay()).to_dict()["not_measurable"]
