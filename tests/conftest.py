import json
import os
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

import swarmscope
from swarmscope.document import drawing
from swarmscope.document.drawing import STYLE
from swarmscope.models import retries
from swarmscope.study import profile
from swarmscope.topics.profiles import AUDIT, STUDY
from tests.support.provider import Provider
from tests.support.studies import asking

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.support.browser"]
SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees a real key or address, writes beside the source, or waits long to retry."""
    for name in list(os.environ):
        if name.startswith(
            ("OPENAI_", "ANTHROPIC_", "OPENROUTER_", "OLLAMA_", "LANGSMITH_", "LANGCHAIN_", "OTEL_")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.002)


@pytest.fixture(autouse=True)
def quick_fonts(monkeypatch):
    """Embedding TrueType fonts in PDFs takes a third of a page's time. One test checks them."""
    style = matplotlib.rc_params_from_file(STYLE, use_default_template=False)
    monkeypatch.setattr(drawing, "STYLE", {**style, "pdf.fonttype": 3})


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "the reference data in ../shared is absent"
        )
    return SHARED


@pytest.fixture
def run(tmp_path):
    """`swarmscope.run`, quiet and without a report, into a new folder unless one is given."""
    folders = (tmp_path / f"out{number}" for number in range(1000))

    def quietly(study, **options):
        defaults = {"out": next(folders), "report": False, "progress": False, "nulls": 0}
        return swarmscope.run(study, **defaults | options)

    return quietly


@pytest.fixture
def ask_only(monkeypatch):
    """From this call on, `run` and `audit` look for the named findings alone."""

    def narrow(*ids):
        monkeypatch.setattr(profile, "STUDY", asking(STUDY, *ids))
        monkeypatch.setattr(profile, "AUDIT", asking(AUDIT, *ids))

    return narrow


@pytest.fixture
def cli():
    def invoke(*arguments, code=0):
        command = [sys.executable, "-m", "swarmscope", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        if "--json" in arguments:
            done.json = json.loads(done.stdout, parse_constant=pytest.fail)
        return done

    return invoke


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
def audit():
    return lambda *paths, **options: swarmscope.audit(
        *paths, **{"report": False, "nulls": 0} | options
    )
