"""What a user's world can ask of its run: tasks, options, parents, measures and a judge."""

import json
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

import swarmscope
from calibration.own_worlds import Featured, Feed
from swarmscope import InputError, PlainWorld
from swarmscope.engine.plain.hook import has_hook
from swarmscope.stats.random import keys
from swarmscope.stats.reply_null import simulate
from swarmscope.testing import check_world
from swarmscope.topics.traffic.null_input import traffic_of
from tests.support.provider import completion, obliging
from tests.support.studies import assert_same_logs, findings

MANUAL = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")


class Idle(PlainWorld):
    agents: int = 3
    rounds: int = 3

    def start(self, run):
        return []

    def view(self, state, agent, run):
        return agent

    def scripted(self, view, rng):
        return rng.random()

    def apply(self, state, agent, action, run):
        state.append(action)


def test_a_measure_is_logged_by_round_and_its_last_value_is_a_metric(run):
    class Growth(Idle):
        rate: int = 1

        def actors(self, state, run):
            return range(run.agents if run.round != 1 else 0)

        def end_round(self, state, run):
            run.measure("size", -1)
            run.measure("size", self.rate * len(state) + run.replicate)
            run.measure("early", 1 if run.round < 2 else float("nan"))
            run.measure("scored", 1)

        def score(self, state):
            return {"scored": 7}

    hypothesis = {"metric": "size", "factor": "rate", "levels": [1, 2], "direction": "increase"}
    study = {"world": Growth, "runs": 6, "factors": {"rate": [1, 2]}, "hypotheses": [hypothesis]}
    result = run(study)
    curves = result.log.table("curves")
    assert curves.filter(run=8, metric="size")["value"].to_list() == [8, 8, 14]
    assert curves.filter(run=8, metric="early")["round"].to_list() == [0, 1]
    assert result.run_metrics.filter(run=8).select("size", "early", "scored").row(0) == (
        14,
        None,
        7,
    )
    assert findings(result, "hypothesis")[0]["verdict"] == "present"


def test_a_replicate_has_the_same_task_in_every_cell_and_the_file_is_kept(run):
    class Quiz(Idle):
        tasks: swarmscope.TaskFile | None = None

        def start(self, run):
            run.record("task", 0, text=run.task.question)
            run.measure("key", run.task.check(run.task.answer))
            run.measure("even", run.task.check("even"))
            run.measure("silence", run.task.check(None))
            return []

    rows = [
        {"id": "a", "question": "Is 1?", "choices": ["odd", "even"], "answer": 0},
        {"id": "b", "question": "Is 2?", "choices": ["odd", "even"], "answer": 1},
        {"id": "c", "question": "Is 4?", "answer": "even"},
    ]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    study = {"world": Quiz, "runs": 4, "factors": {"agents": [2, 3]}}
    result = run(study, set={"tasks": "q.jsonl"})
    assert result.log.runs["task_id"].to_list() == [*"abca"] * 2
    assert result.log.with_text()["content"][1] == "Is 2?\n\nA. odd\nB. even"
    assert result.run_metrics.select("key", "even", "silence").rows()[:4] == [
        (1, even, 0) for even in (0, 1, 1, 0)
    ]
    with pytest.raises(InputError, match=r"Quiz failed.*run.task needs a file"):
        run(study)
    Path("shop.txt").write_text("1 1\n0 3\n")
    with pytest.raises(InputError, match="holds job shops, and Quiz takes questions"):
        run(study, set={"tasks": "shop.txt"})
    Path("q.jsonl").unlink()
    assert swarmscope.replay(result.out, progress=False).status == "identical"


def test_parents_and_options_are_logged_under_the_logs_own_numbers(run):
    """The engine's own events, here violations, come between those that the world records."""
    result = run({"world": Feed, "runs": 3, "settings": {"rounds": 5}}, batch_size=2)
    for number in range(3):
        log = result.log.select([number])
        events = log.with_text()
        own = events.filter(pl.col("kind") != "violation")["event"].to_list()
        assert own != list(range(len(own)))
        made = events.filter(kind="revise").join(log.table("shown"), on=["round", "agent"])
        parents = dict(log.table("parents").select("event", "parent").rows())
        assert len(made) == len(parents) > 40
        for event, text, items in made.select("event", "content", "items").rows():
            assert parents[event] == own[int(text.split()[1])] and parents[event] in items
        sizes = Counter()
        for root in parents:
            while root in parents:
                root = parents[root]
            sizes[root] += 1
        assert result.run_metrics["tce_max"][number] == max(sizes.values())
    check_world(Feed, settings={"rounds": 3})


def test_a_feed_that_shows_popular_claims_is_not_taken_for_a_taste_for_them(run):
    result = run({"world": Feed, "runs": 10, "factors": {"logs_options": [True, False]}})
    shown, unknown = result.cells.filter(metric="attachment_beta").to_dicts()
    assert shown["low"] < 0 < shown["high"] < 0.3 < unknown["low"]


