"""Whatever a user puts in a result folder survives every command."""

import json
import os
import shutil
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

import pytest

import swarmscope
from swarmscope.document import drawing
from swarmscope.log import Log
from swarmscope.results.own_files import RECORD
from tests.support.commands import command
from tests.support.studies import claims, hidden_code, snapshot

PLACES = [
    *("notes.txt", "manifest.json", "predictions-mine.jsonl", "journal.old.jsonl"),
    *("export/mine.csv", "export/deep/er.csv", "inputs/0-mine.json"),
    *(f"figures/mine.{kind}" for kind in ("svg", "pdf", "csv")),
    *("log/notes.txt", "log/events/mine.parquet", "log/events/000007.parquet"),
    *("log/calls/mine.parquet", "log/runs/deep/000000.parquet", "log/log/manifest.json"),
]


@pytest.fixture(autouse=True)
def quick_figures(monkeypatch):
    """Rendering is most of a report's time, and a figure's content does not matter here."""
    monkeypatch.setattr(drawing, "_plotted", lambda figure: (b"drawn", b"drawn"))


@pytest.fixture
def edges():
    Path("edges.csv").write_text("from,to,text\na,b,hello\nb,a,hi\na,c,bye\n")
    return "edges.csv"


def plant(folder, places=PLACES):
    files = {Path(folder, place): f"my {place}".encode() for place in places}
    for file, content in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return files


def names(folder):
    return {file.relative_to(folder).as_posix() for file in snapshot(folder)} - {".lock"}


def test_planted_files_survive_every_command(run, audit, edges):
    study = hidden_code(2, agents=8, epochs=1)
    rise = {"metric": "top_share", "factor": "primacy", "levels": [0, 9], "direction": "increase"}
    planned = study | {"factors": {"primacy": [0, 9]}, "hypotheses": [rise]}
    Path("counts.txt").write_text("1\n1\n2\n3\n5\n8\n")
    quiet = {"progress": False}
    commands = {
        "study": lambda page: run(study, out="study", report=page),
        "audit": lambda page: audit(edges, out="audit", report=page, export="csv" * page),
        "copy": lambda page: swarmscope.report("audit", out="copy", nulls=0, redact=page),
        "fork": lambda page: swarmscope.fork(
            "study", round=1, remove="hub", out="fork", nulls=0, report=False, **quiet
        ),
        "twin": lambda page: swarmscope.twin("study", out="twin", report=page, **quiet),
        "fit": lambda page: swarmscope.fit("counts.txt", bootstrap=0, gof=0, out="fit"),
        "power": lambda page: swarmscope.power(planned, simulations=20, out="power", **quiet),
    }
    planted = {}
    for folder, write in commands.items():
        write(True)
        planted |= plant(folder)
        Path(folder, "log/empty").mkdir()
        write(False)
        assert Path(folder, "log/empty").is_dir()
    assert names("study") >= {"summary.json"} and "report.html" not in names("study")
    assert {name for name in names("audit") if name.startswith(("figures", "export"))} < {*PLACES}
    assert swarmscope.report("audit", nulls=0).runs == audit("audit", out="again").runs == 1
    assert swarmscope.replay("study", **quiet).status == "identical"
    assert len(swarmscope.load("study").log.runs) == 2
    assert planted.items() <= snapshot(".").items()
    assert not list(Path().rglob("*.yours*")) and not list(Path().rglob(".*.draft"))


def test_a_file_that_is_in_the_way_or_was_edited_is_kept_under_another_name(audit, edges, caplog):
    audit(edges, out="out", export="graphml")
    plant("out", ["export/events.csv", "export/events.yours.csv", "export/graph.graphml"])
    plant("out", ["summary.md"])
    audit(edges, out="out", export="csv")
    assert "hello" in Path("out/export/events.csv").read_text()
    assert Path("out/export/events.yours-2.csv").read_text() == "my export/events.csv"
    assert Path("out/export/events.yours.csv").read_text() == "my export/events.yours.csv"
    assert Path("out/export/graph.graphml").read_text() == "my export/graph.graphml"
    assert Path("out/summary.yours.md").read_text() == "my summary.md"
    assert "kept as summary.yours.md" in caplog.text


