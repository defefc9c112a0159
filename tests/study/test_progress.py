import re

from swarmscope.study.execution import progress
from tests.support.studies import relay

STATUS = r"\d/2 runs · [1-9]\d* calls · cost \$0\.00\d+ · \d:\d\d:\d\d left"


def test_long_work_reports_runs_calls_cost_and_time_left(run, provider, capsys, monkeypatch):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.05)
    provider.delay = 0.05
    run(relay(2, messages=12), model="openai/x", base_url=provider.url, price=(1, 1), progress=True)
    printed = capsys.readouterr()
    assert re.search(STATUS, printed.err) and not printed.out


def test_a_terminal_gets_a_bar(run, provider, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    provider.delay = 0.05
    run(relay(2, messages=20), model="openai/x", base_url=provider.url, price=(1, 1), progress=True)
    assert re.search(f"━.*{STATUS}", capsys.readouterr().err)
