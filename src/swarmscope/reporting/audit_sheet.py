"""An audit's tables, in words."""

import polars as pl

from swarmscope.measures import phrases
from swarmscope.measures.audit import Audit
from swarmscope.reporting.law_tables import law_method, law_tables
from swarmscope.reporting.sheet import Sheet
from swarmscope.version import __version__


def audit_sheet(audit: Audit) -> Sheet:
    evidence, manifest = audit.laws.evidence, audit.log.manifest

    events = phrases.counted(int(evidence.runs["events"].sum()), "event")
    models = evidence.runs.get_column("model", default=pl.Series()).drop_nulls().unique().sort()
    return Sheet(
        title=f"Audit of {manifest.title}",
        lead=(
            f"{phrases.counted(len(evidence.runs), 'run')} and {events}, played by "
            f"{', '.join(models) or 'agents of an unstated kind'}."
        ),
        warnings=manifest.warnings,
        findings=audit.findings,
        tables=law_tables(audit.laws),
        method={
            "Read from": ", ".join(manifest.sources),
            **law_method(audit.laws),
            "Versions": f"swarmscope {__version__}, log format {manifest.format_version}",
        },
    )
