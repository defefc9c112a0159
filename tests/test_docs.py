"""The manual's examples run, its links lead somewhere, and its API reference is complete."""

import inspect
import re
from pathlib import Path

import pytest

import swarmscope
from swarmscope import testing

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (swarmscope, testing)
    for name in module.__all__
    if name != "__version__"
}


def blocks(language):
    """Those of today's manual, and any others that a released one had.

    A tutorial's blocks depend on one another, so test_tutorials.py runs those.
    """
    ids, pages = {}, [page for page in PAGES if page.parent.name != "tutorials"]
    for page in [*pages, ROOT / "tests/fixtures/released/examples.md"]:
        found = re.findall(f"(?s)```{language}\n(.*?)```", page.read_text("utf-8"))
        ids = {code: f"{page.stem}-{number}" for number, code in enumerate(found)} | ids
    return [pytest.param(code, id=name) for code, name in ids.items()]


@pytest.mark.tutorials
@pytest.mark.parametrize("code", blocks("python"))
def test_a_python_example_runs_and_writes_a_report(code):
    exec(code, {"__name__": "example"})
    assert list(Path().rglob("report.html"))


@pytest.mark.tutorials
@pytest.mark.parametrize("text", blocks("toml"))
def test_a_study_file_example_runs(run, text):
    Path("example.toml").write_text(text, encoding="utf-8")
    swarmscope.init("team")
    assert run("example.toml", runs=2).status == "complete"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_page_and_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall("(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def callables():
    """Each public function, class and method, with the arguments that a user gives it."""

    def arguments(function):
        return {*inspect.signature(function).parameters} - {"self"}

    for name, thing in PUBLIC.items():
        if inspect.isfunction(thing):
            yield pytest.param(thing, arguments(thing), id=name)
        elif inspect.isclass(thing):
            is_made_by_us = issubclass(thing, swarmscope.Run | swarmscope.RunResult | Exception)
            yield pytest.param(thing, set() if is_made_by_us else arguments(thing), id=name)
            for key in vars(thing):
                method = getattr(thing, key) if not key.startswith("_") else None
                if inspect.isfunction(method) or inspect.ismethod(method):
                    yield pytest.param(method, arguments(method), id=f"{name}.{key}")


@pytest.mark.parametrize(("thing", "arguments"), list(callables()))
def test_a_docstring_describes_every_parameter_and_no_other(thing, arguments):
    assert thing.__doc__
    section = re.search(r"(?s)Parameters\n-+\n(.*?)(\n\n|$)", inspect.cleandoc(thing.__doc__))
    # An entry is a line of names, with a description indented under it.
    entries = re.findall(r"(?m)^(\S[^:\n]*).*\n +\S", section[1]) if section else []
    assert {name.strip("* ") for entry in entries for name in entry.split(",")} == arguments


def test_the_api_page_has_every_public_name():
    assert {*PUBLIC} <= {*re.findall(r"(?m)^::: (.*)", (ROOT / "docs/api.md").read_text("utf-8"))}
