"""The commands and their flags. Each flag goes to the Python argument of the same name."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import swarmscope
from swarmscope.cli import options
from swarmscope.cli.options import valued
from swarmscope.cli.outcome import conclude, serve
from swarmscope.io.spread import tune_process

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
    study: Annotated[
        str, Argument(metavar="STUDY", help="A study file, a bundled study, or a result folder.")
    ],
    out: options.Out = None,
    reuse: options.Reuse = None,
    repair: options.Repair = False,
    seed: Annotated[int | None, valued("N", "The study's seed.")] = None,
    runs: Annotated[int | None, valued("N", "Runs in each cell.")] = None,
    set: options.Assignments = None,
    model: Annotated[
        list[str] | None, valued("PROVIDER/NAME", "The model that plays; repeat it for a mix.")
    ] = None,
    base_url: options.BaseUrl = None,
    budget: options.Budget = None,
    price: options.Price = None,
    concurrency: options.Concurrency = 8,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
    batch_size: Annotated[
        int | None, valued("N", "Scripted runs played at once; changes no result.")
    ] = None,
    nulls: options.Nulls = None,
    xmin: options.Xmin = None,
    fail_on: options.FailOn = None,
    baseline: options.Baseline = None,
    pair_by: options.PairBy = None,
    margin: options.Margin = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show cells, calls, cost and a prompt; spend nothing.")
    ] = False,
    include: options.Include = None,
    redact: options.Redact = False,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Run a study and write its report. With the same --out, resume it."""
    conclude(swarmscope.run, locals())


