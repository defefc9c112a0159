"""Results in a terminal. Text from logs and models cannot move the cursor or set a style."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from swarmscope.document.finding import Finding
    from swarmscope.document.model import Sheet
    from swarmscope.results.run import RunResult

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = {"present": "bold green", "absent": "bold blue", "inconclusive": "bold yellow"}


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def show(result: Any) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if isinstance(result, Path):
        _line(console, f"Wrote {result}. Run it with: swarmscope run {result}")
    elif hasattr(result, "_sheet"):
        _sheet(console, result._sheet(), result.report)
    elif hasattr(result, "findings"):
        _study(console, result)
    elif hasattr(result, "sample_prompt"):
        _line(console, str(result))
    elif hasattr(result, "differences"):
        checked = f"{result.runs:,} runs and {result.calls.replayed:,} calls"
        same = result.status == "identical"
        _line(console, f"Verified: {checked} are identical." if same else "The replay differs.")
    else:
        for title, rows in result.to_dict().items():
            console.print(_table([title.capitalize(), ""], (row.values() for row in rows)))


def _study(console: Console, result: "RunResult") -> None:
    from swarmscope.topics.comparisons import tables as digest

    analysis, manifest = result._analysis, result.log.manifest
    console.print(printable(manifest.title or manifest.world), style="bold")
    console.print(printable(f"{digest.overview(analysis)}\n{digest.provenance(manifest)}"))
    factors = digest.summary_factors(analysis)
    metrics = analysis.headline[: 3 if factors else min(4, max(1, 5 - len(manifest.factors)))]
    for factor in factors or [""]:
        header, rows = digest.cell_table(analysis, metrics, factor)
        more = len(rows) - digest.MOST_ROWS
        caption = f"{more} more rows are in summary.json" if more > 0 else None
        console.print(_table(header, rows[: digest.MOST_ROWS], caption))
    _findings(console, result.findings)
    _line(
        console,
        f"\nReport: {result.report.absolute()}" if result.report else f"\nLog: {result.out}",
    )


def _sheet(console: Console, sheet: "Sheet", report: Path | None) -> None:
    console.print(printable(sheet.title), style="bold")
    console.print(printable(sheet.lead))
    for header, rows in list(sheet.tables.values())[:1]:
        more = f"{len(rows) - 15:,} more rows are in the report" if rows[15:] else None
        console.print(_table(header, rows[:15], more))
    _findings(console, sheet.findings)
    if report:
        _line(console, f"\nReport: {report}")


def _findings(console: Console, findings: list["Finding"]) -> None:
    from swarmscope.topics.comparisons import tables as digest

    for question, (first, *others) in digest.grouped(findings):
        verdict = digest.tally([first, *others]) if others else digest.verdict_word(first)
        style = "bold" if others else _STYLES.get(first.verdict, "bold")
        console.print(Text.assemble((f"{verdict}: ", style), printable(question)))
        if not others:
            console.print(Padding(printable(first.text), (0, 0, 0, 2), expand=False))


def _table(header: list[str], rows: Iterable[Iterable[str]], caption: str | None = None) -> Table:
    table = Table(box=box.SIMPLE_HEAD, caption=caption, pad_edge=False, collapse_padding=True)
    for title in header:
        table.add_column(printable(title), overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    return table


def _line(console: Console, text: str) -> None:
    console.print(printable(text), soft_wrap=True)
