"""What a measurement amounts to."""

from dataclasses import dataclass, field
from typing import Any, Literal

Verdict = Literal["present", "absent", "inconclusive", "not_measurable"]
ALPHA = 0.05


def verdict_of(p: float, ruled_out: bool = False) -> Verdict:
    """`ruled_out` says that the interval excludes the smallest effect of interest."""
    return "present" if p <= ALPHA else "absent" if ruled_out else "inconclusive"


@dataclass(frozen=True)
class Finding:
    """A verdict, a plain sentence, and the numbers behind both.

    `question` is what the verdict answers. `factors` names the cell, where it is about one.
    """

    id: str
    verdict: Verdict
    question: str
    text: str
    numbers: dict[str, Any] = field(default_factory=dict)
    factors: dict[str, Any] | None = None
