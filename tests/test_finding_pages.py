"""Every finding that the product can give has a page in the manual, and no other page is there."""

import re
from pathlib import Path

import pytest

from swarmscope.topics.profiles import DETECTORS

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "docs/findings"
SECTIONS = ["What it means", "What to do about it", "When it can mislead"]
# Commands that analyse no log, such as `compare` and `power`, make findings without a detector.
MADE_DIRECTLY = {
    id
    for file in (ROOT / "src/swarmscope").rglob("*.py")
    for id in re.findall(r'\bFinding\(\s*(?:id=)?"(\w+)"', file.read_text("utf-8"))
}
IDS = sorted({detector.id for detector in DETECTORS} | MADE_DIRECTLY)


def page(name):
    return (FOLDER / f"{name}.md").read_text("utf-8")


def test_the_pages_are_those_of_the_findings():
    assert sorted(file.stem for file in FOLDER.glob("*.md")) == sorted([*IDS, "index"])


def test_the_index_lists_each_finding_once_under_its_title():
    listed = re.findall(r"(?m)^\| \[`(\w+)`\]\(\1\.md\) \| (.+) \|$", page("index"))
    assert sorted(listed) == [(id, page(id).splitlines()[0].removeprefix("# ")) for id in IDS]


@pytest.mark.parametrize("id", IDS)
def test_a_page_has_a_question_an_example_and_the_three_sections(id):
    opening, *parts = re.split(r"(?m)^## (.*)\n", page(id))
    assert re.match(rf"# .+\?\n\n`{id}` is a \*\*(problem|note)\*\*", opening)
    assert parts[::2] == SECTIONS
    meaning, steps, limits = parts[1::2]
    assert "\n> " in meaning
    assert "\n- " in steps
    assert "](../calibration.md#" in limits


def test_a_page_has_the_question_and_severity_of_its_detector():
    # One of the two detectors of `unused_edges` only ever says why it is not measurable.
    for detector in (one for one in DETECTORS if one.id != "unused_edges" or one.is_problem):
        text = " ".join(page(detector.id).split())
        assert detector.question in text
        assert f"`{detector.id}` is a **{'problem' if detector.is_problem else 'note'}**" in text
