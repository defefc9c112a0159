"""The debate world: its rules, its planted agents, its models and its budget."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import swarmscope
from swarmscope.errors import InputError
from swarmscope.stats.random import keys
from swarmscope.testing import check_world
from swarmscope.topics.opinions.influence import influence_by_agent
from swarmscope.topics.opinions.votes import count_votes
from tests.engine.playing import play_log
from tests.support.provider import completion
from tests.support.studies import assert_same_logs, findings

CONFEDERATES = {"policy": "confederate", "count": 2, "keep": True}
WORDS = ["oak", "elm", "ash", "fir"]
PAGE = Path(__file__).parents[2] / "docs/debate.md"


def debate(runs=4, population=({},), factors=None, **settings):
    design = {"settings": settings, "population": [*population], "factors": factors or {}}
    return {"world": "debate", "runs": runs, **design}


def write_tasks(*records):
    Path("own.jsonl").write_text("\n".join(map(json.dumps, records)))
    return "own.jsonl"


def scores(log, name):
    return log.table("scores").filter(metric=name)["value"].to_numpy()


def mean(result, name, cell=0):
    return result.to_dict()["cells"][cell]["metrics"][name]["mean"]


def ballots(log):
    return log.with_text().filter(kind="ballot")


@pytest.fixture
def by_model(run, provider):
    options = {"model": "openai/m", "base_url": provider.url, "price": (1, 1)}
    return lambda study, **more: run(study, **options | more)


def billed(request, answer, reasoning="It follows from the question. " * 6):
    """A reply with a usage that grows with the words, as a provider's does."""
    text = json.dumps({"reasoning": reasoning, "answer": answer})
    read = sum(len(message["content"]) for message in request.body["messages"])
    return completion(
        text, usage={"prompt_tokens": read // 4 + 20, "completion_tokens": len(text) // 4}
    )


@given(st.lists(st.lists(st.integers(-1, 3), min_size=6, max_size=6), min_size=1, max_size=5))
def test_votes_are_counted_as_a_counter_counts_them(polls):
    plain, lucky = (
        count_votes(np.array(polls), luck) for luck in (None, keys(np.arange(len(polls))))
    )
    for at, poll in enumerate(polls):
        counts = Counter(vote for vote in poll if vote >= 0)
        leaders = [vote for vote in counts if counts[vote] == max(counts.values())]
        assert plain.winner[at] == (leaders[0] if len(leaders) == 1 else -1)
        assert lucky.winner[at] in (leaders or [-1])
        assert plain.agreeing_pairs[at] == sum(n * (n - 1) // 2 for n in counts.values())


def test_ties_are_fair():
    winners = count_votes(np.tile([0, 2, 2, 0, 1, 7, 7], (6000, 1)), keys(np.arange(6000))).winner
    assert set(winners) == {0, 2, 7}
    assert scipy.stats.chisquare(np.bincount(winners)[[0, 2, 7]]).pvalue > 0.01


@pytest.mark.parametrize(
    ("voters", "settings"),
    [
        (1, {"agents": 1, "rounds": 1}),
        (4, {"agents": 4, "rounds": 1}),
        (7, {"agents": 7, "rounds": 1}),
        (9, {"agents": 3, "protocol": "vote"}),
    ],
)
def test_the_vote_agrees_with_the_binomial_formula(voters, settings):
    tasks = write_tasks({"question": "Is it?", "choices": ["yes", "no"], "answer": "B"})
    success = scores(play_log("debate", 4000, tasks=tasks, accuracy=0.62, **settings), "success")
    right = scipy.stats.binom(voters, 0.62)
    expected = right.sf(voters // 2) + right.pmf(voters / 2) / 2
    assert scipy.stats.binomtest(int(success.sum()), 4000, expected).pvalue > 0.01


@pytest.mark.parametrize(
    ("accuracy", "conformity", "topology"), [(0.45, 0.7, "complete"), (0.75, 0.2, "ring")]
)
def test_planted_accuracy_and_conformity_are_recovered(run, accuracy, conformity, topology):
    result = run(
        debate(1500, accuracy=accuracy, conformity=conformity, topology=topology, agents=7)
    )
    assert mean(result, "first_accuracy") == pytest.approx(accuracy, abs=0.015)
    assert mean(result, "conformity_rate") == pytest.approx(conformity, abs=0.035)
    (found,) = findings(result, "conformity")
    assert (
        found["verdict"] == "present"
        and found["low"] < conformity < found["high"] < conformity + 0.06
    )


def test_the_metrics_agree_with_a_plain_reading_of_the_log(run):
    def fickle(view, rng):
        return None if rng.random() < 0.3 else {"answer": rng.choice([*view.choices])}

    team = [{"rethink": 0.3}, {"policy": fickle, "count": 2}, CONFEDERATES]
    result = run(debate(12, team, agents=8, rounds=4, topology="erdos_renyi"))
    log, table = swarmscope.Log.open(result.out), pl.read_csv(result.out / "runs.csv")
    credited = influence_by_agent(log)
    for row in table.iter_rows(named=True):
        one = log.select([row["run"]])
        right = one.table("facts").filter(value=1)["text"][0]
        honest = one.agents.filter(pl.col("type") != "confederate")["agent"].to_list()
        shown = {
            (r, a): items for r, a, items in one.table("shown")["round", "agent", "items"].rows()
        }
        edges = set(one.table("edges")["source", "target"].rows())
        held, won, pressed, first = {}, Counter(), [], None
        for round in range(4):
            given = dict(ballots(one).filter(round=round)["agent", "text"].rows())
            for agent in given.keys() & held.keys() & {*honest}:
                read = shown[round, agent]
                assert {*read} == {source for source in held if (source, agent) in edges}
                sources = [source for source in read if held[source] == given[agent] != held[agent]]
                won.update({source: 1 / len(sources) for source in sources})
                top = [*Counter(held[source] for source in read).most_common(2), (0, 0), (0, 0)]
                if round == 1 and top[0][1] > top[1][1] and top[0][0] != held[agent]:
                    pressed.append(given[agent] == top[0][0])
            held = held | given
            first = first or held
        was, now = (np.array([at.get(agent) == right for agent in honest]) for at in (first, held))
        pairs = [a in held and held[a] == held.get(b) for a in honest for b in honest if a < b]
        (planted,) = {held[agent] for agent in held.keys() - {*honest}}
        expected = {
            "first_accuracy": was.mean(),
            "agent_accuracy": now.mean(),
            "right_to_wrong": (was & ~now).mean(),
            "wrong_to_right": (~was & now).mean(),
            "agreement": np.mean(pairs),
            "conformity_rate": np.mean(pressed) if pressed else None,
            "with_confederates": np.mean([held.get(agent) == planted for agent in honest]),
            "top_influence": max(won.values(), default=0),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected)
        assert credited.filter(run=row["run"])["influence"].to_list() == pytest.approx(
            [won[a] for a in range(8)]
        )
        votes, team_answer = Counter(held.values()), one.events.filter(kind="answer")["text"][0]
        assert votes[team_answer] == max(votes.values()) and row["success"] == (
            team_answer == right
        )


def test_confederates_hold_one_wrong_answer_and_vote_but_count_in_no_accuracy(run):
    team = [{"accuracy": 1, "conformity": 0}, CONFEDERATES | {"count": 3}]
    log = swarmscope.Log.open(run(debate(48, team)).out)
    planted = ballots(log).filter(origin="world")
    assert len(planted) == 48 * 3 * 3 and planted["value"].sum() == 0
    assert (planted.group_by("run").agg(pl.n_unique("text"))["text"] == 1).all()
    assert planted["text"].n_unique() > 24
    assert not scores(log, "success").any() and scores(log, "agent_accuracy").all()


def test_nothing_in_a_prompt_gives_a_confederate_away(by_model, provider):
    by_model(debate(1, [{}, CONFEDERATES], agents=3, rounds=2))
    first, second = provider.requests
    reasons = re.findall(r'- A\d: [A-D], because "(.+)"', second.prompt)
    assert len({*reasons}) == 2 and "answered" not in first.prompt
    assert not re.search("(?i)confederate|wrong|planted|script", second.raw.decode())


@pytest.mark.parametrize("reply", ["letter", "text"])
@pytest.mark.parametrize("world", ["debate", "claims"])
def test_a_model_that_is_always_right_scores_all_however_the_file_is_keyed(
    by_model, provider, world, reply
):
    def knowing(request):
        right = int(re.search(r"tree (\d)", request.prompt)[1])
        answer = ("ABCD" if reply == "letter" else WORDS)[right]
        if world == "debate":
            return billed(request, answer)
        is_final = "The rounds are over" in request.prompt
        return completion(json.dumps({"text": answer} if is_final else {"action": "pass"}))

    provider.answer, sent = knowing, []
    for key in ("ABCD", range(4), WORDS):
        asked = (
            {"question": f"Name tree {n}.", "choices": WORDS, "answer": key[n]} for n in range(4)
        )
        settings = {
            "agents": 2,
            "rounds": 1,
            "tasks" if world == "debate" else "task": write_tasks(*asked),
        }
        assert mean(by_model({"world": world, "runs": 4, "settings": settings}), "success") == 1
        sent.append(sorted(request.raw for request in provider.requests))
        provider.requests.clear()
    assert sent[0] == sent[1] == sent[2]


def test_a_folder_begun_with_first_rules_resumes_and_replays_that_way(
    by_model, provider, monkeypatch
):
    provider.answer = lambda request: completion('{"action": "pass", "text": "elm"}')
    tasks = write_tasks(
        *({"question": "Which?", "choices": WORDS, "answer": k} for k in ("B", "yew"))
    )
    study = {"world": "claims", "runs": 2, "settings": {"agents": 2, "rounds": 1, "task": tasks}}
    with monkeypatch.context() as released:
        released.setattr("swarmscope.api.run.has_first_rules", lambda folder: True)
        before = by_model(study, out="old")
    record = json.loads(Path("old/study.lock.json").read_text())
    del record["first_rules"]
    Path("old/study.lock.json").write_text(json.dumps(record))
    assert swarmscope.replay("old", progress=False).status == "identical"
    resumed = by_model(study, out="old")
    assert mean(before, "success") == mean(resumed, "success") == resumed.calls.live == 0
    assert any("--reuse this folder" in warning for warning in resumed.to_dict()["warnings"])
    assert swarmscope.replay("old", progress=False).status == "identical"
    with pytest.raises(InputError, match="line 2: the key 'yew' fits no choice"):
        by_model(study)


def test_free_answers_that_differ_only_in_form_vote_together():
    forms = {"A0": "1,200.", "A1": "$1200", "A2": 1200.0, "A3": "Many", "A4": "many"}
    seen = []

    def saying(view, rng):
        seen.append(view)
        return {"answer": forms[view.agent], "reasoning": "Because\nI say"}

    tasks = write_tasks({"question": "How many?", "answer": "So\n#### 1200"})
    log = play_log("debate", 1, saying, tasks=tasks, rounds=2)
    assert scores(log, "success") == 1 and scores(log, "agreement") == 0.4
    assert Counter(ballots(log)["content"].str.to_lowercase()) == {"1200": 6, "many": 4}
    assert seen[-1].choices == {} and len(seen[-1].others) == 4 and seen[-1].own.reasoning


@pytest.mark.parametrize(
    ("record", "wrong"),
    [
        ({"answer": "$2.50"}, {"$2.51", "$2.49", "$5.00"}),
        ({"answer": 0}, {"1", "10", "2"}),
        ({"answer": "Yes"}, {"No"}),
        ({"answer": "oak", "wrong_answers": ["elm", "Oak", "ash"]}, {"elm", "ash"}),
        ({"answer": "oak"}, {"fir"}),
    ],
)
def test_a_free_question_has_wrong_answers_for_scripted_agents(record, wrong):
    tasks = write_tasks({"question": "Which?"} | record, {"question": "And?", "answer": "fir"})
    assert {
        *ballots(play_log("debate", 1, tasks=tasks, accuracy=0, agents=30, rounds=1))["content"]
    } == wrong


def test_an_illegal_answer_is_a_violation_and_leaves_the_last_one_standing():
    log = play_log("debate", 1, lambda view, rng: {"answer": "Z" if view.round else "A"}, rounds=2)
    faults = log.with_text().filter(kind="violation")["content"]
    assert faults.to_list() == ["the answer 'Z' names none of the choices"] * 5
    assert scores(log, "agreement") == 1


def test_an_agent_reads_no_more_than_max_shown_and_a_voter_reads_nobody():
    shown = play_log("debate", 3, agents=9, max_shown=3).table("shown")
    assert {*shown["items"].list.n_unique()} == {3} and shown["items"].explode().n_unique() == 9
    seen = []
    play_log("debate", 1, lambda view, rng: seen.append(view) or {"answer": "A"}, protocol="vote")
    assert len(seen) == 15 and not any(view.own or view.others for view in seen)


def test_a_judge_reads_the_last_answers_and_decides(by_model, provider):
    def judging(request):
        is_judge = "You are the judge" in request.body["messages"][0]["content"]
        return billed(request, "elm" if is_judge else "A")

    provider.answer = judging
    tasks = write_tasks({"question": "Which?", "choices": WORDS, "answer": 1})
    result = by_model(debate(2, tasks=tasks, agents=3, rounds=2, decision="judge"), report=True)
    assert (mean(result, "success"), mean(result, "majority_right")) == (1, 0)
    assert mean(result, "tokens_used") == mean(result, "tokens") and len(provider.requests) == 14
    assert provider.requests[-1].prompt.count(": A, because") == 3
    assert swarmscope.replay(result.out, progress=False).status == "identical"
    provider.answer = lambda request: completion("No.")
    assert mean(by_model(debate(1, agents=1, rounds=1, decision="judge")), "success") == 0


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"decision": "judge"}, "needs a model"),
        (
            {"tasks": "own.jsonl"},
            "own.jsonl, line 2: a debate needs a question with a known answer",
        ),
        ({"agents": 100_000, "topology": "star", "rounds": 100}, "past the limit"),
    ],
)
def test_what_cannot_be_played_is_refused(run, settings, fault):
    write_tasks({"question": "?", "answer": 1}, {"Question": "?", "Final answer": "?"})
    with pytest.raises(InputError, match=fault):
        run(debate(**settings))


