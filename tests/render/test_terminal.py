import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from swarmscope.document import Document, Finding, Table
from swarmscope.render.terminal import show

KINDS = [
    ("absent", "problem"),
    ("not_measurable", "note"),
    ("present", "note"),
    ("present", "problem"),
]


@pytest.fixture
def shown(capsys, monkeypatch):
    def lines(kinds, words=10, rows=5):
        findings = [
            Finding(
                f"f{at}",
                verdict,
                f"Question {at}?",
                f"Reason {at}{' word' * words}.",
                severity=severity,
            )
            for at, (verdict, severity) in enumerate(kinds)
        ]
        table = Table("Agents", ["Agent", "Sent"], [[f"agent {at}", "1"] for at in range(rows)])
        show(Document("Title", ["Lead"], findings, [], lambda: [table]))
        return [line.rstrip() for line in capsys.readouterr().out.splitlines()]

    monkeypatch.setenv("COLUMNS", "80")
    return lines


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(KINDS), max_size=40), st.integers(0, 400), st.integers(0, 40))
def test_a_summary_fits_one_screen_and_accounts_for_every_question(shown, kinds, words, rows):
    lines = shown(kinds, words, rows)
    # A blank line, the report's path and the prompt follow it.
    assert len(lines) + 3 <= 24
    listed = [line for line in lines if ": Question" in line]
    more = sum(int(line.split()[0]) for line in lines if " more question" in line)
    assert len(listed) + more == len(kinds)
    problems = min(kinds.count(KINDS[3]), 17)
    assert all(line.startswith("Yes (a problem)") for line in listed[:problems])
    assert len(listed) >= problems


def test_problems_come_first_with_their_reason_and_the_rest_is_counted(shown):
    lines = shown([KINDS[0]] * 9 + [KINDS[1]] * 6 + KINDS[2:], words=1)
    assert lines[2:7] == [
        "Yes (a problem): Question 16?",
        "  Reason 16 word.",
        "Yes: Question 15?",
        "  Reason 15 word.",
        "15 more questions: 9 answered no, 6 not measurable.",
    ]
    assert lines[-1].split() == ["agent", "4", "1"]
