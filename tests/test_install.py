"""swarmscope as a stranger installs it. Run by `make test-install`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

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


@pytest.mark.parametrize("source", [wheel, repository])
def test_a_read_only_install_runs_the_demo_and_an_audit(source):
    installed = Path("installed").resolve()
    call(sys.executable, "-m", "venv", installed)
    call(installed / "bin/pip", "install", "--constraint", ROOT / "requirements-dev.txt", source())
    (installed / "home").mkdir()
    call("chmod", "-R", "a-w", installed)
    try:
        assert subprocess.run([*UNPRIVILEGED, "touch", installed / "home/file"]).returncode
        bare = {"PATH": os.environ["PATH"], "HOME": str(installed / "home")}
        log = table([("a", "b"), ("b", "c"), ("c", "a")] * 9)
        for out, arguments in {"demo": ["run", "follower-counts"], "audit": ["audit", log]}.items():
            command = [*UNPRIVILEGED, installed / "bin/swarmscope", *arguments, "--out", out]
            assert json.loads(call(*command, "--json", env=bare))["findings"]
            assert 'id="explore"' in Path(out, "report.html").read_text("utf-8")
    finally:
        call("chmod", "-R", "u+w", installed)
        shutil.rmtree(installed)
