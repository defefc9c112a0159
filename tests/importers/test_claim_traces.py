import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

import swarmscope
from swarmscope import InputError
from tests.support.commands import command
from tests.support.studies import relay, snapshot
from tests.support.traces import line, sizes, write_run

CHAIN = [line("propose", "c0"), *(line("revise", f"c{n + 1}", [f"c{n}"]) for n in range(3))]


@pytest.mark.large
def test_the_released_traces_give_the_reference_counts_and_say_what_they_cannot_show(shared):
    def counts(group):
        totals = {
            name: {k: group["observables"][name][k] for k in one}
            for name, one in expected["all"]["observables"].items()
        }
        return {"runs": group["runs"], "events": group["events"], "observables": totals}

    expected = json.loads((shared / "expected/claim-traces.json").read_text())
    result = command(
        "audit", shared / "data/claim-traces", "--by", "topology", "--nulls", 19, "--json"
    ).json
    assert counts(result) == expected["all"]
    assert {group["by"]["topology"]: counts(group) for group in result["groups"]} == expected[
        "by_topology"
    ]
    assert result["observables"]["contradiction_burst"]["fit"] is None
    fan_in = result["observables"]["merge_fan_in"]
    assert fan_in["artefact"] and fan_in["fit"]["heavy_tail"] is None
    assert result["metrics"]["attachment_beta"]["value"] is None
    assert (
        sum(edge["count"] for edge in result["edges"])
        == sum(a["received"] for a in result["agents"].values())
        > 3000
    )
    assert sum(agent["acted"] for agent in result["agents"].values()) == result["events"]
    page = Path(result["report"]).read_text(encoding="utf-8")
    for words in (
        "artefact of pooling",
        "There is no β",
        "175 runs had no score",
        "are not failures",
    ):
        assert words in page
    assert command("report", result["out"], "--nulls", 19, "--json").json == result


@pytest.mark.parametrize(
    ("extra", "warning", "tce"),
    [
        ([line("revise", "x", ["gone"], root_claim_id="c0")], "Parents that no line makes", [4]),
        ([line("propose", "c1")], "made twice", [0, 3]),
        ([line("revise", "x", ["y"]), line("revise", "y", ["x"])], "close a cycle", [1, 3]),
        (
            [
                line("delegate", None, ["c0"], subtask_id=s, parent_subtask_id=p)
                for s, p in ("st", "ts")
            ],
            "Subtask links",
            [5],
        ),
    ],
)
def test_a_fault_is_repaired_and_reported_by_file_and_line(audit, extra, warning, tce):
    result = audit(write_run("run", CHAIN + extra))
    (text,) = result.warnings
    assert warning in text and "events.jsonl, line " in text and text[-2] in "56"
    assert sizes(result, "tce") == tce


def test_a_parent_may_be_logged_after_its_child(audit):
    result = audit(write_run("run", CHAIN[::-1]))
    assert not result.warnings and sizes(result, "tce") == sizes(result, "revision_wave") == [3]


def test_a_torn_last_line_is_dropped_and_any_other_bad_line_is_refused(audit):
    file = write_run("run", CHAIN) / "events.jsonl"
    whole = file.read_bytes()
    file.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n\r\n")[:-20])
    result = audit("run", out="out")
    assert (
        "Torn last lines were dropped (1)" in result.warnings[0] and "line 7" in result.warnings[0]
    )
    before = snapshot("out")
    for bad, message in (
        (b"{oops\n", "line 1: not valid JSON"),
        (b'{"a": 1}\n', "line 1: is not a record"),
    ):
        file.write_bytes(bad + whole)
        with pytest.raises(InputError, match=message):
            audit("run", out="out")
    assert snapshot("out") == before


def test_a_cut_off_archive_is_read_as_far_as_it_goes(audit):
    file = write_run("run", CHAIN) / "events.jsonl"
    file.with_suffix(".jsonl.gz").write_bytes(gzip.compress(file.read_bytes(), 0)[:-30])
    file.unlink()
    result = audit("run", "run")
    assert sizes(result, "tce") == [2] and "end early" in result.warnings[0]


def test_bad_arguments_are_named_and_a_study_is_never_replaced(audit, run):
    write_run("run", CHAIN)
    for options, message in (
        ({"by": "topolgy"}, "Did you mean 'topology'"),
        ({"format": "claims"}, "unknown format"),
        ({"out": run(relay()).out}, "belongs to something else"),
    ):
        with pytest.raises(InputError, match=message):
            audit("run", **options)
    with pytest.raises(InputError, match="no such file"):
        swarmscope.audit("absent")


def deep():
    yield line("propose", 0)
    yield from (line("revise", n, [n - 1]) for n in range(1, 1_000_000))


def wide():
    yield from (line("propose", n, agent=f"a{n % 512}") for n in range(50_000))
    for n in range(50_000):
        yield line(
            "merge", 50_000 + n, [(n + k) % 50_000 for k in range(40)] + [49_999 + n] * (n > 0)
        )


@pytest.mark.large
@pytest.mark.parametrize(("events", "largest"), [(deep, 999_999), (wide, 50_000)])
def test_a_million_deep_chain_and_wide_merges_fit_in_two_gigabytes(events, largest):
    write_run("run", events())
    program = (
        "import re, swarmscope\n"
        "print(swarmscope.audit('run', nulls=9).to_dict()['observables']['tce']['max'])\n"
        "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stderr
    found, kilobytes = map(int, done.stdout.split())
    print(f"{kilobytes / 2**20:.2f} GB")
    assert found == largest and kilobytes < 2 * 2**20


def test_an_audit_that_was_cut_short_can_be_run_again(audit):
    (audit(write_run("run", CHAIN), out="out").out / "summary.json").unlink()
    assert audit("run", out="out").runs == 1
