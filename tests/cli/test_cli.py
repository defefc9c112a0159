import json
import subprocess
import sys
from pathlib import Path

import pytest

import swarmscope
from tests.support.commands import command
from tests.support.provider import closed_url
from tests.support.studies import relay


def test_json_keeps_the_contract_and_report_gives_it_again_from_the_log_alone():
    result = command("run", "scarcity", "--runs", 3, "--out", "out", "--no-report", "--json").json
    assert (result["status"], result["runs"], result["cost_usd"]) == ("complete", 60, 0)
    assert result["turns"] == 3 * 5 * (12 + 17 + 24 + 35)
    assert result["calls"] == {"live": 0, "replayed": 0, "invalid": 0}
    assert result["cells"][1]["factors"] == {"density": 0.2, "messages": 17}
    assert result["cells"][0]["metrics"]["messages_to_threshold"]["n"] < 3
    overall = {(e["metric"], e["factor"]) for e in result["effects"][:22]}
    assert overall == {
        (m, f) for m in result["cells"][0]["metrics"] for f in ("density", "messages")
    }
    assert json.loads(Path("out/summary.json").read_text()) == result
    assert not Path("out/report.html").exists()

    Path("out/study.lock.json").unlink()
    again = command("report", "out", "--json").json
    assert again == result | {"report": str(Path("out/report.html").absolute())}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "densty"], "Did you mean 'density'?"),
        (["run", "gone.toml"], "no such file"),
        (["run", "density", "--set", "mesages=3"], "Did you mean 'messages'?"),
        (["run", "density", "--set", "agents"], "--set takes KEY=VALUE"),
        (["run", "density", "--jobs", "0"], "--jobs must be a whole number from 1"),
        (["run", "density", "--out", "/dev/null/out"], "Not a directory"),
        (["replay", "."], "holds no log"),
        (["init", "nothing"], "no bundled study"),
    ],
)
def test_bad_input_exits_2_with_one_message(arguments, message):
    done = command(*arguments, "--json", code=2)
    assert message in done.stderr and done.stderr == f"Error: {done.json['error']}\n"
    assert not list(Path().iterdir())


def test_an_unreachable_endpoint_exits_3_with_the_command_that_resumes(cli):
    arguments = ["run", "density", "--runs", "1", "--model", "openai/x", "--base-url", closed_url()]
    done = cli(*arguments, code=3)
    assert "cannot be reached" in done.stderr and "Start the server" in done.stderr
    assert f"Resume with: swarmscope {' '.join(arguments)}" in done.stderr


def test_list_names_what_is_bundled(cli):
    listed = cli("list", "--json").json
    assert {"density", "scarcity"} <= {row["name"] for row in listed["studies"]}
    assert "erdos_renyi" in cli("list").stdout


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "swarmscope", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "typer" in modules
    assert not modules & {"numpy", "numba", "scipy", "matplotlib", "polars", "openai", "anthropic"}


def test_every_public_name_exists_and_results_display_in_a_notebook(run):
    assert all(getattr(swarmscope, name) for name in swarmscope.__all__)
    assert "Recovery" in run(relay())._repr_html_()
    assert "relay" in swarmscope.list()._repr_html_()
