"""Small studies, and ways to look at what they wrote."""

from pathlib import Path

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
