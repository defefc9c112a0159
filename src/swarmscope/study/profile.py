"""How a stored log is to be analysed. This imports no code that its study names."""

from dataclasses import replace

from swarmscope.analysis.contracts import Profile
from swarmscope.log import Manifest
from swarmscope.topics.experiments.scores import scores_of
from swarmscope.topics.profiles import AUDIT, PROBE, PROGRAM_STUDY, STUDY

_OF_CASCADES = ("tce_max", "attachment_beta", "top10_cited", "merge_ratio", "contradiction_share")


def profile_of(manifest: Manifest) -> Profile:
    if manifest.is_audit:
        return AUDIT
    if manifest.is_program:
        scores = scores_of(manifest.settings["measure"])
        return replace(PROBE if manifest.probing else PROGRAM_STUDY, scores=scores)
    from swarmscope.worlds import WORLDS  # Slow to load, and no use to an audit.

    if world := WORLDS.get(manifest.world):
        return replace(STUDY, scores=world.scores, designed=world.designed)
    # Whether a user's world logs parents is not known until it has run.
    cites = any("parents" in part.tables for part in manifest.parts)
    unlisted = tuple(name for name in _OF_CASCADES if cites and name not in manifest.metrics)
    return replace(STUDY, metrics=unlisted)
