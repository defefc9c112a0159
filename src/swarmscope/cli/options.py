"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def valued(placeholder: str, help: str) -> Any:
    """A flag that takes a value, which the help shows as `placeholder`."""
    return Option(metavar=placeholder, help=help)


Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Nulls = Annotated[int | None, valued("N", "Null draws [1000; fewer for large logs]. 0 skips them.")]
NoReport = Annotated[bool, Option("--no-report", help="Write the log and JSON only.")]
Xmin = Annotated[int | None, valued("K", "Fix where tails start.")]
FailOn = Annotated[
    list[str] | None,
    valued("RULE", "Exit 1 on a finding's id, or a limit such as 'top_share>0.4'."),
]
Baseline = Annotated[Path | None, valued("DIR", "An earlier result. Exit 1 if this one is worse.")]
PairBy = Annotated[str | None, valued("ATTRIBUTE", "Compare runs that share this, such as a task.")]
Margin = Annotated[
    list[str] | None,
    valued("[MEASURE=]N%", "How much worse counts [2 points for rates; 10% for amounts]."),
]
Format = Annotated[str | None, valued("NAME", "The logs' format, or module:function.")]
Columns = Annotated[
    str | None,
    valued("ROLE=COLUMN,...", "The source, target, run, time or text of a table or JSON Lines."),
]
Dates = Annotated[
    str | None, valued("ORDER", "day-first or month-first, where a table leaves it open.")
]
SkipBad = Annotated[bool, Option("--skip-bad", help="Warn of a bad file, and go on.")]
Topology = Annotated[Path | None, valued("FILE", "The configured edges.")]
ExpectHub = Annotated[list[str] | None, valued("NAME", "An agent that is a hub by design.")]
ExpectCycle = Annotated[
    list[str] | None, valued("A,B,C", "Agents that go round in a cycle by design.")
]
AuditNulls = Annotated[
    int | None, valued("N", "Null draws [199; fewer for large logs]. 0 skips them.")
]
Folder = Annotated[Path, Argument(metavar="DIR", help="The --out folder of a run.")]
Out = Annotated[Path | None, valued("DIR", "The folder to write to.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Fix a setting or weight; a list varies it."),
]
BaseUrl = Annotated[str | None, valued("URL", "The address of a compatible server.")]
Budget = Annotated[float | None, valued("USD", "A hard cap for the study, over all resumes.")]
Price = Annotated[str | None, valued("IN,OUT", "Dollars per million tokens.")]
Concurrency = Annotated[int, valued("N", "Model calls in flight.")]
Jobs = Annotated[int, valued("N", "Processes for scripted runs.")]
Cluster = Annotated[str | None, valued("ADDRESS", "A Dask scheduler whose workers play the runs.")]
Study = Annotated[str, Argument(metavar="STUDY", help="A study file, or a bundled study.")]
Include = Annotated[list[int] | None, valued("RUN", "Also embed this run in the report.")]
Redact = Annotated[
    bool, Option("--redact", help="Leave message text out of all but the log and journal.")
]
Reuse = Annotated[
    Path | None, valued("DIR", "An earlier result. Runs that both share are not paid again.")
]
Repair = Annotated[
    bool, Option("--repair", help="Go on past damaged or lost lines of the journal.")
]
Export = Annotated[list[str] | None, valued("FORMAT", "Also write csv, parquet or graphml.")]
Command = Annotated[
    list[str] | None, Argument(metavar="-- COMMAND...", help="Such as: -- python team.py")
]
Agents = Annotated[
    list[str] | None, valued("NAME=PATTERN", "Name the agent whose system prompt matches this.")
]
Ignore = Annotated[
    list[str] | None, valued("PATTERN", "A part of requests that varies, such as a timestamp.")
]
StandIn = Annotated[str | None, valued("MODULE:NAME", "A function that answers for the model.")]
ApiKeyEnv = Annotated[str | None, valued("NAME", "The variable that holds the server's key.")]
MaxTokens = Annotated[
    int | None, valued("N", "Under a budget, the output limit of a request that has none [4096].")
]
