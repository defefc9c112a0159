"""What swarmscope reports about a simulated system, with its default settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

import swarmscope
from swarmscope.analysis.pipeline import analyze
from swarmscope.document import Finding
from swarmscope.importers.reading import Reading, read_topology
from swarmscope.importers.rows import checked, frame_of
from swarmscope.log import Manifest
from swarmscope.log.log import joined
from swarmscope.topics.profiles import AUDIT
from swarmscope.topics.traffic import structure

# No audit's verdict rests on the reply null, whose draws would take a fifth of the time.
_FINDINGS_ONLY = replace(
    AUDIT,
    metrics=("violations",),
    topics=tuple(
        replace(topic, measures=tuple(m for m in topic.measures if m is not structure.MEASURE))
        for topic in AUDIT.topics
    ),
)


def audit(
    records: Iterable[Mapping[str, Any]], topology: Any = None, **manifest: Any
) -> Sequence[Finding]:
    """An audit of an importer's records, without writing its folder."""
    reading = Reading(topology=None if topology is None else read_topology(topology))
    reading.rows.add(frame_of(map(checked, records)), "simulation", "simulation")
    log = joined(list(reading.parts([])))
    log.manifest = Manifest(**manifest)
    return analyze(log, _FINDINGS_ONLY, None).findings


def study(file: Mapping[str, Any], **flags: Any) -> dict[str, Any]:
    """The summary of a study, which is played in a folder that is then removed."""
    with TemporaryDirectory() as folder:
        result = swarmscope.run(file, out=f"{folder}/out", report=False, progress=False, **flags)
        return result.to_dict()


def present(findings: Iterable[Finding | Mapping[str, Any]]) -> dict[str, bool]:
    """For each finding's id, whether any finding with that id is `present`."""
    found: dict[str, bool] = {}
    for one in (one.to_dict() if isinstance(one, Finding) else one for one in findings):
        found[one["id"]] = found.get(one["id"], False) or one["verdict"] == "present"
    return found
