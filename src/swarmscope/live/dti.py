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
    """Deficit-triggered integration: says when a cascade has fanned out too far without a merge.

    A cascade is a claim with all the events that build on it. Its heads are the claims that nothing
    builds on yet. With t events and M merges, it has the deficit a·t^β_c − M. It is due for a merge
    when that exceeds δ and it has two or more heads.

    Parameters
    ----------
    a : float
        The scale of the number of merges that is expected, above 0.
    beta_c : float
        The exponent β_c, above 0 and up to 10.
    delta : float
        The deficit δ that is tolerated.

    Notes
    -----
    An event costs constant time. One instance follows one run: for many, give it to a `Monitor`.

    Examples
    --------
    >>> dti = swarmscope.DTI(a=1, beta_c=1, delta=2.5)
    >>> dti.observe("plan", "propose")
    >>> dti.observe("draft 1", "revise", ["plan"])
    >>> cascade = dti.observe("draft 2", "revise", ["plan"])
    >>> dti.integrated("final", list(cascade.heads))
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
        """Estimate the three constants from runs that had no integration. Outcomes play no part.

        Parameters
        ----------
        baseline : Log or path
            The log of those runs, or their result folder.
        beta_c : float, optional
            A fixed exponent. By default it is estimated from how contradictions grow with a
            cascade's size.

        Returns
        -------
        DTI
            A new instance with those constants.

        Raises
        ------
        InputError
            If the log has no merge, only one cascade, or contradictions that give no exponent.
        """
        from swarmscope.log import Log
        from swarmscope.topics.cascades.dti_calibration import fit_deficit

        if beta_c is not None and not 0 < beta_c <= 10:
            raise InputError(f"beta_c must be above 0 and up to 10, not {beta_c}.")
        log = getattr(baseline, "log", baseline)
        return cls(*fit_deficit(log if isinstance(log, Log) else Log.open(str(log)), beta_c))

    def observe(
        self, event: Hashable, kind: str, parents: Iterable[Hashable] = (), agent: Hashable = None
    ) -> Cascade | None:
        """Take in an event.

        Parameters
        ----------
        event : hashable
            The event's id.
        kind : str
            Every kind but "endorse" and "delegation" makes a claim, and "merge" counts as a merge.
        parents : iterable, optional
            The ids of the earlier events that it builds on.
        agent : hashable, optional
            Who made it.

        Returns
        -------
        Cascade or None
            The event's cascade, if that is now due for a merge.
        """
        cascade = self._cascades.add(event, kind, parents, agent)
        if not self._is_due(cascade):
            return None
        self._due[cascade] = None
        return cascade

    def integrated(
        self, event: Hashable, heads: Iterable[Hashable], agent: Hashable = None
    ) -> None:
        """Take in the merge of a cascade that was due. Its t becomes 0, and its M becomes 1.

        Parameters
        ----------
        event : hashable
            The merge's id.
        heads : iterable
            The ids of the claims that were merged.
        agent : hashable, optional
            Who merged them.
        """
        cascade = self._cascades.add(event, "merge", heads, agent)
        cascade.events, cascade.merges = 0, 1

    def due(self) -> list[Cascade]:
        """The cascades that are due now, in the order in which they became so."""
        self._due = dict.fromkeys(filter(self._is_due, self._due))
        return list(self._due)

    def deficit(self, cascade: Cascade) -> float:
        """Return a·t^β_c − M: how many merges a cascade is short of.

        Parameters
        ----------
        cascade : Cascade
            As `observe` or `due` returned it.
        """
        return self.a * math.pow(cascade.events, self.beta_c) - cascade.merges

    def __repr__(self) -> str:
        return f"DTI(a={self.a:.4g}, beta_c={self.beta_c:.4g}, delta={self.delta:.4g})"

    def _is_due(self, cascade: Cascade) -> bool:
        return len(cascade.heads) > 1 and self.deficit(cascade) > self.delta
