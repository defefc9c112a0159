import random
import threading
from concurrent.futures import ThreadPoolExecutor

from opentelemetry.sdk.trace import TracerProvider

from swarmscope import DTI, Monitor
from tests.support.logs import edges, supervised, table


def test_it_finds_what_an_audit_of_the_same_events_does_and_says_so_once(audit):
    raised, rows = [], supervised(random.Random(0), 40)
    called = threading.Event()
    monitor = Monitor(on_finding=lambda finding: (raised.append(finding.id), called.set()))
    for pair in rows:
        monitor.record(*pair)
    assert called.wait(300)
    assert repr(monitor.findings()) == repr(audit(table(rows), nulls=None).findings)
    assert raised.count("single_point_of_failure") == 1 and monitor.faults == 0


def test_no_fault_reaches_the_host(caplog, monkeypatch):
    monitor = Monitor(on_finding=lambda finding: 1 / 0, dti=DTI(1, 1, 1), expect_hub="nobody")
    assert monitor.findings() == []
    for fields in ({"round": "soon"}, {"colour": 1}, {"parents": 3.5}, {"text": object()}):
        assert monitor.record("a", "b", **fields) is None
    monitor.integrated(object())
    monitor.span_processor().on_end(None)
    assert (monitor.due([]), monitor.faults) == ([], 7)
    for pair in supervised(random.Random(0), 10):
        monitor.record(*pair)
    assert monitor.findings() and "ZeroDivisionError" in caplog.text
    monkeypatch.setattr("swarmscope.live.monitor.analyze", None)
    assert monitor.findings() == []


def test_threads_lose_nothing_and_the_window_bounds_memory(audit):
    monitor = Monitor(window=3000)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: monitor.record("a", "b", run=n % 2), range(2000)))
    assert edges(audit(monitor)) == {("a", "b"): (2000, "stated")}
    for _ in range(2000):
        monitor.record("b", "c")
    assert audit(monitor).edges["count"].to_list() == [1000, 2000]


def test_each_run_has_its_own_trigger():
    monitor = Monitor(dti=DTI(1, 1, 2.5))
    for run in "xy":
        monitor.record("lead", kind="propose", id="plan", run=run)
        assert not monitor.record("w0", kind="revise", id=0, parents="plan", run=run)
    cascade = monitor.record("w1", kind="revise", id=1, parents=["plan"], run="x")
    assert ([*cascade.heads], monitor.due("x"), monitor.due("y")) == ([0, 1], [cascade], [])
    monitor.integrated("lead", id="both", parents=cascade.heads, run="x")
    assert (monitor.due("x"), monitor.faults) == ([], 0)


def test_a_span_processor_feeds_it(audit):
    monitor, provider = Monitor(), TracerProvider()
    provider.add_span_processor(monitor.span_processor())
    tracer = provider.get_tracer("host")

    def agent(name):
        marks = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
        return tracer.start_as_current_span(f"invoke_agent {name}", attributes=marks)

    with agent("boss"):
        for name in "aab":
            with agent(name):
                tracer.start_span("chat", attributes={"gen_ai.usage.input_tokens": 5}).end()
    assert provider.force_flush()
    provider.shutdown()
    assert audit(monitor).edges.select("target", "count", "evidence", "input_tokens").rows() == [
        ("a", 2, "nested", 10),
        ("b", 1, "nested", 5),
    ]
