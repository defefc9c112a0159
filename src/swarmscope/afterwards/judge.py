"""A model labels a finished log, with the journal, limits and retries that a study has."""

import json
import math
import time
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from hashlib import sha256
from numbers import Real
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from swarmscope.afterwards.questions import TOKENS_A_RULING, Inquiry, prompt_of, questions_about
from swarmscope.afterwards.rubric import GivenRubric, read_rubric
from swarmscope.afterwards.runs import WHAT_WAS_SAID, fingerprints
from swarmscope.afterwards.store import Judged, Labelling, Status
from swarmscope.document import Row, phrases
from swarmscope.errors import InputError, Paused
from swarmscope.log import Log
from swarmscope.log.schema import REFUSALS
from swarmscope.models.asker import Answer
from swarmscope.models.caller import Caller
from swarmscope.models.journal import Journal
from swarmscope.models.messages import (
    CHARACTERS_A_TOKEN,
    JUDGE_STEP,
    TOO_LONG,
    CallKey,
    Prompt,
    Reply,
    Usage,
)
from swarmscope.models.options import CONNECTION_OPTIONS, ModelOptions
from swarmscope.models.prices import cost_of, worst_cost, worst_usage
from swarmscope.models.providers import endpoint_for
from swarmscope.planning.dry_run import Estimate
from swarmscope.study.execution.progress import Meter
from swarmscope.study.execution.schedule import WAKE_SECONDS, pause_reason
from swarmscope.study.spec import validated

_QUEUED_FOR_A_THREAD = 16
_NO_PRICE = "Give --price IN,OUT in dollars per million tokens."


class _JudgeEstimate(Estimate):
    _can_pick_cells = False


