import random
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

import swarmscope
from swarmscope import InputError, PlainWorld
from swarmscope.testing import check_world
from tests.support.studies import assert_same_logs, relay


class Race(PlainWorld):
    """Everyone sees the count, adds one to it, and writes to whom it chooses."""

    rounds: int = 3
    step: int = 1

    class Action(BaseModel):
        to: int

    def start(self, run):
        return {"count": 0}

    def view(self, state, agent, run):
        return state["count"], run.neighbours(agent)

    def scripted(self, view, rng):
        return self.Action(to=rng.choice(view[1]))

    def prompt(self, view):
        return f"Write to one of {view[1]}."

    def apply(self, state, agent, action, run):
        run.record("message", agent, action.to, text=f"at {state['count']}")
        state["count"] += self.step

    def score(self, state):
        return {"count": state["count"]}


def test_a_plain_world_has_settings_factors_scores_and_traffic_metrics(run):
    result = run({"world": Race, "runs": 6, "factors": {"step": [1, 2]}}, report=True)
    assert result.cells.filter(metric="count")["mean"].to_list() == [24, 48]
    assert result.cells.filter(metric="depth")["mean"].to_list() == [24, 24]
    assert set(result.log.events["origin"]) == {"agent"}
    assert swarmscope.replay(result.out).status == "identical"


def test_views_are_frozen_and_actions_are_applied_in_a_seeded_order(run):
    seen = []

    def watcher(view, rng):
        seen.append(view[0])
        return Race.Action(to=view[1][0])

    log = run({"world": Race, "runs": 1, "settings": {"policy": watcher}}).log
    assert seen == [0] * 8 + [8] * 8 + [16] * 8
    orders = {tuple(one["agent"]) for one in log.events.partition_by("round")}
    assert len(orders) == 3 and all(sorted(order) == list(range(8)) for order in orders)


def test_models_play_a_plain_world_and_a_message_off_the_edges_is_a_violation(run, provider):
    study = {"world": Race, "runs": 1, "settings": {"topology": "ring"}}
    result = run(study, model="openai/x", base_url=provider.url)
    # The server always writes to agent 1, whose only neighbours are 0 and 2.
    assert result.run_metrics.select("count", "violations").row(0) == (6, 18)
    assert provider.requests[0].schema["additionalProperties"] is False


def test_an_agents_keyword_arguments_are_its_weights(run):
    def chatty(view, rng, talk=1.0):
        return rng.choice(view.facts) if rng.random() < talk else None

    result = run(relay(factors={"talk": [0, 1]}, policy=chatty))
    silent, talking = result.cells.filter(metric="recovery")["mean"]
    assert silent == 0 < talking


def test_code_beside_a_study_runs_in_workers_and_is_never_imported_by_a_report(run, cli):
    Path("lab").mkdir()
    Path("lab/own_code.py").write_text(
        "open('imported', 'w').close()\n"
        "def last(view, rng):\n    print('noise')\n    return view.facts[-1]\n"
        "def speakers(log):\n    return log.events['agent'].n_unique()\n"
    )
    Path("lab/study.toml").write_text(
        'world = "relay"\nruns = 4\nmetrics = ["own_code:speakers"]\n'
        '[[population]]\npolicy = "own_code:last"\n'
    )
    ran = cli("run", "lab/study.toml", "--out", "one", "--no-report", "--json").json
    workers = run("lab/study.toml", jobs=2)
    sys.modules.pop("own_code")
    assert_same_logs(swarmscope.Log.open("one"), workers.log)
    cli("replay", "one")
    Path("imported").unlink()
    assert cli("report", "one", "--json").json["cells"] == ran["cells"]
    assert 2 <= ran["cells"][0]["metrics"]["speakers"]["mean"] <= 8
    assert not Path("imported").exists()


def test_a_fault_in_a_users_code_is_reported_with_its_line(run):
    with pytest.raises(InputError, match=r"test_plain.py, line \d+\): ZeroDivisionError"):
        run(relay(policy=lambda view, rng: 1 / 0))


@pytest.mark.parametrize("world", ["relay", Race])
def test_sound_worlds_pass_the_conformance_check(world):
    check_world(world)


def test_the_conformance_check_catches_unseeded_draws():
    with pytest.raises(AssertionError, match="not deterministic"):
        check_world("relay", policy=lambda view, rng: random.choice(view.facts))


def test_the_conformance_check_catches_state_shared_between_runs():
    class Leaky(Race):
        def start(self, run):
            common["count"] = 0
            return common

    common = {}
    with pytest.raises(AssertionError, match="batch size"):
        check_world(Leaky)


def test_two_studies_with_namesake_modules_each_get_their_own():
    for folder, value in (("a", 1), ("b", 2), ("a", 1)):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "namesake.py").write_text(f"def score(log):\n    return {value}")
        Path(folder, "s.toml").write_text('world = "relay"\nruns = 1\nmetrics = ["namesake:score"]')
        assert swarmscope.run(f"{folder}/s.toml", report=False).run_metrics["score"][0] == value
    assert len(list(Path("results").iterdir())) == 2


def test_a_users_metric_keeps_its_name_and_its_units_beside_a_built_in_namesake(run):
    for _ in range(2):

        def top_share(log):
            return 42

        result = run({"world": Race, "metrics": [top_share]}, nulls=19)
        cell = result.cells.filter(metric="top_share")
        assert cell.select("mean", "null").row(0) == (42, None)
        assert "4200" not in result._repr_html_()
        assert result.findings[0].numbers["value"] < 1 and "takes the place" in result.warnings[0]
