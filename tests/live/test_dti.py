import math
import statistics
from collections import defaultdict

import numpy as np
import polars as pl
import pytest

import swarmscope
from swarmscope import DTI, InputError
from swarmscope.log import Log, Manifest
from tests.support.studies import claims


def test_the_worked_example():
    """With a = 1, β_c = 0.5 and δ = 1.2, the deficit is √t − M."""
    dti = DTI(a=1, beta_c=0.5, delta=1.2)
    steps = [
        # event, kind, parents, then t, M, deficit, heads, and whether it is due
        ("a", "propose", "", 1, 0, 1.000, "a", False),
        ("b", "revise", "a", 2, 0, 1.414, "b", False),  # Past δ, with one head.
        ("c", "contradict", "a", 3, 0, 1.732, "bc", True),
        ("d", "merge", "cb", 4, 1, 1.000, "d", False),
        ("e", "revise", "b", 5, 1, 1.236, "de", True),
        ("f", "endorse", "e", 6, 1, 1.449, "de", True),
    ]
    dti.observe("other", "propose")
    probe = DTI(a=1, beta_c=0.5, delta=-9)
    for event, kind, parents, *_, due in steps:
        assert bool(dti.observe(event, kind, list(parents), agent=event.upper())) == due
    for event, kind, parents, t, merges, deficit, heads, _ in steps:
        cascade = probe._cascades.add(event, kind, list(parents))
        assert (cascade.events, cascade.merges, "".join(cascade.heads)) == (t, merges, heads)
        assert probe.deficit(cascade) == pytest.approx(deficit, abs=5e-4)

    (cascade,) = dti.due()
    assert (cascade.root, "".join(cascade.participants)) == ("a", "ABCDEF")
    dti.integrated("g", cascade.heads)
    assert (cascade.events, cascade.merges, list(cascade.heads), dti.due()) == (0, 1, ["g"], [])
    # √t − 1 passes 1.2 again at t = 5.
    assert [bool(dti.observe(n, "revise", "g")) for n in range(5)] == [False] * 4 + [True]
    # A merge belongs to its earliest parent's cascade, and still takes the other's head.
    dti.observe("h", "merge", [4, "other"])
    assert (cascade.events, list(cascade.heads)) == (5, [0, 1, 2, 3])


def test_calibration_agrees_with_a_plain_reading_of_its_definition(run):
    log = run(claims(3, agents=16, error_rate=0.2)).log
    parents = {
        (r, e): p for r, e, p in log.table("parents").group_by("run", "event").agg("parent").rows()
    }
    owner, kinds = {}, defaultdict(list)
    for number, event, kind in (
        log.events.filter(pl.col("kind") != "answer").select("run", "event", "kind").rows()
    ):
        own = number, event
        owner[own] = owner[number, min(parents[own])] if own in parents else own
        kinds[owner[own]].append(kind)
    so_far = [
        [c[:t].count("contradict") for c in kinds.values() if len(c) >= t] for t in range(1, 200)
    ]
    points = [
        (math.log(t), math.log(np.mean(c))) for t, c in enumerate(so_far, 1) for _ in range(sum(c))
    ]
    beta = statistics.linear_regression(*zip(*points, strict=True)).slope
    a = statistics.geometric_mean(
        c[:t].count("merge") / t**beta
        for c in kinds.values()
        for t, k in enumerate(c, 1)
        if k == "merge"
    )
    ends = [a * len(c) ** beta - c.count("merge") for c in kinds.values()]
    dti = DTI.calibrate(log)
    assert (dti.a, dti.beta_c, dti.delta) == pytest.approx(
        (a, beta, np.mean(ends) + statistics.stdev(ends))
    )


@pytest.mark.parametrize("exponent", [0.6, 1.0])
def test_a_planted_growth_of_contradictions_is_recovered(exponent):
    rng, runs, length = np.random.default_rng(0), 400, 60
    chance = 0.2 * np.diff(np.arange(length + 1) ** exponent)
    kind = np.where(rng.random((runs, length)) < chance, "contradict", "merge").ravel()
    run, event = np.divmod(np.arange(runs * length), length)
    events = pl.DataFrame({"run": run, "event": event, "kind": kind})
    links = events.filter(pl.col("event") > 0).select("run", "event", parent=pl.col("event") - 1)
    log = Log(
        Manifest(),
        {"runs": events.select("run").unique().sort("run"), "events": events, "parents": links},
    )
    assert DTI.calibrate(log).beta_c == pytest.approx(exponent, abs=0.06)


@pytest.mark.parametrize(
    ("weights", "reason"), [({"merge_rate": 0}, "has no merge"), ({"error_rate": 0}, "Set beta_c")]
)
def test_a_baseline_that_cannot_calibrate_is_refused_with_the_reason(run, weights, reason):
    with pytest.raises(InputError, match=reason):
        run(claims(integration="dti", **weights))


