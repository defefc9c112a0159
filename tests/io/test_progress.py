import re
import time
from pathlib import Path

import pytest

from benchmarks.logs import write_chats
from swarmscope.importers import sharing
from swarmscope.importers.contents import Reader
from swarmscope.io import progress


@pytest.fixture
def slow_audit(audit, monkeypatch, capsys):
    def read_slowly(reader, paths, read=Reader.files):
        time.sleep(0.1)
        return read(reader, paths)

    def printed(**options):
        audit("chats", **options)
        return capsys.readouterr()

    for name in ("QUIET_SECONDS", "LINE_SECONDS", "_REDRAW_SECONDS"):
        monkeypatch.setattr(progress, name, 0.01)
    monkeypatch.setattr(sharing, "FILES_A_SHARE", 1)
    monkeypatch.setattr(Reader, "files", read_slowly)
    write_chats(Path("chats"), 6)
    return printed


STATUS = r"Reading: [1-5]/6 files · 0:00:\d\d left"


def test_a_long_audit_says_how_far_it_is_and_how_long_is_left(slow_audit):
    printed = slow_audit()
    assert re.search(f"(?m)^{STATUS}$", printed.err) and not printed.out
    assert slow_audit(progress=False).err == ""


def test_a_terminal_gets_one_line_that_is_redrawn(slow_audit, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert re.search(rf"\r\x1b\[2K{STATUS}", slow_audit().err)


def test_short_work_shows_nothing(slow_audit, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 600)
    assert slow_audit().err == ""


def test_the_time_left_follows_the_pace_so_far(monkeypatch):
    stage = progress._Stage("Reading", 100, "files", done=25, began=0, advanced=60)
    for now, expected in (
        (60.2, "0:03:00 left"),
        (90.2, "0:02:30 left"),
        (241, "time left unknown"),
    ):
        monkeypatch.setattr(progress.time, "monotonic", lambda now=now: now)
        assert stage.time_left == expected
