"""The command line, run in the test's own process, which saves seconds of imports."""

import json
import signal
import sys
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from swarmscope.cli.app import app


def command(*arguments, code=0):
    """Like the `cli` fixture. An exception that would print a traceback is raised here."""
    words, handler = list(map(str, arguments)), signal.getsignal(signal.SIGTERM)
    try:
        with patch.object(sys, "argv", ["swarmscope", *words]):
            done = CliRunner().invoke(app, words, catch_exceptions=False)
    finally:
        signal.signal(signal.SIGTERM, handler)
    assert done.exit_code == code, done.stderr
    assert "Traceback" not in done.stderr
    parsed = json.loads(done.stdout, parse_constant=pytest.fail) if "--json" in words else None
    return SimpleNamespace(stdout=done.stdout, stderr=done.stderr, json=parsed)
