import shutil

import pytest

import swarmscope
from swarmscope import InputError
from tests.support.studies import claims, hidden_code, relay

PLANTED = {"primacy": 1.5, "reply": 2, "partner": 0.5, "social_proof": 1.5}


def twin(result, **options):
    return swarmscope.twin(result.out, **{"report": False, "progress": False} | options)


def weights(fitted):
    return {row["name"]: row for row in fitted.to_dict()["weights"]}


def top_share(result):
    return result.run_metrics["top_share"].mean()


@pytest.mark.simulation
def test_a_twin_of_20_agents_recovers_their_weights_and_predicts_50(run):
    study = hidden_code(10, agents=20, popularity="shown", **PLANTED)
    pilot = run(study)
    (pilot.out / "study.lock.json").unlink()
    fitted = twin(pilot)
    found = weights(fitted)
    assert {name: found[name]["estimate"] for name in PLANTED} == pytest.approx(PLANTED, abs=0.15)
    assert fitted.held_out and all(row["identified"] for row in found.values())
    shutil.rmtree(pilot.out)
    larger = {"runs": 200, "set": {"agents": 50}}
    predicted, real = run(fitted.study, seed=2, **larger), run(study, seed=3, **larger)
    print(f"Predicted {top_share(predicted):.4f}, and found {top_share(real):.4f}.")
    assert top_share(predicted) == pytest.approx(top_share(real), rel=0.1)
    assert "Extrapolation" in (predicted.out / "summary.md").read_text("utf-8")


def test_each_type_gets_its_own_weights_and_rates(run):
    population = [
        {"name": "eager", "count": 8, "primacy": 2, "message_rate": 0.9, "follow_rate": 0.3},
        {"name": "shy", "count": 8, "primacy": 0, "message_rate": 0.4, "follow_rate": 0.05},
    ]
    fitted = twin(run(hidden_code(8, agents=16) | {"population": population}))
    for member in population:
        own = dict(fitted.weights.filter(type=member["name"]).select("name", "estimate").rows())
        assert own["primacy"] == pytest.approx(member["primacy"], abs=0.2)
        for rate in ("message_rate", "follow_rate"):
            assert own[rate] == pytest.approx(member[rate], rel=0.2)
    assert run(fitted.study).log.agents["type"].value_counts()["count"].to_list() == [64, 64]


def test_hidden_counts_leave_social_proof_unidentified(run):
    fitted = twin(run(hidden_code(4, agents=10, popularity="hidden")))
    assert not weights(fitted)["social_proof"]["identified"]
    assert fitted.findings[-1].verdict == "present" and "social_proof" in fitted.findings[-1].text


def test_a_twin_says_where_it_fails(run):
    def factional(view, rng):
        """Writes only within its half of the alphabet, which no weight can express."""
        names = sorted(view.everyone)
        side = names[:6] if view.agent in names[:6] else names[6:]
        to = rng.choice([name for name in side if name != view.agent])
        return {"messages": [{"to": str(to), "text": "hello"}]}

    fitted = twin(run(hidden_code(6, agents=12, memory=False, policy=factional)))
    verdicts = {one.numbers.get("metric"): one.verdict for one in fitted.findings}
    assert verdicts["modularity"] == "present"


@pytest.mark.simulation
def test_a_twin_of_claims_recovers_beta_and_the_mix(run):
    planted = {"beta": 1, "propose_rate": 0.1, "revise_rate": 0.4, "merge_rate": 0.3}
    planted |= {"endorse_rate": 0.1, "delegate_rate": 0, "pass_rate": 0.1}
    fitted = twin(run(claims(10, agents=32, **planted)))
    found = {name: weights(fitted)[name]["estimate"] for name in planted}
    assert found.pop("beta") == pytest.approx(planted.pop("beta"), abs=0.15)
    assert found == pytest.approx(planted, abs=0.04)
    assert run(fitted.study, runs=2).status == "complete"


def test_a_twin_of_a_model_runs_without_it(run, provider):
    study = hidden_code(2, {"memory": [True, False]}, agents=6, epochs=1, temperature=0.5)
    fitted, paid = twin(run(study, model="openai/x", base_url=provider.url)), len(provider.requests)
    assert run(fitted.study).runs == 4 and len(provider.requests) == paid


@pytest.mark.parametrize(
    ("study", "cause"),
    [
        (hidden_code(1, agents=4, epochs=1, rounds_per_epoch=1), "too little for a twin"),
        (relay(), "hidden_code or claims"),
    ],
)
def test_a_log_that_cannot_give_a_twin_is_refused(run, study, cause):
    with pytest.raises(InputError, match=cause):
        twin(run(study), out="twin")


def test_cells_that_share_their_seeds_do_not_narrow_an_interval(run):
    alone = twin(run(hidden_code(4, agents=8, epochs=1))).weights
    # Uniform agents take no notice of the counts, so the second cell repeats the first.
    both = hidden_code(4, {"popularity": ["hidden", "shown"]}, agents=8, epochs=1)
    rates = [
        w.filter(name="follow_rate").select("low", "high").row(0)
        for w in (alone, twin(run(both)).weights)
    ]
    assert rates[0] == pytest.approx(rates[1])
    one = twin(run(both, runs=1)).weights
    assert one["low"].is_null().all() and not one["identified"].any()


@pytest.mark.parametrize(
    ("counts", "sizes", "at_40"), [((2, None), [8, 12], [2, 38]), ((4, 4), [8], [20, 20])]
)
def test_a_twin_of_a_mixture_plays_at_another_size(run, counts, sizes, at_40):
    population = [{"name": name, "count": count} for name, count in zip("za", counts, strict=True)]
    fitted = twin(run(hidden_code(4, {"agents": sizes}, epochs=1) | {"population": population}))
    agents = run(fitted.study, runs=1, set={"agents": 40}).log.agents
    assert [len(agents.filter(type=f"twin of {name}")) for name in "za"] == at_40
