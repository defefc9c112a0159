import json
from pathlib import Path

import pytest

import swarmscope
from swarmscope import InputError
from swarmscope.folder import ResultFolder
from tests.support.provider import closed_url, failure, obliging
from tests.support.studies import relay, snapshot


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 2}, "seed is 1 there and 2 here"),
        ({"runs": 4}, "runs is 3 there and 4 here"),
        ({"set": {"messages": 9}}, 'messages is "unset" there and 9 here'),
    ],
)
def test_a_folder_with_another_study_is_refused_and_left_alone(run, change, message):
    out = run(relay()).out
    before = snapshot(out)
    with pytest.raises(InputError, match=f"holds a different study .*{message}"):
        run(relay(), out=out, **change)
    assert snapshot(out) == before


def test_a_studys_files_count_by_content_and_not_by_name(run):
    for name, fact in (("a", "ant"), ("b", "ant"), ("c", "cat")):
        Path(name).mkdir()
        Path(name, "s.json").write_text(json.dumps({"per_agent_knowledge": [[fact]]}))
    out = run(relay(scenarios="a")).out
    assert run(relay(scenarios="b"), out=out).status == "complete"
    with pytest.raises(InputError, match="different study"):
        run(relay(scenarios="c"), out=out)


def test_other_peoples_files_are_never_overwritten(run):
    Path("mine/figures").mkdir(parents=True)
    with pytest.raises(InputError, match="already holds 'figures'"):
        run(relay(), out="mine")
    with pytest.raises(InputError, match="already holds 'figures'"):
        swarmscope.report(run(relay()).out, out="mine")


def test_a_second_process_on_the_folder_is_refused(cli):
    with ResultFolder(Path("busy")).locked():
        assert "in use by another" in cli("run", "density", "--out", "busy", code=2).stderr


def test_a_start_that_got_nowhere_does_not_hold_the_folder(run, provider):
    provider.answer = lambda r: obliging(r) if r.body["model"] == "right" else failure(404, "no")
    with pytest.raises(InputError, match="Check the model's name"):
        run(relay(messages=2), out="out", model="openai/wrong", base_url=provider.url)
    assert run(relay(messages=2), out="out", model="openai/right", base_url=provider.url).runs == 3


def test_hypotheses_are_stored_before_the_first_call(run, provider):
    stored = []
    provider.answer = lambda r: (
        stored.append(Path("out/study.lock.json").read_text()) or obliging(r)
    )
    result = run(
        "density", runs=1, set={"messages": 1}, out="out", model="openai/x", base_url=provider.url
    )
    assert json.loads(stored[0])["hypotheses_hash"] == result.log.manifest.hypotheses_hash


def test_an_attempt_that_gets_less_far_keeps_the_earlier_log(run):
    first = run(relay(messages=2), out="out", model="openai/x", base_url=closed_url())
    assert (first.status, first.runs) == ("paused", 0)

    def fragile(view, rng):
        if interrupt:
            raise KeyboardInterrupt

    interrupt = False
    out = run(relay(policy=fragile)).out
    before, interrupt = snapshot(out / "log"), True
    assert run(relay(policy=fragile), out=out).runs == 3
    assert snapshot(out / "log") == before


def test_a_damaged_table_is_named(run):
    out = run(relay()).out
    (out / "log/events/000000.parquet").write_bytes(b"torn")
    with pytest.raises(InputError, match=r"000000\.parquet: is missing or damaged"):
        swarmscope.report(out)
