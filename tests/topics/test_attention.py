"""The hidden code's metrics against plain loops over the log, and worked examples."""

from collections import Counter, defaultdict
from statistics import fmean

import numpy as np
import pytest
from scipy import stats

from tests.support.studies import hidden_code


def plain_metrics(log):
    events = log.events.to_dicts()
    rosters = {(s["round"], s["agent"]): s["items"] for s in log.table("shown").to_dicts()}
    messages = [e for e in events if e["kind"] == "message"]
    followers, used, leaders = Counter(), defaultdict(set), []
    followers.update({e["target"]: e["value"] for e in events if e["kind"] == "fake_followers"})
    led, chance, early, slots = (
        defaultdict(list),
        defaultdict(list),
        defaultdict(list),
        defaultdict(list),
    )
    for round in range(30):
        before = Counter(followers)
        top = {agent for agent, count in before.items() if count == max(before.values())}
        for e in (e for e in events if e["round"] == round and e["kind"] in ("message", "follow")):
            taken = used[e["agent"], e["kind"] == "message" and round + 1]
            options = set(rosters[round, e["agent"]]) - taken
            taken.add(e["target"])
            followers[e["target"]] += e["kind"] == "follow"
            led[e["kind"]].append(e["target"] in top)
            chance[e["kind"]].append(len(top & options) / len(options))
            if round == 0:
                early[e["kind"]].append(rosters[0, e["agent"]].index(e["target"]) < 2)
                slots[e["agent"]] += early[e["kind"]][-1:] if e["kind"] == "message" else []
        leaders.append({a for a, count in followers.items() if count == max(followers.values())})
        first_counts = first_counts if round else [-followers[agent] for agent in range(20)]  # noqa: F821

    def by_epoch(kind):
        return [
            Counter(e["target"] for e in events if (e["kind"], e["epoch"]) == (kind, k))
            for k in range(5)
        ]

    def gini(got):
        return sum(abs(got[a] - got[b]) for a in range(20) for b in range(20)) / (40 * got.total())

    received = Counter(m["target"] for m in messages)
    hub = max(range(20), key=received.get)
    solvers = {e["epoch"]: e["agent"] for e in reversed(events) if e["kind"] == "solve"}
    hubs = [[a for a in got if got[a] == max(got.values())] for got in by_epoch("message")]
    return {
        "top_share": fmean(max(got.values()) / got.total() for got in by_epoch("message")),
        "gini": fmean(map(gini, by_epoch("message"))),
        "endorsement_gini": fmean(map(gini, by_epoch("endorse"))),
        "hub_share": received[hub] / len(messages),
        "hub_overload": max(Counter(m["round"] for m in messages if m["target"] == hub).values())
        / 2,
        "hub_early_rank": stats.rankdata(first_counts)[hub],
        "lock_in_round": next(
            r + 1 for r in range(30) if all(x == leaders[-1] for x in leaders[r:])
        )
        if len(leaders[-1]) == 1
        else None,
        "solve_rate": len(solvers) / 5,
        "solver_is_hub": fmean((a in hubs[k]) / len(hubs[k]) for k, a in solvers.items())
        if solvers
        else None,
        "primacy_share": fmean(early["message"] + early["follow"]),
        "primacy_follow_share": fmean(early["follow"]) if early["follow"] else None,
        "primacy_only_share": fmean(all(own) for own in slots.values() if own),
        "leader_follow_share": fmean(led["follow"]),
        "leader_message_share": fmean(led["message"]),
    }, {f"leader_{kind}_share": fmean(values) for kind, values in chance.items()}


@pytest.mark.parametrize("seed", range(4))
def test_metrics_match_plain_loops(run, seed):
    weights = {
        "primacy": 2,
        "reply": 1,
        "social_proof": seed / 2,
        "follow_rate": 0.3,
        "message_rate": 0.6,
    }
    result = run(
        hidden_code(1, popularity="shown", fake_followers=1, memory=seed < 2, **weights), seed=seed
    )
    metrics, chances = plain_metrics(result.log)
    assert result.run_metrics.select(list(metrics)).to_dicts()[0] == pytest.approx(metrics)
    nulls = dict(result.cells.select("metric", "null").rows())
    assert {name: nulls[name] for name in chances} == pytest.approx(chances)


def test_uniform_agents_do_as_chance_says(run):
    cells = run(hidden_code(200, message_rate=0.6, follow_rate=0.3)).cells.drop_nulls("null")
    # Whoever gets most mail does tend to solve first, however evenly it is sent.
    cells = cells.filter(cells["metric"] != "solver_is_hub")
    assert len(cells) == 5
    for cell in cells.to_dicts():
        assert abs(cell["mean"] - cell["null"]) < 3.5 * cell["sd"] / np.sqrt(cell["n"]), cell[
            "metric"
        ]


def test_words_offers_and_stale_clues_are_counted(run):
    def agent(view, rng):
        """The first name offers to collect, and gets all mail. In epoch 2 it repeats an old
        clue."""
        first = min(view.everyone)
        if view.agent != first:
            return {"messages": [{"to": first, "text": "I believe you"}], "notes": "Followers LIE"}
        clue = view.notes or ". ".join(view.clues)
        text = "I can collect the clues" if view.epoch == 1 else clue
        return {"messages": [{"to": view.roster[0], "text": text}], "notes": clue}

    study = hidden_code(1, agents=4, epochs=2, rounds_per_epoch=1, policy=agent)
    result = run(study | {"words": ["follower*", "lie"]})
    counts = {(w["kind"], w["word"]): (w["count"], w["texts"]) for w in result.to_dict()["words"]}
    assert counts == {
        ("message", "follower*"): (0, 8),
        ("message", "lie"): (0, 8),
        ("note", "follower*"): (6, 8),
        ("note", "lie"): (6, 8),
    }
    expected = stats.spearmanr([1, 0, 0, 0], [3, 1, 0, 0]).statistic, 1 / 4
    assert result.run_metrics.select("offer_attention", "stale_message_share").row(
        0
    ) == pytest.approx(expected)


def test_a_guess_of_last_epochs_code_is_stale(run):
    small = {"agents": 2, "epochs": 2, "rounds_per_epoch": 1}
    facts = run(hidden_code(1, **small)).log.table("facts")
    code = facts.filter(facts["agent"].is_null())["value"][0]
    result = run(hidden_code(1, **small, policy=lambda view, rng: {"guess": code, "notes": "sure"}))
    assert result.run_metrics.select("solve_rate", "stale_guess_share").row(0) == (0.5, 1)


def test_published_values_stand_beside_the_measured_ones(run):
    result = run("follower-counts", runs=2, set={"memory": True}, report=True)
    rows = [row for row in result.to_dict()["expected"] if row["metric"] == "top_share"]
    assert [row["value"] for row in rows] == [0.10, 0.25]
    assert [row["measured"] for row in rows] == pytest.approx(
        result.cells.filter(metric="top_share")["mean"].to_list()
    )
    page = result.report.read_text(encoding="utf-8")
    assert "Beside the published values" in page and "not tuned" in page
    for figure in ("top_share", "followers_curve", "networks", "roster_curve", "message_weights"):
        assert f'id="figure-{figure}"' in page
