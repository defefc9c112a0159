import socket
import sys
from pathlib import Path

import pytest

import swarmscope
from swarmscope import InputError
from swarmscope.study.execution.workers import cluster as cluster_module
from swarmscope.study.execution.workers.broker import CallBroker
from tests.support.cluster import DaskCluster
from tests.support.commands import command
from tests.support.provider import closed_url, completion, failure, obliging
from tests.support.studies import assert_same_logs, claims, hidden_code, relay

pytestmark = pytest.mark.large

CODE = hidden_code(3, {"memory": [True, False]}, agents=5, epochs=1, rounds_per_epoch=4)
CALLS = 6 * 5 * 4


@pytest.fixture(scope="module")
def cluster():
    with DaskCluster() as started:
        yield started.address


@pytest.fixture
def play(run, provider):
    return lambda study=CODE, **more: run(study, model="openai/x", base_url=provider.url, **more)


@pytest.mark.parametrize(
    "study",
    [
        relay(9, {"density": [0.3, 1.0]}),
        CODE,
        claims(3, {"integration": ["none", "dti"]}, agents=8),
    ],
    ids=lambda study: study["world"],
)
def test_a_cluster_and_local_processes_give_the_log_of_one_core(run, cluster, study):
    alone = run(study).log
    assert_same_logs(run(study, cluster=cluster).log, alone)
    assert_same_logs(run(study, jobs=2).log, alone)


def test_code_and_files_beside_the_study_reach_workers_that_cannot_see_them(cli, cluster):
    Path("helper.py").write_text("def first(facts):\n    return facts[0]\n")
    Path("mine.py").write_text(
        "import os\nimport helper\n"
        "def agent(view, rng):\n    return helper.first(view.facts)\n"
        "def process(log):\n    return os.getpid()\n"
    )
    Path("edges.csv").write_text("from,to\na,b\nb,c\nc,a\n")
    Path("study.toml").write_text(
        'world = "relay"\nruns = 40\nmetrics = ["mine:process"]\n'
        '[settings]\npolicy = "mine:agent"\ntopology = "edges.csv"\n'
    )
    flags = ["--cluster", cluster, "--batch-size", 1, "--no-report", "--nulls", 0]
    assert cli("run", "study.toml", *flags, "--out", "out", "--json").json["runs"] == 40
    assert swarmscope.Log.open("out").table("scores")["value"].n_unique() == 2


def test_models_give_the_same_log_within_one_concurrency_limit(play, provider, cluster):
    provider.delay = 0.02
    provider.answer = lambda r: completion("no") if len(r.prompt) % 7 == 0 else obliging(r)
    spread = play(cluster=cluster, concurrency=3)
    assert provider.most_open == 3
    alone = play()
    assert_same_logs(spread.log, alone.log)
    assert spread.to_dict()["calls"] == alone.to_dict()["calls"]
    assert swarmscope.replay(spread.out).status == "identical"


def test_the_budget_holds_over_all_workers_and_one_core_resumes(play, provider, cluster):
    paused = play(cluster=cluster, price=(1, 1), budget=0.02, out="out")
    assert paused.status == "paused" and 0 < len(provider.requests) * 210e-6 <= 0.02
    assert play(price=(1, 1), budget=1, out="out").status == "complete"
    assert len(provider.requests) == CALLS


def test_a_tool_runs_on_a_worker_and_is_journaled(play, cluster):
    Path("box.py").write_text('def echo(text):\n    """Repeats."""\n    return text * 2\n')
    study = claims(2, agents=8, rounds=4, tools=["box:echo"])
    spread = play(study, cluster=cluster)
    assert len(spread.log.events.filter(kind="tool"))
    assert_same_logs(spread.log, play(study).log)
    assert swarmscope.replay(spread.out).status == "identical"


def test_errors_come_back_as_they_would_on_one_core(run, play, provider, cluster):
    provider.answer = lambda request: failure(401, "bad key")
    with pytest.raises(InputError, match="Check the key"):
        play(cluster=cluster)
    Path("broken.py").write_text("def agent(view, rng):\n    return 1 / 0\n")
    with pytest.raises(InputError, match="broken:agent failed: ZeroDivisionError"):
        run(relay(policy="broken:agent"), cluster=cluster)


def test_a_killed_worker_loses_no_run_and_a_killed_scheduler_no_reply(play, provider):
    def killing(process, at):
        return lambda request: (request.number == at and process.kill(), obliging(request))[1]

    with DaskCluster() as own:
        provider.answer = killing(own.workers[0], CALLS // 2)
        survived = play(cluster=own.address)
        assert own.workers[0].poll() is not None
        assert (survived.status, len(provider.requests)) == ("complete", CALLS)
        provider.answer = killing(own.scheduler, CALLS + CALLS // 2)
        paused = play(cluster=own.address, out="out")
    assert paused.status == "paused" and "cluster" in paused.to_dict()["pause_reason"]
    assert_same_logs(play(out="out").log, survived.log)
    assert len(provider.requests) == 2 * CALLS


def test_a_cluster_without_workers_pauses(run, monkeypatch):
    monkeypatch.setattr(cluster_module, "WORKER_SECONDS", 0.5)
    with DaskCluster(workers=0) as own:
        assert "no worker" in run(relay(), cluster=own.address).to_dict()["pause_reason"]


def test_an_unreachable_scheduler_is_named_and_nothing_is_written(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    address = closed_url().replace("http", "tcp").removesuffix("/v1")
    failed = command("run", "density", "--cluster", address, "--out", "out", code=2)
    assert f"no Dask scheduler answers at '{address}'" in failed.stderr and not Path("out").exists()
    assert "object at" not in failed.stderr


def test_a_port_of_another_program_is_refused(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for scheme, cause in (("http", "web address"), ("tcp", "no reply")):
            address = f"{scheme}://127.0.0.1:{silent.getsockname()[1]}"
            assert cause in command("run", "density", "--cluster", address, code=2).stderr


def test_without_dask_the_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"swarmscope\[cluster\]"):
        run(relay(), cluster=closed_url())


def test_a_lost_connection_pauses_and_never_passes_for_a_complete_study(play, cluster, monkeypatch):
    take = CallBroker._take

    def cutting_off(broker, number, *request):
        """A run that the broker does not know is told that its line is closed."""
        take(broker, -1 if number == 2 else number, *request)

    for fault in (cutting_off, lambda *_: 1 / 0):
        monkeypatch.setattr(CallBroker, "_take", fault)
        assert play(cluster=cluster).status == "paused"


def test_a_killed_local_process_pauses(run):
    Path("fatal.py").write_text("import os\ndef agent(view, rng):\n    os._exit(9)\n")
    assert "died" in run(relay(policy="fatal:agent"), jobs=2).to_dict()["pause_reason"]