class LogJudge:
    """Making one checks the rubric, the model and the budget, and contacts nothing."""

    def __init__(
        self, rubric: GivenRubric, model: str, options: Mapping[str, Any], budget: float | None
    ) -> None:
        self.name, self.rubric = read_rubric(rubric)
        room = {"max_tokens": max(1024, 3 * TOKENS_A_RULING * len(self.rubric.labels))}
        self._endpoint = endpoint_for(model, validated(ModelOptions, {**room, **options}))
        self._endpoint.check_options()
        self._budget = budget
        if budget is not None and not (isinstance(budget, Real) and 0 <= budget < math.inf):
            raise InputError(f"--budget must be 0 or more dollars, not {budget!r}.")
        if budget is not None and cost_of(self._endpoint, Usage(1, 1)) is None:
            raise InputError(
                f"the price of {model} is unknown, so a budget cannot be kept. {_NO_PRICE}"
            )

    def label(
        self, log: Log, journal: Journal, concurrency: int, progress: bool
    ) -> tuple[Labelling, Row]:
        """Label all that the budget allows. Also gives an account of this command's calls."""
        questions, replies = questions_about(log, self.rubric), list[Reply]()
        journal.path.parent.mkdir(exist_ok=True)
        caller = Caller(journal, [self._endpoint], concurrency, self._budget)
        with closing(caller), Meter(len(questions), caller, progress).showing() as meter:
            try:
                for item, answer in self._answers(questions, caller, concurrency):
                    item.status, item.rulings = _status(answer), answer.action or {}
                    replies += [reply for _, reply in answer.calls]
                    meter.finished += 1
                    meter.stage = f"{meter.finished:,}/{len(questions):,} {self.rubric.unit}s"
                    meter.advance(1)
            except BaseException as error:
                caller.limiter.stop(error)
                meter.say("Waiting for the calls in flight. Ctrl-C again abandons them.")
                while caller.busy:
                    time.sleep(WAKE_SECONDS / 10)
                raise
        stopped, limiter = caller.limiter.stopped, caller.limiter
        if stopped and not isinstance(stopped, Paused | OSError):
            raise stopped
        # Other options make other keys, so a judge that starts again needs no new folder.
        pause = pause_reason(stopped).replace(" in a new folder", "") if stopped else ""
        costs, options = [reply.cost_usd for reply in replies], self._endpoint.options
        labelling = Labelling(
            name=self.name,
            rubric=self.rubric,
            model=self._endpoint.model,
            options=options.model_dump(mode="json", exclude={*CONNECTION_OPTIONS}),
            fingerprints=fingerprints(log, WHAT_WAS_SAID),
            items=sorted((one.item for one in questions), key=lambda x: (x.run, x.message or 0)),
            served_by=sorted({reply.served_by for reply in replies if reply.served_by}),
            cost_usd=_total(costs),
            pause_reason=pause,
            warnings=[*sorted(caller.warnings), *caller.account.warnings()],
        )
        account = {"status": "paused" if pause else "complete", "pause_reason": pause or None}
        spent = {"cost_usd": limiter.spent, "possibly_billed_usd": limiter.possibly_billed}
        return labelling, account | {"calls": dict(caller.counts)} | spent

    def estimate(self, log: Log, journal: Journal) -> Estimate:
        questions, cell_of = questions_about(log, self.rubric), dict(log.runs["run", "cell"].rows())
        endpoint, calls, held = self._endpoint, Counter[int](), 0
        likely, worst, sample = list[Usage](), list[Usage](), None
        prompts: dict[int, list[Row]] = {}
        for item, key, prompt in self._calls(questions, journal):
            sample = sample or f"{prompt.system}\n\n{prompt.user}"
            if cell_of[item.run] not in prompts:
                words = {"system": prompt.system, "user": _abridged(prompt.user), "template": None}
                own = {"agents": "the judge", "schema": endpoint.schema_for(prompt)}
                prompts[cell_of[item.run]] = [own | words]
            if key in journal:
                held += 1
                continue
            calls[cell_of[item.run]] += 1
            length = len(prompt.system) + len(prompt.user) + len(json.dumps(prompt.schema))
            written = min(prompt.reply_tokens, endpoint.options.max_tokens)
            likely.append(Usage(round(length / CHARACTERS_A_TOKEN), written))
            worst.append(worst_usage(endpoint, endpoint.request(prompt)))
        thinks = endpoint.options.reasoning_effort != "none"
        most = endpoint.options.most_output_tokens
        thinking = [Usage(one.input_tokens, most) if thinks else one for one in likely]
        cost, warnings = _total([cost_of(endpoint, one) for one in likely]), []
        spent = math.fsum(charge.usd or 0 for charge in journal.charges)
        if cost is None:
            warnings.append(f"The price is unknown. {_NO_PRICE}")
        elif self._budget is not None and likely and spent + cost > self._budget:
            warnings.append(
                f"The judge will likely pause at its budget of {phrases.dollars(self._budget)}, of "
                f"which {phrases.dollars(spent)} is spent."
            )
        if too_long := sum(one.item.status == "too_long" for one in questions):
            warnings.append(
                f"{phrases.counted(too_long, self.rubric.unit)} would not be labelled, being "
                f"longer than the rubric's max_characters ({self.rubric.max_characters:,})."
            )
        runs, written = Counter(cell_of.values()), sum(one.output_tokens for one in likely)
        return _JudgeEstimate(
            runs=len(cell_of),
            cells=[
                {"factors": factors, "runs": runs[cell], "calls": calls[cell]}
                | {"prompts": prompts.get(cell, [])}
                for cell, factors in enumerate(log.manifest.cells)
            ],
            calls=calls.total(),
            input_tokens=sum(one.input_tokens for one in likely),
            output_tokens=written,
            cost_usd=cost,
            cost_usd_at_most=_total([worst_cost(endpoint, one) for one in worst]),
            sample_prompt=sample,
            warnings=warnings,
            calls_held=held,
            reasoning_tokens_at_most=sum(one.output_tokens for one in thinking) - written,
            cost_usd_with_reasoning=_total([cost_of(endpoint, one) for one in thinking]),
        )

    def _calls(
        self, questions: Sequence[Inquiry], journal: Journal
    ) -> Iterator[tuple[Judged, CallKey, Prompt]]:
        """A key is a hash of the model and the request, so a reply serves only what it answered,
        and still does once runs are renumbered. Equal requests are counted off, so that each gets
        a sample of its own."""
        copies = Counter[int]()
        for question in questions:
            if question.length > self.rubric.max_characters:
                question.item.status = "too_long"
                continue
            prompt = prompt_of(question, self.rubric)
            asked = self._endpoint.model.encode() + self._endpoint.request(prompt)
            digest = int.from_bytes(sha256(asked).digest()[:8]) >> 1
            key = CallKey(digest, copies[digest], JUDGE_STEP, 0)
            copies[digest] += 1
            # Such a refusal was free, and the server may have a larger context by now.
            if (known := journal.look_up(key)) and known[1].finish == TOO_LONG:
                del journal.unserved[key]
            yield question.item, key, prompt

    def _answers(
        self, questions: Sequence[Inquiry], caller: Caller, concurrency: int
    ) -> Iterator[tuple[Judged, Answer]]:
        """After a pause it still goes through the rest, for the replies that are journaled."""
        calls = self._calls(questions, caller.journal)
        waiting = deque[tuple[Judged, Future[Answer]]]()
        while (call := next(calls, None)) or waiting:
            if call:
                item, key, prompt = call
                waiting.append((item, caller.ask(key, self._endpoint, prompt)))
                if len(waiting) < _QUEUED_FOR_A_THREAD * concurrency:
                    continue
            item, future = waiting.popleft()
            while not future.done():
                wait([future], WAKE_SECONDS)
            if error := future.exception():
                caller.limiter.stop(error)
            else:
                yield item, future.result()


def borrow_replies(journal: Path, donors: Sequence[Path], repair: bool) -> None:
    """A pooled log's runs may have been judged in the folders that they came from."""
    journal.parent.mkdir(exist_ok=True)
    with closing(Journal(journal, repair=repair)) as own:
        for donor in (Journal(path, read_only=True) for path in donors):
            for key, request, reply in donor.entries(lambda key: key not in own):
                own.record(key, request, replace(reply, reused=True))


def _status(answer: Answer) -> Status:
    finish = answer.calls[-1][1].finish
    if not answer.fault:
        return "labelled"
    return "too_long" if finish == TOO_LONG else "refused" if finish in REFUSALS else "unreadable"


def _total(costs: list[float | None]) -> float | None:
    return None if None in costs else math.fsum(filter(None, costs))


def _abridged(prompt: str, most: int = 4000) -> str:
    if len(prompt) <= most:
        return prompt
    return f"{prompt[: most - 500]}\n[{len(prompt) - most:,} more characters]\n{prompt[-500:]}"
