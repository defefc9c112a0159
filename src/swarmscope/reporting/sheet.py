"""A result as findings, tables and a method: what the pages of `fit` and `audit` are made from."""

from dataclasses import dataclass

from swarmscope.measures.finding import Finding
from swarmscope.reporting.digest import Table


@dataclass(frozen=True)
class Sheet:
    """The first table is the one that a terminal shows."""

    title: str
    lead: str
    warnings: list[str]
    findings: list[Finding]
    tables: dict[str, Table]
    method: dict[str, str]
