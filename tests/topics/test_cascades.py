import random
import tempfile
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import swarmscope
from swarmscope.analysis.pipeline import analyze
from swarmscope.document.drawing import Drawing
from swarmscope.log import Log, Manifest
from swarmscope.topics.cascades import preferential_attachment
from swarmscope.topics.cascades.summary import cascades_of
from swarmscope.topics.cascades.tail_fits import growth
from swarmscope.topics.profiles import AUDIT
from tests.support.studies import asking, findings
from tests.support.traces import line, sizes, write_run

ASKED = ("preferential_attachment", "integration_bottleneck")


def test_cascades_overlap_after_a_merge_and_owned_ones_do_not(audit):
    lines = [line("propose", "a"), line("propose", "b"), line("propose", "alone")]
    lines += [
        line("revise", "b1", ["b"]),
        line("merge", "m", ["b1", "a", "a"]),
        line("endorse", "m", ["m"]),
    ]
    result = audit(write_run("run", lines))
    assert sizes(result, "tce") == [0, 2, 3] and sizes(result, "tce_owned") == [0, 1, 2]
    assert sizes(result, "merge_fan_in") == [2] and not result.warnings


def test_a_burst_counts_distinct_agents_in_a_window_that_opens_with_its_first(audit):
    hits = [
        ("p", 10),
        ("q", 11),
        ("q", 12),
        ("r", 13),
        ("s", 14),
        ("t", 17),
        ("u", 18),
        ("v", 1),
        ("w", 9),
    ]
    lines = [line("propose", "c", step_id=1), line("propose", "d", step_id=2)]
    lines += [
        line("contradict", f"x{n}", ["c", "d"], who, step_id=at) for n, (who, at) in enumerate(hits)
    ]
    # 10 to 13; 14 to 17; 18 and the restart just after it; and the last, 8 steps later.
    assert sizes(audit(write_run("run", lines)), "contradiction_burst") == [1, 2, 2, 3]


def test_delegation_counts_every_subtask_below_it_whichever_line_names_it(audit):
    lines = [line("propose", "c", subtask_id="s0")]
    lines += [
        line("delegate", None, subtask_id=f"s{n + 1}", parent_subtask_id=f"s{n}", root_claim_id="c")
        for n in range(30)
    ]
    lines += [line("propose", "side", subtask_id="side", parent_subtask_id="s29")]
    assert sizes(audit(write_run("run", lines)), "delegation_cascade") == [1, *range(3, 32)]


@given(st.integers(0, 10**6))
@settings(max_examples=15)
def test_random_graphs_match_networkx(seed):
    rng, graph, lines = random.Random(seed), nx.DiGraph(), []
    for event in range(260):
        kind = (
            rng.choice(["propose", "propose", "revise", "revise", "merge"])
            if event > 3
            else "propose"
        )
        parents = rng.sample(
            range(max(0, event - 40), event),
            {"propose": 0, "revise": rng.choice([1, 2]), "merge": 4}[kind],
        )
        graph.add_node(event, kind=kind)
        graph.add_edges_from((parent, event) for parent in parents)
        lines.append(line(kind, f"c{event}", [f"c{parent}" for parent in parents]))
    with tempfile.TemporaryDirectory() as folder:
        result = swarmscope.audit(
            write_run(Path(folder, "run"), lines), out=Path(folder, "out"), report=False, nulls=0
        )
    owner, revisions = {}, graph.subgraph(n for n, kind in graph.nodes("kind") if kind == "revise")
    for event in sorted(graph):
        owner[event] = owner[min(graph.pred[event])] if graph.pred[event] else event
    waves = [
        revisions.subgraph({n, *nx.descendants(revisions, n)})
        for n in revisions
        if not revisions.pred[n]
    ]
    assert sizes(result, "tce") == sorted(
        len(nx.descendants(graph, n)) for n in graph if not graph.pred[n]
    )
    assert sizes(result, "tce_owned") == sorted(
        count - 1 for count in Counter(owner.values()).values()
    )
    assert sizes(result, "revision_wave") == sorted(
        nx.dag_longest_path_length(wave) + 1 for wave in waves
    )


