import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import swarmscope
from swarmscope.engine.contracts import Intervention
from swarmscope.log import NOTHING
from swarmscope.worlds.relay.world import Relay
from tests.engine.playing import play_log
from tests.support.studies import assert_same_logs, relay

TOPOLOGIES = ["erdos_renyi", "sparse_mesh", "dynamic_reputation"]
STUDY = relay(7, {"topology": TOPOLOGIES, "visibility": ["shared", "local"]}, messages=12)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    out = tmp_path_factory.mktemp("whole") / "out"
    return swarmscope.run(STUDY, out=out, nulls=20, report=False, progress=False)


@pytest.mark.parametrize("options", [{"batch_size": 1}, {"batch_size": 4}, {"jobs": 2}])
def test_the_same_seed_gives_the_same_log_however_the_work_is_cut(run, whole, options):
    cut = run(STUDY, nulls=20, **options)
    assert_same_logs(whole.log, cut.log)
    assert whole.run_metrics.equals(cut.run_metrics) and whole.effects.equals(cut.effects)


def test_the_engine_alone_gives_a_studys_log(run):
    assert_same_logs(play_log("relay", 3), run(relay(3)).log)


def test_another_seed_gives_other_events(run):
    assert not run(relay(), seed=1).log.events.equals(run(relay(), seed=2).log.events)


def test_a_replicate_is_the_same_in_every_cell_and_study(run):
    def walks(result, cell):
        runs = result.log.runs.filter(pl.col("cell") == cell, pl.col("replicate") < 3)
        return result.log.events.join(runs, on="run").select("scenario", "agent", "target")

    matched = run(relay(3, {"visibility": ["shared", "local"]}))
    assert walks(matched, 0).equals(walks(matched, 1))
    assert walks(matched, 0).equals(walks(run(relay(9)), 0))


def test_a_mixed_population_is_seated_at_random_and_each_type_plays_its_own_turns(run):
    population = [{"name": "mute", "policy": lambda view, rng: None, "count": 3}, {}]
    log = run(relay(20) | {"population": population}).log
    mute = log.agents.filter(type="mute")
    assert len(mute) == 60 and mute["agent"].n_unique() == 8
    events = log.events.join(log.agents, on=["run", "agent"])
    assert (events["text"].is_null() == (events["type"] == "mute")).all()


def test_an_illegal_action_is_logged_and_has_no_effect(run):
    result = run(relay(2, messages=5), set={"policy": lambda view, rng: "The moon did it."})
    assert result.run_metrics.select("violations", "recovery").rows() == [(5, 0)] * 2
    assert "The moon did it." in result.log.with_text().filter(kind="violation")["content"][0]
    assert "10 violations in 10 turns" in result.warnings[0]


class Amnesia(Intervention):
    """Hides what was heard, and gives agent 3 a turn after each round."""

    def change_views(self, turns, views):
        return replace(views, heard=np.full_like(views.heard, NOTHING)) if turns.step else views

    def extra_turns(self, round):
        yield np.array([0]), np.array([3])


class Interrupted(Relay):
    def start(self, batch, log):
        game = super().start(batch, log)
        game.interventions = [Amnesia()]
        return game


def test_an_intervention_changes_views_and_schedules_turns_with_their_own_calls(run, provider):
    study = relay(1, messages=3) | {"world": Interrupted}
    result = run(study, model="openai/x", base_url=provider.url)
    assert result.turns == 6 and result.log.events["agent"][1::2].to_list() == [3, 3, 3]
    heard = result.log.table("shown").filter(kind="heard")["items"].list.len()
    assert heard[1::2].sum() == 0 < heard[2]
    records = map(json.loads, (result.out / "journal.jsonl").read_text().splitlines())
    assert [r["call"][1:3] for r in records if "call" in r] == [
        [r, s] for r in range(3) for s in (0, 1)
    ]
