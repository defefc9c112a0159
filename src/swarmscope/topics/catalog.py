"""Every metric's words, and the name of the function that computes it."""

import tomllib
from pathlib import Path

from swarmscope.document.metric import Metric

_GROUPS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
METRICS = {
    name: Metric(name, **words) for group in _GROUPS.values() for name, words in group.items()
}
MEASURE_OF = {name: measure for measure, group in _GROUPS.items() for name in group}
