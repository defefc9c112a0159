"""A piece of a log as arrays: what every measure starts from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from swarmscope.log import NOTHING, TRAFFIC, Log
from swarmscope.stats.arrays import Floats, Ints, Keys
from swarmscope.stats.random import keys

Values = dict[str, Floats]
"""By name: a number for each run (a metric), or a row of them (a curve, or a null's draws)."""


@dataclass(frozen=True)
class Part:
    """Whole runs, and how many null draws to make for each."""

    log: Log
    draws: int

    def __len__(self) -> int:
        return len(self.run)

    @cached_property
    def run(self) -> Ints:
        return integers(self.log.runs, "run")

    @cached_property
    def agents(self) -> Ints:
        return integers(self.log.runs, "agents")

    @cached_property
    def traffic(self) -> pl.DataFrame:
        """Messages, delegations and handoffs from one agent to another, in order."""
        between = pl.col("target") != pl.col("agent")
        return self.log.events.filter(pl.col("kind").is_in(TRAFFIC), between)

    def rows(self, frame: pl.DataFrame) -> Ints:
        """The position of each row's run among this part's runs."""
        return np.searchsorted(self.run, integers(frame, "run"))

    def total(self, row: Ints, weights: Floats | None = None) -> Floats:
        """Counts, or sums of weights, by run."""
        return np.bincount(row, weights, minlength=len(self)).astype(np.float64)

    def keys(self, purpose: str) -> Keys:
        return keys(self.log.manifest.seed, purpose, self.run)


def integers(frame: pl.DataFrame, column: str) -> Ints:
    return np.array(frame[column].fill_null(NOTHING).to_numpy(), np.int64)


def ratio(top: Floats, bottom: Floats | Ints) -> Floats:
    """NaN where there is nothing to divide by."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom > 0, top / bottom, np.nan)
