"""An audit's traffic as choices of partner, and what stops those being judged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from swarmscope.analysis.contracts import Analysis, Scope, shared
from swarmscope.analysis.needs import CHOSEN_TRAFFIC
from swarmscope.analysis.null_test import NullTest, against_null
from swarmscope.analysis.run_arrays import RunArrays, integers
from swarmscope.document import ALPHA, Verdict
from swarmscope.io.progress import counted
from swarmscope.log import Log
from swarmscope.stats.arrays import Bools, Floats, Ints, offsets
from swarmscope.stats.partners.conversations import Exchanges, conversation_depth, distances
from swarmscope.stats.partners.redraw import Options, redraw
from swarmscope.stats.random import keys
from swarmscope.topics.traffic.graph import LEAST_MESSAGES, named, whole_graph
from swarmscope.topics.traffic.null_input import walks

PERSONS = ("user", "human")
ENDS = ["source", "target"]
_LEAST_RUNS_AN_AGENT = 3
_TOTALS = "The rows are totals, and the null model needs the messages' order or their rounds."


@dataclass(frozen=True)
class PartnerChoices:
    """`sent` has each message's `run`, `team`, `source` and `target`. `members` has a row for each
    `team` and `name`, and a row's position stands for that agent in the arrays.

    Each run is a team, unless runs are short and the same agents recur, as with a run for each
    request. Then one team has all the runs.
    """

    sent: pl.DataFrame
    members: pl.DataFrame
    configured: pl.DataFrame

    @classmethod
    def of(cls, sent: pl.DataFrame, configured: pl.DataFrame) -> "PartnerChoices":
        pair = pl.struct("run", low=pl.min_horizontal(ENDS), high=pl.max_horizontal(ENDS))
        conversations = sent.select(pair.rle_id().n_unique()).item()
        places = sent.unpivot(ENDS, index="run", value_name="name").unique(["run", "name"])
        short = conversations < LEAST_MESSAGES * sent["run"].n_unique()
        recur = len(places) >= _LEAST_RUNS_AN_AGENT * places["name"].n_unique()
        team = pl.lit(0) if short and recur else pl.col("run").rank("dense") - 1
        sent = sent.with_columns(team=team.cast(pl.Int64)).sort("run", maintain_order=True)
        linked = sent.select("team", "source").unique().join(configured, on="source")
        ends = pl.concat([sent.select("team", *ENDS), linked])
        members = ends.unpivot(ENDS, index="team", value_name="name").select("team", "name")
        return cls(sent, members.unique().sort("team", "name"), configured)

    @cached_property
    def messages(self) -> Exchanges:
        start = offsets(integers(self.members, "team"), 1)
        return Exchanges(*self._places(self.sent), integers(self.sent, "run"), start)

    @cached_property
    def depth(self) -> int:
        return conversation_depth(self.messages)

    @cached_property
    def opens(self) -> Bools:
        """Which messages start a conversation. Only those are choices."""
        return distances(self.messages, self.depth) > self.depth

    @cached_property
    def made(self) -> pl.DataFrame:
        """The messages that start a conversation, with their ends' positions `by` and `to`."""
        by, to = self.messages[:2]
        return self.sent.with_columns(by=by, to=to).filter(self.opens)

    @cached_property
    def names(self) -> tuple[list[str], Ints]:
        """Every name, and which of them each member has."""
        name = self.members["name"]
        return name.unique().sort().to_list(), name.rank("dense").to_numpy().astype(np.int64) - 1

    @cached_property
    def takes_part(self) -> Bools:
        return np.isin(np.arange(len(self.members)), self.messages[:2])

    def redrawn(
        self, draws: int, appeal: Floats | Bools, routes: pl.DataFrame | None = None
    ) -> Iterator[Ints]:
        """Draws of `made["to"]` under the partner null. A sender keeps to its configured edges, or
        else to its `routes`, if it has any. An edge that it really took is always an option."""
        edges = self.configured if routes is None or len(self.configured) else routes
        taken = self.sent.select("team", *ENDS).join(edges, on="source", how="semi")
        listed = self.members.rename({"name": "source"}).join(edges.select(ENDS), on="source")
        listed = listed.join(self.members.rename({"name": "target"}), on=["team", "target"])
        source, target = self._places(pl.concat([taken, listed]).unique().sort("team", *ENDS))
        options = Options.along(source, target, self.messages.start, appeal.astype(np.float64))
        drawn = redraw(self.messages, self.opens, self.depth, options, draws, keys("partners"))
        return counted(drawn, "Null model", draws, "draws", len)

    def _places(self, edges: pl.DataFrame) -> tuple[Ints, Ints]:
        numbered = self.members.with_row_index("place")
        source, target = (
            edges.select("team", name=end).join(numbered, ["team", "name"], maintain_order="left")
            for end in ENDS
        )
        return integers(source, "place"), integers(target, "place")


