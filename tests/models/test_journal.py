import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import swarmscope
from swarmscope import Diverged
from tests.support.commands import command
from tests.support.provider import closed_url, completion, failure, obliging
from tests.support.studies import assert_same_logs, hidden_code, relay, snapshot

STUDY = relay(3, {"density": [0.3, 1.0]}, messages=5)


@pytest.fixture
def play(run, provider):
    return lambda study=STUDY, **more: run(
        study, **{"model": "openai/x", "base_url": provider.url} | more
    )


def test_the_journal_holds_the_exact_bytes_that_were_sent(play, provider):
    journal = (play().out / "journal.jsonl").read_bytes()
    assert len(provider.requests) == 30
    assert all(request.raw in journal for request in provider.requests)


def test_equal_prompts_get_their_own_samples(play, provider):
    provider.answer = lambda request: completion(json.dumps({"fact": 1 + request.number}))
    result = play(relay(1, {"degree": [2, 3]}, messages=1))
    assert provider.requests[0].raw == provider.requests[1].raw
    assert result.log.events["text"].n_unique() == 2


def test_the_order_of_replies_changes_nothing(play, provider):
    provider.delay = 0.01
    assert_same_logs(play(concurrency=1).log, play(concurrency=6).log)


def test_a_finished_study_runs_again_with_no_server(play):
    first = play()
    events = first.log.events
    again = play(out=first.out, base_url=closed_url())
    assert (again.status, again.calls.live, again.calls.replayed) == ("complete", 0, 30)
    assert again.log.events.equals(events)


def test_an_outage_pauses_scores_only_finished_runs_and_resumes_without_paying_twice(
    play, provider
):
    provider.answer = lambda r: obliging(r) if r.number < 13 else failure(503, "down")
    paused = play(concurrency=1)
    assert (paused.status, paused.runs, len(paused.log.events)) == ("paused", 2, 10)
    assert "answered 503: down" in paused.pause_reason
    assert swarmscope.replay(paused.out).status == "identical"
    provider.answer = obliging
    resumed = play(out=paused.out)
    assert (resumed.status, resumed.calls.replayed, resumed.calls.live) == ("complete", 13, 17)
    assert_same_logs(resumed.log, play().log)


def test_a_torn_last_line_is_dropped(play):
    out = play().out
    journal = out / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    assert play(out=out).calls.live == 1
    assert swarmscope.replay(out).status == "identical"


def test_replay_needs_neither_the_scenarios_nor_the_folders_place_and_writes_nothing(play):
    Path("s.json").write_text('{"per_agent_knowledge": [["ant", "bee"], ["cat"]]}')
    shutil.move(play(relay(scenarios="s.json", agents=2, density=1, messages=3)).out, "moved")
    Path("s.json").unlink()
    before = snapshot("moved")
    replayed = swarmscope.replay("moved")
    assert (replayed.status, replayed.runs, replayed.calls.replayed) == ("identical", 3, 9)
    assert snapshot("moved") == before


@pytest.mark.parametrize(
    ("old", "new"), [(b"You are A0", b"You are B0"), (b'"strict":', b'"strict" ')]
)
def test_one_edited_byte_of_a_request_shows_as_a_diff(play, provider, old, new):
    out = play().out
    journal = out / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(old, new, 1))
    lines = command("replay", out, code=1).stderr.splitlines()
    assert any(line.startswith("-") and new.decode() in line for line in lines)
    assert any(line.startswith("+") and old.decode() in line for line in lines)
    with pytest.raises(Diverged):
        play(out=out)
    assert len(provider.requests) == 30


def test_replay_notices_a_missing_reply(play):
    out = play().out
    lines = (out / "journal.jsonl").read_bytes().splitlines(keepends=True)
    (out / "journal.jsonl").write_bytes(b"".join(lines[:-1]))
    assert "journal lacks a reply" in swarmscope.replay(out).differences[0]


def test_replay_does_not_verify_a_study_with_nothing_in_it(play):
    paused = play(price=(1, 1), budget=0)
    with pytest.raises(swarmscope.InputError, match="nothing to replay"):
        swarmscope.replay(paused.out)


def test_replay_notices_an_edited_event(run):
    out = run(STUDY).out
    file = out / "log/events/000001.parquet"
    pl.read_parquet(file.read_bytes()).with_columns(target=0).write_parquet(file)
    assert "The events table differs" in swarmscope.replay(out).differences[0]


@pytest.mark.parametrize("file", ["study.lock.json", "log/manifest.json"])
def test_replay_notices_a_hypothesis_changed_after_the_fact(run, file):
    out = run("density", runs=2).out
    (out / file).write_text((out / file).read_text().replace('"decrease"', '"increase"'))
    assert swarmscope.replay(out).status == "differs"


def test_replay_takes_cells_whose_tables_differ(play):
    study = hidden_code(1, {"topology": ["complete", "star"]}, agents=3, epochs=1)
    out = play(study, model=None, set={"model": ["openai/x", "scripted"]}).out
    assert swarmscope.replay(out).status == "identical"