def citing(beta, runs, shown, seed=0):
    """A log of agents that cite by x^β, and each choice as (activity picked, those of the
    options)."""
    rng, events, links, lists, choices = np.random.default_rng(seed), [], [], [], []
    for run in range(runs):
        activity = np.empty(0)
        for round in range(15):
            cited = np.zeros(len(activity))
            for agent in range(10):
                event, kind = (
                    10 * round + agent,
                    rng.choice(["revise", "merge"]) if round else "propose",
                )
                options = rng.permutation(len(activity))[:shown].tolist()
                events.append((run, event, round, agent, str(kind)))
                lists.append((run, round, agent, "claims", options[:]))
                for _ in range({"propose": 0, "revise": 1, "merge": 3}[kind]):
                    odds = activity[options] ** beta
                    parent = rng.choice(options, p=odds / odds.sum())
                    choices.append((activity[parent], activity[options]))
                    options.remove(parent)
                    cited[parent] += 1
                    links.append((run, event, int(parent), "agent"))
            activity = np.append(activity + cited, np.ones(10))
    tables = {
        "runs": pl.DataFrame({"run": range(runs), "cell": 0, "agents": 10}),
        "events": pl.DataFrame(
            events, ["run", "event", "round", "agent", "kind"], orient="row"
        ).cast({"round": pl.Int32, "agent": pl.Int32}),
        "parents": pl.DataFrame(links, ["run", "event", "parent", "origin"], orient="row"),
    }
    if shown:
        table = pl.DataFrame(lists, ["run", "round", "agent", "kind", "items"], orient="row")
        tables["shown"] = table.cast({"round": pl.Int32, "agent": pl.Int32})
    return analyze(Log(Manifest(), tables), asking(AUDIT, *ASKED), 0), choices


@pytest.mark.parametrize("shown", [None, 8])
@pytest.mark.parametrize("beta", [0, 0.5, 1])
def test_a_planted_beta_is_recovered_and_is_the_plain_likelihoods_maximum(beta, shown):
    audit, choices = citing(beta, 12, shown)
    found = cascades_of(audit).whole.attachment
    plain = optimize.minimize_scalar(
        lambda b: sum(np.log((x**b).sum()) - b * np.log(own) for own, x in choices)
    )
    estimate, low, high = found.beta.interval
    assert estimate == pytest.approx(plain.x, abs=1e-4) and found.choices == len(choices)
    assert estimate == pytest.approx(beta, abs=0.1) and high - low < 0.3
    assert found.by_kind["merge"].interval.estimate == pytest.approx(beta, abs=0.15)
    finding, only_merges = (
        f for f in audit.findings if f.id in ("preferential_attachment", "integration_bottleneck")
    )
    assert only_merges.verdict == "not_measurable"
    assert (finding.verdict == "present") == (beta > 0) and ("is unknown" in finding.text) == (
        not shown
    )
    picks = sum(2 <= own < 4 for own, _ in choices)
    chance = sum(np.mean((x >= 2) & (x < 4)) for _, x in choices)
    assert found.routing.filter(activity=2)["ratio"][0] == pytest.approx(picks / chance)


@pytest.mark.parametrize(("beta", "shown"), [(0.5, 8), (1, None)])
def test_the_interval_of_beta_covers_at_five_runs_and_has_its_figure(beta, shown):
    audits = [citing(beta, 5, shown, seed)[0] for seed in range(60)]
    intervals = [cascades_of(audit).whole.attachment.beta.interval for audit in audits]
    assert sum(low < beta < high for _, low, high in intervals) >= 53
    assert "routing" in [
        b.name for b in preferential_attachment.TOPIC.report(audits[0]) if isinstance(b, Drawing)
    ]


