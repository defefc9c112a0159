"""The commands and their flags. Each flag goes to the Python argument of the same name."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import swarmscope
from swarmscope.cli.options import (
    Assignments,
    Baseline,
    BaseUrl,
    Budget,
    Cluster,
    Concurrency,
    FailOn,
    Folder,
    Include,
    Jobs,
    Json,
    NoReport,
    Nulls,
    Out,
    Price,
    Redact,
    Study,
    Xmin,
)
from swarmscope.cli.outcome import conclude

app = typer.Typer(
    help="A test bench for the social dynamics of LLM multi-agent systems.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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
    study: Study,
    out: Out = None,
    seed: Annotated[int | None, Option(metavar="N", help="The study's seed.")] = None,
    runs: Annotated[int | None, Option(metavar="N", help="Runs in each cell.")] = None,
    set: Assignments = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="PROVIDER/NAME", help="The model that plays; repeat it for a mix."),
    ] = None,
    base_url: BaseUrl = None,
    budget: Budget = None,
    price: Price = None,
    concurrency: Concurrency = 8,
    jobs: Jobs = 1,
    cluster: Cluster = None,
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
    include: Include = None,
    redact: Redact = False,
    no_report: NoReport = False,
    as_json: Json = False,
) -> None:
    """Run a study and write its report. With the same --out, resume it."""
    conclude(swarmscope.run, locals())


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
    include: Include = None,
    redact: Redact = False,
    no_report: NoReport = False,
    as_json: Json = False,
) -> None:
    """Measure another system's logs and write a report."""
    conclude(swarmscope.audit, locals())


@app.command()
def fit(
    counts: Annotated[Path, Argument(metavar="FILE", help="Counts, one on each line, or a table.")],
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
    conclude(swarmscope.fit, locals())


@app.command()
def replay(folder: Folder, as_json: Json = False) -> None:
    """Rebuild every request and event offline, and check them."""
    conclude(swarmscope.replay, locals())


@app.command()
def report(
    folder: Folder,
    out: Out = None,
    nulls: Nulls = None,
    include: Include = None,
    redact: Redact = False,
    as_json: Json = False,
) -> None:
    """Measure and draw again, from the log alone."""
    conclude(swarmscope.report, locals(), pausable=False)


@app.command()
def twin(
    folder: Folder,
    out: Out = None,
    jobs: Jobs = 1,
    no_report: NoReport = False,
    as_json: Json = False,
) -> None:
    """Fit scripted agents to a log, check them, and write twin.toml."""
    conclude(swarmscope.twin, locals())


@app.command()
def power(
    study: Study,
    target: Annotated[float, Option(metavar="P", help="The power to reach.")] = 0.8,
    twin: Annotated[
        Path | None, Option(metavar="DIR", help="Simulate with this twin's agents.")
    ] = None,
    set: Assignments = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER/NAME", help="Give the cost at its prices.")
    ] = None,
    price: Price = None,
    simulations: Annotated[
        int | None, Option(metavar="N", help="Simulated runs a cell [by size].")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The simulation's seed.")] = None,
    jobs: Jobs = 1,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Find how many runs a cell each hypothesis needs, and their cost."""
    conclude(swarmscope.power, locals())


@app.command()
def fork(
    folder: Folder,
    round: Annotated[
        int, Option(metavar="R", help="The first round that differs, counted from 0.")
    ],
    set: Assignments = None,
    remove: Annotated[
        list[str] | None, Option(metavar="AGENT", help="A name, hub or random.")
    ] = None,
    out: Out = None,
    base_url: BaseUrl = None,
    budget: Budget = None,
    price: Price = None,
    concurrency: Concurrency = 8,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    nulls: Nulls = None,
    include: Include = None,
    redact: Redact = False,
    no_report: NoReport = False,
    as_json: Json = False,
) -> None:
    """Continue logged runs from a round with a change, and compare."""
    conclude(swarmscope.fork, locals())


@app.command()
def init(
    name: Annotated[str, Argument(metavar="NAME", help="A bundled study.")],
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Write a commented copy of a bundled study."""
    conclude(swarmscope.init, locals())


@app.command("list")
def list_everything(as_json: Json = False) -> None:
    """List studies, worlds, topologies, metrics and formats."""
    conclude(swarmscope.list, locals())


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    app(prog_name="swarmscope")