@shared
def all_choices(analysis: Analysis) -> PartnerChoices:
    parts = (named(RunArrays(part, 0).chosen, part) for part in analysis.log.parts())
    sent = pl.concat(part.select("run", "round", "weight", *ENDS) for part in parts)
    return PartnerChoices.of(sent, whole_graph(analysis).configured.select(ENDS))


def undesigned(every: PartnerChoices, expected: Sequence[str]) -> PartnerChoices | None:
    """Without expected hubs, and without whoever only set the task. None if nothing is left.

    No agent is meant to send work to the user. A null model that did would spread the messages too
    thinly, and make every real agent look like a hub.
    """
    sent, source = every.sent, pl.col("source")
    once = pl.sum("weight").over("run", "source") == 1
    opens = pl.col("run").is_first_distinct() & once & pl.col("round").is_null()
    sets_the_task = opens & (pl.sum("weight").over("run") >= LEAST_MESSAGES)
    sets_the_task &= ~(pl.col("target") == source.first()).any().over("run")
    designed = pl.col(ENDS).is_in(list(expected)) | pl.col(ENDS).str.to_lowercase().is_in(PERSONS)
    left = sent.filter(~sets_the_task, ~pl.any_horizontal(designed))
    if len(left) == len(sent):
        return every
    configured = every.configured.filter(~pl.any_horizontal(designed))
    return PartnerChoices.of(left, configured) if len(left) else None


def either_test(tests: Sequence[NullTest]) -> tuple[bool, NullTest]:
    """From a test of all runs together, and perhaps one of each run apart: whether the second is
    the one to report, and that test with Bonferroni's correction for having made both.
    Where both are clear, it is the one with the larger excess."""
    if not tests[0].draws:
        return False, tests[0]
    p = [min(1, len(tests) * (test.p if test.fine_p is None else test.fine_p)) for test in tests]
    clear = [at for at in range(len(tests)) if p[at] <= ALPHA / 5]
    at = max(clear, key=lambda at: tests[at].excess.estimate) if clear else int(np.argmin(p))
    return bool(at), replace(tests[at], p=max(tests[at].p, p[at]), fine_p=p[at])


def audit_obstacle(scope: Scope) -> tuple[Verdict, str] | None:
    """Why an audit's traffic can get no verdict against the partner null, if it cannot."""
    if why := whole_graph(scope.analysis).too_small:
        return "inconclusive", why
    if is_totalled(scope.analysis.log):
        return "not_measurable", _TOTALS
    return None if scope.count(CHOSEN_TRAFFIC) else ("not_measurable", CHOSEN_TRAFFIC.missing)


def study_obstacle(scope: Scope, test: NullTest) -> tuple[Verdict, str] | None:
    """Why a cell's traffic can get no verdict against the reply null, if it cannot."""
    if scope.cell in _walking_cells(scope.analysis):
        return "not_measurable", (
            "Whoever is chosen speaks next, and the reply null does not allow for that. Compare "
            "this cell with one in which the world draws the recipients."
        )
    # Whether every null draw spreads the messages just as they were spread.
    if against_null(scope.runs, scope.cell, "gini").forced:
        return "not_measurable", "The world leaves agents no choice of recipient."
    if scope.runs.draws and not test.draws:
        why = "The world rewires the topology each round, which shapes the traffic."
        return "not_measurable", why
    return None


@shared
def _walking_cells(analysis: Analysis) -> set[int]:
    return set(analysis.log.runs.filter(walks(analysis.log.runs))["cell"])


def is_totalled(log: Log) -> bool:
    """Whether rows stand for several messages each, in no known order."""
    unordered = (pl.col("weight") > 1) & pl.col("round").is_null()
    return any(part.events.select(unordered.any()).item() for part in log.parts())