@app.command()
def record(
    command: options.Command = None,
    agents: options.Agents = None,
    ignore: options.Ignore = None,
    timeout: Annotated[float | None, valued("SECONDS", "Stop the program after this long.")] = None,
    stand_in: options.StandIn = None,
    base_url: options.BaseUrl = None,
    api_key_env: options.ApiKeyEnv = None,
    budget: options.Budget = None,
    price: options.Price = None,
    max_tokens: options.MaxTokens = None,
    concurrency: options.Concurrency = 256,
    expect_hub: options.ExpectHub = None,
    expect_cycle: options.ExpectCycle = None,
    fail_on: options.FailOn = None,
    baseline: options.Baseline = None,
    export: options.Export = None,
    nulls: options.AuditNulls = None,
    out: options.Out = None,
    redact: options.Redact = False,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Run your program once, and audit what its agents said."""
    stdout = sys.stderr if as_json else sys.stdout
    conclude(swarmscope.record, locals() | {"command": command or []})


@app.command()
def probe(
    command: options.Command = None,
    tasks: Annotated[
        Path | None, valued("FILE", "Questions and answers: JSON Lines or a table.")
    ] = None,
    function: Annotated[
        str | None, valued("MODULE:NAME", "Call this with each question, in place of a command.")
    ] = None,
    python: Annotated[str | None, valued("PATH", "The interpreter for --function.")] = None,
    scorer: Annotated[
        str | None, valued("MODULE:NAME", "Gives a number for (task, answer).")
    ] = None,
    runs: Annotated[int, valued("N", "Repeats of each task.")] = 1,
    only: Annotated[
        list[str] | None, valued("PART,...", "Of agents, order, edges, errors, solo and prune.")
    ] = None,
    margin: Annotated[str, valued("LOSS", "The smallest loss of success that matters.")] = "0.1",
    options: Annotated[
        list[str] | None, valued("KEY=VALUE", "Passed to the program in SWARMSCOPE_OPTIONS.")
    ] = None,
    agents: options.Agents = None,
    ignore: options.Ignore = None,
    timeout: Annotated[
        float | None, valued("SECONDS", "A run that takes longer fails [600].")
    ] = None,
    max_calls: Annotated[int | None, valued("N", "A run that makes more calls fails.")] = None,
    stand_in: options.StandIn = None,
    base_url: options.BaseUrl = None,
    api_key_env: options.ApiKeyEnv = None,
    budget: options.Budget = None,
    price: options.Price = None,
    max_tokens: options.MaxTokens = None,
    concurrency: Annotated[int, valued("N", "Runs at once, and model calls in flight.")] = 8,
    seed: Annotated[int, valued("N", "The seed of the shuffles and the altered values.")] = 1,
    out: options.Out = None,
    reuse: options.Reuse = None,
    repair: options.Repair = False,
    fail_on: options.FailOn = None,
    baseline: options.Baseline = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would run; run nothing.")] = False,
    include: options.Include = None,
    redact: options.Redact = False,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Find by experiment what each agent of your program adds. With the same --out, resume."""
    conclude(swarmscope.probe, locals())


@app.command()
def audit(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Log files or folders.")],
    format: options.Format = None,
    columns: options.Columns = None,
    dates: options.Dates = None,
    skip_bad: options.SkipBad = False,
    topology: options.Topology = None,
    expect_hub: options.ExpectHub = None,
    expect_cycle: options.ExpectCycle = None,
    outcome: Annotated[
        str | None, valued("NAME|FILE", "The attribute, score or table with each run's result.")
    ] = None,
    fail_on: options.FailOn = None,
    baseline: options.Baseline = None,
    pair_by: options.PairBy = None,
    margin: options.Margin = None,
    export: options.Export = None,
    by: Annotated[str, valued("A,B", "Run attributes that split every table.")] = "",
    xmin: options.Xmin = None,
    nulls: options.AuditNulls = None,
    jobs: Annotated[int, valued("N", "Processes that read and measure; changes no result.")] = 1,
    cluster: Annotated[
        str | None, valued("ADDRESS", "A Dask scheduler whose workers read and measure.")
    ] = None,
    out: options.Out = None,
    include: options.Include = None,
    redact: options.Redact = False,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Measure another system's logs and write a report."""
    conclude(swarmscope.audit, locals())


@app.command()
def compare(
    old: Annotated[Path, Argument(metavar="OLD", help="A log, a folder of logs, or a result.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The same, after the change.")],
    pair_by: options.PairBy = None,
    margin: options.Margin = None,
    format: options.Format = None,
    columns: options.Columns = None,
    dates: options.Dates = None,
    skip_bad: options.SkipBad = False,
    topology: options.Topology = None,
    expect_hub: options.ExpectHub = None,
    expect_cycle: options.ExpectCycle = None,
    outcome: Annotated[
        list[str] | None,
        valued("NAME|FILE", "Each run's result. Give it twice for an old and a new table."),
    ] = None,
    nulls: options.AuditNulls = None,
    out: options.Out = None,
    no_report: Annotated[bool, Option("--no-report", help="Write the summaries only.")] = False,
    as_json: options.Json = False,
) -> None:
    """Test whether a system got worse between two logs. Exit 1 if it did."""
    conclude(swarmscope.compare, locals())


@app.command()
def fit(
    counts: Annotated[Path, Argument(metavar="FILE", help="Counts, one on each line, or a table.")],
    column: Annotated[str | None, valued("NAME", "The table's column of counts.")] = None,
    run_column: Annotated[str | None, valued("NAME", "Its column of runs, for intervals.")] = None,
    xmin: options.Xmin = None,
    bootstrap: Annotated[int, valued("N", "Replicates for intervals; 0 skips.")] = 500,
    gof: Annotated[int, valued("N", "Replicates for the fit test; 0 skips.")] = 500,
    seed: Annotated[int, valued("N", "The seed of the resampling.")] = 1,
    out: Annotated[Path | None, valued("DIR", "Write a report with a CCDF here.")] = None,
    as_json: options.Json = False,
) -> None:
    """Fit heavy-tail models to counts."""
    conclude(swarmscope.fit, locals())


@app.command()
def replay(folder: options.Folder, as_json: options.Json = False) -> None:
    """Rebuild every request and event offline, and check them."""
    conclude(swarmscope.replay, locals())


@app.command()
def report(
    paths: Annotated[
        list[Path], Argument(metavar="DIR...", help="A result folder, or several studies to pool.")
    ],
    out: options.Out = None,
    metric: Annotated[
        list[str] | None, valued("MODULE:NAME", "Add your own metric of each run; repeatable.")
    ] = None,
    judge: Annotated[
        str | None, valued("RUBRIC", "Have a model label the log by a file, or by team-failures.")
    ] = None,
    labels: Annotated[
        Path | None, valued("FILE", "A table of your own labels, to check the judge against.")
    ] = None,
    model: Annotated[str | None, valued("PROVIDER/NAME", "The model that judges.")] = None,
    set: Annotated[
        list[str] | None, valued("KEY=VALUE", "An option of that model, such as temperature=0.")
    ] = None,
    base_url: options.BaseUrl = None,
    budget: Annotated[
        float | None, valued("USD", "A hard cap for all the judges of this folder together.")
    ] = None,
    price: options.Price = None,
    concurrency: options.Concurrency = 8,
    repair: options.Repair = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the judge's calls, cost and a prompt; spend nothing.")
    ] = False,
    nulls: options.Nulls = None,
    include: options.Include = None,
    redact: options.Redact = False,
    as_json: options.Json = False,
) -> None:
    """Measure a finished log again, perhaps with your own metric or a model as judge."""
    conclude(swarmscope.report, locals(), pausable=False)


@app.command()
def view(
    folder: options.Folder,
    port: Annotated[int, valued("N", "The port on 127.0.0.1. By default, any free one.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Serve a result's explorer over its whole log, until you press Ctrl-C."""
    serve(swarmscope.view, locals())


@app.command()
def twin(
    folder: options.Folder,
    out: options.Out = None,
    jobs: options.Jobs = 1,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Fit scripted agents to a log, check them, and write twin.toml."""
    conclude(swarmscope.twin, locals())


@app.command()
def power(
    study: options.Study,
    target: Annotated[float, valued("P", "The power to reach.")] = 0.8,
    twin: Annotated[Path | None, valued("DIR", "Simulate with this twin's agents.")] = None,
    set: options.Assignments = None,
    model: Annotated[str | None, valued("PROVIDER/NAME", "Give the cost at its prices.")] = None,
    price: options.Price = None,
    simulations: Annotated[int | None, valued("N", "Simulated runs a cell [by size].")] = None,
    seed: Annotated[int | None, valued("N", "The simulation's seed.")] = None,
    jobs: options.Jobs = 1,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Find how many runs a cell each hypothesis needs, and their cost."""
    conclude(swarmscope.power, locals())


@app.command()
def fork(
    folder: options.Folder,
    round: Annotated[int, valued("R", "The first round that differs, counted from 0.")],
    set: options.Assignments = None,
    remove: Annotated[list[str] | None, valued("AGENT", "A name, hub or random.")] = None,
    out: options.Out = None,
    base_url: options.BaseUrl = None,
    budget: options.Budget = None,
    price: options.Price = None,
    concurrency: options.Concurrency = 8,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
    nulls: options.Nulls = None,
    include: options.Include = None,
    redact: options.Redact = False,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Continue logged runs from a round with a change, and compare."""
    conclude(swarmscope.fork, locals())


@app.command()
def init(
    name: Annotated[
        str, Argument(metavar="NAME", help="A bundled study, WORLD.jinja, team, or team-failures.")
    ],
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Write a commented copy of a study or rubric, a world's prompts, or a team to probe."""
    conclude(swarmscope.init, locals())


@app.command("list")
def list_everything(as_json: options.Json = False) -> None:
    """List studies, worlds, topologies, metrics and formats."""
    conclude(swarmscope.list, locals())


def main() -> None:
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    app(prog_name="swarmscope")
