"""The flags with which `report` measures more than the log holds."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swarmscope.afterwards.given_labels import read_given_labels
from swarmscope.afterwards.judge import LogJudge, borrow_replies
from swarmscope.afterwards.own_metrics import GivenMetrics, load_metrics, measure_with
from swarmscope.afterwards.rubric import GivenRubric
from swarmscope.afterwards.store import GivenLabels, Shelf
from swarmscope.api.arguments import Resources
from swarmscope.document import Row
from swarmscope.errors import InputError
from swarmscope.log import Log
from swarmscope.models.journal import Journal
from swarmscope.planning.dry_run import Estimate
from swarmscope.study.reading import to_jsonable


@dataclass(frozen=True)
class JudgeFlags:
    model: str | None
    base_url: str | None
    budget: float | None
    price: tuple[float, float] | None
    set: Mapping[str, Any] | None
    repair: bool
    dry_run: bool

    def judge(self, rubric: GivenRubric | None) -> LogJudge | None:
        if rubric is None:
            for name, value in vars(self).items():
                if value is not None and value is not False:
                    raise InputError(f"--{name.replace('_', '-')} needs --judge RUBRIC.")
            return None
        if not isinstance(self.model, str):
            raise InputError("--judge needs one --model, such as openai/gpt-4o-mini.")
        if not isinstance(self.set or {}, Mapping):
            raise InputError("'set' takes a mapping, such as {'temperature': 0}.")
        flags = {"base_url": self.base_url, "price": self.price}
        options = {**(self.set or {}), **{k: v for k, v in flags.items() if v is not None}}
        return LogJudge(rubric, self.model, to_jsonable(options), self.budget)


class Afterwards:
    """Make it before any work is done, so that a mistyped flag costs nothing."""

    def __init__(
        self,
        metric: GivenMetrics,
        judge: GivenRubric | None,
        labels: str | os.PathLike[str] | None,
        flags: JudgeFlags,
        resources: Resources,
    ) -> None:
        self._judge, self._metrics = flags.judge(judge), load_metrics(metric)
        self._labels = None if labels is None else Path(labels)
        self._repair, self._resources = flags.repair, resources

    @property
    def writes(self) -> bool:
        return bool(self._judge or self._metrics or self._labels)

    def estimate(self, log: Log) -> Estimate:
        assert self._judge
        self._given(log)
        return self._judge.estimate(log, Journal(shelf_of(log).journal, read_only=True))

    def measure(self, log: Log, pooled: Sequence[Log] = ()) -> Row:
        """Store it all beside the log. Gives what the summary says of this command's judge."""
        shelf, given = shelf_of(log), self._given(log)
        for metric in measure_with(self._metrics, log) if self._metrics else ():
            shelf.keep_metric(metric)
        if given:
            shelf.keep_given_labels(given)
        if not self._judge:
            return {}
        paid = (item.rulings for one in shelf.labellings() for item in one.items)
        if not shelf.journal.exists() and any(paid):
            raise InputError(
                f"{shelf.journal}: is missing, so every label would be paid for again. Restore it, "
                "or move the judge-*.json files beside it away."
            )
        if pooled:
            borrow_replies(shelf.journal, [shelf_of(one).journal for one in pooled], self._repair)
        journal, using = Journal(shelf.journal, repair=self._repair), self._resources
        labelling, account = self._judge.label(log, journal, using.concurrency, using.progress)
        shelf.keep_labelling(labelling)
        return {"judging": account}

    def _given(self, log: Log) -> GivenLabels | None:
        if self._labels is None:
            return None
        rubrics = [self._judge.rubric] if self._judge else []
        if not (rubrics := rubrics or [one.rubric for one in shelf_of(log).labellings()]):
            raise InputError(
                "--labels checks a judge, and none has labelled this log. Add --judge."
            )
        return read_given_labels(self._labels, log, rubrics)


def shelf_of(log: Log) -> Shelf:
    assert log.folder
    return Shelf(log.folder.parent)
