"""A result as Markdown, for a pull request. A log's text can set no markup and mention nobody."""

import re
from collections.abc import Iterable, Sequence

from swarmscope.document import phrases
from swarmscope.document.finding import Finding
from swarmscope.render.terminal import printable
from swarmscope.results.ci_gate import Outcome
from swarmscope.topics.comparisons import tables as digest

_MOST_ROWS = 40


def markdown(title: str, lead: str, findings: Sequence[Finding], gate: Outcome | None) -> str:
    verdict = "" if gate is None else ": gate passed" if gate.passed else ": gate failed"
    stop = "" if title.endswith((".", "?", "!")) else "."
    blocks = [f"## swarmscope{verdict}", _plain(f"{title}{stop} {lead}")]
    if gate:
        rows = ([c.rule, "failed" if c.failed else "passed", c.text] for c in gate.checks)
        blocks.append(_table(["Rule", "Result", "Why"], rows))
    if moved := [one for one in (gate.changes if gate else []) if one["value"] != one["baseline"]]:
        rows = (
            [
                f"{one['metric']} {one['where']}",
                *(phrases.number(one[k], digits=4) for k in ("baseline", "value")),
            ]
            for one in moved
        )
        blocks.append(_table(["Metric", "Baseline", "Now"], rows))
    rows = (
        [question, digest.tally(some), ""]
        if some[1:]
        else [question, digest.verdict_word(some[0]), some[0].text]
        for question, some in digest.grouped(findings)
    )
    return "\n\n".join([*blocks, _table(["Question", "Verdict", "Evidence"], rows)]) + "\n"


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    body = ["| " + " | ".join(map(_plain, row)) + " |" for row in rows]
    lines = ["| " + " | ".join(header) + " |", "|---" * len(header) + "|", *body[:_MOST_ROWS]]
    if len(body) > _MOST_ROWS:
        lines.append(f"\n{len(body) - _MOST_ROWS:,} more rows are in summary.json.")
    return "\n".join(lines)


def _plain(text: str) -> str:
    text = " ".join(printable(text).split()).replace("&", "&amp;").replace("<", "&lt;")
    # An underscore inside a word sets nothing. A zero-width space stops a mention or a link.
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return re.sub(r"@|:(?=//)|www(?=\.)", "\\g<0>&#8203;", text)