def test_parents_of_events_that_are_no_claims_get_a_warning(run):
    class Chat(Feed):
        kinds: tuple[str, str] = ("post", "reply")

    assert "no cascade is measured" in " ".join(run({"world": Chat, "runs": 1}).warnings)


def test_an_agent_that_the_world_features_is_a_hub_only_if_agents_prefer_it(run, ask_only):
    ask_only("emergent_hub", "unused_edges", "roster_primacy")
    factors = {"logs_options": [True, False], "taste": [0, 0.3]}
    result = run({"world": Featured, "runs": 8, "factors": factors}, nulls=199)
    hubs = {
        tuple(one["factors"].values()): one["verdict"] for one in findings(result, "emergent_hub")
    }
    assert hubs.pop((True, 0)) != "present" and set(hubs.values()) == {"present"}
    assert findings(result, "unused_edges")[0]["verdict"] == "not_measurable"
    assert findings(result, "roster_primacy")[0]["null"] == pytest.approx(2 / 3, abs=0.02)


@given(st.sampled_from([5, 70]), st.integers(0, 10**6), st.sampled_from([-0.5, 0, 0.7]))
def test_the_reply_null_draws_all_of_a_turns_options_and_no_others(agents, seed, replying):
    rng, messages, offers, allowed = random.Random(seed), [], [], []
    near = [[(agent + step) % agents for step in (-1, 1, 2, 3)] for agent in range(agents)]
    for round, agent in ((round, agent) for round in range(3) for agent in range(5)):
        options = near[agent]
        if rng.random() < 0.7:
            options = rng.sample(options, rng.randint(1, 3))
            offers += [(round, agent, other) for other in options]
        # An agent may also write to a neighbour that it was not shown.
        targets = rng.sample(near[agent], rng.randint(not messages, 2))
        messages += [(0, round, agent, target, 1) for target in targets]
        allowed += [{*options, *targets}] * len(targets)
    edges = np.array([(agent, other) for agent in range(agents) for other in near[agent]])
    columns = [list(np.array([(0, *row) for row in rows]).T) for rows in (messages, edges, offers)]
    traffic = traffic_of(agents, columns[0], columns[1], keys(1), True, columns[2])
    targets = simulate(traffic.history, replying, 500, keys(seed)).targets
    assert [set(drawn) for drawn in targets.T.tolist()] == allowed


class Grade(BaseModel):
    good: bool


class Contest(Idle):
    judge: swarmscope.JudgeModel = None

    def start(self, run):
        run.judge("Ready?", Grade)
        return []

    def apply(self, state, agent, action, run):
        grade = run.judge(f"Is {action} good?", Grade)
        state.append(grade.good if grade else None)

    def score(self, state):
        return {"good": state.count(True), "ungraded": state.count(None)}


def test_a_judge_is_counted_budgeted_resumed_replayed_and_forked(run, provider):
    study = {"world": Contest, "runs": 2, "settings": {"judge": "openai/x", "max_tokens": 20}}
    model = {"base_url": provider.url, "price": (1000, 1000), "out": "contest"}
    assert run(study, dry_run=True, **model).calls == 20 and not provider.requests
    paused = run(study, budget=2.5, **model)
    assert paused.status == "paused" and 0 < len(provider.requests) < 20 and paused.cost_usd <= 2.5
    result = run(study, budget=100, **model)
    assert len(provider.requests) == len(result.log.table("calls")) == 20
    assert result.run_metrics["good"].to_list() == [9, 9]
    assert "judge 20 questions, so whatever rests on its verdicts is model-l" in result.warnings[0]
    assert swarmscope.replay("contest", progress=False).status == "identical"
    swarmscope.fork("contest", round=2, remove="A0", report=False, progress=False, nulls=0)
    assert len(provider.requests) == 20 + 2 * 2


def test_the_players_model_judges_by_default_and_an_unreadable_verdict_is_none(run, provider):
    class Played(Contest):
        Action = Grade

        def prompt(self, view):
            return "Move."

    provider.answer = lambda asked: completion("Hm") if "Is " in asked.prompt else obliging(asked)
    study = {"world": Played, "runs": 1, "settings": {"rounds": 1}}
    result = run(study, model="openai/x", base_url=provider.url)
    assert result.run_metrics.select("good", "ungraded").row(0) == (0, 3)
    assert "3 of its verdicts could not be read" in " ".join(result.warnings)