def test_a_file_with_the_name_of_a_new_part_is_kept(audit, edges):
    audit(edges, out="out")
    plant("out", ["log/edges/000000.parquet"])
    assert len(audit(edges, out="out", topology=[("a", "b")]).log.table("edges")) == 1
    assert Path("out/log/edges/000000.yours.parquet").read_text() == "my log/edges/000000.parquet"


def test_a_report_keeps_the_exports(audit, edges):
    before = snapshot(audit(edges, out="out", export="csv").out / "export")
    assert snapshot(swarmscope.report("out", nulls=0).out / "export") == before
    audit(edges, out="out")
    assert not Path("out/export").exists() and not Path("out/figures").exists()


@pytest.mark.parametrize("record", [None, "{torn", "[1]", '[[1, 2], ["a", []]]'])
def test_without_a_record_only_names_that_we_could_have_written_are_removed(audit, edges, record):
    audit(edges, out="out", export="csv,parquet,graphml", report=True)
    Path("out", RECORD).write_text(record) if record else Path("out", RECORD).unlink()
    places = [*PLACES, "twin.toml", "predictions.jsonl", "run_metrics.parquet"]
    plant("out", places)
    audit(edges, out="out")
    assert names("out") == names(audit(edges, out="fresh").out) | {*places}


def test_an_edited_record_or_a_link_removes_nothing_outside(audit, edges):
    audit(edges, out="out", export="csv")
    for name in ("export", "log"):
        shutil.move(f"out/{name}", f"elsewhere/{name}")
        Path("out", name).symlink_to(f"../elsewhere/{name}")
    outside = plant("elsewhere", ["a.txt"]) | snapshot("elsewhere")
    digest = sha256(b"my a.txt").hexdigest()
    paths = ["../elsewhere/a.txt", "export/../a.txt", f"{Path.cwd()}/elsewhere/a.txt", ".", ""]
    record = json.loads(Path("out", RECORD).read_text()) + [[path, digest] for path in paths]
    Path("out", RECORD).write_text(json.dumps(record))
    audit(edges, out="out", export="parquet")
    assert snapshot("elsewhere") == outside
    assert Path("out/export.yours").is_symlink() and Path("out/export/events.parquet").exists()


class Killed(BaseException):
    pass


def test_a_kill_at_any_step_loses_nothing_and_leaves_nothing(audit, edges, monkeypatch, ask_only):
    ask_only()
    places = ["export/mine.csv", "log/notes.txt", "log/events/000007.parquet"]
    audit(edges, out="start", export="csv")
    plant("start", places)
    expected = names(audit(edges, out="fresh").out) | {*places}

    def dying(real, steps):
        # Once killed, every later step fails too, so nothing is tidied on the way out.
        def step(*arguments, **options):
            if next(steps) <= 0:
                raise Killed
            return real(*arguments, **options)

        return step

    for last in count():
        out, steps, done = shutil.copytree("start", f"out{last}"), count(last, -1), None
        with monkeypatch.context() as patch, suppress(Killed):
            for name in ("rename", "replace", "unlink"):
                patch.setattr(os, name, dying(getattr(os, name), steps))
            done = audit(edges, out=out, export="graphml")
        audit(edges, out=out)
        assert names(out) - {f".{RECORD}.draft"} == expected, last
        assert all(Path(out, place).read_text() == f"my {place}" for place in places)
        assert len(Log.open(out).events) == 3
        if done:
            break
    assert last > 15


def test_predictions_are_replaced_and_stay_out_of_a_folder_for_sharing(run, provider):
    task = {"instance_id": "a__b-1", "problem_statement": "Mend it."}
    Path("tasks.jsonl").write_text(json.dumps(task))
    study = claims(1, task="tasks.jsonl", rounds=1, agents=2)
    out = run(study, model="openai/m", base_url=provider.url, redact=True).out
    planted = plant(out, ["predictions-2.jsonl"])
    swarmscope.report(out, out="copy", nulls=0)
    assert "predictions.jsonl" in names(out) & names("copy")
    for folder in (out, "copy"):
        Path(folder, RECORD).unlink()
    run(study, model="openai/m", base_url=provider.url, out=out)
    command("report", out, "--out", "copy", "--nulls", 0, "--redact")
    assert "predictions.jsonl" not in names("copy") and planted.items() <= snapshot(out).items()
