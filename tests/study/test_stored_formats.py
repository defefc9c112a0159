"""Folders that earlier releases wrote. Never write them again: add one for each new format."""

import json
import shutil
from pathlib import Path

import pytest

import swarmscope
from swarmscope import InputError

STORED = Path(__file__).parents[1] / "fixtures/format-1"
STUDIES = ["relay", "hidden_code", "claims"]


@pytest.mark.parametrize("name", [*STUDIES, "audit"])
def test_it_opens_whole_and_gets_a_report(name):
    folder = Path(shutil.copytree(STORED / name, name))
    kept, log = json.loads((STORED / "expected.json").read_bytes())[name], swarmscope.Log.open(name)
    assert log.manifest.format_version == 1
    assert {table: len(log.table(table)) for table in kept["rows"]} == kept["rows"]
    assert dict(log.events["kind"].value_counts().rows()) == kept["kinds"]
    assert swarmscope.report(folder, nulls=9).report.exists()


@pytest.mark.parametrize("name", STUDIES)
def test_its_journal_replays(name):
    replayed = swarmscope.replay(STORED / name, progress=False)
    assert replayed.differences == [] and replayed.to_dict()["calls"]["replayed"]


@pytest.mark.parametrize("file", ["log/manifest.json", "study.lock.json"])
def test_a_newer_format_is_refused_by_name(file):
    changed = Path(shutil.copytree(STORED / "relay", "relay"), file)
    changed.write_text(json.dumps(json.loads(changed.read_bytes()) | {"format_version": 2}))
    with pytest.raises(InputError, match=f"{changed.name}: has format version 2.*Upgrade"):
        swarmscope.replay("relay")
