"""Small studies, and ways to look at what they wrote."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from swarmscope.log import Log, Manifest
from swarmscope.log.schema import TABLES


def relay(runs=3, factors=None, **settings):
    return {"world": "relay", "runs": runs, "settings": settings, "factors": factors or {}}


def assert_same_logs(one, other):
    for name in TABLES:
        assert one.table(name).equals(other.table(name)), name


def snapshot(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def findings(result, kind):
    return [finding for finding in result.to_dict()["findings"] if finding["id"] == kind]


def hidden_code(runs=2, factors=None, **settings):
    return relay(runs, factors, **settings) | {"world": "hidden_code"}


def claims(runs=2, factors=None, **settings):
    return relay(runs, factors, **settings) | {"world": "claims"}


def log_of(messages, agents, runs=1):
    """A log of (run, epoch, round, sender, recipient) rows, as another system might give."""
    events = pl.DataFrame(messages, ["run", "epoch", "round", "agent", "target"], orient="row")
    run, agent = np.divmod(np.arange(runs * agents), agents)
    tables = {
        "runs": pl.DataFrame(
            {"run": range(runs), "cell": 0, "replicate": range(runs), "agents": agents}
        ),
        "agents": pl.DataFrame({"run": run, "agent": agent, "type": "unknown"}),
        "events": events.cast(pl.Int64).with_columns(
            kind=pl.lit("message"), origin=pl.lit("agent")
        ),
    }
    return Log(Manifest(metrics=["top_share", "modularity", "reply_rate", "hub_cut_share"]), tables)


def asking(profile, *ids):
    """The profile with these findings alone, for a test that analyses hundreds of logs."""
    kept = (tuple(one for one in topic.detectors if one.id in ids) for topic in profile.topics)
    topics = (replace(t, detectors=own) for t, own in zip(profile.topics, kept, strict=True))
    return replace(profile, topics=tuple(topics))
