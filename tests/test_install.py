"""swarmscope as a stranger installs it. Run by `make test-install`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE
from urllib.request import urlopen

import pytest

from tests.support.logs import table

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]
# Root writes to anything, unless it gives up that right.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (os.geteuid() == 0)


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel():
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    return next(Path("dist").glob("swarmscope-*.whl"))


def repository():
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("this is no git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """One environment serves both sources, since its dependencies take minutes to install."""
    folder = tmp_path_factory.mktemp("installed")
    call(sys.executable, "-m", "venv", folder)
    (folder / "home").mkdir()
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("source", [wheel, repository])
def test_a_read_only_install_runs_audits_probes_and_serves(source, installed):
    call(installed / "bin/pip", "uninstall", "--yes", "swarmscope")
    call(installed / "bin/pip", "install", "--constraint", ROOT / "requirements-dev.txt", source())
    call("chmod", "-R", "a-w", installed)
    try:
        assert subprocess.run([*UNPRIVILEGED, "touch", installed / "home/file"]).returncode
        bare = {"PATH": os.environ["PATH"], "HOME": str(installed / "home")}
        swarmscope = [*UNPRIVILEGED, installed / "bin/swarmscope"]
        call(*swarmscope, "init", "team", env=bare)
        team = ["--function", "team:answer", "--stand-in", "scripted_model:reply"]
        for arguments in (
            ["run", "density", "--runs", 3],
            ["audit", table([("a", "b"), ("b", "c"), ("c", "a")] * 9)],
            ["probe", "--tasks", "tasks.jsonl", *team, "--only", "agents"],
        ):
            printed = call(*swarmscope, *arguments, "--out", arguments[0], "--json", env=bare)
            assert json.loads(printed)["findings"]
            assert 'id="explore"' in Path(arguments[0], "report.html").read_text("utf-8")
        with subprocess.Popen(
            [*swarmscope, "view", "audit", "--json"], stdout=PIPE, env=bare
        ) as view:
            try:
                with urlopen(json.loads(view.stdout.readline())["url"]) as page:
                    assert b'id="explore"' in page.read()
            finally:
                view.terminate()
    finally:
        call("chmod", "-R", "u+w", installed)