def test_a_steered_log_is_no_baseline(run):
    with pytest.raises(InputError, match="no baseline"):
        DTI.calibrate(run(claims(agents=32, integration="dti", error_rate=0, beta_c=0.9)).log)


def test_a_merge_by_dti_is_marked_takes_the_heads_and_reaches_its_participants(run):
    log = run(claims(1, agents=24, topology="chain", integration="dti", context_tokens=20_000)).log
    parents = dict(log.table("parents").group_by("event").agg("parent").rows())
    origins = dict(log.table("parents").select("event", "origin").rows())
    shown = {
        (r, a): i
        for r, a, i in log.table("shown")
        .filter(kind="claims")
        .select("round", "agent", "items")
        .rows()
    }
    owner, members, built_on, made, distant = {}, defaultdict(set), set(), defaultdict(set), 0
    for e in log.events.filter(pl.col("kind") != "answer").to_dicts():
        event = e["event"]
        root = owner[event] = owner[min(parents[event])] if event in parents else event
        members[root].add(e["agent"])
        if e["origin"] == "intervention":
            assert (e["kind"], origins[event]) == ("merge", "intervention")
            assert set(parents[event]) == made[root] - built_on and len(parents[event]) > 1
            for agent in (agent for agent in members[root] if (e["round"] + 1, agent) in shown):
                assert event in shown[e["round"] + 1, agent]
                distant += abs(agent - e["agent"]) > 1
        if e["kind"] not in ("endorse", "delegation"):
            made[root].add(event)
            built_on.update(parents.get(event, ()))
    assert distant > 0


def test_the_arms_are_matched_and_the_controls_merge_as_often_as_dti(run):
    result = run("dti", set={"task": "qa", "agents": 48, "topology": "sparse_mesh"})
    none, dti, interval, at_random = result.cells.filter(metric="integrations")["mean"]
    assert none == 0 and dti > 5
    assert [interval, at_random] == pytest.approx([dti, dti], rel=0.2)
    events = result.log.events.with_columns(arm=pl.col("run") // 8, run=pl.col("run") % 8)
    first = events.filter(round=0, origin="agent").partition_by("arm", include_key=False)
    assert all(first[0].equals(other) for other in first[1:])
    gaps = (
        events.filter(origin="intervention")
        .group_by("arm", "run")
        .agg(gap=pl.col("round").diff().std())
    )
    spread = dict(gaps.group_by("arm").agg(pl.col("gap").mean()).rows())
    assert spread[2] < 0.7 < spread[3]
    # Calibration did not use the runs that it is judged on.
    own = DTI.calibrate(result.log.select(range(8)))
    assert result.log.runs["dti_a"].drop_nulls()[0] != pytest.approx(own.a, rel=1e-4)


def test_models_calibrate_once_through_the_journal_and_a_dry_run_counts_it(run, provider):
    study = claims(
        1, {"integration": ["none", "dti", "random"]}, rounds=10, calibration_runs=2, beta_c=1.5
    )
    options = {"model": "openai/m", "base_url": provider.url, "price": (1, 1)}
    estimate, result = run(study, dry_run=True, **options), run(study, **options)
    assert (result.runs, result.calls.live) == (3, pytest.approx(7 * 84, rel=0.1))
    assert estimate.calls == pytest.approx(result.calls.live, rel=0.1)
    assert result.cost_usd == pytest.approx(result.calls.live * 210e-6)
    assert result.run_metrics["integrations"][1] > 0
    assert run(study, out=result.out, **options).calls.live == 0
    assert swarmscope.replay(result.out, progress=False).differences == []
    assert run(study, budget=0.01, **options).status == "paused"


def test_an_integration_reaches_its_participants_however_small_the_context(run):
    log = run(claims(3, agents=16, integration="dti", context_tokens=250, beta_c=1)).log
    merges = log.events.filter(origin="intervention").select(
        "run", "agent", items=pl.col("event").cast(pl.Int64)
    )
    seen = (
        log.table("shown").filter(kind="claims").explode("items").join(merges, on=["run", "items"])
    )
    others = seen.filter(pl.col("agent") != pl.col("agent_right")).n_unique(["run", "items"])
    assert others == len(merges) > 0


def test_one_parent_needs_no_list_and_a_folder_calibrates(run):
    dti = DTI(0.2, 1, 1)
    dti.observe("plan", "propose")
    assert [bool(dti.observe(n, "revise", "plan")) for n in range(6)] == [False] * 4 + [True] * 2
    result = run(claims(3))
    assert DTI.calibrate(result.out).delta == DTI.calibrate(result.log).delta
