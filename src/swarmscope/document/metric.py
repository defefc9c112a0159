"""A metric's name and words."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """`share` marks a fraction of 1, which is shown as a percentage. `null` names the null model
    that the metric is compared with, if it has one."""

    name: str
    label: str
    definition: str = ""
    share: bool = False
    null: str = ""

    @classmethod
    def of_share(cls, name: str, label: str, definition: str = "", null: str = "") -> "Metric":
        return cls(name, label, definition, share=True, null=null)
