"""A real language model through a real llama-server. Run by `make test-model`."""

import pytest

import swarmscope
from tools import local_model

pytestmark = pytest.mark.real_model


@pytest.fixture(scope="module", autouse=True)
def downloaded():
    try:
        local_model.server_program(), local_model.model_file()
    except local_model.Unavailable as why:
        pytest.skip(str(why))


def test_a_real_model_plays_the_relay_and_replays_with_the_server_stopped(cli):
    study = ["density", "--runs", 1, "--set", "density=[0.4,1.0]", "--set", "messages=12"]
    with local_model.serving() as url:
        model = ["--model", "openai/smol", "--base-url", url, "--set", "max_tokens=32"]
        played = cli("run", *study, *model, "--concurrency", 2, "--out", "real", "--json").json
    print({key: played[key] for key in ("turns", "calls", "cost_usd")})
    assert (played["status"], played["runs"], played["turns"]) == ("complete", 2, 24)
    assert played["calls"]["invalid"] <= 2
    assert played["cost_usd"] is None
    assert all(cell["metrics"]["recovery"]["mean"] > 0.1 for cell in played["cells"])
    assert swarmscope.Log.open("real").table("calls")["input_tokens"].min() > 100

    replayed = cli("replay", "real", "--json").json
    assert (replayed["status"], replayed["runs"]) == ("identical", 2)
    assert replayed["calls"]["replayed"] == played["calls"]["live"]
