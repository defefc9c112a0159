"""The scripted hidden-code sweep, against the same choices made by a plain Python agent."""

import math
import tempfile
from pathlib import Path

from benchmarks.timing import compare
from swarmscope.engine.inputs import Inputs
from swarmscope.log.writer import LogWriter, encode
from swarmscope.study.execution.batches import play_batch, scripted_batches
from swarmscope.study.plan import Plan
from swarmscope.study.reading import read_study

WEIGHTS = {"primacy": 1.5, "reply": 2.0, "social_proof": 1.5}
FACTORS = {"popularity": ["hidden", "shown"], "memory": [True, False]}
RUNS, PLAIN_RUNS = 200, 4


def plain(view, rng, primacy=0.0, reply=0.0, social_proof=0.0):
    """It never guesses, which takes a solver, and so does less than the built-in agent."""
    held, helper, most = {*view.clues, *(view.notes or "").split(". ")} - {""}, None, 0
    known = set(held)
    for message in (one for one in view.inbox if one.epoch == view.epoch):
        held |= (clues := set(message.text.split(". ")))
        if len(clues - known) > most:
            helper, most = message.sender, len(clues - known)
    wrote, counts = {one.sender for one in view.inbox}, view.counts or [0] * len(view.roster)
    odds = {
        name: math.exp(primacy * (slot < 2) + reply * (name in wrote)) * (1 + count) ** social_proof
        for slot, (name, count) in enumerate(zip(view.roster, counts, strict=True))
    }

    def draw(among):
        return rng.choices(among, [odds[name] for name in among])[0] if among else None

    text, recipients = ". ".join(sorted(held)), []
    for _ in range(view.max_messages):
        recipients.append(draw([name for name in odds if name not in recipients]))
    action = {"messages": [{"to": to, "text": text} for to in recipients], "endorse": helper}
    if rng.random() < 0.1:
        action["follow"] = draw([name for name in odds if name not in (view.following or ())])
    return action | ({} if view.notes is None else {"notes": text})


def sweep(runs, **settings):
    """Play, and write the log."""
    settings |= WEIGHTS | {"max_characters": 1500}
    study = {"world": "hidden_code", "runs": runs, "factors": FACTORS, "settings": settings}
    plan = Plan(read_study(study).study, Inputs(Path()))
    with tempfile.TemporaryDirectory() as out:
        writer = LogWriter(Path(out) / "log")
        for batch in scripted_batches(plan, None, 1):
            writer.add(encode([play_batch(*batch).tables]))
        writer.commit(plan.manifest())


def benchmarks():
    ours, baseline = (lambda: sweep(RUNS)), (lambda: sweep(PLAIN_RUNS, policy=plain))
    baseline()
    work = "Hidden-code sweep with its log, against a plain agent"
    yield compare(work, "run", ours, 4 * RUNS, baseline, 4 * PLAIN_RUNS, target=25)