def test_the_interval_of_gamma_covers_at_five_runs():
    rng, agents, covered = np.random.default_rng(1), np.array([8, 32, 128, 512]), []
    for _ in range(1000):
        largest = agents**0.7 * rng.lognormal(0, 0.3, (5, 4))
        table = {
            "agents": agents,
            "mean": largest.mean(axis=0),
            "sd": largest.std(axis=0, ddof=1),
            "runs": 5,
        }
        _, low, high = growth(pl.DataFrame(table))
        covered.append(low < 0.7 < high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def test_planted_growth_effort_and_outcome_are_measured(audit):
    rng = random.Random(1)
    for agents in (16, 64, 256):
        for number in range(12):
            size = round(10 * agents**0.5 * rng.uniform(0.8, 1.2))
            lines = [
                line("propose", "c"),
                *(line("contradict", f"x{n}", ["c"], f"a{n % 2}") for n in range(size)),
            ]
            success = None if number == 0 else agents == 256
            write_run(f"runs/{agents}/{number}", lines, success, num_agents=agents)
    result = audit("runs", nulls=99, by=["agents"])
    (extremes,), (outcome,) = findings(result, "extreme_scaling"), findings(result, "intensity")
    assert extremes["verdict"] == "present" and extremes["gamma"] == pytest.approx(0.5, abs=0.05)
    assert (outcome["verdict"], outcome["scored"], outcome["unscored"]) == (
        "present",
        33,
        3,
    ) and outcome["value"] < -0.8
    small, _, large = result.to_dict()["groups"]
    assert small["by"] == {"agents": 16} and large["metrics"]["top10_share"][
        "value"
    ] == pytest.approx(1)
    assert small["metrics"]["top10_share"]["equal"] == 2 / 16
    assert small["continuation"] == {"propose": 1, "contradict": 0}


def bottleneck(late_merges, seed):
    rng, events, links = random.Random(seed), [], []
    for run in range(10):
        event = 0
        for size in [rng.randrange(5, 15) for _ in range(18)] + [80, 90]:
            kinds = [
                "merge" if rng.random() < (late_merges if size > 50 else 0.5) else "contradict"
                for _ in range(size)
            ]
            events += [(run, event + at, 0, kind) for at, kind in enumerate(["propose", *kinds])]
            links += [(run, event + at + 1, event, "inferred") for at in range(size)]
            event += size + 1
    tables = {
        "runs": pl.DataFrame({"run": range(10), "cell": 0, "agents": 2}),
        "events": pl.DataFrame(events, ["run", "event", "agent", "kind"], orient="row").cast(
            {"agent": pl.Int32}
        ),
        "parents": pl.DataFrame(links, ["run", "event", "parent", "origin"], orient="row"),
    }
    (found,) = (
        f
        for f in analyze(Log(Manifest(), tables), asking(AUDIT, *ASKED), 0).findings
        if f.id == "integration_bottleneck"
    )
    return found


@pytest.mark.parametrize(("late_merges", "least", "most"), [(0.1, 60, 60), (0.5, 0, 7)])
def test_a_bottleneck_is_found_only_where_large_cascades_merge_less(late_merges, least, most):
    found = [bottleneck(late_merges, seed) for seed in range(60)]
    assert least <= sum(one.verdict == "present" for one in found) <= most
    assert sum(one.numbers["low"] < late_merges - 0.5 < one.numbers["high"] for one in found) >= 53


def test_an_empty_run_moves_no_baseline_and_numbers_may_be_written_loosely(audit):
    for number, agents in enumerate([20.0, "20", 20]):
        lines = [line("propose", f"c{n}", agent=f"a{n}") for n in range(1 + number)]
        write_run(f"runs/{number}", lines, ["false", 0, "true"][number], num_agents=agents)
    write_run("runs/empty", [], False)
    result = audit("runs", report=True)
    assert findings(result, "elites")[0]["equal"] == pytest.approx(0.1)
    assert findings(result, "intensity")[0]["value"] == pytest.approx(0.6**0.5)


def test_composition_success_and_the_elites_mix_on_a_worked_example(audit):
    small = [
        line("propose", "c", agent="a"),
        line("merge", "m", ["c"], "a"),
        line("revise", "r", ["m"], "b"),
    ]
    large = [line("propose", "c", agent="a"), line("merge", "m", ["c"], "b")]
    large += [line("contradict", f"x{n}", ["c"], "b") for n in range(3)]
    for number in range(4):
        write_run(f"runs/{number}", large if number == 3 else small, number < 2, num_agents=2)
    result = audit("runs").to_dict()
    bands = [
        (b["band"], b["cascades"], b["merge"], b["merge_ratio"]) for b in result["composition"]
    ]
    assert bands == [("lower half", 3, 1 / 2, None), ("50–90%", 1, 1 / 4, 1 / 3)]
    assert result["metrics"]["merge_ratio"]["value"] == 4 / 3
    failed, succeeded = result["elite_mix"]
    assert (failed["merge"], failed["contradict"], succeeded["merge"]) == (2 / 6, 3 / 6, 1 / 2)
    calm, _ = result["success_by_intensity"]
    wilson = stats.binomtest(2, 3).proportion_ci(method="wilson")
    assert (calm["intensity"], calm["low"], calm["high"]) == pytest.approx((1.5, *wilson), abs=1e-4)
