"""What MkDocs needs to build the manual's pages just as they are written for a git host."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_config(config):
    """A folder in `nav` stands for all of its pages, in the order of its index."""
    for section in config.nav:
        for title, target in section.items():
            if isinstance(target, str) and target.endswith("/"):
                folder = Path(config.docs_dir, target)
                index = (folder / "index.md").read_text("utf-8")
                names = sorted(page.name for page in folder.glob("*.md"))
                # The index has no link to itself, so it comes first.
                names.sort(key=lambda name: index.find(f"({name})"))
                section[title] = [target + name for name in names]


def on_files(files, config):
    """The examples' own pages lie outside docs/, and join the site too."""
    for page in ROOT.glob("examples/*/README.md"):
        files.append(File.generated(config, page.relative_to(ROOT).as_posix(), abs_src_path=page))


def on_page_markdown(markdown, **_):
    return markdown.replace("../examples/", "examples/")
