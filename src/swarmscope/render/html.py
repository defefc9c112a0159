"""A Document as one HTML file that opens offline, with its figures and tables beside it."""

import re
from base64 import b64encode
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from swarmscope.document import Document, Drawing, Note, Table, phrases
from swarmscope.document.drawing import styled
from swarmscope.document.finding import by_question, by_urgency, count_answers
from swarmscope.document.latex import latex_table
from swarmscope.document.rows import masked_table
from swarmscope.document.spreadsheet import file_stem, write_csv
from swarmscope.io.files import write_atomically
from swarmscope.io.secrets import mask_secrets
from swarmscope.render.explorer import Explorer
from swarmscope.render.script import SCRIPT, SCRIPT_HASH

MOST_BYTES, _MOST_BYTES_OF_A_DOWNLOAD = 9_500_000, 40_000
_ENTRIES = re.compile(r'(<script id="entries" type="application/json">)[^<]*')
_NO_SOURCES = "default-src 'none';"
_NO_PARTS = dict.fromkeys(["figures", "tables", "notes"], ())
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("swarmscope.render"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    # Every value on a page passes here. One marked as safe is ours, or was masked when it was made.
    finalize=lambda x: mask_secrets(x) if isinstance(x, str) and not hasattr(x, "__html__") else x,
)
_TEMPLATES.globals.update(
    phrases=phrases,
    by_question=by_question,
    count_answers=count_answers,
    by_urgency=by_urgency,
    script=SCRIPT,
    script_hash=SCRIPT_HASH,
)


def notebook(document: Document) -> str:
    return _TEMPLATES.get_template("notebook.html").render(document=document)


def write_page(document: Document, path: Path, explorer: Explorer | None) -> None:
    """Into a folder that has no figures yet. The explorer gets the room that the rest leaves."""
    figures, redact = path.with_name("figures"), explorer and explorer.redact
    figures.mkdir()
    parts: dict[str, list[Any]] = {"figures": [], "tables": [], "notes": []}
    with styled():
        for block in document.blocks():
            match block:
                case Drawing():
                    parts["figures"].append(_saved(block, figures))
                case Table() if block.rows:
                    stem = _save_table(block, tables := path.with_name("tables"))
                    parts["tables"].append((block, stem, _downloads(tables, stem)))
                # A listing may hold a study's prompts, tasks and facts.
                case Note() if not (redact and block.place == "listing"):
                    parts["notes"].append(block)
    template = _TEMPLATES.get_template("page.html")
    if explorer:
        bare = template.render(document=document, explorer=None, **parts)
        cited = [place for table, *_ in parts["tables"] for place in table.evidence]
        explorer.fill(MOST_BYTES - len(bare.encode(errors="replace")), cited)
    write_atomically(path, template.render(document=document, explorer=explorer, **parts))


def served(page: str) -> str | None:
    """A stored page that asks its server for entries. None if its script is another version's."""
    if f"script-src '{SCRIPT_HASH}'" not in page[:1000] or not _ENTRIES.search(page):
        return None
    page = page.replace(_NO_SOURCES, f"{_NO_SOURCES} connect-src 'self';", 1)
    return _ENTRIES.sub(r"\1null", page)


def bare_page(document: Document, explorer: Explorer) -> str:
    """A page to serve, with the findings and the explorer alone."""
    explorer.fill(None)
    why = (
        "This folder has no report of this version. `swarmscope report DIR` adds the figures, "
        "the tables and every finding's evidence."
    )
    document = replace(document, warnings=[why, *document.warnings])
    page = _TEMPLATES.get_template("page.html").render(
        document=document, explorer=explorer, **_NO_PARTS
    )
    return served(page) or page


def is_redacted(page: str) -> bool:
    return 'aria-busy="true" data-redacted>' in page or " All text is left out.\n</p>" in page


def _downloads(folder: Path, stem: str) -> dict[str, str]:
    """The small files of this name, inside their links, since a page may be sent alone."""
    files = {"CSV": folder / f"{stem}.csv", "LaTeX": folder / f"{stem}.tex"}
    return {
        kind: f"data:text/plain;charset=utf-8;base64,{b64encode(file.read_bytes()).decode()}"
        for kind, file in files.items()
        if file.exists() and file.stat().st_size <= _MOST_BYTES_OF_A_DOWNLOAD
    }


def _saved(drawing: Drawing, folder: Path) -> dict[str, Any]:
    """What the page needs of a figure, so that the figure itself can be freed."""
    stem, svg = drawing.save(folder)
    shown = ("title", "caption", "minor", "wide")
    words = {name: getattr(drawing, name) for name in shown}
    return words | {"stem": stem, "svg": b64encode(svg).decode(), "files": _downloads(folder, stem)}


def _save_table(table: Table, folder: Path) -> str:
    """Write it as CSV and as LaTeX. Gives their common name."""
    folder.mkdir(exist_ok=True)
    # Letters beyond ASCII could take a name past the 255 bytes that a file system allows.
    stem = file_stem(phrases.printable(table.title).lower()[:60], folder)
    columns: dict[str, list[str]] = {}
    for title, *cells in zip(table.header, *table.rows, strict=True):
        title = phrases.printable(title)
        while title in columns:
            title += " "
        columns[title] = [*map(phrases.printable, cells)]
    numbers = pl.DataFrame(columns) if table.data is None else masked_table(table.data)
    write_csv(numbers, folder / f"{stem}.csv")
    latex = latex_table(table.title, table.note, table.header, table.rows)
    (folder / f"{stem}.tex").write_text(latex, encoding="utf-8")
    return stem
