"""Deficit-triggered integration (Venkatesh and Cui 2026)."""

import math
import os
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from swarmscope.errors import InputError
from swarmscope.live.cascades import Cascade, Cascades

if TYPE_CHECKING:
    from swarmscope.log import Log


class DTI:
    """Says when a cascade has fanned out too far without a merge.

    A cascade of t events with M merges has the deficit a·t^β_c − M. It is due when that exceeds δ
    and it has two or more heads. An event costs constant time. One instance follows one run.
    """

    def __init__(self, a: float, beta_c: float, delta: float) -> None:
        if not (0 < a < math.inf and 0 < beta_c <= 10 and math.isfinite(delta)):
            raise InputError("DTI needs an a above 0, a beta_c above 0 and up to 10, and a delta.")
        self.a, self.beta_c, self.delta = a, beta_c, delta
        self._cascades = Cascades()
        self._due: dict[Cascade, None] = {}

    @classmethod
    def calibrate(
        cls, baseline: "Log | str | os.PathLike[str]", beta_c: float | None = None
    ) -> "DTI":
        """From a log, or a result folder, of runs without integration. Outcomes play no part."""
        from swarmscope.log import Log
        from swarmscope.topics.cascades.dti_calibration import fit_deficit

        if beta_c is not None and not 0 < beta_c <= 10:
            raise InputError(f"beta_c must be above 0 and up to 10, not {beta_c}.")
        log = getattr(baseline, "log", baseline)
        return cls(*fit_deficit(log if isinstance(log, Log) else Log.open(str(log)), beta_c))

    def observe(
        self, event: Hashable, kind: str, parents: Iterable[Hashable] = (), agent: Hashable = None
    ) -> Cascade | None:
        """Take in an event, and give its cascade if that is now due.

        Every kind but "endorse" and "delegation" makes a claim, and "merge" counts as a merge.
        """
        cascade = self._cascades.add(event, kind, parents, agent)
        if not self._is_due(cascade):
            return None
        self._due[cascade] = None
        return cascade

    def integrated(
        self, event: Hashable, heads: Iterable[Hashable], agent: Hashable = None
    ) -> None:
        """Take in the merge of a due cascade's heads. Its (t, M) becomes (0, 1)."""
        cascade = self._cascades.add(event, "merge", heads, agent)
        cascade.events, cascade.merges = 0, 1

    def due(self) -> list[Cascade]:
        """The cascades that are due now, in the order in which they became so."""
        self._due = dict.fromkeys(filter(self._is_due, self._due))
        return list(self._due)

    def deficit(self, cascade: Cascade) -> float:
        return self.a * math.pow(cascade.events, self.beta_c) - cascade.merges

    def __repr__(self) -> str:
        return f"DTI(a={self.a:.4g}, beta_c={self.beta_c:.4g}, delta={self.delta:.4g})"

    def _is_due(self, cascade: Cascade) -> bool:
        return len(cascade.heads) > 1 and self.deficit(cascade) > self.delta
