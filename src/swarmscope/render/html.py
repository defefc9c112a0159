"""The report: one HTML file that opens offline, and its figures as files beside it."""

import json
import shutil
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jinja2

from swarmscope.analysis.pipeline import Analysis
from swarmscope.document import phrases
from swarmscope.document.model import Sheet
from swarmscope.io.files import write_atomically
from swarmscope.log.writer import replace_folder
from swarmscope.render.explorer import Explorer
from swarmscope.topics.cascades.tables import law_method, law_tables
from swarmscope.topics.comparisons import tables as digest

Drawings = Callable[[], Iterable[Any]]
"""Called only once the figures' style is in force."""

MOST_BYTES = 9_500_000
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("swarmscope.render"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(analysis: Analysis, path: Path, explorer: Explorer) -> None:
    from swarmscope.render.figures import figures

    manifest = analysis.log.manifest
    settings = manifest.study.get("settings", {}) | manifest.settings
    study = json.dumps(manifest.study | {"settings": settings}, indent=2, ensure_ascii=False)
    laws = analysis.laws
    tables, method = (law_tables(laws, analysis.arms), law_method(laws)) if laws else ({}, {})
    more = {"study": study, "tables": tables, "method": method}
    _write(path, "report.html", lambda: figures(analysis), explorer, **more, **_about(analysis))


def write_sheet(
    sheet: Sheet, drawings: Drawings, path: Path, explorer: Explorer | None = None
) -> None:
    _write(path, "sheet.html", drawings, explorer, sheet=sheet)


def render_study(analysis: Analysis) -> str:
    return _render("notebook.html", **_about(analysis))


def render_sheet(sheet: Sheet) -> str:
    return _render("sheet_notebook.html", sheet=sheet)


def _about(analysis: Analysis) -> dict[str, Any]:
    return {
        "analysis": analysis,
        "manifest": analysis.log.manifest,
        "describe": analysis.runs.describe,
    }


def _render(template: str, **context: Any) -> str:
    return _TEMPLATES.get_template(template).render(digest=digest, phrases=phrases, **context)


def _write(
    path: Path, template: str, drawings: Drawings, explorer: Explorer | None, **context: Any
) -> None:
    import matplotlib.style

    from swarmscope.document.drawing import STYLE

    draft, drawn = path.with_name(".figures.draft"), []
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for drawing in drawings():
            stem, svg = drawing.save(draft)
            words = {name: getattr(drawing, name) for name in ("title", "caption", "minor", "wide")}
            drawn.append(words | {"stem": stem, "svg": b64encode(svg).decode()})
    if explorer:
        bare = _render(template, figures=drawn, explorer=None, **context)
        explorer.fill(MOST_BYTES - len(bare.encode(errors="replace")))
    shown = explorer if explorer and explorer.runs else None
    write_atomically(path, _render(template, figures=drawn, explorer=shown, **context))
    replace_folder(path.with_name("figures"), draft)
