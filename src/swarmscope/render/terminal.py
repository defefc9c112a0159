"""A Document in a terminal. Text from logs and models cannot move the cursor or set a style."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import rich.table
from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from swarmscope.document import Document, Finding, Table
from swarmscope.document.finding import by_urgency, count_answers
from swarmscope.document.phrases import cell, counted, printable

_SCREEN_LINES, _LINES_AFTER, _LEAST_ROWS = 24, 4, 3
_STYLES = {"present": "bold blue", "absent": "bold green", "inconclusive": "bold yellow"}


@dataclass
class _AskedQuestion:
    """Its one-line answer is shown if it `is_listed`, and the reason too if it `is_explained`."""

    text: str
    findings: list[Finding]
    is_found: bool
    is_listed: bool = False
    is_explained: bool = False

    @property
    def is_urgent(self) -> bool:
        return any(one.is_a_problem or one.declared for one in self.findings)

    @property
    def is_open(self) -> bool:
        return any(one.verdict == "inconclusive" for one in self.findings)

    @property
    def answer(self) -> Text:
        first, *others = self.findings
        answer = count_answers(self.findings) if others else first.badge
        style = "bold" if others else _STYLES.get(first.verdict, "bold")
        style = "bold red" if any(one.is_a_problem for one in self.findings) else style
        return Text.assemble((f"{answer}: ", style), printable(self.text))

    def reason(self, whole: bool) -> Padding:
        """Of several cells, the first that has a yes gives it."""
        first = min(self.findings, key=lambda one: one.verdict != "present")
        said = first.text if whole or first.verdict != "present" else first.in_brief
        where = f"With {cell(first.factors)}: " if self.findings[1:] and first.factors else ""
        return Padding(printable(where + said), (0, 0, 0, 2), expand=False)


class _Screen:
    """The lines that are left, before the path of the report and the shell's prompt."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self.left = max(_SCREEN_LINES, console.height * console.is_terminal) - _LINES_AFTER

    def takes(self, content: RenderableType) -> bool:
        lines = len(self._console.render_lines(content, pad=False))
        fits = lines <= self.left
        self.left -= lines * fits
        return fits


def show(document: Document) -> None:
    """As much as fits one screen: problems first, then the other findings, then a table."""
    console, screen = _console(), _Screen(_console())
    head = Text.assemble((printable(document.title), "bold"))
    head.append("".join(f"\n{printable(line)}" for line in document.lead))
    screen.takes(head)
    questions = [
        _AskedQuestion(text, findings, is_found)
        for _, groups, is_found in by_urgency(document.findings)
        for text, findings in groups
    ]
    alone = len(questions) == 1

    def fill(some: Sequence[_AskedQuestion]) -> None:
        for question in some:
            question.is_listed = screen.takes(question.answer)
        for one in some:
            has_a_reason = one.is_listed and (one.is_urgent or len(one.findings) == 1)
            one.is_explained = has_a_reason and screen.takes(one.reason(alone))

    fill([one for one in questions if one.is_urgent or alone])
    fill([one for one in questions if one.is_found and not (one.is_urgent or alone)])
    rest = [one for one in questions if not (one.is_found or alone)]
    # A few lines are kept for the questions that may yet have a yes.
    open_ones = [one for one in rest if one.is_open][:_LEAST_ROWS]
    for question in open_ones:
        question.is_listed = screen.takes(question.answer)
    tables = [drawn for table in document.brief() if (drawn := _fitted(table, screen))]
    others = [one for one in rest if not one.is_listed]
    fill(others if len(others) <= screen.left else [])
    console.print(head)
    for question in (one for one in questions if one.is_listed):
        console.print(question.answer)
        if question.is_explained:
            console.print(question.reason(alone))
    if unlisted := [one for one in questions if not one.is_listed]:
        console.print(_tally(unlisted))
    for drawn in tables:
        console.print(drawn)


def _tally(questions: list[_AskedQuestion]) -> str:
    """Such as: 9 more questions: 4 answered no, 5 not measurable."""

    def kind(question: _AskedQuestion) -> str:
        if any(one.is_a_problem for one in question.findings):
            return "with a problem"
        answers = {one.answer.lower() for one in question.findings}
        answer = answers.pop() if len(answers) == 1 else "with mixed answers"
        return f"answered {answer}" if answer in ("yes", "no") else answer

    counts = ", ".join(f"{n} {word}" for word, n in Counter(map(kind, questions)).items())
    return f"{counted(len(questions), 'more question')}: {counts}."


def _fitted(table: Table, screen: _Screen) -> rich.table.Table | None:
    """With as many rows as fit, unless that is very few."""
    for rows in range(min(len(table.rows), screen.left), min(len(table.rows), _LEAST_ROWS) - 1, -1):
        if rows and screen.takes(drawn := _drawn(table, rows)):
            return drawn
    return None


def show_table(table: Table) -> None:
    if table.rows:
        _console().print(_drawn(table, len(table.rows)), "")


def _drawn(table: Table, rows: int) -> rich.table.Table:
    more = len(table.rows) - rows
    drawn = rich.table.Table(
        box=box.SIMPLE_HEAD,
        caption=f"and {more:,} more" if more else None,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for title in table.header:
        drawn.add_column(printable(title), overflow="fold")
    for row in table.rows[:rows]:
        drawn.add_row(*map(printable, row))
    return drawn


def show_line(text: str) -> None:
    _console().print(printable(text), soft_wrap=True)


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)