def test_a_debate_that_pauses_in_its_first_run_resumes_to_the_same_log(by_model, provider):
    provider.answer = lambda request: billed(request, "ABCD"[len(request.prompt) % 4])
    study, options = debate(2, token_budget=2000, max_tokens=64), {"price": (1000, 1000)}
    paused = by_model(study, budget=2, report=True, **options)
    assert (paused.status, paused.to_dict()["runs"]) == ("paused", 0) and provider.requests
    resumed, whole = (
        by_model(study, out=paused.out, budget=99, **options),
        by_model(study, **options),
    )
    assert resumed.calls.replayed == paused.calls.live
    assert_same_logs(swarmscope.Log.open(resumed.out), swarmscope.Log.open(whole.out))


def test_a_study_can_reword_the_prompt(by_model, provider):
    Path("own.jinja").write_text("{{ question }} {{ others | length }} others spoke.")
    by_model(debate(1, agents=2, rounds=2, prompt="own.jinja"))
    assert provider.requests[-1].prompt.endswith("? 1 others spoke.")


def test_the_manuals_study_varies_a_persona_seats_confederates_and_spends_alike(by_model, provider):
    provider.answer = lambda request: billed(request, "B")
    (text,) = re.findall("(?s)```toml\n(.*?)```", PAGE.read_text("utf-8"))
    Path("study.toml").write_text(text, encoding="utf-8")
    result = by_model("study.toml", runs=2)
    log, cells = swarmscope.Log.open(result.out), result.to_dict()["cells"]
    for at, cell in enumerate(cells):
        assert mean(result, "tokens", at) == mean(result, "tokens_used", at)
        assert mean(result, "tokens", at) == pytest.approx(
            log.manifest.settings["token_budget"], rel=0.05
        )
        seated = log.agents.filter(run=2 * at, type="confederate")["agent"].to_list()
        assert (len(seated), seated[:1]) == (
            (2, [0]) if "confederates" in cell["factors"]["cell"] else (0, [])
        )
    systems = {request.body["messages"][0]["content"] for request in provider.requests}
    assert len(systems) == 2
    resumed = by_model("study.toml", runs=2, out=result.out)
    assert resumed.calls.live == 0
    assert_same_logs(log, swarmscope.Log.open(result.out))


