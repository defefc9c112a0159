"""A metric's name and words."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """`share` marks a fraction of 1, shown as a percentage. `null` names what it is set beside."""

    name: str
    label: str
    definition: str
    share: bool = False
    null: str = ""
