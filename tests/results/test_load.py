import shutil
from pathlib import Path

import pytest

import swarmscope
from swarmscope import InputError
from swarmscope.folder import ResultFolder
from swarmscope.testing import assert_gate
from tests.support.logs import table
from tests.support.studies import hidden_code, snapshot


def test_a_loaded_study_is_the_one_that_ran_and_nothing_is_measured_or_written(run, monkeypatch):
    study = hidden_code(3, {"popularity": ["hidden", "shown"]}, agents=6, epochs=1)
    ran = run(study, nulls=19, fail_on="top_share>0.1")
    monkeypatch.setattr("swarmscope.analysis.pipeline.measure_runs", None)
    with ResultFolder(ran.out).locked():
        before, loaded = snapshot(ran.out), swarmscope.load(ran.out)
        assert isinstance(loaded, swarmscope.RunResult) and loaded.to_dict() == ran.to_dict()
        for name in ("cells", "effects", "choice_model", "run_metrics"):
            assert len(getattr(ran, name)) and getattr(loaded, name).equals(getattr(ran, name))
        assert [(f.id, f.factors, f.text) for f in loaded.findings] == [
            (f.id, f.factors, f.text) for f in ran.findings
        ]
        assert loaded.log.events.equals(ran.log.events) and loaded.gate == ran.gate
        assert loaded.findings[0].text in loaded._repr_html_()
        with pytest.raises(AssertionError, match="top_share is"):
            assert_gate(loaded, "top_share>0.1")
        assert snapshot(ran.out) == before


def test_a_loaded_audit_has_its_tables_wherever_its_folder_has_moved(audit):
    rows = [(a, b, 10, 0.5) for a, b in ["ab", "bc", "ca", "aé"] * 5]
    audited = audit(table(rows, "from,to,input_tokens,cost_usd"), out="first")
    loaded = swarmscope.load(shutil.move("first", "second"))
    assert loaded.out == Path("second").absolute() and loaded.runs == 1
    assert loaded.agents.equals(audited.agents) and loaded.edges.equals(audited.edges)
    assert loaded.to_networkx().edges["a", "é"]["cost_usd"] == 2.5
    loaded.export("tables", "csv")
    assert len(Path("tables/events.csv").read_text("utf-8").splitlines()) == 21


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "holds no result"),
        ("[]", "holds no result"),
        ("{", "not valid JSON"),
        ('{"cells": []}', "is damaged"),
    ],
)
def test_a_folder_without_a_whole_result_is_named(content, message):
    Path("out").mkdir()
    if content:
        Path("out/summary.json").write_text(content)
    with pytest.raises(InputError, match=f"out.*{message}"):
        swarmscope.load("out")