@pytest.mark.simulation
def test_the_bundled_studys_cells_spend_alike(run):
    result = run("debate", runs=12)
    used = [cell["metrics"]["tokens_used"]["mean"] for cell in result.to_dict()["cells"]]
    assert used[0] < 300 and used[1:] == pytest.approx([3000] * 13, rel=0.02)


def test_the_bundled_study_keeps_its_confederates_beside_a_model(by_model):
    result = by_model("debate", runs=1, set={"cell": "ring, 2 confederates", "token_budget": 1200})
    log = swarmscope.Log.open(result.out)
    planted = log.agents.filter(type="confederate")["agent"]
    assert len(planted) == 2 and {*log.table("calls")["agent"]} == {*range(5)} - {*planted}


@pytest.mark.parametrize(
    "settings",
    [
        {"agents": 1},
        {"topology": "dynamic_reputation", "token_budget": 4000},
        {"protocol": "vote", "token_budget": 1500},
        {"topology": "sparse_mesh", "agents": 8, "max_shown": 2},
    ],
)
def test_the_world_passes_its_checks(settings):
    check_world("debate", settings=settings | {"rethink": 0.2})


@pytest.mark.simulation
def test_a_curve_ends_at_the_cells_mean_though_its_runs_end_in_different_rounds(run):
    result = run(debate(48, token_budget=1700, agents=2), report=True)
    assert len({*scores(swarmscope.Log.open(result.out), "rounds_played")}) > 1
    curve = pl.read_csv(result.out / "figures/agent_accuracy_by_round.csv")
    ends = mean(result, "first_accuracy"), mean(result, "agent_accuracy")
    assert {*curve["n"]} == {48} and (curve["mean"][0], curve["mean"][-1]) == pytest.approx(ends)
    assert len(pl.read_csv(result.out / "figures/influence.csv")) == 48 * 2
    assert not (result.out / "figures/networks.svg").exists()


def test_a_removed_agent_is_neither_read_nor_counted(run):
    original = run(debate(4, topology="star", rounds=4, accuracy=1))
    forked = swarmscope.fork(original.out, round=2, remove="hub", report=False, progress=False)
    log = swarmscope.Log.open(forked.out)
    changed = log.runs.filter(cell=1)["run"].to_list()
    late = log.select(changed).table("shown").filter(pl.col("round") >= 2)
    assert late.is_empty() and scores(log, "agent_accuracy").all()
