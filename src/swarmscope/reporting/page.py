"""The report: one HTML file that opens offline, and its figures as files beside it."""

import json
import shutil
import warnings
from base64 import b64encode
from pathlib import Path
from typing import Any

import jinja2

from swarmscope.files import write_atomically
from swarmscope.log.writer import replace_folder
from swarmscope.measures import phrases
from swarmscope.measures.analysis import Analysis
from swarmscope.reporting import digest

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("swarmscope.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(analysis: Analysis, path: Path) -> None:
    draft = path.with_name(".figures.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    manifest = analysis.log.manifest
    settings = manifest.study.get("settings", {}) | manifest.settings
    study = json.dumps(manifest.study | {"settings": settings}, indent=2, ensure_ascii=False)
    html = render("report.html", analysis, figures=_draw(analysis, draft), study=study)
    write_atomically(path, html)
    replace_folder(path.with_name("figures"), draft)


def render(template: str, analysis: Analysis, **context: Any) -> str:
    return _TEMPLATES.get_template(template).render(
        analysis=analysis,
        manifest=analysis.log.manifest,
        digest=digest,
        phrases=phrases,
        describe=analysis.runs.describe,
        **context,
    )


def _draw(analysis: Analysis, folder: Path) -> list[dict[str, Any]]:
    import matplotlib.style

    from swarmscope.reporting.figures import figures
    from swarmscope.reporting.figures.drawing import STYLE

    drawn = []
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for drawing in figures(analysis):
            stem, svg = drawing.save(folder)
            words = {name: getattr(drawing, name) for name in ("title", "caption", "minor", "wide")}
            drawn.append(words | {"stem": stem, "svg": b64encode(svg).decode()})
    return drawn
