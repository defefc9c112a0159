"""An audit gives the same result however its work is cut up, and whoever does it."""

import json
from pathlib import Path

import pytest

import swarmscope
from benchmarks.logs import write_chats, write_spans
from swarmscope.errors import InputError
from swarmscope.importers import pile, sharing
from swarmscope.importers.contents import Reader, stamped
from swarmscope.importers.tables.edges import Hints
from swarmscope.log.schema import TABLES
from tests.support.cluster import DaskCluster
from tests.support.harnesses import LOGS
from tests.support.logs import saved, table
from tests.support.traces import line, write_run


@pytest.fixture
def small_shares(monkeypatch):
    monkeypatch.setattr(sharing, "BYTES_A_SHARE", 60_000)
    monkeypatch.setattr(sharing, "FILES_A_SHARE", 4)
    monkeypatch.setattr(pile, "ROWS_A_PART", 150)


def every_kind(monkeypatch):
    Path("logs").mkdir()
    with monkeypatch.context() as inside:
        inside.chdir("logs")
        for write in LOGS:
            write()
        write_chats(Path("chats"), 14)
        write_spans(Path("spans.jsonl"), 0.3)
        table([("a", "b"), ("b", "b"), (" c", "a")])
        saved({"neither": "nor"}, "bad.json")
        for run in range(6):
            write_run(
                Path("claims", str(run)), [line("propose", "c0"), line("revise", "c1", ["c0"])]
            )
    return "logs"


def outcome(logs, **where):
    result = swarmscope.audit(logs, skip_bad=True, nulls=9, report=False, out="out", **where)
    tables = {name: result.log.table(name).to_dicts() for name in TABLES}
    return result.to_dict(), tables, Path("out/runs.csv").read_text("utf-8")


@pytest.mark.large
def test_processes_and_a_cluster_give_the_result_of_one_process(small_shares, monkeypatch):
    alone = outcome(logs := every_kind(monkeypatch))
    assert len(swarmscope.Log.open("out").manifest.parts) > 3
    assert any("bad.json" in warning for warning in alone[0]["warnings"])
    assert outcome(logs, jobs=2) == alone
    with DaskCluster(1) as cluster:
        assert outcome(logs, cluster=cluster.address) == alone


def test_a_worker_that_has_other_files_or_none_leaves_them_to_us(monkeypatch):
    reader, file = Reader(None, None, Hints()), stamped(path := Path(table([("a", "b")])))
    assert len(reader.files_in(str(Path.cwd()), [file]).rows) == 1
    assert reader.files_in("/no such folder", [file]) is None
    table([("a", "b"), ("b", "c")])
    assert reader.files_in(str(Path.cwd()), [file]) is None
    (found,) = sharing.contents_of([path], reader, lambda work, tasks: (None for _ in tasks))
    assert len(found.rows) == 2


def test_a_long_export_reads_as_if_whole(monkeypatch):
    lines = write_spans(Path("spans.jsonl"), 0.3).read_text().splitlines()
    Path("spans.jsonl").write_text("\n".join([*lines[:3], "", '{"a": 1}', *lines[3:]])[:-99])
    whole = outcome("spans.jsonl")
    monkeypatch.setattr(sharing, "BYTES_A_SHARE", 1000)
    shared = outcome("spans.jsonl")
    for summary, *_ in (whole, shared):
        summary["warnings"].sort()
    assert shared == whole
    assert [text.partition(" (")[0] for text in whole[0]["warnings"]] == [
        "Records that hold no span were skipped",
        "Torn last lines were dropped",
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_line_at_the_end_of_a_share_is_no_torn_last_line(audit, monkeypatch, jobs):
    monkeypatch.setattr(sharing, "BYTES_A_SHARE", 1000)
    lines = write_spans(Path("spans.jsonl"), 1.2).read_text().splitlines()
    lines[21] = lines[21][:2000]
    Path("spans.jsonl").write_text("\n".join(lines))
    with pytest.raises(InputError, match=r"spans.jsonl, line 22: not valid JSON: [^.]*\.$"):
        audit("spans.jsonl", jobs=jobs)
    result = audit("spans.jsonl", table([("a", "b")]), jobs=jobs, skip_bad=True)
    assert result.agents["name"].to_list() == ["a", "b"]


def test_an_importer_of_ones_own_runs_in_the_processes(audit):
    def importer(path):
        return json.loads(path.read_text())

    saved([{"source": "a", "target": "b"}], "one.json")
    assert audit("one.json", format=importer, jobs=2).edges["count"].to_list() == [1]


@pytest.mark.parametrize(
    ("where", "cause"),
    [({"jobs": 0}, "--jobs must be"), ({"jobs": 2, "cluster": "tcp://127.0.0.1:1"}, "Give one")],
)
def test_a_wrong_place_is_refused_before_any_work(audit, where, cause):
    with pytest.raises(InputError, match=cause):
        audit(table([("a", "b")]), out="out", **where)
    assert not Path("out").exists()
