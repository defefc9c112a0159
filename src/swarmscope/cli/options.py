"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Nulls = Annotated[
    int | None, Option(metavar="N", help="Null draws [1000; fewer for large logs]. 0 skips them.")
]
NoReport = Annotated[bool, Option("--no-report", help="Write the log and JSON only.")]
Xmin = Annotated[int | None, Option(metavar="K", help="Fix where tails start.")]
FailOn = Annotated[
    list[str] | None,
    Option(metavar="RULE", help="Exit 1 on a finding's id, or a limit such as 'top_share>0.4'."),
]
Baseline = Annotated[
    Path | None, Option(metavar="DIR", help="An earlier result. Exit 1 if a finding is new.")
]
Folder = Annotated[Path, Argument(metavar="DIR", help="The --out folder of a run.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The folder to write to.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Fix a setting or weight; a list varies it."),
]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="The address of a compatible server.")]
Budget = Annotated[
    float | None, Option(metavar="USD", help="A hard cap for the study, over all resumes.")
]
Price = Annotated[str | None, Option(metavar="IN,OUT", help="Dollars per million tokens.")]
Concurrency = Annotated[int, Option(metavar="N", help="Model calls in flight.")]
Jobs = Annotated[int, Option(metavar="N", help="Processes for scripted runs.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers play the runs.")
]
Study = Annotated[str, Argument(metavar="STUDY", help="A study file, or a bundled study.")]
Include = Annotated[
    list[int] | None, Option(metavar="RUN", help="Also embed this run in the report.")
]
Redact = Annotated[bool, Option("--redact", help="Leave all message text out of the report.")]
