"""The log format: a versioned manifest beside Parquet tables. See docs/log-format.md."""

from swarmscope.log.log import Log
from swarmscope.log.manifest import Expectation, Hypothesis, Manifest
from swarmscope.log.recorder import Recorder
from swarmscope.log.schema import NOTHING, TRAFFIC, Origin
