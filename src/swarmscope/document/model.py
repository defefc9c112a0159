"""A result as findings, tables and a method: what the pages of most commands are made from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from swarmscope.document.finding import Finding
from swarmscope.topics.comparisons.tables import Table


@dataclass(frozen=True)
class Sheet:
    """The first table is the one that a terminal shows."""

    title: str
    lead: str
    warnings: list[str]
    findings: list[Finding]
    tables: dict[str, Table]
    method: dict[str, str]


class Shown(ABC):
    """A result that the terminal, a notebook and the page all show as one sheet."""

    @abstractmethod
    def _sheet(self) -> Sheet: ...

    def _repr_html_(self) -> str:
        from swarmscope.render.html import render_sheet

        return render_sheet(self._sheet())
