"""The tutorials, the README's first steps and the gating recipe work as they are written.

A page is followed from top to bottom, in an empty folder:

- A block with a `title` is saved under that name.
- An `sh` block is run, unless a `<!-- not run: why -->` comment comes just before it.
- A `text` block is all that the last commands printed.
- Each paragraph of a quotation is in what they printed, or in a report that they wrote.
"""

import html
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.support.logs import saved, turn

pytestmark = pytest.mark.tutorials

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
TUTORIALS = {page.stem: page.read_text("utf-8") for page in ROOT.glob("docs/tutorials/*.md")}
STEP = re.compile(
    r"(?P<skipped><!-- not run: [^\n]+ -->\n)?"
    r'^```(?P<language>\w+)(?: title="(?P<file>[^"]+)")?\n(?P<code>.*?)^```'
    r"|(?P<quotation>(?:^>[^\n]*\n)+)",
    re.MULTILINE | re.DOTALL,
)


def shell(commands, folder=None, **variables):
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    return subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", commands],
        cwd=folder,
        # The terminal is so wide that no sentence is broken over lines.
        env=os.environ | {"PATH": path, "COLUMNS": "1000"} | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )


def reports():
    return {(file, file.stat().st_mtime_ns) for file in Path().rglob("report.html")}


def words_of(report):
    page = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", report.read_text("utf-8"))
    return html.unescape(re.sub(r"<[^>]*>", " ", page))


def follow(page):
    """Do what the page says, and return how many of its quoted outputs were checked."""
    printed, shown, checked = "", "", 0
    for step in STEP.finditer(page):
        if step["file"]:
            Path(step["file"]).write_text(step["code"], "utf-8")
        elif step["language"] == "sh" and not step["skipped"]:
            before, done = reports(), shell(step["code"])
            assert done.returncode == 0, done.stdout
            printed, written = done.stdout, (words_of(file) for file, _ in reports() - before)
            shown = " ".join(" ".join([printed, *written]).split())
        elif step["language"] == "text":
            assert printed == step["code"]
            checked += 1
        elif step["quotation"]:
            for paragraph in re.sub(r"(?m)^> ?|\*\*", "", step["quotation"]).split("\n\n"):
                assert " ".join(paragraph.split()) in shown
                checked += 1
        else:
            assert step["skipped"], f"a {step['language']} block needs a title to be saved under"
    return checked


def section(page, heading):
    return page.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def block(page, file):
    steps = STEP.finditer((ROOT / page).read_text("utf-8"))
    return next(step["code"] for step in steps if step["file"] == file)


@pytest.mark.parametrize("name", sorted(TUTORIALS.keys() - {"program"}))
def test_a_tutorial_gives_the_output_that_it_quotes(name):
    assert follow(TUTORIALS[name])


def test_the_readme_and_the_tutorial_lead_to_the_same_probe():
    """So it is played only once."""
    commands, finding = STEP.finditer(section(README, "I have a program"))
    for command in re.split(r"(?<!\\)\n", commands["code"].strip()):
        assert f"```sh\n{command}\n```" in TUTORIALS["program"]
    assert follow(TUTORIALS["program"] + finding["quotation"])


def test_the_readme_leads_to_an_audit():
    Path("my-logs").mkdir()
    saved([turn(1, "lead"), turn(2, "coder", 1)], "my-logs/spans.json")
    assert follow(section(README, "I have logs") + "\n> 1 run · 2 agents\n")
    assert reports()


def test_the_readme_leads_to_the_demo_study_and_quotes_its_finding():
    assert "swarmscope run follower-counts\n" in (ROOT / "Makefile").read_text("utf-8")
    finding = STEP.search(README)["quotation"]
    assert follow(section(README, "I have a hypothesis") + finding)


def play(steps, **programs):
    """Do what GitHub would, where each checkout holds one program. Returns the failures by step."""
    for folder, program in programs.items():
        Path(folder, "traces").mkdir(parents=True, exist_ok=True)
        Path(folder, "evaluate.py").write_text(program, "utf-8")
    failed = {}
    for step in steps:
        if failed and step.get("if") != "${{ !cancelled() }}":
            continue
        if step.get("uses", "").startswith("actions/upload-artifact"):
            Path(step["with"]["path"]).replace("artifact.html")
        elif "run" in step:
            done = shell(step["run"], step.get("working-directory"), GITHUB_STEP_SUMMARY="job.md")
            failed |= {step["name"]: done.returncode} if done.returncode else {}
    return failed


def test_the_workflow_passes_a_sound_branch_and_fails_one_that_stalls():
    def steps_but(*names):
        return [step for step in workflow["jobs"]["gate"]["steps"] if step.get("name") not in names]

    def check(result, shows_a_loop):
        summary = Path("job.md").read_text("utf-8")
        assert f"gate {result}" in summary
        assert f"| delegation_loop | {result} |" in summary
        assert f"| no change for the worse | {result} |" in summary
        assert ("Work went round" in words_of(Path("artifact.html"))) == shows_a_loop

    workflow = yaml.safe_load(block("docs/gating.md", ".github/workflows/agents.yml"))
    stalling = block("docs/tutorials/logs.md", "desk.py").replace("desk.csv", "traces/desk.csv")
    sound = stalling.replace("ticket % 4 == 3", "False")

    steps = steps_but("Install")
    assert play(steps, main=sound, branch=sound.replace("Random(1)", "Random(2)")) == {}
    check("passed", shows_a_loop=False)

    # The main branch has not changed, so its baseline is kept.
    steps = steps_but("Install", "Measure the main branch")
    assert play(steps, branch=stalling) == {"Gate the pull request": 1}
    check("failed", shows_a_loop=True)
