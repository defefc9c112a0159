"""The commands and their flags."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import swarmscope
from swarmscope.cli import values
from swarmscope.cli.outcome import conclude

app = typer.Typer(
    help="A test bench for the social dynamics of LLM multi-agent systems.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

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


def _version(asked: bool) -> None:
    if asked:
        print(f"swarmscope {swarmscope.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    study: Annotated[str, Argument(metavar="STUDY", help="A study file, or a bundled study.")],
    out: Out = None,
    seed: Annotated[int | None, Option(metavar="N", help="The study's seed.")] = None,
    runs: Annotated[int | None, Option(metavar="N", help="Runs in each cell.")] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Fix a setting or weight; a list varies it."),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="PROVIDER/NAME", help="The model that plays; repeat it for a mix."),
    ] = None,
    base_url: Annotated[
        str | None, Option(metavar="URL", help="The address of a compatible server.")
    ] = None,
    budget: Annotated[
        float | None, Option(metavar="USD", help="A hard cap for the study, over all resumes.")
    ] = None,
    price: Annotated[
        str | None, Option(metavar="IN,OUT", help="Dollars per million tokens.")
    ] = None,
    concurrency: Annotated[int, Option(metavar="N", help="Model calls in flight.")] = 8,
    jobs: Annotated[int, Option(metavar="N", help="Processes for scripted runs.")] = 1,
    batch_size: Annotated[
        int | None, Option(metavar="N", help="Scripted runs played at once; changes no result.")
    ] = None,
    nulls: Nulls = None,
    xmin: Xmin = None,
    fail_on: FailOn = None,
    baseline: Baseline = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show cells, calls, cost and a prompt; spend nothing.")
    ] = False,
    no_report: NoReport = False,
    as_json: Json = False,
) -> None:
    """Run a study and write its report. With the same --out, resume it."""
    conclude(
        lambda: swarmscope.run(
            study,
            out=out,
            seed=seed,
            runs=runs,
            set=values.assignments(assignments or []),
            model=model,
            base_url=base_url,
            budget=budget,
            dry_run=dry_run,
            price=values.price(price),
            concurrency=concurrency,
            jobs=jobs,
            batch_size=batch_size,
            nulls=nulls,
            xmin=xmin,
            fail_on=fail_on or (),
            baseline=baseline,
            report=not no_report,
        ),
        as_json,
    )


@app.command()
def audit(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Log files or folders.")],
    format: Annotated[
        str | None, Option(metavar="NAME", help="The logs' format, or module:function.")
    ] = None,
    columns: Annotated[
        str | None,
        Option(metavar="ROLE=COLUMN,...", help="An edge table's columns, by name or number."),
    ] = None,
    dates: Annotated[
        str | None,
        Option(metavar="ORDER", help="day-first or month-first, where a table leaves it open."),
    ] = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Warn of a bad file, and go on.")] = False,
    topology: Annotated[Path | None, Option(metavar="FILE", help="The configured edges.")] = None,
    expect_hub: Annotated[
        list[str] | None, Option(metavar="NAME", help="An agent that is a hub by design.")
    ] = None,
    fail_on: FailOn = None,
    baseline: Baseline = None,
    export: Annotated[
        list[str] | None, Option(metavar="FORMAT", help="Also write csv, parquet or graphml.")
    ] = None,
    by: Annotated[str, Option(metavar="A,B", help="Run attributes that split every table.")] = "",
    xmin: Xmin = None,
    nulls: Annotated[
        int | None,
        Option(metavar="N", help="Null draws [199; fewer for large logs]. 0 skips them."),
    ] = None,
    out: Out = None,
    no_report: NoReport = False,
    as_json: Json = False,
) -> None:
    """Measure another system's logs and write a report."""
    conclude(
        lambda: swarmscope.audit(
            *paths,
            format=format,
            columns=columns,
            dates=dates,
            skip_bad=skip_bad,
            topology=topology,
            expect_hub=expect_hub or (),
            fail_on=fail_on or (),
            baseline=baseline,
            export=export or (),
            by=by,
            xmin=xmin,
            nulls=nulls,
            out=out,
            report=not no_report,
        ),
        as_json,
    )


@app.command()
def fit(
    file: Annotated[Path, Argument(metavar="FILE", help="Counts, one on each line, or a table.")],
    column: Annotated[
        str | None, Option(metavar="NAME", help="The table's column of counts.")
    ] = None,
    run_column: Annotated[
        str | None, Option(metavar="NAME", help="Its column of runs, for intervals.")
    ] = None,
    xmin: Xmin = None,
    bootstrap: Annotated[int, Option(metavar="N", help="Replicates for intervals; 0 skips.")] = 500,
    gof: Annotated[int, Option(metavar="N", help="Replicates for the fit test; 0 skips.")] = 500,
    seed: Annotated[int, Option(metavar="N", help="The seed of the resampling.")] = 1,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a report with a CCDF here.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fit heavy-tail models to counts."""
    conclude(
        lambda: swarmscope.fit(
            file,
            column=column,
            run_column=run_column,
            xmin=xmin,
            bootstrap=bootstrap,
            gof=gof,
            seed=seed,
            out=out,
        ),
        as_json,
    )


@app.command()
def replay(folder: Folder, as_json: Json = False) -> None:
    """Rebuild every request and event offline, and check them."""
    conclude(lambda: swarmscope.replay(folder), as_json)


@app.command()
def report(folder: Folder, out: Out = None, nulls: Nulls = None, as_json: Json = False) -> None:
    """Measure and draw again, from the log alone."""
    conclude(lambda: swarmscope.report(folder, out=out, nulls=nulls), as_json, pausable=False)


@app.command()
def init(
    name: Annotated[str, Argument(metavar="NAME", help="A bundled study.")],
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Write a commented copy of a bundled study."""
    conclude(lambda: swarmscope.init(name, out=out), as_json)


@app.command("list")
def list_everything(as_json: Json = False) -> None:
    """List studies, worlds, topologies, metrics and formats."""
    conclude(lambda: swarmscope.list(), as_json)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    app(prog_name="swarmscope")
