import re
from pathlib import Path

import pytest

import swarmscope
from swarmscope import InputError
from swarmscope.cli.values import assignments
from swarmscope.engine.inputs import Inputs
from swarmscope.study.plan import Plan
from swarmscope.study.reading import BUNDLED, read_study
from tests.support.studies import assert_same_logs, findings, relay

TOML = 'title = "Café"\nworld = "relay"\nruns = 2\n[factors]\ndensity = [0.5, 1]\n'
HYPOTHESIS = """[[hypotheses]]
metric = "recovery"
factor = "density"
levels = [0.5, 1]
direction = "increase"
"""


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("s.toml", TOML.encode()),
        ("s.toml", TOML.replace("\n", "\r\n").encode("utf-8-sig")),
        ("s.toml", TOML.encode("utf-16")),
        ("s.toml", TOML.encode("cp1252")),
        ("s.YML", "title: Café\nworld: relay\nruns: 2\nfactors:\n  density: [5e-1, 1]".encode()),
    ],
)
def test_a_study_reads_however_it_was_saved(run, name, data):
    Path(name).write_bytes(data)
    log = run(name).log
    assert log.manifest.title == "Café"
    assert_same_logs(log, run(relay(2, {"density": [0.5, 1.0]})).log)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead = 1\n" + TOML, "unknown key 'sead'. Did you mean 'seed'?"),
        (TOML + "[settings]\nagnets = 4", "unknown setting 'agnets'. Did you mean 'agents'?"),
        (TOML + "[settings]\nagents = [4, 5]", "move it to [factors]"),
        (TOML + "[settings]\nmessages = true", "'messages' must be a number"),
        (TOML + "[settings]\ndensity = 1", "both a setting and a factor"),
        (TOML + "[settings]\nruns = 1", "use --runs"),
        (TOML + '[settings]\nvisibility = "all"', "must be 'shared' or 'local', and is 'all'"),
        (TOML + '[settings]\nscenarios = "gone"', "'gone' does not exist"),
        (TOML + "messages = []", "'factors.messages' list should have at least 1 item"),
        (TOML + "messages = [4, 4.0]", "repeats a level"),
        (TOML + "messages = [nan]", "must be a finite number"),
        (TOML + '[[population]]\nmodle = "x"', "Did you mean 'model'?"),
        (TOML + "[[population]]\ncount = 3", "does not fit 8 agents"),
        (TOML + '[[population]]\nmodel = "gpt-4o"', "must be PROVIDER/NAME"),
        (TOML + '[[population]]\npolicy = "absent:agent"', "No module named 'absent'"),
        (TOML + HYPOTHESIS + "efect = 1", "'hypotheses[1].efect'. Did you mean 'effect'?"),
        (TOML + HYPOTHESIS.replace("recovery", "recover"), "Did you mean 'recovery'?"),
        (TOML + HYPOTHESIS.replace("0.5", "0.6"), "'density' has no level 0.6"),
        (TOML.replace("relay", "rely"), "Did you mean 'relay'?"),
        (TOML.replace("2", "0"), "'runs' must be greater than or equal to 1"),
        (TOML.replace("2", "9_000_000"), "past the limits"),
        (TOML + "oops", "not valid TOML"),
        ("", "the key 'world' is missing"),
    ],
)
def test_a_fault_is_named_before_anything_is_written(run, text, message):
    Path("s.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"^s.toml: .*{re.escape(message)}"):
        run("s.toml", out="out")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("world: relay\nruns: 1\nruns: 2", "line 3: not valid YAML: the key 'runs' appears twice"),
        ("world: !!python/name:os.getcwd", "not valid YAML"),
        ("world: &a [*a]", "nests deeper"),
        ("- relay", "must be a table"),
    ],
)
def test_bad_yaml_is_refused(run, text, message):
    Path("s.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        run("s.yaml")


def test_set_reads_toml_or_bare_words():
    pairs = ["a=1", "b=[0.2, 1]", "c=ring", "d=[ring,star]", "e=../x=y", 'f="1"', "g=true"]
    expected = [1, [0.2, 1], "ring", ["ring", "star"], "../x=y", "1", True]
    assert list(assignments(pairs).values()) == expected


def test_a_list_makes_a_factor_and_a_value_fixes_one(run):
    result = run("density", runs=2, set={"density": 0.6, "agents": [4, 6]})
    assert result.log.manifest.cells == [{"agents": 4}, {"agents": 6}]
    assert result.log.table("edges").group_by("run").len()["len"].sort().to_list() == [7, 7, 18, 18]
    assert {finding["verdict"] for finding in findings(result, "hypothesis")} == {"not_measurable"}


def test_model_can_be_a_factor(run, provider):
    levels = ["scripted", "openai/x"]
    result = run(relay(2, messages=3), set={"model": levels}, base_url=provider.url)
    assert result.log.agents["type"].unique(maintain_order=True).to_list() == levels
    assert result.calls.live == 6


def test_a_setting_that_changes_nothing_is_pointed_out(run):
    warnings = run(relay(topology="ring", density=0.5, temperature=1)).warnings
    assert "'temperature' has no effect" in warnings[0] and "'density' has no effect" in warnings[1]


def test_paths_start_at_the_study_file_unless_they_were_typed(run):
    Path("lab").mkdir()
    Path("lab/s.toml").write_text('world = "relay"\n[settings]\nscenarios = "facts.json"')
    for folder in ("lab", "."):
        content = f'{{"scenario_id": "{folder}", "per_agent_knowledge": [["ant"]]}}'
        Path(folder, "facts.json").write_text(content)
    assert run("lab/s.toml").log.runs["scenario"][0] == "lab"
    assert run("lab/s.toml", set={"scenarios": "facts.json"}).log.runs["scenario"][0] == "."


@pytest.mark.parametrize("name", BUNDLED)
def test_init_writes_a_copy_that_is_the_same_study(name):
    copy = swarmscope.init(name)
    copied, bundled = (Plan(s.study, Inputs(s.folder, ())) for s in map(read_study, (copy, name)))
    assert copied.manifest().study_hash == bundled.manifest().study_hash
    with pytest.raises(InputError, match="already exists"):
        swarmscope.init(name)


def test_what_would_quietly_change_the_numbers_is_pointed_out(run):
    Path("s.json").write_text('{"per_agent_knowledge": [["ant"]], "expected_facts": ["bee"]}')
    assert "no agent's facts can recover 'bee'" in run(relay(scenarios="s.json")).warnings[0]
    stray = {"edges": [["al", "bo"], ["bo", "al"], ["BO", "al"]]}
    assert "not strongly connected: BO" in run(relay(topology=stray)).warnings[0]
    diluted = run(relay(factors={"topology": ["ring", "erdos_renyi"], "density": [0.4, 1]}))
    assert "'density' has no effect" in diluted.warnings[0]
    assert diluted.findings[1].text.startswith("Averaged over topology")


def test_a_hypothesis_is_tested_where_set_fixes_its_condition(run):
    fixed, varied = (
        run("scarcity", runs=5, set={"messages": value}).findings[0] for value in (17, [17])
    )
    assert fixed.numbers["p"] == varied.numbers["p"] <= 1