def test_a_judge_needs_a_model_except_in_the_conformance_check(run):
    class Fickle(Contest):
        def end_round(self, state, run):
            run.judge(f"Is {random.random()} good?", Grade)

    class Costly(Contest):
        judge: swarmscope.JudgeModel = "openai/x"

    with pytest.raises(InputError, match=r"Contest failed.*no model to act as judge"):
        run({"world": Contest})
    with pytest.raises(InputError, match=r"Costly.judge needs the default None"):
        run({"world": Costly})
    check_world(Contest)
    with pytest.raises(AssertionError, match="not deterministic"):
        check_world(Fickle, settings={"judge": "openai/x"})
    with pytest.raises(InputError, match="calls no model"):
        check_world(Contest, settings={"model": "openai/x"})


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda run: run.measure("a b", 1), "cannot be 'a b'"),
        (lambda run: run.measure(0.5, "share"), "cannot be 0.5"),
        (lambda run: run.measure("cell", 1), "'cell' is taken"),
        (lambda run: run.measure("topology", 1), "'topology' is taken"),
        (lambda run: run.measure("share", "1"), "'share' must be a number"),
        (lambda run: run.show(3, agents=[1]), "no agent 3"),
        (lambda run: run.show(0, agents=["A1"]), "no agent 'A1'"),
        (lambda run: run.show(0, agents=[2]), "no edge to agent 2"),
        (lambda run: run.show(0, agents=1), "takes a list"),
        (lambda run: run.show(0, events=[0]), "events= holds 0"),
        (lambda run: run.show(0), "needs agents= or events="),
        (lambda run: run.record("revise", 0, parents=[-1]), "parents= holds -1"),
        (lambda run: run.record("revise", 0, parents=[None]), "parents= holds None"),
        (lambda run: run.record("revise", 0, parents=run.record("propose", 1)), "takes a list"),
        (lambda run: run.record("revise", 3, parents=[run.record("propose", 1)]), "no agent 3"),
        (lambda run: run.record("message", 3, 1), "no agent 3"),
        (lambda run: run.record("note", "A1"), "no agent 'A1'"),
        (lambda run: run.record(0, "note"), "kind first"),
        (lambda run: run.judge("Well?", Grade), "needs the field"),
        (lambda run: run.judge("Well?", bool), "Pydantic class"),
        (lambda run: run.judge(None, Grade), "must be text"),
    ],
)
def test_misuse_is_an_error_that_names_the_class_and_the_cause(run, misuse, cause):
    class Clumsy(Idle):
        def view(self, state, agent, run):
            misuse(run)

    with pytest.raises(InputError, match=f"^Clumsy.*{cause}"):
        run({"world": Clumsy, "runs": 1, "factors": {"topology": ["chain"]}})


def test_options_cannot_be_logged_after_the_choice(run):
    class Late(Idle):
        def end_round(self, state, run):
            run.show(0, agents=[1])

    with pytest.raises(InputError, match=r"Late failed.*from view"):
        run({"world": Late})


def close(world, state, run):
    world.end_round(state, run)


def test_a_world_with_its_own_uses_for_these_names_plays_as_it_would_under_others(run):
    source = """
class Old(Idle):
    tasks_: str = "no such file"
    judge_: int = 1

    def start(self, run):
        if not hasattr(run, "task_"):
            run.task_ = self.tasks_
        run.replicate_ = run.show_ = run.measure_ = run.judge_ = run.has_judge_ = self.judge_
        return []

    def apply(self, state, agent, action, run):
        state.append(action)
        if len(state) % run.agents == 0:
            self.end_round_(state, run)

    def end_round_(self, state, run):
        run.record("ruling", run.agents, run.judge_, f"{run.task_} {run.rng.random()}")
"""
    logs = []
    for text in (source, re.sub(r"_\b", "", source)):
        exec(text, names := {"Idle": Idle, "__name__": "old"})
        logs.append(run({"world": names["Old"], "runs": 2}).log)
    assert_same_logs(*logs)
    assert len(logs[1].events) == 6 and "Old.apply uses that name" in logs[1].manifest.warnings[0]


def test_the_hook_is_told_from_other_things_named_end_round():
    class Hooked(Idle):
        def end_round(self, state, run):
            state.end_round()

    class Extended(Hooked):
        def end_round(self, state, run):
            super().end_round(state, run)

    class Indirect(Hooked):
        def apply(self, state, agent, action, run):
            close(self, state, run)

    class Setting(Idle):
        end_round: int = 3

    class Other(Idle):
        def end_round(self, state):
            pass

    assert has_hook(Hooked) == has_hook(Extended) == (True, [])
    assert has_hook(Setting) == has_hook(Idle) == (False, [])
    for world, why in ((Indirect, "close uses that name"), (Other, "not (self, state, run)")):
        is_called, (warning,) = has_hook(world)
        assert not is_called and why in warning


def test_a_model_plays_the_manuals_naming_game(run, provider):
    def says_dax(asked):
        met = json.loads(re.search(r"agents (\[.*?\])", asked.prompt)[1])
        return completion(json.dumps({"name": "dax", "to": met[0]}))

    code = re.search(r"(?s)```python\n(from collections.*?)\ncheck_world\(", MANUAL)[1]
    exec(code, names := {"__name__": "naming"})
    provider.answer = says_dax
    study = {"world": names["NamingGame"], "runs": 1, "settings": {"agents": 4, "rounds": 2}}
    result = run(study, model="openai/x", base_url=provider.url)
    assert result.log.table("curves")["value"].to_list() == [1, 1]
    assert result.run_metrics["violations"][0] == 0
    assert any("heard ['dax'" in asked.prompt for asked in provider.requests)
